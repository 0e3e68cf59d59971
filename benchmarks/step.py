"""One step of the default pipeline, raw samples to decision, against the peers' one window."""

import json
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import DEFAULT, RIGS, Figure, Rig, percentile_ms, scratch
from occipita.calibration.store.folder import load_profile
from occipita.calibration.trials import trials_of
from occipita.core.frames import Frames
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.signal import RATE_HZ, STEP_S
from start import python_in

HERE = Path(__file__).parent
PEERS = HERE.parent / ".venv-peers"
WARM_UP_STEPS = 50


def run() -> Iterator[Figure]:
    install_peers()
    for rig in RIGS:
        with threadpool_limits(1):  # as in the engine
            seconds = step_times_s(rig)
        ours_ms = percentile_ms(seconds, 50)
        yield Figure(f"One step, median ({rig})", ours_ms, "ms")
        p99_ms = percentile_ms(seconds, 99)
        yield Figure("  p99", p99_ms, "ms", at_most=2 if rig is DEFAULT else None)
        peers = peer_times_ms(rig)
        for name, median_ms in peers.items():
            yield Figure(f"  {name}, one window, median", median_ms, "ms")
        lead = min(peers.values()) / ours_ms
        target = 4 if rig is DEFAULT else None
        yield Figure("  faster than the fastest peer by", lead, "times", at_least=target)


def step_times_s(rig: Rig) -> list[float]:
    """Feed two minutes as they would arrive: a step's frames, then its samples."""
    recording = rig.session(120)
    frames = recording.frames
    pipeline = Pipeline(rig.paradigm, rig.channels, rig.rate_hz, load_profile(rig.profile()))
    edges_s = np.arange(0, recording.duration_s, STEP_S)
    sample_edges = pairwise(np.ceil(edges_s * rig.rate_hz - 1e-6).astype(int))
    frame_edges = pairwise(np.searchsorted(frames.time_s, edges_s))
    seconds = []
    for (start, stop), (first, last) in zip(sample_edges, frame_edges, strict=True):
        shown = Frames(frames.time_s[first:last], frames.luminance[first:last])
        started_s = time.perf_counter()
        pipeline.show(shown)
        steps = pipeline.feed(recording.eeg[start:stop])
        if len(steps):
            seconds.append(time.perf_counter() - started_s)
    return seconds[WARM_UP_STEPS:]


def install_peers() -> None:
    if not python_in(PEERS).exists():
        venv.create(PEERS, with_pip=True)
    install = [python_in(PEERS), "-m", "pip", "install", "--quiet", "-r", HERE / "peers.txt"]
    subprocess.run(install, check=True, stdout=sys.stderr)


def peer_times_ms(rig: Rig) -> dict[str, float]:
    """The peers are spared choosing channels and resampling: they get windows at 250 Hz."""
    paradigm = rig.paradigm
    trials = trials_of(rig.calibration(), paradigm)
    trials = [trial for trial in trials if trial.label < len(paradigm.targets)]
    eeg = [trial.signal.eeg[trial.lead :][: round(RATE_HZ)].T for trial in trials]
    path = scratch("peers.npz")
    np.savez(
        path,
        eeg=np.nan_to_num(eeg),
        labels=[trial.label for trial in trials],
        hz=paradigm.hz,
        samples=round(paradigm.window_s * RATE_HZ),
    )
    command = [python_in(PEERS), "-P", HERE / "peers.py", path]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
