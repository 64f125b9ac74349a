"""An answer as a table, for the CSV downloads."""

from collections.abc import Iterator

from planner.engine.results import Answer, ClaimResult, PodResult
from planner.render.text import Table

_HEADER = ("kind", "namespace", "name", "workload", "status", "node", "devices", "cpus", "preempted", "why")


def answer_table(answer: Answer) -> Table:
    return list(_HEADER), [list(row) for row in _rows(answer)]


def _rows(answer: Answer) -> Iterator[tuple[str, ...]]:
    """A row for each pod, claim without a pod, and Placement, whose `node` column holds its clusters."""
    for pod in answer.pods:
        grants = pod.admission.containers.values() if pod.admission else ()
        devices = [*_claimed(pod), *(f"{resource}={count}" for resource, count in pod.resources.items())]
        yield (
            *("Pod", pod.namespace, pod.name, pod.workload, pod.status, pod.node or ""),
            " ".join(devices),
            " ".join(str(cpu) for grant in grants for cpu in grant.cpus),
            " ".join(pod.preempted),
            why(answer, pod),
        )
    for claim in answer.claims:
        place = (claim.status, claim.node or "", " ".join(_claimed(claim)))
        yield ("ResourceClaim", claim.namespace, claim.name, "", *place, "", "", why(answer, claim))
    for placement in answer.placements:
        chosen = (placement.state, " ".join(placement.clusters), "")
        yield ("Placement", placement.namespace, placement.name, "", *chosen, "", "", placement.summary)


def why(answer: Answer, item: PodResult | ClaimResult) -> str:
    if isinstance(item, PodResult) and item.stuck:
        return f"It would never start: {item.stuck}."
    return item.message if item.explanation is None else answer.explanations[item.explanation].summary


def _claimed(item: PodResult | ClaimResult) -> list[str]:
    return [f"{device.driver}/{device.pool}/{device.device}" for device in item.devices]
