"""The evidence model: EEG is the response to the target being looked at, plus background."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.evidence import lines
from occipita.decoder.evidence.alpha import Alpha
from occipita.decoder.evidence.interference import InterferenceTracker
from occipita.decoder.evidence.latency import LatencyFilter
from occipita.decoder.evidence.locked import SUMS, evidence_of_match, match_sums
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.noise import Noise, trust
from occipita.decoder.evidence.response import Drive
from occipita.decoder.evidence.rivals import Rivals
from occipita.decoder.evidence.whiten import ORDER
from occipita.decoder.signal import LATENCY_S, RATE_HZ, STEP, STEP_S, Signal
from occipita.decoder.spans import BLOCK, USUAL_LONGEST, Spans, span_lengths
from occipita.decoder.steps import SignalNotice

ARTEFACT_POWER = 6.0  # times the usual whitened power
NOISE_STEP = 2  # of a block, after which the whitener is remade: no one step bears all the learning
SETTLING_STEPS = 2  # after a gap, until the whitener's history is whole
STILL_STEPS = 7  # with no change of luminance, after which a target is not flickering
NEVER = -50.0  # the evidence for a target that is not flickering
UNLIKE_A_LINE = 5.0  # the evidence for a gaze, against one line, that shows it to be a gaze
UNDECODED_S = 10  # before the operator is told
IDLE_PRIOR = 0.3  # in favour of idle over any one target
LEAST_DOUBT = 0.02  # of the lock, so that the phase-unknown evidence always has a say
DOUBT_PER_LOST_STEP = 0.03  # since the length of a gap is only an estimate


class Evidence(NamedTuple):
    """Log-likelihood ratios against plain background, over each span that ends at each step."""

    targets: Floats  # (steps, spans, targets)
    rhythm: Floats  # (steps, spans, targets): for the best rival in a target's place
    over_line: Floats  # (steps, spans, targets): against one line of interference, not background
    idle: Floats  # (steps,): what the window's own alpha adds to idle's score
    valid: Bools  # (steps,): neither a gap nor an artefact
    locked: Bools  # (steps,)
    shown: Bools  # (steps, targets): flickering, as far as is known
    onset: Bools  # (steps,): the flicker began

    def since(self, step: int) -> Evidence:
        parts: list[Any] = [part[step:] for part in self]
        return Evidence(*parts)


class EvidenceScorer:
    """A Scorer. It learns the background and the latency anew after every BLOCK steps."""

    def __init__(self, model: EvidenceModel, rate_hz: float = RATE_HZ) -> None:
        self.model = model
        self.paradigm = paradigm = model.paradigm
        targets, channels = len(paradigm.targets), len(paradigm.channels)
        self.lengths, self.window = span_lengths(paradigm.window_s)
        self.latency = LatencyFilter(targets)
        self.calibrated = model.covariance is not None
        self._use = np.ones(channels, bool) if model.use is None else model.use
        self._noise = Noise(model.covariance, self._use)
        self._alpha = Alpha(model.alpha, np.array(paradigm.hz), self.lengths, channels)
        self._drive = Drive(paradigm)
        # In single precision, rounding depends on how samples are cut, and can move a command.
        self._kernels = None if model.kernels is None else model.kernels.astype(float)
        self._lines = lines.Lines(model.lines_hz, model.patterns, self.lengths, channels, rate_hz)
        self._spans = Spans(self.lengths, 4 + SUMS * targets * (model.kernels is not None))
        self._second = int(self.lengths.searchsorted(BLOCK))
        self._usual = int(self.lengths.searchsorted(USUAL_LONGEST))
        self._rivals = Rivals(self.lengths, self.calibrated, self._lines.has_harmonic)
        self._interference = InterferenceTracker(model.lines_hz, channels)
        self.notices: list[SignalNotice] = []
        self._valid_steps = self._undecoded_s = 0
        self._step = 0
        self._settled_at = SETTLING_STEPS
        self._begun = False
        self._gap_steps = 0  # so far; the lock is doubted at the gap's end, however it was fed
        self._lost_at = np.full(channels, -BLOCK)  # the last step at which each was dead
        self._changed_at = np.zeros((1, targets), int)  # and at which each target's light changed
        # The block so far, after a little history: each target's response and, last, the EEG.
        rows = 1 if model.kernels is None else targets + 1
        self._raw = np.zeros((rows, ORDER + BLOCK * STEP, channels))
        self._white = np.zeros((rows, 2 + BLOCK * STEP, channels))
        self._weight = np.zeros(BLOCK)
        self._lesson: tuple[Floats, Floats] | None = None  # the last block's background and weight
        self._lines.aim(self._noise)

    def feed(self, signal: Signal) -> Floats:
        return self.window_scores(self.weigh(signal))

    def window_scores(self, evidence: Evidence) -> Floats:
        """The log-scores (steps, classes) of each step's own window."""
        scores = np.empty((len(evidence.valid), len(self.paradigm.targets) + 1))
        scores[:, :-1], scores[:, -1] = evidence.targets[:, self.window], evidence.idle + IDLE_PRIOR
        if self.model.bias is not None:
            scores[:, :-1] += evidence.valid[:, None] * self.model.bias
        return scores

    def weigh(self, signal: Signal) -> Evidence:
        """The evidence at each step of `signal`, which has at least one."""
        steps = len(signal) // STEP
        dead: Bools = np.isnan(signal.eeg.reshape(steps, STEP, -1).sum(axis=1))
        if steps == 1:
            return self._weigh_piece(signal, dead[0])
        changes = np.flatnonzero((dead[1:] != dead[:-1]).any(axis=1)) + 1
        lessons = [range((at - self._step) % BLOCK, steps, BLOCK) for at in (0, NOISE_STEP)]
        edges = sorted({0, steps, *lessons[0], *lessons[1], *changes.tolist()})
        parts = [
            self._weigh_piece(signal[start * STEP : stop * STEP], dead[start])
            for start, stop in pairwise(edges)
        ]
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def _weigh_piece(self, signal: Signal, dead: Bools) -> Evidence:
        """Steps within one block, in all of which the same channels are dead."""
        step = np.arange(self._step, self._step + len(signal) // STEP)
        start = self._step % BLOCK * STEP
        stop = start + len(signal)
        raw, white = self._raw[:, start : ORDER + stop], self._white[:, start : 2 + stop]
        raw[-1, ORDER:] = signal.eeg
        if dead.any() or start == 0 or self._gap_steps:
            self._mind_channels(dead, len(step))
            raw[-1, ORDER:, dead] = 0
        model, latency = self.model, self.latency
        if self._kernels is not None:
            delay_s = model.drift * np.fmax(signal.age_s, 0) + (model.delay_s + latency.offset_s)
            delay_s += latency.drift / RATE_HZ * np.arange(start, stop)
            raw[:-1, ORDER:] = self._drive.feed(signal.light, signal.age_s, delay_s) @ self._kernels

        age_s = signal.age_s[STEP - 1 :: STEP]
        weight, valid = self._whiten(raw, white[:, 2:], step >= self._settled_at, age_s < LATENCY_S)
        self._weight[start // STEP : stop // STEP] = weight
        light = signal.light.reshape(len(step), STEP, -1)
        unlit = np.isnan(light[:, -1, 0])
        columns = [weight, unlit, *self._alpha.powers(raw[-1, ORDER:], self._noise.use)]
        if model.kernels is not None:
            columns.append(match_sums(white, weight))
        sums = self._spans.feed(np.column_stack(columns))

        samples = STEP * sums[..., :1, None] + 1e-6
        by_line, power, interference = self._lines.weigh(white[-1, 2:], samples, self._step)
        targets = by_line.sum(axis=3)
        rhythm = self._alpha.evidence(sums[..., 2:4], power, samples, int(self._noise.use.sum()))
        lock = 0.0
        if model.kernels is not None:
            lock = min(latency.lock, 1 - LEAST_DOUBT)
            locked = evidence_of_match(sums[..., 4:]) + np.log(lock + 1e-300)
            # Out of phase, alpha is far likelier than a jump in latency, so both count twice.
            both = np.logaddexp(locked, targets - rhythm + 2 * np.log1p(-lock))
            targets = np.where(2 * sums[..., 1:2] < self.lengths[:, None], both, targets)
        shown = self._shown(light, step)
        if not shown.all():
            targets = np.where(shown[:, None], targets, NEVER)

        interference[..., 1:] += rhythm[..., None]  # alpha may stand in for the fundamental
        over_line = targets - interference.max(axis=3)
        rival = self._rivals.best(rhythm, interference, ~unlit, lock, self._lines.snr_per_s)
        self._valid_steps += int(valid.sum())

        self._step += len(step)
        if self._step % BLOCK == 0:
            last = (-1, self._second)
            self._track_interference(targets[-1], over_line[-1])
            self._check_decodable()
            self._learn(targets[last], float(rhythm[last].max()), bool(sums[last][1] < 3))
        elif self._lesson:
            self._noise.learn(*self._lesson)
            self._lesson = None
        if self._step % BLOCK == NOISE_STEP:
            self._noise.remake()
            self._lines.aim(self._noise)
        idle = self._alpha.idleness(sums[:, self.window, 2:4])
        return Evidence(
            targets, rival, over_line, idle, valid, ~unlit & (lock > 0.5), shown, age_s < STEP_S
        )

    def _whiten(self, raw: Floats, out: Floats, whole: Bools, early: Bools) -> tuple[Floats, Bools]:
        """Whiten into `out`, weighting the EEG. Gives each step's weight, and whether it is valid.

        Steps too `early` after an onset hold no response yet, and count for nothing.
        """
        if self._noise.whitener is None:
            out[:] = 0
            return whole.astype(float), np.zeros(len(whole), bool)
        out[:] = self._noise.whitener.apply(raw)
        power = self._noise.power(out[-1])
        weight = (whole & ~early) * trust(power, int(self._noise.use.sum()))
        out[-1] *= weight.repeat(STEP)[:, None]
        return weight, whole & (early | (power < ARTEFACT_POWER))

    def _shown(self, light: Floats, step: Ints) -> Bools:
        """Which targets flicker, from their light (steps, STEP, targets). Unknown light may."""
        changed = (light != light[:, :1]).any(axis=1)
        changed_at = np.concatenate([self._changed_at, changed * step[:, None]])
        changed_at = np.maximum.accumulate(changed_at)[1:]
        self._changed_at = changed_at[-1:]
        return step[:, None] - changed_at < STILL_STEPS

    def _mind_channels(self, dead: Bools, steps: int) -> None:
        """Leave a dead channel out at once, and take it back after a whole block of life."""
        if 2 * np.count_nonzero(dead & self._use) > np.count_nonzero(self._use):
            self._settled_at = self._step + steps + SETTLING_STEPS
            self._gap_steps += steps * self._begun
            return
        if self._gap_steps:
            self.latency.doubt(1 - (1 - DOUBT_PER_LOST_STEP) ** self._gap_steps)
            self._gap_steps = 0
        self._lost_at[dead] = self._step + steps
        use = self._noise.use & ~dead
        if self._step % BLOCK == 0:
            use = self._use & (self._step - self._lost_at >= BLOCK)
        if not use.any():
            self._settled_at = self._step + steps + SETTLING_STEPS
        elif (use != self._noise.use).any():
            self._noise.switch(use)
            self._lesson = None  # it has zeros for any channel that has come back
            self._lines.aim(self._noise)
            self._settled_at = self._step + SETTLING_STEPS

    def _track_interference(self, targets: Floats, over_line: Floats) -> None:
        """Look for lines in the block just ended, given its last evidence (spans, targets)."""
        tracker, noise, usual = self._interference, self._noise, slice(self._usual + 1)
        tracker.add(self._raw[-1, ORDER:], self._white[-1, 2:], self._weight.repeat(STEP))
        if noise.whitener is not None:
            gazed = (np.minimum(over_line, targets)[usual] > UNLIKE_A_LINE).any(axis=0)
            tracker.update(noise.whitener, noise.use, float(targets[usual].max()), gazed)
            noise.nulled = tracker.covariance()
        for hz in tracker.newly_lasting_hz():
            self._say(
                f"A steady line at {hz:.1f} Hz is being treated as interference, which may slow "
                "targets near it. Look for its source: a lamp, a charger, a motor or a loose lead."
            )

    def _check_decodable(self) -> None:
        """Say once when, for several blocks on end, samples came and almost none could be used."""
        undecoded = self._valid_steps < BLOCK / 10 and not self._gap_steps
        self._undecoded_s = self._undecoded_s + 1 if undecoded else 0
        self._valid_steps = 0
        if self._undecoded_s == UNDECODED_S:
            self._say(
                f"For {UNDECODED_S} s the EEG has been too flat or too noisy to decode. Check the "
                "electrodes, the reference and the ground."
            )

    def _say(self, text: str) -> None:
        self.notices.append(SignalNotice(self._step * STEP_S, text))

    def _learn(self, targets: Floats, rival: float, lit: bool) -> None:
        """Update the latency from the block just ended, and keep its background for the noise."""
        background, best = self._raw[-1], int(targets.argmax())
        looking = targets[best] > rival + 2
        if self.model.kernels is not None:
            weight = np.repeat(self._weight * lit, STEP)
            self.latency.learn(self._white[-1, 2:] * lit, self._white[:-1, 2:], weight, rival)
            background = background - looking * self._raw[best]
        if looking:
            background = background - lines.sinusoids_in(background, self.model.lines_hz[best])
        self._begun |= bool(self._weight.all())
        self._lesson = background.copy(), self._weight.copy()
        self._raw[:, :ORDER] = self._raw[:, -ORDER:]
        self._white[:, :2] = self._white[:, -2:]
