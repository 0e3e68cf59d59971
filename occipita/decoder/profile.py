"""One person's calibration, in memory. `calibration.store` saves and opens it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.gate import budget_offsets
from occipita.decoder.network import NetworkModel
from occipita.decoder.tuning import GateTuning
from occipita.decoder.verdict import Verdict
from occipita.paradigm import Paradigm
from occipita.paradigm.waveform import Periodic


@dataclass(frozen=True)
class Profile:
    """All that decoding needs of one person: the evidence model, any network, and the verdict."""

    evidence: EvidenceModel
    verdict: Verdict
    threshold_offsets: Mapping[str, float]  # nats added to the gate's, for each decoder served
    refresh_hz: float | None = None
    amplifier: str | None = None
    network: NetworkModel | None = None
    network_hz: tuple[float, ...] = ()  # its outputs, before idle
    network_share: float = 0.0  # in the fusion
    weights: Mapping[str, Floats] = field(default_factory=dict)  # of the trainable network

    @property
    def paradigm(self) -> Paradigm:
        """The paradigm that was calibrated, less any targets dropped since."""
        return self.evidence.paradigm

    @property
    def decoders(self) -> tuple[str, ...]:
        """The values of `--decoder` that it can serve."""
        return tuple(self.threshold_offsets)

    def target_offsets(self, decoder: str, paradigm: Paradigm, tuning: GateTuning) -> Floats:
        """The nats (targets,) that the gate adds to the threshold of each target of `paradigm`."""
        rows = paradigm.match(self.paradigm).indices
        strength_db = np.array([self.verdict.targets[row].strength_db for row in rows])
        return self.threshold_offsets[decoder] + budget_offsets(strength_db, tuning)

    def network_columns(self, paradigm: Paradigm) -> list[int]:
        """The network's output for each of `paradigm`'s classes. ValueError if one has none."""
        outputs = [Periodic(hz) for hz in self.network_hz]
        matches = [[own.matches(output) for output in outputs] for own in paradigm.waveforms]
        return [*(row.index(True) for row in matches), len(outputs)]


def without_target(profile: Profile, label: str) -> Profile:
    """The profile with one target fewer. Refuses to drop the last that gives a command."""
    targets = tuple(target for target in profile.paradigm.targets if target.label != label)
    if len(targets) == len(profile.paradigm.targets):
        raise UserError(f"The profile has no target {label}: {', '.join(profile.paradigm.labels)}.")
    if all(target.action == "pause" for target in targets):
        raise UserError(f"{label} is the last target that gives a command. Calibrate again.")
    evidence = profile.evidence.select(profile.paradigm.model_copy(update={"targets": targets}))
    events = evidence.paradigm.events
    labels = {text: own for text, own in events.labels.items() if own != label}
    events = events.model_copy(update={"labels": labels})
    evidence = replace(evidence, paradigm=evidence.paradigm.model_copy(update={"events": events}))
    return replace(profile, evidence=evidence, verdict=profile.verdict.without(label))
