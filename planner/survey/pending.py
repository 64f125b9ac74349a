"""Pending pods, grouped by their controller."""

from planner.kube.pods import Pod
from planner.survey.results import (
    PendingPods,
)

_PENDING_KEPT = 50


def pending_groups(pending: list[Pod]) -> list[PendingPods]:
    groups: dict[tuple[object, ...], list[Pod]] = {}
    for pod in sorted(pending, key=lambda pod: -pod.shape.priority):
        groups.setdefault((pod.namespace, pod.owner or pod.name), []).append(pod)
    return [
        PendingPods(
            namespace=first.namespace,
            name=first.name,
            count=1 + len(others),
            owner="/".join(first.owner or ()),
            since=str(first.metadata.get("creationTimestamp") or ""),
            requests=first.shape.requests,
            claims=[use.template or use.claim for use in first.claims],
            message=_scheduler_message(first),
        )
        for first, *others in list(groups.values())[:_PENDING_KEPT]
    ]


def _scheduler_message(pod: Pod) -> str:
    said = (c.get("message") for c in pod.status.get("conditions") or () if c.get("type") == "PodScheduled")
    return str(next(said, None) or "")[:500]
