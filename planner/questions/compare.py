"""Two simulations side by side: what each achieves, and which pods and Placements fare differently."""

from collections import Counter
from typing import Literal, get_args

import msgspec

from planner.engine.results import Answer, ClaimResult, PodResult
from planner.engine.wording import capitalised, counted

# From the first answer to the second, most important first.
Shift = Literal["lost", "gained", "other-status", "moved", "other-devices", "only-first", "only-second"]


class Side(msgspec.Struct):
    summary: str
    verdict: str
    placed: int
    unplaced: int
    nodes: int  # that received a pod
    most_on_a_node: int
    devices: int
    preempted: int
    empty_nodes: int | None = None  # that it leaves


class PodPlace(msgspec.Struct, gc=False):
    status: str
    node: str | None
    devices: list[str]  # "driver/pool/device"


class Difference(msgspec.Struct, gc=False):
    kind: str  # Pod, or ResourceClaim for one that no pod uses
    namespace: str
    name: str
    change: Shift
    first: PodPlace | None
    second: PodPlace | None


class NodeLoad(msgspec.Struct, gc=False):
    """How many of each answer's pods a node received."""

    node: str
    first: int
    second: int


class PlacementDifference(msgspec.Struct):
    namespace: str
    name: str
    first: list[str] | None
    second: list[str] | None


class Comparison(msgspec.Struct):
    summary: str
    first: Side
    second: Side
    same: int  # pods and claims with the same outcome in both
    differences: list[Difference]
    nodes: list[NodeLoad]  # the fullest first
    placements: list[PlacementDifference]


def compare(first: Answer, second: Answer, names: tuple[str, str] = ("the first run", "the second run")) -> Comparison:
    """Pods are paired by namespace and name. `names` are what the summary calls the two."""
    before, after = _outcomes(first), _outcomes(second)
    keys = before | after
    differences = [
        Difference(*key, _change(before.get(key), after.get(key)), before.get(key), after.get(key))
        for key in keys
        if before.get(key) != after.get(key)
    ]
    rank = {change: position for position, change in enumerate(get_args(Shift))}
    differences.sort(key=lambda difference: rank[difference.change])
    loads = _loads(first), _loads(second)
    nodes = [NodeLoad(node, loads[0][node], loads[1][node]) for node in loads[0] | loads[1]]
    nodes.sort(key=lambda load: (-max(load.first, load.second), load.node))
    sides = (side(first), side(second))
    placements = _placements(first, second)
    summary = _summary(sides, names, differences, placements)
    return Comparison(summary, *sides, len(keys) - len(differences), differences, nodes, placements)


def side(answer: Answer) -> Side:
    """One answer's totals. A pod that its kubelet rejects is not placed."""
    placed = [pod for pod in answer.pods if pod.status == "scheduled"]
    loads = _loads(answer)
    claimed = {(d.driver, d.pool, d.device) for pod in placed for d in pod.devices if not d.admin}
    return Side(
        summary=answer.summary,
        verdict=answer.verdict,
        placed=len(placed),
        unplaced=len(answer.pods) - len(placed),
        nodes=len(loads),
        most_on_a_node=max(loads.values(), default=0),
        devices=len(claimed) + sum(sum(pod.resources.values()) for pod in placed),
        preempted=sum(len(pod.preempted) for pod in answer.pods),
        empty_nodes=answer.empty_nodes,
    )


def _loads(answer: Answer) -> Counter[str]:
    return Counter(pod.node for pod in answer.pods if pod.status == "scheduled" and pod.node)


def _outcomes(answer: Answer) -> dict[tuple[str, str, str], PodPlace]:
    def outcome(item: PodResult | ClaimResult) -> PodPlace:
        return PodPlace(item.status, item.node, sorted(f"{d.driver}/{d.pool}/{d.device}" for d in item.devices))

    pods = {("Pod", pod.namespace, pod.name): outcome(pod) for pod in answer.pods}
    return pods | {("ResourceClaim", claim.namespace, claim.name): outcome(claim) for claim in answer.claims}


def _change(first: PodPlace | None, second: PodPlace | None) -> Shift:
    if first is None or second is None:
        return "only-second" if first is None else "only-first"
    if first.status == second.status:
        return "moved" if first.node != second.node else "other-devices"
    # Unknown is neither a gain nor a loss.
    if "unknown" in (first.status, second.status) or "scheduled" not in (first.status, second.status):
        return "other-status"
    return "lost" if first.status == "scheduled" else "gained"


def _placements(first: Answer, second: Answer) -> list[PlacementDifference]:
    before, after = ({(p.namespace, p.name): p.clusters for p in answer.placements} for answer in (first, second))
    return [
        PlacementDifference(*key, before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def _summary(
    sides: tuple[Side, Side], names: tuple[str, str], differences: list[Difference], moved: list[PlacementDifference]
) -> str:
    first, second = sides
    if first.placed != second.placed:
        best = int(second.placed > first.placed)
        more, fewer = sides[best].placed, sides[1 - best].placed
        text = f"{names[best]} places {counted(more, 'pod')}; {names[1 - best]} places {fewer:,}."
    elif first.empty_nodes is not None and second.empty_nodes is not None and first.empty_nodes != second.empty_nodes:
        best = int(second.empty_nodes > first.empty_nodes)
        most, fewest = sorted((first.empty_nodes, second.empty_nodes), reverse=True)
        text = (
            f"both place {counted(first.placed, 'pod')}; "
            f"{names[best]} leaves {counted(most, 'node')} empty and {names[1 - best]} {fewest or 'none'}."
        )
    elif differences:
        text = f"both place {counted(first.placed, 'pod')}, with a different outcome for {len(differences):,}."
    elif moved:
        text = f"the chosen clusters differ for {counted(len(moved), 'Placement')}."
    else:
        text = "both place everything the same way."
    if "unknown" in (first.verdict, second.verdict):
        text += " Part of the answer is unknown."
    return capitalised(text)
