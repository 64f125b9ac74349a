"""An answer that rests on something which the cluster is known to judge otherwise says so."""

from planner.engine.results import Answer
from planner.engine.verify.budgets import check_budgets
from planner.engine.verify.checks import compare_with_cluster
from planner.engine.verify.results import Disagreement
from planner.engine.world import World

_MOST_NAMED = 3


def known_disagreements(world: World) -> list[Disagreement]:
    return world.cluster.memo(known_disagreements, lambda: compare_with_cluster(world, quick=True).disagreements)


def warnings_about(world: World, known: list[Disagreement], answer: object) -> list[str]:
    """Answers other than a simulation's try the whole cluster, and so touch everything."""
    touched = _touched(known, answer) if known and isinstance(answer, Answer) else known
    touched = [*touched, *(found for _, found in check_budgets(world, _draining(answer)) if found)]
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
    return [each for each in known if each.place in nodes or (each.topic != "running" and each.namespace in namespaces)]


def _draining(answer: object) -> set[str] | None:
    """The namespaces whose budgets the answer may rest on. None for all."""
    if not isinstance(answer, Answer):
        return None if getattr(answer, "mode", "") == "drain" else set()
    blocked = {each.budget.partition("/")[0] for each in answer.blocked_evictions}
    return blocked | {pod.namespace for pod in answer.pods if pod.previous_node}
