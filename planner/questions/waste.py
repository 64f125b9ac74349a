"""What is wasted? GPUs that are free, but that none of the cluster's own workload shapes could use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import msgspec

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.explain import explain_claims
from planner.engine.drafts.playing import playing
from planner.engine.money import Bill
from planner.engine.results import Options, Progress
from planner.engine.scheduler.framework import Failure, Stop
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.placer import Placer
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube.accelerators.vendors import category_of
from planner.kube.kinds import Obj
from planner.questions.buying.costs import bill_for
from planner.questions.common import Judgement, Params
from planner.questions.gpu_shapes import GpuShape, gpu_shapes, lightest
from planner.questions.inputs import PLACING
from planner.questions.moves import FreedNode, as_draft, freeing_moves, rehearsed
from planner.questions.record import Card, Question
from planner.questions.stock import Gpus, gpus_on, node_kinds
from planner.render.answer import warnings_of
from planner.render.text import Table, shortened

# From the nearest miss to the furthest: a node is listed under the first that any shape meets there.
CAUSES = {
    "numa": "split across NUMA zones",
    "alignment": "no aligned NIC or peer device",
    "room": "no CPU or memory beside them",
    "fragments": "partition fragments",
    "too-few": "too few left for any shape",
    "unwanted": "no shape selects or tolerates them",
    "cordoned": "on a cordoned node",
}


class WastedNode(msgspec.Struct):
    node: str
    gpus: float


class Waste(msgspec.Struct):
    cause: str  # a key of CAUSES
    text: str
    gpus: float
    nodes: list[WastedNode]


class ShapeUse(msgspec.Struct):
    example: str
    pods: int
    gpus: int
    requests: dict[str, int]


class WasteAnswer(Judgement, kw_only=True):
    gpus: int = 0
    free: float = 0
    wasted: float = 0
    causes: list[Waste] = []
    shapes: list[ShapeUse] = []
    freed: list[FreedNode] = []
    draft: list[Obj] = []  # the moves, as steps to simulate
    bill: Bill | None = None  # with prices: what the freed nodes cost

    def table(self) -> Table:
        return ["node", "GPUs", "cause"], [[n.node, f"{n.gpus:g}", w.text] for w in self.causes for n in w.nodes]

    def details(self) -> Iterator[str]:
        moves: list[list[object]] = [[node.node, move.pod, move.to] for node in self.freed for move in node.moves]
        yield shortened(["to free", "move", "to"], moves)


def waste(world: World, draft: list[Obj], params: Params, options: Options, progress: Progress) -> WasteAnswer:
    # What the hardware could take is the question, so a node that would refuse a pod is passed over.
    with playing(world, draft, msgspec.structs.replace(options, topology_aware=True), progress) as play:
        sim, cluster = play.sim, play.sim.cluster
        sim.explaining = False
        sim.ignore_backlog()
        play.run()  # a drafted shape then counts as one of the cluster's
        placer = sim.placer
        placer.preempting = False
        every = {row: gpus_on(sim.world, row) for row in cluster.present.nonzero()[0].tolist()}
        gpus = {row: has for row, has in every.items() if has.total}
        free = _total(has.idle for has in gpus.values())
        answer = WasteAnswer(gpus=sum(has.total for has in gpus.values()), free=free)
        shapes = gpu_shapes(sim.world)
        answer.shapes = [ShapeUse(shape.example, shape.pods, shape.gpus, shape.pod.shape.requests) for shape in shapes]
        answer.warnings = warnings_of(sim, [])
        answer.assumptions.append(
            "Each node was filled with copies of the cluster's own GPU pods; what is left is waste."
        )
        hidden = (
            cluster.objects.info.forbidden("Pod", "ResourceClaim", "ResourceSlice") or sim.world.devices.unaccounted
        )
        if gpus and shapes and not hidden:
            filling = _Filling(placer, lightest(shapes), progress)
            left = filling.leftovers({row: has for row, has in gpus.items() if has.idle})
            answer.causes = _grouped(left, cluster.nodes.names)
            answer.wasted = _total(found.gpus for found in answer.causes)
            answer.freed = freeing_moves(placer, gpus, filling.can_use, progress)
        nodes = cluster.nodes
        empty = [nodes.names[row] for row, has in gpus.items() if not (has.used or cluster.cordoned[row])]
    answer.freed = rehearsed(world, draft, answer.freed, empty, options, progress)
    answer.draft = as_draft(answer.freed, empty)
    answer.bill = bill_for(options.prices, nodes, [(each.node, "freed") for each in answer.freed])
    _summarize(answer, bool(hidden))
    return answer


class _Filling:
    def __init__(self, placer: Placer, shapes: list[GpuShape], progress: Progress) -> None:
        self.placer = placer
        self.world = placer.world
        self.nodes = placer.cluster.nodes
        self.progress = progress
        self.shapes, self._numbers = shapes, count()
        for template in (template for shape in shapes for template in shape.templates):
            self.world.devices.put(template)

    def leftovers(self, idle: dict[int, Gpus]) -> dict[int, tuple[float, str]]:
        """Small shapes first suit most nodes, and large or lean ones first the rest. Each keeps its best result."""
        best: dict[int, tuple[float, str]] = {row: (has.idle + 1, "") for row, has in idle.items()}
        by_memory = sorted(self.shapes, key=lambda shape: shape.pod.shape.requests.get("memory", 0) / shape.gpus)
        for order in (self.shapes, sorted(self.shapes, key=lambda shape: -shape.gpus), by_memory):
            with self.world.journal.fork():
                left = self._fill(order, {row: idle[row] for row in best})
                causes = self._causes(left)
            best = {
                row: min(best[row], (has.idle, causes[row]), key=lambda result: result[0]) for row, has in left.items()
            }
        return best

    def can_use(self, row: int) -> bool:
        node = self.nodes.named([self.nodes.names[row]])
        with self.world.journal.fork():
            return any(self.placer.place(Entry(shape.pod), node).placed for shape in self.shapes)

    def _fill(self, order: list[GpuShape], left: dict[int, Gpus]) -> dict[int, Gpus]:
        for position, shape in enumerate(order):
            allowed = self._mask(left)
            filled = set()
            while allowed.any():
                self.progress(0.8 * position / len(order), f"Filling nodes with pods like {shape.example}")
                outcome = self.placer.place(Entry(shape.pod.replace(name=f"copy/{next(self._numbers)}")), allowed)
                if not outcome.placed or outcome.node is None:
                    break
                filled.add(self.nodes.row_of[outcome.node])
            left = left | {row: gpus_on(self.world, row) for row in filled}
            left = {row: has for row, has in left.items() if has.idle}
        return left

    def _mask(self, rows: dict[int, Gpus]) -> Mask:
        mask = self.nodes.none()
        mask[list(rows)] = True
        return mask

    def _causes(self, left: dict[int, Gpus]) -> dict[int, str]:
        if not left:
            return {}
        scheduler, cordoned = self.placer.scheduler, self.placer.cluster.cordoned
        seen = {row: {"cordoned" if cordoned[row] else "unwanted"} for row in left}
        for shape in self.shapes:
            try:
                refusals = scheduler.refusals(scheduler.filter(shape.pod, self._mask(left)))
            except Stop:
                continue
            alike: dict[tuple[str, Gpus], str] = {}
            for plugin, failure, _ in refusals:
                for row in failure.nodes.nonzero()[0].tolist():
                    if plugin != "DynamicResources":
                        seen[row].add(self._cause(failure, shape, row, left[row]))
                        continue
                    key = (node_kinds(self.world)[row], left[row])
                    if key not in alike:
                        alike[key] = self._device_cause(shape, row, left[row])
                    seen[row].add(alike[key])
        return {row: next(cause for cause in CAUSES if cause in causes) for row, causes in seen.items()}

    def _cause(self, failure: Failure, shape: GpuShape, row: int, has: Gpus) -> str:
        if failure.code == "numa":
            return "numa"
        if failure.code != "resource":
            return ""
        if any(n > self.nodes.allocatable(name)[row] for name, n in shape.pod.shape.requests.items()):
            return ""  # the shape is not for this kind of node
        if has.whole < shape.gpus and (has.whole or not shape.templates):
            return "too-few" if has.whole else "fragments"
        return "alignment" if category_of(failure.subject) == "nic" else "room"

    def _device_cause(self, shape: GpuShape, row: int, has: Gpus) -> str:
        found = explain_claims(self.world.devices, shape.pod, self.nodes.named([self.nodes.names[row]]))
        if found.constraints:
            return "alignment"
        if not has.whole:
            return "fragments"
        if has.whole < shape.gpus:
            return "too-few"
        # Enough GPUs are free: either they are not the ones that it selects, or its other devices are gone.
        served = [funnel.most_on_a_node >= (funnel.wanted or 1) for funnel in found.funnels]
        return "alignment" if any(served) and len(served) > 1 else "unwanted"


def _grouped(left: dict[int, tuple[float, str]], names: list[str]) -> list[Waste]:
    nodes: defaultdict[str, list[WastedNode]] = defaultdict(list)
    for row, (gpus, cause) in sorted(left.items(), key=lambda item: (-item[1][0], item[0])):
        nodes[cause].append(WastedNode(names[row], gpus))
    found = [Waste(cause, CAUSES[cause], _total(node.gpus for node in each), each) for cause, each in nodes.items()]
    return sorted(found, key=lambda group: -group.gpus)


def _total(gpus: Iterable[float]) -> float:
    return round(sum(gpus), 2)


def _summarize(answer: WasteAnswer, hidden: bool) -> None:
    if not answer.gpus and not hidden:
        answer.summary = "The cluster has no GPUs."
    elif hidden or not answer.shapes:
        cause = (
            "the import could not read what is in use" if hidden else "no pod asks for one, so no shape can be tried"
        )
        answer.verdict, answer.summary = "unknown", f"Which GPUs are wasted is unknown: {cause}."
    elif answer.causes:
        causes = "; ".join(f"{found.gpus:,g} {found.text}" for found in answer.causes[:3])
        answer.verdict = "does-not-fit"
        answer.summary = (
            f"{answer.wasted:,g} of {answer.free:,g} free GPUs cannot be used by the cluster's workloads ({causes})."
        )
    else:
        answer.summary = f"No GPU is wasted: the cluster's own workloads could use all {answer.free:,g} that are free."
    if answer.freed:
        moves = counted(sum(len(node.moves) for node in answer.freed), "move")
        answer.summary += f" {moves} would free every GPU on {counted(len(answer.freed), 'node')}."
        if answer.bill:
            answer.summary += f" {answer.bill.text}"


QUESTION = Question(
    title="What is wasted?",
    help="""Find the free GPUs that none of the cluster's own workloads could use.

    It gives the cause for each, and moves that would free whole nodes. Exits 1 if any is wasted.""",
    options=(*PLACING, "prices"),
    run=waste,
    answer=WasteAnswer,
    verdict_words={"fits": "no waste", "does-not-fit": "some waste"},
    card=Card(60, "Free GPUs of no use", "trash", "Find the waste"),
)
