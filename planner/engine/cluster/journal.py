"""Fork and undo: every mutable part of the engine records here how to take a change back."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

_ABSENT = object()


class Journal:
    def __init__(self) -> None:
        self._entries: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def record(self, undo: Callable[..., object], *args: Any) -> None:
        """`undo(*args)` reverses the change just made. It must not record anything itself."""
        self._entries.append((undo, args))

    def set(self, mapping: MutableMapping[Any, Any], key: Any, value: Any) -> None:
        self.record(_restore, mapping, key, mapping.get(key, _ABSENT))
        mapping[key] = value

    def delete(self, mapping: MutableMapping[Any, Any], key: Any) -> None:
        self.record(_restore, mapping, key, mapping.pop(key, _ABSENT))

    def assign(self, holder: object, **attributes: Any) -> None:
        for name, value in attributes.items():
            self.set(vars(holder), name, value)

    def mark(self) -> int:
        return len(self._entries)

    def rollback(self, mark: int) -> None:
        """Undo everything since `mark()` gave this."""
        entries = self._entries
        while len(entries) > mark:
            undo, args = entries.pop()
            undo(*args)

    def commit(self) -> None:
        """Keep all that has changed, for good. Only for a World that nobody else will ask, and outside any fork."""
        self._entries.clear()

    @contextmanager
    def fork(self) -> Iterator[None]:
        """Try something; the state afterwards is as it was before."""
        mark = self.mark()
        try:
            yield
        finally:
            self.rollback(mark)


def _restore(mapping: MutableMapping[Any, Any], key: Any, value: Any) -> None:
    if value is _ABSENT:
        mapping.pop(key, None)
    else:
        mapping[key] = value
