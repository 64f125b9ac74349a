"""Any workload kind with a record: its pods are grown, shrunk or replaced set by set, with no rollout."""

from itertools import islice

from planner.engine.admission.injection import Sample
from planner.engine.cluster.owners import Ref
from planner.engine.controllers.base import Controller
from planner.engine.controllers.revisions import has_images
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj
from planner.kube.pods import Pod
from planner.kube.templates import same_template
from planner.kube.workloads import PodSet, pod_sets, workload_record


class PodSetsController(Controller):
    def __init__(self, sim: Simulation, ref: Ref) -> None:
        super().__init__(sim, ref)
        self._applied = ref.find(sim.world.snapshot)
        self._synced = False

    def sets(self, obj: Obj) -> list[PodSet]:
        return pod_sets(obj, self.sim.objects)

    def reconcile(self) -> None:
        obj = self.object
        if obj is None or not self.drafted or (self._synced and obj is self._applied):
            return
        sets, record = self.sets(obj), workload_record(obj)
        before = {each.prefix: each for each in self.sets(self._applied)} if self._applied else {}
        running = self.sim.families.pods_under(self.ref)
        members = _by_set(running, list(before.values()))
        self._applied, self._synced = obj, True
        gang = bool(record and record.gang)
        # A part that is of no use without all of its pods starts again when any of them changes.
        compared = [each for each in sets if each.prefix in before and record and record.rolls]
        changed = {each.prefix for each in compared if not self._same(each, before[each.prefix])}
        restarted = {each.part for each in sets if gang and each.prefix in changed}
        kept = {
            each.prefix: self._in_keeping_order(members.get(each.prefix, []))[: each.replicas]
            for each in sets
            if each.prefix not in changed and each.part not in restarted
        }
        staying = {pod for pods in kept.values() for pod in pods}
        for pod in running:
            if pod not in staying:
                self.sim.delete_pod(pod)
        begun = {each.part for each in sets if kept.get(each.prefix)}
        samples = {name: first_sample(self.sim, self.ref, each) for name, each in {s.name: s for s in sets}.items()}
        for each in sets:
            for entry in self.entries(
                each, len(kept.get(each.prefix, ())), samples[each.name], gang and each.part not in begun
            ):
                self.sim.create_pod(entry)

    def entries(self, pod_set: PodSet, have: int, sample: Sample | None, gang: bool) -> list[Entry]:
        if have >= pod_set.replicas:
            return []
        model = self.maker.model(pod_set.template, pod_set.labels, sample, pod_set.part if gang else None)
        names = islice(self.maker.names(pod_set.prefix, pod_set.first + have), pod_set.replicas - have)
        return [
            self.maker.named(model, name, dict.fromkeys(pod_set.index_labels, name.rpartition("-")[2]), pod_set.claims)
            for name in names
        ]

    def _same(self, new: PodSet, old: PodSet) -> bool:
        same = new.template is old.template or same_template(new.template, old.template)
        if same is None:
            self.sim.note("env-unknown", self.ref.title)
        return same is not False

    def _in_keeping_order(self, pods: list[Pod]) -> list[Pod]:
        cluster = self.sim.cluster
        return sorted(pods, key=lambda pod: (not cluster.node_of(pod), not cluster.is_ready(pod)))


def first_sample(sim: Simulation, workload: Ref, pod_set: PodSet) -> Sample | None:
    """A pod of the snapshot from the sets that have this one's name."""
    stored, pods = workload.find(sim.world.snapshot), sim.world.owners.pods_under(workload)
    sets = (each for each in pod_sets(stored, sim.world.snapshot) if each.name == pod_set.name) if stored else iter(())
    if (like := next(sets, None)) is None:
        return None
    return next(
        (Sample(pod, like.template) for pod in pods if _may_be_of(pod, like) and has_images(pod, like.template)), None
    )


def _may_be_of(pod: Pod, pod_set: PodSet) -> bool:
    return all(pod.labels.get(key, value) == value for key, value in pod_set.labels.items())


def _by_set(pods: list[Pod], sets: list[PodSet]) -> dict[str, list[Pod]]:
    """A pod belongs to the first set with room whose labels it does not contradict."""
    found: dict[str, list[Pod]] = {each.prefix: [] for each in sets}
    exactly = {frozenset(each.labels.items()): each for each in reversed(sets)}
    keys = {frozenset(each.labels) for each in sets}
    for pod in pods:
        named = (exactly.get(frozenset((key, pod.labels.get(key, "")) for key in some)) for some in keys)
        fitting = [each for each in named if each and len(found[each.prefix]) < each.replicas] or [
            each for each in sets if _may_be_of(pod, each)
        ]
        if chosen := min(fitting, key=lambda each: len(found[each.prefix]) >= each.replicas, default=None):
            found[chosen.prefix].append(pod)
    return found
