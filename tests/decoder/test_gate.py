"""The gate on made-up evidence. With two targets its threshold is ln(35 · 2 · 30) = 7.65 nats."""

import numpy as np
import pytest

from occipita.decoder.evidence.scores import Evidence
from occipita.decoder.gate import Gate, budget_offsets, confidence_of, threshold_of
from occipita.decoder.signal import STEP_S
from occipita.decoder.spans import span_lengths
from occipita.decoder.tuning import GateTuning, Tuning

LENGTHS = span_lengths(0.4)[0]
A, B, IDLE = (0.5, -0.5), (-0.5, 0.5), (-0.5, -0.5)  # nats a step, for the targets a and b


def run(*stretches, rival=0.0, over_line=9.0, invalid=(), onsets=(), offset=0.0, **settings):
    """The progress, and each command's (step from 1, label, kind), for (steps, nats) stretches."""
    nats = np.concatenate([np.tile(each, (steps, 1)) for steps, each in stretches])
    totals, step = np.cumsum([(0, 0), *nats], axis=0), np.arange(1, len(nats) + 1)
    targets = totals[step, None] - totals[np.maximum(step[:, None] - LENGTHS, 0)]
    evidence = Evidence(
        targets,
        rival=np.full_like(targets, rival),
        over_line=np.full_like(targets, over_line),
        idle=np.zeros(len(step)),
        valid=~np.isin(step, invalid),
        locked=np.ones(len(step), bool),
        flickering=np.ones(nats.shape, bool),
        onset=np.isin(step, onsets),
    )
    gate = Gate(("a", "b"), LENGTHS, Tuning(), offset)
    vars(gate).update(settings)
    progress, commands = gate.feed(step * STEP_S, evidence)
    return progress, [(round(c.time_s / STEP_S), c.label, c.kind) for c in commands]


def fired(*stretches, **options):
    return [(step, label) for step, label, _ in run(*stretches, **options)[1]]


def test_the_default_threshold_for_six_targets():
    assert threshold_of(0.1 / 3, 6, GateTuning()) == pytest.approx(np.log(6300))


def test_a_gaze_fires_once_when_a_whole_span_passes_the_threshold():
    progress, _ = run((200, A))
    assert progress[13].tolist() == pytest.approx([7 / np.log(2100), 0])  # 14 steps give 7 nats
    assert fired((200, A)) == [(19, "a")]  # and the next span, of 19, gives 9.5


@pytest.mark.parametrize("harder", [{"rival": 3}, {"offset": 3}, {"budget_per_min": 0.005}])
def test_three_more_nats_need_the_next_span(harder):
    assert fired((40, A), **harder) == [(25, "a")]  # 12.5 nats


def test_a_target_must_beat_the_other_by_the_margin():
    assert fired((100, (0.5, 0.375))) == [(60, "a")]  # 44 / 8 < 6 < 60 / 8


def test_a_target_fires_again_only_after_a_look_away_or_a_new_flicker():
    assert len(fired((40, A), (5, IDLE), (60, A))) == 1
    assert len(fired((40, A), (30, IDLE), (60, A))) == 2
    assert fired((60, A), onsets=[31]) == [(19, "a"), (49, "a")]


def test_no_command_comes_while_disarmed_or_just_after_an_artefact():
    assert not fired((40, A), armed=False)
    assert fired((40, A), invalid=[19]) == [(23, "a")]


def test_a_hold_repeats_until_the_evidence_turns():
    _, (first, *repeats, last) = run((45, (1, -1)), (30, (-1, -1)), repeat_s=0.4)
    assert first[:2] == (10, "a") and repeats == [(n, "a", "repeat") for n in (20, 30, 40, 50)]
    assert last == (53, "a", "release")  # the last 7 steps give −7 nats


def test_a_hold_that_one_line_could_explain_ends_after_seventy_steps():
    _, commands = run((200, (1, -1)), over_line=0, repeat_s=9)
    assert commands[1:] == [(80, "a", "release")]


def test_an_artefact_releases_a_hold():
    assert run((30, A), invalid=[25], repeat_s=9)[1][1] == (25, "a", "release")


def test_the_next_target_takes_over():
    assert [label for _, label in fired((40, A), (40, B))] == ["a", "b"]


def test_weak_targets_get_more_of_the_same_budget():
    shares = np.exp(-budget_offsets(np.array([10.0, 0.0, -20.0]), GateTuning()))
    assert shares == pytest.approx(np.array([1, 10, 10]) / 7)


def test_confidence_is_the_odds_against_background_and_the_next_target():
    tuning = GateTuning()
    # In 30 s, one of two targets' evidence passes ln 35 about 35 · 2 · (1 / 35) / 2 = 1 time.
    assert confidence_of(np.log(35), np.inf, 30, 2, tuning) == pytest.approx(1 / 2)
    assert confidence_of(np.inf, np.log(99), 30, 2, tuning) == pytest.approx(0.99)
    assert confidence_of(5, 6, 600, 6, tuning) == confidence_of(5, 6, 60, 6, tuning) < 0.5
