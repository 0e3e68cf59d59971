"""The one pipeline: raw samples and frames in, probabilities and commands out."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Command, Control, Recording
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.scorer import EvidenceScorer
from occipita.decoder.fusion import Fusion
from occipita.decoder.gate import Gate
from occipita.decoder.network import NetworkScorer
from occipita.decoder.preprocessing.preprocessor import Preprocessor
from occipita.decoder.preprocessing.profile_match import ProfileMatch
from occipita.decoder.profile import Profile
from occipita.decoder.signal import STEP, STEP_S, Scorer
from occipita.decoder.steps import Steps, join_steps
from occipita.decoder.tuning import DEFAULT_TUNING, Tuning
from occipita.paradigm import Paradigm
from occipita.paradigm.events import frames_of
from occipita.paradigm.waveform import describe_waveforms
from occipita.system.progress import Progress, silent

REPLAY_BLOCK_S = 10.0  # design: fed at a time; it changes no result
SAMPLES_PER_CYCLE = 2.2  # physics: the Nyquist limit, with room for the anti-aliasing filter


class Pipeline:
    """Causal, and with no thread or clock: how samples are cut into calls changes nothing.

    With no profile it decodes uncalibrated. A `scorer` takes the place of both the profile's
    scorers, and only its thresholds are kept. A session stores its `tuning`.
    """

    def __init__(
        self,
        paradigm: Paradigm,
        channels: Sequence[str],
        rate_hz: float,
        profile: Profile | None = None,
        decoder: str = "fused",
        scorer: Scorer | None = None,
        tuning: Tuning = DEFAULT_TUNING,
    ) -> None:
        fastest_hz = max(waveform.cycles_per_s for waveform in paradigm.waveforms)
        if rate_hz < SAMPLES_PER_CYCLE * fastest_hz:
            raise UserError(
                f"EEG sampled at {rate_hz:g} Hz cannot hold a response at {fastest_hz:g} Hz. "
                "Raise the amplifier's rate, or choose a paradigm with lower frequencies."
            )
        self.tuning, self.provider = tuning, "NumPy"
        if profile is None or scorer is not None:
            uncalibrated = EvidenceScorer(EvidenceModel(paradigm), tuning, rate_hz)
            self._fusion = Fusion(uncalibrated, scorer, 1.0)
        else:
            self._fusion, self.provider = scorer_of(profile, decoder, paradigm, rate_hz, tuning)
            paradigm = self._fusion.evidence.paradigm
        offsets = profile.target_offsets(decoder, paradigm, tuning.gate) if profile else 0.0
        model, match = self._fusion.evidence.model, None
        self._notices = [self._fusion.evidence.notices]  # each stage adds to its own
        if model.covariance is not None and model.good_channels is not None:
            match = ProfileMatch(
                model.covariance, model.good_channels, paradigm.channels, tuning.match
            )
            self._notices.append(match.notices)
        self._preprocessor = Preprocessor(paradigm, channels, rate_hz, match, tuning.units)
        self._gate = Gate(paradigm.labels, self._fusion.evidence.lengths, tuning, offsets)
        self._gate.ignore(tuning.gate.opening_steps)
        self._rate_hz = rate_hz
        self._samples = self._steps = self._skip_to = 0
        self._pending: list[Command] = []
        self._targets = len(paradigm.targets)

    @property
    def time_s(self) -> float:
        """The time of the next sample."""
        return self._samples / self._rate_hz

    def show(self, frames: Frames, fed_s: Floats | None = None) -> None:
        """Take frames, in order. A replay says when the live pipeline was given each."""
        self._preprocessor.light.add(frames, self.time_s if fed_s is None else fed_s)

    def control(self, control: Control) -> None:
        """Act on a control now. A release that it causes comes out of the next `feed`."""
        match control.kind:
            case "arm" | "disarm":
                self._gate.armed = control.kind == "arm"
                self._pending += self._gate.restart(self.time_s)
            case "skip":
                self._skip_to = self._samples + round(control.value * self._rate_hz)
            case "reconnect":
                self._fusion.evidence.latency.allow_jump(self.tuning.latency.jump_on_reconnection)
            case "budget":
                self._gate.budget_per_min = control.value
            case "repeat":
                self._gate.repeat_s = control.value
                self._pending += self._gate.release(self.time_s)

    def feed(self, samples: Floats) -> Steps:
        """The steps that `samples` (n, all channels) complete. A lost sample is a row of NaN."""
        if self._skip_to > self._samples:
            skipped = np.arange(len(samples)) < self._skip_to - self._samples
            samples = np.where(skipped[:, None], np.nan, samples)
        self._samples += len(samples)
        signal = self._preprocessor.feed(samples)
        commands, self._pending = self._pending, []
        if not len(signal):
            none, flags = np.empty((0, self._targets + 1)), np.empty(0, bool)
            return Steps(none[:, 0], none, none[:, 1:], flags, flags, tuple(commands))

        first, self._steps = self._steps, self._steps + len(signal) // STEP
        time_s = np.arange(first + 1, self._steps + 1) / (1 / STEP_S)
        scores, evidence = self._fusion.score(signal)
        progress, fired = self._gate.feed(time_s, evidence)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        probability = odds / odds.sum(axis=1, keepdims=True)
        notices = tuple(sorted(chain(*self._notices), key=lambda notice: notice.time_s))
        for own in self._notices:
            own.clear()
        return Steps(
            time_s,
            probability,
            progress,
            evidence.valid,
            evidence.locked,
            (*commands, *fired),
            notices,
        )


def scorer_of(
    profile: Profile,
    decoder: str,
    paradigm: Paradigm | None = None,
    rate_hz: float = math.inf,
    tuning: Tuning = DEFAULT_TUNING,
) -> tuple[Fusion, str]:
    """A new scorer for `paradigm`'s targets (or all the profile's), and where its network runs."""
    if decoder not in profile.decoders:
        raise UserError(
            f"This profile serves --decoder {' or '.join(profile.decoders)}, not {decoder}. "
            "Choose that, or calibrate with the default decoder, which serves all three."
        )
    paradigm = paradigm or profile.paradigm
    if unknown := paradigm.match(profile.paradigm).missing_waveforms:
        raise UserError(
            f"The profile was not calibrated for {describe_waveforms(unknown)}. Use its own "
            "paradigm, or calibrate with this one."
        )
    evidence = EvidenceScorer(profile.evidence.select(paradigm), tuning, rate_hz)
    if decoder == "evidence" or profile.network is None:
        return Fusion(evidence), "NumPy"
    network = NetworkScorer(profile.network)
    share = 1.0 if decoder == "network" else profile.network_share
    return Fusion(evidence, network, share, profile.network_columns(paradigm)), network.provider


def replay(
    recording: Recording,
    paradigm: Paradigm,
    profile: Profile | None = None,
    decoder: str = "fused",
    controls: Sequence[Control] = (),
    progress: Progress = silent,
    scorer: Scorer | None = None,
    tuning: Tuning = DEFAULT_TUNING,
) -> tuple[Steps, str]:
    """Feed a recording as it was fed live. Gives its steps, and the provider that was used.

    `controls` take the place of the recording's own of the same kinds.
    """
    rate_hz, count = recording.rate_hz, len(recording.eeg)
    pipeline = Pipeline(paradigm, recording.channels, rate_hz, profile, decoder, scorer, tuning)
    if (frames := frames_of(recording, paradigm)) is not None:
        pipeline.show(frames, recording.frames_fed_s)
    replaced = {control.kind for control in controls}
    due: dict[int, list[Control]] = {}
    for control in (*controls, *(c for c in recording.controls if c.kind not in replaced)):
        due.setdefault(min(round(control.time_s * rate_hz), count), []).append(control)
    starts = sorted({*range(0, count, round(REPLAY_BLOCK_S * rate_hz)), *due, count})
    parts = []
    for start, stop in zip(starts, [*starts[1:], count], strict=True):
        for control in due.get(start, ()):
            pipeline.control(control)
        parts.append(pipeline.feed(recording.eeg[start:stop]))
        progress("Decoding", stop / max(count, 1))
    return join_steps(parts), pipeline.provider
