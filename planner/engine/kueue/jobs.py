"""A queued job as Kueue sees it, and what it is given on admission. All of these are immutable."""

from typing import Literal, NamedTuple

from planner.engine.kueue.quota import Usage
from planner.engine.kueue.reasons import QueueReason
from planner.kube.kinds import Obj
from planner.kube.requests import Amounts

JobKey = tuple[str, str, str]  # kind, namespace and name
Domain = tuple[str, ...]  # a value for each level of a topology, or only a hostname

# Times are in seconds. Those of a simulation count on from here.
AFTER_ANY_SNAPSHOT = 10**12


class TopologyRequest(NamedTuple):
    style: Literal["required", "preferred", "unconstrained"]
    level: str = ""
    slices: tuple[tuple[str, int], ...] = ()  # level and size, outermost first
    group: str = ""  # pairs a leader with its workers


class PodKind:
    """What admission reads of a pod template. Equal ones are one object."""

    def __init__(self, requests: Amounts, charged: Amounts, placement: Obj, topology: TopologyRequest | None) -> None:
        self.requests = requests  # of a node
        self.charged = charged  # against quota
        self.placement = placement  # a pod spec with only its nodeSelector, node affinity and tolerations
        self.topology = topology


class JobPart(NamedTuple):
    """One of a job's pod sets."""

    name: str
    pods: PodKind
    size: int
    least: int  # below `size` where it may start with fewer pods


class KueueJob:
    __slots__ = ("created", "doubts", "held", "key", "kind", "local_queue", "parts", "priority", "rank", "uid")

    def __init__(
        self,
        key: JobKey,
        local_queue: str,
        priority: int,
        parts: tuple[JobPart, ...],
        created: int,
        uid: str = "",
        held: QueueReason | None = None,
        doubts: tuple[QueueReason, ...] = (),
    ) -> None:
        self.key = key
        self.local_queue = local_queue
        self.priority = priority
        self.parts = parts
        self.created = created
        self.uid = uid
        self.held = held
        self.doubts = doubts
        self.rank = (-priority, created, uid, key)  # its order in a line
        self.kind = (priority, parts)  # jobs of one kind fare alike in one queue

    def __lt__(self, other: "KueueJob") -> bool:
        return self.rank < other.rank

    @property
    def namespace(self) -> str:
        return self.key[1]

    @property
    def pods(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def full_name(self) -> str:
        return f"{self.key[1]}/{self.key[2]}"


class Placed(NamedTuple):
    """Where topology-aware scheduling put a pod set."""

    flavor: str
    levels: tuple[str, ...]
    domains: dict[Domain, int]


class PartGrant(NamedTuple):
    name: str
    pods: PodKind
    size: int
    flavors: dict[str, str]  # by resource
    placed: Placed | None = None


class QuotaGrant(NamedTuple):
    """The quota that a job holds."""

    job: KueueJob
    queue: str
    parts: tuple[PartGrant, ...]
    usage: Usage
    since: int
    checks: tuple[str, ...] = ()  # admission checks that have yet to pass


def eviction_order(grant: QuotaGrant) -> tuple[int, int, str, JobKey]:
    """The lowest priority goes first, then the one that has run the shortest."""
    job = grant.job
    return job.priority, -grant.since, job.uid, job.key
