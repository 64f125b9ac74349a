"""The questions that can be asked of a World. Each is the QUESTION of the module that has its name.

A module is imported only when its question is wanted, so that no command pays for another's imports.
"""

import importlib
import pkgutil
from functools import cache, partial
from typing import Any

import msgspec

from planner.engine.results import Options, Progress, no_progress
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import convert
from planner.questions.advice import check_advice
from planner.questions.disagreeing import known_disagreements, warnings_about
from planner.questions.groups import names_in
from planner.questions.record import Question
from planner.render.text import Table


@cache
def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def find_question(name: str) -> Question | None:
    return getattr(importlib.import_module(f"{__name__}.{name}"), "QUESTION", None) if name in _modules() else None


def every_question() -> dict[str, Question]:
    """In the Plan page's order, after those that it does not list."""
    found = [(name, question) for name in _modules() if (question := find_question(name))]
    return dict(sorted(found, key=lambda item: item[1].card.position if item[1].card else 0))


def question_named(name: str) -> Question:
    if question := find_question(name):
        return question
    raise InputError(f"{name!r:.40} is not one of {', '.join(every_question())}", field="question")


def read_params(name: str, params: Obj | None) -> msgspec.Struct:
    """Check a question's parameters without asking it."""
    return convert(params or {}, question_named(name).params, field="params")


def ask(
    name: str,
    world: World,
    draft: list[Obj],
    params: Obj | None = None,
    options: Options | None = None,
    progress: Progress = no_progress,
) -> Any:
    question = question_named(name)
    checked = read_params(name, params)
    if draft and question.draft == "none":
        raise InputError(f"{name} is about the snapshot as it is, and takes no draft")
    question.check(checked, draft, partial(names_in, world))
    # First, because a last question does not leave the world as it was.
    known = known_disagreements(world) if question.simulates else []
    options = options or Options()
    answer = question.run(world, draft, checked, options, progress)
    check_advice(
        world,
        draft,
        options,
        answer,
        lambda changed, chosen: question.run(world, changed, checked, chosen, no_progress),
    )
    if question.simulates:
        answer.warnings = [*warnings_about(world, known, answer), *answer.warnings]
    return answer


def decode_answer(name: str, answer_json: bytes) -> Any:
    return msgspec.json.decode(answer_json, type=question_named(name).answer)


def table_of(name: str, answer_json: bytes) -> Table:
    """The main list of a stored answer."""
    return question_named(name).table(decode_answer(name, answer_json))
