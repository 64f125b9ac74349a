"""The difference between a draft and the draft that follows a suggestion."""

from collections.abc import Iterator
from typing import Any

from planner.engine.results import DraftEdit, Patch
from planner.kube.kinds import Obj


def patches_between(document: int, old: Any, new: Any, path: tuple[str | int, ...] = ()) -> Iterator[Patch]:
    """Only what changes, so that an answer holds none of the draft's env values."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from patches_between(document, old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from patches_between(document, before, after, (*path, index))
    elif old != new:
        yield Patch(document, list(path), new)


def edited(draft: list[Obj], edit: DraftEdit) -> list[Obj]:
    """An object that no patch touches is the same object."""
    result = list(draft)
    for patch in edit.patches:
        result[patch.document] = _patched(result[patch.document], patch.path, patch.value)
    return [*result, *edit.added]


def _patched(held: Any, path: list[str | int], value: Any) -> Any:
    step, *rest = path
    copy = held.copy()
    copy[step] = _patched(held[step], rest, value) if rest else value
    if copy[step] is None:
        del copy[step]
    return copy
