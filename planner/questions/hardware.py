"""A node that the cluster does not have yet, built from a description of its hardware."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from planner.engine.steps.base import Taint
from planner.engine.world import World
from planner.kube import versions
from planner.kube.devices.aliases import PCIE_ROOT
from planner.kube.errors import InputError
from planner.kube.kinds import DRA, HOSTNAME, OWN_API, Obj, api_version, dig, name_of
from planner.kube.objects import ObjectSet
from planner.kube.quantity import amounts, written
from planner.kube.topology.read import check_topology
from planner.questions.common import Params

_NUMA = "resource.kubernetes.io/numaNode"
_NUMA_NAMES = ("numaNode", "numaNodeID", "numa")
MODEL_ATTRIBUTES = ("productName", "model", "pciDevice")


class DeviceGroup(Params):
    """Alike devices, spread evenly over the node's PCIe roots. Give a DRA driver or a device-plugin resource."""

    count: Annotated[int, Meta(ge=1, le=128)]
    driver: str = ""
    resource: str = ""
    model: str = ""
    memory: str = ""
    attributes: dict[str, bool | int | str] = {}


class NodeDesign(Params):
    name: Annotated[str, Meta(pattern=r"^[a-z0-9]([-a-z0-9.]{0,48}[a-z0-9])?$")]
    cpus: Annotated[int, Meta(ge=1, le=4096)]  # threads
    memory: str
    sockets: Annotated[int, Meta(ge=1, le=8)] = 2
    numa_zones: Annotated[int, Meta(ge=0, le=16)] = 0  # 0: one for each socket
    threads_per_core: Annotated[int, Meta(ge=1, le=8)] = 2
    pcie_roots: Annotated[int, Meta(ge=0, le=128)] = 0  # 0: as many as the smallest group has devices
    reserved_cpus: Annotated[int, Meta(ge=0)] = 2
    reserved_memory: str = "4Gi"
    max_pods: Annotated[int, Meta(ge=1, le=10_000)] = 110
    hugepages: dict[str, str] = {}  # {"hugepages-1Gi": "32Gi"}
    devices: list[DeviceGroup] = []
    labels: dict[str, str] = {}
    taints: list[Taint] = []
    topology_policy: str = ""  # with one, the node runs the static CPU manager and NUMA admission is checked

    @property
    def zones(self) -> int:
        return self.numa_zones or self.sockets

    @property
    def roots(self) -> int:
        return self.pcie_roots or max(min((group.count for group in self.devices), default=1), 1)

    def place_of(self, group: DeviceGroup, index: int) -> tuple[int, int]:
        """A device's PCIe root and NUMA zone."""
        root = index * self.roots // group.count
        return root, root * self.zones // self.roots


def check_hardware(hardware: NodeDesign, is_node: Callable[[str], bool]) -> None:
    if is_node(hardware.name):
        raise InputError(f"a node is already called {hardware.name}", field="name")
    _node(hardware, "")
    for index, group in enumerate(hardware.devices):
        if bool(group.driver) == bool(group.resource):
            raise InputError("give either a DRA driver or a device-plugin resource", field=f"devices[{index}]")
        amounts({"memory": group.memory or "0"}, f"devices[{index}]")
    if hardware.topology_policy:
        check_topology(_topology(hardware))


