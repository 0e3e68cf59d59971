"""A session over time: a lane for each target, with its cues, its evidence and its commands."""

import math
import unicodedata
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from markupsafe import Markup

from occipita.core.recording import Command
from occipita.decoder.steps import Steps
from occipita.evaluation.figures import Axis
from occipita.evaluation.online import Performance
from occipita.evaluation.page import draw
from occipita.evaluation.wording import clock
from occipita.paradigm import IDLE, Paradigm

STRIP_S = 180  # a longer session is wrapped onto more strips,
MOST_LANES = 32  # as long as they have no more lanes than this between them
COLUMNS = 900  # points in a strip's evidence trace, however long the strip
NAME_WIDTH = 14  # in Latin letters
TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)
NO_SIGNAL = "no signal"


@dataclass(frozen=True)
class Strip:
    """What the template draws, in its coordinates. Rows index `names`."""

    x: Axis
    lane: int  # a lane's height
    names: list[str]
    ticks: list[tuple[float, str]]
    spans: list[tuple[str, int, float, float]]  # style, row, left, right
    marks: list[tuple[str, int, float, str]]  # style, row, x, tooltip
    evidence: list[str]  # a polygon's points for each target


def timeline(steps: Steps, paradigm: Paradigm, performance: Performance) -> Markup:
    """The chart as inline SVG, in strips of about `STRIP_S`. `steps` must not be empty."""
    cues = [outcome.cue for outcome in performance.outcomes]
    names = list(paradigm.classes if any(cue.label == IDLE for cue in cues) else paradigm.labels)
    if not steps.valid[steps.time_s > 1].all():  # the first windows are not yet full
        names.append(NO_SIGNAL)
    styles = {
        command: "right" if command.label == outcome.cue.label else "wrong"
        for outcome in performance.outcomes
        for command in outcome.commands
    }
    marks = [(styles.get(c, "other"), c) for c in steps.commands if c.kind == "press"]

    duration_s = float(steps.time_s[-1])
    count = min(math.ceil(duration_s / STRIP_S), max(MOST_LANES // len(names), 1))
    strips = [
        _strip(start_s, stop_s, names, steps, performance, marks)
        for start_s, stop_s in pairwise(np.linspace(0, duration_s, count + 1))
    ]
    legend = {
        "cue": "Cued",
        "evidence": "Evidence",
        "right": "Right command",
        "wrong": "Wrong or false command",
        "other": "Command with no cue" if cues else "Command",
        "invalid": "Gap or artefact",
    }
    used = {"evidence", *(item[0] for strip in strips for item in (*strip.spans, *strip.marks))}
    return draw("timeline", strips, [item for item in legend.items() if item[0] in used])


def _strip(
    start_s: float,
    stop_s: float,
    names: list[str],
    steps: Steps,
    performance: Performance,
    marks: list[tuple[str, Command]],
) -> Strip:
    x = Axis(start_s, stop_s, 20 + 7 * min(max(map(_width, names)), NAME_WIDTH), 1004)
    lane = 30 if len(names) <= 9 else 18
    tick_s = next((s for s in TICK_STEPS_S if (stop_s - start_s) / s <= 12), TICK_STEPS_S[-1])
    spans = [
        ("cue", names.index(cue.label), float(x.place(cue.start_s)), float(x.place(cue.stop_s)))
        for cue in (outcome.cue for outcome in performance.outcomes)
        if cue.stop_s > start_s and cue.start_s < stop_s
    ]

    first, last = np.searchsorted(steps.time_s, [start_s, stop_s], side="right")
    starts = np.arange(0, last - first, math.ceil((last - first) / COLUMNS) or 1)
    across = x.place(steps.time_s[first:last][starts])
    peaks = np.maximum.reduceat(steps.progress[first:last], starts).astype(float).clip(0, 1)
    evidence = []
    for row, peak in enumerate(np.nan_to_num(peaks).T, start=1):
        floor = row * lane
        up = np.pad((floor - (lane - 4) * peak).round(1), 1, constant_values=floor)
        points = np.column_stack([np.pad(across, 1, constant_values=(x.start, x.stop)), up])
        bends = np.r_[True, (up[1:-1] != up[:-2]) | (up[1:-1] != up[2:]), True]
        evidence.append(" ".join(f"{a:g},{b:g}" for a, b in points[bends].tolist()))
    if len(names) > len(evidence) and names[-1] == NO_SIGNAL:
        invalid = ~np.logical_and.reduceat(steps.valid[first:last], starts)
        edges = np.append(across, x.stop)[np.flatnonzero(np.diff(np.pad(invalid, 1)))]
        spans += [("invalid", len(names) - 1, left, right) for left, right in edges.reshape(-1, 2)]

    return Strip(
        x=x,
        lane=lane,
        names=[_shorten(name) for name in names],
        ticks=[(float(x.place(time_s)), clock(time_s)) for time_s in x.multiples(tick_s)],
        spans=spans,
        marks=[
            (style, names.index(c.label), float(x.place(c.time_s)), f"{c.label}, {c.time_s:.2f} s")
            for style, c in marks
            if start_s < c.time_s <= stop_s
        ],
        evidence=evidence,
    )


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _shorten(name: str) -> str:
    if _width(name) <= NAME_WIDTH:
        return name
    return name[: sum(width < NAME_WIDTH for width in accumulate(map(_width, name)))] + "…"
