"""Run the evidence model's stages in order, and adapt the model once a second.

The model: EEG is the response to the target being looked at, plus background. docs/method.md has
the equations.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.evidence.alpha import AlphaRival
from occipita.decoder.evidence.fourier import sinusoids_in
from occipita.decoder.evidence.interference import InterferenceTracker, is_gaze
from occipita.decoder.evidence.latency import LatencyFilter
from occipita.decoder.evidence.lines import PhaseUnknownScorer
from occipita.decoder.evidence.locked import HISTORY, SUMS, LockedScorer, match_sums
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.noise import NoiseModel, step_weights
from occipita.decoder.evidence.response import LightFeatures
from occipita.decoder.evidence.rivals import Rivals
from occipita.decoder.evidence.scores import Evidence
from occipita.decoder.evidence.validity import ChannelDropout, FlickerDetector, UndecodableDetector
from occipita.decoder.evidence.whiten import ORDER
from occipita.decoder.signal import LATENCY_S, RATE_HZ, STEP, STEP_S, Signal
from occipita.decoder.spans import BLOCK, USUAL_LONGEST, SpanSums, span_lengths
from occipita.decoder.steps import SignalNotice
from occipita.decoder.tuning import Tuning

# Design choices.
REFIT_STEP = 2  # of a block, after which the whitener is refitted: spreads the work over steps
STILL_NATS = -50.0  # stands for −∞: the evidence for a target that is not flickering

EEG, RESPONSES = -1, slice(-1)  # the rows of a block's buffers
# The columns that are summed over spans.
WEIGHT, UNTIMED, ALPHA, MATCH = 0, 1, slice(2, 4), slice(4, None)


class _Sums(NamedTuple):
    """Totals over each span that ends at each step."""

    samples: Floats  # (steps, spans, 1, 1): the samples' weights
    untimed_steps: Floats  # (steps, spans): steps in which the light is unknown
    alpha: Floats  # (steps, spans, 2): alpha's power, and its reference power
    match: Floats  # (steps, spans, SUMS · targets): see `match_sums`; empty with no kernels


class EvidenceScorer:
    """Turns a `Signal` into `Evidence`. Causal: how the signal is cut into calls changes nothing.

    The background, the interference and the latency are updated after each block of BLOCK steps.
    `rate_hz` is the amplifier's, which limits the harmonics that can be used.
    """

    def __init__(self, model: EvidenceModel, tuning: Tuning, rate_hz: float = RATE_HZ) -> None:
        self.model, self.tuning = model, tuning
        self.paradigm = paradigm = model.paradigm
        self.calibrated = model.covariance is not None
        self.lengths, self.window_span = span_lengths(paradigm.window_s)
        self.notices: list[SignalNotice] = []
        targets, channels = len(paradigm.targets), len(paradigm.channels)
        good = np.ones(channels, bool) if model.good_channels is None else model.good_channels
        # In single precision, rounding depends on how samples are cut, and can move a command.
        self._kernels = None if model.kernels is None else model.kernels.astype(float)
        responses = 0 if model.kernels is None else targets

        self.latency = LatencyFilter(targets, tuning)
        self._dropout = ChannelDropout(good)
        self._flicker = FlickerDetector(targets, tuning.scoring)
        self._undecodable = UndecodableDetector(tuning.scoring)
        self._noise = NoiseModel(model.covariance, good, tuning.noise)
        self._features = LightFeatures(paradigm)
        self._lines = PhaseUnknownScorer(model, self.lengths, rate_hz, tuning.lines)
        self._locked = LockedScorer(tuning.locked)
        self._alpha = AlphaRival(model, self.lengths, tuning.alpha)
        self._rivals = Rivals(
            self.lengths, self.calibrated, self._lines.has_harmonic, tuning.rivals
        )
        self._interference = InterferenceTracker(model.lines_hz, channels, tuning.interference)
        self._sums = SpanSums(self.lengths, MATCH.start + SUMS * responses)

        self._step = 0  # steps scored so far
        self._block_span = int(self.lengths.searchsorted(BLOCK))
        self._usual_spans = slice(int(self.lengths.searchsorted(USUAL_LONGEST)) + 1)
        # The present block, after a little history: each target's response and, last, the EEG.
        self._raw = np.zeros((responses + 1, ORDER + BLOCK * STEP, channels))
        self._white = np.zeros((responses + 1, HISTORY + BLOCK * STEP, channels))
        self._weight = np.zeros(BLOCK)
        # The last block's EEG less its response, and its weights, until the noise model has them.
        self._background: tuple[Floats, Floats] | None = None
        self._lines.project(self._noise)

    def score(self, signal: Signal) -> Evidence:
        """The evidence at each step of `signal`, which has at least one."""
        steps = len(signal) // STEP
        dead: Bools = np.isnan(signal.eeg.reshape(steps, STEP, -1).sum(axis=1))
        if steps == 1:
            return self._score_piece(signal, dead[0])
        changes = np.flatnonzero((dead[1:] != dead[:-1]).any(axis=1)) + 1
        updates = [range((at - self._step) % BLOCK, steps, BLOCK) for at in (0, REFIT_STEP)]
        edges = sorted({0, steps, *updates[0], *updates[1], *changes.tolist()})
        parts = [
            self._score_piece(signal[start * STEP : stop * STEP], dead[start])
            for start, stop in pairwise(edges)
        ]
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def window_scores(self, evidence: Evidence) -> Floats:
        """The log-scores (steps, targets + 1) of each step's own window. Idle is last."""
        scores = np.empty((len(evidence.valid), len(self.paradigm.targets) + 1))
        scores[:, :-1] = evidence.targets[:, self.window_span]
        scores[:, -1] = evidence.idle + self.tuning.scoring.idle_prior_nats
        if self.model.bias is not None:
            scores[:, :-1] += evidence.valid[:, None] * self.model.bias
        return scores

    def _score_piece(self, signal: Signal, dead: Bools) -> Evidence:
        """Score steps over which neither the model nor the set of `dead` channels changes."""
        step = np.arange(self._step, self._step + len(signal) // STEP)
        start = self._step % BLOCK * STEP
        stop = start + len(signal)
        raw, white = self._raw[:, start : ORDER + stop], self._white[:, start : HISTORY + stop]
        age_s = signal.age_s[STEP - 1 :: STEP]
        light = signal.light.reshape(len(step), STEP, -1)
        light_known = ~np.isnan(light[:, -1, 0])

        # Drop dead channels, predict each target's response, and whiten both it and the EEG.
        raw[EEG, ORDER:] = signal.eeg
        if dead.any() or start == 0 or self._dropout.gap_steps:
            self._drop_channels(dead, len(step))
            raw[EEG, ORDER:, dead] = 0
        if self._kernels is not None:
            raw[RESPONSES, ORDER:] = self._delayed_features(signal, start) @ self._kernels
        weight, valid = self._whiten(raw, white[:, HISTORY:], step, age_s)
        self._weight[start // STEP : stop // STEP] = weight
        sums = self._sum_over_spans(raw, white, weight, light_known)

        # Phase-unknown scores, for the targets and for alpha in their place.
        lines = self._lines.score(white[EEG, HISTORY:], sums.samples, self._step)
        targets = lines.response.sum(axis=3)
        alpha = self._alpha.score(sums.alpha, lines.power, sums.samples, self._noise.channels)

        # Phase-locked scores, over the spans in which the light is mostly known.
        lock = 0.0
        if self._kernels is not None:
            lock = min(self.latency.lock, 1 - self.tuning.locked.least_unlocked)
            mixture = self._locked.mixture(sums.match, targets - alpha, lock)
            targets = np.where((2 * sums.untimed_steps < self.lengths)[..., None], mixture, targets)
        flickering = self._flicker.feed(light, step)
        if not flickering.all():
            targets = np.where(flickering[:, None], targets, STILL_NATS)

        # Rivals. With a line at a higher harmonic, alpha may stand in for the fundamental.
        line = lines.interference
        line[..., 1:] += alpha[..., None]
        evidence = Evidence(
            targets=targets,
            rival=self._rivals.best(alpha, line, light_known, lock, self._lines.snr_per_s),
            over_line=targets - line.max(axis=3),
            idle=self._alpha.idle_score(sums.alpha[:, self.window_span]),
            valid=valid,
            locked=light_known & (lock > 0.5),
            flickering=flickering,
            onset=age_s < STEP_S,
        )
        self._step += len(step)
        self._adapt(evidence, alpha, sums)
        return evidence

    def _drop_channels(self, dead: Bools, steps: int) -> None:
        """Refit for the channels that work, and allow for a latency jump when a gap ends."""
        if gap_steps := self._dropout.update(dead, self._step, self._step + steps):
            self.latency.allow_jump(1 - (1 - self.tuning.latency.jump_per_lost_step) ** gap_steps)
        if self._dropout.in_use is not self._noise.good:
            self._noise.set_channels(self._dropout.in_use)
            self._background = None  # it has zeros for any channel that has come back
            self._lines.project(self._noise)

    def _delayed_features(self, signal: Signal, start: int) -> Floats:
        """The light's features at the estimated latency, from sample `start` of the block on."""
        model, latency = self.model, self.latency
        delay_s = model.drift * np.fmax(signal.age_s, 0) + (model.delay_s + latency.offset_s)
        delay_s += latency.drift / RATE_HZ * np.arange(start, start + len(signal))
        return self._features.feed(signal.light, signal.age_s, delay_s)

    def _whiten(self, raw: Floats, out: Floats, step: Ints, age_s: Floats) -> tuple[Floats, Bools]:
        """Whiten into `out`, weighting the EEG. Gives each step's weight, and whether it is valid.

        Steps just after the flicker's onset hold no response yet, and have no weight.
        """
        noise, settled, early = self._noise, step >= self._dropout.settled_at, age_s < LATENCY_S
        if noise.whitener is None:
            out[:] = 0
            return settled.astype(float), np.zeros(len(step), bool)
        out[:] = noise.whitener.apply(raw)
        power = noise.relative_power(out[EEG])
        weight = (settled & ~early) * step_weights(power, noise.channels, self.tuning.noise)
        out[EEG] *= weight.repeat(STEP)[:, None]
        return weight, settled & (early | (power < self.tuning.noise.artefact_power))

    def _sum_over_spans(
        self, raw: Floats, white: Floats, weight: Floats, light_known: Bools
    ) -> _Sums:
        """Sum every statistic in one pass, which is faster than one pass for each."""
        columns = [weight, ~light_known, *self._alpha.powers(raw[EEG, ORDER:], self._noise.good)]
        if self._kernels is not None:
            columns.append(match_sums(white, weight))
        sums = self._sums.feed(np.column_stack(columns))
        samples = STEP * sums[..., WEIGHT, None, None] + 1e-6
        return _Sums(samples, sums[..., UNTIMED], sums[..., ALPHA], sums[..., MATCH])

    def _adapt(self, evidence: Evidence, alpha: Floats, sums: _Sums) -> None:
        """Do whatever part of the once-a-second adaptation is due after the steps just scored."""
        self._undecodable.valid_steps += int(evidence.valid.sum())
        if self._step % BLOCK == 0:
            block = -1, self._block_span  # the last step's span that covers the block
            best_alpha = float(alpha[block].max())
            self._track_interference(evidence.targets[-1], evidence.over_line[-1])
            self._notify(self._undecodable.end_block(in_gap=self._dropout.gap_steps > 0))
            self._track_latency(best_alpha, float(sums.untimed_steps[block]))
            self._keep_background(evidence.targets[block], best_alpha)
            self._dropout.started |= bool(self._weight.all())
            self._raw[:, :ORDER] = self._raw[:, -ORDER:]
            self._white[:, :HISTORY] = self._white[:, -HISTORY:]
        elif self._background:
            self._noise.update(*self._background)
            self._background = None
        if self._step % BLOCK == REFIT_STEP:
            self._noise.refit()
            self._lines.project(self._noise)

    def _track_interference(self, targets: Floats, over_line: Floats) -> None:
        """Look for lines in the block just ended, given its last evidence (spans, targets)."""
        tracker, noise, usual = self._interference, self._noise, self._usual_spans
        tracker.add(self._raw[EEG, ORDER:], self._white[EEG, HISTORY:], self._weight.repeat(STEP))
        if noise.whitener is not None:
            gazed = is_gaze(targets[usual], over_line[usual], self.tuning.interference)
            tracker.update(noise.whitener, noise.good, float(targets[usual].max()), gazed)
            noise.nulled = tracker.covariance()
        self._notify(tracker.new_notices())

    def _track_latency(self, alpha: float, untimed_steps: float) -> None:
        """Update the latency from the block just ended. If its light is unknown, only predict."""
        if self._kernels is not None:
            light_known = untimed_steps < self.tuning.latency.untimed_steps
            white, weight = self._white[:, HISTORY:], np.repeat(self._weight * light_known, STEP)
            self.latency.update(white[EEG] * light_known, white[RESPONSES], weight, alpha)

    def _keep_background(self, targets: Floats, alpha: float) -> None:
        """Keep the block for the noise model, less the response of a target that beats alpha."""
        background, best = self._raw[EEG], int(targets.argmax())
        if targets[best] > alpha + self.tuning.noise.response_nats:
            if self._kernels is not None:
                background = background - self._raw[best]
            background = background - sinusoids_in(background, self.model.lines_hz[best])
        self._background = background.copy(), self._weight.copy()

    def _notify(self, texts: list[str]) -> None:
        self.notices += [SignalNotice(self._step * STEP_S, text) for text in texts]
