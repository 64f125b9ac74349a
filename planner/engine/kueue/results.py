"""What answers say of queues and queued jobs. Encoded as JSON, these are the stable shapes that scripts read."""

from typing import Literal

import msgspec


class PodSetResult(msgspec.Struct, omit_defaults=True):
    count: int
    flavors: dict[str, str]  # by resource
    domains: dict[str, int] | None = None  # pods by topology domain


class Obstacle(msgspec.Struct, omit_defaults=True):
    code: str
    text: str
    flavor: str = ""  # this and the next two are set where quota is short
    resource: str = ""
    short_by: str = ""  # a quantity


class Borrower(msgspec.Struct):
    cluster_queue: str
    flavor: str
    resource: str
    amount: str  # a quantity


class QuotaRise(msgspec.Struct):
    cluster_queue: str
    flavor: str
    resource: str
    amount: str  # a quantity


class RemedyResult(msgspec.Struct, omit_defaults=True):
    """A change that was simulated, and admitted the job."""

    code: str
    text: str
    more: list[QuotaRise] = []
    evicts: list[str] = []


class WorkloadResult(msgspec.Struct, omit_defaults=True):
    namespace: str
    name: str
    kind: str
    status: Literal["admitted", "waiting", "unknown", "ended"]  # ended: evicted, with nothing to make its pods again
    preempted: list[str]  # the jobs that it evicted
    local_queue: str = ""
    cluster_queue: str = ""
    priority: int = 0
    pods: int = 0
    requests: dict[str, str] = {}  # quantities, for all its pods
    drafted: bool = False
    since: str = ""  # when it joined the queue, for a job of the snapshot
    pod_sets: dict[str, PodSetResult] = {}
    evicted: str = ""  # why it lost its quota in this run
    evicted_by: str = ""
    unplaced: int = 0  # of an admitted job's pods, those that do not run
    unplaced_cause: str = ""  # where that is not for want of a node: a clause that follows a plural subject
    position: int = 0  # in its line, from 1
    line: int = 0
    summary: str = ""
    reasons: list[Obstacle] = []
    borrowers: list[Borrower] = []
    remedies: list[RemedyResult] | None = None  # None where none was looked for

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.name}"


class QuotaUse(msgspec.Struct, omit_defaults=True):
    """Amounts are in millicores for CPU, and otherwise in whole units. A cohort's cover all that is below it."""

    flavor: str
    resource: str
    nominal: int
    used: int
    borrowed: int
    lent: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class QueueResult(msgspec.Struct, omit_defaults=True):
    name: str
    kind: Literal["Cohort", "ClusterQueue"]
    depth: int
    admitted: int
    waiting: int
    parent: str = ""
    quotas: list[QuotaUse] = []
    editable: bool = False  # it is an object with quotas of its own
    strict: bool = False
    share: float | None = None  # under fair sharing, in thousandths; None too where its weight is zero
    inactive: str = ""  # why it admits nothing
