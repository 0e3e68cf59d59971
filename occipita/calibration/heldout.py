"""What trials that a fit never saw say about it: accuracy, speed, safety, the network's share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import bdtrc, log_softmax

from occipita.calibration.trials import Fold, split_trials, stretches_of, window_ends
from occipita.core.arrays import Floats, Ints
from occipita.core.errors import UserError
from occipita.decoder.evidence.scorer import Evidence
from occipita.decoder.fusion import Fusion, fuse
from occipita.decoder.gate import SHORTEST_STEPS, Gate, threshold_of
from occipita.decoder.signal import RATE_HZ, STEP, STEP_S, Trial
from occipita.decoder.spans import span_lengths
from occipita.decoder.verdict import SLOW_S, TargetVerdict
from occipita.paradigm import Paradigm

FOLDS = 3
CLEAR = 2.0  # the evidence with which a held-out trial speaks for one target
MOST_CAUTION = 4.0
SIGNIFICANT = 0.001  # how seldom chance may do as well as an accepted calibration
BIAS_RIDGE = 0.8  # with one trial a class; it falls with their number's square
WORTHWHILE = 0.03  # the share of the surprise that the network must take away
LEAST_SHARE = 0.05
NETWORK_SHARES = np.linspace(2 * LEAST_SHARE, 1, 10)


@dataclass(frozen=True)
class HeldOut:
    """One trial as a decoder saw it, from the cue on."""

    label: int
    scores: Floats  # (settled windows, classes)
    evidence: Evidence


def folds_of(trials: Sequence[Trial]) -> list[Fold]:
    """A class's only trial is cut into stretches, so that it is both trained and tested on."""
    counts = Counter(trial.label for trial in trials)
    parts = []
    for trial in trials:
        pieces = FOLDS if len(trial.signal) - trial.lead >= 3 * RATE_HZ else 2
        parts += [trial] if counts[trial.label] > 1 else stretches_of(trial, pieces)
    return split_trials(parts, min(FOLDS, len(parts)))


