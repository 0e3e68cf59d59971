"""The evidence model: EEG is the response to the target being looked at, plus background."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from occipita.arrays import Bools, Complexes, Floats
from occipita.decoder import lines
from occipita.decoder.latency import Latency
from occipita.decoder.noise import Noise, trust
from occipita.decoder.response import Drive
from occipita.decoder.signal import RATE_HZ, STEP, Signal
from occipita.decoder.spans import BLOCK, Spans, span_lengths
from occipita.decoder.whiten import ORDER
from occipita.paradigm import Paradigm

ARTEFACT_POWER = 6.0  # times the usual whitened power
STILL_STEPS = 7  # with no change of luminance, after which a target is not flickering
NEVER = -50.0  # the evidence for a target that is not flickering
IDLE_PRIOR = np.log(2.0)  # against one target
ALPHA_HZ = (6.5, 14.5)
T = dict(rs=0.02, rp=3.0, lockmax=0.99, rho=1.0, sub=1, g=0.0)


@dataclass(frozen=True)
class EvidenceModel:
    """What a calibration knows of one person. With the defaults, nothing."""

    paradigm: Paradigm
    use: Bools | None = None  # (channels,): those that worked
    covariance: Floats | None = None  # of the lagged background
    patterns: Complexes | None = None  # (targets, harmonics, rank, channels), in microvolts
    kernels: Floats | None = None  # (targets, lags · features, channels); None: phase unknown
    delay_s: float = 0.0  # of the light, before the kernels
    drift: float = 0.0  # how much slower the screen ran than its frames say

    @property
    def dead_channels(self) -> tuple[str, ...]:
        names = np.array(self.paradigm.channels)
        return () if self.use is None else tuple(names[~self.use].tolist())

    def select(self, paradigm: Paradigm) -> "EvidenceModel":
        """The model of only the targets that `paradigm` has, in its order."""
        rows = [self.paradigm.hz.index(hz) for hz in paradigm.hz]
        return replace(
            self,
            paradigm=self.paradigm.model_copy(update={"targets": paradigm.targets}),
            patterns=None if self.patterns is None else self.patterns[rows],
            kernels=None if self.kernels is None else self.kernels[rows],
        )


class Evidence(NamedTuple):
    """Log-likelihood ratios against plain background, over each span that ends at each step."""

    targets: Floats  # (steps, spans, targets)
    rhythm: Floats  # (steps, spans, targets): for the person's own rhythm at that frequency
    valid: Bools  # (steps,): neither a gap nor an artefact
    locked: Bools  # (steps,)
    shown: Bools  # (steps, targets): flickering, as far as is known
    onset: Bools  # (steps,): the flicker began


class EvidenceScorer:
    """A Scorer. It learns the background and the latency anew after every BLOCK steps."""

    def __init__(self, model: EvidenceModel, rate_hz: float = RATE_HZ) -> None:
        self._model = model
        self.paradigm = paradigm = model.paradigm
        targets, channels = len(paradigm.targets), len(paradigm.channels)
        self.lengths, self.window = span_lengths(paradigm.window_s)
        self.latency = Latency(targets)
        self._use = np.ones(channels, bool) if model.use is None else model.use
        self._noise = Noise(model.covariance, self._use)
        self._drive = Drive(paradigm)
        self._lines_hz = lines.line_hz(np.array(paradigm.hz) * (1 - model.drift))
        self._usable = lines.usable(self._lines_hz, rate_hz)
        self._alpha = (self._lines_hz[:, 0] > ALPHA_HZ[0]) & (self._lines_hz[:, 0] < ALPHA_HZ[1])
        self._demodulator = lines.Demodulator(self._lines_hz)
        self._line_spans = Spans(self.lengths, 2 * self._lines_hz.size * channels)
        self._spans = Spans(self.lengths, 2 * targets + 2)
        self._step = 0
        self._lost_at = np.full(channels, -BLOCK)  # the last step at which each was dead
        self._changed_at = np.zeros((1, targets), int)  # and at which each target's light changed
        # The block so far: each target's expected response and, last, the EEG.
        self._raw = np.zeros((targets + 1, ORDER + BLOCK * STEP, channels))
        self._white = np.zeros((targets + 1, BLOCK * STEP, channels))
        self._weight = np.zeros(BLOCK)
        self._settled_at = 2  # the first step whose history is whole
        self._aim()

    def feed(self, signal: Signal) -> Floats:
        return self.window_scores(self.weigh(signal))

    def window_scores(self, evidence: Evidence) -> Floats:
        """The log-scores (steps, classes) of each step's own window."""
        scores = np.full((len(evidence.valid), len(self.paradigm.targets) + 1), IDLE_PRIOR)
        scores[:, :-1] = evidence.targets[:, self.window]
        return scores

    def weigh(self, signal: Signal) -> Evidence:
        """The evidence at each step of `signal`, which has at least one."""
        steps = len(signal) // STEP
        dead = np.isnan(signal.eeg).reshape(steps, STEP, -1).any(axis=1)
        edges = {0, steps, *range(-self._step % BLOCK, steps, BLOCK)}
        if steps > 1:
            edges.update(np.flatnonzero((dead[1:] != dead[:-1]).any(axis=1)) + 1)
        parts = [
            self._weigh_piece(signal[start * STEP : stop * STEP], dead[start])
            for start, stop in pairwise(sorted(edges))
        ]
        if len(parts) == 1:
            return parts[0]
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def _weigh_piece(self, signal: Signal, dead: Bools) -> Evidence:
        """Steps within one block, in all of which the same channels are dead."""
        steps, first = len(signal) // STEP, self._step % BLOCK
        start, stop = first * STEP, (first + steps) * STEP
        step = np.arange(self._step, self._step + steps)
        self._mind_channels(dead, steps)
        whole = step >= self._settled_at

        self._raw[-1, ORDER + start : ORDER + stop] = (
            np.where(dead, 0, signal.eeg) if dead.any() else signal.eeg
        )
        if (kernels := self._model.kernels) is not None:
            delay_s = self._model.delay_s + self._model.drift * np.fmax(signal.age_s, 0)
            delay_s += self.latency.offset_s + self.latency.drift / RATE_HZ * np.arange(start, stop)
            drive = self._drive.feed(signal.light, signal.age_s, delay_s)
            self._raw[:-1, ORDER + start : ORDER + stop] = drive @ kernels
        if (whitener := self._noise.whitener) is None:
            weight, valid = np.zeros(steps), np.zeros(steps, bool)
            self._weight[first : first + steps] = whole
        else:
            rows = slice(-1, None) if kernels is None else slice(None)
            self._white[rows, start:stop] = whitener.apply(self._raw[rows, start : ORDER + stop])
            power = self._noise.power(self._white[-1, start:stop])
            weight, valid = whole * trust(power), whole & (power < ARTEFACT_POWER)
            self._weight[first : first + steps] = weight

        white = self._white[:, start:stop].reshape(len(self._white), steps, STEP, -1)
        eeg, expected = white[-1], white[:-1]
        light = signal.light.reshape(steps, STEP, -1)
        unlit = np.isnan(light[:, -1, 0])
        amplitudes = self._demodulator.amplitudes(eeg * weight[:, None, None], self._step)
        fit = np.einsum("ksnc,ksnc->sk", expected, eeg - expected / 2) * weight[:, None]
        sums = self._line_spans.feed(amplitudes.reshape(steps, -1).view(np.float64))
        sums = sums.view(np.complex128).reshape(steps, len(self.lengths), *self._usable.shape, -1)
        self.dump = (amplitudes, fit, weight, expected, self._directions, self._snr)
        spans = self._spans.feed(np.column_stack([fit, fit, STEP * weight, unlit]))
        count = spans[..., -2, None, None, None] + 1e-6

        projected = (
            sums if self._directions is None else (sums[..., None, :] @ self._directions)[..., 0, :]
        )
        power = (projected.real**2 + projected.imag**2) / count
        targets = lines.evidence_of_power(power, self._snr * count).sum(axis=(3, 4))
        power = (sums[..., 0, :].real ** 2 + sums[..., 0, :].imag ** 2) / count[..., 0]
        rhythm = lines.evidence_of_power(power, T["rs"] * count[..., 0]).sum(axis=3) - T["rp"]
        rhythm = np.maximum(rhythm, 0) * self._alpha
        lock = 0.0 if kernels is None else min(self.latency.lock, T["lockmax"])
        if lock:
            both = np.logaddexp(
                spans[..., : len(expected)] + np.log(lock), targets + np.log1p(-lock)
            )
            targets = np.where(spans[..., -1:] < self.lengths[:, None] / 2, both, targets)

        changed = (light != light[:, :1]).any(axis=1)  # NaN, an unknown light, counts as changing
        changed_at = np.concatenate([self._changed_at, changed * step[:, None]])
        changed_at = np.maximum.accumulate(changed_at)[1:]
        self._changed_at = changed_at[-1:]
        shown = step[:, None] - changed_at < STILL_STEPS
        targets = np.where(shown[:, None], targets, NEVER)
        onset = signal.age_s[STEP - 1 :: STEP] < STEP / RATE_HZ

        self._step += steps
        if self._step % BLOCK == 0:
            span = np.searchsorted(self.lengths, BLOCK)
            self._learn(targets[-1, span], rhythm[-1, span], bool(spans[-1, span, -1] < 3))
        return Evidence(targets, rhythm, valid, ~unlit & (lock > 0.5), shown, onset)

    def _mind_channels(self, dead: Bools, steps: int) -> None:
        """Leave a dead channel out at once, and take it back after a whole block of life."""
        use = self._noise.use
        if 2 * np.count_nonzero(dead & self._use) > np.count_nonzero(self._use):
            self._settled_at = self._step + steps + 2  # a gap
            return
        self._lost_at[dead] = self._step + steps
        if self._step % BLOCK == 0:
            use = self._use & (self._step - self._lost_at >= BLOCK)
        use = use & ~dead
        if not use.any():
            self._settled_at = self._step + steps + 2
        elif (use != self._noise.use).any():
            self._noise.switch(use)
            self._aim()
            self._settled_at = self._step + 2

    def _learn(self, targets: Floats, rhythm: Floats, lit: bool) -> None:
        """Update the latency and the background from the block just ended."""
        rival = float(rhythm.max())
        if self._model.kernels is not None:
            weight = np.repeat(self._weight * lit, STEP)
            self.latency.learn(self._white[-1], self._white[:-1], weight, rival)
        best = int(targets.argmax())
        background, weight = self._raw[-1], self._weight
        if targets[best] > max(rival, 0) + 2:
            if T["sub"] == 1:
                background = background - lines.sinusoids_in(background, self._lines_hz[best])
            elif T["sub"] == 2:
                weight = 0 * weight
            elif T["sub"] == 3:
                background = background - self._raw[best]
        self._noise.learn(background, weight)
        self._aim()
        self._raw[:, :ORDER] = self._raw[:, -ORDER:]

    def _aim(self) -> None:
        """Find where the responses lie under the present whitener."""
        if self._model.patterns is None or self._noise.whitener is None:
            self._directions = None
            self._snr = lines.UNKNOWN_SNR[:, None] * self._noise.use
        else:
            gain = lines.gain_at(self._noise.whitener, self._lines_hz)
            self._directions, self._snr = lines.directions_of(self._model.patterns, gain)
        self._snr = self._snr * self._usable[..., None]
