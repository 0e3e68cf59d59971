"""The verdict tells what was counted from what is expected, and refuses only what is unusable."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from occipita.calibration.calibrate import calibrate
from occipita.calibration.heldout import check_shown
from occipita.core.errors import UserError
from occipita.decoder.gate import Gate
from occipita.decoder.verdict import Verdict
from occipita.evaluation.report import calibration_report
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import simulate_calibration

PARADIGM = load_paradigm()
RELEASED = Path(__file__).parents[1] / "formats" / "0.1.0" / "profile" / "manifest.json"


@pytest.fixture(scope="module")
def slow():
    """A weak responder's profile from short stretches, and the commands that its gates gave."""
    fired, feed = [], Gate.feed

    def watched(gate, *arguments):
        progress, commands = feed(gate, *arguments)
        fired.extend(commands[:1])
        return progress, commands

    recording = simulate_calibration(PARADIGM, 4, "weak", trials_per_class=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Gate, "feed", watched)
        return calibrate([recording], PARADIGM, decoder="evidence"), fired


def test_only_commands_that_fired_are_counted(slow):
    profile, fired = slow
    verdict, counts = profile.verdict, profile.verdict.counts
    assert (counts.right + counts.wrong, counts.total) == (len(fired), 18)
    assert verdict.hit_rate == counts.right / 18 < verdict.expected_hit_rate
    assert f"{counts.right} of 18 held-out gazes gave the right command" in verdict.summary
    assert f"{verdict.expected_hit_rate:.0%} of gazes held for up to 3 s are expected" in (
        verdict.summary
    )
    assert np.trace(verdict.command_confusion) == counts.right
    assert Verdict.model_validate_json(verdict.model_dump_json()) == verdict
    assert np.shape(verdict.without("8Hz").command_confusion) == (5, 6)


def test_a_released_verdict_claims_no_count(slow):
    stored = json.loads(RELEASED.read_bytes())["verdict"]
    verdict = Verdict.model_validate(stored)
    assert verdict.expected_hit_rate == np.mean([each["hit_rate"] for each in stored["targets"]])
    assert verdict.counts is None
    assert "expected" in verdict.summary and "gave" not in verdict.summary
    report = calibration_report(replace(slow[0], verdict=verdict))
    assert "Expected hits" in report and "counted" not in report


def test_the_report_leads_with_commands_and_has_one_window_accuracy(slow):
    by_decoder = {"fused": 0.771, "network": 0.331, "evidence": 0.751}
    verdict = slow[0].verdict.model_copy(update={"accuracy_by_decoder": by_decoder})
    report = calibration_report(
        replace(slow[0], verdict=verdict), participant="<Ana>", paradigm_name="yes & no"
    )
    assert report.index("Cues and their commands") < report.index("Single windows")
    assert report.count("Window accuracy") == 1
    assert "+2 points" in report and "-42 points" in report
    assert "Calibration: &lt;Ana&gt;" in report and "Paradigm yes &amp; no" in report


def shown_by(targets, trials, right, seed=0):
    """Every trial shows a target: the cued one in the share `right`, and otherwise any other."""
    rng = np.random.default_rng(seed)
    errs = rng.permutation(targets * trials).reshape(targets, trials) >= right * targets * trials
    others = errs * rng.integers(1, targets, errs.shape)
    return ((np.arange(targets)[:, None] + others) % targets).tolist()


@pytest.mark.parametrize(
    ("targets", "trials", "right"),
    [(32, 2, 0.44), (32, 6, 0.44), (40, 3, 0.3), (2, 2, 1), (3, 3, 0.7)],
)
def test_far_above_chance_is_accepted(targets, trials, right):
    for seed in range(20):
        check_shown(shown_by(targets, trials, right, seed))


@pytest.mark.parametrize(("targets", "right"), [(2, 0.6), (3, 0.44), (6, 0.3), (32, 0.06)])
def test_near_chance_is_refused(targets, right):
    with pytest.raises(UserError, match="do not match the cues"):
        check_shown(shown_by(targets, 5, right))


def test_shuffled_labels_seldom_pass():
    rng, passed = np.random.default_rng(0), 0
    for targets in [6, 12, 32] * 200:
        try:
            check_shown(rng.permutation(np.arange(targets).repeat(3)).reshape(-1, 3).tolist())
            passed += 1
        except UserError:
            pass
    assert passed <= 2


@pytest.mark.parametrize("order", [[1, 0, 2, 3, 4, 5], [*range(15, -1, -1), *range(16, 32)]])
def test_mixed_up_frequencies_are_refused_though_the_rest_beat_chance(order):
    with pytest.raises(UserError, match="do not match the cues"):
        check_shown([[target] * 3 for target in order])


def test_one_target_needs_only_to_show():
    check_shown([[0, 0, None]])
    with pytest.raises(UserError, match="No response"):
        check_shown([[0, None, None]])
