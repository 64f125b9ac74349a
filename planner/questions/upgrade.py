"""Can I upgrade a pool? Where its waves block, what they interrupt, and the surge that it needs."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

from msgspec import Meta

from planner.engine.drafts.playing import playing
from planner.engine.events import Wave
from planner.engine.results import Answer, Options, Pace, Progress
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.written import changes_object
from planner.questions.common import Params
from planner.questions.groups import members
from planner.questions.inputs import PLACING, Flag, Offered
from planner.questions.lose import simulate_steps
from planner.questions.record import Card, Names, Question, require
from planner.render.answer_text import answer_text
from planner.render.timelines import waves_table

_MOST_NODES = 10_000
_TRIED_IN_TURN = 4


class UpgradeParams(Params):
    pool: Annotated[
        str,
        Meta(min_length=1, max_length=317, description="The pool whose nodes are upgraded, in name order."),
        Flag("--pool", "NAME"),
        Offered("pools"),
    ]
    max_surge: Annotated[
        int,
        Meta(ge=0, le=_MOST_NODES, description="How many nodes of a wave get a new node before they are drained."),
        Flag("--max-surge", "NODES"),
    ] = 0
    max_unavailable: Annotated[
        Annotated[int, Meta(ge=0, le=_MOST_NODES)] | None,
        Meta(description="How many are drained and upgraded in place. Default: 1 with no surge, else 0."),
        Flag("--max-unavailable", "NODES"),
    ] = None


def _check(params: UpgradeParams, draft: list[Obj], names: Names) -> None:
    require(names, "pool", [params.pool])
    if params.max_unavailable == 0 and not params.max_surge:
        raise InputError("with no surge, at least one node must be unavailable", field="max_unavailable")


def upgrade(world: World, draft: list[Obj], params: UpgradeParams, options: Options, progress: Progress) -> Answer:
    nodes = members(world, "pool", [params.pool])

    def steps(surge: int, unavailable: int | None) -> list[Obj]:
        # With no surge some node has to be unavailable, so then the default applies.
        pace = {"maxSurge": surge, "maxUnavailable": unavailable if surge else unavailable or None}
        return [{"upgrade": {"nodes": nodes, **pace}}]

    answer = simulate_steps(world, draft, steps(params.max_surge, params.max_unavailable), options, progress)
    found = answer.upgrade
    assert found
    found.nodes = len(nodes)
    as_asked = found.status == "complete"

    @cache
    def completes(surge: int, unavailable: int | None = params.max_unavailable) -> bool:
        if (surge, unavailable) == (params.max_surge, params.max_unavailable):
            return as_asked
        changes = changes_object(steps(surge, unavailable))
        with playing(world, [*draft, changes], options, lambda *_: progress(1, f"Trying a surge of {surge:,}")) as play:
            play.sim.explaining = False
            play.run()
            return not any(wave.blocked for wave in play.sim.happened(Wave))

    least = found.least_surge = _least(completes, params.max_surge if as_asked else len(nodes))
    if least is not None and least != params.max_surge:
        surge = f"a surge of {counted(least, 'node')}" if least else "no surge"
        text = f"It also completes with {surge}" if as_asked else f"It completes with {surge}"
        text += f", but not of {least - 1:,}." if least > 1 else "."
        found.paces.append(Pace(text, least, params.max_unavailable if least else params.max_unavailable or None))
    if not as_asked and (params.max_unavailable or 0) > 1 and completes(params.max_surge, 1):
        found.paces.append(Pace("It completes with 1 node unavailable at a time.", params.max_surge, 1))
    if least is None:
        answer.summary += " No surge would let it complete."
    return answer


def _least(completes: Callable[[int], bool], most: int) -> int | None:
    """Small surges are each tried. Beyond them it halves, so that only the one just below is known to block."""
    if not completes(most) and not completes(1):
        return None
    for surge in range(min(most, _TRIED_IN_TURN) + 1):
        if completes(surge):
            return surge
    low, high = _TRIED_IN_TURN, most
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if completes(middle) else (middle, high)
    return high


QUESTION = Question(
    title="Can I upgrade a pool?",
    help="""Replace a pool's nodes in waves, and see where that blocks and which jobs it interrupts.

    It also finds the least surge with which it completes. Exits 1 if it is blocked, or leaves a pod stranded.""",
    params=UpgradeParams,
    options=(*PLACING, "strict", "no_scale_up", "prices", "gpu_totals"),
    check=_check,
    run=upgrade,
    answer=Answer,
    table=waves_table,
    text=answer_text,
    passes=lambda answer: answer.verdict == "fits",
    phrase=lambda params, _: f"Can I upgrade {params.pool}?",
    verdict_words={"fits": "completes", "does-not-fit": "runs into trouble"},
    card=Card(55, "In waves, and with what surge", "arrow-up", "Simulate the upgrade"),
)
