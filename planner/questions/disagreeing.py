"""An answer that rests on something which the cluster is known to judge otherwise says so."""

from planner.engine.results import Answer
from planner.engine.verify.checks import compare_with_cluster
from planner.engine.verify.results import Disagreement
from planner.engine.world import World

_MOST_NAMED = 3


def known_disagreements(world: World) -> list[Disagreement]:
    return world.cluster.memo(known_disagreements, lambda: compare_with_cluster(world, quick=True).disagreements)


def warnings_about(known: list[Disagreement], answer: object) -> list[str]:
    """Answers other than a simulation's try the whole cluster, and so touch everything."""
    touched = _touched(known, answer) if known and isinstance(answer, Answer) else known
    told = [
        f"This cluster disagrees with Stowplan, so the answer may be wrong. {each}" for each in touched[:_MOST_NAMED]
    ]
    if more := len(touched) - len(told):
        told.append(f"It touches {more:,} more disagreements with the cluster, which verify lists.")
    return told


def _touched(known: list[Disagreement], answer: Answer) -> list[Disagreement]:
    """What refused one pod may refuse others on the same node, or in the same namespace."""
    namespaces = {pod.namespace for pod in answer.pods}
    nodes = {node for pod in answer.pods for node in (pod.node, pod.previous_node) if node}
    moved = {pod.namespace for pod in answer.pods if pod.previous_node}
    moved |= {blocked.budget.partition("/")[0] for blocked in answer.blocked_evictions}

    def touches(each: Disagreement) -> bool:
        if each.topic == "budget":
            return each.namespace in moved
        return each.place in nodes or (each.topic != "running" and each.namespace in namespaces)

    return list(filter(touches, known))