def hardware_objects(world: World, hardware: NodeDesign) -> list[Obj]:
    """One such node, under the hardware's name, with its devices and topology."""
    objects = world.cluster.objects
    made = [_node(hardware, versions.show(world.cluster.version))]
    made += [_slice(objects, hardware, group, index) for index, group in enumerate(hardware.devices) if group.driver]
    if hardware.topology_policy:
        made.append(_topology(hardware))
    if required := [d for d in objects.of("CSIDriver") if dig(d, "spec", "preventPodSchedulingIfMissing")]:
        identity = {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": hardware.name}}
        made.append(identity | {"spec": {"drivers": [{"name": name_of(driver)} for driver in required]}})
    return made


def _node(hardware: NodeDesign, version: str) -> Obj:
    pages = amounts(hardware.hugepages, "hugepages")
    sizes = amounts({"memory": hardware.memory, "reserved_memory": hardware.reserved_memory})
    room = pages | {
        "cpu": (hardware.cpus - hardware.reserved_cpus) * 1000,
        "memory": sizes["memory"] - sizes["reserved_memory"] - sum(pages.values()),
        "pods": hardware.max_pods,
        "ephemeral-storage": 2**40,
    }
    if room["cpu"] <= 0 or room["memory"] <= 0:
        raise InputError("nothing is left after what is reserved", field="cpus" if room["cpu"] <= 0 else "memory")
    labels = {HOSTNAME: hardware.name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    for group in hardware.devices:
        if group.resource:
            room[group.resource] = room.get(group.resource, 0) + group.count
            if group.model:
                labels[f"{group.resource}.product"] = group.model.replace(" ", "-")
    allocatable = {name: written(name, count) for name, count in room.items()}
    capacity = allocatable | {"cpu": str(hardware.cpus), "memory": hardware.memory}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": hardware.name, "labels": labels | hardware.labels},
        "spec": {"taints": msgspec.to_builtins(hardware.taints)},
        "status": {"allocatable": allocatable, "capacity": capacity, "nodeInfo": {"kubeletVersion": f"v{version}.0"}},
    }


def _slice(objects: ObjectSet, hardware: NodeDesign, group: DeviceGroup, number: int) -> Obj:
    """Its devices start from one that the driver already publishes, so that the driver's classes select them."""
    sample = _sample(objects, group.driver)
    known = sample.get("attributes") or {}
    shared = known | {name: _typed(value) for name, value in group.attributes.items()}
    if group.model:
        shared[_named(known, MODEL_ATTRIBUTES, "productName")] = {"string": group.model}
    capacity = {
        name: value if isinstance(value, dict) else {"value": value}
        for name, value in (sample.get("capacity") or {}).items()
    }
    if group.memory:
        capacity[_named(capacity, ("memory",), "memory")] = {"value": group.memory}
    devices = []
    for index in range(group.count):
        root, zone = hardware.place_of(group, index)
        place = {PCIE_ROOT: {"string": f"pci0000:{root:02x}"}, _NUMA: {"int": zone}}
        place[_named(known, _NUMA_NAMES, _NUMA)] = {"int": zone}
        devices.append({"name": f"device-{number}-{index}", "attributes": shared | place, "capacity": capacity})
    pool = {"name": f"{hardware.name}-{number}", "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": group.driver, "nodeName": hardware.name, "pool": pool, "devices": devices}
    return {"apiVersion": f"{DRA}/v1", "kind": "ResourceSlice", "metadata": {"name": pool["name"]}, "spec": spec}


def _sample(objects: ObjectSet, driver: str) -> Obj:
    """The driver's device that looks most like a whole one."""
    slices = (
        s for s in objects.of("ResourceSlice") if api_version(s) != "v1alpha2" and dig(s, "spec", "driver") == driver
    )
    firsts = (device.get("basic") or device for s in slices for device in dig(s, "spec", "devices") or ())
    partition = ("consumesCounters", "parentUUID", "profile")
    return min(
        firsts, key=lambda d: sum(mark in d or mark in (d.get("attributes") or ()) for mark in partition), default={}
    )


def _named(present: Obj, names: tuple[str, ...], default: str) -> str:
    """The name under which a driver publishes a fact."""
    return next((key for key in present if key.rpartition("/")[2] in names), default)


def _typed(value: bool | int | str) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"bool": value}
    return {"int": value} if isinstance(value, int) else {"string": value}


def _topology(hardware: NodeDesign) -> Obj:
    zones, sockets = hardware.zones, hardware.sockets
    cores, odd = divmod(hardware.cpus, hardware.threads_per_core)
    if odd or cores % zones or zones % sockets:
        raise InputError("threads, cores, NUMA zones and sockets must each divide evenly into the next", field="cpus")
    cpus = [
        {"id": cpu, "core": cpu % cores, "socket": cpu % cores * sockets // cores, "numa": cpu % cores * zones // cores}
        for cpu in range(hardware.cpus)
    ]
    by_core = sorted(range(hardware.cpus), key=lambda cpu: (cpu % cores, cpu))
    reserved = by_core[: max(hardware.reserved_cpus, 1)]
    devices = [
        {
            "resourceName": group.resource,
            "deviceIds": [f"device-{number}-{index}"],
            "topology": {"nodes": [{"ID": hardware.place_of(group, index)[1]}]},
        }
        for number, group in enumerate(hardware.devices)
        for index in range(group.count if group.resource else 0)
    ]
    config = {
        "topologyManagerPolicy": hardware.topology_policy,
        "cpuManagerPolicy": "static",
        "reservedSystemCPUs": ",".join(map(str, reserved)),
    }
    return {
        "apiVersion": OWN_API,
        "kind": "NodeTopology",
        "metadata": {"name": hardware.name},
        "cpus": cpus,
        "numaNodes": [{"id": zone} for zone in range(zones)],
        "kubeletConfig": config,
        "allocatable": {"cpuIds": by_core[len(reserved) :], "devices": devices},
        "podResources": {},
    }
