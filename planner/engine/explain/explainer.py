"""Why a pod was not placed: reasons with node counts, the nearest misses, and what would help."""

from collections.abc import Callable, Hashable
from functools import cached_property

import msgspec
import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.explain import explain_claims
from planner.engine.events import Notice
from planner.engine.explain.admission_advice import other_nodes, smaller_requests
from planner.engine.explain.causes import cause_of, ruled_out_by
from planner.engine.explain.closest import on_closest
from planner.engine.explain.holders import about_priority, about_terminating, terminating_pods
from planner.engine.explain.near_misses import near_misses
from planner.engine.explain.suggestions import Tips
from planner.engine.kubelet.refusals import refusal as refusal_anywhere
from planner.engine.kubelet.results import Admission
from planner.engine.outcome import Outcome
from planner.engine.results import Explanation, NearMiss, Reason
from planner.engine.scheduler.cycle import Filtered, Refusal, Scheduler, kind_of
from planner.engine.scheduler.framework import Stop
from planner.engine.wording import agreeing, counted, listed, sentence
from planner.engine.world import World
from planner.kube.fixes import Tip
from planner.kube.pods import Pod

# Funnels and suggestions take many trials, so only the first few kinds of failure get them unasked.
_EXAMINED_UNASKED = 12
_KUBELETS_ASKED = 20  # for the other refusals, about whether they would admit the pod
_NODES_NAMED = 5
# Each follows a plural subject.
_STOPPED = {
    "gated": "are held at a scheduling gate",
    "error": "would fail with an error",
    "unknown": "cannot be judged",
    "unschedulable": "need something that does not exist or is not ready",
}


def _refusal(outcome: Outcome) -> str:
    if outcome.entry.over_quota:
        return f"would be refused by the ResourceQuota {outcome.entry.over_quota}"
    if outcome.status == "unschedulable" and outcome.entry.pod.node:
        return f"name the node {outcome.entry.pod.node}, which is not there"
    return "would be refused by the API server" if outcome.status == "error" and outcome.entry.refused else ""


