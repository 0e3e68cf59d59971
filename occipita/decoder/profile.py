"""One person's calibration, in memory. `calibration.store` saves and opens it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.gate import budget_offsets
from occipita.decoder.network import NetworkModel
from occipita.decoder.verdict import Verdict
from occipita.paradigm import Paradigm


@dataclass(frozen=True)
class Profile:
    evidence: EvidenceModel
    verdict: Verdict
    caution: Mapping[str, float]  # for each decoder served: what is added to the gate's threshold
    refresh_hz: float | None = None
    amplifier: str | None = None
    network: NetworkModel | None = None
    network_hz: tuple[float, ...] = ()  # its outputs, before idle
    network_share: float = 0.0  # in the fusion
    weights: Mapping[str, Floats] = field(default_factory=dict)  # of the trainable network

    @property
    def paradigm(self) -> Paradigm:
        return self.evidence.paradigm

    @property
    def decoders(self) -> tuple[str, ...]:
        return tuple(self.caution)

    def caution_for(self, decoder: str, paradigm: Paradigm) -> Floats:
        """What the gate adds to the threshold of each of `paradigm`'s targets."""
        own = [self.verdict.targets[self.paradigm.hz.index(hz)] for hz in paradigm.hz]
        return self.caution[decoder] + budget_offsets(np.array([t.strength_db for t in own]))


def without_target(profile: Profile, label: str) -> Profile:
    """The profile with one target fewer."""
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
