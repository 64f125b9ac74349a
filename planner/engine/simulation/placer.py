"""Place one pod: the scheduler's cycle, preemption where that fails, then the kubelet's admission."""

from typing import NamedTuple

from msgspec.structs import replace

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.owners import is_static
from planner.engine.dra.views import device_views
from planner.engine.events import Notice
from planner.engine.explain.explainer import Explainer
from planner.engine.explain.node_verdicts import node_verdicts, stopped_verdicts
from planner.engine.kubelet.results import Admission
from planner.engine.kubelet.state import out_of_resources
from planner.engine.outcome import Outcome
from planner.engine.results import Options
from planner.engine.scheduler.cycle import Filtered, Refusal, Scheduler
from planner.engine.scheduler.dead_ends import DeadEnds
from planner.engine.scheduler.framework import SchedulerError, Stop, Unschedulable
from planner.engine.scheduler.preemption import Preemption
from planner.engine.scheduler.queue import Entry
from planner.engine.scheduler.volumes import claim_names
from planner.engine.simulation.topology_aware import NodeResourceTopologyMatch
from planner.engine.starting import why_stuck
from planner.engine.world import World
from planner.kube.kinds import dig
from planner.kube.pods import Pod
from planner.kube.selectors import first_untolerated


class _Failed(NamedTuple):
    """The last pod to find no node. While nothing changes, the next one of its kind would fail alike."""

    moment: tuple[int, bool, bool]
    cordoned: Mask
    filtered: Filtered
    refusals: list[Refusal]
    outcome: Outcome


