"""Where a chart's values fall in its drawing. The templates draw the SVG."""

from collections.abc import Iterable
from typing import NamedTuple


class Axis(NamedTuple):
    """Values from 0 to `most` lie between two places of a view box."""

    start: float
    end: float
    most: float

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * value / (self.most or 1), 2)


class Tick(NamedTuple):
    place: float
    text: str
    anchor: str = "middle"


class Plot(NamedTuple):
    x: Axis
    y: Axis

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self.x.at(x), self.y.at(y)

    def line(self, values: Iterable[tuple[float, float]]) -> str:
        """The `points` of a polyline or a polygon."""
        return " ".join("{},{}".format(*self.at(x, y)) for x, y in values)


def time_plot(seconds: float, most: float) -> Plot:
    """In a view box of 480 by 176, with room for the ticks that components/ticks.html draws."""
    return Plot(Axis(50, 468, seconds), Axis(150, 12, most))
