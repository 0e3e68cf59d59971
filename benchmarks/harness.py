"""What the benchmarks share. Each is a module whose `run()` yields Figures."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from occipita.core.recording import Recording
from occipita.paradigm import Paradigm, load_paradigm, paradigm_toml, parse_paradigm
from occipita.simulation.participant import CHANNELS
from occipita.simulation.sessions import random_cues, simulate_calibration, simulate_recording
from occipita.system.folders import cache_folder
from tests.recordings import write_edf

PERSON = 1  # the simulated participant's seed


@dataclass(frozen=True)
class Figure:
    """A measurement and, where there is one, its target."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None


@dataclass(frozen=True)
class Rig:
    """A paradigm and an amplifier to time things with."""

    name: str
    paradigm: Paradigm
    channels: tuple[str, ...]  # all that the amplifier sends
    rate_hz: float

    def __str__(self) -> str:
        targets, channels = len(self.paradigm.targets), len(self.paradigm.channels)
        return f"{targets} targets, {channels} ch, {self.rate_hz:g} Hz"

    def calibration(self) -> Recording:
        return simulate_calibration(
            self.paradigm, PERSON, channels=self.channels, rate_hz=self.rate_hz
        )

    def session(self, duration_s: int) -> Recording:
        """Another day's gazes, with idle between them."""
        cues = random_cues(self.paradigm, duration_s // 6, PERSON)
        return simulate_recording(
            self.paradigm, cues, duration_s, PERSON, channels=self.channels, rate_hz=self.rate_hz
        )

    def profile(self) -> Path:
        """The folder of PERSON's profile. It is made once in a run."""
        folder = scratch(f"{self.name}-profile")
        if not folder.exists():
            command_s(*self.calibrate_command(folder))
        return folder

    def calibrate_command(self, folder: Path) -> list[object]:
        """Write the calibration's files, and give the words that calibrate on them."""
        recording = write_edf(self.calibration(), scratch(f"{self.name}-calibration.edf"))
        paradigm = scratch(f"{self.name}.toml")
        paradigm.write_text(paradigm_toml(self.paradigm), encoding="utf-8")
        return ["calibrate", "--from", recording, "--paradigm", paradigm, "--profile", folder]


def _paradigm(hz: Sequence[float], channels: Sequence[str], **calibration: float) -> Paradigm:
    targets = [{"hz": round(each, 2), "phase_deg": 90 * n % 360} for n, each in enumerate(hz)]
    return parse_paradigm({"targets": targets, "channels": channels, "calibration": calibration})


FOUR = ("O1", "Oz", "O2", "Pz")
SPELLER_HZ = [8 + 0.2 * n for n in range(40)]
DEFAULT = Rig("default", load_paradigm(), tuple(CHANNELS), 500)
SMALL = Rig("small", _paradigm([7.5, 12, 17], FOUR), FOUR, 160)
LARGE = Rig(
    "large",
    _paradigm(SPELLER_HZ, CHANNELS, trials_per_class=2, flicker_s=2, cue_s=0.5, rest_s=0.5),
    tuple(CHANNELS),
    2000,
)
RIGS = (DEFAULT, SMALL, LARGE)


def figures_of(name: str) -> list[Figure]:
    return list(import_module(f"benchmarks.{name}").run())


def default_profile() -> Path:
    return DEFAULT.profile()


def percentile_ms(seconds: Sequence[float], percent: float) -> float:
    return 1000 * float(np.percentile(seconds, percent))


def command_s(*words: object) -> float:
    """The wall time of an occipita command, start-up included."""
    started_s = time.perf_counter()
    command = [sys.executable, "-m", "occipita", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started_s


def scratch(name: str) -> Path:
    """A path that lasts for this run of the benchmarks."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() / name
