"""The pipeline's promises. All EEG here is simulated."""

from dataclasses import replace

import numpy as np
import pytest

from occipita.calibration.calibrate import calibrate
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Control, Cue
from occipita.decoder.pipeline import Pipeline, replay
from occipita.decoder.preprocessing.preprocessor import prepare
from occipita.decoder.steps import join_steps
from occipita.evaluation.online import judge
from occipita.paradigm import parse_paradigm
from occipita.simulation.sessions import (
    Faults,
    random_cues,
    simulate_calibration,
    simulate_recording,
)


def session(paradigm, gazes, faults=Faults(), gaze_s=3, **options):  # noqa: B008
    cues = random_cues(paradigm, gazes, seed=0, gaze_s=gaze_s)
    return cues, simulate_recording(
        paradigm, cues, cues[-1].stop_s + 1, seed=1, faults=faults, **options
    )


def performance(paradigm, profile, gazes, faults=Faults(), **options):  # noqa: B008
    cues, recording = session(paradigm, gazes, faults, **options)
    return judge(replay(recording, paradigm, profile)[0].commands, cues, len(paradigm.targets))


@pytest.fixture(scope="module")
def fused(fused_profile):
    return replace(fused_profile, network_share=0.4)


def fed_as_live(pipeline, recording, random):
    """Feed it in uneven pieces, with controls, and with frames that are now and then late.

    Gives the steps, and the recording with all that a live session would have journalled.
    """
    frames, rate_hz = recording.frames, recording.rate_hz
    sizes_s = random.choice([0, 0.01, 0.02, 0.04, 1], 5000, p=[0.1, 0.2, 0.4, 0.29, 0.01])
    edges = np.cumsum(np.ceil(sizes_s * rate_hz).astype(int))
    parts, controls, fed_s, late_until_s = [], [], [], 0
    for samples in np.split(recording.eeg, edges[edges < len(recording.eeg)]):
        now_s = pipeline.time_s
        if random.random() < 0.03:
            late_until_s = now_s + random.uniform(0, 0.3)
        if now_s >= late_until_s:
            due = slice(len(fed_s), frames.time_s.searchsorted(now_s + len(samples) / rate_hz))
            pipeline.show(Frames(frames.time_s[due], frames.luminance[due]))
            fed_s += [now_s] * (due.stop - due.start)
        if random.random() < 0.01:
            kind = random.choice(["arm", "skip", "reconnect", "repeat"])
            controls.append(Control(now_s, kind, random.uniform(0.2, 0.5)))
            pipeline.control(controls[-1])
        parts.append(pipeline.feed(samples))
    fed = Frames(frames.time_s[: len(fed_s)], frames.luminance[: len(fed_s)])
    journalled = replace(recording, frames=fed, frames_fed_s=np.array(fed_s), controls=controls)
    return join_steps(parts), journalled


@pytest.mark.parametrize("rate_hz", [256, 500])
@pytest.mark.parametrize("decoder", ["fused", "network", "evidence", None])
def test_replay_gives_what_live_gave_however_it_was_fed(paradigm, fused, decoder, rate_hz):
    faults = Faults(gaps=[(3.3, 5.1), (7.1, 7.33)], flat=[("O1", (9.05, 11.5))])
    _, recording = session(paradigm, 4, faults, gaze_s=5, rate_hz=rate_hz)
    # The network's single precision rounds one window and a batch differently.
    rounding = 1e-4 if decoder in ("fused", "network") else 1e-9
    profile, decoder = (fused, decoder) if decoder else (None, "fused")
    pipeline = Pipeline(paradigm, recording.channels, rate_hz, profile, decoder)
    live, recording = fed_as_live(pipeline, recording, np.random.default_rng(rate_hz))
    replayed, _ = replay(recording, paradigm, profile, decoder)

    np.testing.assert_allclose(live.probability, replayed.probability, rtol=0, atol=rounding)
    rounding = rounding if decoder == "network" else 1e-9
    np.testing.assert_allclose(live.progress, replayed.progress, rtol=0, atol=rounding)
    np.testing.assert_array_equal([live.valid, live.locked], [replayed.valid, replayed.locked])
    assert [(c.time_s, c.label, c.kind) for c in live.commands] == [
        (c.time_s, c.label, c.kind) for c in replayed.commands
    ]
    assert live.commands


def test_later_samples_and_frames_change_nothing(paradigm, fused):
    _, recording = session(paradigm, 3)
    eeg, luminance = recording.eeg.copy(), recording.frames.luminance.copy()
    eeg[2600:] = eeg[:2599:-1] * 3
    luminance[recording.frames.time_s >= 10.4] = 1
    changed = replace(recording, eeg=eeg, frames=Frames(recording.frames.time_s, luminance))
    first, second = (replay(r, paradigm, fused)[0].probability for r in (recording, changed))
    np.testing.assert_allclose(first[:260], second[:260], atol=1e-5)
    assert np.abs(first[260:] - second[260:]).max() > 0.5


