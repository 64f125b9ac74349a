"""Work in independent parts, which whoever asks the question may share among processes."""

from collections.abc import Callable, Iterator

# Given how many parts there are and what does one, it yields each part's number and result, in any order.
Spread = Callable[[int, Callable[[int], bytes]], Iterator[tuple[int, bytes]]]


def in_turn(parts: int, work: Callable[[int], bytes]) -> Iterator[tuple[int, bytes]]:
    return ((part, work(part)) for part in range(parts))
