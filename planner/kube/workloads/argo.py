"""Argo Rollouts. The answer is for a rollout that is promoted through all its steps."""

from collections.abc import Iterator

from planner.kube.fields import INT_OR_TEXT, SELECTOR, text
from planner.kube.meta import Obj, dig
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import SIDE_BY_SIDE, Kind, Lookup, Pace, PodSet, Undetermined, Workload
from planner.kube.templates import template_hash
from planner.kube.workloads import parts

_CANARY = {"maxSurge": INT_OR_TEXT, "maxUnavailable": INT_OR_TEXT, "trafficRouting": {}, "dynamicStableScale": bool}
_SPEC = {
    "replicas": int,
    "selector": SELECTOR,
    "template": TEMPLATE,
    "workloadRef": text("apiVersion kind name"),
    "strategy": {"canary": _CANARY, "blueGreen": {}},
}


def _pod_sets(rollout: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(rollout)
    template = spec.get("template") or {}
    if reference := spec.get("workloadRef"):
        kind, other = reference.get("kind") or "", reference.get("name") or ""
        template = dig(objects.get(kind, other, parts.namespace(rollout)), "spec", "template")
        if not template:
            raise Undetermined(
                f"its template is that of {kind} {other}, which is in neither the snapshot nor the draft"
            )
    template = parts.labelled(template, {"rollouts-pod-template-hash": template_hash(template)})
    yield PodSet(name, template, parts.number(spec, "replicas"))


def _pace(rollout: Obj) -> Pace:
    """Where traffic is switched, the stable pods all stay until the end."""
    strategy = dig(rollout, "spec", "strategy") or {}
    canary = strategy.get("canary") or {}
    if "blueGreen" in strategy or ("trafficRouting" in canary and not canary.get("dynamicStableScale")):
        return SIDE_BY_SIDE
    return canary.get("maxSurge", "25%"), canary.get("maxUnavailable", "25%")


_WORKLOAD = Workload(_pod_sets, scale=parts.REPLICAS, pace=_pace)
KINDS = [Kind("Rollout", "argoproj.io", "rollouts", True, {"spec": _SPEC}, workload=_WORKLOAD)]
