"""What like jobs share. A template is admitted once, and every job's pods are renamed copies."""

from collections.abc import Hashable

from planner.engine.kueue.intake import SubmittedJob, submission_of
from planner.engine.kueue.jobs import JobKey, QuotaGrant
from planner.engine.kueue.steering import seats, steered
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, labels_of, namespace_of
from planner.kube.kinds.kueue import QUEUE_LABEL
from planner.kube.pods import Pod, shared_shape
from planner.kube.workloads import PodSet


class Recipe:
    def __init__(self, sim: Simulation, job: Obj) -> None:
        """`job` is a Job without a name or a size."""
        self._sim, self._job, self._template = sim, job, job["spec"]["template"]
        self.namespace = namespace_of(job)
        queueing = sim.gate.queueing
        self.local_queue = queueing.intake.queue_of(job) if queueing else None  # None where Kueue leaves it alone
        self.ignored_queue = labels_of(job).get(QUEUE_LABEL, "") if self.local_queue is None else ""
        metadata = (self._template.get("metadata") or {}) | {"name": "job", "namespace": self.namespace}
        entry = sim.admission.admit(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self._template["spec"]}
        )
        self.pod = entry.pod
        self.refusal = entry.refused[1] if entry.refused else ""
        self.unknown = bool(entry.refused and entry.refused[0] == "unknown")
        self._variants: dict[Hashable, Pod] = {}
        self._submissions: dict[int, SubmittedJob] = {}

    def submission(self, key: JobKey, size: int, priority: int | None) -> SubmittedJob:
        if size not in self._submissions:
            sets = [PodSet("", self._template, size)]
            self._submissions[size] = submission_of(key, self._job, self.local_queue or "", sets)
        return self._submissions[size]._replace(key=key, priority=priority)

    def with_priority(self, priority: int | None) -> Pod:
        """The pod of a job that has no queue."""
        if priority is None or priority == self.pod.shape.priority:
            return self.pod
        if priority not in self._variants:
            self._variants[priority] = self.pod.replace(
                shape=shared_shape(self.pod.shape.spec | {"priority": priority})
            )
        return self._variants[priority]

    def admitted(self, grant: QuotaGrant) -> tuple[Pod, ...]:
        """Each pod of a queued job, steered to what it was given."""
        assert self._sim.gate.queueing
        part, flavors, pods = grant.parts[0], self._sim.gate.queueing.kueue.setup.flavors, []
        given = tuple(part.flavors.values())
        for seat in seats(part):
            if (given, seat) not in self._variants:
                self._variants[given, seat] = steered(self.pod, part, flavors, seat)
            pods.append(self._variants[given, seat])
        return tuple(pods)
