"""The cluster map's cells: each node as the snapshot has it, or as a run leaves it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from planner.engine.dra.results import AllocatedDevice
from planner.engine.results import Answer, PodResult
from planner.kube.kinds import HOSTNAME
from planner.survey.roster.results import Gpu, HoldingPod, NodeEntry, PodEntry


@dataclass(slots=True)
class Mark:
    """One GPU. A run adds the states `proposed`, and `freed` for one that it leaves wholly free."""

    state: str
    holders: list[HoldingPod]
    gpu: Gpu

    @property
    def is_free(self) -> bool:
        return self.state in ("free", "freed")


@dataclass(slots=True)
class Cell:
    node: NodeEntry
    state: str  # the node's, or `removed`
    marks: list[Mark]
    is_added: bool = False
    arriving: list[HoldingPod] = field(default_factory=list)
    leaving: int = 0
    rejected: int = 0

    @property
    def free(self) -> int | None:
        """Wholly free GPUs, or None where that is unknown."""
        states = [mark.state for mark in self.marks]
        return None if "unknown" in states else states.count("free") + states.count("freed")

    @property
    def holders(self) -> list[HoldingPod]:
        """One for each GPU that it holds. On a node without GPUs, the largest pod."""
        if self.marks:
            return [holder for mark in self.marks for holder in mark.holders]
        return self.arriving[:1] or ([self.node.tenant] if self.node.tenant else [])

    @property
    def change(self) -> str:
        is_altered = self.state != self.node.state
        if not (is_altered or self.is_added or self.arriving or self.leaving or self.rejected):
            return ""
        words = ["added"] if self.is_added else []
        if is_altered:
            words.append("uncordoned" if self.state == "ready" else self.state)
        counts = {"arriving": len(self.arriving), "leaving": self.leaving, "refused by the kubelet": self.rejected}
        return ", ".join(words + [f"{count} {what}" for what, count in counts.items() if count])


def cells_of(nodes: Iterable[NodeEntry]) -> list[Cell]:
    return [Cell(node, node.state, [Mark(gpu.state, gpu.holders, gpu) for gpu in node.gpus]) for node in nodes]


def gone_in(answer: Answer) -> set[str]:
    """The pods that leave their nodes."""
    displaced = (f"{pod.namespace}/{pod.name}" for pod in answer.pods if pod.previous_node)
    return {*answer.removed, *displaced, *(victim for pod in answer.pods for victim in pod.preempted)}


def cells_after(nodes: list[NodeEntry], pods: Iterable[PodEntry], answer: Answer) -> list[Cell]:
    cells = {cell.node.name: cell for cell in cells_of(nodes)}
    for name, like in answer.added_nodes.items():
        if like in cells:
            cells[name] = _copy(cells[like].node, name)
    for name, state in answer.node_states.items():
        if name in cells and (state != "ready" or cells[name].state != "not-ready"):
            cells[name].state = state
    gone = gone_in(answer)
    for name, count in Counter(pod.node for pod in pods if f"{pod.namespace}/{pod.name}" in gone).items():
        if name in cells:
            _leave(cells[name], gone, count)
    by_node = defaultdict(list)
    for pod in answer.pods:
        by_node[pod.node or ""].append(pod)
    for name in by_node.keys() & cells.keys():
        _arrive(cells[name], by_node[name])
    for claim in answer.claims:
        if claim.node in cells:
            holder = HoldingPod(claim.namespace, claim.name, f"ResourceClaim/{claim.name}")
            _take(cells[claim.node], claim.devices, holder)
    return list(cells.values())


def _copy(like: NodeEntry, name: str) -> Cell:
    gpus = [Gpu("free", gpu.model, [], gpu.devices) for gpu in like.gpus]
    labels = like.labels | {HOSTNAME: name}
    node = NodeEntry(name, like.pool, "ready", labels, 0, None, gpus, like.gpus_per_unit, [])
    return Cell(node, "ready", [Mark("free", [], gpu) for gpu in gpus], is_added=True)


def _leave(cell: Cell, gone: set[str], count: int) -> None:
    cell.leaving = count
    for mark in cell.marks:
        staying = [holder for holder in mark.holders if holder.full_name not in gone]
        if len(staying) < len(mark.holders):
            mark.holders = staying
            mark.state = mark.state if staying or mark.state == "unknown" else "freed"


def _arrive(cell: Cell, pods: list[PodResult]) -> None:
    cell.rejected = sum(pod.status == "rejected" for pod in pods)
    for pod in pods:
        if pod.status != "scheduled":
            continue
        holder = HoldingPod(pod.namespace, pod.name, pod.workload or f"Pod/{pod.name}")
        cell.arriving.append(holder)
        _take(cell, pod.devices, holder)
        amount = sum(count * cell.node.gpus_per_unit.get(name, 0) for name, count in pod.resources.items())
        # GPUs that a DRA driver offers as well are drawn as the driver's.
        by_plugin = [mark for mark in cell.marks if not mark.gpu.devices] or cell.marks
        usable = [mark for mark in by_plugin if mark.state not in ("unavailable", "unknown")]
        usable.sort(key=lambda mark: (not mark.is_free, mark.state == "allocated", len(mark.holders)))
        for mark in usable[: math.ceil(amount - 1e-9)]:
            mark.state, mark.holders = "proposed", [holder, *mark.holders]


def _take(cell: Cell, devices: list[AllocatedDevice], holder: HoldingPod) -> None:
    def key(name: str) -> object:
        parts = name.split("/")
        return (parts[0], parts[-1]) if cell.is_added else name  # an added node's pools have names of their own

    taken = {key(f"{each.driver}/{each.pool}/{each.device}") for each in devices if not each.admin}
    if taken:
        for mark in cell.marks:
            if not taken.isdisjoint(map(key, mark.gpu.devices)):
                mark.state, mark.holders = "proposed", [holder, *mark.holders]


def free_by_node(cells: Iterable[Cell]) -> Counter[int]:
    """How many schedulable GPU nodes have each number of GPUs wholly free."""
    counts = (cell.free for cell in cells if cell.marks and cell.state == "ready")
    return Counter(count for count in counts if count is not None)
