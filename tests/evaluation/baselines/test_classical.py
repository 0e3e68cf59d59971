import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occipita.decoder.signal import RATE_HZ, STEP, Signal
from occipita.evaluation.baselines.bands import centre, references, sub_bands
from occipita.evaluation.baselines.classical import (
    ETRCA,
    FBCCA,
    ITCCA,
    MATCHERS,
    TDCA,
    Classical,
)
from occipita.evaluation.baselines.windows import Windows, WindowScorer, cut, join_windows

HZ = (8.0, 10.0, 11.0, 13.0)
MIX = np.random.default_rng(0).normal(size=(2, 6))


def trial(label, rng, samples=250, size=1.0):
    """Two harmonics in noise, from the flicker's onset. The label after the last is idle."""
    age_s = np.arange(samples) / RATE_HZ
    eeg = rng.normal(size=(samples, 6))
    if label < len(HZ):
        eeg += size * np.sin(2 * np.pi * HZ[label] * np.outer(age_s, [1, 2]) + label) @ MIX
    return Signal(eeg, np.zeros((samples, len(HZ))), age_s)


def windows_of(labels, seed, ends=(250,), samples=250, **how):
    rng = np.random.default_rng(seed)
    parts = [cut(trial(label, rng, max(ends), **how), np.array(ends), samples) for label in labels]
    return join_windows(parts), np.repeat(labels, len(ends))


@pytest.fixture(scope="module")
def weak():
    """So weak that many windows are misjudged: two programs then agree only if they are one."""
    both = windows_of([0, 1, 2, 3] * 5, 1, size=0.08), windows_of([0, 1, 2, 3] * 10, 2, size=0.08)
    # With no past, windows are filtered as meegkit does it.
    return [(windows.with_eeg(windows.eeg), labels) for windows, labels in both]


def meegkit_band(eeg, low_hz):
    from meegkit.utils.trca import bandpass

    return centre(bandpass(eeg.T.astype(float), RATE_HZ, [low_hz, 90], [low_hz - 2, 100]).T)


def meegkit_correlation(first, second):
    from meegkit.cca import nt_cca

    return nt_cca(first.T, centre(second).T)[2][0]


def test_cca_and_fbcca_agree_with_meegkit(weak):
    train, (test, _) = weak
    squared = np.array(
        [
            [
                [
                    meegkit_correlation(meegkit_band(eeg, 8 * m), references(hz, 250)) ** 2
                    for hz in HZ
                ]
                for eeg in test.eeg[:4]
            ]
            for m in range(1, 6)
        ]
    )
    weights = np.arange(1, 6) ** -1.25 + 0.25
    assert MATCHERS["cca"](*train, HZ).match(test[:4]) == pytest.approx(1.25 * squared[0], abs=1e-3)
    assert FBCCA(*train, HZ).match(test[:4]) == pytest.approx(
        np.tensordot(weights, squared, 1), abs=2e-3
    )


def test_itcca_agrees_with_meegkit(weak):
    (train, labels), (test, _) = weak
    means = [meegkit_band(train.eeg[labels == k].mean(axis=0), 8) for k in range(4)]
    expected = [[meegkit_correlation(meegkit_band(x, 8), m) for m in means] for x in test.eeg[:4]]
    assert ITCCA(train, labels, HZ).match(test[:4]) == pytest.approx(np.array(expected), abs=1e-3)


def test_etrca_agrees_with_meegkit(weak):
    from meegkit.trca import TRCA

    (train, labels), (test, truth) = weak
    # One band: meegkit trains each later band on the output of the one before.
    theirs = TRCA(RATE_HZ, [[(8, 90), (6, 100)]], ensemble=True)
    theirs.fit(centre(train.eeg).T.astype(float), labels)
    ours = ETRCA(train, labels, HZ, bands=1)
    # It also leaves each filter's length to chance, so give it ours.
    lengths = np.linalg.norm(ours.filters[0], axis=1)
    theirs.coef_[0] *= (lengths / np.linalg.norm(theirs.coef_[0], axis=1))[:, None]
    cosines = np.vecdot(ours.filters[0], theirs.coef_[0]) / lengths**2
    assert np.abs(cosines) == pytest.approx(1, abs=1e-3)
    decoded = ours.match(test).argmax(axis=1)
    assert (decoded == theirs.predict(centre(test.eeg).T.astype(float))).all()
    assert 0.3 < (decoded == truth).mean() < 1


