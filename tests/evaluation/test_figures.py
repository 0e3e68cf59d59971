import re

import numpy as np
import pytest

from occipita.evaluation import figures
from occipita.evaluation.wording import clock, detail, length


def test_bars_grow_from_zero_either_way():
    html = figures.bars(["a", "b", "c"], [3, -1, np.nan], form="{:g} dB")
    spans = re.findall(r"left:([\d.]+)%;width:([\d.]+)%", html)
    assert np.array(spans, float).tolist() == [[25, 75], [0, 25], [25, 0]]
    assert "nan" not in html


@pytest.mark.parametrize("y", [[1, 2], [0, 0], [np.nan, 1], [np.nan, np.nan]])
def test_lines_survive_flat_and_missing_values(y):
    html = figures.lines({"<b>": ([0, 1], y)}, "x", "y")
    assert "nan" not in html
    assert "<b>" not in html
    assert html.count("<circle") == np.isfinite(y).sum()


def test_ticks_are_round():
    ticks = figures.Axis(0.13, 0.72, 0, 100).ticks()
    assert [text for _, text in ticks] == ["0.2", "0.3", "0.4", "0.5", "0.6", "0.7"]


def test_wording():
    assert (clock(65), clock(3725)) == ("1:05", "1:02:05")
    assert (length(0), length(125), length(3725)) == ("0 s", "2 min 5 s", "1 h 2 min")
    assert detail("latency_p99_ms", 1.23456) == ("Latency p99", "1.235 ms")
