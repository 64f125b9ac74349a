"""Find the cheapest mix of node counts that passes a costly test, with few tests."""

from collections.abc import Callable, Iterator, Sequence

Mix = tuple[int, ...]  # a count for each candidate


class MixSearch:
    """It assumes that more nodes never hurt. The caller tests the final answer, and one node fewer, for real."""

    def __init__(self, prices: Sequence[float], passes: Callable[[Mix], bool], budget: int) -> None:
        self.prices, self._passes, self.budget = prices, passes, budget
        self._enough: list[Mix] = []
        self._short: list[Mix] = []

    def cost(self, mix: Mix) -> tuple[float, int]:
        return round(sum(count * price for count, price in zip(mix, self.prices, strict=True)), 6), sum(mix)

    def passes(self, mix: Mix) -> bool:
        if any(_covers(mix, known) for known in self._enough):
            return True
        if any(_covers(known, mix) for known in self._short):
            return False
        self.budget -= 1
        passed = self._passes(mix)
        (self._enough if passed else self._short).append(mix)
        return passed

    def cheapest(self, starts: list[Mix], most: Mix) -> tuple[Mix, bool]:
        """From mixes that pass. Also says whether every cheaper mix within `most` was ruled out."""
        self._enough += starts
        best = min(map(self.trimmed, starts), key=self.cost)
        if len(most) == 1:
            return best, True
        while True:
            for steps, mix in enumerate(self._dearest_below(best, most)):
                if self.budget <= 0 or steps > 50_000:
                    return best, False
                if self.passes(mix):
                    best = self.trimmed(mix)
                    break
            else:
                return best, True

    def trimmed(self, mix: Mix) -> Mix:
        """Lower each count as far as it goes, the dearest first. The answer is usually near the top, so start there."""
        for index in sorted(range(len(mix)), key=lambda index: -self.prices[index]):
            short, enough, step = -1, mix[index], 1
            while enough - short > 1:
                count = max(enough - step, (short + enough) // 2)
                if self.passes((*mix[:index], count, *mix[index + 1 :])):
                    enough, step = count, step * 2
                else:
                    short = count
            mix = (*mix[:index], enough, *mix[index + 1 :])
        return mix

    def _dearest_below(self, best: Mix, most: Mix, chosen: Mix = ()) -> Iterator[Mix]:
        """Each mix that beats `best`, with as many of the last candidate as still does."""
        index, rest = len(chosen), (0,) * (len(most) - len(chosen) - 1)
        affordable = int((self.cost(best)[0] - self.cost((*chosen, 0, *rest))[0]) / self.prices[index] + 1e-6)
        for count in range(min(affordable, most[index]), -1, -1):
            if self.cost((*chosen, count, *rest)) >= self.cost(best):
                continue
            if not rest:
                yield (*chosen, count)
                return
            yield from self._dearest_below(best, most, (*chosen, count))


def _covers(mix: Mix, other: Mix) -> bool:
    return all(count >= less for count, less in zip(mix, other, strict=True))
