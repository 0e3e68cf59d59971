import mne
import numpy as np
import pytest

from occipita.acquisition.quality import assess, overall_advice, spectrum

STATES = ["good", "good", "good", "flat", "railed", "railed", "mains", "noisy", "unknown"]


def cap(rate_hz):
    rng, time_s = np.random.default_rng(0), np.arange(4 * rate_hz) / rate_hz
    eeg = rng.normal(0, 10 * np.sqrt(rate_hz / 84), (len(time_s), len(STATES)))
    eeg[:, 1] += 30_000 + 200 * time_s
    eeg[:, 2] += 600 * np.exp(-(((time_s - 1) / 0.05) ** 2))  # a blink
    eeg[:, 3] = 0
    eeg[:, 4] = -187_500.02
    eeg[:, 5] = np.clip(eeg[:, 5] * 200, -1000, 1000)
    eeg[:, 6] += 300 * np.sin(2 * np.pi * 50 * time_s)
    eeg[:, 7] *= 15
    eeg[:, 8] = np.nan
    return eeg


@pytest.mark.parametrize("rate_hz", [125, 500, 2048])
@pytest.mark.parametrize("unit", [1, 1e-3, 1e-6])
def test_each_fault_is_named_at_any_rate_and_in_any_unit(rate_hz, unit):
    eeg = cap(rate_hz) * unit
    eeg[-rate_hz // 2] = np.nan
    qualities = assess(eeg, rate_hz, list("abcdefghi"))
    assert [quality.state for quality in qualities] == STATES
    assert all(bool(quality.advice) == (quality.state != "good") for quality in qualities)
    assert qualities[0].rms_uv == pytest.approx(10, rel=0.2)


def test_impedance_and_overall_advice():
    eeg, labels = cap(250)[:, :3], ["O1", "Oz", "O2"]
    assert overall_advice(assess(eeg, 250, labels, {"O1": 8e3})) == "Every electrode looks good."
    assert overall_advice(assess(eeg, 250, labels, {"Oz": np.inf})).startswith("Attend to Oz.")
    assert "reference" in overall_advice(assess(eeg + cap(250)[:, [6]], 250, labels))


@pytest.mark.parametrize("count", [0, 100])
def test_too_little_signal_is_unknown(count):
    assert assess(np.ones((count, 1)), 250, ["Oz"])[0].state == "unknown"


def test_the_spectrum_peaks_at_the_hum():
    hz, power = spectrum(cap(250), 250)
    assert hz[power[:, 6].argmax()] == 50


@pytest.mark.parametrize(
    ("file", "state"), [("irecorder-w16.bdf", "flat"), ("eyes-closed.edf", "good")]
)
def test_real_recordings(shared_data, file, state):
    raw = mne.io.read_raw(shared_data / "files" / "recordings" / file, verbose="error")
    qualities = assess(raw.get_data(tmax=8).T, raw.info["sfreq"], raw.ch_names)
    assert np.mean([quality.state == state for quality in qualities]) > 0.9
