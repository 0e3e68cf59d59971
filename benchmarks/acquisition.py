"""The clock's accuracy on simulated links, and the time to place and to read long recordings."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, scratch
from occipita.acquisition import session
from occipita.acquisition.amplifier import StreamDescription
from occipita.core.clock import Clock, place
from occipita.paradigm import Paradigm
from tests.core.test_clock import LINKS, START, transmit

SEEDS = 30


def run() -> Iterator[Figure]:
    for link in LINKS:
        yield from accuracy(link)
    stamps = transmit("wifi", 6000)[0]
    yield Figure("Placing 100 minutes of stamps, CPU", cpu_s(place, stamps, 500), "s")
    write_an_hour(path := scratch("hour.xdf"))
    yield Figure("Reading an hour's session, CPU", cpu_s(session.read_session, path), "s")
    path.unlink()


def accuracy(link: str) -> Iterator[Figure]:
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
    yield Figure(f"Stalls taken for loss ({link})", false, f"in {SEEDS}", at_most=0)
    yield Figure("  losses misjudged by over 20 ms", missed, f"in {SEEDS}", at_most=0)
    yield Figure("  healthy packets held", 100 * np.mean(held), "%")
    yield Figure("  wander, median run", 1000 * np.median(errors_s), "ms")
    yield Figure("  wander, worst run", 1000 * max(errors_s), "ms")


def cpu_s(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def write_an_hour(path: Path) -> None:
    stream, paradigm = StreamDescription("hour", 500.0, tuple(map(str, range(33)))), Paradigm()
    recorder = session.start_recorder(path, stream, paradigm, {}, 0.0)
    samples = np.random.default_rng(0).normal(size=(5000, 33))
    for start_s in range(0, 3600, 10):
        recorder.add_numbers(session.EEG, start_s + np.arange(5000) / 500, samples)
        recorder.add_numbers(session.FRAMES, start_s + np.arange(1650) / 165, samples[:1650, :8])
        recorder.sync()
    recorder.close()
