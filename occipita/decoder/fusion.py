"""Join the evidence model's scores with the network's."""

from collections.abc import Sequence

import numpy as np

from occipita.core.arrays import Floats
from occipita.decoder.evidence.scorer import EvidenceScorer
from occipita.decoder.evidence.scores import Evidence
from occipita.decoder.signal import Scorer, Signal
from occipita.decoder.spans import BLOCK, SpanSums

DECODERS = ("fused", "network", "evidence")


def fuse(evidence: Floats, other: Floats, share: float) -> Floats:
    """Log-scores (1 − share) · evidence + share · other.

    Below a share of 1, a window that `other` cannot judge keeps the evidence model's scores.
    """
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
        self._spans = SpanSums(evidence.lengths, len(evidence.paradigm.targets))

    def feed(self, signal: Signal) -> Floats:
        """Each window's fused log-scores (steps, classes), without the gate's evidence."""
        return self.score(signal)[0]

    def score(self, signal: Signal) -> tuple[Floats, Evidence]:
        """Each window's log-scores (steps, classes), and the evidence for the gate."""
        evidence = self.evidence.score(signal)
        scores = self.evidence.window_scores(evidence)
        if self._other is None:
            return scores, evidence
        other = self._other.feed(signal)[:, self._columns]
        if self._share == 1:
            evidence = self._evidence_of(other, evidence)
        return fuse(scores, other, self._share), evidence

    def _evidence_of(self, scores: Floats, model: Evidence) -> Evidence:
        """Windows overlap, so each step adds only its share of its window's score."""
        window = self.evidence.lengths[self.evidence.window_span]
        tuning = self.evidence.tuning.scoring
        cap = tuning.network_cap_nats
        over_idle = scores[:, :-1] - scores[:, -1:]
        # Capping the winner and moving the rest with it keeps the margins between targets.
        over_idle -= np.maximum(over_idle.max(axis=1, keepdims=True) - cap, 0)
        steps = np.maximum(over_idle, -cap) / window
        sums = [self._spans.feed(steps[at : at + BLOCK]) for at in range(0, len(steps), BLOCK)]
        targets = np.where(model.flickering[:, None], np.concatenate(sums), -cap * window)
        if self.evidence.calibrated:
            rival = np.maximum(targets - (model.over_rival + tuning.network_leeway_nats), 0)
        else:
            rival = np.where(model.rival > np.maximum(model.targets, 0), model.rival, 0)
        return model._replace(targets=targets, rival=rival)
