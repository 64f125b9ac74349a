"""How many more fit? Place copies of the draft's one pod or workload until one does not."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from planner.engine.cluster.nodes import Column, Mask
from planner.engine.drafts.playing import playing
from planner.engine.events import Notice
from planner.engine.explain.causes import resource_name
from planner.engine.outcome import Outcome
from planner.engine.results import Explanation, Options, Progress
from planner.engine.scheduler.framework import Code, Stop
from planner.engine.scheduler.gangs import declared_gang
from planner.engine.scheduler.queue import Entry
from planner.engine.scheduler.terms import terms_of
from planner.engine.simulation.gang_placer import place_gang
from planner.engine.simulation.placer import Placer
from planner.engine.wording import agreeing, counted, plural
from planner.engine.world import World
from planner.kube.kinds import Obj
from planner.kube.pods import Pod
from planner.kube.record import Undetermined
from planner.kube.workloads import MAX_PODS
from planner.questions.common import Judgement, Params
from planner.questions.copies import Subject, assumptions_of, settled_without_workloads
from planner.questions.inputs import Flag
from planner.questions.queued_copies import QueueLimit, queue_limit_text
from planner.questions.record import Card, Question
from planner.questions.stock import node_kinds
from planner.render.answer import warnings_of
from planner.render.answer_text import explanation_text
from planner.render.text import Table, shortened
from planner.render.verdict import undetermined

_PLAIN: dict[Code, str] = {
    "devices": "devices for its claims",
    "taint": "not tolerated",
    "labels": "not selected",
    "cordoned": "cordoned",
}


class FitParams(Params):
    limit: Annotated[
        int, Meta(ge=1, le=MAX_PODS, description="Stop counting at this many pods."), Flag("--limit", "PODS")
    ] = 100_000
    wanted: Annotated[
        int, Meta(ge=1, le=MAX_PODS, description="With fewer copies, the answer is no."), Flag("--wanted", "COPIES")
    ] = 1


class Limit(msgspec.Struct):
    reason: str
    nodes: int


class KindFit(msgspec.Struct):
    kind: str  # a pool and its hardware
    nodes: int
    pods: int
    runs_out: list[Limit]  # what stops one more, commonest first


class FitAnswer(Judgement, kw_only=True):
    subject: str  # "Deployment/train"
    count: int  # whole copies
    pods: int
    pods_per_copy: int
    spare_pods: int = 0  # of one more copy that would fit without the rest
    at_least: bool = False  # the count stopped at its limit, or at a pod that cannot be judged
    topology_aware_count: int | None = None  # when a kubelet's refusal ends the count
    quota: str = ""  # the ResourceQuota that ends the count, as "namespace/name"
    queue: QueueLimit | None = None  # where it is Kueue that ends the count
    nodes: dict[str, int] = {}  # pods by node
    kinds: list[KindFit] = []
    explanation: Explanation | None = None  # why the next one does not fit

    def table(self) -> Table:
        rows: list[list[object]] = [
            [kind.kind, kind.nodes, kind.pods, "; ".join(f"{limit.reason} ({limit.nodes})" for limit in kind.runs_out)]
            for kind in self.kinds
        ]
        return ["kind of node", "nodes", "pods", "runs out"], rows

    def details(self) -> Iterator[str]:
        yield shortened(["node", "pods"], [[*item] for item in self.nodes.items()], "json")
        yield "" if self.queue else explanation_text(self.explanation)


def fit(world: World, draft: list[Obj], params: FitParams, options: Options, progress: Progress) -> FitAnswer:
    try:
        answer, last, doubts = _count(world, draft, params, options, progress)
    except Undetermined as why:
        summary = f"How many of {why.obj} fit is unknown: {why.message}."
        return FitAnswer(
            summary=summary, verdict="unknown", subject=why.obj, count=0, pods=0, pods_per_copy=0, at_least=True
        )
    if answer.count < params.wanted:
        answer.verdict = "unknown" if answer.at_least else "does-not-fit"
    answer.summary = _how_many(answer, params.wanted) + _what_stops(answer, last)
    if last and last.status == "rejected" and not options.topology_aware:
        aware = _count(world, draft, params, msgspec.structs.replace(options, topology_aware=True), progress)[0].count
        answer.topology_aware_count = aware
        if aware > answer.count:
            answer.summary += f" A topology-aware scheduler would fit {aware:,}."
    answer.doubt(doubts)
    return answer


def _how_many(answer: FitAnswer, wanted: int) -> str:
    name = answer.subject.partition("/")[2]
    count = answer.count
    if count:
        least = "At least " if answer.at_least else ""
        copies = f"{count:,} more {plural('copy', count)} of {name}"
        size = f" ({counted(answer.pods, 'pod')})" if answer.pods_per_copy > 1 else ""
        text = f"{least}{copies}{size} {agreeing('fit', count)}, on {counted(len(answer.nodes), 'node')}"
    else:
        text = f"Whether {name} fits is unknown" if answer.at_least else f"No copy of {name} fits"
    if wanted == 1 or answer.verdict == "unknown":
        return f"{text}."
    if not count:
        return f"{text}, of the {wanted:,} wanted."
    against = f"{wanted - count:,} short of" if count < wanted else "enough for"
    return f"{text}: {against} the {wanted:,} wanted."


def _what_stops(answer: FitAnswer, last: Outcome | None) -> str:
    text = ""
    if answer.spare_pods:
        text = f" Of the next copy's {answer.pods_per_copy:,} pods, {answer.spare_pods:,} would fit."
    if answer.queue:
        text += f" {queue_limit_text(answer.queue, answer.count)}"
    elif last and last.stuck:
        text += f" {'The next pod' if answer.count else 'It'} would never start: {last.stuck}."
    elif last and last.explanation:
        if answer.count or answer.spare_pods:
            which = "The next pod"
        else:
            which = "Its first pod" if answer.pods_per_copy > 1 else "It"
        text += f" {which} {agreeing(last.explanation.cause, 1)}."
    return text


def _count(
    world: World, draft: list[Obj], params: FitParams, options: Options, progress: Progress
) -> tuple[FitAnswer, Outcome | None, list[str]]:
    """Also gives the outcome that ended the count, and the drafted objects that leave it in doubt."""
    with playing(world, draft, options, progress) as play:
        sim, cluster = play.sim, play.sim.cluster
        settled_without_workloads(play)
        subject = Subject(play)
        placer = sim.placer
        earlier = sim.outcomes
        size = len(subject.entries)
        allowed_by_quota = sim.quotas.room_for(subject.entries[0].pod)
        placer.preempting, placer.explaining = False, True
        # A claim's stand-in pod tolerates a cordon, which no pod that used the claim would.
        allowed = ~cluster.cordoned if subject.name.startswith("ResourceClaim") else None
        within = options.within or _declared_domain(placer, subject.entries[0].pod)
        divisible = size == 1 and not within and not subject.queued and not subject.counted
        per_node = _by_arithmetic(placer, subject.entries[0], allowed_by_quota) if divisible else None
        per_node = cluster.nodes.zeros() if per_node is None else per_node
        count = int(per_node.sum())
        failed = None
        sim.quotas.charge_copies(subject.entries[0].pod, count)

        def place_copy(number: int) -> list[Outcome]:
            progress(0.5, f"{number - 1:,} fit so far")
            gang, entries = subject.copy(number, within)
            if subject.queued and (refusal := subject.queued.admit(number, entries)):
                return [refusal]
            for entry in entries:
                sim.charge(entry)
            return place_gang(placer, gang, entries, []) if within else [placer.place(e, allowed) for e in entries]

        batch: list[Outcome] = []
        while failed is None and (count * size < params.limit or not batch):
            batch = place_copy(count + 1)
            failures = [outcome for outcome in batch if not outcome.placed or outcome.stuck]
            if failures:  # one that failed for a cause of its own, rather than for the rest of its gang
                failed = max(failures, key=lambda outcome: bool(outcome.explanation and outcome.explanation.example))
            else:
                count += 1
                np.add.at(per_node, [cluster.nodes.row_of[outcome.node or ""] for outcome in batch], 1)

        answer = FitAnswer(subject=subject.name, count=count, pods=count * size, pods_per_copy=size)
        answer.at_least = failed is None or failed.status == "unknown"
        answer.nodes = {cluster.nodes.names[row]: int(per_node[row]) for row in per_node.nonzero()[0].tolist()}
        if failed:
            answer.explanation = failed.explanation
            answer.spare_pods = len(batch) - len(failures)
        queued = bool(failed and failed.explanation and failed.explanation.queued)
        answer.kinds = _by_kind(placer, per_node, failed.entry if failed else None, queued)
        answer.quota = failed.entry.over_quota if failed else ""
        answer.warnings = warnings_of(sim, earlier + batch)
        if any(notice.code == "undetermined" for notice in sim.happened(Notice)):
            answer.verdict = "unknown"
        answer.assumptions = [*assumptions_of(sim), "No running pod is preempted."]
        if first := sum(outcome.placed for outcome in earlier):
            answer.assumptions.append(f"The {counted(first, 'waiting pod')} that can be placed went first.")
        if subject.queued and failed:
            placer.explaining = False
            answer.queue = subject.queued.beyond_quota(place_copy, range(count + 1, params.limit // size + 1))
        return answer, failed, undetermined(sim)


def _declared_domain(placer: Placer, pod: Pod) -> str:
    try:
        gang = declared_gang(placer.cluster.objects, pod)
    except Stop:
        return ""
    return gang.within if gang else ""


def _by_arithmetic(placer: Placer, entry: Entry, most: int | None) -> Column | None:
    """Where copies compete for nothing but resources, the order they are placed in cannot matter: divide."""
    pod, spec = entry.pod, entry.pod.shape.spec
    related = terms_of(pod.shape, pod.namespace) or spec.get("topologySpreadConstraints")
    if entry.refused or pod.node or pod.own_spec or related or spec.get("schedulingGates"):
        return None
    try:
        filtered = placer.scheduler.filter(pod)
    except Stop:
        return None
    rule = filtered.rules.fit
    stateful = filtered.rules.reservers or any(step.plugin.name == "NodePorts" for step in filtered.rules.filters)
    configured = "PodTopologySpread" in filtered.rules.profile.args
    if rule is None or stateful or configured or (filtered.feasible & placer.world.kubelets.may_refuse(pod)).any():
        return None
    room = [-rule.lacking(name) // wanted + 1 for name, wanted in rule.wanted.items()]
    copies: Column = np.min(room, axis=0) * filtered.feasible
    if most is not None and copies.sum() > most:  # which nodes get them is then the scheduler's choice
        return None
    placer.cluster.charge(pod.shape, copies)
    return copies


def _by_kind(placer: Placer, per_node: Column, refused: Entry | None, queued: bool) -> list[KindFit]:
    limits = _limits(placer, refused.pod) if refused else []
    if refused and refused.over_quota:
        limits.insert(0, (f"ResourceQuota {refused.over_quota}", placer.cluster.present))
    if queued:
        limits.insert(0, ("admission by Kueue", placer.cluster.present))
    kinds = np.array(node_kinds(placer.world))
    found = []
    for kind, nodes in Counter(kinds[placer.cluster.present].tolist()).items():
        members = (kinds == kind) & placer.cluster.present
        reasons = [Limit(reason, count) for reason, mask in limits if (count := int((mask & members).sum()))]
        found.append(KindFit(kind, nodes, int(per_node[members].sum()), sorted(reasons, key=lambda r: -r.nodes)))
    return sorted(found, key=lambda kind: (-kind.pods, kind.kind))


def _limits(placer: Placer, pod: Pod) -> list[tuple[str, Mask]]:
    """What stops one more pod on each node."""
    try:
        filtered = placer.scheduler.filter(pod)
    except Stop as stop:
        return [(str(stop), placer.cluster.present)]
    limits: dict[str, Mask] = {}
    for _, failure, _ in placer.scheduler.refusals(filtered):
        plain = resource_name(failure.subject) if failure.code == "resource" else _PLAIN.get(failure.code)
        reason = plain or failure.reason.removeprefix("node(s) ")
        limits[reason] = limits.get(reason, False) | failure.nodes
    admitting = placer.world.kubelets.would_admit(pod, filtered.feasible)
    return [*limits.items(), ("room in one NUMA zone", filtered.feasible & ~admitting)]


QUESTION = Question(
    title="How many more fit?",
    help="""Count how many copies of the draft's one pod or workload fit.

    It also says where they go, and what runs out first on each kind of node.""",
    params=FitParams,
    draft="one workload",
    run=fit,
    answer=FitAnswer,
    phrase=lambda _, subject: f"How many more of {subject} fit?",
    card=Card(10, "And what runs out first", "boxes", "Count them"),
)
