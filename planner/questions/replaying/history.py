"""A trace from a cluster's snapshots: the jobs that they show, and a shape for each kind of pod."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import NamedTuple

import msgspec

from planner.engine.cluster.owners import Ref, parent_of
from planner.engine.kueue.stored import job_key
from planner.engine.replay.standing import SERVING, first_of, job_of
from planner.engine.wording import counted
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, condition, dig, has_condition, kind_key
from planner.kube.kinds.kueue import KUEUE, WORKLOAD
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.requests import is_extended, pod_requests
from planner.kube.versions import show_time
from planner.kube.workloads import pod_sets
from planner.kube.written import claim_template
from planner.render.spreadsheet import csv_text

_COLUMNS = "name", "namespace", "queue", "priority", "submit", "duration", "pods", "shape"
_KEPT_OF_POD = "nodeSelector", "tolerations", "runtimeClassName", "schedulerName", "resources"
_KEPT_OF_CONTAINER = "name", "resources", "restartPolicy"


class PastTrace(NamedTuple):
    text: str
    shapes: list[Obj]  # for the draft
    assumptions: list[str]


class Sighting(NamedTuple):
    """What one snapshot shows of a job."""

    ref: Ref
    submitted: datetime | None
    started: datetime | None
    ended: datetime | None
    over: bool
    parts: list[tuple[Obj, int]]  # pod templates, with how many there are of each
    queue: str = ""
    priority: int | None = None


@dataclass
class _Course:
    last: Sighting
    shape: str
    pods: int
    started: datetime | None
    seen: datetime  # when it was last known to run or wait
    ended: datetime | None = None
    guessed: bool = False  # its end


def trace_of_history(snapshots: Iterable[tuple[datetime, ObjectSet]], since: datetime) -> PastTrace:
    """The snapshots come oldest first. Jobs that had ended by `since` are left out."""
    shapes, count, taken = _Shapes(), 0, since
    known: dict[tuple[Ref, datetime], _Course] = {}  # a name may be used again
    unended: dict[tuple[Ref, datetime], _Course] = {}
    for taken, objects in snapshots:
        count += 1
        present = {(each.ref, each.submitted): each for each in _sightings(objects) if each.submitted and each.parts}
        for key, sighting in present.items():
            if key not in known:
                template, pods = max(sighting.parts, key=_weight)
                shape = shapes.name_for(template, sighting.ref.namespace, objects)
                known[key] = unended[key] = _Course(sighting, shape, pods, None, sighting.started or taken)
            if course := unended.get(key):
                course.last = sighting
                course.started = sighting.started or course.started
                course.pods = max(course.pods, max(sighting.parts, key=_weight)[1])
                course.seen = course.seen if sighting.over else taken
        for key in [key for key in unended if key not in present or present[key].over]:
            course = unended.pop(key)
            course.guessed = course.last.ended is None
            course.ended = course.last.ended or course.seen + (taken - course.seen) / 2
    courses = [each for each in known.values() if each.ended is None or (each.started and each.ended > since)]
    durations = {id(each): ((each.ended or taken) - each.started).total_seconds() for each in courses if each.started}
    if not durations:
        raise InputError(f"no job ran in the {counted(count, 'snapshot')} of that time", field="history")
    usual = median(durations.values())
    rows = [_row(each, durations.get(id(each), usual)) for each in sorted(courses, key=_submitted)]
    used = {each.shape for each in courses}
    objects_of_shapes = [obj for name, made in shapes.objects.items() if name in used for obj in made]
    return PastTrace(csv_text(_COLUMNS, rows), objects_of_shapes, list(_assumptions(courses, count)))


def _submitted(course: _Course) -> datetime:
    assert course.last.submitted
    return course.last.submitted


def _row(course: _Course, duration: float) -> list[object]:
    seen = course.last
    submit = show_time(_submitted(course))
    seconds = max(round(duration), 0)
    return [seen.ref.name, seen.ref.namespace, seen.queue, seen.priority, submit, seconds, course.pods, course.shape]


def _assumptions(courses: list[_Course], snapshots: int) -> Iterator[str]:
    yield f"The trace is of the jobs seen in {counted(snapshots, 'snapshot')}; any that left no sign in one is missing."
    running = sum(bool(each.started and not each.ended) for each in courses)
    counts = {
        "A job whose end is not recorded ends midway between two sightings": sum(each.guessed for each in courses),
        "A job that still runs takes as long as it has run so far": running,
        "A job that still waits takes the median duration": sum(not each.started for each in courses),
        "A job with several kinds of pod has only its largest part": sum(len(c.last.parts) > 1 for c in courses),
    }
    for said, count in counts.items():
        if count:
            yield f"{said}, which is so for {count:,}."


def _weight(part: tuple[Obj, int]) -> tuple[int, int]:
    requests = pod_requests(part[0].get("spec") or {})
    return part[1] * sum(n for name, n in requests.items() if is_extended(name)), part[1] * requests.get("cpu", 0)


def _sightings(objects: ObjectSet) -> Iterable[Sighting]:
    """Kueue's Workload says most of a job, then a Job, and then the pods."""
    members: dict[Ref, list[Pod]] = {}
    serving = set()
    for pod in objects.pods.values():
        if ref := job_of(objects, pod):
            members.setdefault(ref, []).append(pod)
        else:
            serving.add(Ref("Pod", *pod.key))
    found = {ref: _of_pods(ref, pods, objects) for ref, pods in members.items()}
    for job in objects.of("Job"):
        if (parent := parent_of(job)) is None or parent.kind == "CronJob":
            found[Ref.of(job)] = _of_job(job, found.get(Ref.of(job)), objects)
    for workload in objects.of(WORKLOAD):
        ref = Ref(*job_key(workload))
        if ref.kind not in SERVING and ref not in serving:
            found[ref] = _of_workload(ref, workload, found.get(ref))
    return found.values()


