"""Why a pod was not placed: reasons with node counts, the nearest misses, and what would help."""

from collections.abc import Callable, Hashable

import msgspec
import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.explain import explain_claims
from planner.engine.explain.admission_advice import smaller_requests
from planner.engine.explain.near_misses import near_misses
from planner.engine.explain.suggestions import suggestions
from planner.engine.kubelet.refusals import refusal
from planner.engine.kubelet.results import Admission
from planner.engine.outcome import Outcome
from planner.engine.results import Explanation, NearMiss, Reason, Suggestion
from planner.engine.scheduler.cycle import Filtered, Refusal, Scheduler, kind_of
from planner.engine.scheduler.framework import Stop
from planner.engine.wording import agreeing, counted, listed, sentence
from planner.engine.world import World
from planner.kube.pods import Pod

# Funnels and checked suggestions take many trials, so only the first few kinds of failure get them unasked.
_EXAMINED_UNASKED = 12
_NODES_NAMED = 5
_DEVICES, _RESOURCES = "DynamicResources", "NodeResourcesFit"
# Each follows a plural subject.
_CAUSES = {
    "NodeUnschedulable": "find the nodes cordoned",
    "TaintToleration": "do not tolerate the nodes' taints",
    "NodeAffinity": "match no node's labels",
    "NodePorts": "find their host port taken",
    "VolumeRestrictions": "need a volume that another pod holds",
    "NodeVolumeLimits": "would exceed the volume limit of every suitable node",
    "VolumeBinding": "cannot get their volumes on any suitable node",
    "VolumeZone": "have volumes in another zone",
    "PodTopologySpread": "would break their topology spread constraints",
    "InterPodAffinity": "would break pod affinity or anti-affinity rules",
    "NodeDeclaredFeatures": "need features that the nodes do not declare",
    "NodeResourceTopologyMatch": "cannot be aligned with the NUMA zones of any suitable node",
    _DEVICES: "cannot get their devices",
}
_STOPPED = {
    "gated": "are held at a scheduling gate",
    "error": "would fail with an error",
    "unknown": "cannot be judged",
    "unschedulable": "need something that does not exist or is not ready",
}


