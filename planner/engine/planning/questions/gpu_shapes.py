"""The distinct ways in which a cluster's own pods ask for GPUs."""

from typing import NamedTuple

import msgspec

from planner.engine.dra.views import device_views
from planner.engine.planning.running import is_daemon, workload_of
from planner.engine.planning.survey_plugins import category_of
from planner.engine.planning.world import World
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod, shared_labels, shared_shape
from planner.kube.requests import is_extended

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
    objects, found = world.cluster.objects, {}
    gpu_drivers = _gpu_drivers(world)
    for pod in objects.pods.values():
        by_plugin = sum(n for name, n in pod.shape.requests.items() if is_extended(name) and category_of(name) == "gpu")
        if not (by_plugin or "resourceClaims" in pod.own_spec) or pod.finished or is_daemon(pod):
            continue
        held = [device for device in world.devices.held_by(pod) if not device.admin]
        gpus = by_plugin or sum(device.driver in gpu_drivers for device in held)
        specs = _claim_specs(world, pod)
        if not gpus and not (pod.pending and specs):
            continue
        spec = _hardware_spec(pod)
        key = msgspec.json.encode((spec, [claim["spec"] for claim in specs]), order="sorted")
        if key not in found:
            example = f"{pod.namespace}/{workload_of(objects, pod) or pod.name}"
            found[key] = _shape(f"shape/{len(found)}", example, gpus or 1, pod.namespace, spec, specs)
        found[key] = found[key]._replace(pods=found[key].pods + 1)
    return sorted(
        found.values(), key=lambda s: (s.gpus, len(s.templates), s.pod.shape.requests.get("cpu", 0), s.example)
    )


def _gpu_drivers(world: World) -> set[str]:
    """A driver's devices are all of one sort, so one node of each driver tells."""
    hardware = world.devices.hardware
    rows = {pool.driver: world.cluster.nodes.row_of.get(pool.node) for pool in hardware.pools if pool.node}
    views = (view for row in set(rows.values()) - {None} for view in device_views(world.devices, row))
    return {view.driver for view in views if view.category == "gpu"}


def _claim_specs(world: World, pod: Pod) -> list[Obj]:
    """Each claim of the pod, as its apiVersion and spec."""
    specs = []
    for use in pod.claims:
        if claim := world.devices.claims.get((pod.namespace, use.claim)):
            specs.append({"apiVersion": claim.obj["apiVersion"], "spec": claim.obj.get("spec")})
        elif template := world.cluster.objects.get("ResourceClaimTemplate", use.template, pod.namespace):
            specs.append({"apiVersion": template["apiVersion"], "spec": dig(template, "spec", "spec")})
    return specs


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
        {
            "apiVersion": claim["apiVersion"],
            "kind": "ResourceClaimTemplate",
            "metadata": {"name": f"{name}/{index}", "namespace": namespace},
            "spec": {"spec": claim["spec"]},
        }
        for index, claim in enumerate(specs)
    ]
    uses = [{"name": f"c{i}", "resourceClaimTemplateName": t["metadata"]["name"]} for i, t in enumerate(templates)]
    own = {"resourceClaims": uses} if uses else {}
    return GpuShape(
        example, 0, gpus, Pod(namespace, name, "", shared_labels(None), shared_shape(spec), own, {}, {}), templates
    )
