"""Jobs from the objects that describe them: a workload with a queue label, or one of Kueue's own Workloads."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from planner.engine.kueue.demand import Demands
from planner.engine.kueue.jobs import JobKey, JobPart, KueueJob, TopologyRequest
from planner.engine.kueue.queues import Setup
from planner.engine.kueue.reasons import QueueReason
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, dig, kind_key, labels_of, namespace_of
from planner.kube.kinds.kueue import KUEUE, PRIORITY_LABEL, QUEUE_LABEL, Layer
from planner.kube.objects import ObjectSet
from planner.kube.selectors import matches
from planner.kube.workloads import PodSet

_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
# What the Configuration calls the kinds whose name there is not "group/kind".
_FRAMEWORKS = {"Pod": "pod", "Deployment": "deployment", "StatefulSet": "statefulset"}


class WrittenSet(NamedTuple):
    name: str
    template: Obj
    size: int
    least: int
    topology: TopologyRequest | None

    @property
    def spec(self) -> Obj:
        return self.template.get("spec") or {}


class SubmittedJob(NamedTuple):
    """A job as it is written. What it costs depends on other objects, which may change."""

    key: JobKey
    local_queue: str
    sets: tuple[WrittenSet, ...]
    priority: int | None = None  # None until its class has been looked up
    priority_class: str = ""  # a WorkloadPriorityClass
    held: QueueReason | None = None
    doubts: tuple[QueueReason, ...] = ()


class Intake:
    def __init__(self, objects: ObjectSet, setup: Setup) -> None:
        self._objects, self._setup = objects, setup
        self._demands = Demands(objects, setup.settings)
        defaults = [obj.get("value") or 0 for obj in objects.of("PriorityClass") if obj.get("globalDefault")]
        self._default_priority: int = min(defaults, default=0)

    def queue_of(self, obj: Obj) -> str | None:
        """The LocalQueue that holds a workload back, empty if it names none. None where Kueue leaves it alone."""
        setup = self._setup
        namespace = namespace_of(obj)
        kind = kind_key(obj)
        settings = setup.settings
        name = labels_of(obj).get(QUEUE_LABEL)
        if not name and (namespace, "default") not in setup.local_queues and not settings.manages_unlabelled:
            return None
        framework = _FRAMEWORKS.get(kind) or f"{obj['apiVersion'].rpartition('/')[0]}/{obj['kind'].lower()}"
        enabled = settings.frameworks
        implied = kind == "Pod" and any(
            each.endswith(("deployment", "statefulset", "workerset")) for each in enabled or ()
        )
        if enabled is not None and framework not in enabled and not implied:
            return None
        if not matches(settings.namespaces, setup.namespace_labels(namespace)):
            return None
        return name or ("default" if (namespace, "default") in setup.local_queues else "")

    def job(self, submission: SubmittedJob, created: int, uid: str = "") -> KueueJob:
        parts, held, doubts = [], submission.held, submission.doubts
        for written in submission.sets:
            demand = self._demands.of(written.spec, submission.key[1], written.topology)
            parts.append(JobPart(written.name, demand.pods, written.size, written.least))
            held = held or demand.held
            doubts = doubts + demand.doubts
        priority = self._priority(submission) if submission.priority is None else submission.priority
        if isinstance(priority, QueueReason):
            held = held or priority
            priority = 0
        return KueueJob(submission.key, submission.local_queue, priority, tuple(parts), created, uid, held, doubts)

    def _priority(self, submission: SubmittedJob) -> int | QueueReason:
        kind, name = "WorkloadPriorityClass", submission.priority_class
        if not name:
            names = (written.spec.get("priorityClassName") for written in submission.sets)
            kind = "PriorityClass"
            name = next(filter(None, names), "")
        if not name:
            return self._default_priority
        if found := self._objects.get(kind, name):
            return int(found.get("value") or 0)
        return _SYSTEM_PRIORITIES.get(name) or QueueReason("no-priority-class", name, kind)


def submission_of(key: JobKey, obj: Obj, local_queue: str, sets: Iterable[PodSet]) -> SubmittedJob:
    """For a workload, or the part of it that these pod sets make up."""
    notes = annotations_of(obj)
    named = dict[str, list[PodSet]]()
    for each in sets:
        named.setdefault(each.name.lower(), []).append(each)
    fewest = notes.get(f"{KUEUE}/job-min-parallelism", "") if kind_key(obj) == "Job" else ""
    written = []
    for name, alike in named.items():
        template = alike[0].template
        size = sum(each.replicas for each in alike)
        least = min(size, int(fewest)) if fewest.isdecimal() else size
        topology = annotated_topology(dig(template, "metadata", "annotations") or {})
        written.append(WrittenSet(name, template, size, least, topology))
    elastic = notes.get(f"{KUEUE}/elastic-job") == "true"
    doubts = (QueueReason("unmodelled", "resizing an elastic job"),) if elastic and "uid" in obj["metadata"] else ()
    return SubmittedJob(
        key, local_queue, tuple(written), None, labels_of(obj).get(PRIORITY_LABEL, ""), gate(obj), doubts
    )


def gate(obj: Obj) -> QueueReason | None:
    gates = annotations_of(obj).get(f"{KUEUE}/admission-gated-by")
    return QueueReason("gated", gates) if gates else None


def annotated_topology(notes: dict[str, str]) -> TopologyRequest | None:
    """A pod template's request. Validation has refused annotations that make no sense."""
    if not notes:
        return None
    request: Obj = {style: notes.get(f"{KUEUE}/podset-{style}-topology") for style in ("required", "preferred")}
    request["unconstrained"] = notes.get(f"{KUEUE}/podset-unconstrained-topology")
    request["podSetGroupName"] = notes.get(f"{KUEUE}/podset-group-name")
    request["podSetSliceRequiredTopology"] = notes.get(f"{KUEUE}/podset-slice-required-topology")
    size = notes.get(f"{KUEUE}/podset-slice-size", "")
    request["podSetSliceSize"] = int(size) if size.isdecimal() else 1
    if layers := notes.get(f"{KUEUE}/podset-slice-required-topology-constraints"):
        try:
            decoded = msgspec.json.decode(layers, type=list[Layer])
        except msgspec.DecodeError as error:
            raise InputError(f"the annotation with its slice constraints is not valid: {error}") from None
        request["podsetSliceRequiredTopologyConstraints"] = msgspec.to_builtins(decoded)
    return requested_topology(request)


def requested_topology(request: Obj) -> TopologyRequest | None:
    """A Workload's `topologyRequest`."""
    layers = request.get("podsetSliceRequiredTopologyConstraints") or ()
    slices = tuple((layer.get("topology") or "", max(1, layer.get("size") or 1)) for layer in layers)
    if not slices and request.get("podSetSliceRequiredTopology"):
        slices = ((request["podSetSliceRequiredTopology"], max(1, request.get("podSetSliceSize") or 1)),)
    group = request.get("podSetGroupName") or ""
    if request.get("required"):
        return TopologyRequest("required", request["required"], slices, group)
    if request.get("preferred"):
        return TopologyRequest("preferred", request["preferred"], slices, group)
    return TopologyRequest("unconstrained", "", slices) if slices or request.get("unconstrained") is not None else None
