"""The clock's accuracy on simulated links, and the time to place and to read long recordings.

Run from the repository: python -m benchmarks.acquisition
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from occipita.acquisition import session
from occipita.acquisition.amplifier import Stream
from occipita.clock import Clock, place
from occipita.paradigm import Paradigm
from tests.test_clock import LINKS, START, transmit

SEEDS = 30


def accuracy(link):
    rate_hz, size, *_ = LINKS[link]
    false = missed = 0
    errors_s, held = [], []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        error = rng.uniform(-0.005, 0.005)
        stall = (rng.uniform(0, 50), rng.uniform(0, 3), rng.choice([2, 5, 100]))
        false += place(transmit(link, 60, seed, error, stall)[0], rate_hz).lost.any()
        lose = (rng.uniform(10, 45), rng.choice([0.1, 0.5, 2]))
        stamps, index = transmit(link, 60, seed, error, lose=lose)
        missed += abs(place(stamps, rate_hz).index[-1] - index[-1]) / rate_hz > 0.02
        clock, apart_s = Clock(rate_hz), []
        for count, packet in enumerate(transmit(link, 60, seed, error)[0].reshape(-1, size), 1):
            clock.feed(packet)
            held.append(clock.count < count * size)
            if (now_s := packet[-1] - START) > 15:
                apart_s.append(clock.time_of(START + now_s) - now_s * (1 + error))
        errors_s.append(np.abs(apart_s - np.median(apart_s)).max())
    print(
        f"{link}: stalls taken for loss {false}/{SEEDS}, losses misjudged {missed}/{SEEDS}, "
        f"packets held {np.mean(held):.2%}, worst wander {np.median(errors_s) * 1e3:.1f} ms "
        f"(median run), {max(errors_s) * 1e3:.1f} ms (worst run)"
    )


def cpu_s(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def write_an_hour(path):
    stream, paradigm = Stream("hour", 500.0, tuple(map(str, range(33)))), Paradigm()
    recorder = session.start_recorder(path, stream, paradigm, {}, 0.0)
    samples = np.random.default_rng(0).normal(size=(5000, 33))
    for start_s in range(0, 3600, 10):
        recorder.add_numbers(session.EEG, start_s + np.arange(5000) / 500, samples)
        recorder.add_numbers(session.FRAMES, start_s + np.arange(1650) / 165, samples[:1650, :8])
        recorder.sync()
    recorder.close()


if __name__ == "__main__":
    for link in LINKS:
        accuracy(link)
    print(f"100 minutes of stamps: {cpu_s(place, transmit('wifi', 6000)[0], 500):.1f} s of CPU")
    with tempfile.TemporaryDirectory() as folder:
        write_an_hour(path := Path(folder) / "session.xdf")
        read_s = cpu_s(session.read_session, path)
        print(f"An hour ({path.stat().st_size / 1e6:.0f} MB): read in {read_s:.1f} s of CPU")
