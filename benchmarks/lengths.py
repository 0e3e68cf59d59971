"""How time and memory grow from a 10-minute to a 100-minute recording of 32 channels."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import DEFAULT, Figure, scratch
from occipita.core.recording import Recording
from tests.acquisition.files import writers

MINUTES = (10, 100)
WRITERS = {"EDF": writers.write_edf, "FIF": writers.write_fif, "XDF": writers.write_xdf}


def run() -> Iterator[Figure]:
    minute = replace(DEFAULT.session(60), events=())
    for name in (*WRITERS, "CSV"):
        costs: dict[str, list[tuple[float, float]]] = {}
        for minutes in MINUTES:
            path = write(name, minute, minutes)
            costs.setdefault("inspect", []).append(cost("inspect", path))
            if name == "EDF":
                out = scratch(f"lengths-{minutes}")
                costs.setdefault("replay", []).append(cost("replay", path, "--out", out))
            path.unlink()
        for command, (short, long) in costs.items():
            for at, (what, unit) in enumerate((("CPU time", "s"), ("peak memory", "MB"))):
                yield Figure(f"{command} {name}, 10 min: {what}", short[at], unit)
                yield Figure("  100 min", long[at], unit, at_most=10 * short[at])


def write(name: str, minute: Recording, minutes: int) -> Path:
    stem = scratch("lengths")
    if name in WRITERS:
        eeg = np.tile(minute.eeg.astype(np.float32), (minutes, 1))
        return WRITERS[name](replace(minute, eeg=eeg), stem)
    rows = [",".join(f"{value:.3f}" for value in row) for row in minute.eeg]
    with stem.with_suffix(".csv").open("w") as file:
        file.write(f"time,{','.join(minute.channels)}\n")
        file.writelines(f"{n / minute.rate_hz:.3f},{row}\n" for n, row in enumerate(rows * minutes))
    return stem.with_suffix(".csv")


def cost(*words: object) -> tuple[float, float]:
    """A command's CPU time and its peak memory in MB, sampled every 10 ms."""
    command = [sys.executable, "-m", "occipita", *map(str, words)]
    cpu_s = peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                cpu_s, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return cpu_s, peak / 1e6
