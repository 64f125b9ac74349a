"""What drivers call the facts that people look for. These are for display: constraints need the exact name."""

import re
from typing import Literal

from planner.kube.devices.capacity import UNIT
from planner.kube.devices.slices import Device

Category = Literal["gpu", "nic", "cpu", "other"]

PCIE_ROOT = "resource.kubernetes.io/pcieRoot"

_NUMA = ("resource.kubernetes.io/numaNode", "dra.net/numaNode", "dra.cpu/numaNodeID", "numaNode", "numaNodeID", "numa")
_PCI_ADDRESS = ("resource.kubernetes.io/pciBusID", "pcieBusID", "pciBusID", "pciAddress", "pciAddr")
_MODEL = ("productName", "model", "dra.net/pciDevice")
_CATEGORIES: tuple[tuple[Category, re.Pattern[str]], ...] = (
    ("gpu", re.compile(r"gpu|\b(mig|gaudi|tpu|neuron|npu|ascend)\b")),
    ("nic", re.compile(r"^dra\.?net|^net\b|network|sriov|\b(nic|rdma|efa)\b")),
    ("cpu", re.compile(r"\bcpu\b")),
)


def _first(device: Device, names: tuple[str, ...]) -> object:
    """The first of these attributes that the device has. Of a list, the first entry."""
    attributes = device.attributes
    for name in names:
        other_spelling = name.removeprefix(device.driver + "/") if "/" in name else f"{device.driver}/{name}"
        found = attributes.get(name) or attributes.get(other_spelling)
        if found is not None:
            value = found.string if found.string is not None else found.typed[1]
            return next(iter(value), None) if isinstance(value, tuple) else value
    return None


def text(device: Device, *names: str) -> str:
    value = _first(device, names)
    return "" if value is None else str(value)


def numa_node(device: Device) -> int | None:
    """A negative id means that the kernel does not know."""
    value = _first(device, _NUMA)
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 6:
        return int(value)
    return value if type(value) is int and value >= 0 else None


def pcie_root(device: Device) -> str:
    return text(device, PCIE_ROOT, "pcieRoot", "pciRoot")


def pci_address(device: Device) -> str:
    return text(device, *_PCI_ADDRESS)


def model(device: Device) -> str:
    return text(device, *_MODEL)


def profile(device: Device) -> str:
    return text(device, "profile", "partitionProfile")


def memory_bytes(device: Device) -> int | None:
    """AMD publishes 0 where it does not know."""
    sizes = {capacity.name.rpartition("/")[2]: capacity.value for capacity in device.capacities}
    return (sizes.get("memory") or sizes.get("addressableMemory") or 0) // UNIT or None


def category_of(name: str) -> Category:
    """What sort of device the name of a driver or a class suggests."""
    return next((category for category, pattern in _CATEGORIES if pattern.search(name)), "other")