def test_a_window_owes_nothing_to_the_gaze_before_it(paradigm, profile):
    """Gazes of 0.6 s leave no older response to lean on, and are decoded as well as long ones."""

    def accuracy(gaze_s):
        labels = np.random.default_rng(0).integers(6, size=round(90 / gaze_s))
        cues = [Cue(i * gaze_s, (i + 1) * gaze_s, paradigm.labels[k]) for i, k in enumerate(labels)]
        steps, _ = replay(simulate_recording(paradigm, cues, 90, seed=1), paradigm, profile)
        decoded = steps.probability[14::15].argmax(axis=1)
        return np.mean(decoded == labels.repeat(round(gaze_s / 0.6)))

    assert accuracy(0.6) > accuracy(3.0) - 0.07 > 0.75


@pytest.mark.parametrize(
    "faults",
    [
        Faults(),
        Faults(latency_step=(20, 0.04)),
        Faults(latency_step=(20, -0.04)),
        Faults(clock_error=0.003),
        Faults(clock_error=0.003, no_frames=True),
        Faults(clock_error=-0.003, no_frames=True),
        Faults(dropped_frames=0.02),
        Faults(flat=[("Oz", (10, 999))]),
        Faults(railed=[("PO3", (10, 60))]),
    ],
    ids="clean later earlier clock slow fast dropped flat railed".split(),  # noqa: SIM905
)
def test_each_gaze_gives_its_one_command(paradigm, profile, faults):
    result = performance(paradigm, profile, 24, faults)
    assert sum(outcome.result == "hit" for outcome in result.outcomes[4:]) >= 21  # of the last 22
    assert result.wrong + result.false_commands <= 1 and result.extra <= 1
    assert result.response_s < 1.3


def test_without_frames_it_falls_back_to_unknown_phase(paradigm, profile):
    cues, recording = session(paradigm, 12, gaze_s=4)
    steps, _ = replay(replace(recording, frames=None, events=()), paradigm, profile)
    assert not steps.locked.any()
    assert judge(steps.commands, cues, 6).hits >= 11


def test_without_calibration_most_gazes_still_count(paradigm):
    result = performance(paradigm, None, 20, gaze_s=4)
    assert result.hits >= 16
    assert result.wrong + result.false_commands == 0


@pytest.mark.parametrize("calibrated", [True, False])
def test_idle_with_closed_eyes_and_artefacts_stays_within_the_budget(paradigm, profile, calibrated):
    faults = Faults(
        eyes_closed=[(start, start + 40) for start in range(60, 600, 120)],
        clenches=[(start, start + 1.5) for start in range(30, 600, 47)],
        blinks_s=range(5, 600, 7),
        gaps=[(start, start + 0.3) for start in range(20, 600, 90)],
        flat=[("O1", (200, 230))],
        railed=[("Oz", (300, 300.5)), ("Oz", (400, 440))],
    )
    recording = simulate_recording(paradigm, [], 600, seed=1, faults=faults)
    steps, _ = replay(recording, paradigm, profile if calibrated else None)
    assert len(steps.commands) <= 1
    np.testing.assert_allclose(steps.probability.sum(axis=1), 1)


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, 187_500.0])
@pytest.mark.parametrize("calibrated", [True, False])
def test_no_signal_gives_no_command(paradigm, profile, value, calibrated):
    _, recording = session(paradigm, 2)
    dead = replace(recording, eeg=np.full_like(recording.eeg, value))
    steps, _ = replay(dead, paradigm, profile if calibrated else None)
    assert not steps.commands and not steps.valid.any()
    assert (steps.probability.argmax(axis=1) == 6).all()


@pytest.mark.parametrize("value", [2.0**31, 1e13, 3e38])
def test_one_corrupt_sample_does_no_lasting_harm(paradigm, profile, value):
    cues, recording = session(paradigm, 6)
    recording.eeg[250, 1] = value
    result = judge(replay(recording, paradigm, profile)[0].commands, cues, 6)
    assert result.hits >= 5 and result.wrong + result.false_commands == 0


