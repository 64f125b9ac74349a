"""What each PodDisruptionBudget allows, worked out from its spec and its pods, against its controller's figure."""

from collections.abc import Collection, Iterator

from planner.engine.admission.eviction import allowance_by_spec
from planner.engine.verify.results import Check, Disagreement
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube.kinds import Obj, dig, name_of


def check_budgets(world: World, namespaces: Collection[str] | None = None) -> Iterator[Check]:
    """It reads only the snapshot, so a simulation may be under way."""
    for (namespace, _), obj in world.snapshot.by_kind.get("PodDisruptionBudget", {}).items():
        wanted = namespaces is None or namespace in namespaces
        if wanted and _is_current(obj) and (ours := allowance_by_spec(world, obj)):
            allowed, healthy, desired = obj["status"].get("disruptionsAllowed") or 0, *ours
            disagreement = Disagreement(
                topic="budget",
                namespace=namespace,
                name=name_of(obj),
                cluster=f"Its controller allows {counted(allowed, 'disruption')}.",
                stowplan=f"Stowplan finds {counted(healthy, 'healthy pod')}, of which {desired:,} must stay.",
            )
            yield Check("budget", None if allowed == max(healthy - desired, 0) else disagreement)


def _is_current(budget: Obj) -> bool:
    """Whether a controller has written its status, for this spec, and with no eviction under way."""
    status = budget.get("status") or {}
    seen = status.get("observedGeneration")
    behind = seen is not None and seen != (dig(budget, "metadata", "generation") or seen)
    written = any(each.get("type") == "DisruptionAllowed" for each in status.get("conditions") or ())
    return written and not (behind or status.get("disruptedPods"))
