"""Jobs: as many pods as the remaining completions need, until too many have failed."""

from planner.engine.admission.injection import SamplePod
from planner.engine.cluster.owners import parent_of
from planner.engine.controllers.base import interrupt
from planner.engine.controllers.pod_sets import PodSetsController
from planner.engine.controllers.restarts import restart_job_set
from planner.engine.events import Lost
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.reconciler import Vacancy
from planner.kube.kinds import Obj, dig, has_condition, with_field
from planner.kube.workloads import PodSet
from planner.kube.workloads.jobset import restart_after

_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_GROUP_API = "scheduling.k8s.io/v1alpha3"
_DEFAULT_BACKOFF_LIMIT = 6
_KILLED = {137, 143}  # the exit codes of a container that a signal ends


class JobController(PodSetsController):
    def sets(self, obj: Obj) -> list[PodSet]:
        done = dig(obj, "status", "succeeded") or 0
        completions = dig(obj, "spec", "completions")
        left: int | None
        if _has_ended(obj):
            left = 0
        elif completions is not None:
            left = max(completions - done, 0)
        else:  # in a work queue, the first pod to succeed means that no more are needed
            left = len(self.family.pods) if done else None
        return [
            each if left is None else each._replace(replicas=min(each.replicas, left)) for each in super().sets(obj)
        ]

    def entries(self, pod_set: PodSet, have: int, sample: SamplePod | None, gang: bool) -> list[Entry]:
        scheduling = dig(self.object, "spec", "scheduling")
        if scheduling and self.sim.cluster.version >= (1, 37):
            group = {"podGroupName": self._pod_group(scheduling, pod_set.replicas)}
            pod_set = pod_set._replace(template=with_field(pod_set.template, ("spec", "schedulingGroup"), group))
        return super().entries(pod_set, have, sample, gang)

    def _pod_group(self, scheduling: Obj, parallelism: int) -> str:
        """Make the PodGroup that `spec.scheduling` describes, or update the one that the Job's pods are in."""
        names = (dig(pod.shape.spec, "schedulingGroup", "podGroupName") for pod in self.family.pods.values())
        name = next(filter(None, names), self.ref.name)
        gang = dig(scheduling, "schedulingPolicy", "gang")
        if gang is not None:
            least = min(dig(gang, "minCount") or parallelism, parallelism)
            scheduling = with_field(scheduling, ("schedulingPolicy", "gang", "minCount"), least)
        metadata = {"name": name, "namespace": self.ref.namespace}
        self.sim.cluster.put({"apiVersion": _GROUP_API, "kind": "PodGroup", "metadata": metadata, "spec": scheduling})
        return name

    def lose(self, vacancy: Vacancy) -> None:
        interrupt(self.sim, vacancy)
        obj = self.object
        if obj is None and self.sim.objects.info.forbidden("Job"):
            vacancy.entry.refused = ("unknown", "the import could not list Jobs, so this one may be out of retries")
        elif obj is None:
            self.sim.note("job-unseen", self.ref.title)
        action = _action(obj, vacancy) if obj else "Ignore"
        if obj and action != "Ignore":
            obj = with_field(obj, ("status", "failed"), (dig(obj, "status", "failed") or 0) + 1)
            if self._applied is self.object:
                self._applied = obj
            self.sim.cluster.put(obj)
        if obj is None or action == "Ignore":
            self._make_again(vacancy)
        elif action == "FailJob" or _is_out_of_retries(obj):
            reason = "PodFailurePolicy" if action == "FailJob" else "BackoffLimitExceeded"
            self._restart_or_fail(vacancy, reason)
        elif _index_fails(obj, vacancy, action):
            self.sim.events.append(Lost(vacancy.entry, "job-failed"))
        else:
            self._make_again(vacancy)

    def _make_again(self, vacancy: Vacancy) -> None:
        doubt = vacancy.entry.refused
        entry = self.maker.replacement(vacancy, dig(self.object, "spec", "template"), None)
        entry.refused = doubt or entry.refused
        self.sim.create_pod(entry)

    def _restart_or_fail(self, vacancy: Vacancy, reason: str) -> None:
        parent = parent_of(self.object)
        if parent is None or parent.kind != "JobSet":
            self._fail(vacancy)
        elif (job_set := parent.find(self.sim.objects)) is None:
            why = f"its Job fails, and the snapshot lacks {parent.title}, which may restart"
            vacancy.entry.refused = ("unknown", why)
            self._make_again(vacancy)
        elif action := restart_after(job_set, vacancy.pod.labels, reason):
            restart_job_set(self.sim, vacancy, job_set, action)
        else:
            self._fail(vacancy)

    def _fail(self, vacancy: Vacancy) -> None:
        """A failed Job deletes its other pods, and a failed JobSet its other Jobs."""
        sim = self.sim
        parent = parent_of(self.object)
        sim.events.append(Lost(vacancy.entry, "job-failed"))
        failed = parent if parent and parent.kind == "JobSet" else self.ref
        sim.gate.ended(failed)
        if obj := failed.find(sim.objects):
            sim.cluster.put(with_field(obj, ("status", "conditions"), [{"type": "Failed", "status": "True"}]))
        for pod in sim.families.pods_under(failed):
            if pod.key in sim.objects.pods:
                node = sim.cluster.node_of(pod)
                earlier = sim.remove_pod(pod)
                entry = earlier or Entry(pod, "displaced", vacancy.entry.workload, node)
                entry.preempted_by, entry.blames = vacancy.entry.preempted_by, vacancy.entry.blames
                sim.events.append(Lost(entry, "job-failed"))


def _has_ended(job: Obj) -> bool:
    return has_condition(job, "Complete", "Failed")


def _is_out_of_retries(job: Obj) -> bool:
    limit = dig(job, "spec", "backoffLimit")
    if limit is None and dig(job, "spec", "backoffLimitPerIndex") is not None:
        return False
    return job["status"]["failed"] > (_DEFAULT_BACKOFF_LIMIT if limit is None else limit)


def _index_fails(job: Obj, vacancy: Vacancy, action: str) -> bool:
    limit = dig(job, "spec", "backoffLimitPerIndex")
    failures = vacancy.pod.annotations.get(_INDEX_FAILURES, "")
    return action == "FailIndex" or (limit is not None and (int(failures) if failures.isdecimal() else 0) >= limit)


def _action(job: Obj, vacancy: Vacancy) -> str:
    """What the Job's failure policy makes of the pod's end."""
    disrupted = vacancy.cause not in ("deleted", "device-failed")  # the others add the DisruptionTarget condition
    for rule in dig(job, "spec", "podFailurePolicy", "rules") or ():
        conditions = [(each.get("type"), each.get("status") or "True") for each in rule.get("onPodConditions") or ()]
        codes = rule.get("onExitCodes")
        by_code = codes and bool(_KILLED & set(codes.get("values") or ())) == (codes.get("operator") == "In")
        if (disrupted and ("DisruptionTarget", "True") in conditions) or (by_code and vacancy.cause != "node-lost"):
            return rule.get("action") or "Count"
    return "Count"
