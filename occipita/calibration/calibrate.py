"""From recordings of cued trials to a profile."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

from occipita.calibration import heldout
from occipita.calibration.evidence.fit import align_sittings, fit_evidence
from occipita.calibration.evidence.timing import USUAL_LATENCY_S
from occipita.calibration.heldout import HeldOut, score_trial
from occipita.calibration.trials import Fold, trials_of, window_ends
from occipita.core.errors import UserError
from occipita.core.recording import Recording
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.scorer import EvidenceScorer
from occipita.decoder.fusion import DECODERS, Fusion, fuse
from occipita.decoder.network import NetworkScorer
from occipita.decoder.profile import Profile
from occipita.decoder.signal import Trial
from occipita.decoder.tuning import DEFAULT_TUNING, Tuning
from occipita.decoder.verdict import Verdict
from occipita.paradigm import Paradigm
from occipita.system.progress import Progress, silent


def calibrate(
    recordings: Sequence[Recording],
    paradigm: Paradigm,
    *,
    earlier: Sequence[Recording] = (),
    decoder: str = "fused",
    source: Path | None = None,
    network: str = "gafb-tcnn",
    progress: Progress = silent,
    tuning: Tuning = DEFAULT_TUNING,
) -> Profile:
    """Fit a profile, or refuse with the reason.

    A refresh also learns from the `earlier` recordings, but is judged on the new ones alone.
    """
    if decoder not in DECODERS:
        raise UserError(f"There is no decoder {decoder}. Choose {', '.join(DECODERS)}.")
    progress("Cutting trials", 0.0)
    sittings = [
        _usable_trials(recording, paradigm, tuning) for recording in (*earlier, *recordings)
    ]
    _check_trials([trial for new in sittings[len(earlier) :] for trial in new], paradigm)
    sittings = align_sittings(sittings, paradigm, tuning)
    old = [trial for sitting in sittings[: len(earlier)] for trial in sitting]
    profile = fit_profile(
        [trial for sitting in sittings[len(earlier) :] for trial in sitting],
        paradigm,
        earlier=[
            trial
            for label in range(len(paradigm.classes))
            for trial in [t for t in old if t.label == label][-tuning.fit.earlier_trials :]
        ],
        decoder=decoder,
        source=source,
        network=network,
        progress=progress,
        tuning=tuning,
    )
    refresh_hz = recordings[-1].refresh_hz or paradigm.stimulus.refresh_hz
    return replace(profile, refresh_hz=refresh_hz, amplifier=recordings[-1].amplifier)


def fit_profile(
    trials: Sequence[Trial],
    paradigm: Paradigm,
    *,
    earlier: Sequence[Trial] = (),
    decoder: str = "fused",
    source: Path | None = None,
    network: str = "gafb-tcnn",
    refuse: bool = True,
    progress: Progress = silent,
    tuning: Tuning = DEFAULT_TUNING,
) -> Profile:
    """Fit on trials, and judge by cross-validation. A study scores everyone, and never refuses."""
    folds = [([*earlier, *train], test) for train, test in heldout.folds_of(trials)]
    models: list[EvidenceModel] = []
    for train, _ in folds:
        progress("Fitting the evidence model", len(models) / (len(folds) + 1))
        models.append(fit_evidence(train, paradigm, tuning))
    model = fit_evidence([*earlier, *trials], paradigm, tuning)

    progress("Testing it on held-out trials", 0.0)
    tested = _cross_validate(models, folds, tuning)
    classes = sorted({*range(len(paradigm.targets)), *(trial.label for trial in trials)})
    if model.kernels is not None:  # markers that do not truly give the phase do harm
        unlocked = [replace(fold_model, kernels=None) for fold_model in models]
        others = _cross_validate(unlocked, folds, tuning)
        needed = heldout.accuracy_of(tested, classes) + tuning.held_out.unlocked_gain
        if heldout.accuracy_of(others, classes) > needed:
            model, models, tested = replace(model, kernels=None), unlocked, others
    if refuse:
        heldout.check_response(tested, paradigm, tuning)

    locked = model.kernels is not None
    offset = heldout.threshold_offset_of(tested, paradigm, tuning)
    confusion = heldout.confusion_of(tested, classes)
    verdict = Verdict(
        classes=tuple(paradigm.classes[label] for label in classes),
        confusion=confusion.tolist(),
        accuracy_by_decoder={"evidence": heldout.accuracy_of(tested, classes)},
        targets=heldout.target_verdicts(tested, paradigm, offset, confusion.diagonal(), tuning),
        phase_locked=locked,
        latency_s=USUAL_LATENCY_S + model.delay_s if locked else None,
        dead_channels=model.dead_channels,
    )
    bias = heldout.bias_of(tested, classes, len(paradigm.targets), tuning.held_out)
    profile = Profile(replace(model, bias=bias), verdict, {"fused": offset, "evidence": offset})
    if decoder == "evidence":
        return profile
    return _with_network(
        profile, folds[0], replace(models[0], bias=bias), source, network, progress, tuning
    )


def _with_network(
    profile: Profile,
    fold: Fold,
    fold_model: EvidenceModel,
    source: Path | None,
    network: str,
    progress: Progress,
    tuning: Tuning,
) -> Profile:
    """Adapt the network, and choose its share on the one fold that it is at first kept from."""
    # Imported late, since it needs torch and the evidence model does not.
    from occipita.calibration.network.adapt import adapt

    paradigm, verdict, (train, test) = profile.paradigm, profile.verdict, fold
    classes = [paradigm.classes.index(name) for name in verdict.classes]
    adapted = adapt(
        train, paradigm, source=source, network=network, held_out=test, progress=progress
    )
    by_evidence = _cross_validate([fold_model], [fold], tuning)
    scorer = NetworkScorer(adapted.held_out_model, cuda=False)
    by_network = [
        score_trial(Fusion(EvidenceScorer(fold_model, tuning), copy(scorer), 1.0), trial)
        for trial in test
    ]
    share = heldout.network_share(by_evidence, by_network, tuning.held_out)
    by_fusion = [
        replace(first, scores=fuse(first.scores, second.scores, share))
        for first, second in zip(by_evidence, by_network, strict=True)
    ]
    accuracy = {
        name: heldout.accuracy_of(seen, classes)
        for name, seen in zip(DECODERS, (by_fusion, by_network, by_evidence), strict=True)
    }
    network_offset = heldout.threshold_offset_of(by_network, paradigm, tuning)
    return replace(
        profile,
        verdict=verdict.model_copy(
            update={"accuracy_by_decoder": accuracy, "filters_hz": adapted.filters_hz}
        ),
        threshold_offsets={**profile.threshold_offsets, "network": network_offset},
        network=adapted.model,
        network_hz=paradigm.hz,
        network_share=share,
        weights=adapted.weights,
    )


def _cross_validate(
    models: Sequence[EvidenceModel], folds: Sequence[Fold], tuning: Tuning
) -> list[HeldOut]:
    return [
        score_trial(Fusion(EvidenceScorer(model, tuning)), trial)
        for model, (_, test) in zip(models, folds, strict=True)
        for trial in test
    ]


def _usable_trials(recording: Recording, paradigm: Paradigm, tuning: Tuning) -> list[Trial]:
    """The recording's trials that hold at least one whole window."""
    trials = trials_of(recording, paradigm, tuning.units)
    usable = [trial for trial in trials if len(window_ends(trial, paradigm.window_s))]
    if trials and not usable:
        raise UserError(
            f"No trial holds a window of {paradigm.window_s:g} s of EEG: it is flat, railed or "
            "lost, or the trials are too short. Check the recording with `occipita inspect`."
        )
    return usable


def _check_trials(trials: Sequence[Trial], paradigm: Paradigm) -> None:
    seen = {paradigm.classes[trial.label] for trial in trials}
    if missing := [label for label in paradigm.labels if label not in seen]:
        raise UserError(
            f"There is no usable trial of {', '.join(missing)}. A trial is an event with the "
            "target's label and a duration. `occipita inspect` lists a recording's events, and "
            "the paradigm's [events] maps other names to the labels."
        )
