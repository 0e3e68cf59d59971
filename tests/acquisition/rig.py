"""Amplifiers for tests."""

import queue
import threading
import time

import numpy as np
import pylsl

from occipita.acquisition.amplifier import Chunk, StreamDescription
from occipita.system.lsl import configure

LABELS = ("Oz", "O1", "O2", "PO3", "PO4", "P7", "Pz", "P8", "Trigger Box")


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def signal(count, start=None):
    """Stamps that lie ahead, and so never go stale, and noise."""
    time_s = np.arange(count) / 500
    samples = np.random.default_rng(0).normal(0, 8, (count, len(LABELS)))
    samples[:, -1] = 0
    return (pylsl.local_clock() + 300 if start is None else start) + time_s, samples


class Collector:
    """All that a session hands over."""

    def __init__(self, session):
        self.session, self.controls, self.notices = session, [], []
        self.samples = np.empty((0, len(session.stream.channels)))

    def until(self, condition):
        def step():
            batch = self.session.pull()
            self.samples = np.concatenate([self.samples, batch.samples])
            self.controls += batch.controls
            self.notices += batch.notices
            return condition(self)

        wait_for(step)
        return self

    @property
    def kinds(self):
        return [control.kind for control in self.controls]


class Scripted:
    """Gives the chunks that a test puts in."""

    trouble = None

    def __init__(self, dtype="float64"):
        self.stream = StreamDescription("scripted 脑电", 500.0, LABELS, dtype=dtype)
        self.chunks = queue.Queue()

    def put(self, stamps, samples, **more):
        self.chunks.put(Chunk(stamps, samples.astype(self.stream.dtype), **more))

    def pull(self, timeout_s):
        try:
            chunk = self.chunks.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if isinstance(chunk, Exception):
            raise chunk
        return chunk

    def discard(self):
        pass


class Outlet:
    """A real LSL stream whose every column counts samples. Its stamps ignore the machine's load."""

    def __init__(self, name, labels=LABELS, rate_hz=500, size=10, count=None, **more):
        configure()
        count = count or len(labels)
        source_id, kind = more.get("source_id", name), more.get("kind", "EEG")
        info = pylsl.StreamInfo(name, kind, count, rate_hz, "float32", source_id)
        if labels:
            info.set_channel_labels(list(labels))
        self._outlet = pylsl.StreamOutlet(info)
        self._stop = threading.Event()
        arguments = (count, rate_hz or 10, size, more.get("epoch_s", 0.0))
        self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        self._thread.start()

    def _run(self, count, rate_hz, size, epoch_s):
        start, sent, rng = pylsl.local_clock(), 0, np.random.default_rng(0)
        while not self._stop.wait((due := start + (sent + size) / rate_hz) - pylsl.local_clock()):
            values = np.repeat(np.arange(sent, sent + size, dtype=np.float32)[:, None], count, 1)
            self._outlet.push_chunk(values, due + epoch_s + rng.uniform(0, 0.02 * size / rate_hz))
            sent += size

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        del self._outlet
