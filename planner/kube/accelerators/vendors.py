"""The table of vendors and sharing schemes, and a node's devices as it reads them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from planner.kube.accelerators import nvidia
from planner.kube.accelerators.cards import MEBIBYTE, Cards, Facts, ResourceOffer, spelled
from planner.kube.accelerators.registers import Register, registers
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, labels_of
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended

_AMD_MODELS = ("amd.com/gpu.product-name", "beta.amd.com/gpu.product-name", *nvidia.MODEL_LABELS[2:4])
_AMD_MODES = ("amd.com/compute-memory-partition", "amd.com/gpu.compute-memory-partition")
_AMD_PARTS = {"spx": 1, "dpx": 2, "tpx": 3, "qpx": 4, "cpx": 8}
_NEURON_MODELS = ("karpenter.k8s.aws/instance-accelerator-name", "eks.amazonaws.com/instance-accelerator-name")
# By instance family: the chip, and the cores that each offers.
_NEURON_CHIPS = {
    "inf1": ("Inferentia", 4),
    "inf2": ("Inferentia2", 2),
    "trn1": ("Trainium", 2),
    "trn2": ("Trainium2", 4),
}
_NEURON_CORES = "aws.amazon.com/neuroncore"


def _whole(facts: Facts, resources: list[str], category: str = "gpu", models: Iterable[str] = ()) -> Iterator[Cards]:
    """Devices whose labels, if they have any, are named after their resource."""
    for resource in resources:
        base = resource.removesuffix(".shared")
        capacity = facts.capacity[resource]
        label, product = facts.first(f"{base}.product", f"{base}.product-name", *models)
        replicas = facts.number(f"{base}.replicas")
        shares = facts.shares_of(resource, capacity // replicas if replicas and capacity % replicas == 0 else 0)
        memory = facts.number(f"{base}.memory") * MEBIBYTE or None
        offer = ResourceOffer(resource, capacity, shares, "time slicing" if shares > 1 else "", memory=memory)
        yield Cards(category, spelled(product.removesuffix("-SHARED")) or resource, capacity // shares, (offer,), label)


def _virtual(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    """Shares or partitions that do not say of how many devices, unless a label does."""
    label, product = facts.first(*nvidia.MODEL_LABELS)
    for resource in resources:
        capacity = facts.capacity[resource]
        number = facts.number(*nvidia.COUNT_LABELS)
        if number and capacity % number == 0:
            offer = ResourceOffer(resource, capacity, capacity // number, "sharing")
        else:
            number = 0
            offer = ResourceOffer(resource, capacity, partition=resource)
        yield Cards("gpu", spelled(product) or resource, number, (offer,), label)


def _amd(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    label, product = facts.first(*_AMD_MODELS)
    model = spelled(product)
    vram = re.fullmatch(r"([0-9]{1,4})G", facts.first("amd.com/gpu.vram", "beta.amd.com/gpu.vram")[1])
    for resource in resources:
        capacity = facts.capacity[resource]
        name = resource.partition("/")[2]
        mode = (facts.first(*_AMD_MODES)[1] if name == "gpu" else name).lower()
        parts = 6 if mode.startswith("cpx") and "MI300A" in model else _AMD_PARTS.get(mode[:3], 1)
        offer = ResourceOffer(resource, capacity, memory=int(vram[1]) * 2**30 if vram else None)
        if parts == 1:
            yield Cards("gpu", model or resource, capacity, (offer,), label)
        else:
            offer = offer._replace(partition=f"{model or 'AMD GPU'} {mode[:3].upper()}")
            yield Cards("gpu", f"{model or 'AMD GPU'} (partitioned)", -(-capacity // parts), (offer,), label)


def _intel(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    label, product = facts.first("gpu.intel.com/product")
    by_id = [key for key in facts.labels if key.startswith("gpu.intel.com/device-id.") and key.endswith(".count")]
    devices = (
        facts.number("gpu.intel.com/device.count")
        or facts.labels.get("gpu.intel.com/cards", "").count("card")
        or sum(map(facts.number, by_id))
        or facts.capacity.get("gpu.intel.com/millicores", 0) // 1000
    )
    for resource in resources:  # the labels count the devices of both kernel drivers together
        capacity, shares = facts.capacity[resource], 1
        if devices and (units := sum(facts.capacity[each] for each in resources)) % devices == 0:
            shares = units // devices if capacity % (units // devices) == 0 else 1
        offer = ResourceOffer(resource, capacity, shares, "sharing" if shares > 1 else "")
        yield Cards("gpu", f"Intel {spelled(product)}" if product else resource, capacity // shares, (offer,), label)


def _neuron(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    """The plugin offers the same chips as devices, under two names, and as cores."""
    label, name = facts.first(*_NEURON_MODELS)
    chip, cores = _NEURON_CHIPS.get(facts.labels.get("node.kubernetes.io/instance-type", "")[:4], (spelled(name), 2))
    first, *others = sorted(resources, key=lambda resource: resource == _NEURON_CORES)
    offer = ResourceOffer(first, facts.capacity[first])
    if first == _NEURON_CORES and offer.capacity % cores == 0:
        offer = offer._replace(shares=cores, sharing="cores")
    aliases = {resource: facts.capacity[resource] for resource in others}
    yield Cards("gpu", f"AWS {chip}" if chip else first, offer.capacity // offer.shares, (offer,), label, aliases)


def _ascend(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    label, chip = facts.first("node.kubernetes.io/npu.chip.name")
    for resource in resources:
        name = chip or re.sub(r"(?i)^(ascend-?|npu$)", "", resource.partition("/")[2])
        offer = ResourceOffer(resource, facts.capacity[resource])
        yield Cards("gpu", f"Ascend {name or 'NPU'}", offer.capacity, (offer,), label)


def _ascend_virtual(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    """vNPUs such as Ascend310P-2c, which is two of a chip's AI cores."""
    offers = tuple(
        ResourceOffer(name, facts.capacity[name], partition=name, size=max(int(re.findall(r"-(\d+)c", name)[0]), 1))
        for name in resources
    )
    chip = resources[0].partition("/Ascend")[2].partition("-")[0]
    cores = sum(offer.capacity * offer.size for offer in offers)
    number = -(-cores // whole) if (whole := {"310P": 8, "910": 32}.get(chip)) else 0
    yield Cards("gpu", f"Ascend {chip} (partitioned)", number, offers)


def _nothing(facts: Facts, resources: list[str]) -> list[Cards]:
    return []


class Vendor(NamedTuple):
    resources: str  # a pattern for the whole name
    category: str
    read: Callable[[Facts, list[str]], Iterable[Cards]]


_OTHER = partial(_whole, category="other")

# The first row that matches a resource reads it.
VENDORS = (
    Vendor(r"nvidia\.com/(gpu|mig-(\dc\.)?[1-7]g\.\d{1,3}gb.*?)(\.shared)?", "gpu", nvidia.read),
    Vendor(r"nvidia\.com/.*(AUDIO|NVSWITCH|USB).*", "other", _OTHER),
    Vendor(r"nvidia\.com/(pgpu|(G[ABHKMPV]|TU|AD)\d{2,3}[A-Z]*(_.+)?)", "gpu", nvidia.read_passthrough),
    Vendor(r"nvidia\.com/(NVIDIA|GRID)_.+[-_]\d{1,3}[ABCQ]", "gpu", nvidia.read_virtual),
    Vendor(r"amd\.com/(gpu|[sdtqc]px_nps\d)", "gpu", _amd),
    Vendor(r"gpu\.intel\.com/(i915|xe)", "gpu", _intel),
    Vendor(r"aws\.amazon\.com/neuron(device|core)?", "gpu", _neuron),
    Vendor(r"huawei\.com/Ascend\d+[A-Z]?\d?-\d{1,2}c(\..+)?", "gpu", _ascend_virtual),
    Vendor(r"huawei\.com/((?i:ascend-?)\d+[A-Z]?\d?(-\d)?|npu)", "gpu", _ascend),
    Vendor(r"google\.com/tpu", "gpu", partial(_whole, models=["cloud.google.com/gke-tpu-accelerator"])),
    Vendor(r"hygon\.com/dcu(num)?|cambricon\.com/v?mlu\d*|kunlunxin\.com/xpu", "gpu", _whole),
    # Memory, cores and the like of devices that another resource counts.
    Vendor(r"gpu\.intel\.com/.*|koordinator\.sh/(gpu.*|rdma)|volcano\.sh/vgpu-(memory|cores).*", "other", _nothing),
    Vendor(r"huawei\.com/(npu|Ascend.*)-(core|memory)|tencent\.com/vcuda-memory", "other", _nothing),
    # Other vendors' resources go by the words in their names.
    Vendor(r"(?i).*(sriov|rdma|efa|mlnx|mellanox|infiniband|dpdk|hostdev).*", "nic", partial(_whole, category="nic")),
    Vendor(r"(?i)(.*[./_-])?(vfs?|nics?|ib)([./_\d-].*)?", "nic", partial(_whole, category="nic")),
    Vendor(r"(?i).*/.*(mem|core|ratio|monitoring).*", "other", _OTHER),
    Vendor(r"(?i).*[/_-][vs]gpu([./_\d-].*)?", "gpu", _virtual),
    Vendor(r"(?i)(.*[./_-])?(gpu|gaudi|tpu|npu)([./_\d-].*)?", "gpu", _whole),
    Vendor(r".*", "other", _OTHER),
)

# What sharing schemes add beside a vendor's own resource, for the same devices: the units that make a device, or 0
# where that differs from node to node. The first with a number counts the devices if nothing else does.
ALIASES = {
    "koordinator.sh/gpu": 100,
    "koordinator.sh/gpu-memory-ratio": 100,
    "koordinator.sh/gpu-core": 100,
    "koordinator.sh/gpu-memory": 0,
    "volcano.sh/gpu-number": 1,
    "volcano.sh/gpu-memory": 0,
    "aliyun.com/gpu-count": 1,
    "aliyun.com/gpu-mem": 0,
    "tencent.com/vcuda-core": 100,
    "tke.cloud.tencent.com/qgpu-core": 100,
}
MODEL_LABELS = (*nvidia.MODEL_LABELS, "amd.com/gpu.product-name", "gpu.intel.com/product")


@lru_cache(maxsize=4096)
def vendor_of(resource: str) -> Vendor:
    return next(vendor for vendor in VENDORS if re.fullmatch(vendor.resources, resource, re.S))


def category_of(resource: str) -> str:
    """gpu, nic or other. Every accelerator is a GPU here, and so is a share or a partition of one."""
    return "gpu" if resource in ALIASES else vendor_of(resource).category


def read_cards(node: Obj, topology: Obj | None = None) -> list[Cards]:
    """A resource that only measures devices again is in none of their offers."""
    facts = Facts(_capacity(node), labels_of(node), dig(node, "metadata", "annotations") or {}, _share_ids(topology))
    resources: dict[Vendor, list[str]] = {}
    for resource in sorted(facts.capacity.keys() - ALIASES.keys()):
        resources.setdefault(vendor_of(resource), []).append(resource)
    found = [cards for vendor, names in resources.items() for cards in vendor.read(facts, names)]
    for register in registers(facts.annotations):
        found = _with_register(found, register)
    if aliases := {name: facts.capacity[name] for name in ALIASES if name in facts.capacity}:
        found = _with_aliases(found, aliases, facts)
    return found


def _with_register(found: list[Cards], register: Register) -> list[Cards]:
    """An annotation outlives its plugin, so it is believed only while a resource has as many units as it lists."""
    matching = [c for c in found if c.category == "gpu" and [o.capacity for o in c.offers] == [register.shares]]
    if not matching:
        return found
    resource = matching[0].offers[0].resource
    number = len(register.devices)
    mebibytes = max(device.devmem for device in register.devices)
    # The vendor's name comes first, also where the model's own starts with it.
    models = (re.sub(r"^(\w+)[- ]\1\b", r"\1", device.type) for device in register.devices)
    offer = ResourceOffer(resource, register.shares, register.shares // number, register.project)
    stem = resource.removesuffix("-number")
    portions = {f"{stem}{end}": mebibytes for end in ("mem", "-memory") if mebibytes}
    portions |= {f"{stem}{end}": 100 for end in ("mem-percentage", "-memory-percentage")}
    shared = matching[0]._replace(
        model=", ".join(dict.fromkeys(map(spelled, models))) or resource,
        number=number,
        offers=(offer._replace(memory=mebibytes * MEBIBYTE or None),),
        portions=portions,
        scheduler=register.project,
    )
    others = [cards for cards in found if cards is not matching[0]]
    twin = next((c for c in others if c.category == "gpu" and c.number == number and not c.partitioned), None)
    if twin:  # the vendor's plugin runs as well, on the same devices
        shared = shared._replace(aliases={twin.offers[0].resource: twin.offers[0].capacity})
        others.remove(twin)
    return [shared, *others]


def _with_aliases(found: list[Cards], aliases: dict[str, int], facts: Facts) -> list[Cards]:
    own = next((cards for cards in found if cards.category == "gpu"), None)
    if own is None and (counter := next((name for name in aliases if ALIASES[name]), None)):
        capacity = aliases.pop(counter)
        units = ALIASES[counter]
        label, product = facts.first(*MODEL_LABELS)
        offer = ResourceOffer(counter, capacity, units, "hundredths" if units > 1 else "")
        own = Cards("gpu", spelled(product) or counter, -(-capacity // units), (offer,), label)
        found = [own, *found]
    return [cards._replace(aliases={**cards.aliases, **aliases}) if cards is own else cards for cards in found]


def _capacity(node: Obj) -> dict[str, int]:
    capacity: dict[str, int] = {}
    for field in ("allocatable", "capacity"):
        stated = {name: count for name, count in (dig(node, "status", field) or {}).items() if is_extended(name)}
        try:
            read = amounts(stated, f"status.{field}")
        except InputError as error:
            raise error.within(obj=describe(node)) from None
        capacity |= {name: count for name, count in read.items() if count > capacity.get(name, 0)}
    return capacity


def _share_ids(topology: Obj | None) -> Mapping[str, int]:
    """For each resource whose device ids are shares, such as "GPU-a::0", how many physical devices there are."""
    physical: dict[str, set[str]] = {}
    for entry in dig(topology, "allocatable", "devices") or ():
        for device_id in entry.get("deviceIds") or entry.get("device_ids") or ():
            if "::" in device_id:
                resource = entry.get("resourceName") or entry.get("resource_name")
                physical.setdefault(resource, set()).add(device_id.partition("::")[0])
    return {resource: len(ids) for resource, ids in physical.items()}
