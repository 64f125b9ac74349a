"""The distinct ways in which a cluster's own pods ask for GPUs."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from planner.engine.dra.matching import MATCH
from planner.engine.dra.views import device_views
from planner.engine.simulation.running import is_daemon, workload_of
from planner.engine.world import World
from planner.kube.devices.claims import read_claim_spec
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, api_version, dig
from planner.kube.pods import Pod, shared_labels, shared_shape
from planner.survey.plugins import plugin_gpus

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
    gpu_drivers = _gpu_drivers(world)
    gpu_classes = _classes_of(world, gpu_drivers)
    for pod in objects.pods.values():
        by_plugin = math.ceil(plugin_gpus(world.cluster, pod))
        if not (by_plugin or "resourceClaims" in pod.own_spec) or pod.finished or is_daemon(pod):
            continue
        held = [device for device in world.devices.held_by(pod) if not device.admin]
        gpus = by_plugin or sum(device.driver in gpu_drivers for device in held)
        specs = _claim_specs(world, pod)
        if not gpus and pod.pending:
            gpus = sum(_asked(claim, gpu_classes) for claim in specs)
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


def _gpu_drivers(world: World) -> set[str]:
    """A driver's devices are all of one sort, so one node of each driver tells."""
    hardware = world.devices.hardware
    rows = {pool.driver: world.cluster.nodes.row_of.get(pool.node) for pool in hardware.pools if pool.node}
    views = (view for row in set(rows.values()) - {None} for view in device_views(world.devices, row))
    return {view.driver for view in views if view.category == "gpu"}


def _classes_of(world: World, drivers: set[str]) -> set[str]:
    """The device classes that select a device of these drivers."""
    hardware = world.devices.hardware
    owned = np.array([device.driver in drivers for device in hardware.devices], np.bool_)
    return {
        n for n, each in hardware.classes.items() if (hardware.matcher.verdicts(each.selectors)[owned] == MATCH).any()
    }


def _asked(claim: Obj, classes: set[str]) -> int:
    """The fewest devices of these classes that could meet a claim. A 1.30 claim is taken to want one."""
    if api_version(claim) == "v1alpha2":
        return 1
    try:
        requests = read_claim_spec(claim["spec"]).requests
    except InputError:
        return 0
    counts = (
        [each.count or 1 for each in options if each.device_class in classes and not each.admin] for options in requests
    )
    return sum(min(each, default=0) for each in counts)


def _claim_specs(world: World, pod: Pod) -> list[Obj]:
    """Each claim of the pod, as its apiVersion and spec."""
    specs = []
    for use in pod.claims:
        if claim := world.devices.claims.get((pod.namespace, use.claim)):
            specs.append({"apiVersion": claim.obj["apiVersion"], "spec": claim.obj.get("spec")})
        elif template := world.devices.library["ResourceClaimTemplate"].get((pod.namespace, use.template)):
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
