"""CCA, FBCCA, IT-CCA, eTRCA and TDCA. Each is fitted when built, and matches windows to targets."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import eigh

from occipita.arrays import Floats, Ints
from occipita.evaluation.baselines.bands import (
    centre,
    orthonormal,
    references,
    ridge,
    sub_bands,
    through,
)
from occipita.evaluation.baselines.templates import Templates
from occipita.evaluation.baselines.windows import UNKNOWN, Windows

BANDS = 5
DELAYS = 5  # TDCA's advanced copies
COMPONENTS = 8  # TDCA's filters
CHUNK = 256  # windows matched at once, which bounds memory
NULL_WINDOWS = 400  # enough to place a quantile
IDLE_QUANTILE = 0.75


class Matcher(Protocol):
    def match(self, windows: Windows) -> Floats:
        """How like each target (n, targets) the windows are. NaN where the method cannot say."""
        ...


class FBCCA:
    """Canonical correlation with sines (Chen and others, 2015). With one band, plain CCA."""

    def __init__(
        self, windows: Windows, labels: Ints, hz: Sequence[float], bands: int = BANDS
    ) -> None:
        samples = windows.eeg.shape[-1]
        self._bands = sub_bands(hz, bands, samples)
        self._sines = [orthonormal(centre(references(line, samples))) for line in hz]

    def match(self, windows: Windows) -> Floats:
        total = np.zeros((len(windows), len(self._sines)))
        for weight, band in self._bands:
            basis = orthonormal(through(windows.eeg, band))
            for target, sines in enumerate(self._sines):
                total[:, target] += weight * _squared_correlation(through(basis, sines.T))
        return total


class ITCCA:
    """Canonical correlation with the person's own mean response (Bin and others, 2011)."""

    def __init__(self, windows: Windows, labels: Ints, hz: Sequence[float]) -> None:
        self._templates, self._targets = Templates(windows, labels, hz), len(hz)
        [(_, self._band)] = sub_bands(hz, 1, windows.eeg.shape[-1])

    def match(self, windows: Windows) -> Floats:
        total = np.full((len(windows), self._targets), np.nan)
        for rows, templates in self._templates.by_start(windows):
            seen = orthonormal(through(windows.eeg[rows], self._band))
            expected = orthonormal(through(templates, self._band))
            total[rows] = np.sqrt(_squared_correlation(seen[:, None] @ expected.mT))
        return total


class ETRCA:
    """Ensemble task-related component analysis (Nakanishi and others, 2018)."""

    def __init__(
        self, windows: Windows, labels: Ints, hz: Sequence[float], bands: int = BANDS
    ) -> None:
        self._templates, self._targets = Templates(windows, labels, hz), len(hz)
        self._bands = sub_bands(hz, bands, windows.eeg.shape[-1])
        means = np.empty_like(windows.eeg)
        for rows, templates in self._templates.by_start(windows):
            means[rows] = templates[labels[rows]]
        self.filters = [  # for each band, (targets, channels)
            np.concatenate(
                [
                    # The covariance between trials is that of their sum, less the trials' own.
                    _top_filters(
                        _scatter(through(means[labels == target], band)),
                        _scatter(through(windows.eeg[labels == target], band)),
                        1,
                    )
                    for target in range(self._targets)
                ]
            )
            for _, band in self._bands
        ]

    def match(self, windows: Windows) -> Floats:
        total = np.full((len(windows), self._targets), np.nan)
        for rows, templates in self._templates.by_start(windows):
            total[rows] = sum(
                weight
                * _unit(filters @ through(windows.eeg[rows], band))
                @ _unit(filters @ through(templates, band)).T
                for (weight, band), filters in zip(self._bands, self.filters, strict=True)
            )
        return total


