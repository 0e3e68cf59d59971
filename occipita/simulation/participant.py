"""A simulated person in an EEG cap, who responds to the frames shown and to nothing else."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.channels import find_channels
from occipita.core.frames import GREY, Frames, join_frames
from occipita.simulation import scalp
from occipita.simulation.background import Background
from occipita.simulation.response import Cortex, pathways

Responder = Literal["typical", "strong", "weak", "none"]
ElectrodeFault = Literal["flat", "railed"]

RESPONSE_UV: dict[Responder, float] = {"strong": 7.0, "typical": 4.5, "weak": 2.7, "none": 0.0}
RAIL_UV = 187_500.0
LEAK = 0.04  # of the next square's light, at the point of gaze
CHANNELS = (  # the iRecorder W32's, in its order
    *("Fp1", "AF3", "F7", "F3", "FC1", "FC5", "T7", "C3", "Cz", "FC2", "FC6", "F8", "F4", "Fz"),
    *("AF4", "Fp2", "O2", "PO4", "P4", "P8", "CP6", "CP2", "C4", "T8", "CP5", "CP1", "Pz", "P3"),
    *("P7", "PO3", "O1", "Oz"),
)


class Participant:
    """Sample i is taken at i / rate_hz. How the samples are cut into calls changes none of them.

    `seed` is the person, and `day` a session: the same traits with other noise. Frames and gaze
    may be given up to 50 ms late, since light takes that long to reach the cortex. Setting
    `eyes_closed`, `clenching` or `extra_latency_s` acts from the next sample.
    """

    def __init__(
        self,
        seed: int,
        responder: Responder = "typical",
        channels: Sequence[str] = CHANNELS,
        rate_hz: float = 500.0,
        *,
        day: int = 0,
        mains_hz: float = 50.0,
    ) -> None:
        self.channels, self.rate_hz = tuple(channels), rate_hz
        self.eyes_closed = False
        self.clenching = False
        self.extra_latency_s = 0.0
        person, today = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1, day])
        electrodes = scalp.places(channels)
        self._delay_s = person.uniform(0.06, 0.09)
        self._cortex = Cortex(electrodes, rate_hz, RESPONSE_UV[responder], person, today)
        self._background = Background(electrodes, rate_hz, mains_hz, person, today)
        self._frames: Frames | None = None
        self._gaze = [(-np.inf, -1)]  # when each gaze began, and its target; -1 is idle
        self._stuck_uv: dict[int, float] = {}
        self._blink = False
        self._count = 0

    @property
    def time_s(self) -> float:
        """The time of the next sample."""
        return self._count / self.rate_hz

    def show(self, frames: Frames) -> None:
        """Add frames that follow those shown so far. Another number of targets starts afresh."""
        if (
            self._frames is not None
            and self._frames.luminance.shape[1:] == frames.luminance.shape[1:]
        ):
            frames = join_frames([self._frames, frames])
        self._frames = frames

    def look(self, target: int | None, time_s: float | None = None) -> None:
        """Rest the gaze on a column of the frames, or on none, from `time_s` (or from now)."""
        time_s = self.time_s if time_s is None else time_s
        while self._gaze[-1][0] >= time_s:
            self._gaze.pop()
        self._gaze.append((time_s, -1 if target is None else target))

    def blink(self) -> None:
        """Blink now, besides the blinks that come by themselves."""
        self._blink = True

    def set_electrode(self, label: str, fault: ElectrodeFault | None) -> None:
        """Make an electrode flat or railed, or restore it with None."""
        (column,) = find_channels(self.channels, [label])
        self._stuck_uv.pop(column, None)
        if fault:
            self._stuck_uv[column] = RAIL_UV if fault == "railed" else 0.0

    def sample(self, count: int) -> Floats:
        """The next microvolts (count, channels)."""
        if count == 0:
            return np.empty((0, len(self.channels)))
        edges_s = (self._count + np.arange(-1, count)) / self.rate_hz
        drive = self._drive(edges_s - self._delay_s - self.extra_latency_s)
        eeg = self._cortex.respond(drive * (not self.eyes_closed))
        eeg += self._background.sample(edges_s[1:], self.eyes_closed, self.clenching, self._blink)
        for column, value_uv in self._stuck_uv.items():
            eeg[:, column] = value_uv
        self._count += count
        self._blink = False
        self._drop_history(before_s=edges_s[-1] - self.extra_latency_s - 1.0)
        return eeg

    def _drive(self, edges_s: Floats) -> Floats:
        """The mean of each pathway (n, 2) between n + 1 times. Means keep frames from aliasing."""
        if self._frames is None:
            return np.zeros((len(edges_s) - 1, 2))
        first, last = np.searchsorted(self._frames.time_s, edges_s[[0, -1]], "right")
        span = slice(max(first - 1, 0), last)
        flips_s = np.maximum(self._frames.time_s[span], edges_s[0])
        contrast = np.nan_to_num(self._frames.luminance[span] / GREY - 1)
        began_s, targets = np.array(self._gaze).T
        gaze = targets[np.searchsorted(began_s, self._frames.time_s[span], "right") - 1, None]
        # Squares are taken to lie in a row, and the idle square as far from each as two places.
        apart = np.where(gaze < 0, 2, np.abs(np.arange(contrast.shape[1]) - gaze))
        weights = np.where(apart == 0, 1.0, LEAK / np.maximum(apart, 1) ** 2)
        knots_s = np.append(flips_s, edges_s[-1])
        areas = np.einsum("nk,pnk,n->np", weights, pathways(contrast), np.diff(knots_s))
        totals = np.vstack([np.zeros(2), np.cumsum(areas, axis=0)])
        at_edges = np.stack([np.interp(edges_s, knots_s, total) for total in totals.T], axis=1)
        return np.diff(at_edges, axis=0) * self.rate_hz

    def _drop_history(self, before_s: float) -> None:
        """Drop frames and gazes that ended before a time, so that memory stays flat."""
        if self._frames is not None:
            keep = max(int(np.searchsorted(self._frames.time_s, before_s)) - 1, 0)
            self._frames = Frames(self._frames.time_s[keep:], self._frames.luminance[keep:])
        while len(self._gaze) > 2 and self._gaze[2][0] < before_s:
            del self._gaze[1]
