"""Devices that a device plugin offers as a counted resource, such as nvidia.com/gpu."""

import re
from collections.abc import Mapping

from planner.kube.kinds import Obj, dig
from planner.survey.results import Stock

_GPU = re.compile(r"(^|[./_-])(v?gpu|mig-|gaudi|tpu|neuron|neurondevice|npu)($|[./_\d-])", re.I)
_NIC = re.compile(r"sriov|rdma|efa|mlnx|mellanox|infiniband|dpdk|hostdev|(^|[./_-])(vfs?|nics?|ib)($|[./_\d-])", re.I)
# Resources that measure a GPU rather than count it: nvidia.com/gpumem, volcano.sh/vgpu-cores.
_MEASURE = re.compile(r"mem|core|ratio|monitoring", re.I)
_MIG_SLICES = re.compile(r"nvidia\.com/mig-(?:\d+c\.)?(\d)g\.")
_NVIDIA = "nvidia.com/gpu"


def category_of(resource: str) -> str:
    if _NIC.search(resource):
        return "nic"
    return "gpu" if _GPU.search(resource) and not _MEASURE.search(resource) else "other"


def plugin_stock(
    resource: str, capacity: int, allocatable: int, requested: int | None, labels: Mapping[str, str], physical: int = 0
) -> Stock:
    """One node's resource. `requested` is None if the pods are hidden; `physical` is from its topology, if known."""
    base = resource.removesuffix(".shared")
    product = labels.get(f"{base}.product") or labels.get(f"{base}.product-name") or ""
    stock = Stock(
        category=category_of(resource),
        model=product.removesuffix("-SHARED").replace("-", " ").replace("_", " ") or resource,
        source="plugin",
        driver=resource,
        partitions=bool(_MIG_SLICES.match(resource)) or "-MIG-" in product,
    )
    capacity = max(capacity, allocatable)
    replicas = capacity // physical if physical else _number(labels.get(f"{base}.replicas"))
    if replicas < 2 or capacity % replicas:
        replicas = 1
    stock.total, healthy = capacity // replicas, allocatable // replicas
    stock.unavailable = stock.total - healthy
    if replicas > 1:
        stock.shares, stock.shares_used = capacity, requested or 0
    if requested is None:
        stock.unknown = healthy
    else:
        stock.used = round(min(requested, capacity) / replicas, 4)
        # Shares are handed out from the least used GPU first, so each one may spoil another whole GPU.
        stock.free = max(healthy - requested, 0)
    return stock


def partitioned_gpus(stocks: list[Stock], labels: Mapping[str, str]) -> Stock | None:
    """The physical GPUs behind a node's nvidia.com/mig-* resources, where its labels say how many there are."""
    sized = [(stock, int(found[1])) for stock in stocks if (found := _MIG_SLICES.match(stock.driver))]
    whole = sum(stock.total for stock in stocks if stock.driver.removesuffix(".shared") == _NVIDIA)
    count, slices = _number(labels.get(f"{_NVIDIA}.count")) - whole, sum(s.total * size for s, size in sized)
    if count <= 0 or not slices:
        return None
    return Stock(
        category="gpu",
        model=labels.get(f"{_NVIDIA}.product", "NVIDIA GPU").replace("-", " ") + " (partitioned)",
        source="plugin",
        driver=_NVIDIA,
        total=count,
        used=round(count * sum(stock.used * size for stock, size in sized) / slices, 4),
        unknown=count if any(stock.unknown for stock, _ in sized) else 0,
    )


def time_sliced(topology: Obj | None) -> dict[str, int]:
    """For each resource whose device ids are shares, such as "GPU-a::0", how many physical devices there are."""
    physical: dict[str, set[str]] = {}
    for entry in dig(topology, "allocatable", "devices") or ():
        for device_id in entry.get("deviceIds") or entry.get("device_ids") or ():
            if "::" in device_id:
                resource = entry.get("resourceName") or entry.get("resource_name")
                physical.setdefault(resource, set()).add(device_id.partition("::")[0])
    return {resource: len(ids) for resource, ids in physical.items()}


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"[0-9]{1,6}", text) else 0
