"""How many GPUs a node has and has free, whichever way they are offered, and what kind of node it is."""

from typing import NamedTuple

from planner.engine.world import World
from planner.kube.quantity import spoken
from planner.survey.pools import node_pool
from planner.survey.results import of_category
from planner.survey.stocks import gpu_models, gpu_stocks


class Gpus(NamedTuple):
    total: int
    used: float
    whole: int  # wholly free
    idle: float  # free, the unused parts of partitioned and shared GPUs included
    model: str


def gpus_on(world: World, row: int) -> Gpus:
    stocks = gpu_stocks(world, row)
    gpus = of_category(stocks, "gpu")
    idle = max(round(gpus.total - gpus.used - gpus.unavailable - gpus.unknown, 3), 0)
    return Gpus(gpus.total, gpus.used, gpus.free, idle, gpu_models(stocks))


def node_kind(world: World, row: int) -> str:
    """A name for a node's pool and hardware: its CPUs, memory and GPUs."""
    nodes = world.cluster.nodes
    gpus = gpus_on(world, row)
    parts = [spoken(name, int(nodes.allocatable(name)[row])) for name in ("cpu", "memory")]
    if gpus.total:
        parts.append(f"{gpus.total} × {gpus.model or 'GPU'}")
    return f"{node_pool(nodes.labels[row])} ({', '.join(parts)})"


def node_kinds(world: World) -> list[str]:
    return world.cluster.memo(node_kinds, lambda: [node_kind(world, row) for row in range(world.cluster.nodes.size)])
