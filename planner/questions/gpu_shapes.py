"""The distinct ways in which a cluster's own pods ask for GPUs."""

import math
from typing import NamedTuple

import msgspec

from planner.engine.cluster.owners import is_daemon, workload_of
from planner.engine.world import World
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod, shared_labels, shared_shape
from planner.kube.requests import qos_class
from planner.kube.written import claim_template
from planner.survey.asked import GpuCounter, claim_specs

# The parts of a spec that say what hardware a pod needs, rather than which other pods it likes.
_HARDWARE_FIELDS = ("nodeSelector", "tolerations", "overhead", "resources")


class GpuShape(NamedTuple):
    example: str  # a workload or pod of this shape
    pods: int
    gpus: int  # devices that it asks for
    pod: Pod  # with no labels, volumes or wishes about other pods; its claims come from `templates`
    templates: list[Obj]


def gpu_shapes(world: World) -> list[GpuShape]:
    """The lightest first: those take the least else for each GPU."""
    objects = world.cluster.objects
    found: dict[bytes, GpuShape] = {}
    counter = GpuCounter(world)
    for pod in objects.pods.values():
        by_plugin = math.ceil(counter.by_plugin(pod))
        if not (by_plugin or "resourceClaims" in pod.own_spec) or pod.finished or is_daemon(pod):
            continue
        held = [device for device in world.devices.held_by(pod) if not device.admin]
        gpus = by_plugin or sum(device.driver in counter.drivers for device in held)
        specs = claim_specs(world, pod)
        if not gpus and pod.pending:
            gpus = counter.by_claims(pod)
        # Without its claims a copy would take CPU and no GPU, and the GPUs beside it would look wasted.
        if not gpus or not (by_plugin or specs):
            continue
        spec = _hardware_spec(pod)
        key = msgspec.json.encode((spec, [claim["spec"] for claim in specs]), order="sorted")
        if key not in found:
            example = f"{pod.namespace}/{workload_of(objects, pod) or pod.name}"
            found[key] = _shape(f"shape/{len(found)}", example, gpus, pod.namespace, spec, specs)
        found[key] = found[key]._replace(pods=found[key].pods + 1)
    return sorted(
        found.values(), key=lambda s: (s.gpus, len(s.templates), s.pod.shape.requests.get("cpu", 0), s.example)
    )


def lightest(shapes: list[GpuShape]) -> list[GpuShape]:
    """Without each shape that differs from another only by asking for more CPU or memory: it fits nowhere else."""
    kept: dict[bytes, list[GpuShape]] = {}
    for shape in sorted(shapes, key=_weight):
        alike = kept.setdefault(_all_but_weight(shape), [])
        if not alike or _weight(shape)[1] < _weight(alike[-1])[1]:
            alike.append(shape)
    names = {shape.pod.name for alike in kept.values() for shape in alike}
    return [shape for shape in shapes if shape.pod.name in names]


def _weight(shape: GpuShape) -> tuple[int, int]:
    return shape.pod.shape.requests.get("cpu", 0), shape.pod.shape.requests.get("memory", 0)


def _all_but_weight(shape: GpuShape) -> bytes:
    spec, requests = shape.pod.shape.spec, shape.pod.shape.requests
    devices = {name: count for name, count in requests.items() if name not in ("cpu", "memory")}
    # A kubelet pins whole CPUs, perhaps only in pairs, and may align each container by itself.
    cpus, fraction = divmod(requests.get("cpu", 0), 1000)
    pinning = cpus % 2 if qos_class(spec) == "Guaranteed" and not fraction else None
    where = [spec.get(field) for field in ("nodeSelector", "tolerations", "affinity")]
    claims = [template["spec"] for template in shape.templates]
    return msgspec.json.encode((devices, pinning, len(shape.pod.shape.containers), where, claims), order="sorted")


def _hardware_spec(pod: Pod) -> Obj:
    spec = pod.shape.spec
    kept = {field: spec[field] for field in _HARDWARE_FIELDS if spec.get(field)}
    for field in ("containers", "initContainers"):
        kept[field] = [
            {"name": f"{field}-{i}", "resources": c.get("resources"), "restartPolicy": c.get("restartPolicy")}
            for i, c in enumerate(spec.get(field) or ())
        ]
    return kept | {"affinity": {"nodeAffinity": dig(spec, "affinity", "nodeAffinity")}}


def _shape(name: str, example: str, gpus: int, namespace: str, spec: Obj, specs: list[Obj]) -> GpuShape:
    templates = [
        claim_template(claim["apiVersion"], f"{name}/{index}", namespace, claim["spec"])
        for index, claim in enumerate(specs)
    ]
    uses = [{"name": f"c{i}", "resourceClaimTemplateName": t["metadata"]["name"]} for i, t in enumerate(templates)]
    own = {"resourceClaims": uses} if uses else {}
    pod = Pod(namespace, name, "", shared_labels(None), shared_shape(spec), own, {}, {})
    return GpuShape(example, 0, gpus, pod, templates)
