"""What the evidence model hands to the gate."""

from typing import Any, NamedTuple

from occipita.core.arrays import Bools, Floats


class Evidence(NamedTuple):
    """Log-likelihood ratios, in nats, over each span that ends at each step.

    They are against background EEG alone, unless a field says otherwise.
    """

    targets: Floats  # (steps, spans, targets): for a gaze at each target
    rival: Floats  # (steps, spans, targets): for the best other explanation of that target's
    over_line: Floats  # (steps, spans, targets): for the gaze, against one line of interference
    idle: Floats  # (steps,): what the window's own alpha adds to idle's score
    valid: Bools  # (steps,): neither a gap nor an artefact
    locked: Bools  # (steps,): the phase is known, and the latency more likely right than not
    flickering: Bools  # (steps, targets): true too where the light is unknown
    onset: Bools  # (steps,): the flicker began

    @property
    def over_rival(self) -> Floats:
        """Each target's log-odds (steps, spans, targets) against its best rival."""
        return self.targets - self.rival

    def since(self, step: int) -> Evidence:
        """The rows from `step` on. Their spans may still reach back before it."""
        parts: list[Any] = [part[step:] for part in self]
        return Evidence(*parts)
