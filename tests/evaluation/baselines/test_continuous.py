"""The peers on raw, continuous EEG, where a window has a past and the flicker does not restart."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfilt

from occipita.decoder.signal import RATE_HZ, Signal
from occipita.evaluation.baselines.bands import centre, sub_bands
from occipita.evaluation.baselines.classical import MATCHERS
from occipita.evaluation.baselines.plugin import Plugin
from occipita.evaluation.baselines.windows import EARLIER, cut
from occipita.paradigm import load_paradigm

HZ = (8.0, 9.3, 10.5, 12.0)
TRIAL = 750
PLUGIN = """
class Seen:
    def fit(self, X, y, earlier):
        assert earlier.shape[:2] == X.shape[:2]

    def predict(self, X, earlier):
        return (X[:, 0, 0] - earlier[:, 0, -1] == 1).astype(int)
"""


def signal_of(eeg, age_s):
    return Signal(eeg, np.zeros((len(eeg), len(HZ))), age_s)


def raw_windows(seed, restarts):
    """Small responses under slow waves, in trials of 3 s."""
    rng, labels = np.random.default_rng(seed), np.tile(np.arange(4), 3)
    sample = np.arange(len(labels) * TRIAL)
    age_s = (sample % TRIAL if restarts else sample) / RATE_HZ
    slow = lfilter(*butter(6, 4, fs=RATE_HZ), rng.normal(size=(len(sample), 4)), axis=0)
    response = np.sin(2 * np.pi * np.take(HZ, labels).repeat(TRIAL) * age_s)
    eeg = 60 * slow + rng.normal(size=slow.shape) + np.outer(response, [0.5, 0.3, -0.2, 0.4])
    ends = sample[(sample % TRIAL >= 150) & (sample % 50 == 0)]
    return cut(signal_of(eeg, age_s), ends, 100), labels[ends // TRIAL]


def accuracy(method, train, test):
    return np.mean(MATCHERS[method](*train, HZ, bands=1).match(test[0]).argmax(axis=1) == test[1])


def test_etrca_gains_from_a_filter_that_was_already_running():
    both = raw_windows(0, restarts=True), raw_windows(1, restarts=True)
    alone = [(windows.with_eeg(windows.eeg), labels) for windows, labels in both]
    assert accuracy("etrca", *both) > max(0.8, accuracy("etrca", *alone) + 0.15)


@pytest.mark.parametrize("method", ["etrca", "tdca"])
def test_templates_serve_a_flicker_that_runs_on_between_trials(method):
    test, labels = raw_windows(1, restarts=False)
    assert accuracy(method, raw_windows(0, restarts=False), (test, labels)) > 0.8


def test_a_window_is_filtered_as_the_whole_recording_would_be():
    eeg = np.random.default_rng(0).normal(size=(1000, 2))
    windows = cut(signal_of(eeg, np.zeros(1000)), np.array([700]), 100)
    whole = sosfilt(butter(4, [8, 90], "bandpass", fs=RATE_HZ, output="sos"), eeg.T)
    [band] = sub_bands(HZ, 1)
    assert band.filter(windows).eeg[0] == pytest.approx(centre(whole[:, 600:700]), abs=1e-3)


def test_earlier_samples_stop_at_a_gap_and_at_the_start():
    eeg = np.arange(1.0, 501)[:, None]
    eeg[299] = np.nan
    first, second = cut(signal_of(eeg, np.zeros(500)), np.array([102, 403]), 100).earlier[:, 0]
    assert first.tolist() == [0] * (EARLIER - 2) + [1, 2]
    assert second.tolist() == [0] * (EARLIER - 3) + [301, 302, 303]


def test_a_plugin_that_asks_is_given_the_earlier_samples(tmp_path):
    (tmp_path / "seen.py").write_text(PLUGIN)
    windows = cut(signal_of(np.arange(500.0)[:, None], np.zeros(500)), np.array([300, 400]), 100)
    plugin = Plugin(f"{tmp_path / 'seen.py'}:Seen", windows, np.arange(2), load_paradigm(), 0)
    assert plugin.scores(windows).argmax(axis=1).tolist() == [1, 1]
