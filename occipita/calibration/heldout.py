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
from occipita.decoder.evidence.scores import Evidence
from occipita.decoder.fusion import Fusion, fuse
from occipita.decoder.gate import Gate, threshold_of
from occipita.decoder.signal import RATE_HZ, STEP, STEP_S, Trial
from occipita.decoder.spans import USUAL_LONGEST, span_lengths
from occipita.decoder.tuning import HeldOutTuning, Tuning
from occipita.decoder.verdict import SLOW_S, TargetVerdict
from occipita.paradigm import Paradigm

# Design.
FOLDS = 3
LONG_TRIAL_S = 3  # a class's only trial is cut in FOLDS from this length on, and otherwise in two
SIGNIFICANT = 0.001  # how seldom chance may do as well as an accepted calibration
SYSTEMATIC = 3  # wrong trials, from which the cues may be blamed
LEAST_ENERGY = 0.1  # a target's strength is never given as under −10 dB
SHARES, SCALES = 10, 6  # grid points for the network's share, and for the inverse temperature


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
        pieces = FOLDS if len(trial.signal) - trial.lead >= LONG_TRIAL_S * RATE_HZ else 2
        parts += [trial] if counts[trial.label] > 1 else stretches_of(trial, pieces)
    return split_trials(parts, min(FOLDS, len(parts)))


