"""Where Stowplan and a cluster agree, and where they do not."""

from typing import Literal, NamedTuple

import msgspec

from planner.engine.wording import counted

Topic = Literal["pending", "running", "budget", "queue"]
NOUNS: dict[Topic, str] = {
    "pending": "pending pod",
    "running": "running pod",
    "budget": "disruption budget",
    "queue": "queued job",
}


class Disagreement(msgspec.Struct, frozen=True, kw_only=True):
    topic: Topic
    namespace: str
    name: str
    cluster: str  # what the cluster says, as a sentence
    stowplan: str  # and what we would
    place: str = ""  # the node, or for a queued job its ClusterQueue

    @property
    def noun(self) -> str:
        return NOUNS[self.topic]

    def __str__(self) -> str:
        return f"The {self.noun} {self.namespace}/{self.name}: {self.cluster} {self.stowplan}"


class Check(NamedTuple):
    """One object, compared. Without a disagreement, it agrees."""

    topic: Topic
    disagreement: Disagreement | None = None


class Agreement(msgspec.Struct, kw_only=True):
    checked: int = 0
    disagreeing: int = 0
    by_topic: dict[Topic, int] = {}  # how many were checked
    disagreements: list[Disagreement] = []  # all of them, or in a stored report the first few

    @property
    def agreeing(self) -> int:
        return self.checked - self.disagreeing

    @property
    def scope(self) -> list[str]:
        return [counted(count, NOUNS[topic]) for topic, count in self.by_topic.items()]
