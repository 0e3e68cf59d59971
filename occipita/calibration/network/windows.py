"""From a person's trials to the network's input filter, and to windows to train it on."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import firwin

from occipita.calibration.network.responses import Stretch, responses_in, without_responses
from occipita.calibration.trisdann import PRODUCT, Draw, TrainingSettings
from occipita.core.arrays import Bools, Floats, Ints
from occipita.core.errors import UserError
from occipita.decoder.evidence.whiten import ORDER, Whitener, fit_whitener
from occipita.decoder.signal import LATENCY_S, RATE_HZ, Trial
from occipita.models.backbone import Shape
from occipita.paradigm import Paradigm

LOW_PASS_HZ = 50.0  # of the paper's input
DEAD_SHARE = 0.1  # an electrode that is invalid more often than this is left out
PEOPLE_A_BATCH = 8
EXAMPLES = 32  # windows on which an export is checked
RESPONSE_GAIN = 1.2  # denoising leaves a weak response smaller than it is


def shape_of(paradigm: Paradigm, settings: TrainingSettings = PRODUCT) -> Shape:
    """What a network for this paradigm is built for."""
    channels = min(len(paradigm.channels), settings.components or len(paradigm.channels))
    return Shape(paradigm.hz, channels, round(paradigm.window_s * RATE_HZ), RATE_HZ)


class PersonWindows:
    """A person's training windows, filtered by `taps` (order + 1, electrodes, channels).

    `precision` (electrodes, electrodes) tells how to estimate one electrode from the others.
    `examples` (n, order + samples, electrodes) are a few windows as the filter receives them.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        paradigm: Paradigm,
        settings: TrainingSettings,
        taps: Floats,
        precision: Floats,
    ) -> None:
        self.taps, self.precision = taps, precision
        self._paradigm, self._settings = paradigm, settings
        samples = shape_of(paradigm, settings).samples
        raw = _stretches(trials, np.abs(taps).sum(axis=(0, 2)) > 0, samples)
        self.examples = np.array([part.eeg[: ORDER + samples] for part in raw[:EXAMPLES]])
        stretches = [Stretch(Whitener(taps).apply(part.eeg), part.label) for part in raw]
        eeg = np.concatenate([part.eeg for part in stretches])
        response = np.zeros_like(eeg)
        if settings.synthetic_share:
            response = np.concatenate(responses_in(stretches, paradigm))
        self._response, self._background = (
            sliding_window_view(np.ascontiguousarray(part.T, np.float32), samples, 1).swapaxes(0, 1)
            for part in (response, eeg - response)
        )
        # Every window's start, sorted by class. No window crosses from one stretch to the next.
        label_at = np.concatenate(
            [
                np.repeat([part.label, -1], [len(part.eeg) - samples + 1, samples - 1])
                for part in stretches
            ]
        )
        self._starts = np.argsort(label_at, kind="stable")[np.sum(label_at < 0) :]
        self._counts = np.bincount(label_at[self._starts], minlength=len(paradigm.classes))

    def learning_from(self, trials: Sequence[Trial]) -> PersonWindows:
        """The windows of other trials, through the same input filter."""
        return PersonWindows(trials, self._paradigm, self._settings, self.taps, self.precision)

    def real(self, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """A `Draw` of windows as recorded, from each class equally often."""
        labels = rng.choice(np.flatnonzero(self._counts), count)
        starts = self._starts_of(labels, rng)
        return self._response[starts] + self._background[starts], labels

    def synthetic(self, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """A `Draw` of responses laid on a blend of two backgrounds from any of the trials.

        The background then says nothing of the label, so there is no noise to memorise.
        Background alone is idle, which therefore needs no trials.
        """
        idle = len(self._counts) - 1
        labels = rng.choice(np.union1d(np.flatnonzero(self._counts), [idle]), count)
        angle = rng.uniform(0, 2 * np.pi, (count, 1, 1)).astype(np.float32)
        first, second = self._background[rng.choice(self._starts, (2, count))]
        windows = np.cos(angle) * first + np.sin(angle) * second
        looking = labels != idle
        size = RESPONSE_GAIN * rng.lognormal(0, 0.15, (looking.sum(), 1, 1))
        windows[looking] += size * self._response[self._starts_of(labels[looking], rng)]
        return windows, labels

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """A `Draw` of both kinds, in the settings' shares."""
        made = rng.binomial(count, self._settings.synthetic_share)
        return _join([self.real(count - made, rng), self.synthetic(made, rng)])

    def _starts_of(self, labels: Ints, rng: np.random.Generator) -> Ints:
        firsts = np.cumsum(self._counts) - self._counts
        return self._starts[firsts[labels] + rng.integers(self._counts[labels])]


def fit_person(
    trials: Sequence[Trial], paradigm: Paradigm, settings: TrainingSettings = PRODUCT
) -> PersonWindows:
    """Fit the input filter to a person's trials."""
    shape, use = shape_of(paradigm, settings), _working(trials)
    stretches = [
        Stretch(part.eeg[:, use], part.label) for part in _stretches(trials, use, shape.samples)
    ]
    residuals = [without_responses(part, paradigm) for part in stretches]
    taps = np.zeros((ORDER + 1, len(use), shape.channels))
    if settings.components:
        strongest = _strongest_first(stretches, fit_whitener(residuals), paradigm)[
            ..., : shape.channels
        ]
        taps[:, use, : strongest.shape[2]] = strongest
    else:
        # One electrode alone has no average to be referred to.
        reference = (np.eye(len(use))[use] - use / use.sum() * (use.sum() > 1))[None]
        taps[:, use] = firwin(ORDER + 1, LOW_PASS_HZ, fs=RATE_HZ)[:, None, None] * reference
    changes = np.concatenate([np.diff(eeg, axis=0) for eeg in residuals])
    precision = np.eye(len(use))
    precision[np.ix_(use, use)] = np.linalg.pinv(changes.T @ changes / len(changes), 1e-6)
    return PersonWindows(trials, paradigm, settings, taps, precision)


def pooled(draws: Sequence[Draw]) -> Draw:
    """A `Draw` from a cohort, which takes each batch from a few of its people."""

    def draw(count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        chosen = rng.permutation(len(draws))[: max(PEOPLE_A_BATCH, count // PEOPLE_A_BATCH)]
        shares = np.bincount(np.arange(count) % len(chosen))
        return _join([draws[int(at)](int(n), rng) for at, n in zip(chosen, shares, strict=False)])

    return draw


def _strongest_first(
    stretches: Sequence[Stretch], whitener: Whitener, paradigm: Paradigm
) -> Floats:
    """Whitening taps, rotated so that their outputs come in order of the response that they hold.

    Everyone's first channel is then their best, which is what lets a source model transfer.
    """
    white = [Stretch(whitener.apply(part.eeg), part.label) for part in stretches]
    response = np.concatenate(responses_in(white, paradigm))
    return whitener.taps @ np.linalg.eigh(response.T @ response)[1][:, ::-1]


def _working(trials: Sequence[Trial]) -> Bools:
    """Which electrodes (electrodes,) to use: all that seldom fail, and at least the best."""
    if not trials:
        raise UserError("There are no trials to learn from. Check the recording's events.")
    invalid = np.concatenate([np.isnan(trial.signal.eeg[trial.lead :]) for trial in trials])
    share = invalid.mean(axis=0)
    return share <= share.min() + DEAD_SHARE


def _stretches(trials: Sequence[Trial], use: Bools, samples: int) -> list[Stretch]:
    """The steady-state runs with all of `use` valid, each with the input filter's history."""
    stretches = []
    for trial in trials:
        eeg = np.where(use, trial.signal.eeg[trial.lead + round(LATENCY_S * RATE_HZ) - ORDER :], 0)
        edges = np.flatnonzero(np.diff(~np.isnan(eeg).any(axis=1), prepend=False, append=False))
        stretches += [
            Stretch(eeg[start:stop], trial.label)
            for start, stop in edges.reshape(-1, 2)
            if stop - start >= samples + ORDER
        ]
    if not stretches:
        raise UserError(
            f"No trial holds {samples / RATE_HZ + LATENCY_S:g} s of unbroken EEG. Check the "
            "electrodes and the connection, or make the trials longer than the window."
        )
    return stretches


def _join(batches: Sequence[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    windows, labels = zip(*batches, strict=True)
    return np.concatenate(windows), np.concatenate(labels)
