"""A study's figures, at the width of a printed page. Draw and save them within `style()`."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style as styles
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from scipy import stats

from occipita.core.arrays import Floats
from occipita.evaluation.study.networks import GAIN_HZ

WIDTH_IN = 7.2
# Okabe and Ito's palette. Markers and dashes differ too, so that a grey print can be read.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
MARKERS = "os^DvP<X>*"
DASHES = ("-", "--", ":", "-.")
TITLES = {"settled": "Settled windows", "onset": "First window after onset"}
AXES = {
    "accuracy_pct": "Accuracy (%)",
    "itr_bits_per_min": "ITR (bit/min)",
    "hit_pct": "Trials hit (%)",
    "response_s": "Response time (s)",
    "false_per_min": "False commands a minute",
    "window_s": "Window (s)",
    "calibration_s": "Calibration (s of trials)",
}
STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,  # a label may hold $
    "svg.fonttype": "none",
    "svg.hashsalt": "occipita",
}


@contextmanager
def style() -> Iterator[None]:
    """Apply `STYLE` over Matplotlib's defaults, whatever the user's own settings."""
    with styles.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, and the viewer has the fonts
        yield


def svg_of(figure: Figure) -> bytes:
    """The figure as SVG, with no date, so that equal results give equal files."""
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def comparison(panels: Sequence[tuple[str, pd.DataFrame, str]], chance_pct: float | None) -> Figure:
    """Every person, and the mean with its 95% interval. A panel is (title, rows, column)."""
    decoders = list(panels[0][1].decoder.unique())
    figure, axes = _grid(1, len(panels), 0.75 + 0.23 * len(decoders), sharey=True)
    for axis, (title, rows, column) in zip(axes.flat, panels, strict=True):
        percent = column.endswith("_pct")
        for place, decoder in enumerate(decoders):
            values = rows.loc[rows.decoder == decoder, column].dropna()
            if values.empty:
                continue
            below = np.full(len(values), place + 0.3)
            axis.plot(values, below, "o", color="#777", ms=2.8, mew=0, alpha=0.65)
            mean, half = values.mean(), _half_interval(values)
            span = np.clip([mean - half, mean + half], 0, 100 if percent else None)
            axis.plot(span, [place] * 2, color=COLOURS[0], solid_capstyle="butt")
            axis.plot(mean, place, "D", color=COLOURS[0], mec="white", mew=0.5, ms=5)
            text = f"{mean:.1f}" if percent else f"{mean:.2f}"
            axis.text(1.02, place, text, transform=axis.get_yaxis_transform(), va="center")
        top = 100 if percent else max(np.nan_to_num(rows[column].max()) * 1.1, 1)
        axis.set(title=title, xlabel=AXES[column], xlim=(-0.02 * top, 1.02 * top))
        if chance_pct:
            axis.axvline(chance_pct, color="#777", ls=":", lw=0.8)
        axis.set_yticks(range(len(decoders)), decoders)
        axis.set_ylim(len(decoders) - 0.4, -0.5)
        axis.tick_params(left=False)
        axis.spines.left.set_visible(False)
        axis.grid(axis="x")
        for place in range(0, len(decoders), 2):
            axis.axhspan(place - 0.45, place + 0.55, color="#f4f5f7", lw=0, zorder=0)
    return figure


def curves(rows: pd.DataFrame, across: str, by: str) -> Figure:
    """Accuracy and ITR against the column `across`, with a point for each value of `by`."""
    timings, decoders = rows.timing.unique(), list(rows.decoder.unique())
    height_in = max(2.3 * len(timings), 0.17 * len(decoders) + 0.3)
    figure, axes = _grid(len(timings), 2, height_in, sharex=True, sharey="col")
    lines = {}
    for row, timing in zip(axes, timings, strict=True):
        for axis, column in zip(row, ("accuracy_pct", "itr_bits_per_min"), strict=True):
            for decoder, own in rows[rows.timing == timing].groupby("decoder", sort=False):
                points = own.groupby(by).agg(
                    x=(across, "mean"), y=(column, "mean"), error=(column, "sem")
                )
                points, look = points.sort_values("x"), _look(decoders.index(decoder))
                lines[decoder] = axis.errorbar(
                    points.x, points.y, points.error, elinewidth=0.6, capsize=1.5, **look
                ).lines[0]
            axis.set(title=TITLES[timing], ylabel=AXES[column])
            axis.grid(axis="y")
    axes[0, 0].set_ylim(0, 102)
    axes[0, 1].set_ylim(bottom=0)
    for axis in axes[-1]:
        axis.set_xlabel(AXES[across])
        if across == "window_s":
            axis.set_xticks(rows[across].unique())
    figure.legend(lines.values(), lines, loc="outside right center", handlelength=2.6)
    return figure


def confusions(shares: Mapping[str, Floats], classes: Sequence[str]) -> Figure:
    """Percentages (cued, decoded) for each decoder."""
    figure, axes = _grid(1, len(shares), min(WIDTH_IN / len(shares) + 0.15, 3.4), sharey=True)
    ticks = range(0, len(classes), -(-len(classes) // 14))
    names = [classes[tick][:12] for tick in ticks]
    for axis, (decoder, percent) in zip(axes.flat, shares.items(), strict=True):
        image = axis.imshow(percent, cmap="Blues", vmin=0, vmax=100, interpolation="none")
        for i, j in np.argwhere(percent >= 0.5) if len(classes) <= 13 else ():
            ink, size = "white" if percent[i, j] > 55 else "black", min(62 / len(classes), 7)
            axis.text(j, i, f"{percent[i, j]:.0f}", ha="center", va="center", c=ink, size=size)
        axis.set(title=decoder, xlabel="Decoded")
        axis.set_xticks(ticks, names, rotation=90, size=7)
        axis.set_yticks(ticks, names, size=7)
        axis.tick_params(length=0)
        axis.spines[:].set_visible(False)
    axes[0, 0].set_ylabel("Cued")
    bar = figure.colorbar(image, axis.inset_axes((1.05, 0, 0.04, 1)), label="Windows (%)")
    bar.outline.set_visible(False)
    return figure


def filters(gains: Mapping[str, Floats], hz: Sequence[float]) -> Figure:
    """Each person's learned gains (bands, frequencies), over the targets' harmonics."""
    columns = len(gains) if len(gains) < 4 else 3 if len(gains) <= 9 else 5
    rows = -(-len(gains) // columns)
    figure, axes = _grid(rows, columns, 0.4 + 1.25 * rows, sharex=True, sharey=True)
    for axis, (person, own) in zip(axes.flat, gains.items(), strict=False):
        for band, gain in enumerate(own):
            axis.plot(GAIN_HZ, gain, color=COLOURS[band])
            lines_hz = (band + 1) * np.array(hz)
            axis.plot(
                lines_hz, np.full(len(hz), -0.05 - 0.05 * band), "|", color=COLOURS[band], ms=3
            )
        axis.set(title=person, xlim=(0, GAIN_HZ[-1]), yticks=[0, 0.5, 1])
        axis.tick_params(labelbottom=True)
    for axis in axes.flat[len(gains) :]:
        axis.remove()
    figure.supxlabel("Frequency (Hz)", size=8)
    figure.supylabel("Gain", size=8)
    return figure


def alignment(mmd: pd.DataFrame, tsne: Mapping[str, Any] | None) -> Figure:
    """Each person's MMD around stage 2, and one person's features among the others'."""
    figure, axes = _grid(1, 3 if tsne else 1, 2.6)
    axis, pairs = axes[0, 0], mmd[["before", "after"]]
    axis.plot(pairs.to_numpy().T, "o-", color="#999", lw=0.7, ms=2.5)
    axis.plot(pairs.mean().to_numpy(), "D-", color=COLOURS[0], lw=1.8)
    axis.set(title="Distance between domains", ylabel="MMD", xlim=(-0.3, 1.3), ylim=(0, None))
    axis.set_xticks([0, 1], ["Before", "After"])
    if not tsne:
        return figure
    for axis, when, points in zip(axes[0, 1:], ("before", "after"), tsne["points"], strict=True):
        theirs, own = np.split(np.array(points), 2)
        handles = [
            axis.scatter(*theirs.T, s=7, c=COLOURS[0], alpha=0.7, lw=0),
            axis.scatter(*own.T, s=9, c=COLOURS[1], marker="^", alpha=0.8, lw=0),
        ]
        axis.set(title=f"t-SNE {when} stage 2", xticks=[], yticks=[])
        axis.spines[:].set(visible=True, color="#bbb")
    names = ["Other people", mmd.person.iloc[0]]
    figure.legend(handles, names, loc="outside lower right", ncols=2, markerscale=1.6)
    return figure


def snr(table: pd.DataFrame) -> Figure:
    """Bars of each person's SNR in dB, at the fundamental and the second harmonic."""
    figure, axes = _grid(1, 1, 2.1)
    axis, places = axes[0, 0], np.arange(len(table))
    bars = [
        axis.bar(places - 0.18, table.fundamental_db, 0.34, color=COLOURS[0]),
        axis.bar(places + 0.18, table.second_harmonic_db, 0.34, color=COLOURS[4]),
    ]
    axis.set_xticks(places, table.person, rotation=90 if len(table) > 10 else 0)
    axis.set(xlabel="Person", ylabel="SNR (dB)")
    axis.grid(axis="y")
    figure.legend(bars, ["Fundamental", "Second harmonic"], loc="outside right center")
    return figure


def _grid(rows: int, columns: int, height_in: float, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure((WIDTH_IN, height_in), layout=ConstrainedLayoutEngine(wspace=0.05, hspace=0.05))
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def _look(index: int) -> dict[str, str]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index // len(COLOURS) % len(DASHES)],
    }


def _half_interval(values: pd.Series) -> float:
    return stats.t.ppf(0.975, len(values) - 1) * values.sem() if len(values) > 1 else 0.0
