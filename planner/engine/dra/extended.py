"""Extended resources, such as nvidia.com/gpu, that a DeviceClass backs on nodes without a device plugin."""

from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.hardware import Hardware
from planner.engine.dra.matching import combined
from planner.kube.devices.classes import IMPLICIT_RESOURCE
from planner.kube.kinds import DRA, Obj, dig
from planner.kube.pods import PodShape
from planner.kube.requests import container_requests, is_sidecar

CLAIM_ANNOTATION = "resource.kubernetes.io/extended-resource-claim"
CLAIM_SUFFIX = "extended-resources"


class Variant(NamedTuple):
    """The claim that the scheduler would make for a pod on some nodes; None where it needs none."""

    nodes: Mask
    template: Obj | None


def backed_resources(hardware: Hardware, shape: PodShape) -> dict[str, Mask]:
    names = [name for name, count in shape.requests.items() if count > 0 and name in hardware.backing]
    return {name: ~_from_plugin(hardware, name) for name in sorted(names)}


def _from_plugin(hardware: Hardware, resource: str) -> Mask:
    nodes = hardware.nodes
    if hardware.version >= (1, 35):
        return nodes.allocatable(resource) > 0
    # In 1.34 the zero that a removed device plugin leaves behind still counts.
    return np.array([resource in (dig(node, "status", "allocatable") or ()) for node in nodes.objects], np.bool_)


def is_overlooked(hardware: Hardware, resource: str) -> bool:
    """1.34 lets a class's implicit resource through the resource filter, and then makes no claim for it."""
    return hardware.version < (1, 35) and resource.startswith(IMPLICIT_RESOURCE) and resource in hardware.backing


def variants(hardware: Hardware, shape: PodShape) -> list[Variant]:
    """Empty for a pod that asks for nothing that a class backs."""
    backed = backed_resources(hardware, shape)
    backed = {name: nodes for name, nodes in backed.items() if not is_overlooked(hardware, name)}
    if not backed:
        return []
    codes = combined(backed.values(), hardware.nodes.size)
    found = []
    for code, row in zip(*np.unique(codes, return_index=True), strict=True):
        resources = [name for name, nodes in backed.items() if nodes[row]]
        found.append(Variant(codes == code, _template(hardware, shape, resources) if resources else None))
    return found


def _template(hardware: Hardware, shape: PodShape, resources: list[str]) -> Obj:
    requests = []
    for resource in resources:
        for index, count in _counts(hardware, shape, resource).items():
            place = sorted(container_requests(shape.containers[index])).index(resource)
            exactly = {
                "deviceClassName": hardware.backing[resource].name,
                "allocationMode": "ExactCount",
                "count": count,
            }
            requests.append({"name": f"container-{index}-request-{place}", "exactly": exactly})
    spec = {"devices": {"requests": sorted(requests, key=lambda request: str(request["name"]))}}
    return {"apiVersion": f"{DRA}/v1", "spec": {"metadata": {"annotations": {CLAIM_ANNOTATION: "true"}}, "spec": spec}}


def _counts(hardware: Hardware, shape: PodShape, resource: str) -> dict[int, int]:
    """How many devices each container gets of its own. From 1.35 init containers reuse those of later ones."""
    counts = {index: container_requests(each).get(resource, 0) for index, each in enumerate(shape.containers)}
    if hardware.version >= (1, 35):
        brief = [index for index, each in enumerate(shape.spec.get("initContainers") or ()) if not is_sidecar(each)]
        lasting = {index: count for index, count in counts.items() if index not in brief}
        extra = {index: counts[index] - sum(n for later, n in lasting.items() if later > index) for index in brief}
        counts = lasting | dict(sorted(extra.items(), key=lambda pair: -pair[1])[:1])
    return {index: count for index, count in counts.items() if count > 0}
