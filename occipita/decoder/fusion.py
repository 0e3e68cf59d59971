"""Join the evidence model's scores with the network's."""

from collections.abc import Sequence

import numpy as np

from occipita.core.arrays import Floats
from occipita.decoder.evidence.scorer import Evidence, EvidenceScorer
from occipita.decoder.signal import Scorer, Signal
from occipita.decoder.spans import BLOCK, Spans

DECODERS = ("fused", "network", "evidence")
LEEWAY = 1.0  # by which a network may be surer than the evidence model that a gaze is not idle
SUREST = 8.0  # the most that one window of another scorer can count for


def fuse(evidence: Floats, other: Floats, share: float) -> Floats:
    """Log-scores in which `other` has this share. Where it cannot judge, it has none."""
    judged = other.any(axis=-1, keepdims=True)
    return evidence + share * judged * (other - evidence) if share < 1 else other


class Fusion:
    """A Scorer: the evidence model and, with a `share` above 0, another scorer.

    Below a share of 1, commands rest on the evidence model alone, since the budget needs true
    likelihoods. At 1, it still says what is an artefact, the person's own rhythm, or a target
    that is not flickering. `columns` picks the other scorer's classes.
    """

    def __init__(
        self,
        evidence: EvidenceScorer,
        other: Scorer | None = None,
        share: float = 0.0,
        columns: Sequence[int] | None = None,
    ) -> None:
        self.evidence = evidence
        self._other, self._share = other if share else None, share
        self._columns = slice(None) if columns is None else np.array(columns)
        self._spans = Spans(evidence.lengths, len(evidence.paradigm.targets))

    def feed(self, signal: Signal) -> Floats:
        return self.weigh(signal)[0]

    def weigh(self, signal: Signal) -> tuple[Floats, Evidence]:
        """Each window's log-scores (steps, classes), and the evidence for the gate."""
        evidence = self.evidence.weigh(signal)
        scores = self.evidence.window_scores(evidence)
        if self._other is None:
            return scores, evidence
        other = self._other.feed(signal)[:, self._columns]
        if self._share == 1:
            evidence = self._evidence_of(other, evidence)
        return fuse(scores, other, self._share), evidence

    def _evidence_of(self, scores: Floats, model: Evidence) -> Evidence:
        """Windows overlap, so each step adds only its share of its window's score."""
        window = self.evidence.lengths[self.evidence.window]
        over_idle = scores[:, :-1] - scores[:, -1:]
        # Capping the winner and moving the rest with it keeps the margins between targets.
        over_idle -= np.maximum(over_idle.max(axis=1, keepdims=True) - SUREST, 0)
        steps = np.maximum(over_idle, -SUREST) / window
        sums = [self._spans.feed(steps[at : at + BLOCK]) for at in range(0, len(steps), BLOCK)]
        targets = np.where(model.shown[:, None], np.concatenate(sums), -SUREST * window)
        if self.evidence.calibrated:
            rhythm = np.maximum(targets - (model.targets - model.rhythm + LEEWAY), 0)
        else:
            rhythm = np.where(model.rhythm > np.maximum(model.targets, 0), model.rhythm, 0)
        return model._replace(targets=targets, rhythm=rhythm)
