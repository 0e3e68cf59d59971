"""Spectral lines that are no response: find them, follow them, and give the whitener their nulls.

A response is itself a set of lines, so a peak counts as interference only if no target explains
it, or if it lasts longer than any gaze and nothing but that one line speaks for a gaze.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.ndimage import uniform_filter1d

from occipita.core.arrays import Bools, Complexes, Floats
from occipita.decoder.evidence.fourier import carrier, gain_at
from occipita.decoder.evidence.lines import evidence_of_line
from occipita.decoder.evidence.whiten import ORDER, Whitener
from occipita.decoder.signal import RATE_HZ
from occipita.decoder.tuning import InterferenceTuning
from occipita.paradigm import MAINS_HZ

SPECTRUM_SAMPLES = 1000  # design: samples in each spectrum
HZ = rfftfreq(2048, 1 / RATE_HZ)  # design: the spectrum's bins
TAPER = np.hanning(SPECTRUM_SAMPLES)  # design: for following a known line


def is_gaze(targets: Floats, over_line: Floats, tuning: InterferenceTuning) -> Bools:
    """Whether, over some span on the first axis, a gaze beats both background and a single line."""
    return np.asarray(np.minimum(over_line, targets).max(axis=0) > tuning.gaze_over_line_nats)


@dataclass
class InterferenceLine:
    """A sinusoid with a fixed spatial pattern."""

    hz: float
    pattern: Complexes  # (channels,): its amplitude in microvolts
    beam: Complexes  # (channels,): the spatial filter that shows it best
    gaze_like: bool  # it may yet be a long gaze, so it is forgotten sooner
    present_s: int = 1
    absent_s: int = 0


class InterferenceTracker:
    """Keeps a list of interfering lines, updated once a second from the last four seconds of EEG.

    `lines_hz` (targets, harmonics) are the targets' own lines.
    """

    def __init__(self, lines_hz: Floats, channels: int, tuning: InterferenceTuning) -> None:
        self._tuning = tuning
        lowest_hz, highest_hz = tuning.searched_hz
        off_mains = np.abs(HZ[:, None] - MAINS_HZ).min(axis=1) > tuning.mains_clearance_hz
        self._searched = (lowest_hz < HZ) & (highest_hz > HZ) & off_mains
        self.lines: list[InterferenceLine] = []
        self._near_target = (np.abs(HZ - lines_hz[..., None]) < tuning.same_line_hz).any(axis=1)
        self._eeg, self._white = np.zeros((2, SPECTRUM_SAMPLES, channels))
        self._weight = np.zeros(SPECTRUM_SAMPLES)
        self._lasted_s = np.zeros(len(HZ))
        self._reported_hz: list[float] = []

    def add(self, eeg: Floats, white: Floats, weight: Floats) -> None:
        """Take a second of EEG (n, channels), the same whitened and weighted, and its weights."""
        for buffer, new in ((self._eeg, eeg), (self._white, white), (self._weight, weight)):
            buffer[: -len(new)], buffer[-len(new) :] = buffer[len(new) :], new

    def update(self, whitener: Whitener, good: Bools, evidence: float, gazed: Bools) -> None:
        """Follow the known lines, and look for a new one.

        `evidence` is the best target's in these four seconds, and `gazed` (targets,) marks those
        whose response could not be a single line.
        """
        tuning = self._tuning
        if not (samples := self._weight.sum()):
            return
        gazed_bins = self._near_target[gazed].any(axis=0)
        self.lines = [line for line in self.lines if self._follow(line, gazed_bins)]

        channels = int(good.sum())
        power = _power(self._white) / samples
        power *= self._searched / np.maximum(_flanks(power, tuning.flank_bins) / channels, 1)
        # The whitener soon hides a large line by itself, so the unwhitened EEG is searched too.
        unwhitened = _power(self._eeg * (good * self._weight[:, None]))
        unwhitened *= self._searched / (_flanks(unwhitened, tuning.flank_bins) + 1e-30)
        above_noise = power > channels + tuning.raised_sd * np.sqrt(channels)
        raised = (above_noise | (unwhitened > tuning.present_ratio)) & ~gazed_bins
        fallen_s = np.maximum(self._lasted_s - tuning.countdown_per_s, 0)
        self._lasted_s = np.where(raised, self._lasted_s + 1, fallen_s)

        peak = int(power.argmax())
        needed = tuning.new_line_nats + tuning.target_factor * max(evidence, 0)
        if evidence_of_line(power[peak], channels) > needed:
            self._add_line(peak, power, whitener, gaze_like=False)
        elif (lasting := self._lasted_s >= tuning.longest_gaze_s).any():
            power = unwhitened if unwhitened[lasting].max() > tuning.present_ratio else power
            peak = int((power * lasting).argmax())
            self._add_line(peak, power, whitener, gaze_like=bool(self._near_target[:, peak].any()))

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
        return self._tuning.null_gain**2 / 2 * (waves.T @ waves.conj()).real

    def new_notices(self) -> list[str]:
        """What to tell the operator of lines that have now lasted. Each is reported once."""
        tuning, notices = self._tuning, []
        for line in self.lines:
            reported = any(abs(line.hz - hz) < tuning.reported_apart_hz for hz in self._reported_hz)
            if line.present_s >= tuning.reported_after_s and not reported:
                self._reported_hz.append(line.hz)
                notices.append(
                    f"A steady line at {line.hz:.1f} Hz is being treated as interference, which "
                    "may slow targets near it. Look for its source: a lamp, a charger, a motor or "
                    "a loose lead."
                )
        return notices

    def _add_line(self, peak: int, power: Floats, whitener: Whitener, gaze_like: bool) -> None:
        tuning = self._tuning
        self._lasted_s[np.abs(HZ - HZ[peak]) < tuning.same_line_hz] = 0
        hz = _peak_hz(power, peak)
        if any(
            abs(line.hz - hz) < tuning.same_line_hz and not line.absent_s for line in self.lines
        ):
            return  # what is left of a line whose null is still being refined
        pattern, gain = self._amplitude(hz), gain_at(whitener, np.array(hz))
        line = InterferenceLine(hz, pattern, gain @ (pattern @ gain).conj(), gaze_like)
        line.present_s = tuning.reported_after_s if gaze_like else 1
        others = [other for other in self.lines if abs(other.hz - hz) >= tuning.same_line_hz]
        others.sort(key=lambda other: -other.present_s)
        self.lines = [*others[: tuning.most_lines - 1], line]

    def _follow(self, line: InterferenceLine, gazed_bins: Bools) -> bool:
        """Refine a line's frequency and pattern while it is there. False: forget it."""
        tuning = self._tuning
        series = TAPER * self._weight * (self._eeg @ line.beam)
        power = np.abs(np.fft.fft(series, 2 * len(HZ) - 2)[: len(HZ)]) ** 2
        peak = int((power * (np.abs(HZ - line.hz) < tuning.same_line_hz)).argmax())
        if power[peak] <= tuning.present_ratio * _flanks(power, tuning.flank_bins)[peak]:
            line.absent_s += 1
            least_s, most_s = tuning.memory_s
            least_s = tuning.gaze_like_memory_s if line.gaze_like else least_s
            return line.absent_s < np.clip(line.present_s, least_s, most_s)
        line.absent_s = 0
        if not gazed_bins[peak]:  # or the null would turn towards the response
            line.present_s += 1
            share = 1 / min(line.present_s, tuning.averaging_s)
            line.hz += share * (_peak_hz(power, peak) - line.hz)
            pattern = self._amplitude(line.hz)
            rotation = np.exp(1j * np.angle((line.pattern @ line.beam) / (pattern @ line.beam)))
            line.pattern += share * (rotation * pattern - line.pattern)
        return True

    def _amplitude(self, hz: float) -> Complexes:
        """Each channel's complex amplitude (channels,) at `hz`, under a Hann taper."""
        weight = TAPER * self._weight + 1e-12
        wave = carrier(np.array(hz), np.arange(float(SPECTRUM_SAMPLES)))
        return 2 * (weight * wave) @ self._eeg / weight.sum()


def _power(eeg: Floats) -> Floats:
    """The periodogram of (n, channels) at HZ, summed over the channels."""
    spectrum = rfft(eeg.T.astype(np.float32), 2 * len(HZ) - 2)
    return (spectrum.real**2 + spectrum.imag**2).sum(axis=0, dtype=float)


def _flanks(power: Floats, bins: int) -> Floats:
    """For each bin, the mean power about `bins` below or above it, whichever is the greater."""
    smooth = uniform_filter1d(power, bins)
    return np.maximum(np.roll(smooth, bins), np.roll(smooth, -bins))


def _peak_hz(power: Floats, peak: int) -> float:
    """A peak's frequency, by a parabola through its bin and the two beside it."""
    below, top, above = np.sqrt(power[peak - 1 : peak + 2])
    curvature = min(below - 2 * top + above, -1e-30)
    return float(HZ[peak] + HZ[1] * np.clip((below - above) / (2 * curvature), -1, 1))
