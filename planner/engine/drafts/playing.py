"""Play a draft: its objects are applied, then its steps run. Every question starts here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from msgspec.structs import replace

from planner.engine.admission.pods import named_as
from planner.engine.cluster.owners import Ref
from planner.engine.controllers import controller_for
from planner.engine.controllers.autoscaler import PodAutoscalers
from planner.engine.controllers.daemon_set import follow_nodes
from planner.engine.controllers.replica_set import retry_refused_creations
from planner.engine.drafts import helm
from planner.engine.drafts.checking import check, located
from planner.engine.drafts.claims import claim_pod
from planner.engine.drafts.counting import charge_unread
from planner.engine.drafts.hooks import Hooks
from planner.engine.drafts.naming import in_namespace, with_generated_names
from planner.engine.drafts.sorting import Drafted, sort_draft
from planner.engine.fleet.draft import is_fleet_object
from planner.engine.outcome import Outcome
from planner.engine.results import Options, Progress
from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.backlog import LARGE_BACKLOG, first_pass
from planner.engine.simulation.state import Simulation
from planner.engine.steps import read_steps
from planner.engine.steps.delete import delete
from planner.engine.steps.taint_device import evict_from_tainted_devices
from planner.engine.world import HARDWARE, World
from planner.kube.apply import applied
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, kind_of, known_kind, name_of, namespace_of
from planner.kube.likeness import first_alike
from planner.kube.record import Undetermined
from planner.kube.structure import checked
from planner.kube.versions import parse_time, parse_version
from planner.kube.workloads.described import with_descriptions

T = TypeVar("T")
# The kinds that drafts have by the thousand. `check` has already judged every field of them.
_VALIDATED = frozenset({"Pod", "ResourceClaim"})
_CHARGED = frozenset({"ResourceClaim", "PersistentVolumeClaim"})


@contextmanager
def playing(world: World, draft: list[Obj], options: Options, progress: Progress) -> Iterator["Play"]:
    """Nothing has been applied yet. Afterwards the world is as it was."""
    if world.last_question:  # it was not the last after all
        world.journal.rollback(0)
    version = parse_version(options.kube_version) if options.kube_version else world.cluster.version
    now = parse_time(options.now) if options.now else world.cluster.now
    warnings = [world.version_warning] if world.version_warning and not options.kube_version else []
    draft = in_namespace(with_descriptions(draft, world.snapshot.of("WorkloadKind")), options.namespace)
    alike = first_alike(draft)
    warnings += check(draft, world.snapshot, version, alike)
    if version != world.cluster.version:
        world = World(world.snapshot, version, now)
    untouched = world.journal.mark() == 0
    try:
        with nullcontext() if world.last_question else world.journal.fork():
            world.journal.assign(world.cluster, now=now, objects=world.snapshot.copy())
            sim = Simulation(world, options, progress, controller_for)
            world.left_over = sim if world.last_question else None
            for warning in warnings:
                sim.note("warning", detail=warning)
            play = Play(sim, with_generated_names(draft, alike, world.snapshot), alike=alike)
            play.untouched_at = world.journal.mark() if untouched and not options.now else None
            yield play
    finally:
        world.cluster.forget()
        world.devices.forget()


class Play:
    def __init__(
        self,
        sim: Simulation,
        draft: list[Obj],
        prepared: Callable[[], None] = lambda: None,
        alike: list[int] | None = None,
    ) -> None:
        """`prepared` is called when the draft's settings are in place, and none of its pods is.

        `alike` is the draft's `first_alike`, if known.
        """
        sim.written = draft
        self.sim, self._prepared = sim, prepared
        self._changes = [(index, obj) for index, obj in enumerate(draft) if obj["kind"] == "Changes"]
        self._written, self.workloads, self.others, hooks = sort_draft(sim, draft, alike or first_alike(draft))
        self._admitted: dict[int, Entry] = {}  # one for each likeness of pod
        self._hooks = Hooks(sim, hooks)
        self._autoscalers: PodAutoscalers  # read by `prepare`, once the drafted ones are in place
        self.disrupts = False  # whether a step is there to take running pods away
        self.refused_claims: dict[Ref, str] = {}
        self.untouched_at: int | None = None  # the journal's mark while the cluster is as the snapshot shows it

    def run(self) -> None:
        """All of it, until the cluster has settled."""
        self._reuse_backlog()
        self.prepare()
        self._prepared()
        self._hooks.run("before", self._start)
        self.apply_workloads()
        self.run_steps()
        self._hooks.run("after", self._start)
        self.sim.conclude()

    def _reuse_backlog(self) -> None:
        """A World that is asked for the first time does the same, so that it gives the same answer."""
        sim, options = self.sim, self.sim.options
        if len(sim.world.owners.pending) < LARGE_BACKLOG or sim.journal.mark() != self.untouched_at:
            return
        if not (options.explain or options.no_retry or any(each.ref.kind in HARDWARE for each in self.others)):
            sim.queue.reuse(first_pass(sim.world, options.topology_aware, sim.explaining, sim.queue.progress))

    def prepare(self) -> None:
        """Delete what only the base has, and apply everything that is neither a pod nor a workload."""
        sim = self.sim
        # Claims go last, so that they meet the drafted quotas and take the drafted classes' defaults.
        settings = [self._guarded(self._stored, each) for each in self.others if each.ref.kind not in _CHARGED]
        nodes = [name_of(obj) for obj in settings if obj["kind"] == "Node"]
        changed = [name for name in nodes if name in sim.cluster.nodes.row_of]
        added = [name for name in nodes if name not in sim.cluster.nodes.row_of]
        new = [obj for obj in settings if namespace_of(obj) and Ref.of(obj).find(sim.objects) is None]
        sim.put(*settings)
        sim.reserved.update((each.ref.namespace, each.ref.name) for each in self.workloads if each.ref.kind == "Pod")
        self._autoscalers = PodAutoscalers(sim)
        self._prune()
        for obj in new:
            if obj["kind"] != "ResourceQuota" and (excess := sim.quotas.charge_object(obj)):
                sim.note("not-created", Ref.of(obj).title, str(excess))
        if sim.objects.by_kind.get("ResourceQuota"):
            charge_unread(sim, sim.written)
        claims = [self._guarded(self._charged_claim, each) for each in self.others if each.ref.kind in _CHARGED]
        sim.put(*filter(None, claims))
        for each in (*self.others, *self.workloads):
            if each.ref.kind not in _VALIDATED and kind_of(each.obj).makes:
                self._guarded(self._make_claims, each)
        if nodes:
            follow_nodes(sim, changed)
            follow_nodes(sim, added, new=True)
            sim.world.kubelets.reload([sim.cluster.nodes.row_of[name] for name in added])
        if any(each.ref.kind in ("DeviceTaintRule", "ResourceSlice") for each in self.others):
            evict_from_tainted_devices(sim)

    def apply_workloads(self) -> None:
        for each in self.workloads:
            self._start(each)
        if self.workloads and self.sim.objects.info.forbidden("ResourceQuota"):
            self.sim.note("undetermined", "the draft", "the import could not list ResourceQuotas")
        for each in self.others:
            if each.ref.kind == "ResourceQuota":
                retry_refused_creations(self.sim, each.ref.namespace)
            if each.ref.kind == "HorizontalPodAutoscaler":
                self._autoscalers.apply(each.obj)

    def run_steps(self) -> None:
        for number, (index, changes) in enumerate(self._changes):
            try:
                steps = read_steps(changes)
                # With nothing drafted, a pending pod that fits has its node before the first loss.
                if not (number or self._written) and steps and steps[0][1].disrupts:
                    self.sim.settle()
                for path, step in steps:
                    self.disrupts |= step.disrupts
                    try:
                        step.run(self.sim)
                    except InputError as error:
                        raise error.within(obj="Changes", field=path) from None
                    self.sim.reconcile()
            except InputError as error:
                raise located(error, index, changes) from None

    def try_unused_claims(self) -> list[Outcome]:
        """Each drafted ResourceClaim that no pod uses is tried by itself, after the pods."""
        sim = self.sim
        pods = (outcome.entry.pod for outcome in sim.outcomes if not outcome.devices)
        entries = [Entry(claim_pod(*key)) for key in sim.world.devices.unused_claims(pods)]
        for ref, why in self.refused_claims.items():
            entries.append(Entry(claim_pod(ref.namespace, ref.name), refused=("error", why)))
        allowed = ~sim.cluster.cordoned if sim.cluster.cordoned.any() else None
        return [sim.placer.place(entry, allowed, preempt=False) for entry in entries]

    def stored(self, each: Drafted) -> Obj:
        """The object as the API server would keep it."""
        return self._guarded(self._stored, each)

    def _guarded(self, work: Callable[[Drafted], T], each: Drafted) -> T:
        try:
            return work(each)
        except InputError as error:
            raise located(error, each.index_in_draft, each.obj) from None

    def _stored(self, each: Drafted) -> Obj:
        objects = self.sim.objects
        return applied(each.ref.find(objects), each.obj if each.ref.kind in _VALIDATED else checked(each.obj), objects)

    def _prune(self) -> None:
        sim = self.sim
        for obj in in_namespace(sim.options.base, sim.options.namespace):
            ref = Ref.of(obj) if known_kind(obj) and not is_fleet_object(obj) and not helm.is_hook(obj) else None
            if ref and ref.name and ref not in self._written and ref.find(sim.objects):
                sim.note("pruned", describe(obj))
                delete(sim, ref)

    def _charged_claim(self, each: Drafted) -> Obj | None:
        """None for one that a quota refuses."""
        sim = self.sim
        is_new = each.ref.find(self.sim.objects) is None
        claim = each.obj if is_new and each.ref.kind in _VALIDATED else self._stored(each)
        excess = sim.quotas.charge_object(claim) if is_new else None
        if not excess:
            return claim
        if each.ref.kind == "ResourceClaim":
            self.refused_claims[each.ref] = f"the API server would not create it: {excess}"
        else:
            sim.note("not-created", each.ref.title, str(excess))
        return None

    def _make_claims(self, each: Drafted) -> None:
        """The volume claims and claim templates that its controller would create."""
        makes = kind_of(each.obj).makes
        sim = self.sim
        if not makes:
            return
        try:
            for obj in makes(self._stored(each), sim.objects):
                ref = Ref.of(obj)
                is_new = ref.find(sim.objects) is None and ref not in self._written
                if is_new and (claim := self._charged_claim(replace(each, obj=obj, ref=ref))):
                    sim.put(claim)
        except Undetermined as why:
            sim.note("undetermined", each.ref.title, why.message)

    def _start(self, each: Drafted) -> None:
        self._guarded(self._apply_pod if each.ref.kind == "Pod" else self._apply_workload, each)

    def _apply_pod(self, each: Drafted) -> None:
        sim = self.sim
        if (running := sim.objects.pods.get(each.ref[1:])) and running.node and not running.finished:
            existing = running.to_object()
            try:
                if applied(existing, each.obj, sim.objects) is existing:
                    return
            except InputError as error:
                sim.note("pod-replaced", running.full_name, error.field)
        if each.like not in self._admitted:
            self._admitted[each.like] = sim.admission.admit(each.obj)
        entry = named_as(each.ref.name, each.obj, self._admitted[each.like])
        if sim.options.within and not entry.pod.shape.names_group:
            entry.gang = Gang(each.ref.namespace, each.ref.title, None, sim.options.within)
        sim.create_pod(entry)

    def _apply_workload(self, each: Drafted) -> None:
        sim = self.sim
        workload = self._stored(each)
        if each.ref.find(sim.objects) is None and (excess := sim.quotas.charge_object(workload)):
            sim.note("not-created", each.ref.title, str(excess))
            return
        try:
            sim.draft_workload(self._autoscalers.bounded(workload))
        except Undetermined as why:
            sim.note("undetermined", each.ref.title, why.message)