class TDCA:
    """Task-discriminant component analysis (Liu and others, 2021).

    The paper's advanced copies run past the window, and are filled with zeros in testing. These
    stop DELAYS samples short instead. In low-passed EEG they are nearly alike, hence `shrinkage`.
    """

    def __init__(
        self,
        windows: Windows,
        labels: Ints,
        hz: Sequence[float],
        bands: int = BANDS,
        shrinkage: float = 1e-3,
    ) -> None:
        samples, self._shrinkage = windows.eeg.shape[-1], shrinkage
        self._templates = Templates(windows, labels, hz)
        self._bands = sub_bands(hz, bands, samples)
        sines = [orthonormal(references(line, samples - DELAYS)) for line in hz]
        self._projectors = np.stack([rows.T @ rows for rows in sines]).astype(np.float32)
        self._filters = [self._fit_band(windows, labels, band) for _, band in self._bands]

    def _fit_band(self, windows: Windows, labels: Ints, band: Floats) -> Floats:
        between: Floats = np.zeros(())
        within: Floats = np.zeros(())
        for rows, templates in self._templates.by_start(windows):
            own = labels[rows]
            means = _with_projection(_advanced(through(templates, band)), self._projectors)
            seen = _advanced(through(windows.eeg[rows], band))
            within = within + _scatter(_with_projection(seen, self._projectors[own]) - means[own])
            between = between + _scatter(means[own] - means.mean(axis=0))
        return _top_filters(between, ridge(within, self._shrinkage), COMPONENTS)

    def match(self, windows: Windows) -> Floats:
        total = np.full((len(windows), len(self._projectors)), np.nan)
        for rows, templates in self._templates.by_start(windows):
            total[rows] = 0
            for (weight, band), filters in zip(self._bands, self._filters, strict=True):
                expected = filters @ _advanced(through(templates, band))
                means = _with_projection(expected, self._projectors)
                filtered = filters @ _advanced(through(windows.eeg[rows], band))
                seen = _with_projection(filtered[:, None], self._projectors)
                grand = means.mean(axis=0)
                total[rows] += weight * np.vecdot(_unit(seen - grand), _unit(means - grand))
        return total


MATCHERS: dict[str, Callable[..., Matcher]] = {
    "cca": partial(FBCCA, bands=1),
    "fbcca": FBCCA,
    "itcca": ITCCA,
    "etrca": ETRCA,
    "tdca": TDCA,
}
BANKED = ("fbcca", "etrca", "tdca")
# The methods that need the flicker's phase, and the fewest trials a target that each needs.
PHASE_LOCKED = {"itcca": 1, "etrca": 2, "tdca": 2}


class Classical:
    """One of MATCHERS as a classifier with an idle class, which none of them has of its own.

    Idle wins unless a target matches better than in three of four idle training windows. With no
    idle trials, the targets that were not looked at stand in. Scores are in units of that spread.
    """

    def __init__(
        self, name: str, windows: Windows, labels: Ints, hz: Sequence[float], bands: int = BANDS
    ) -> None:
        options = {"bands": bands} if name in BANKED else {}
        idle = labels == len(hz)
        known = windows.start != UNKNOWN if name in PHASE_LOCKED else np.ones(len(windows), bool)
        self._matcher = MATCHERS[name](windows[known & ~idle], labels[known & ~idle], hz, **options)
        rows = np.flatnonzero(known & idle if (known & idle).any() else known)
        rows = rows[:: -(-len(rows) // NULL_WINDOWS)]
        unattended = labels[rows, None] != np.arange(len(hz))
        null = np.max(self._match(windows[rows]), axis=1, where=unattended, initial=-1)
        self._level, self._spread = np.quantile(null, IDLE_QUANTILE), null.std() + 1e-6

    def scores(self, windows: Windows) -> Floats:
        above_idle = np.nan_to_num((self._match(windows) - self._level) / self._spread)
        return np.pad(above_idle, ((0, 0), (0, 1)))

    def _match(self, windows: Windows) -> Floats:
        order = np.argsort(windows.start, kind="stable")  # so that a chunk needs few templates
        chunks = np.array_split(order, -(-len(order) // CHUNK))
        matches = np.concatenate([self._matcher.match(windows[rows]) for rows in chunks])
        return matches[np.argsort(order)]


def _squared_correlation(cross: Floats) -> Floats:
    """The top canonical correlation, squared, from the product of two orthonormal bases."""
    return np.maximum(np.linalg.eigvalsh(cross @ cross.mT)[..., -1], 0)


def _scatter(eeg: Floats) -> Floats:
    rows = eeg.swapaxes(0, 1).reshape(eeg.shape[1], -1).astype(float)
    return rows @ rows.T


def _top_filters(wanted: Floats, unwanted: Floats, count: int) -> Floats:
    """The filters (count, channels) that pass most of one scatter for each unit of the other."""
    return eigh(wanted, ridge(unwanted))[1].T[::-1][:count].astype(np.float32)


def _unit(eeg: Floats) -> Floats:
    """The last two axes flat, centred and of length 1: a dot product of two is a correlation."""
    flat = centre(eeg.reshape(*eeg.shape[:-2], -1))
    return flat / (np.linalg.norm(flat, axis=-1, keepdims=True) + 1e-30)


def _advanced(eeg: Floats) -> Floats:
    """The channels, and under them copies advanced by 1 to DELAYS samples."""
    samples = eeg.shape[-1] - DELAYS
    return np.concatenate([eeg[..., by : by + samples] for by in range(DELAYS + 1)], axis=1)


def _with_projection(eeg: Floats, projectors: Floats) -> Floats:
    projected = eeg @ projectors
    return centre(np.concatenate([np.broadcast_to(eeg, projected.shape), projected], axis=-1))
