"""The questions that can be asked of a World, by name. A new one is a module here and a line in QUESTIONS."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from planner.engine.results import Answer, Options, Progress, no_progress
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import convert
from planner.questions import domains, fit, size, sweep, waste
from planner.questions.common import Params, Table
from planner.questions.simulate import simulate


class Question(NamedTuple):
    """Every answer is a msgspec Struct with at least `summary`, `verdict` and `warnings`."""

    title: str
    params: type[msgspec.Struct]
    answer: type[msgspec.Struct]
    run: Callable[[World, list[Obj], Any, Options, Progress], Any]


def _simulate(world: World, draft: list[Obj], params: Params, options: Options, progress: Progress) -> Answer:
    return simulate(world, draft, options, progress)


QUESTIONS: dict[str, Question] = {
    "simulate": Question("Does it fit?", Params, Answer, _simulate),
    "fit": Question("How many more fit?", fit.FitParams, fit.FitAnswer, fit.fit),
    "domains": Question(
        "Does it fit whole in one domain?", domains.DomainParams, domains.DomainAnswer, domains.domains
    ),
    "size": Question("What should I add?", size.SizeParams, size.SizeAnswer, size.size),
    "sweep": Question("What if I lose each one?", sweep.SweepParams, sweep.SweepAnswer, sweep.sweep),
    "waste": Question("What is wasted?", Params, waste.WasteAnswer, waste.waste),
}


def read_params(name: str, params: Obj | None) -> msgspec.Struct:
    """Check a question's parameters without asking it."""
    if name not in QUESTIONS:
        raise InputError(f"{name!r:.40} is not one of {', '.join(QUESTIONS)}", field="question")
    return convert(params or {}, QUESTIONS[name].params, field="params")


def ask(
    name: str,
    world: World,
    draft: list[Obj],
    params: Obj | None = None,
    options: Options | None = None,
    progress: Progress = no_progress,
) -> Any:
    checked = read_params(name, params)
    return QUESTIONS[name].run(world, draft, checked, options or Options(), progress)


def table_of(name: str, answer_json: bytes) -> Table:
    """The main list of a stored answer to any question but simulate."""
    answer: Any = msgspec.json.decode(answer_json, type=QUESTIONS[name].answer)
    table: Table = answer.table()
    return table
