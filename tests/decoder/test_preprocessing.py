import numpy as np
import pytest

from occipita.core.frames import Frames
from occipita.decoder.evidence.whiten import fit_whitener, lagged_covariance, whitener_of
from occipita.decoder.preprocessing.light import LightGrid
from occipita.decoder.preprocessing.preprocessor import Preprocessor
from occipita.decoder.preprocessing.resample import DELAY_S, Resampler
from occipita.paradigm import flicker


def noise(seconds, rate_hz=250, channels=8, seed=0):
    return 5 * np.random.default_rng(seed).normal(size=(round(seconds * rate_hz), channels))


@pytest.mark.parametrize("rate_hz", [125, 160, 250, 256, 300, 499.7, 500, 2000])
def test_every_rate_gives_the_same_wave_equally_late(rate_hz):
    wave = np.sin(2 * np.pi * 13 * np.arange(round(2 * rate_hz)) / rate_hz)
    out = Resampler(rate_hz, 1).feed(60_000 + wave[:, None])[20:, 0] - 60_000
    time_s = np.arange(21, 21 + len(out)) / 250 - DELAY_S
    assert np.abs(out - np.sin(2 * np.pi * 13 * time_s)).max() < 0.02


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1e3])
def test_units_and_offsets_do_not_matter(paradigm, unit):
    clean, other = (
        Preprocessor(paradigm, paradigm.channels, 250).feed(eeg).eeg
        for eeg in (noise(3), (noise(3) - 61_000) * unit)
    )
    np.testing.assert_allclose(other, clean, atol=1e-5)
    assert 3 < np.nanstd(clean) < 5


@pytest.mark.parametrize("hum_uv", [100, 200, 2000])
@pytest.mark.parametrize("mains_hz", [50, 60])
def test_mains_is_removed_and_is_not_taken_for_a_unit(paradigm, mains_hz, hum_uv):
    hum = hum_uv * np.sin(2 * np.pi * mains_hz * np.arange(2000) / 250)[:, None]
    out = Preprocessor(paradigm, paradigm.channels, 250).feed(noise(8) + hum).eeg
    assert 3 < out[1000:].std() < 5


def test_counts_of_any_size_keep_one_unit(paradigm):
    eeg = noise(12) * (1 + 0.3 * np.sin(np.arange(3000) / 250))[:, None]
    as_uv = Preprocessor(paradigm, paradigm.channels, 250).feed(eeg).eeg[500:]
    for gain in np.geomspace(10, 100, 25):
        out = Preprocessor(paradigm, paradigm.channels, 250).feed(gain * eeg).eeg[500:]
        assert np.ptp(np.log10(out / as_uv)) < 1e-3


def test_flat_railed_and_lost_samples_come_out_as_nan_and_do_not_ring(paradigm):
    eeg = noise(4)
    eeg[250:, 0], eeg[250:, 1], eeg[500:550], eeg[300, 2] = 0, 187_500, np.nan, np.inf
    eeg[550:, 3:] += 5000  # the offset that an amplifier may come back with
    out = Preprocessor(paradigm, paradigm.channels, 250).feed(eeg).eeg
    assert np.isnan(out[280:, :2]).all() and np.isnan(out[505:550]).all()
    assert np.isnan(out[305, 2])
    assert np.abs(out[570:, 2:]).max() < 30


def test_the_light_has_an_age_only_while_it_flickers(paradigm):
    flips_s = np.arange(180) / 60
    luminance = flicker(paradigm, flips_s, 1.0).luminance
    luminance[:60] = luminance[120:] = 0.5
    grid = LightGrid(6)
    grid.add(Frames(flips_s, luminance))
    light, age_s = grid.sample(np.array([0.9, 1.51, 2.5, 3.5]))
    np.testing.assert_allclose(light[1], luminance[90])
    assert age_s[1] == pytest.approx(0.5, abs=0.02)
    assert np.isnan(age_s[[0, 2, 3]]).all()
    assert np.isnan(light[3]).all()  # no frame has come for a while


def test_a_late_frame_counts_only_from_when_it_came():
    grid = LightGrid(1)
    grid.add(Frames(np.array([0.0, 0.01]), np.array([[0.0], [1.0]])), np.array([0.0, 0.07]))
    assert grid.sample(np.array([0.03, 0.06]))[0].ravel().tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_whitened_eeg_is_white_however_it_was_coloured_and_mixed(seed):
    rng = np.random.default_rng(seed)
    sources = noise(60, seed=seed)
    mix = np.eye(8) + 0.15 * rng.normal(size=(8, 8))
    eeg = (sources[2:] + 0.7 * sources[1:-1] + 0.2 * sources[:-2]) @ mix
    covariance = lagged_covariance([fit_whitener([eeg]).apply(eeg)], order=2)
    np.testing.assert_allclose(covariance, np.eye(24), atol=0.1)


def test_a_whitener_ignores_the_channels_that_it_does_not_use():
    eeg = noise(20)
    whitener = whitener_of(lagged_covariance([eeg]), np.arange(8) != 3, loading=0.003)
    spoiled = eeg.copy()
    spoiled[:, 3] = 1e6
    np.testing.assert_array_equal(whitener.apply(spoiled), whitener.apply(eeg))