class Explainer:
    """Pods that fail alike share the explanation made for the first of them, at its moment in the queue."""

    def __init__(self, world: World, scheduler: Scheduler, asked_for: str) -> None:
        self.world, self.nodes, self.scheduler, self.asked_for = world, world.cluster.nodes, scheduler, asked_for
        self._made: dict[Hashable, Explanation] = {}
        self._examined = 0

    def forget(self) -> None:
        """The cluster has changed so much that the same failure may have another cause."""
        self._made.clear()
        self._examined = 0

    def _shared(self, pod: Pod, key: Hashable, make: Callable[[], Explanation]) -> Explanation:
        if pod.full_name == self.asked_for:
            key = pod.key
            self._made.pop(key, None)
        if key not in self._made:
            self._made[key] = make()
            self._made[key].example = pod.full_name
        return self._made[key]

    def _may_examine(self, pod: Pod) -> bool:
        self._examined += 1
        return self._examined <= _EXAMINED_UNASKED or pod.full_name == self.asked_for

    def stopped(self, outcome: Outcome) -> Explanation:
        pod = outcome.entry.pod

        def make() -> Explanation:
            text = outcome.message.partition("nodes are available: ")[2] or outcome.message
            made = Explanation(sentence(text), _STOPPED[outcome.status], unblocked_by=_hints(outcome))
            if any(plugin.name == _DEVICES for plugin in outcome.refusers) and outcome.status != "unknown":
                self._add_claims(made, pod, self.world.cluster.present, keep_summary=True)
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
        pod, reasons = filtered.pod, [self._reason(refusal) for refusal in refusals]
        # The nodes that got furthest show the real obstacle.
        last = [refusal for refusal in refusals if refusal.plugin == refusals[-1].plugin]
        cause, details = _cause(last), [reason.detail for reason in reasons[-len(last) :] if reason.detail]
        made = Explanation(" ".join([sentence(f"the pod {agreeing(cause, 1)}"), *details[:2]]), cause)
        made.reasons, made.unblocked_by = sorted(reasons, key=lambda reason: -reason.count), _hints(outcome)
        if examined := self._may_examine(pod):
            made.near_misses = near_misses(self.scheduler, filtered)
            if last[0].plugin == _DEVICES:
                reached = filtered.passed[-2] if len(filtered.passed) > 1 else filtered.considered
                self._add_claims(made, pod, reached)
            made.suggestions += suggestions(self.scheduler, filtered, refusals)
        short_of_devices = examined and last[0].plugin == _DEVICES and made.cause.startswith("lack")
        if last[0].plugin == _RESOURCES or short_of_devices:
            self._add_ruled_out(made, filtered, refusals)
        return made

    def _add_ruled_out(self, made: Explanation, filtered: Filtered, refusals: list[Refusal]) -> None:
        """Without this, a shortage would seem to hold for nodes that have room but failed an earlier filter."""
        earlier = [refusal for refusal in refusals if refusal.plugin != refusals[-1].plugin]
        if not earlier:
            return
        rule = next(step.rule for step in filtered.rules.filters if step.plugin.name == refusals[-1].plugin)
        others = np.logical_or.reduce([refusal.failure.nodes for refusal in earlier])
        try:
            rule.begin(filtered.pod)
            passing = rule.filter(filtered.pod, others)
        except Stop:
            return
        roomy = others if passing is None else others & passing
        if count := int(roomy.sum()):
            why = max(earlier, key=lambda refusal: np.count_nonzero(refusal.failure.nodes & roomy)).failure
            mostly = "" if (why.nodes | ~roomy).all() else ", mostly for this"
            made.cause += " where they may run"
            made.summary += (
                f" {counted(count, 'other node')} ({listed(self.nodes.names_in(roomy))}) would have room, but "
                f"{agreeing('are', count)} ruled out{mostly}: {why.reason.removeprefix('node(s) ')}."
            )

    def _add_claims(self, made: Explanation, pod: Pod, candidates: Mask, keep_summary: bool = False) -> None:
        try:
            claims = made.claims = explain_claims(self.world.devices, pod, candidates)
        except Stop:
            return
        made.cause = claims.cause or made.cause
        made.summary = made.summary if keep_summary else claims.summary or made.summary
        made.near_misses = [NearMiss(miss.node, miss.lacks) for miss in claims.near_misses] or made.near_misses
        made.suggestions = [Suggestion(found.text, found.nodes) for found in claims.suggestions]

    def _reason(self, refusal: Refusal) -> Reason:
        plugin, failure, count = refusal
        detail = failure.detail() if callable(failure.detail) else failure.detail
        return Reason(plugin, failure.reason, count, self.nodes.names_in(failure.nodes, _NODES_NAMED), detail)

    def rejected(self, outcome: Outcome, admission: Admission, feasible: Mask | None) -> Explanation:
        entry = outcome.entry
        pod = entry.pod
        if entry.workload and entry.previous_node != outcome.node:
            until = " until it reaches its backoffLimit" if entry.workload.startswith(("Job/", "CronJob/")) else ""
            outcome.warnings.append(
                f"{entry.workload} would loop: its pods are scheduled, refused by the kubelet with {admission.reason}, "
                f"and made again{until}."
            )

        def make() -> Explanation:
            row = self.nodes.row_of[outcome.node or ""]
            summary = f"The kubelet of {outcome.node} would refuse the pod with {admission.reason}."
            made = Explanation(summary, f"would be refused by the kubelet with {admission.reason}")
            # Where the topology is the cause, a node whose topology is not known proves nothing.
            known = self.world.kubelets.known if refusal(self.world.cluster, pod, row) is None else self.nodes.all()
            admitting = self.world.kubelets.would_admit(pod, known & self._suitable(pod, feasible))
            made.admitting_nodes = self.nodes.names_in(admitting, 20)
            if count := int(admitting.sum()):
                made.summary += f" {counted(count, 'other node')} would admit it: {listed(made.admitting_nodes)}."
                made.suggestions = [Suggestion("A topology-aware scheduler would choose a node that admits it.", count)]
            else:
                made.summary += " No other node with known topology would admit it."
            if outcome.node and self._may_examine(pod):
                made.suggestions += smaller_requests(self.world, pod, outcome.node)
            return made

        return self._shared(pod, (kind_of(pod), outcome.node, admission.reason), make)

    def _suitable(self, pod: Pod, feasible: Mask | None) -> Mask:
        if feasible is not None:
            return feasible
        try:
            return self.scheduler.filter(pod).feasible
        except Stop:
            return self.nodes.none()


def _hints(outcome: Outcome) -> list[str]:
    """What the scheduler would wait for before trying again, nearest obstacle first."""
    return list(dict.fromkeys(hint for plugin in reversed(outcome.refusers) for hint in plugin.unblocked_by.values()))


def _cause(refusals: list[Refusal]) -> str:
    if refusals[0].plugin != _RESOURCES:
        return _CAUSES.get(refusals[0].plugin, f"are refused by {refusals[0].plugin}")
    everywhere = np.count_nonzero(np.logical_or.reduce([refusal.failure.nodes for refusal in refusals]))
    blocking = [refusal for refusal in refusals if refusal.node_count == everywhere]
    if not blocking:
        return "find no node with room for all of their requests at once"
    names = [
        "pod slots" if reason == "Too many pods" else reason.removeprefix("Insufficient ").replace("cpu", "CPU")
        for reason in (refusal.failure.reason for refusal in blocking)
    ]
    return f"find no node with enough free {listed(names)}"
