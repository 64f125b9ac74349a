"""Which PodDisruptionBudgets would hold up a drain."""

from collections import defaultdict

from planner.engine.results import BlockedEviction
from planner.engine.scheduler.budgets import Budget, Budgets
from planner.engine.wording import counted
from planner.kube.objects import Key
from planner.kube.pods import Pod


def blocked_evictions(budgets: Budgets, evicted: list[Pod], stranded: set[Key]) -> list[BlockedEviction]:
    """A drain evicts as many as a budget allows and waits for their replacements, so only a lasting lack blocks it."""
    covered: defaultdict[Budget, list[Pod]] = defaultdict(list)
    for pod in evicted:
        for budget in budgets.covering(pod) if pod.ready else ():
            covered[budget].append(pod)
    blocked = []
    for budget, pods in covered.items():
        lost = sum(pod.key in stranded or not pod.owner for pod in pods)
        if any(len(budgets.covering(pod)) > 1 for pod in pods):
            message = "Another budget covers the same pods, and the API server refuses to evict a pod that two cover."
        elif budget.allowed <= 0:
            message = f"It allows no disruption, so {counted(len(pods), 'pod')} cannot be evicted."
        elif len(pods) > budget.allowed <= lost:
            message = (
                f"It allows {counted(budget.allowed, 'disruption')} at a time, and {lost} of its {len(pods)} pods "
                f"would not come back, so the drain {'would' if lost > budget.allowed else 'may'} stall."
            )
        else:
            continue
        blocked.append(BlockedEviction(budget.name, budget.allowed, [pod.full_name for pod in pods], message))
    return blocked
