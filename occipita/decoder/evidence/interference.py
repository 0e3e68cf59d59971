"""Spectral lines that are no response: find them, follow them, and give the whitener their nulls.

A response is itself a set of lines, so a peak counts as interference only if no target explains
it, or if it lasts longer than any gaze and nothing but that one line speaks for a gaze.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.ndimage import uniform_filter1d

from occipita.core.arrays import Bools, Complexes, Floats
from occipita.decoder.evidence.lines import carrier, evidence_of_line, gain_at
from occipita.decoder.evidence.whiten import ORDER, Whitener
from occipita.decoder.signal import RATE_HZ
from occipita.paradigm import MAINS_HZ

WINDOW = 1000  # samples in each spectrum
HZ = rfftfreq(2048, 1 / RATE_HZ)
SEARCHED = (HZ > 3) & (HZ < 80) & (np.abs(HZ[:, None] - MAINS_HZ).min(axis=1) > 2)
SAME_LINE_HZ = 0.3
FLANK = (9, 9)  # bins: the distance to the centre of each flank, and its width
LINE_EVIDENCE = 60.0  # for a new line, beyond twice the best target's
LONGEST_GAZE_S = 26  # of a single line that nothing else shows to be a gaze
PRESENT = 10.0  # a known line's power over its flanks'
NAMED_AFTER_S = 8
MEMORY_S = (20, 300)  # a line that has stopped is kept for as long as it lasted, within these
NULL_GAIN = 30.0  # the whitener is fitted as if each line were this many times larger
MOST_LINES = 4


@dataclass
class InterferenceLine:
    """A sinusoid with a fixed spatial pattern."""

    hz: float
    pattern: Complexes  # (channels,): its amplitude in microvolts
    beam: Complexes  # (channels,): the spatial filter that shows it best
    gaze_like: bool  # it may yet be a long gaze, so it is forgotten as soon as it stops
    present_s: int = 1
    absent_s: int = 0


class InterferenceTracker:
    """Updated once a second, from the last four seconds of EEG. `lines_hz` is the targets'."""

    def __init__(self, lines_hz: Floats, channels: int) -> None:
        self.lines: list[InterferenceLine] = []
        self._near_target = (np.abs(HZ - lines_hz[..., None]) < SAME_LINE_HZ).any(axis=1)
        self._eeg, self._white = np.zeros((2, WINDOW, channels))
        self._weight = np.zeros(WINDOW)
        self._lasted_s = np.zeros(len(HZ))
        self._named_hz: list[float] = []

    def add(self, eeg: Floats, white: Floats, weight: Floats) -> None:
        """Take a second of EEG (n, channels), the same whitened and weighted, and its weights."""
        for buffer, new in ((self._eeg, eeg), (self._white, white), (self._weight, weight)):
            buffer[: -len(new)], buffer[-len(new) :] = buffer[len(new) :], new

    def update(self, whitener: Whitener, use: Bools, evidence: float, gazed: Bools) -> None:
        """Follow the known lines, and look for a new one.

        `evidence` is the best target's in these four seconds, and `gazed` (targets,) marks those
        whose response could not be a single line.
        """
        if not (samples := self._weight.sum()):
            return
        own = self._near_target[gazed].any(axis=0)
        self.lines = [line for line in self.lines if self._follow(line, own)]

        channels = int(use.sum())
        power = _power(self._white) / samples
        power *= SEARCHED / np.maximum(_flanks(power) / channels, 1)
        # The whitener soon hides a large line by itself, so the EEG as it came is searched too.
        plain = _power(self._eeg * (use * self._weight[:, None]))
        plain *= SEARCHED / (_flanks(plain) + 1e-30)
        raised = ((power > channels + 1.5 * np.sqrt(channels)) | (plain > PRESENT)) & ~own
        self._lasted_s = np.where(raised, self._lasted_s + 1, np.maximum(self._lasted_s - 2, 0))

        peak = int(power.argmax())
        if evidence_of_line(power[peak], channels) > LINE_EVIDENCE + 2 * max(evidence, 0):
            self._learn(peak, power, whitener, gaze_like=False)
        elif (lasting := self._lasted_s >= LONGEST_GAZE_S).any():
            power = plain if plain[lasting].max() > PRESENT else power
            peak = int((power * lasting).argmax())
            self._learn(peak, power, whitener, gaze_like=bool(self._near_target[:, peak].any()))

    def covariance(self) -> Floats | None:
        """What to add to the lagged covariance, for a whitener that nulls every line."""
        if not self.lines:
            return None
        lags = -np.arange(ORDER + 1.0)
        waves = np.array(
            [
                np.outer(carrier(np.array(each.hz), lags), each.pattern).ravel()
                for each in self.lines
            ]
        )
        return NULL_GAIN**2 / 2 * (waves.T @ waves.conj()).real

    def newly_lasting_hz(self) -> list[float]:
        """The frequencies of lines that have now lasted long enough to name. Each comes once."""
        new = []
        for line in self.lines:
            named = any(abs(line.hz - hz) < 1 for hz in self._named_hz)
            if line.present_s >= NAMED_AFTER_S and not named:
                self._named_hz.append(line.hz)
                new.append(line.hz)
        return new

    def _learn(self, peak: int, power: Floats, whitener: Whitener, gaze_like: bool) -> None:
        self._lasted_s[np.abs(HZ - HZ[peak]) < SAME_LINE_HZ] = 0
        hz = _peak_hz(power, peak)
        if any(abs(line.hz - hz) < SAME_LINE_HZ and not line.absent_s for line in self.lines):
            return  # what is left of a line whose null is still being refined
        pattern, gain = self._amplitude(hz), gain_at(whitener, np.array(hz))
        line = InterferenceLine(hz, pattern, gain @ (pattern @ gain).conj(), gaze_like)
        line.present_s = NAMED_AFTER_S if gaze_like else 1
        others = [other for other in self.lines if abs(other.hz - hz) >= SAME_LINE_HZ]
        others.sort(key=lambda other: -other.present_s)
        self.lines = [*others[: MOST_LINES - 1], line]

    def _follow(self, line: InterferenceLine, own: Bools) -> bool:
        """Refine a line's frequency and pattern while it is there. False: forget it."""
        series = np.hanning(WINDOW) * self._weight * (self._eeg @ line.beam)
        power = np.abs(np.fft.fft(series, 2 * len(HZ) - 2)[: len(HZ)]) ** 2
        peak = int((power * (np.abs(HZ - line.hz) < SAME_LINE_HZ)).argmax())
        if power[peak] <= PRESENT * _flanks(power)[peak]:
            line.absent_s += 1
            memory_s = 2 if line.gaze_like else np.clip(line.present_s, *MEMORY_S)
            return line.absent_s < memory_s
        line.absent_s = 0
        if not own[peak]:  # or the null would turn towards the response
            line.present_s += 1
            share = 1 / min(line.present_s, 10)
            line.hz += share * (_peak_hz(power, peak) - line.hz)
            pattern = self._amplitude(line.hz)
            turn = np.exp(1j * np.angle((line.pattern @ line.beam) / (pattern @ line.beam)))
            line.pattern += share * (turn * pattern - line.pattern)
        return True

    def _amplitude(self, hz: float) -> Complexes:
        """Each channel's complex amplitude (channels,) at `hz`, under a Hann taper."""
        weight = np.hanning(WINDOW) * self._weight + 1e-12
        wave = carrier(np.array(hz), np.arange(float(WINDOW)))
        return 2 * (weight * wave) @ self._eeg / weight.sum()


def _power(eeg: Floats) -> Floats:
    """The periodogram of (n, channels) at HZ, summed over the channels."""
    spectrum = rfft(eeg.T.astype(np.float32), 2 * len(HZ) - 2)
    return (spectrum.real**2 + spectrum.imag**2).sum(axis=0, dtype=float)


def _flanks(power: Floats) -> Floats:
    """For each bin, the mean power about 1 Hz below or above it, whichever is the greater."""
    distance, width = FLANK
    smooth = uniform_filter1d(power, width)
    return np.maximum(np.roll(smooth, distance), np.roll(smooth, -distance))


def _peak_hz(power: Floats, peak: int) -> float:
    """A peak's frequency, by a parabola through its bin and the two beside it."""
    below, top, above = np.sqrt(power[peak - 1 : peak + 2])
    curvature = min(below - 2 * top + above, -1e-30)
    return float(HZ[peak] + HZ[1] * np.clip((below - above) / (2 * curvature), -1, 1))