def _created(*metadata: Obj | None) -> datetime | None:
    return first_of(dig(each, "creationTimestamp") for each in metadata)


def _of_pods(ref: Ref, pods: list[Pod], objects: ObjectSet) -> Sighting:
    live = [pod for pod in pods if not pod.finished]
    counts = Counter(pod.shape for pod in live or pods)
    examples = {pod.shape: pod for pod in pods}
    parts = [({"spec": shape.spec | examples[shape].own_spec}, count) for shape, count in counts.items()]
    submitted = _created(dig(ref.find(objects), "metadata")) or _created(*(pod.metadata for pod in pods))
    started = first_of(pod.status.get("startTime") for pod in pods)
    return Sighting(ref, submitted, started, None, not live, parts, priority=pods[0].shape.priority)


def _of_job(job: Obj, by_pods: Sighting | None, objects: ObjectSet) -> Sighting:
    """A Job's own start is when it made its pods, which may then have waited."""
    ended = first_of([dig(job, "status", "completionTime")])
    over = bool(ended) or has_condition(job, "Failed")
    parts = [(each.template, each.replicas) for each in pod_sets(job, objects) if each.replicas]
    started = by_pods.started if by_pods else first_of([dig(job, "status", "startTime")] if over else [])
    if by_pods and len(by_pods.parts) == len(parts) == 1:  # its pods show what admission added
        parts = [(by_pods.parts[0][0], parts[0][1])]
    submitted = _created(job["metadata"]) or (by_pods.submitted if by_pods else None)
    return Sighting(Ref.of(job), submitted, started, ended, over, parts, priority=by_pods.priority if by_pods else None)


def _of_workload(ref: Ref, workload: Obj, other: Sighting | None) -> Sighting:
    def since(name: str) -> datetime | None:
        found = condition(workload, name)
        return first_of([found.get("lastTransitionTime")]) if found.get("status") == "True" else None

    sets = dig(workload, "spec", "podSets") or ()
    parts = [(each.get("template") or {}, each.get("count", 1)) for each in sets if each.get("count", 1)]
    started = (other and other.started) or since("Admitted")
    ended = since("Finished") or (other and other.ended)
    over = bool(ended or (other and other.over))
    queue = dig(workload, "spec", "queueName") or ""
    priority = dig(workload, "spec", "priority")
    return Sighting(ref, _created(workload["metadata"]), started or None, ended or None, over, parts, queue, priority)


class _Shapes:
    """Each has what says which hardware a pod needs: its resources, claims, node constraints and topology."""

    def __init__(self) -> None:
        self.objects: dict[str, list[Obj]] = {}
        self._names: dict[bytes, str] = {}

    def name_for(self, template: Obj, namespace: str, objects: ObjectSet) -> str:
        written = template.get("spec") or {}
        spec = {field: written[field] for field in _KEPT_OF_POD if written.get(field)} | {"restartPolicy": "Never"}
        for field in ("containers", "initContainers"):
            spec[field] = [
                {key: each[key] for key in _KEPT_OF_CONTAINER if each.get(key)} | {"image": "job"}
                for each in written.get(field) or ()
            ]
        if objects.get("PriorityClass", written.get("priorityClassName") or ""):
            spec["priorityClassName"] = written["priorityClassName"]
        if affinity := dig(written, "affinity", "nodeAffinity"):
            spec["affinity"] = {"nodeAffinity": affinity}
        notes = {key: value for key, value in annotations_of(template).items() if key.startswith(f"{KUEUE}/podset-")}
        claims = {use.get("name"): _claim(use, namespace, objects) for use in written.get("resourceClaims") or ()}
        key = msgspec.json.encode((namespace, spec, notes, claims), order="sorted")
        if key not in self._names:
            name = self._names[key] = f"past-job-{len(self._names)}"
            self.objects[name] = _shape(name, namespace, spec, notes, claims)
        return self._names[key]


def _claim(use: Obj, namespace: str, objects: ObjectSet) -> tuple[str, Obj] | None:
    """Its API version and its spec."""
    source = use.get("source") or use
    found = objects.get("ResourceClaimTemplate", source.get("resourceClaimTemplateName") or "", namespace)
    found = found or objects.get("ResourceClaim", source.get("resourceClaimName") or "", namespace)
    spec = dig(found, "spec", "spec") if found and kind_key(found) == "ResourceClaimTemplate" else dig(found, "spec")
    return (found["apiVersion"], spec or {}) if found else None


def _shape(name: str, namespace: str, spec: Obj, notes: Obj, claims: dict[str, tuple[str, Obj] | None]) -> list[Obj]:
    """A claim that the snapshot lacks is still named, so that the job says why it cannot run."""
    made, uses = [], []
    for number, (use, claim) in enumerate(claims.items()):
        reference: Obj = {"resourceClaimTemplateName": f"{name}-{number}"}
        uses.append({"name": use} | ({"source": reference} if claim and claim[0].endswith("v1alpha2") else reference))
        if claim:
            api, claim_spec = claim
            made.append(claim_template(api, f"{name}-{number}", namespace, claim_spec))
    template = {"metadata": {"annotations": notes}, "spec": spec | ({"resourceClaims": uses} if uses else {})}
    metadata = {"name": name, "namespace": namespace}
    return [*made, {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}]
