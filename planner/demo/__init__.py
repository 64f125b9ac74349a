"""The made-up sample fleet. Each of gpu, queues, edge and hub has `clusters() -> list[DemoCluster]`."""

from dataclasses import dataclass, field
from datetime import timedelta

from planner.kube.objects import Obj


@dataclass(frozen=True)
class DemoSnapshot:
    """A cluster's objects at one moment, `age` before the demo is loaded."""

    objects: list[Obj]
    age: timedelta = timedelta(0)


@dataclass(frozen=True)
class DemoScenario:
    """A prepared question. It is asked of its cluster's newest snapshot."""

    name: str
    description: str
    draft: str  # YAML; empty explains the snapshot's pending pods
    question: str = "simulate"
    params: Obj = field(default_factory=dict)


@dataclass(frozen=True)
class DemoShape:
    """A saved workload shape, for the cluster's headroom table."""

    name: str
    description: str
    draft: str


@dataclass(frozen=True)
class DemoCluster:
    """One made-up cluster, with its snapshots in any order."""

    name: str
    snapshots: list[DemoSnapshot]
    labels: dict[str, str] = field(default_factory=dict)
    scenarios: list[DemoScenario] = field(default_factory=list)
    shapes: list[DemoShape] = field(default_factory=list)
