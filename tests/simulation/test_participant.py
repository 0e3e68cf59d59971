import numpy as np
import pytest
from scipy import signal

from occipita.core.frames import Frames
from occipita.core.recording import Cue
from occipita.paradigm import Paradigm, Target, flicker
from occipita.simulation.participant import CHANNELS, RAIL_UV, Participant
from occipita.simulation.sessions import Faults, simulate_calibration, simulate_recording

PARADIGM = Paradigm()
OZ = PARADIGM.channels.index("Oz")


def frames(seconds, paradigm=PARADIGM):
    return flicker(paradigm, np.arange(0, seconds, 1 / 165), 0.0)


def evoked(cues, duration_s=10, paradigm=PARADIGM, **options):
    """The response alone at Oz: the same person and noise, with and without it."""
    typical, none = (
        simulate_recording(paradigm, cues, duration_s, 1, responder, **options).eeg
        for responder in ("typical", "none")
    )
    return (typical - none)[:, OZ]


def line(values, hz, rate_hz=250):
    return 2 * np.mean(values * np.exp(-2j * np.pi * hz * np.arange(len(values)) / rate_hz))


def band(values, low_hz, high_hz):
    hz, power = signal.welch(values, 250, nperseg=250)
    return power[(hz >= low_hz) & (hz <= high_hz)].mean()


@pytest.mark.parametrize("seed", range(3))
def test_chunks_and_later_frames_change_nothing(seed):
    shown = frames(4)
    whole, pieces = Participant(seed), Participant(seed)
    whole.show(shown)
    for person in (whole, pieces):
        person.look(2, 0.5)
        person.look(4, 2.3)
    expected, parts, told = whole.sample(1800), [], 0
    for size in np.random.default_rng(seed).integers(0, 60, 55):
        known = np.searchsorted(shown.time_s, pieces.time_s + size / 500 - 0.05)
        pieces.show(Frames(shown.time_s[told:known], shown.luminance[told:known]))
        parts.append(pieces.sample(size))
        told = known
    got = np.concatenate(parts)
    assert got.shape[1] == len(CHANNELS) == 32
    np.testing.assert_allclose(got, expected[: len(got)], atol=1e-6)


def test_responds_late_with_harmonics_and_weak_leakage():
    response = evoked([Cue(2, 10, "10Hz")], flickers=[(2, 10)])
    assert np.abs(response[: round(2.05 * 250)]).max() < 1e-9
    size = {hz: abs(line(response[750:], hz)) for hz in (10, 20, 30, 11)}
    assert size[10] > 2
    assert size[20] > 0.1 * size[10]
    assert size[30] > 0.02 * size[10]
    assert 0.005 < size[11] / size[10] < 0.1


def test_follows_the_frames_not_the_paradigm():
    person, blank = Participant(1, channels=["Oz"]), Participant(1, "none", channels=["Oz"])
    person.show(frames(5, Paradigm(targets=[Target(label=f"t{hz}", hz=hz) for hz in (17, 23)])))
    person.look(1)
    response = (person.sample(2500) - blank.sample(2500))[500:, 0]
    assert abs(line(response, 23, 500)) > 10 * abs(line(response, 17, 500))


def test_latency_step_and_clock_error_move_the_response():
    cues = [Cue(0, 10, "10Hz")]
    plain = line(evoked(cues)[1500:], 10)
    late = line(evoked(cues, faults=Faults(latency_step=(5, 0.04)))[1500:], 10)
    assert np.angle(late / plain) == pytest.approx(-2 * np.pi * 10 * 0.04, abs=0.05)
    slow = evoked(cues, faults=Faults(clock_error=0.02))
    assert abs(line(slow, 10 / 1.02)) > 5 * abs(line(slow, 10))


def test_closed_eyes_raise_alpha_and_end_the_response():
    faults = Faults(eyes_closed=[(30, 60)])
    eeg = simulate_recording(PARADIGM, [], 60, 2, faults=faults).eeg[:, OZ]
    assert band(eeg[8000:], 8, 12) > 3 * band(eeg[:7500], 8, 12)
    assert np.abs(evoked([Cue(0, 60, "9Hz")], 60, faults=faults)[8000:]).max() < 1e-9


def test_faults_land_where_they_are_asked():
    faults = Faults(
        clenches=[(2, 4)],
        flat=[("O1", (5, 6))],
        railed=[("O1", (6, 7))],
        gaps=[(8, 8.5)],
        dropped_frames=0.1,
    )
    recording = simulate_recording(PARADIGM, [], 10, 0, faults=faults)
    eeg, o1 = recording.eeg, PARADIGM.channels.index("O1")
    assert band(eeg[500:1000, OZ], 60, 100) > 20 * band(eeg[:500, OZ], 60, 100)
    assert (eeg[1250:1500, o1] == 0).all()
    assert (eeg[1500:1750, o1] == RAIL_UV).all()
    assert eeg[1750:2000, o1].std() > 1
    assert np.array_equal(np.flatnonzero(np.isnan(eeg[:, 0])), np.arange(2000, 2125))
    assert len(recording.frames) == pytest.approx(0.9 * 1650, rel=0.03)


@pytest.mark.parametrize("rate_hz", [160, 2000])
def test_background_is_full_rank_and_the_same_size_at_any_rate(rate_hz):
    labels = ["Oz", "O1", "T5", "ch7", "Right AUX"]
    eeg = Participant(3, "none", labels, rate_hz).sample(30 * rate_hz)
    hz, power = signal.welch(eeg[:, 0], rate_hz, nperseg=rate_hz)
    assert 0.5 < np.sqrt(power[hz == 30][0]) < 2
    assert power[hz == 3][0] > 10 * power[hz == 30][0]
    assert np.linalg.eigvalsh(np.corrcoef(eeg.T)).min() > 1e-4


def test_calibration_is_balanced_and_seeded():
    first, again, later = (simulate_calibration(PARADIGM, 5, day=day) for day in (0, 0, 1))
    labels = [event.text for event in first.events if event.text != "flicker"]
    assert sorted(labels) == sorted(PARADIGM.classes * 3)
    assert np.array_equal(first.eeg, again.eeg)
    assert not np.allclose(first.eeg, later.eeg)
