"""NVIDIA's GPUs, as its own device plugin or GKE's offers them: whole, in MIG instances, and in shares of either."""

import math
import re
from collections.abc import Iterator

from planner.kube.accelerators.cards import MEBIBYTE, Cards, Facts, ResourceOffer, spelled

GPU = "nvidia.com/gpu"
MODEL_LABELS = (
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "karpenter.azure.com/sku-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "doks.digitalocean.com/gpu-model",
    "aliyun.accelerator/nvidia_name",
    "node.koordinator.sh/gpu-model",
    "gpu.nvidia.com/class",
)
_CLOUD_COUNTS = (
    "cloud.google.com/gke-accelerator-count",
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
    "aliyun.accelerator/nvidia_count",
)
COUNT_LABELS = ("nvidia.com/gpu.count", *_CLOUD_COUNTS)
_CLOUD_MEMORY = ("karpenter.k8s.aws/instance-gpu-memory", "eks.amazonaws.com/instance-gpu-memory")
_GKE_SHARING = "cloud.google.com/gke-gpu-sharing-strategy"
_GKE_SHARES = "cloud.google.com/gke-max-shared-clients-per-gpu"
_GKE_PROFILE = "cloud.google.com/gke-gpu-partition-size"

_PROFILE = re.compile(r"(?:(\d)c\.)?([1-7])g\.(\d{1,3})gb")
_FOUR_SLICES = re.compile(r"\bA30\b|RTX PRO 6000", re.I)
_MEMORY_IN_NAME = re.compile(r"\b(\d{2,3})GB\b", re.I)
_ONE_SHARE = "invalid request: maximum request size for shared resources is 1; found {}"
_GKE_ONE_SHARE = "invalid request for sharing GPU ({}), at most 1 nvidia.com/gpu can be requested on {} nodes"


def read(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    label, value = facts.first(*MODEL_LABELS)
    product, _, profile = value.removesuffix("-SHARED").partition("-MIG-")
    profile = profile or facts.labels.get(_GKE_PROFILE) or ""
    model = spelled(product)
    if product.islower() and "nvidia" not in product:
        model = f"NVIDIA {model}"
    whole, partitions = 0, []
    for resource in resources:
        own_profile = resource.removesuffix(".shared").partition("/mig-")[2] or profile
        offer = _offer(facts, resource, own_profile, model)
        if offer.partition:
            partitions.append((offer, own_profile))
        else:
            whole += (number := offer.capacity // offer.shares)
            yield Cards("gpu", model or resource, number, (offer,), label)
    if partitions:
        # With MIG's single strategy, NVIDIA's count is of instances.
        stated = facts.number(*(_CLOUD_COUNTS if profile else COUNT_LABELS)) - whole
        filled = math.ceil(sum(o.capacity // o.shares / _instances(name, model) for o, name in partitions) - 1e-9)
        if len(partitions) > 1:  # a mix fills the gaps that one size would leave
            filled = math.ceil(sum(o.capacity // o.shares * o.size for o, _ in partitions) / _slices(model))
        offers = tuple(offer for offer, _ in partitions)
        yield Cards("gpu", f"{model or 'NVIDIA GPU'} (partitioned)", stated if stated > 0 else filled, offers, label)


def sharing_labels(resource: str) -> tuple[str, str]:
    """Those that say how it is shared, in GKE and elsewhere. A node with neither refuses no number of shares."""
    return _GKE_SHARING, f"{resource.removesuffix('.shared')}.sharing-strategy"


def _offer(facts: Facts, resource: str, profile: str, model: str) -> ResourceOffer:
    base = resource.removesuffix(".shared")
    capacity = facts.capacity[resource]
    found = _PROFILE.match(profile)
    mebibytes = facts.number(f"{base}.memory")
    if not mebibytes and not found:
        mebibytes = facts.number(*_CLOUD_MEMORY)
    offer = ResourceOffer(resource, capacity, memory=mebibytes * MEBIBYTE or None)
    if found:
        name = f"{model} MIG {profile}" if model else resource
        offer = offer._replace(partition=name, size=int(found[1] or found[2]))
    if resource == base and f"{base}.shared" in facts.capacity:  # the shared ones were renamed, and these are whole
        return offer
    replicas = facts.number(_GKE_SHARES, f"{base}.replicas")
    devices = capacity // replicas if replicas > 1 and capacity % replicas == 0 else 0
    if not devices and not found and not any("/mig-" in name for name in facts.capacity):
        devices = facts.number(*COUNT_LABELS)
    shares = facts.shares_of(resource, devices)
    if shares == 1:
        return offer
    gke, elsewhere = map(facts.labels.get, sharing_labels(resource))
    mps = (gke or elsewhere) == "mps"
    if not gke:  # NVIDIA's plugin hands out several time slices unless it is told not to, which no label shows
        refusal = _ONE_SHARE if mps else ""
    elif mps:
        refusal = _GKE_ONE_SHARE.format("MPS", "multi-GPU") if capacity > shares else ""
    else:
        refusal = _GKE_ONE_SHARE.format("time-sharing", "GPU")
    return offer._replace(shares=shares, sharing="MPS" if mps else "time slicing", refusal=refusal)


def _slices(model: str) -> int:
    return 4 if _FOUR_SLICES.search(model) else 7


def _instances(profile: str, model: str) -> int:
    """How many MIG instances of one profile a GPU holds."""
    found = _PROFILE.match(profile)
    assert found
    slices, gigabytes = int(found[2]), int(found[3])
    count = max(_slices(model) // slices, 1)
    # One slice with twice the usual memory fits four times. 10 GB is that on a 40 GB GPU only.
    stated = _MEMORY_IN_NAME.search(model)
    small = stated[1] == "40" if stated else "A100" in model
    if count == 7 and (gigabytes in (20, 24, 35, 45, 47) or (gigabytes == 10 and small)):
        count = 4
    return count * (slices // int(found[1]) or 1) if found[1] else count


def read_passthrough(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    """Whole GPUs for virtual machines, under the name that the PCI database gives their chip and model."""
    for resource in resources:
        chip, _, name = resource.partition("/")[2].partition("_")
        model = f"NVIDIA {spelled(name)}" if name else spelled(facts.first(*MODEL_LABELS)[1]) or f"NVIDIA {chip}"
        yield Cards("gpu", model, facts.capacity[resource], (ResourceOffer(resource, facts.capacity[resource]),))


def read_virtual(facts: Facts, resources: list[str]) -> Iterator[Cards]:
    """vGPUs for virtual machines, such as NVIDIA_A10-12Q, whose number is gigabytes."""
    offers = []
    for resource in resources:
        name = resource.partition("/")[2]
        gigabytes = max(int(re.findall(r"(\d+)[ABCQ]$", name)[0]), 1)
        offers.append(ResourceOffer(resource, facts.capacity[resource], partition=spelled(name), size=gigabytes))
    model = offers[0].partition.rpartition(" ")[0]
    yield Cards("gpu", f"{model} (partitioned)", facts.number(*COUNT_LABELS), tuple(offers))