def score_trial(fusion: Fusion, trial: Trial) -> HeldOut:
    """Score one held-out trial. `fusion` must be new, so that it knows no other trial."""
    scores, evidence = fusion.score(trial.signal)
    windows = window_ends(trial, fusion.evidence.paradigm.window_s) // STEP - 1
    return HeldOut(trial.label, scores[windows], evidence.since(trial.lead // STEP))


def confusion_of(trials: Sequence[HeldOut], classes: Sequence[int]) -> Floats:
    """Shares (cued, decoded) of windows, among the classes that had trials."""
    counts = np.zeros((len(classes), len(classes)))
    for trial in trials:
        np.add.at(counts[classes.index(trial.label)], trial.scores[:, classes].argmax(axis=1), 1)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def accuracy_of(trials: Sequence[HeldOut], classes: Sequence[int]) -> float:
    """Balanced window accuracy, from 0 to 1: the mean recall of the classes among `trials`."""
    confusion = confusion_of(trials, classes)
    return float(confusion.trace() / max(float(confusion.sum()), 1))


def bias_of(
    trials: Sequence[HeldOut], classes: Sequence[int], targets: int, tuning: HeldOutTuning
) -> Floats:
    """The nats (targets,) to add to windows' scores, so that a weak target is not always outscored.

    They minimise the class-balanced cross-entropy, with a ridge penalty and a free temperature.
    """
    scores = np.concatenate([trial.scores[:, classes] for trial in trials])
    labels = np.concatenate([[classes.index(t.label)] * len(t.scores) for t in trials]).astype(int)
    weight = 1 / (len(classes) * np.bincount(labels)[labels])
    ridge = tuning.bias_ridge * (len(classes) / len(trials)) ** 2

    def cross_entropy(parameters: Floats) -> float:
        right = log_softmax(parameters[0] * scores + parameters[1:], axis=1)[
            np.arange(len(labels)), labels
        ]
        return float(
            ridge * parameters[1:] @ parameters[1:]
            - weight @ np.maximum(right, -tuning.worst_window_nats)
        )

    bounds = [tuning.bias_scale, *[(-tuning.most_bias_nats, tuning.most_bias_nats)] * len(classes)]
    scale, *bias = minimize(cross_entropy, np.eye(len(classes) + 1)[0], bounds=bounds).x
    return (np.array(bias[:targets]) - (bias[-1] if len(bias) > targets else 0)) / scale


def network_share(
    evidence: Sequence[HeldOut], network: Sequence[HeldOut], tuning: HeldOutTuning
) -> float:
    """The network's share in the fusion: the one with the least cross-entropy, discounted.

    A network does better within its own sitting than in the next.
    """
    labels = np.concatenate([np.full(len(trial.scores), trial.label) for trial in evidence])
    first, second = (np.concatenate([t.scores for t in trials]) for trials in (evidence, network))

    def cross_entropy(share: float) -> float:
        tempered = np.multiply.outer(
            np.geomspace(*tuning.share_scale, SCALES), fuse(first, second, share)
        )
        right = log_softmax(tempered, axis=2)[:, np.arange(len(labels)), labels]
        return float(-np.maximum(right, -tuning.worst_window_nats).sum(axis=1).max())

    shares = np.linspace(tuning.least_network_share / tuning.network_discount, 1, SHARES)
    best = float(min(shares, key=cross_entropy))
    if cross_entropy(best) < (1 - tuning.network_gain) * cross_entropy(0):
        return tuning.network_discount * best
    return tuning.least_network_share  # windows overlap, so a small gain is chance


def threshold_offset_of(trials: Sequence[HeldOut], paradigm: Paradigm, tuning: Tuning) -> float:
    """The nats by which the idle trials' peak evidence passed what is expected in so short a time.

    Counting false commands would take hours of idle. The tail's shape is known, and only its
    position is taken from here.
    """
    targets, lengths = len(paradigm.targets), span_lengths(paradigm.window_s)[0]
    idle = [trial.evidence for trial in trials if trial.label == targets]
    minutes = sum(int(evidence.valid.sum()) for evidence in idle) * STEP_S / 60
    if not minutes:
        return 0.0
    peak = 0.0
    for evidence in idle:
        needed = np.maximum(lengths, tuning.gate.shortest_steps)
        inside = np.arange(len(evidence.valid))[:, None] >= needed
        peak = float(evidence.over_rival[inside & evidence.valid[:, None]].max(initial=peak))
    expected = threshold_of(1 / minutes, targets, tuning.gate) + tuning.held_out.idle_allowance_nats
    return float(np.clip(peak - expected, 0, tuning.held_out.most_offset_nats))


def check_response(trials: Sequence[HeldOut], paradigm: Paradigm, tuning: Tuning) -> None:
    """Refuse a calibration in which the cued targets do not show."""
    targets, lengths = len(paradigm.targets), span_lengths(paradigm.window_s)[0]
    shown: list[list[int | None]] = [[] for _ in range(targets)]
    for trial in trials:
        if trial.label < targets:
            whole = _over_whole(trial.evidence, lengths)
            clear = whole.max() > tuning.held_out.clear_nats
            shown[trial.label].append(int(whole.argmax()) if clear else None)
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
    if (wrong >= SYSTEMATIC and not follows) or mixed_up >= max(SYSTEMATIC, right / 2):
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
    trials: Sequence[HeldOut],
    paradigm: Paradigm,
    threshold_offset: float,
    recall: Floats,
    tuning: Tuning,
) -> tuple[TargetVerdict, ...]:
    """Each target's strength, and what the gate made of its held-out gazes."""
    lengths, window = span_lengths(paradigm.window_s)
    verdicts = []
    for index, label in enumerate(paradigm.labels):
        own = [trial.evidence for trial in trials if trial.label == index]
        # A response with energy d over the noise gives evidence d / 2, on average.
        energy = 2 * np.mean(np.concatenate([e.targets[:, window, index] for e in own]))
        commands, times_s = zip(
            *(_gate_gaze(gaze, paradigm, index, lengths, threshold_offset, tuning) for gaze in own),
            strict=True,
        )
        hits_s = [time_s for time_s in times_s if time_s is not None]
        response_s = float(np.median(hits_s)) if hits_s else None
        verdicts.append(
            TargetVerdict(
                label=label,
                strength_db=float(10 * np.log10(max(energy, LEAST_ENERGY))),
                window_accuracy=float(recall[index]),
                commands=commands,
                expected_hit_rate=len(hits_s) / len(times_s),
                response_s=response_s,
                weak=response_s is None or response_s > SLOW_S or 2 * len(hits_s) < len(times_s),
            )
        )
    return tuple(verdicts)


def _over_whole(evidence: Evidence, lengths: Ints) -> Floats:
    """Each target's evidence (targets,) over the span that covers the trial, or the longest.

    Spans beyond the usual serve only weak responses, so the usual longest counts if it is better.
    """
    span = min(int(lengths.searchsorted(len(evidence.valid))), len(lengths) - 1)
    usual = min(span, int(lengths.searchsorted(USUAL_LONGEST)))
    return evidence.over_rival[-1, [usual, span]].max(axis=0)


def _gate_gaze(
    gaze: Evidence,
    paradigm: Paradigm,
    target: int,
    lengths: Ints,
    threshold_offset: float,
    tuning: Tuning,
) -> tuple[str | None, float | None]:
    """The gaze's first command, if it had one, and the expected time to the right one.

    For that time alone, a gaze that ends before any command is continued at the pace that it had.
    """
    time_s = np.arange(1, len(gaze.valid) + 1) * STEP_S
    progress, commands = Gate(paradigm.labels, lengths, tuning, threshold_offset).feed(time_s, gaze)
    if commands:
        first = commands[0]
        return first.label, first.time_s if first.label == paradigm.labels[target] else None
    reached = progress[-1, target]
    return None, float(time_s[-1] / reached) if reached * SLOW_S > time_s[-1] else None
