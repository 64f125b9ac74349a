"""What if I lose it? Remove or drain nodes, or fail devices, and see which pods move and which are stranded."""

from typing import Annotated

from msgspec import Meta

from planner.engine.results import Answer, Options, Progress
from planner.engine.wording import listed
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.written import changes_object
from planner.questions.common import Params
from planner.questions.groups import members
from planner.questions.inputs import PLACING, SELECTOR, Flag
from planner.questions.record import Card, Names, Question, require
from planner.questions.simulate import simulate
from planner.render.answer_table import answer_table
from planner.render.answer_text import answer_text

_Names = Annotated[list[Annotated[str, Meta(min_length=1, max_length=600)]], Meta(max_length=10_000)]


class LoseParams(Params):
    nodes: Annotated[_Names, Meta(description="A node, by name."), Flag("--node", "NAME")] = []
    pools: Annotated[_Names, Meta(description="Every node of a pool."), Flag("--pool", "NAME")] = []
    zones: Annotated[_Names, Meta(description="Every node of a zone."), Flag("--zone", "NAME")] = []
    selector: Annotated[dict[str, str], Meta(description="The nodes with all of these labels."), SELECTOR] = {}
    devices: Annotated[
        _Names, Meta(description="A DRA device that fails, as NODE/DEVICE."), Flag("--device", "NODE/DEVICE")
    ] = []
    drain: Annotated[bool, Meta(description="Drain rather than remove, so that PodDisruptionBudgets apply.")] = False

    @property
    def lost(self) -> list[str]:
        return [*self.nodes, *self.pools, *self.zones, *map("=".join, self.selector.items()), *self.devices]


def _check(params: LoseParams, draft: list[Obj], names: Names) -> None:
    if not params.lost and not any(obj.get("kind") == "Changes" for obj in draft):
        raise InputError("say what is lost: a node, a pool, a zone, a selector or a device")
    if not all(all(device.partition("/")) for device in params.devices):
        raise InputError("write NODE/DEVICE", field="devices")
    if not any(obj.get("kind") in ("Node", "Changes") for obj in draft):  # which may add the node
        require(names, "node", params.nodes)
    require(names, "pool", params.pools)
    require(names, "zone", params.zones)


def lose(world: World, draft: list[Obj], params: LoseParams, options: Options, progress: Progress) -> Answer:
    nodes = [*params.nodes, *members(world, "pool", params.pools), *members(world, "zone", params.zones)]
    failed = (device.split("/", 1) for device in params.devices)
    steps: list[Obj] = [{"failDevice": {"node": node, "device": device}} for node, device in failed]
    if nodes or params.selector:
        steps.append({"drain" if params.drain else "removeNodes": {"nodes": nodes, "selector": params.selector}})
    answer = simulate_steps(world, draft, steps, options, progress)
    if answer.pending_only:  # pods that were pending already are not the loss's doing
        answer.verdict, answer.pending_only = "fits", False
    return answer


def simulate_steps(world: World, draft: list[Obj], steps: list[Obj], options: Options, progress: Progress) -> Answer:
    """The draft, and then steps that were made from a question's parameters."""
    changes = [changes_object(steps)] if steps else []
    try:
        return simulate(world, [*draft, *changes], options, progress)
    except InputError as error:
        # Nobody wrote these steps, so there is no file or field to point at.
        raise (InputError(error.message) if getattr(error, "index", -1) == len(draft) else error) from None


QUESTION = Question(
    title="What if I lose it?",
    help="""Lose nodes or devices, and see which pods move and which are stranded.

    Exits 1 if a pod is stranded, or a PodDisruptionBudget blocks the drain.""",
    params=LoseParams,
    options=(*PLACING, "strict", "no_scale_up", "prices", "gpu_totals"),
    check=_check,
    run=lose,
    answer=Answer,
    table=answer_table,
    text=answer_text,
    passes=lambda answer: answer.verdict == "fits",
    phrase=lambda params, _: f"What if I {'drain' if params.drain else 'lose'} {listed(params.lost) or 'it'}?",
    verdict_words={"fits": "survives", "does-not-fit": "does not survive"},
    card=Card(40, "A node, pool, zone or device", "ban", "Simulate the change"),
)
