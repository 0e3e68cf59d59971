"""Charts as inline HTML and SVG. The page's style sheet colours them, in light and in dark."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from occipita.core.arrays import Floats
from occipita.evaluation.page import draw


@dataclass(frozen=True)
class Axis:
    """Places the values from `low` to `high` between the coordinates `start` and `stop`."""

    low: float
    high: float
    start: float
    stop: float

    def place(self, values: ArrayLike) -> Floats:
        """The coordinates of `values`, clipped to the axis and rounded to 0.1."""
        ends = (self.low, max(self.high, self.low + 1e-9))
        return np.interp(np.asarray(values, float), ends, (self.start, self.stop)).round(1)

    def ticks(self) -> list[tuple[float, str]]:
        """The coordinate and the text of a few round values."""
        rough = ((self.high - self.low) or 1) / 6
        unit = 10 ** math.floor(math.log10(rough))
        values = self.multiples(next(n * unit for n in (1, 2, 5, 10) if n * unit >= rough))
        return list(zip(self.place(values), (f"{value:g}" for value in values), strict=True))

    def multiples(self, step: float) -> list[float]:
        """The multiples of `step` from `low` to `high`, both included."""
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [n * step for n in range(first, last + 1)]


def bars(
    labels: Sequence[str],
    values: Sequence[float],
    *,
    form: str = "{:.0%}",
    top: float | None = None,
    intervals: Sequence[tuple[float, float]] | None = None,
    flagged: Sequence[bool] | None = None,
) -> Markup:
    """Horizontal bars from zero. Flagged ones are hatched, and NaN is a dash."""
    known = [0.0, *filter(math.isfinite, [*values, *np.ravel(intervals or [])])]
    axis = Axis(min(known), max(known) if top is None else top, 0, 100)
    rows = [
        (
            label,
            form.format(value) if math.isfinite(value) else "\N{EN DASH}",
            sorted(axis.place([0, np.nan_to_num(value)])),
            sorted(axis.place(intervals[row]))
            if intervals and np.isfinite(intervals[row]).all()
            else None,
            bool(flagged and flagged[row]),
        )
        for row, (label, value) in enumerate(zip(labels, values, strict=True))
    ]
    return draw("bars", rows)


def lines(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_label: str,
    y_label: str,
    *,
    y_range: tuple[float, float] | None = None,
    marks: Sequence[float] = (),
) -> Markup:
    """Each series is (x, y), and its NaN are left out. `marks` are pointed to on the x axis."""
    pairs = [np.asarray(pair, float) for pair in series.values()]
    pairs = [pair[:, np.isfinite(pair).all(axis=0)] for pair in pairs]
    known = np.hstack(pairs) if any(pair.size for pair in pairs) else np.zeros((2, 1))
    (left, bottom), (right, top) = known.min(axis=1), known.max(axis=1)
    margin = 0.05 * (top - bottom) or 1
    x = Axis(left, right, 52, 476)
    low, high = y_range or (bottom - margin, top + margin)
    y = Axis(low, high, 204, 8)
    points = [np.column_stack([x.place(across), y.place(up)]).tolist() for across, up in pairs]
    named = list(zip(series, points, strict=True))
    return draw("lines", named, x, y, x_label, y_label, x.place(marks))


def matrix(row_labels: Sequence[str], column_labels: Sequence[str], shares: ArrayLike) -> Markup:
    """Shares (rows, columns) from 0 to 1, written as percentages and shaded."""
    cells = [
        [(share, round(100 * share)) for share in row] for row in np.nan_to_num(shares).tolist()
    ]
    return draw("matrix", row_labels, column_labels, cells, "%")


def count_matrix(
    row_labels: Sequence[str], column_labels: Sequence[str], counts: Sequence[Sequence[int]]
) -> Markup:
    """Counts (rows, columns), each shaded by its share of its row."""
    cells = [[(count / (sum(row) or 1), count) for count in row] for row in counts]
    return draw("matrix", row_labels, column_labels, cells, "")
