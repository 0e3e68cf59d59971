"""CCA, FBCCA, IT-CCA, eTRCA and TDCA. Each is fitted when built, and matches windows to targets."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import eigh

from occipita.core.arrays import Floats, Ints
from occipita.evaluation.baselines.bands import (
    apply_matrix,
    centre,
    orthonormal,
    references,
    ridge,
    sub_bands,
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
    """A classical method: it scores each target, and has no idle class."""

    def match(self, windows: Windows) -> Floats:
        """Each window's similarity to each target (n, targets). NaN if it needs a missing phase."""
        ...


class FBCCA:
    """Canonical correlation with sines (Chen and others, 2015). With one band, plain CCA."""

    def __init__(
        self, windows: Windows, labels: Ints, hz: Sequence[float], bands: int = BANDS
    ) -> None:
        self._bands = sub_bands(hz, bands)
        self._sines = [orthonormal(centre(references(line, windows.eeg.shape[-1]))) for line in hz]

    def match(self, windows: Windows) -> Floats:
        """Σ_b w_b ρ_b² (n, targets), where ρ_b is band b's top canonical correlation with sines."""
        total = np.zeros((len(windows), len(self._sines)))
        for band in self._bands:
            basis = orthonormal(band.filter(windows).eeg)
            for target, sines in enumerate(self._sines):
                total[:, target] += band.weight * _squared_correlation(apply_matrix(basis, sines.T))
        return total


class ITCCA:
    """Canonical correlation with the person's own mean response (Bin and others, 2011)."""

    def __init__(self, windows: Windows, labels: Ints, hz: Sequence[float]) -> None:
        [self._band] = sub_bands(hz, 1)
        self._templates, self._targets = Templates(self._band.filter(windows), labels, hz), len(hz)

    def match(self, windows: Windows) -> Floats:
        """The top canonical correlation (n, targets) with each template. NaN with no phase."""
        total, eeg = np.full((len(windows), self._targets), np.nan), self._band.filter(windows).eeg
        for rows, templates in self._templates.by_start(windows):
            cross = orthonormal(eeg[rows])[:, None] @ orthonormal(templates).mT
            total[rows] = np.sqrt(_squared_correlation(cross))
        return total


class ETRCA:
    """Ensemble task-related component analysis (Nakanishi and others, 2018)."""

    def __init__(
        self, windows: Windows, labels: Ints, hz: Sequence[float], bands: int = BANDS
    ) -> None:
        self._bands, self._targets = sub_bands(hz, bands), len(hz)
        self._templates: list[Templates] = []
        self.filters: list[Floats] = []  # for each band, (targets, channels)
        for band in self._bands:
            seen = band.filter(windows)
            self._templates.append(Templates(seen, labels, hz))
            means = np.empty_like(seen.eeg)
            for rows, templates in self._templates[-1].by_start(seen):
                means[rows] = templates[labels[rows]]
            # The covariance between trials is that of their sum, less the trials' own.
            filters = [
                _top_filters(_scatter(means[labels == k]), _scatter(seen.eeg[labels == k]), 1)
                for k in range(self._targets)
            ]
            self.filters.append(np.concatenate(filters))

    def match(self, windows: Windows) -> Floats:
        """Σ_b w_b corr(W_b X, W_b T_k) (n, targets), for filters W and templates T_k."""
        total = _zero_where_phase_known(windows, self._targets)
        for band, means, filters in zip(self._bands, self._templates, self.filters, strict=True):
            seen = _unit(filters @ band.filter(windows).eeg)
            for rows, templates in means.by_start(windows):
                total[rows] += band.weight * seen[rows] @ _unit(filters @ templates).T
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
        self._bands, self._shrinkage = sub_bands(hz, bands), shrinkage
        sines = [orthonormal(references(line, windows.eeg.shape[-1] - DELAYS)) for line in hz]
        most = max(map(len, sines))
        self._sines = np.array([np.pad(s, ((0, most - len(s)), (0, 0))) for s in sines], np.float32)
        self._templates: list[Templates] = []
        self._filters: list[Floats] = []
        for band in self._bands:
            seen = band.filter(windows)
            self._templates.append(Templates(seen, labels, hz))
            self._filters.append(self._fit_band(seen, labels, self._templates[-1]))

    def _fit_band(self, windows: Windows, labels: Ints, own_templates: Templates) -> Floats:
        between: Floats = np.zeros(())
        within: Floats = np.zeros(())
        for rows, templates in own_templates.by_start(windows):
            own = labels[rows]
            means = _with_projection(_advanced(templates), self._sines)
            seen = _with_projection(_advanced(windows.eeg[rows]), self._sines[own])
            within = within + _scatter(seen - means[own])
            between = between + _scatter(means[own] - means.mean(axis=0))
        return _top_filters(between, ridge(within, self._shrinkage), COMPONENTS)

    def match(self, windows: Windows) -> Floats:
        """Σ_b w_b corr (n, targets) of the augmented, filtered window with each template."""
        total = _zero_where_phase_known(windows, len(self._sines))
        for band, own, filters in zip(self._bands, self._templates, self._filters, strict=True):
            filtered = filters @ _advanced(band.filter(windows).eeg)
            for rows, templates in own.by_start(windows):
                means = _with_projection(filters @ _advanced(templates), self._sines)
                seen = _with_projection(filtered[rows, None], self._sines)
                grand = means.mean(axis=0)
                total[rows] += band.weight * np.vecdot(_unit(seen - grand), _unit(means - grand))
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
        """(match - idle level) / spread, as (n, targets + 1). Idle is last, and scores 0."""
        above_idle = np.nan_to_num((self._match(windows) - self._level) / self._spread)
        return np.pad(above_idle, ((0, 0), (0, 1)))

    def _match(self, windows: Windows) -> Floats:
        order = np.argsort(windows.start, kind="stable")  # so that a chunk needs few templates
        chunks = np.array_split(order, -(-len(order) // CHUNK))
        matches = np.concatenate([self._matcher.match(windows[rows]) for rows in chunks])
        return matches[np.argsort(order)]


def _zero_where_phase_known(windows: Windows, targets: int) -> Floats:
    return np.where(windows.start[:, None] == UNKNOWN, np.nan, np.zeros(targets))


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


def _with_projection(eeg: Floats, sines: Floats) -> Floats:
    projected = eeg @ sines.mT @ sines
    return centre(np.concatenate([np.broadcast_to(eeg, projected.shape), projected], axis=-1))