class Explainer:
    """Pods that fail alike share the explanation made for the first of them, at its moment in the queue."""

    def __init__(self, world: World, scheduler: Scheduler, asked_for: str) -> None:
        self.world = world
        self.nodes = world.cluster.nodes
        self.scheduler = scheduler
        self.asked_for = asked_for
        self._made: dict[Hashable, Explanation] = {}
        self._examined = 0

    def forget(self) -> None:
        """The cluster has changed so much that the same failure may have another cause."""
        self._made.clear()
        self._examined = 0

    @cached_property
    def _terminating(self) -> list[Pod]:
        return terminating_pods(self.world)

    def _shared(self, pod: Pod, key: Hashable, make: Callable[[], Explanation]) -> Explanation:
        if pod.full_name == self.asked_for:
            key = pod.key
            self._made.pop(key, None)
        if key not in self._made:
            self._made[key] = make()
            self._made[key].example = pod.full_name
        return self._made[key]

    def _may_examine(self, pod: Pod) -> bool:
        if self.world.on_trial:
            return False
        self._examined += 1
        return self._examined <= _EXAMINED_UNASKED or pod.full_name == self.asked_for

    def _advise(self, made: Explanation, outcome: Outcome, tips: list[Tip]) -> None:
        pod, claims = outcome.entry.pod, self.world.devices.claims
        names = {name for tip in tips if tip.fix for name in tip.fix.claims}
        held = {name: claim.obj for name in names if (claim := claims.get((pod.namespace, name)))}
        made.advise(tips, pod, outcome.entry.workload, held)

    def stopped(self, outcome: Outcome, stop: Stop | None = None) -> Explanation:
        pod = outcome.entry.pod

        def make() -> Explanation:
            summary = f"{sentence(str(stop or outcome.message))} {stop.detail if stop else ''}".strip()
            cause = (stop.cause if stop else _refusal(outcome)) or _STOPPED[outcome.status]
            if outcome.status == "unschedulable" and not self.world.cluster.present.any():
                cause = "find no node in the cluster"
            made = Explanation(summary, cause, unblocked_by=_hints(outcome))
            if stop and stop.plugin == "DynamicResources" and outcome.status != "unknown":
                self._advise(made, outcome, self._add_claims(made, pod, self.world.cluster.present, keep_summary=True))
            return made

        # A message that names the pod's own claim is otherwise the same for all of a workload's pods.
        return self._shared(pod, (outcome.status, outcome.message.replace(pod.name, ""), pod.shape), make)

    def unschedulable(self, outcome: Outcome, filtered: Filtered, refusals: list[Refusal]) -> Explanation:
        pod = filtered.pod
        if not refusals:
            return self.stopped(outcome)
        reasons = tuple(refusal.failure.reason for refusal in refusals if refusal.plugin == refusals[-1].plugin)
        key = (kind_of(pod), self._claims_key(pod), reasons)
        return self._shared(pod, key, lambda: self._examine(outcome, filtered, refusals))

    def _claims_key(self, pod: Pod) -> Hashable:
        claims = self.world.devices.claims
        named = ((use.template, claims.get((pod.namespace, use.claim))) for use in pod.claims)
        return tuple(template or (claim and msgspec.json.encode(claim.obj.get("spec"))) for template, claim in named)

    def _examine(self, outcome: Outcome, filtered: Filtered, refusals: list[Refusal]) -> Explanation:
        pod = filtered.pod
        reasons = [self._reason(refusal) for refusal in refusals]
        closest = on_closest(self.scheduler, filtered, refusals)
        code = closest[0].failure.code
        cause = cause_of(closest)
        details = list(dict.fromkeys(filter(None, (refusal.failure.explained for refusal in closest))))
        details = [] if code == "cordoned" else details[:2]  # its cause says as much
        made = Explanation(" ".join([sentence(f"the pod {agreeing(cause, 1)}"), *details]), cause)
        made.reasons = sorted(reasons, key=lambda reason: -reason.count)
        made.unblocked_by = _hints(outcome)
        if not self._may_examine(pod):
            if code == "resource":
                self._add_ruled_out(made, filtered, refusals, closest[0].plugin)
            return made
        made.near_misses = near_misses(self.scheduler, filtered)
        tips = []
        if code == "devices":
            tips = self._add_claims(made, pod, _reaching(filtered, closest[0].plugin))
        if code in ("resource", "devices"):
            self._add_ruled_out(made, filtered, refusals, closest[0].plugin)
        self._advise(made, outcome, [*tips, *Tips(self.world, self.scheduler, filtered).against(refusals)])
        notes = [about_terminating(self.world, self.scheduler, filtered, self._terminating)]
        if code in ("resource", "devices"):
            notes.append(about_priority(self.world, pod, made.claims))
        made.summary = " ".join(filter(None, [made.summary, *notes]))
        return made

    def _add_ruled_out(self, made: Explanation, filtered: Filtered, refusals: list[Refusal], plugin: str) -> None:
        """Without this, a shortage would seem to hold for nodes that have room but failed another filter."""
        earlier = [refusal for refusal in refusals if refusal.plugin != plugin]
        if not earlier:
            return
        rule = next(step.rule for step in filtered.rules.filters if step.plugin.name == plugin)
        others = np.logical_or.reduce([refusal.failure.nodes for refusal in earlier])
        try:
            rule.begin(filtered.pod)
            passing = rule.filter(filtered.pod, others)
        except Stop:
            return
        roomy = others if passing is None else others & passing
        if count := int(np.count_nonzero(roomy)):
            why = max(earlier, key=lambda refusal: np.count_nonzero(refusal.failure.nodes & roomy)).failure
            mostly = "" if (why.nodes | ~roomy).all() else ", most of them"
            made.cause += " where they may run"
            named = listed(self.nodes.names_in(roomy, 4), of=count)
            made.summary += (
                f" {counted(count, 'other node')} ({named}) would have room, but "
                f"{agreeing('are', count)} ruled out{mostly} by {ruled_out_by(why)}."
            )

    def _add_claims(self, made: Explanation, pod: Pod, candidates: Mask, keep_summary: bool = False) -> list[Tip]:
        try:
            claims = made.claims = explain_claims(self.world.devices, pod, candidates)
        except Stop:
            return []
        made.cause = claims.cause or made.cause
        # Without a cause its claims can be allocated, and the obstacle is what their devices take from the node.
        made.summary = claims.summary if claims.cause and not keep_summary else made.summary
        made.near_misses = [NearMiss(miss.node, miss.lacks) for miss in claims.near_misses] or made.near_misses
        return claims.tips

    def _reason(self, refusal: Refusal) -> Reason:
        plugin, failure, count = refusal
        names = self.nodes.names_in(failure.nodes, _NODES_NAMED)
        return Reason(plugin, failure.reason, count, names, failure.explained, failure.code, failure.subject)

    def rejected(self, outcome: Outcome, admission: Admission, feasible: Mask | None) -> Explanation:
        entry = outcome.entry
        pod = entry.pod
        if entry.workload and entry.previous_node != outcome.node:
            code = "loops-to-limit" if entry.workload.startswith(("Job/", "CronJob/")) else "loops"
            outcome.notices += (Notice(code, entry.workload, admission.reason or ""),)
        key = (kind_of(pod), outcome.node, admission.reason)
        return self._shared(pod, key, lambda: self._examine_refusal(outcome, admission, feasible))

    def _examine_refusal(self, outcome: Outcome, admission: Admission, feasible: Mask | None) -> Explanation:
        pod = outcome.entry.pod
        node = outcome.node or ""
        kubelets = self.world.kubelets
        summary = f"The kubelet of {node} would refuse the pod with {admission.reason}. {admission.why}".strip()
        made = Explanation(summary, f"would be refused by the kubelet with {admission.reason}")
        tips = []
        # Where the topology is the cause, a node whose topology is not known proves nothing.
        by_topology = refusal_anywhere(self.world.cluster, pod, self.nodes.row_of[node]) is None
        suitable = self._suitable(pod, feasible) & (kubelets.known if by_topology else True)
        examining = self._may_examine(pod)
        if by_topology and not examining and np.count_nonzero(suitable) > _KUBELETS_ASKED:
            return made
        admitting = kubelets.would_admit(pod, suitable)
        made.admitting_nodes = self.nodes.names_in(admitting, 20)
        if count := int(admitting.sum()):
            made.summary += f" {counted(count, 'other node')} would admit it: {listed(made.admitting_nodes)}."
            if by_topology or "os" in pod.shape.spec:
                tips.append(other_nodes(pod, admission.reason, count))
        else:
            which = " with known topology" if by_topology else ""
            made.summary += f" No other node{which} would admit it."
        if examining:
            tips += smaller_requests(self.world, pod, node)
        self._advise(made, outcome, tips)
        return made

    def _suitable(self, pod: Pod, feasible: Mask | None) -> Mask:
        if feasible is not None:
            return feasible
        try:
            return self.scheduler.filter(pod).feasible
        except Stop:
            return self.nodes.none()


def _reaching(filtered: Filtered, plugin: str) -> Mask:
    """The nodes that passed every filter before this one."""
    position = next(index for index, step in enumerate(filtered.rules.filters) if step.plugin.name == plugin)
    return filtered.passed[position - 1] if position else filtered.considered


def _hints(outcome: Outcome) -> list[str]:
    """What the scheduler would wait for before trying again, nearest obstacle first."""
    return list(dict.fromkeys(hint for plugin in reversed(outcome.refusers) for hint in plugin.unblocked_by.values()))