def test_counts_halfway_between_two_units_serve_on_louder_and_quieter_days(paradigm):
    def in_counts(recording, per_uv):
        return replace(recording, eeg=np.round(per_uv * recording.eeg))

    sittings = [in_counts(simulate_calibration(paradigm, 1), per_uv) for per_uv in (45, 25)]
    louder, quieter = (np.nanmedian(np.abs(prepare(each, paradigm).eeg)) for each in sittings)
    assert quieter > 100 * louder, "alone, each takes another unit"
    profile = calibrate(sittings, paradigm, decoder="evidence")
    cues, recording = session(paradigm, 6)
    for per_uv in (25, 45):
        result = judge(replay(in_counts(recording, per_uv), paradigm, profile)[0].commands, cues, 6)
        assert result.hits >= 5 and result.wrong + result.false_commands == 0


@pytest.mark.filterwarnings("error")
def test_control_comes_back_after_a_minute_without_eeg(paradigm, profile):
    faults = Faults(gaps=[(5, 65)])
    recording = simulate_recording(paradigm, [Cue(68, 72, "12Hz")], 72, seed=1, faults=faults)
    assert [c.label for c in replay(recording, paradigm, profile)[0].commands] == ["12Hz"]


def test_closed_eyes_do_not_make_the_network_fire(paradigm, fused):
    recording = simulate_recording(paradigm, [], 120, 1, faults=Faults(eyes_closed=[(10, 120)]))
    assert not replay(recording, paradigm, fused, "network")[0].commands


def test_the_windows_of_closed_eyes_are_mostly_idle(paradigm, profile):
    recording = simulate_recording(paradigm, [], 120, 1, faults=Faults(eyes_closed=[(10, 120)]))
    steps, _ = replay(recording, paradigm, profile)
    assert np.mean(steps.probability[steps.time_s > 12].argmax(axis=1) == 6) > 0.8


def test_a_still_target_is_never_chosen(paradigm, profile):
    recording = simulate_recording(paradigm, [Cue(1, 6, "10Hz")], 6, seed=1)
    assert [c.label for c in replay(recording, paradigm, profile)[0].commands] == ["10Hz"]
    recording.frames.luminance[:, 2] = 0.5
    assert not replay(recording, paradigm, profile)[0].commands


def test_hold_to_repeat_repeats_and_then_releases(paradigm, profile):
    recording = simulate_recording(paradigm, [Cue(1, 5, "12Hz")], 8, seed=1, responder="typical")
    commands = replay(recording, paradigm, profile, controls=[Control(0, "repeat", 0.4)])[
        0
    ].commands
    assert {command.label for command in commands} == {"12Hz"}
    assert commands[0].kind == "press" and sum(c.kind == "repeat" for c in commands) >= 4
    assert commands[-1].kind == "release" and 5 < commands[-1].time_s < 6


@pytest.mark.parametrize("stop", [Control(3, "disarm"), Control(3, "skip", 9)])
def test_disarming_or_skipping_releases_at_once_and_sends_no_more(paradigm, profile, stop):
    recording = simulate_recording(paradigm, [Cue(1, 8, "12Hz")], 8, seed=1)
    recording = replace(recording, controls=(Control(0, "repeat", 0.4), stop))
    last = replay(recording, paradigm, profile)[0].commands[-1]
    assert last.kind == "release" and 3 <= last.time_s < 3.1


def test_a_stricter_budget_is_slower(paradigm, profile):
    cues, recording = session(paradigm, 6)
    lax, strict = (
        replay(recording, paradigm, profile, controls=[Control(0, "budget", budget)])[0].commands
        for budget in (1, 0.001)
    )
    assert judge(lax, cues, 6).response_s < judge(strict, cues, 6).response_s


@pytest.mark.parametrize(
    ("frequencies", "channels", "rate_hz"),
    [([10], ["Oz", "O1", "Pz"], 128), ([7.5, 12, 17.2], ["O1", "Oz", "O2"], 1000)],
)
def test_other_shapes_of_paradigm_work(frequencies, channels, rate_hz):
    paradigm = parse_paradigm({"channels": channels, "targets": [{"hz": f} for f in frequencies]})
    options = {"responder": "strong", "rate_hz": rate_hz}
    profile = calibrate(
        [simulate_calibration(paradigm, 1, **options)], paradigm, decoder="evidence"
    )
    result = performance(paradigm, profile, 6, gaze_s=4, **options)
    assert result.hits >= 5 and result.wrong + result.false_commands == 0


def test_what_cannot_work_is_refused(paradigm, profile):
    with pytest.raises(UserError, match="sampled at 25 Hz"):
        Pipeline(paradigm, paradigm.channels, 25)
    with pytest.raises(UserError, match="not network"):
        Pipeline(paradigm, paradigm.channels, 250, profile, "network")
    with pytest.raises(UserError, match="not calibrated for 15 Hz"):
        Pipeline(parse_paradigm({"targets": [{"hz": 15}]}), paradigm.channels, 250, profile)
