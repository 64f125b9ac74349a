"""Changes to a pod that would let it be placed. Each is checked by filtering the changed pod."""

from collections.abc import Iterator

from planner.engine.cluster.nodes import Mask
from planner.engine.results import Suggestion
from planner.engine.scheduler.cycle import Filtered, Refusal, Scheduler
from planner.engine.scheduler.framework import Stop
from planner.engine.wording import counted
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod, shared_shape
from planner.kube.quantity import is_bytes, spoken, written
from planner.kube.selectors import REQUIRED, show_taint, tolerated

_MOST_TAINT_GROUPS = 5


def suggestions(scheduler: Scheduler, filtered: Filtered, refusals: list[Refusal]) -> list[Suggestion]:
    pod, allowed, found = filtered.pod, filtered.considered, []
    refused = {refusal.plugin for refusal in refusals}
    variants = [
        *_relaxed(scheduler, pod, refused),
        *(_smaller(scheduler, pod, allowed) if "NodeResourcesFit" in refused else ()),
    ]
    for change, spec in variants:
        if count := int(_feasible(scheduler, pod, spec, allowed).sum()):
            found.append(Suggestion(f"{change}, {counted(count, 'node')} would fit.", count))
    return found


def _feasible(scheduler: Scheduler, pod: Pod, spec: Obj, allowed: Mask) -> Mask:
    cluster, shape = scheduler.cluster, shared_shape(spec)
    with cluster.journal.fork():
        if pod.owner and dig(spec, "affinity", "podAntiAffinity") != dig(pod.shape.spec, "affinity", "podAntiAffinity"):
            # The other replicas repel this one too, and editing the template changes them all.
            for replica in [other for other in cluster.by_shape.get(pod.shape, ()) if other.owner == pod.owner]:
                cluster.add_pod(replica.replace(shape=shape), cluster.remove_pod(replica))
        try:
            return scheduler.filter(pod.replace(shape=shape), allowed).feasible
        except Stop:
            return cluster.nodes.none()


def _relaxed(scheduler: Scheduler, pod: Pod, refused: set[str]) -> Iterator[tuple[str, Obj]]:
    spec = pod.shape.spec
    affinity, tolerations = spec.get("affinity") or {}, spec.get("tolerations") or []
    if "NodeUnschedulable" in refused:
        cordon = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
        yield "If the cordoned nodes were uncordoned", spec | {"tolerations": [*tolerations, cordon]}
    for taints, _ in scheduler.cluster.nodes.taint_groups[:_MOST_TAINT_GROUPS] if "TaintToleration" in refused else ():
        hard = [t for t in taints if t.get("effect") != "PreferNoSchedule" and not tolerated(t, tolerations)]
        if hard:
            yield f"Tolerating {' and '.join(map(show_taint, hard))}", spec | {"tolerations": [*tolerations, *hard]}
    for key, value in (spec.get("nodeSelector") or {}).items() if "NodeAffinity" in refused else ():
        others = {other: wanted for other, wanted in spec["nodeSelector"].items() if other != key}
        yield f"Without the nodeSelector {key}={value}", spec | {"nodeSelector": others}
    kinds = {"nodeAffinity": "node affinity", "podAffinity": "pod affinity", "podAntiAffinity": "pod anti-affinity"}
    for field, words in kinds.items():
        if dig(affinity, field, REQUIRED):
            yield f"With its {words} preferred rather than required", spec | {"affinity": affinity | {field: None}}
    constraints = spec.get("topologySpreadConstraints") or []
    for constraint in constraints if "PodTopologySpread" in refused else ():
        loosened = [c | {"whenUnsatisfiable": "ScheduleAnyway"} if c is constraint else c for c in constraints]
        change = f"With ScheduleAnyway for the spread over {constraint.get('topologyKey')}"
        yield change, spec | {"topologySpreadConstraints": loosened}
    if "NodePorts" in refused:
        yield "Without its host ports", spec | {"containers": [c | {"ports": None} for c in spec["containers"]]}


def _smaller(scheduler: Scheduler, pod: Pod, allowed: Mask) -> Iterator[tuple[str, Obj]]:
    """For each resource that alone stands in the way somewhere, the most of it that the pod could have."""
    for name, wanted in pod.shape.requests.items():
        otherwise = _feasible(scheduler, pod, _requesting(pod, name, 0), allowed)
        most = int(scheduler.cluster.free(name)[otherwise].max(initial=0))
        # Rounded down to what a person would write.
        step = (
            (100 if most >= 100 else 1)
            if name == "cpu"
            else 2 ** (30 if most >= 2**32 else 20)
            if is_bytes(name)
            else 1
        )
        if 0 < (most := most - most % step) < wanted:
            amount = spoken(name, most) + ("" if name == "cpu" else f" of {name}")
            yield f"Asking for {amount} instead of {spoken(name, wanted)}", _requesting(pod, name, most)


def _requesting(pod: Pod, resource: str, count: int) -> Obj:
    """The spec with all of its requests gathered in its first container, and one of them changed."""
    spec = pod.shape.spec
    requests = {name: written(name, n) for name, n in (pod.shape.requests | {resource: count}).items() if n}
    containers = [c | {"resources": {} if i else {"requests": requests}} for i, c in enumerate(spec["containers"])]
    inits = [container | {"resources": {}} for container in spec.get("initContainers") or ()]
    rest = {field: value for field, value in spec.items() if field not in ("resources", "overhead")}
    return rest | {"containers": containers, "initContainers": inits}