def test_tdca_agrees_with_its_equations(weak):
    """meegkit has no TDCA, so this is the paper's recipe, one window at a time."""
    from scipy.linalg import eigh

    (train, labels), (test, _) = weak
    [band] = sub_bands(HZ, 1)

    def augmented(eeg, target):
        [filtered] = band.filter(Windows(eeg[None], np.zeros(1, int))).eeg
        copies = np.vstack([filtered[:, d : d + 245] for d in range(6)])
        sines = references(HZ[target], 245)
        return centre(np.hstack([copies, copies @ np.linalg.pinv(sines) @ sines]))

    seen = np.array([augmented(*pair) for pair in zip(train.eeg, labels, strict=True)])
    means = np.array([seen[labels == k].mean(axis=0) for k in range(4)])
    grand = means.mean(axis=0)
    between, within = np.hstack(means - grand), np.hstack(seen - means[labels])
    filters = eigh(between @ between.T, within @ within.T)[1][:, -8:].T
    expected = [
        np.corrcoef(
            (filters @ (augmented(test.eeg[0], k) - grand)).ravel(),
            (filters @ (means[k] - grand)).ravel(),
        )[0, 1]
        for k in range(4)
    ]
    found = TDCA(train, labels, HZ, bands=1, shrinkage=0).match(test[:1])[0]
    assert found == pytest.approx(band.weight * np.array(expected), abs=5e-3)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(1e-3, 1e3))
def test_cca_ignores_how_channels_are_mixed_and_scaled(seed, scale):
    windows, labels = windows_of([0, 1], seed)
    rng = np.random.default_rng(seed)
    mix = scale * np.linalg.qr(rng.normal(size=(6, 6)))[0] * rng.uniform(0.5, 2, 6)
    cca = FBCCA(windows, labels, HZ)
    assert cca.match(windows.with_eeg(mix @ windows.eeg)) == pytest.approx(
        cca.match(windows.with_eeg(windows.eeg)), abs=1e-3
    )


@pytest.fixture(scope="module", params=MATCHERS)
def fitted(request):
    train = windows_of([0, 1, 2, 3, 4] * 4, 3, ends=range(200, 501, 50), samples=200)
    return Classical(request.param, *train, HZ)


def test_finds_targets_and_idle_at_any_time_even_past_the_trials(fitted):
    test, truth = windows_of([0, 1, 2, 3, 4] * 4, 4, ends=(233, 357, 911), samples=200)
    right = fitted.scores(test).argmax(axis=1) == truth
    assert right[truth < 4].mean() > 0.9
    assert right[truth == 4].mean() > 0.4


def test_a_flat_or_repeated_channel_does_no_harm(fitted):
    test, _ = windows_of([0, 1], 4, ends=(200,), samples=200)
    test.eeg[:, 0], test.eeg[:, 1] = 0, test.eeg[:, 2]
    assert np.isfinite(fitted.scores(test)).all()
    assert np.isfinite(fitted.scores(Windows(0 * test.eeg, test.start))).all()


def test_as_a_scorer_it_gives_the_same_however_it_is_fed(fitted):
    signal = trial(2, np.random.default_rng(5), 500)
    signal.eeg[255] = np.nan
    scorer = WindowScorer(fitted, 200, 5)
    fed = np.vstack([scorer.feed(signal[a:b]) for a, b in [(0, 10), (10, 130), (130, 500)]])
    ends = STEP * np.arange(1, 51)
    judged = (ends >= 200) & ((ends <= 255) | (ends - 200 > 255))
    assert fed[judged] == pytest.approx(fitted.scores(cut(signal, ends[judged], 200)), abs=1e-3)
    assert not fed[~judged].any()
