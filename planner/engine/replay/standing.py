"""The jobs that the cluster has already. Their own controllers keep them; a replay only says when they end."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from planner.engine.cluster.owners import Ref, owners_of
from planner.engine.kueue.intake import SubmittedJob
from planner.engine.kueue.membership import is_queued_whole, own_key
from planner.engine.kueue.waiting import Diagnosis
from planner.engine.replay.clock import Clock, JobCourse
from planner.engine.simulation.state import Simulation
from planner.kube.errors import InputError
from planner.kube.kinds.kueue import WORKLOAD
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.versions import parse_time

SERVING = ("Deployment", "StatefulSet", "DaemonSet", "LeaderWorkerSet", "RayService")


class Standing(NamedTuple):
    ref: Ref
    size: int
    pods: list[tuple[Pod, int]]  # each with how many it stands for


def job_of(objects: ObjectSet, pod: Pod) -> Ref | None:
    """None for a pod that runs until it is stopped."""
    owners = [owner for owner in owners_of(objects, pod) if owner.kind != "CronJob"]
    if any(owner.kind in SERVING for owner in owners):
        return None
    if pod.shape.spec.get("restartPolicy") in ("Never", "OnFailure") or any(is_queued_whole(o.kind) for o in owners):
        return owners[-1] if owners else Ref(*own_key(pod))
    return None


def jobs_in(sim: Simulation) -> list[Standing]:
    found: dict[Ref, list[Pod]] = {}
    for pod in sim.objects.pods.values():
        if not pod.finished and (ref := job_of(sim.objects, pod)):
            found.setdefault(ref, []).append(pod)
    jobs = [Standing(ref, len(pods), [(pod, 1) for pod in pods]) for ref, pods in found.items()]
    if (queueing := sim.gate.queueing) is None:
        return jobs
    for key, job in queueing.kueue.jobs.items():
        if key not in found and key[0] not in (*SERVING, "Pod") and not sim.gate.pods.of(key):
            jobs.append(Standing(Ref(*key), job.pods, _to_be_made(queueing.submissions[key])))
    return jobs


def _to_be_made(submission: SubmittedJob) -> list[tuple[Pod, int]]:
    metadata = {"name": submission.key[2], "namespace": submission.key[1]}
    return [(Pod.from_object({"metadata": metadata, "spec": each.spec}), each.size) for each in submission.sets]


def pods_of(sim: Simulation, ref: Ref) -> list[Pod]:
    if ref.kind == "Pod":
        return list(filter(None, [sim.objects.pods.get(ref[1:])]))
    if ref.kind == WORKLOAD and not sim.gate.queueing:
        in_namespace = sim.world.owners.selected(ref.namespace, ())
        return [pod for pod in in_namespace if own_key(pod) == ref and sim.objects.pods.get(pod.key) is pod]
    return sim.gate.pods.of(ref) if ref.kind == WORKLOAD else sim.families.pods_under(ref)


def end(sim: Simulation, ref: Ref) -> None:
    pods = pods_of(sim, ref)
    for each in sim.families.under(ref):
        sim.gate.ended(each)
    for pod in pods:
        sim.remove_pod(pod)


def first_of(moments: Iterable[object]) -> datetime | None:
    found = []
    for moment in filter(None, moments):
        with suppress(InputError):
            found.append(parse_time(moment))
    return min(found, default=None)


class StandingJobs:
    """Watches their pods come and go."""

    def __init__(self, sim: Simulation, clock: Clock) -> None:
        self._sim, self._clock = sim, clock
        self.runs: dict[Ref, JobCourse] = {}
        self.overdue = 0  # jobs that have already run for longer than their duration
        self._placed: dict[Ref, set[Pod]] = {}  # of those that run
        self._changed: dict[Ref, None] = {}

    def add(self, job: Standing, duration: float) -> JobCourse:
        sim, ref = self._sim, job.ref
        if not self.runs:
            sim.cluster.watch(self)
        run = self.runs[ref] = JobCourse(ref.namespace, ref.name, job.size, 0, duration)
        self._clock.waiting += 1
        if sim.gate.queueing and (queued := sim.gate.queueing.kueue.jobs.get(ref)):
            queue, _ = sim.gate.queueing.kueue.setup.route(queued)
            run.queue = queue.name if queue else ""
        pods = pods_of(sim, ref)
        if pods and all(map(sim.is_placed, pods)):
            began = first_of(pod.status.get("startTime") for pod in pods)
            now = sim.cluster.now
            since = min(int((began - now).total_seconds()), 0) if began and now else 0
            self.overdue += since + duration < 0
            self._start(ref, pods, since)
        return run

    def count(self, pod: Pod, row: int, change: int) -> None:
        if "/" not in pod.name and (ref := job_of(self._sim.objects, pod) or _owner(pod)) in self.runs:
            self._changed[ref] = None

    def catch_up(self) -> None:
        """Once the cluster has settled."""
        changed, self._changed = self._changed, {}
        for ref in changed:
            run = self.runs[ref]
            pods = pods_of(self._sim, ref)
            placed = set(filter(self._sim.is_placed, pods))
            if ref in self._placed and not self._placed[ref] <= placed:
                del self._placed[ref]
                self._clock.interrupt(run)
            if run.start is None and pods and len(placed) == len(pods):
                self._start(ref, pods)

    def conclude(self) -> None:
        sim, queueing = self._sim, self._sim.gate.queueing
        diagnosis = Diagnosis(queueing.kueue) if queueing else None
        for ref, run in self.runs.items():
            if run.start is not None:
                continue
            if queueing and diagnosis and ref in queueing.kueue.jobs and ref not in queueing.kueue.grants:
                run.why = diagnosis.of(queueing.kueue.jobs[ref]).reasons[0]
            else:
                outcomes = (sim.queue.outcomes.get(pod.key) for pod in pods_of(sim, ref))
                failed = next((each for each in outcomes if each and not each.placed), None)
                run.why = failed.message if failed else "it has no pods left, and nothing makes them again"
                run.unknown = bool(failed and failed.status == "unknown")

    def _start(self, ref: Ref, pods: list[Pod], since: float | None = None) -> None:
        self._placed[ref] = set(pods)
        self._clock.start(self.runs[ref], partial(self._finish, ref), since)

    def _finish(self, ref: Ref) -> None:
        del self._placed[ref]
        end(self._sim, ref)


def _owner(pod: Pod) -> Ref:
    """The pods that are made for a Workload with no job behind it say nothing of ending."""
    return Ref(pod.owner.kind, pod.namespace, pod.owner.name) if pod.owner else Ref("Pod", *pod.key)
