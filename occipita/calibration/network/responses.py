"""Split a person's EEG into steady responses and background, without knowing the phase."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Complexes, Floats
from occipita.decoder.signal import RATE_HZ
from occipita.paradigm import Paradigm

HARMONICS = 5
LINES_HZ = (3.0, 70.0)  # the band in which lines are fitted
APART_HZ = 0.7  # a line nearer than this to another is left out
PIECE_S = 2.0  # within which a response keeps its phase, even if a clock is a little off
SHARED = 0.6  # how much of a target's spatial pattern is taken from the other targets'


@dataclass(frozen=True)
class Stretch:
    """Valid EEG (samples, channels) from a steady gaze at the class `label`."""

    eeg: Floats
    label: int


def lines_hz(paradigm: Paradigm, label: int) -> dict[int, float]:
    """Where a class's response lies: n is its nth harmonic, and −n that one's beat with frames."""
    if label == len(paradigm.targets):
        return {}
    hz, refresh_hz = paradigm.hz[label], paradigm.stimulus.refresh_hz
    lines = {1: hz}
    for n in (*range(2, HARMONICS + 1), *(range(-1, -HARMONICS - 1, -1) if refresh_hz else ())):
        line = n * hz if n > 0 else abs((refresh_hz or 0) + n * hz)
        if LINES_HZ[0] < line < LINES_HZ[1] and all(
            abs(line - at) > APART_HZ for at in lines.values()
        ):
            lines[n] = line
    return lines


def without_responses(stretch: Stretch, paradigm: Paradigm) -> Floats:
    """The stretch's EEG, less all that lies on its class's lines."""
    return np.concatenate([piece.residual() for piece in _pieces(stretch, paradigm)])


def responses_in(stretches: Sequence[Stretch], paradigm: Paradigm) -> list[Floats]:
    """The response (samples, channels) in each whitened stretch, with little of its noise.

    Each line's complex amplitudes a (channels,) are estimated in pieces of PIECE_S. Their
    covariance, shrunk towards the mean of all classes, is V·diag(λ)·Vᴴ in units of the noise, and

        denoised a = V · diag(√max(0, 1 − floor / λ)) · Vᴴ · a

    where floor is the largest eigenvalue that noise alone is expected to give.
    """
    pieces = [_pieces(stretch, paradigm) for stretch in stretches]
    seen: dict[int, dict[int, list[Complexes]]] = {}
    for stretch, own in zip(stretches, pieces, strict=True):
        for piece in own:
            for line, amplitude in zip(piece.lines, piece.amplitudes / piece.noise(), strict=True):
                seen.setdefault(line, {}).setdefault(stretch.label, []).append(amplitude)
    denoisers = {line: _denoisers(by_label) for line, by_label in seen.items()}

    def denoise(piece: _Piece, label: int) -> Floats:
        kept = np.zeros_like(piece.amplitudes)
        for index, line in enumerate(piece.lines):
            kept[index] = denoisers[line][label] @ piece.amplitudes[index]
        return (piece.waves @ kept).real

    return [
        np.concatenate([denoise(piece, stretch.label) for piece in own])
        for stretch, own in zip(stretches, pieces, strict=True)
    ]


class _Piece:
    """EEG (samples, channels), and each line's complex amplitude (lines, channels) in it."""

    def __init__(self, eeg: Floats, lines: dict[int, float]) -> None:
        self.eeg, self.lines = eeg, list(lines)
        cycles = np.outer(np.arange(len(eeg)) / RATE_HZ, list(lines.values()))
        self.waves = np.exp(2j * np.pi * cycles)
        self.amplitudes = self.waves.conj().T @ eeg * 2 / len(eeg)

    def residual(self) -> Floats:
        """The EEG (samples, channels) less the sinusoids on its lines."""
        return self.eeg - (self.waves @ self.amplitudes).real

    def noise(self) -> float:
        """The size of an amplitude that whitened noise alone gives. Artefacts raise it."""
        return 2 * max(float(self.residual().std()), 1.0) / np.sqrt(len(self.eeg))


def _pieces(stretch: Stretch, paradigm: Paradigm) -> list[_Piece]:
    count = max(round(len(stretch.eeg) / (PIECE_S * RATE_HZ)), 1)
    lines = lines_hz(paradigm, stretch.label)
    return [_Piece(eeg, lines) for eeg in np.array_split(stretch.eeg, count)]


def _denoisers(by_label: dict[int, list[Complexes]]) -> dict[int, Complexes]:
    """For one line, each class's map (channels, channels) that subtracts the noise's power."""
    powers = {label: np.transpose(a) @ np.conj(a) / len(a) for label, a in by_label.items()}
    shared = np.mean(list(powers.values()), axis=0)
    denoisers = {}
    for label, own in powers.items():
        power, axes = np.linalg.eigh((1 - SHARED) * own + SHARED * shared)
        # From few pieces, the strongest pattern of pure noise is well above 1.
        floor = 1 + (1 - SHARED) * np.sqrt(len(own) / len(by_label[label]))
        gain = np.sqrt(1 - floor / np.maximum(power, floor))
        denoisers[label] = (axes * gain) @ axes.conj().T
    return denoisers