class Placer:
    """What it places stays in the world's journal, for the caller to keep or undo."""

    def __init__(self, world: World, options: Options) -> None:
        self.world, self.cluster, self.options = world, world.cluster, options
        self.layout = world.cluster.layout
        extra = [NodeResourceTopologyMatch(world)] if options.topology_aware else []
        self.scheduler = Scheduler(world.cluster, world.devices, extra)
        self.preemption = Preemption(world.cluster, world.devices.charges.held_by)
        self.explainer = Explainer(world, self.scheduler, options.explain_pod)
        self.explaining = True  # turn it off around trials whose failures nobody will read
        self.preempting = True
        self.noting_dead_ends = False
        self._dead_ends = DeadEnds(world.cluster)
        self._failed: _Failed | None = None

    def place(self, entry: Entry, allowed: Mask | None = None, preempt: bool = True) -> Outcome:
        pod = entry.pod
        if entry.refused:
            return self.stopped(Outcome(entry, *entry.refused))
        if pod.node:
            return self._place_directly(entry)
        if gates := pod.shape.spec.get("schedulingGates"):
            profile = self.scheduler.profile_of(pod)
            if profile is None or profile.gates:
                names = " ".join(gate.get("name", "") for gate in gates)
                return self.stopped(Outcome(entry, "gated", f"waiting for scheduling gates: [{names}]"))
        if entry.only_on:
            allowed = self.cluster.nodes.named([entry.only_on])
        mark = self.world.journal.mark()
        try:
            return self._schedule(entry, allowed, preempt)
        except Stop as stop:
            self.world.journal.rollback(mark)
            return self.stopped_by(entry, stop)

    def stopped(self, outcome: Outcome, stop: Stop | None = None) -> Outcome:
        """Explain an outcome that is the same for every node."""
        if self.explaining:
            outcome.explanation = self.explainer.stopped(outcome, stop)
        return outcome

    def stopped_by(self, entry: Entry, stop: Stop) -> Outcome:
        outcome = Outcome(entry, "error" if isinstance(stop, SchedulerError) else "unknown", str(stop))
        profile = self.scheduler.profile_of(entry.pod)
        if profile and (plugin := self.scheduler.plugins_of(profile).get(stop.plugin)):
            outcome.refusers = [plugin]
        if isinstance(stop, Unschedulable):
            outcome.status = "unschedulable"
            outcome.message = self.scheduler.message(stop)
            if self.detailed(entry.pod):
                outcome.nodes = stopped_verdicts(self.cluster, stop)
        return self.stopped(outcome, stop)

    def detailed(self, pod: Pod) -> bool:
        return self.options.explain or (bool(self.options.explain_pod) and self.options.explain_pod == pod.full_name)

    def _schedule(self, entry: Entry, allowed: Mask | None, preempt: bool) -> Outcome:
        pod, scheduler = entry.pod, self.scheduler
        if self._failed and allowed is None and (repeated := self._repeated(self._failed, entry, preempt)):
            return repeated
        filtered = scheduler.filter(pod, allowed)
        rows = filtered.feasible.nonzero()[0]
        outcome = Outcome(entry, "scheduled")
        if self.detailed(pod):
            outcome.nodes = node_verdicts(scheduler, filtered)
        if len(rows):
            nominated = self.cluster.nodes.row_of.get(pod.status.get("nominatedNodeName", "")) if pod.status else None
            if nominated is not None and filtered.feasible[nominated]:
                return self._bind(outcome, filtered, nominated)
            row, outcome.ties = scheduler.best(filtered, rows)
            return self._bind(outcome, filtered, row)

        if pod.own_spec and self.world.devices.deallocate_idle(pod):  # it may fit with the claim allocated anew
            outcome = self._schedule(entry, allowed, preempt)
            outcome.freed_claim, outcome.dead_end = True, None
            return outcome
        refusals = scheduler.refusals(filtered)
        if preempt and self.preempting and (candidate := self.preemption.choose(filtered, refusals)):
            mark, node = self.world.journal.mark(), self.cluster.nodes.names[candidate.row]
            for victim in candidate.victims:
                self.world.remove_pod(victim)
            after = scheduler.filter(pod, self.cluster.nodes.named([node]))
            if after.feasible[candidate.row]:
                outcome.victims = [(victim, node) for victim in candidate.victims]
                static = filter(is_static, candidate.victims)
                outcome.notices = tuple(Notice("preempts-static", pod.full_name, each.full_name) for each in static)
                if candidate.violations:
                    outcome.notices += (Notice("breaks-budget", pod.full_name, node),)
                if self.cluster.objects.info.forbidden("PodDisruptionBudget"):
                    outcome.notices += (Notice("budgets-unread"),)
                return self._bind(outcome, after, candidate.row)
            self.world.journal.rollback(mark)
            filtered = scheduler.filter(pod, allowed)
        outcome.status = "unschedulable"
        outcome.message = scheduler.message(refusals, filtered.considered)
        plugins = scheduler.plugins_of(filtered.rules.profile)
        outcome.refusers = [plugins[name] for name in dict.fromkeys(refusal.plugin for refusal in refusals)]
        if self.noting_dead_ends and allowed is None:
            may_preempt = preempt and self.preempting and self.preemption.has_lower(pod)
            outcome.dead_end = self._dead_ends.of(filtered, refusals, may_preempt)
        if self.explaining:
            outcome.explanation = self.explainer.unschedulable(outcome, filtered, refusals)
        # Pods of one kind can differ in their claims.
        if allowed is None and not (filtered.rules.reservers or claim_names(pod)):
            self._failed = _Failed(self._moment(preempt), self.cluster.cordoned, filtered, refusals, replace(outcome))
        return outcome

    def _moment(self, preempt: bool) -> tuple[int, bool, bool]:
        return len(self.cluster.touched), preempt and self.preempting, self.noting_dead_ends

    def _repeated(self, last: _Failed, entry: Entry, preempt: bool) -> Outcome | None:
        if last.moment != self._moment(preempt) or last.cordoned is not self.cluster.cordoned:
            self._failed = None
            return None
        if self.scheduler.rules_for(entry.pod) is not last.filtered.rules or self.detailed(entry.pod):
            return None
        earlier = last.outcome
        outcome = Outcome(entry, "unschedulable", earlier.message, refusers=earlier.refusers, dead_end=earlier.dead_end)
        if self.explaining:
            filtered = replace(last.filtered, pod=entry.pod)
            outcome.explanation = self.explainer.unschedulable(outcome, filtered, last.refusals)
        return outcome

    def _bind(self, outcome: Outcome, filtered: Filtered, row: int) -> Outcome:
        world, pod = self.world, filtered.pod
        outcome.node = self.cluster.nodes.names[row]
        outcome.admission = world.kubelets.admit(pod, row)
        if outcome.admission and not outcome.admission.admitted:
            return self.rejected(outcome, outcome.admission, filtered.feasible)
        self.scheduler.reserve(filtered, row)
        self.cluster.add_pod(pod, row)
        outcome.warnings += world.kubelets.cautions(pod, row)
        outcome.stuck = why_stuck(self.world, pod, row)
        if filtered.rules.reservers:
            outcome.devices = world.devices.held_by(pod)
        if outcome.admission and outcome.devices:
            zones = {(view.driver, view.pool, view.name): view.numa for view in device_views(world.devices, row)}
            located = [(held.device, zones.get((held.driver, held.pool, held.device))) for held in outcome.devices]
            if text := world.kubelets.dra_warning(pod, row, located):
                outcome.notices += (Notice("far-devices", pod.full_name, text),)
        return outcome

    def rejected(self, outcome: Outcome, admission: Admission, others: Mask | None = None) -> Outcome:
        """`others` are the nodes that the scheduler found feasible, if it was asked."""
        outcome.status, outcome.admission, outcome.message = "rejected", admission, admission.message
        if self.explaining:
            outcome.explanation = self.explainer.rejected(outcome, admission, others)
        return outcome

    def _place_directly(self, entry: Entry) -> Outcome:
        """A pod that names its node skips the scheduler."""
        pod, world = entry.pod, self.world
        row = self.cluster.nodes.row_of.get(pod.node)
        if row is None or not self.cluster.present[row]:
            return self.stopped(Outcome(entry, "unschedulable", f'node "{pod.node}" not found'))
        outcome = Outcome(entry, "scheduled", node=pod.node)
        mark = world.journal.mark()
        admission = world.kubelets.admit(pod, row)
        refusal = out_of_resources(self.cluster, pod, row) if admission is None else admission
        if refusal := self._misfit(pod, row) if refusal is None or refusal.admitted else refusal:
            world.journal.rollback(mark)
            return self.rejected(outcome, refusal)
        self.cluster.add_pod(pod, row)
        outcome.admission = admission
        outcome.devices = world.devices.held_by(pod)
        outcome.stuck = why_stuck(self.world, pod, row)
        return outcome

    def _misfit(self, pod: Pod, row: int) -> Admission | None:
        """The scheduler's checks that the kubelet repeats."""
        nodes, reasons = self.cluster.nodes, []
        filters = self.scheduler.rules_for(pod).filters if self.scheduler.profile_of(pod) else []
        for step in filters:
            if step.plugin.name in ("NodeAffinity", "NodePorts"):
                mask = step.rule.filter(pod, nodes.all()) if step.fixed is None else step.fixed
                if mask is not None and not mask[row]:
                    reasons.append(step.plugin.name)
        evicting = [t for t in dig(nodes.objects[row], "spec", "taints") or () if t.get("effect") == "NoExecute"]
        if first_untolerated(evicting, pod.shape.spec.get("tolerations")):
            reasons.append("TaintToleration")
        return Admission(reasons[0], {}, f"Predicate {reasons[0]} failed") if reasons else None
