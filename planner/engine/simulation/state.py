"""One simulation. Every change that it makes to the World is in the World's journal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from planner.engine.admission.eviction import Evictions
from planner.engine.admission.pods import PodAdmission
from planner.engine.admission.quota import Quotas
from planner.engine.cluster.owners import Ref, owner_of, parent_of, replacement, workload_of
from planner.engine.events import Cause, Ended, Happening, Notice, Rolled, Tally
from planner.engine.outcome import Outcome
from planner.engine.results import Options, Progress
from planner.engine.scheduler.framework import Change
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation import volumes
from planner.engine.simulation.families import Families
from planner.engine.simulation.over_quota import OverQuota
from planner.engine.simulation.placer import Placer
from planner.engine.simulation.queue_gate import QueueGate
from planner.engine.simulation.reconciler import Reconciler, Vacancy
from planner.engine.simulation.scheduling import Scheduling
from planner.engine.simulation.selected_labels import selector_text
from planner.engine.starting import why_stuck
from planner.engine.world import CLAIM_KINDS, World
from planner.kube.kinds import Obj, name_of, namespace_of
from planner.kube.objects import Key
from planner.kube.pods import Pod
from planner.kube.workloads import pod_sets

E = TypeVar("E", bound=Happening)


class Simulation:
    def __init__(
        self,
        world: World,
        options: Options,
        progress: Progress,
        controller_for: Callable[["Simulation", Ref | None], Reconciler],
        parent: "Simulation | None" = None,
    ) -> None:
        self.world, self.journal = world, world.journal
        self.cluster, self.objects = world.cluster, world.cluster.objects
        self.options, self._controller_for, self._parent = options, controller_for, parent
        self.explaining: bool = parent.explaining if parent else True
        self.preempting: bool = parent.preempting if parent else True
        self.grow: Callable[[], bool] = lambda: False  # an autoscaler, which says whether it has changed the nodes
        self.events: list[Happening] = []
        self.written: list[Obj] = []  # the draft
        self.drafted: dict[Ref, None] = {}  # the workloads that are asked about
        self.reserved: set[Key] = set()  # names that no controller may give a new pod
        self.new_nodes: set[str] = set()  # that this simulation has added
        self.queue = Scheduling(world.cluster, progress)
        self.families: Families = Families(world.owners, parent.families if parent else None)
        self.admission: PodAdmission = parent.admission if parent else PodAdmission(world, self.events.append)
        self.quotas: Quotas = parent.quotas if parent else Quotas(world)
        self.evictions: Evictions = parent.evictions if parent else Evictions(world)
        self.gate: QueueGate = parent.gate if parent else QueueGate(world)
        self.placers: list[Placer] = parent.placers if parent else []  # the last is the one in use
        self.finished: list[Outcome] = []  # of pods that are no longer in the queue, and are still to be reported
        self._controllers: dict[Ref | None, Reconciler] = {}
        self._awake: dict[Ref, None] = {}
        self._tallies: dict[Ref, Tally] = {}
        self._over_quota = OverQuota(self.quotas)
        if parent is None:
            for pod, workload in world.owners.pending_workloads:
                self.queue.add(Entry(pod, "pending", workload))

    def ignore_backlog(self) -> None:
        """For a question about what is free now: the snapshot's pending pods take no room."""
        for pod in self.world.owners.pending:
            self.queue.drop(pod)

    @contextmanager
    def fork(self, progress: Progress) -> Iterator["Simulation"]:
        """Go on from a settled simulation, and then undo it. The fork has only its own events and outcomes."""
        self.placer.explainer.forget()
        with self.journal.fork():
            yield Simulation(self.world, self.options, progress, self._controller_for, self)

    @property
    def placer(self) -> Placer:
        """Its rules hold for one layout of the hardware."""
        if not self.placers or self.placers[-1].layout is not self.cluster.layout:
            self.placers.append(Placer(self.world, self.options))
            self.placers[-1].preempting = self.preempting
        self.placers[-1].explaining = self.explaining
        self.placers[-1].preemption.allowances = self.evictions.allowances
        return self.placers[-1]

    @property
    def outcomes(self) -> list[Outcome]:
        return [*self.finished, *self.queue.outcomes.values()]

    def happened(self, kind: type[E], since: int = 0) -> list[E]:
        return [event for event in self.events[since:] if isinstance(event, kind)]

    def note(self, code: str, subject: str = "", detail: str = "") -> None:
        self.events.append(Notice(code, subject, detail))

    def selects_by(self, label: str) -> bool:
        """Whether any selector of pods, in the cluster or in the draft, may read this label."""
        return self._parent.selects_by(label) if self._parent else label.encode() in self._selectors

    @cached_property
    def _selectors(self) -> bytes:
        return selector_text(self.world, self.written)

    # Objects

    def put(self, *objects: Obj) -> None:
        """Create or update objects other than pods and workloads, nodes included."""
        if any(map(self._changes_the_rules, objects)):
            self.queue.parked.void()
        self.world.put(objects)
        for obj in objects:
            self.gate.changed(self, obj)
        self.queue.retry_all()

    def _changes_the_rules(self, obj: Obj) -> bool:
        """Whether a waiting pod may now need less of a node."""
        if obj["kind"] == "ResourceClaim":
            return (namespace_of(obj, "ResourceClaim"), name_of(obj)) in self.world.devices.claims
        redefined = obj["kind"] in CLAIM_KINDS and Ref.of(obj).find(self.objects) is not None
        return redefined or obj["kind"] in ("KubeSchedulerConfiguration", "PodGroup")

    def put_workload(self, workload: Obj) -> None:
        self.cluster.put(workload)
        self.evictions.recount()
        ref = Ref.of(workload)
        if parent := parent_of(workload):
            self.families.adopt(parent, ref)
        self.wake(ref)

    def draft_workload(self, workload: Obj) -> None:
        """Create or update a workload that the answer is about. Its controller acts at once."""
        pod_sets(workload, self.objects)  # which refuses one that is too large
        ref = Ref.of(workload)
        self.drafted[ref] = None
        self.gate.draft(self, workload)
        self.put_workload(workload)
        self.record_tally(ref)
        self.reconcile()

    def delete(self, *refs: Ref) -> None:
        """With all that they own, as the garbage collector would."""
        for each in (each for ref in refs for each in self.families.under(ref)):
            self.gate.ended(each)
            for pod in list(self.families.of(each).pods.values()):
                self.delete_pod(pod)
            claim = self.world.devices.claims.get(each[1:]) if each.kind == "ResourceClaim" else None
            if found := claim.obj if claim else each.find(self.objects):
                self._over_quota.freed(each.namespace)
                self.quotas.release_object(found)
                self.world.delete(found)
                self.gate.changed(self, found)
            self.drafted.pop(each, None)
            self._controllers.pop(each, None)
            self._awake.pop(each, None)
        self.cluster.relayout()
        self.queue.retry_all()

    # Pods

    def create_pod(self, entry: Entry) -> None:
        """A pod that admission refuses is kept all the same, so that it is reported and its controller waits for it."""
        key = (entry.pod.namespace, entry.pod.name)
        if namesake := self.objects.pods.get(key):
            self.delete_pod(namesake)
        self.gate.pass_pod(self, entry)
        pod = entry.pod
        self.journal.set(self.objects.pods, key, pod)
        if pod.metadata and (owner := owner_of(pod)):
            family = self.families.of(owner)
            family.pods[key] = family.unready[key] = pod
        if pod.own_spec:
            volumes.create_own_claims(self.quotas, pod, self.note)
        entry.arrives = entry.only_on in self.new_nodes
        self.charge(entry)
        if entry.over_quota:
            self._over_quota.add(entry)
        if entry.refused:
            self.quotas.never_charged(pod)
        self.queue.add(entry)

    def charge(self, entry: Entry) -> None:
        """Count a new pod against its quotas, or mark it as refused by one."""
        if not entry.refused and (excess := self.quotas.charge(entry.pod)):
            entry.refused, entry.over_quota = ("error", f"the API server would not create it: {excess}"), excess.quota

    def start_pod(self, pod: Pod, row: int) -> None:
        """A pod that comes with its node, and is not worth reporting."""
        self.journal.set(self.objects.pods, pod.key, pod)
        if owner := owner_of(pod):
            self.families.of(owner).pods[pod.key] = pod
        self.quotas.charge(pod, force=True)
        self.cluster.add_pod(pod, row)

    def delete_pod(self, pod: Pod) -> None:
        """End a pod on purpose: nothing takes its place."""
        entry = self.remove_pod(pod)
        if entry:
            was_running = bool(entry.previous_node)
        else:
            was_running = bool(pod.node) and not pod.finished and pod.key in self.world.snapshot.pods
        if was_running:
            self.events.append(Ended(pod))

    def evict(self, pod: Pod, cause: Cause, by: Outcome | None = None) -> None:
        """Take a pod from its node, and leave the rest to its controller. `by` is the pod that preempts it."""
        if pod.deleting:
            if by:
                self.remove_pod(pod)
            else:
                self.delete_pod(pod)
            return
        node = (by.node if by else self.cluster.node_of(pod)) or ""
        earlier = self.remove_pod(pod)
        if earlier and earlier.on_loss:
            earlier.on_loss()
            return
        entry = Entry(
            replacement(pod), "displaced", earlier.workload if earlier else workload_of(self.objects, pod), node
        )
        blames = by and (by.entry.blames or by.entry.origin)
        # One that was placed earlier in this run is still the same request. But a pending pod ran before any loss.
        if earlier and (earlier.origin != "pending" or blames in ("pending", "draft")):
            entry.origin, entry.previous_node, entry.only_on = earlier.origin, earlier.previous_node, earlier.only_on
            entry.preempted_by, entry.blames = (earlier.preempted_by, earlier.blames) if by else ("", None)
        elif by:
            entry.preempted_by = by.entry.pod.full_name
            entry.blames = by.entry.blames or by.entry.origin
        self.reserved.add(pod.key)
        self.controller(owner_of(pod)).lose(Vacancy(pod, node, cause, entry))

    def give_up(self, vacancy: Vacancy) -> None:
        """Its controller does not want the pod again."""
        if vacancy.entry.origin == "displaced" and vacancy.node and vacancy.pod.key in self.world.snapshot.pods:
            self.events.append(Ended(vacancy.pod))

    def evict_all(self, pods: list[Pod], cause: Cause) -> None:
        for pod in filter(self.is_placed, pods):  # losing one pod can end another
            self.evict(pod, cause)

    def is_placed(self, pod: Pod) -> bool:
        key = pod.key
        return key in self.cluster.row_of_pod and self.objects.pods.get(key) is pod

    def remove_pod(self, pod: Pod) -> Entry | None:
        """Free all that it holds, and tell nobody. Gives its entry, if it was queued in this simulation."""
        key, was_placed = pod.key, pod.key in self.cluster.row_of_pod
        if owner := owner_of(pod):
            family = self.families.of(owner)
            family.pods.pop(key, None)
            family.unready.pop(key, None)
        if was_placed:
            self.evictions.follow_budgets_of(pod)
            self.queue.parked.gain(self.cluster.row_of_pod[key])
        elif pod.own_spec and any(claim.allocation for claim in self.world.devices.claims_of(pod)):
            self.queue.parked.void()
        self.world.remove_pod(pod)
        self.journal.delete(self.objects.pods, key)
        if pod.own_spec:
            volumes.delete_own_claims(self.quotas, pod)
        self._over_quota.discard(pod)
        if self.quotas.release(pod):
            self._over_quota.freed(pod.namespace)
        if was_placed:
            self._hint_removal(pod)
        self.gate.pod_removed(pod, was_placed)
        return self.queue.drop(pod)

    def _hint_removal(self, pod: Pod) -> None:
        self.queue.hint(Change.POD_REMOVED, pod)
        if pod.claims:
            self.queue.hint(Change.DEVICE_FREED, pod)

    # Controllers, and settling

    def controller(self, workload: Ref | None) -> Reconciler:
        if workload not in self._controllers:
            self._controllers[workload] = self._controller_for(self, workload)
        return self._controllers[workload]

    def wake(self, workload: Ref) -> None:
        self._awake[workload] = None

    def reconcile(self) -> None:
        """Run the controllers until none has anything to do. No pod is placed."""
        while self._awake:
            awake, self._awake = self._awake, {}
            for workload in awake:
                self.controller(workload).reconcile()
                self.record_tally(workload)

    def record_tally(self, workload: Ref) -> None:
        tally = self.controller(workload).tally() if workload in self.drafted else None
        if tally and tally != self._tallies.get(workload):
            self._tallies[workload] = tally
            self.events.append(Rolled(workload, tally))

    def settle(self) -> None:
        """Go on until no controller acts and no waiting pod could be helped."""
        while True:
            self.reconcile()
            if self.gate.settle(self):
                continue
            for entry in self._over_quota.admit():
                self.queue.drop(entry.pod)
                self.queue.add(entry)
            if batch := self.queue.next_batch():
                self.queue.try_all(self.placer, batch, self._tried)
            elif not (self._start_stuck_pods() or self.grow()):
                return

    def conclude(self) -> None:
        """Settle for the last time, and have the controllers say what they still wait for."""
        self.settle()
        if self.explaining and self.queue.parked.outdated:
            self.queue.retry_parked(lambda entry: entry.origin != "pending" or self.placer.detailed(entry.pod))
            self.settle()
        for controller in self._controllers.values():
            controller.conclude()

    def _tried(self, outcome: Outcome) -> None:
        pod, retrying = outcome.entry.pod, not self.options.no_retry
        for victim, _ in outcome.victims:
            if retrying:
                self._hint_removal(victim)
            if self.objects.pods.get(victim.key) is victim:  # losing one pod can end or restart another
                self.evict(victim, "preempted", outcome)
        if outcome.status != "scheduled":
            return
        if retrying:
            self.queue.hint(Change.POD_ADDED, pod)
            if outcome.devices:
                self.queue.hint(Change.CLAIM_ALLOCATED, pod)
        if outcome.stuck:
            self.journal.set(self.cluster.stuck, pod.key, pod)
        elif pod.metadata:
            self._ready(pod)

    def _ready(self, pod: Pod) -> None:
        if owner := owner_of(pod):
            self.families.of(owner).unready.pop(pod.key, None)
            self.wake(owner)

    def _start_stuck_pods(self) -> bool:
        """Whether any can start now, because what held its volume has gone."""
        stuck = self.cluster.stuck
        freed = [pod for key, pod in stuck.items() if not why_stuck(self.world, pod, self.cluster.row_of_pod[key])]
        for pod in freed:
            self.journal.delete(stuck, pod.key)
            if outcome := self.queue.outcomes.get(pod.key):
                outcome.stuck = ""
            self._ready(pod)
        return bool(freed)
