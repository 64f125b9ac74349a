"""How many GPUs a pod's claims ask for, before anything is allocated."""

import numpy as np

from planner.engine.dra.matching import MATCH
from planner.engine.dra.views import device_views
from planner.engine.world import World
from planner.kube.devices.claims import read_claim_spec
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, api_version, dig
from planner.kube.pods import Pod


def drivers_of_gpus(world: World) -> set[str]:
    """A driver's devices are all of one sort, so one node of each driver tells."""
    hardware = world.devices.hardware
    rows = {pool.driver: world.cluster.nodes.row_of.get(pool.node) for pool in hardware.pools if pool.node}
    views = (view for row in set(rows.values()) - {None} for view in device_views(world.devices, row))
    return {view.driver for view in views if view.category == "gpu"}


def classes_of(world: World, drivers: set[str]) -> set[str]:
    """The device classes that select a device of these drivers."""
    hardware = world.devices.hardware
    owned = np.array([device.driver in drivers for device in hardware.devices], np.bool_)
    return {
        n for n, each in hardware.classes.items() if (hardware.matcher.verdicts(each.selectors)[owned] == MATCH).any()
    }


def devices_asked(claim: Obj, classes: set[str]) -> int:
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


def claim_specs(world: World, pod: Pod) -> list[Obj]:
    """Each claim of the pod, as its apiVersion and spec."""
    specs = []
    for use in pod.claims:
        if claim := world.devices.claims.get((pod.namespace, use.claim)):
            specs.append({"apiVersion": claim.obj["apiVersion"], "spec": claim.obj.get("spec")})
        elif template := world.devices.library["ResourceClaimTemplate"].get((pod.namespace, use.template)):
            specs.append({"apiVersion": template["apiVersion"], "spec": dig(template, "spec", "spec")})
    return specs
