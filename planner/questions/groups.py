"""A World's nodes by name, pool or zone."""

from collections.abc import Collection

from planner.engine.world import World
from planner.kube.kinds import ZONE, Obj, labels_of, name_of
from planner.questions.record import Noun
from planner.survey.pools import node_pool


def _group_of(node: Obj, noun: Noun) -> str:
    if noun == "node":
        return name_of(node)
    return node_pool(labels_of(node)) if noun == "pool" else labels_of(node).get(ZONE, "")


def names_in(world: World, noun: Noun) -> set[str]:
    return {_group_of(node, noun) for node in world.cluster.objects.of("Node")}


def members(world: World, noun: Noun, wanted: Collection[str]) -> list[str]:
    """The nodes of these pools, or zones."""
    nodes = world.cluster.objects.of("Node") if wanted else ()
    return [name_of(node) for node in nodes if _group_of(node, noun) in wanted]
