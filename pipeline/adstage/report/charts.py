"""The geometry of charts. Each series is one SVG path, which templates/figures.html draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from adstage.report.wording import percent

# More dots than this only blot a chart and slow the page.
MOST_DOTS = 1500


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def spanning(
        cls,
        label: str,
        values: Iterable[float],
        write: Callable[[float], str] | None = None,
        steps: int = 5,
    ) -> Self:
        """From one round number to another, in about this many steps."""
        finite = [value for value in values if math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        if low == high:
            low, high = low - 0.5, high + 0.5
        unit = 10 ** math.floor(math.log10((high - low) / steps))
        step = next(
            unit * size for size in (1, 2, 5, 10) if steps * unit * size >= high - low - 1e-9
        )
        places = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        ticks = [round(index * step, 10) for index in places]
        words = write or (lambda tick: f"{tick:,.10g}".replace("-", "−"))
        return cls(label, ticks[0], ticks[-1], {tick: words(tick) for tick in ticks})

    @classmethod
    def shares(cls, label: str) -> Self:
        return cls(label, 0, 1, {tick / 4: percent(tick / 4) for tick in range(5)})

    @classmethod
    def categories(cls, names: Sequence[str], label: str = "") -> Self:
        """The names stand at 0, 1, 2 and so on."""
        return cls(label, -0.5, len(names) - 0.5, dict(enumerate(names)))

    def share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)

    def at(self, value: float) -> str:
        """The place along the axis, as a CSS length."""
        return f"{100 * self.share(value):.1f}%"


@dataclass(frozen=True)
class Series:
    mark: Literal["line", "dashes", "guide", "dots", "cloud", "rings", "band", "bars", "cells"]
    points: Sequence[tuple[float, float]]
    """A band's are its outline; a bar's is its top, as a share; a cell's is its centre."""
    colour: str
    label: str = ""
    size: float = 1
    """The width of a bar or the side of a cell, in the axes' units."""


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    width: int = 320
    height: int = 250

    top = 12

    @property
    def left(self) -> int:
        return 28 + 7 * max(map(len, self.y.ticks.values()))

    @property
    def right(self) -> int:
        return self.width - 18

    @property
    def bottom(self) -> int:
        return self.height - (42 if self.x.label else 26)

    def across(self, x: float) -> float:
        return round(self.left + self.x.share(x) * (self.right - self.left), 1)

    def up(self, y: float) -> float:
        return round(self.bottom - self.y.share(y) * (self.bottom - self.top), 1)

    def path(self, series: Series) -> str:
        points = [(x, y) for x, y in series.points if x == x and y == y]
        half = series.size / 2
        match series.mark:
            case "dots" | "cloud" | "rings":
                kept = points[:: len(points) // MOST_DOTS + 1]
                return "".join(f"M{self.across(x)} {self.up(y)}h0" for x, y in kept)
            case "bars":
                return "".join(self._box(x - half, x + half, self.y.low, y) for x, y in points)
            case "cells":
                return "".join(self._box(x - half, x + half, y - half, y + half) for x, y in points)
        corners = "L".join(f"{self.across(x)} {self.up(y)}" for x, y in points)
        return corners and f"M{corners}"

    def _box(self, left: float, right: float, low: float, high: float) -> str:
        x, y = self.across, self.up
        return f"M{x(left)} {y(low)}V{y(high)}H{x(right)}V{y(low)}z"

    @property
    def legend(self) -> list[Series]:
        return [series for series in self.series if series.label]


def traced(points: Sequence[tuple[float, float]], colour: str, label: str = "") -> list[Series]:
    """A line with a dot at each point."""
    return [Series("line", points, colour, label), Series("dots", points, colour)]
