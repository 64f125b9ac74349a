"""What a fleet simulation answers. The result holds its own explanation."""

from typing import Literal

import msgspec

# "frozen": the controller leaves the decisions as they are. "unstable": it would never stop changing them.
State = Literal["satisfied", "unsatisfied", "misconfigured", "frozen", "unstable", "unknown"]
Verdict = Literal["fits", "does-not-fit", "unknown"]


class Condition(msgspec.Struct):
    status: str
    reason: str
    message: str = ""


class ClusterGroup(msgspec.Struct):
    index: int
    name: str
    clusters: list[str]


class Drop(msgspec.Struct):
    """One cause, and every cluster that it ruled out."""

    reason: str
    clusters: list[str]


class Stage(msgspec.Struct):
    """One step of the funnel from all clusters to the chosen ones."""

    name: str  # all, sets, predicates, taints or ranking
    title: str
    remaining: int
    dropped: list[Drop] = []


class Prioritizer(msgspec.Struct):
    """A column of the score table. A cluster that is left out of `scores` scored 0."""

    name: str
    weight: int
    scores: dict[str, int]  # before weighting


class PlacementResult(msgspec.Struct):
    namespace: str
    name: str
    clusters: list[str]  # the settled decisions, by name
    groups: list[ClusterGroup]
    conditions: dict[str, Condition]
    scores: dict[str, int]  # weighted totals of the first pass, best first
    state: State
    summary: str
    drafted: bool = False
    wanted: int | None = None  # numberOfClusters
    previous: list[str] = []
    gained: list[str] = []
    lost: list[str] = []
    funnel: list[Stage] = []
    prioritizers: list[Prioritizer] = []
    warnings: list[str] = []

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class HubChange(msgspec.Struct):
    """What a draft does to one object of the hub."""

    action: Literal["add", "change", "delete"]
    kind: str
    name: str
    namespace: str = ""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.action} {self.kind} {self.key}"


class Route(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a change reaches a placement."""

    change: int  # an index into Impact.changes
    cluster_set: str = ""
    binding: str = ""  # "namespace/name"
    score: str = ""  # "cluster/name"

    def __str__(self) -> str:
        steps = {"score": self.score, "set": self.cluster_set, "binding": self.binding}
        return " → ".join(f"{noun} {name}" for noun, name in steps.items() if name) or "its decisions"


class Requeued(msgspec.Struct):
    namespace: str
    name: str
    through: list[Route]
    gained: list[str] = []
    lost: list[str] = []
    note: str = ""


class Latent(msgspec.Struct):
    """A placement that is not re-queued, but that would change the next time it is decided."""

    namespace: str
    name: str
    why: str
    gained: list[str] = []
    lost: list[str] = []


class Impact(msgspec.Struct):
    changes: list[HubChange] = []
    requeued: list[Requeued] = []
    drafted: list[Requeued] = []  # drafted Placements, against what they would get without the changes
    latent: list[Latent] = []
    untouched: int = 0  # placements that are neither drafted nor re-queued


class FleetAnswer(msgspec.Struct, kw_only=True):
    summary: str
    # "fits" when every drafted Placement is satisfied, and the changes leave no other Placement short of clusters.
    verdict: Verdict
    placements: list[PlacementResult] = []  # drafted ones in written order, then re-queued ones
    impact: Impact | None = None  # None when the draft holds only Placements, and they disturb no other
    warnings: list[str] = []
