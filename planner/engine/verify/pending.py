"""Pods that the real scheduler has refused: we must refuse them too, and know each reason that it gives."""

import re
from collections.abc import Hashable, Iterator

from planner.engine.scheduler.cycle import Filtered, Scheduler, kind_of
from planner.engine.scheduler.framework import SchedulerError, Stop, Unknown, Unschedulable
from planner.engine.scheduler.preemption import Preemption
from planner.engine.verify.results import Check, Disagreement
from planner.engine.wording import counted
from planner.kube.kinds import Obj
from planner.kube.pods import Pod

_MOST_KINDS = 300
_MESSAGE = re.compile(r"0/(\d+) nodes are available: (.*?)(?:\. |\.$|$)", re.S)
_COUNTED = re.compile(r"(?:^|, )\d+ ")
# What a release or the moment puts into a reason: a taint's key, or the plugins that narrowed the nodes.
_PARTICULARS = re.compile(r"(?<=untolerated taint).*|(?<=plugin\(s\)).*", re.S)


def check_pending(scheduler: Scheduler, preemption: Preemption, pods: list[Pod]) -> Iterator[Check]:
    """Pods of one kind that were told the same are judged once."""
    cluster = scheduler.cluster
    verdicts: dict[Hashable, tuple[str, str] | None] = {}
    with cluster.journal.fork():
        waiting = []
        for pod in pods:
            # A pod that has preempted waits for its victims, and its room is kept from the others.
            if (row := cluster.nodes.row_of.get(pod.status.get("nominatedNodeName", ""))) is not None:
                cluster.add_pod(pod, row)
            elif (condition := _refusal(pod)) and not _waits_for_others(pod):
                waiting.append((pod, str(condition.get("message") or "")[:1000]))
        for pod, said in waiting:
            key = (kind_of(pod), said, pod.key if pod.own_spec else None)
            if key not in verdicts and len(verdicts) < _MOST_KINDS:
                verdicts[key] = _judge(scheduler, preemption, pod, said)
            if verdict := verdicts.get(key):
                ours, node = verdict
                theirs = (
                    f'The cluster says "{_first_sentence(said)}".' if said else "The cluster calls it unschedulable."
                )
                about = {"namespace": pod.namespace, "name": pod.name, "cluster": theirs, "place": node}
                yield Check("pending", Disagreement(topic="pending", stowplan=ours, **about) if ours else None)


def _refusal(pod: Pod) -> Obj | None:
    conditions = () if pod.deleting else pod.status.get("conditions") or ()
    return next((c for c in conditions if (c.get("type"), c.get("reason")) == ("PodScheduled", "Unschedulable")), None)


def _waits_for_others(pod: Pod) -> bool:
    """It may fit by itself, and be held at a gate or for the rest of its gang."""
    return any(map(pod.shape.spec.get, ("schedulingGates", "schedulingGroup", "workloadRef")))


def _first_sentence(said: str) -> str:
    return said.partition(". ")[0].removesuffix(".")


def _judge(scheduler: Scheduler, preemption: Preemption, pod: Pod, said: str) -> tuple[str, str] | None:
    """What we say instead, and on which node. Empty where we agree, and None where we cannot tell."""
    names = scheduler.cluster.nodes.names
    try:
        filtered = scheduler.filter(pod)
    except Unknown:
        return None
    except SchedulerError as error:
        return f"Stowplan expects an error: {error}.", ""
    except Unschedulable as stop:
        # Had the real scheduler stopped as early, it would not have counted nodes by their reasons.
        by_node = (found := _MESSAGE.match(said)) and _COUNTED.match(found[2]) and str(stop) not in said
        return f'Stowplan refuses it for another reason: "{stop}".' if by_node else "", ""
    if len(rows := filtered.feasible.nonzero()[0]):
        node = names[scheduler.best(filtered, rows)[0]]
        return f"Stowplan finds room for it on {counted(len(rows), 'node')}, and would place it on {node}.", node
    refusals = scheduler.refusals(filtered)
    if candidate := preemption.choose(filtered, refusals):
        node = names[candidate.row]
        return f"Stowplan would have it preempt {counted(len(candidate.victims), 'pod')} on {node}.", node
    ours = scheduler.message(refusals, filtered.considered)
    found = _MESSAGE.match(said)
    # With another number of nodes, the message is from another time, or the snapshot is of part of the cluster.
    if found and int(found[1]) == len(names) and not _reasons(found[2]) <= _possible(filtered, ours):
        return f'Stowplan refuses it for other reasons: "{ours.removesuffix(".")}".', ""
    return "", ""


def _reasons(listed: str) -> set[str]:
    return {_PARTICULARS.sub("", reason) for reason in _COUNTED.split(listed) if reason}


def _possible(filtered: Filtered, ours: str) -> set[str]:
    """Every reason that any plugin has against any node. Which comes first changes as other pods come and go."""
    found = _MESSAGE.match(ours)
    reasons = _reasons(found[2]) if found else set()
    everywhere, pod = filtered.considered, filtered.pod
    for step in filtered.rules.filters:
        try:
            passing = step.rule.filter(pod, everywhere) if step.fixed is None else step.fixed
        except Stop:
            continue
        if passing is not None:
            for failure in step.rule.failures(pod, everywhere & ~passing):
                if failure.nodes.any():
                    reasons.add(_PARTICULARS.sub("", failure.reason))
    return reasons
