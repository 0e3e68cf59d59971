"""From the last sample pushed to LSL to its command given by `listen`, with the dashboard or not.

Hold-to-repeat at every step gives 25 commands a second. The presenter has no window, since a
virtual screen's software drawing would take a core that a real one does not.
"""

import multiprocessing
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pylsl
from threadpoolctl import threadpool_limits

from benchmarks.harness import PERSON, Figure, default_profile, percentile_ms, scratch
from occipita.api import listen
from occipita.app.cli import run_engine
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Live, Settings, Stream
from occipita.app.simulator.amplifier import NAME
from occipita.app.simulator.streamer import TICK_S, ParticipantStreamer
from occipita.paradigm import load_paradigm
from occipita.simulation.participant import Participant
from occipita.system.lsl import configure
from tests.faults.lab import eeg_stamps

SECONDS = 22.0
SOURCE_ID = f"{NAME}-latency"


class TimedRig(ParticipantStreamer):
    """Notes each chunk's last time stamp, and when the chunk was pushed."""

    def __init__(self) -> None:
        self.pushes: list[tuple[float, float]] = []
        super().__init__(Participant(PERSON, day=1), PERSON, NAME, SOURCE_ID)

    def _open_outlet(self) -> Any:
        self._real = super()._open_outlet()
        return self

    def push_chunk(self, samples: np.ndarray, stamp: float) -> None:
        self.pushes.append((stamp, pylsl.local_clock()))
        self._real.push_chunk(samples, stamp)

    def close(self) -> None:
        self.finder.close()
        del self._real  # or the next run would find two amplifiers


def front(folder: Path, profile: Path, dashboard: bool) -> None:
    settings = Settings(load_paradigm(), Stream(SOURCE_ID), True, accepted=frozenset({"profile"}))
    request = Live(folder, profile, repeat_s=0.04, seconds=SECONDS)
    if dashboard:
        from occipita.app.desktop.main import run_dashboard

        with Engine(settings) as engine:
            run_dashboard(engine, [request])
    else:
        run_engine.run(settings, [request])


def receive(arrivals: list[tuple[float, float]]) -> None:
    """Note each command's time in the session, and when it arrived."""
    for command in listen(wait_s=120):
        if command.kind != "release":
            arrivals.append((command.time_s, pylsl.local_clock()))


def measure(dashboard: bool) -> list[float]:
    folder, arrivals = Path(tempfile.mkdtemp(dir=scratch(""))), []
    process = multiprocessing.get_context("spawn").Process(
        target=front, args=(folder, default_profile(), dashboard)
    )
    rig = TimedRig()
    rig.look("12Hz", pylsl.local_clock())
    threading.Thread(target=receive, args=(arrivals,), daemon=True).start()
    process.start()
    while process.is_alive() and not (folder / "report.html").exists():
        rig.tick()
        time.sleep(TICK_S)
    rig.close()
    process.join()
    (stamps, pushed_s), (time_s, arrived_s) = np.array(rig.pushes).T, np.array(arrivals).T
    last_sample = eeg_stamps(folder / "session.xdf")[np.round(time_s * 500).astype(int) - 1]
    return list(arrived_s - pushed_s[np.searchsorted(stamps, last_sample - 1e-4)])


def run() -> Iterator[Figure]:
    configure()
    threadpool_limits(1)
    alone, watched = measure(dashboard=False), measure(dashboard=True)
    for name, latencies_s in (("no dashboard", alone), ("dashboard open", watched)):
        name = f"Last sample to command received, {name} ({len(latencies_s)} commands)"
        yield Figure(f"{name}, p50", percentile_ms(latencies_s, 50), "ms")
        yield Figure(f"{name}, p99", percentile_ms(latencies_s, 99), "ms", at_most=10)
    added_ms = percentile_ms(watched, 99) - percentile_ms(alone, 99)
    yield Figure("What the dashboard adds to the p99", added_ms, "ms", at_most=2)
