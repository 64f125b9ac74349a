"""Kueue over one cluster's objects: the jobs that the snapshot holds, and what we cannot tell about them."""

from collections.abc import Iterator

from planner.engine.cluster.state import Cluster
from planner.engine.kueue.intake import Intake, SubmittedJob, submission_of
from planner.engine.kueue.jobs import JobKey, KueueJob
from planner.engine.kueue.queues import MULTI_CLUSTER, Setup
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.state import Kueue
from planner.engine.kueue.stored import seconds, stored_jobs
from planner.kube.kinds import KINDS, Obj, condition, dig, has_condition, labels_of, name_of, namespace_of
from planner.kube.kinds.kueue import KUEUE, QUEUE_LABEL, WORKLOAD
from planner.kube.objects import ObjectSet
from planner.kube.workloads import RECORDS, is_suspended, pod_sets

_OWN_KINDS = [kind.key for kind in KINDS.values() if kind.group.endswith(KUEUE)]
_ENDS = ("Complete", "Completed", "Succeeded", "Failed")
_OTHER_KINDS = ("Namespace", "PriorityClass", "LimitRange", "RuntimeClass", "DeviceClass", "ResourceClaimTemplate")
# A change to one of these may change what is admitted.
WATCHED = frozenset({*_OWN_KINDS, *_OTHER_KINDS} - {WORKLOAD})


def has_queues(objects: ObjectSet) -> bool:
    return any(objects.by_kind.get(kind) for kind in ("ClusterQueue", "LocalQueue", WORKLOAD))


class Queueing:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._journal = cluster, cluster.journal
        objects = cluster.objects
        setup = Setup(objects)
        self.intake = Intake(objects, setup)
        self._classes = dict(objects.by_kind.get("WorkloadPriorityClass", {}))
        stored = list(stored_jobs(objects, setup, self.intake, cluster.now))
        self.submissions = {each.job.key: each.submission for each in stored}
        self.unread = tuple(
            QueueReason("unread", kind if kind == WORKLOAD else f"Kueue's {kind} objects")
            for kind in objects.info.forbidden(*_OWN_KINDS)
        )
        waiting = [each.job for each in stored if not each.grant]
        if has_queues(objects) and not objects.by_kind.get(WORKLOAD):
            waiting += self._without_workloads(objects)
        self.kueue = Kueue(cluster, setup, waiting, [each.grant for each in stored if each.grant])
        # While an admitted job's pods are not ready, `blockAdmission` holds back all others.
        self.unready = [
            name_of(obj)
            for obj in (objects.of(WORKLOAD) if setup.settings.blocks_until_ready else ())
            if dig(obj, "status", "admission")
            and "True" not in (condition(obj, "PodsReady").get("status"), condition(obj, "Finished").get("status"))
        ]

    def submit(self, submission: SubmittedJob, like: KueueJob | None = None) -> KueueJob:
        """As a new job, or in the place in line that `like` has."""
        job = self.intake.job(submission, like.created if like else self.kueue.tick(), like.uid if like else "")
        self._journal.set(self.submissions, job.key, submission)
        self.kueue.submit(job)
        return job

    def refresh(self) -> None:
        """After a change to objects of the WATCHED kinds."""
        objects, kueue = self.cluster.objects, self.kueue
        setup = Setup(objects)
        self._journal.record(setattr, self, "intake", self.intake)
        self.intake = Intake(objects, setup)
        kueue.configure(setup)
        for job in [job for key, job in kueue.jobs.items() if key not in kueue.grants]:
            submission = self.submissions[job.key]
            priority_class = objects.get("WorkloadPriorityClass", submission.priority_class)
            if priority_class and priority_class is not self._classes.get(("", submission.priority_class)):
                submission = submission._replace(priority=None)
            now = self.intake.job(submission, job.created, job.uid)
            if (now.kind, now.held, now.doubts) != (job.kind, job.held, job.doubts):
                kueue.submit(now)

    def doubts(self, key: JobKey) -> list[QueueReason]:
        """What keeps us from being sure of a job's fate."""
        kueue = self.kueue
        job = kueue.jobs[key]
        grant = kueue.grants.get(key)
        setup = kueue.setup
        queue, kept_out = (setup.queues.get(grant.queue), None) if grant else setup.route(job)
        found = list(self.unread)
        if queue is None or kept_out:
            return found
        found += [*job.doubts, *setup.settings.doubts, *setup.doubts[queue.path[-1]]]
        if key in kueue.flapping:
            found.append(kueue.flapping[key])
        if not grant:
            return found
        if self.unready:
            found.append(QueueReason("blocked-on-ready", self.unready[0]))
        controllers = {check.name: check.controller for check in queue.checks}
        for name in grant.checks:
            controller = controllers.get(name, "")
            elsewhere = controller == MULTI_CLUSTER
            found.append(QueueReason("multi-cluster" if elsewhere else "check-pending", name, controller))
        return found

    def _without_workloads(self, objects: ObjectSet) -> list[KueueJob]:
        """A suspended job waits all the same. Which quota a running one holds, only its Workload says."""
        waiting = []
        running = any(dig(queue, "status", "reservingWorkloads") for queue in objects.of("ClusterQueue"))
        for key, obj, local_queue in self._labelled(objects):
            if is_suspended(obj):
                submission = self.submissions[key] = submission_of(key, obj, local_queue, pod_sets(obj, objects))
                waiting.append(self.intake.job(submission, seconds(dig(obj, "metadata", "creationTimestamp"))))
            else:
                running = True
        if running and QueueReason("unread", WORKLOAD) not in self.unread:
            self.unread += (QueueReason("unread", WORKLOAD),)
        return waiting

    def _labelled(self, objects: ObjectSet) -> Iterator[tuple[JobKey, Obj, str]]:
        for kind in RECORDS:
            if not (kind.workload and kind.workload.suspend):
                continue
            for obj in objects.of(kind.key):
                ended = has_condition(obj, *_ENDS)
                if QUEUE_LABEL in labels_of(obj) and not ended and (local_queue := self.intake.queue_of(obj)):
                    yield (kind.key, namespace_of(obj), name_of(obj)), obj, local_queue
