"""The draft that follows one of an answer's suggestions."""

import re
from typing import Any, NamedTuple

from planner.engine.results import Suggestion
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.questions import decode_answer
from planner.questions.edits import edited
from planner.scenarios.models import Run
from planner.sources.files import draft_objects
from planner.sources.writing import dump_yaml

_SEPARATOR = re.compile(r"^---[ \t]*\r?\n", re.M)


class Tried(NamedTuple):
    suggestion: Suggestion
    draft: str
    options: dict[str, Any]


def tried(run: Run, key: str) -> Tried | None:
    """`key` is a suggestion's."""
    answer = decode_answer(run.question, run.result_json)
    explanations = getattr(answer, "explanations", None) or filter(None, [getattr(answer, "explanation", None)])
    suggestions = (each for explanation in explanations for each in explanation.suggestions)
    found = next((each for each in suggestions if each.edit and each.key == key), None)
    if found is None:
        return None
    before = draft_objects(run.draft)
    after = edited(before, found.edit)
    texts = _texts(run.draft, before)
    # An object that stays as it is keeps its comments and its layout.
    kept = {id(obj): text for obj, text in zip(before, texts, strict=False)}
    text = "---\n".join(kept.get(id(obj)) or dump_yaml(obj) for obj in after)
    return Tried(found, text, run.options | ({"topology_aware": True} if found.edit.topology_aware else {}))


def with_moves(run: Run) -> str:
    """The draft of a run of `waste`, followed by the moves that it found."""
    moves = decode_answer(run.question, run.result_json).draft
    return "---\n".join(map(dump_yaml, [*draft_objects(run.draft), *moves]))


def _texts(draft: str, objects: list[Obj]) -> list[str]:
    """Each object's own text, or none if the draft is not one YAML document for each."""
    try:
        parts = [(part, found) for part in _SEPARATOR.split(draft) if (found := draft_objects(part))]
    except InputError:
        return []
    alone = [found for _, found in parts] == [[obj] for obj in objects]
    return [part.rstrip("\n") + "\n" for part, _ in parts] if alone else []
