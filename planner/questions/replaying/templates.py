"""From a trace's rows to jobs that can be submitted."""

import copy
import re
from collections.abc import Iterable
from functools import cached_property

from planner.engine.drafts.playing import Play
from planner.engine.drafts.sorting import Drafted
from planner.engine.replay.recipes import Recipe
from planner.engine.replay.traced import TracedRun
from planner.engine.wording import listed
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, dig, labels_of, namespace_of
from planner.kube.kinds.kueue import QUEUE_LABEL
from planner.kube.selectors import REQUIRED
from planner.kube.workloads import pod_sets
from planner.questions.replaying.gpus import GpuSource, GpuSources, NoSuchModel
from planner.sources.traces.jobs import TraceJob

_PLAIN: Obj = {"spec": {"containers": [{"name": "main", "image": "job"}], "restartPolicy": "Never"}}
_OWN_ANNOTATIONS = "kueue.x-k8s.io/job-min-parallelism", "kueue.x-k8s.io/elastic-job"  # a job's pods start together


def shape_name(name: str) -> str:
    """A saved shape's name need not be one that a workload can have."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:50].strip("-")


def take_shapes(play: Play, jobs: Iterable[TraceJob]) -> dict[str, Drafted]:
    """The drafted workloads that stand for the trace's jobs. They do not run themselves."""
    drafted = {shape_name(each.ref.name): each for each in play.workloads}
    drafted |= {each.ref.name: each for each in play.workloads}
    shapes = {}
    for job in jobs:
        if job.shape and job.shape not in shapes:
            if (found := drafted.get(job.shape) or drafted.get(shape_name(job.shape))) is None:
                known = listed((each.ref.name for each in play.workloads), 6) or "none"
                message = f"{job.shape!r} is neither a saved shape nor a drafted workload; the draft has {known}"
                raise InputError(message, line=job.line, field="shape")
            shapes[job.shape] = found
    play.workloads = [each for each in play.workloads if each not in shapes.values()]
    return shapes


class Templates:
    def __init__(self, play: Play, shapes: dict[str, Drafted]) -> None:
        self._play, self._sim, self._shapes = play, play.sim, shapes
        self.recipes: dict[tuple[object, ...], Recipe] = {}
        self.asked_of: set[GpuSource] = set()

    @cached_property
    def gpus(self) -> GpuSources:
        return GpuSources(self._sim.world)

    def namespace_of(self, job: TraceJob) -> str:
        drafted = self._shapes[job.shape].ref.namespace if job.shape else ""
        return job.namespace or drafted or self._sim.options.namespace or "default"

    def run_of(self, job: TraceJob) -> TracedRun:
        key = job.namespace, job.queue, job.shape, job.cpu, job.memory, job.gpus, job.gpu_model
        if key not in self.recipes:
            try:
                self.recipes[key] = self._recipe(job)
            except InputError as error:
                raise error.within(line=job.line) from None
        return TracedRun(self.recipes[key], job.name, job.pods, job.priority, job.submit, job.duration)

    def _recipe(self, job: TraceJob) -> Recipe:
        namespace = self.namespace_of(job)
        refusal = ""
        workload, template = self._shape(job.shape, namespace) if job.shape else ({}, _PLAIN)
        template = copy.deepcopy(template)
        spec = template["spec"]
        for resource, amount in (("cpu", job.cpu), ("memory", job.memory)):
            if amount:
                _request(spec, resource, amount, limit=False)
        try:
            if job.gpus or (job.gpu_model and job.shape):
                self._ask_for_gpus(spec, job, namespace)
        except NoSuchModel as why:
            refusal = str(why)
        labels = labels_of(workload) | ({QUEUE_LABEL: job.queue} if job.queue else {})
        notes = {key: value for key, value in annotations_of(workload).items() if key not in _OWN_ANNOTATIONS}
        metadata = {"namespace": namespace, "labels": labels, "annotations": notes}
        recipe = Recipe(
            self._sim, {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}
        )
        recipe.refusal = refusal or recipe.refusal
        return recipe

    def _shape(self, name: str, namespace: str) -> tuple[Obj, Obj]:
        """The workload and its pod template. Its claim templates are copied to the job's namespace."""
        sim, drafted = self._sim, self._shapes[name]
        workload = self._play.stored(drafted)
        if drafted.ref.kind == "Pod":
            metadata = {"labels": labels_of(workload), "annotations": annotations_of(workload)}
            templates = [{"metadata": metadata, "spec": workload["spec"]}]
        else:
            templates = [each.template for each in pod_sets(workload, sim.objects)]
        if not templates or any(each["spec"] != templates[0]["spec"] for each in templates):
            raise InputError(f"a shape has one kind of pod, and {drafted.ref.title} does not", field="shape")
        library = sim.world.devices.library["ResourceClaimTemplate"]
        for use in templates[0]["spec"].get("resourceClaims") or ():
            claimed = (use.get("source") or use).get("resourceClaimTemplateName") or ""
            if (namespace, claimed) not in library and (found := library.get((namespace_of(workload), claimed))):
                sim.put(found | {"metadata": found["metadata"] | {"namespace": namespace}})
        return workload, templates[0]

    def _ask_for_gpus(self, spec: Obj, job: TraceJob, namespace: str) -> None:
        source, terms = self.gpus.find(job.gpu_model)
        if terms:
            _require(spec, terms)
        if not job.gpus or spec.get("resourceClaims"):  # a shape's claims say what it needs
            return
        self.asked_of.add(source)
        if source.by_claim:
            template = self.gpus.claim_template(source.name, job.gpus, namespace)
            self._sim.put(template)
            spec["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": template["metadata"]["name"]}]
        else:
            _request(spec, source.name, str(job.gpus), limit=True)
        if not job.shape:
            keys = {taint.get("key") or "" for taints, _ in self._sim.cluster.nodes.taint_groups for taint in taints}
            if marks := sorted(key for key in keys if key == source.name or key.endswith("/gpu")):
                spec["tolerations"] = [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in marks]


def _request(spec: Obj, resource: str, amount: str, limit: bool) -> None:
    """Of the first container. Any limit that it has follows, so that its QoS class stays."""
    container = spec["containers"][0]
    resources = container["resources"] = container.get("resources") or {}
    resources["requests"] = (resources.get("requests") or {}) | {resource: amount}
    if limit or dig(resources, "limits", resource):
        resources["limits"] = (resources.get("limits") or {}) | {resource: amount}


def _require(spec: Obj, alternatives: list[Obj]) -> None:
    """One of these node selector requirements must hold, beside what the pod requires already."""
    affinity = spec.get("affinity") or {}
    terms = dig(affinity, "nodeAffinity", REQUIRED, "nodeSelectorTerms") or [{}]
    both = [
        t | {"matchExpressions": [*(t.get("matchExpressions") or ()), each]} for t in terms for each in alternatives
    ]
    spec["affinity"] = affinity | {
        "nodeAffinity": (affinity.get("nodeAffinity") or {}) | {REQUIRED: {"nodeSelectorTerms": both}}
    }
