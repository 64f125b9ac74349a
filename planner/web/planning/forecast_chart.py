"""The geometry of a forecast's chart: a bar for today and for each period. The template draws it as SVG."""

from typing import NamedTuple

from planner.questions.buying.forecast_answer import ForecastAnswer, ForecastPeriod

_WIDTH, _TOP, _BOTTOM = 720, 22, 196
_MOST_LABELS = 9


class Bar(NamedTuple):
    x: int
    middle: int
    top: int
    height: int  # of what is added
    total: int
    label: str


class Chart(NamedTuple):
    unit: str
    width: int
    today: int  # the top of what the cluster has now
    today_height: int
    bars: list[Bar]
    wanted: str  # a line's points


def draw(found: ForecastAnswer) -> Chart:
    """In GPUs, unless the nodes that it adds have none."""
    in_gpus = bool(found.gpus_added or (found.gpus and not found.added))
    moments: list[ForecastAnswer | ForecastPeriod] = [found, *found.periods]
    counts = [each.gpus if in_gpus else each.nodes for each in moments]
    wanted = [each.gpus_wanted for each in moments] if in_gpus else []
    highest = max(*counts, *wanted, 1)
    step = _WIDTH // len(counts)
    every = -(-len(counts) // _MOST_LABELS)

    def y(count: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * count / highest)

    labels = ["Today", *(f"{each.date:%b %Y}" for each in found.periods)]
    width = min(step * 2 // 3, 80)
    middles = [step * place + step // 2 for place in range(len(counts))]
    bars = [
        Bar(
            middle - width // 2,
            middle,
            y(count),
            y(counts[0]) - y(count),
            count,
            label if (len(counts) - 1 - place) % every == 0 else "",
        )
        for place, (middle, count, label) in enumerate(zip(middles, counts, labels, strict=True))
    ]
    line = " ".join(f"{middle},{y(count)}" for middle, count in zip(middles, wanted, strict=False))
    return Chart("GPUs" if in_gpus else "nodes", width, y(counts[0]), _BOTTOM - y(counts[0]), bars, line)