def hold_out(fusion: Fusion, trial: Trial) -> HeldOut:
    """Run a new scorer over one trial."""
    scores, evidence = fusion.weigh(trial.signal)
    windows = window_ends(trial, fusion.evidence.paradigm.window_s) // STEP - 1
    return HeldOut(trial.label, scores[windows], evidence.since(trial.lead // STEP))


def confusion_of(trials: Sequence[HeldOut], classes: Sequence[int]) -> Floats:
    """Shares (cued, decoded) of windows, among the classes that had trials."""
    counts = np.zeros((len(classes), len(classes)))
    for trial in trials:
        np.add.at(counts[classes.index(trial.label)], trial.scores[:, classes].argmax(axis=1), 1)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def accuracy_of(trials: Sequence[HeldOut], classes: Sequence[int]) -> float:
    """The mean over the classes among `trials`."""
    confusion = confusion_of(trials, classes)
    return float(confusion.trace() / max(float(confusion.sum()), 1))


def bias_of(trials: Sequence[HeldOut], classes: Sequence[int], targets: int) -> Floats:
    """What to add to each target's windows, so that a weak one is not always outscored."""
    scores = np.concatenate([trial.scores[:, classes] for trial in trials])
    labels = np.concatenate([[classes.index(t.label)] * len(t.scores) for t in trials]).astype(int)
    weight = 1 / (len(classes) * np.bincount(labels)[labels])
    ridge = BIAS_RIDGE * (len(classes) / len(trials)) ** 2

    def surprise(free: Floats) -> float:
        right = log_softmax(free[0] * scores + free[1:], axis=1)[np.arange(len(labels)), labels]
        return float(ridge * free[1:] @ free[1:] - weight @ np.maximum(right, -6))

    bounds = [(0.3, 2), *[(-2, 2)] * len(classes)]
    scale, *bias = minimize(surprise, np.eye(len(classes) + 1)[0], bounds=bounds).x
    return (np.array(bias[:targets]) - (bias[-1] if len(bias) > targets else 0)) / scale


def network_share(evidence: Sequence[HeldOut], network: Sequence[HeldOut]) -> float:
    """Half the share at which the fusion, at its best temperature, predicts the cues best.

    Half, because a network does better within its own sitting than in the next.
    """
    labels = np.concatenate([np.full(len(trial.scores), trial.label) for trial in evidence])
    first, second = (np.concatenate([t.scores for t in trials]) for trials in (evidence, network))

    def surprise(share: float) -> float:
        tempered = np.multiply.outer(np.geomspace(0.3, 1.5, 6), fuse(first, second, share))
        right = log_softmax(tempered, axis=2)[:, np.arange(len(labels)), labels]
        return float(-np.maximum(right, -6).sum(axis=1).max())

    # Windows overlap, so a small gain is chance.
    best = float(min(NETWORK_SHARES, key=surprise))
    return best / 2 if surprise(best) < (1 - WORTHWHILE) * surprise(0) else LEAST_SHARE


def caution_of(trials: Sequence[HeldOut], paradigm: Paradigm) -> float:
    """How far the idle trials' evidence went past what the noise model expects in so short a time.

    Counting false commands would take hours of idle; the tail's shape is known, and only its
    place is taken from here.
    """
    targets, lengths = len(paradigm.targets), span_lengths(paradigm.window_s)[0]
    idle = [trial.evidence for trial in trials if trial.label == targets]
    minutes = sum(int(evidence.valid.sum()) for evidence in idle) * STEP_S / 60
    if not minutes:
        return 0.0
    peak = 0.0
    for evidence in idle:
        inside = np.arange(len(evidence.valid))[:, None] >= np.maximum(lengths, SHORTEST_STEPS)
        over_idle = evidence.targets - evidence.rhythm
        peak = float(over_idle[inside & evidence.valid[:, None]].max(initial=peak))
    expected = threshold_of(1 / minutes, targets) + 2  # passed by one calibration in seven
    return float(np.clip(peak - expected, 0, MOST_CAUTION))


def check_response(trials: Sequence[HeldOut], paradigm: Paradigm) -> None:
    """Refuse a calibration in which the cued targets do not show."""
    targets, lengths = len(paradigm.targets), span_lengths(paradigm.window_s)[0]
    shown: list[list[int | None]] = [[] for _ in range(targets)]
    for trial in trials:
        if trial.label < targets:
            whole = _over_whole(trial.evidence, lengths)
            shown[trial.label].append(int(whole.argmax()) if whole.max() > CLEAR else None)
    check_shown(shown)


def check_shown(shown: Sequence[Sequence[int | None]]) -> None:
    """Refuse unless the targets that trials clearly show follow the cues better than chance.

    `shown` has, for each cued target, the target that each of its trials shows, or None.
    """
    chance, count = 1 / len(shown), sum(map(len, shown))
    clear = [[target for target in own if target is not None] for own in shown]
    right = sum(own.count(cued) for cued, own in enumerate(clear))
    wrong = sum(map(len, clear)) - right

    def significant(among: int) -> bool:  # the one-sided binomial test
        return right > 0 and bool(bdtrc(right - 1, among, chance) < SIGNIFICANT)

    # A few trials cannot be significant, so halfway from chance to perfect passes too.
    follows = significant(right + wrong) or right * (1 - chance) >= wrong * (1 + chance) - 1e-9
    # Noise scatters its errors. A mixed-up label or frequency repeats one, however many are right.
    mixed_up = sum(
        len(own)
        for cued, own in enumerate(clear)
        if len(own) > 1 and len(set(own)) == 1 and own[0] != cued
    )
    if (wrong >= 3 and not follows) or mixed_up >= max(3, right / 2):
        raise UserError(
            f"The responses do not match the cues: {wrong} of {count} held-out trials show "
            f"another target than the cued one, and {right} the cued one. No profile was made. "
            "Check that the person looks at the cued square, and that the events and "
            "frequencies in the paradigm are right."
        )
    if not follows or not (significant(count) or right >= max(2, count / 4)):
        raise UserError(
            f"No response to the flicker was found: only {right} of {count} held-out trials "
            "show the cued target. No profile was made, since it would fire at random. Check "
            "the electrodes at the back of the head, dim the room, sit nearer, and try again."
        )


def target_verdicts(
    trials: Sequence[HeldOut], paradigm: Paradigm, caution: float, recall: Floats
) -> tuple[TargetVerdict, ...]:
    """Each target's strength, and what the gate made of its held-out gazes."""
    lengths, window = span_lengths(paradigm.window_s)
    verdicts = []
    for index, label in enumerate(paradigm.labels):
        own = [trial.evidence for trial in trials if trial.label == index]
        # A response with energy d over the noise gives evidence d / 2, on average.
        energy = 2 * np.mean(np.concatenate([e.targets[:, window, index] for e in own]))
        commands, times_s = zip(
            *(_gate_gaze(gaze, paradigm, index, lengths, caution) for gaze in own), strict=True
        )
        hits_s = [time_s for time_s in times_s if time_s is not None]
        response_s = float(np.median(hits_s)) if hits_s else None
        verdicts.append(
            TargetVerdict(
                label=label,
                strength_db=float(10 * np.log10(max(energy, 0.1))),
                window_accuracy=float(recall[index]),
                commands=commands,
                expected_hit_rate=len(hits_s) / len(times_s),
                response_s=response_s,
                weak=response_s is None or response_s > SLOW_S or 2 * len(hits_s) < len(times_s),
            )
        )
    return tuple(verdicts)


def _over_whole(evidence: Evidence, lengths: Ints) -> Floats:
    """Each target's evidence (targets,) over the longest span that the trial fills."""
    span = min(int(lengths.searchsorted(len(evidence.valid))), len(lengths) - 1)
    return evidence.targets[-1, span] - evidence.rhythm[-1, span]


def _gate_gaze(
    gaze: Evidence, paradigm: Paradigm, target: int, lengths: Ints, caution: float
) -> tuple[str | None, float | None]:
    """The gaze's first command, if it had one, and the expected time to the right one.

    For that time alone, a gaze that ends before any command is continued at the pace that it had.
    """
    time_s = np.arange(1, len(gaze.valid) + 1) * STEP_S
    progress, commands = Gate(paradigm.labels, lengths, caution).feed(time_s, gaze)
    if commands:
        first = commands[0]
        return first.label, first.time_s if first.label == paradigm.labels[target] else None
    reached = progress[-1, target]
    return None, float(time_s[-1] / reached) if reached * SLOW_S > time_s[-1] else None
