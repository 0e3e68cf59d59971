"""The headless live decoder's memory over eight simulated hours.

The real engine reads a real LSL stream, records it and sends commands, but the stream runs as fast
as the engine takes it. No presenter can keep that pace, so the flicker's phase is unknown; `soak`
covers a run with frames, in real time.
"""

import shutil
import time
from collections.abc import Iterator

import numpy as np
import psutil
import pylsl

from benchmarks.harness import DEFAULT, Figure, scratch
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Finished, Live, Settings, Stream
from occipita.core.channels import find_channels
from occipita.system.lsl import configure
from tests.waiting import until

HOURS = 8
LOOP_S = 600  # of simulated EEG, which is sent again and again
PUSH_S = 2
AHEAD_S = 40  # the most that is sent and not yet decoded
LEAP_S = 100  # after the first push, by which the engine knows that this is not real time
NAME = "occipita-memory"


def run(hours: float = HOURS) -> Iterator[Figure]:
    paradigm, rate_hz, folder = DEFAULT.paradigm, DEFAULT.rate_hz, scratch("long-session")
    request = Live(folder, DEFAULT.profile())
    eeg = DEFAULT.session(LOOP_S).eeg[:, find_channels(DEFAULT.channels, paradigm.channels)]
    pushes = np.split(np.ascontiguousarray(eeg, np.float32), LOOP_S // PUSH_S)
    configure()
    info = pylsl.StreamInfo(NAME, "EEG", len(paradigm.channels), rate_hz, "float32", NAME)
    info.set_channel_labels(list(paradigm.channels))
    outlet = pylsl.StreamOutlet(info)

    memory_mb = []
    with Engine(Settings(paradigm, Stream(NAME), True, accepted=frozenset({"profile"}))) as engine:
        engine.send(request)
        until(lambda: engine.snapshot().phase == "control", "control")
        process, first_stamp = psutil.Process(engine.pid), pylsl.local_clock()
        for index in range(round(3600 * hours / PUSH_S)):
            sent_s = index * PUSH_S
            due_s = sent_s - AHEAD_S if index != 1 else 0
            until(lambda due_s=due_s: decoded_s(engine) > due_s, "the decoder")
            outlet.push_chunk(
                pushes[index % len(pushes)], first_stamp + sent_s + LEAP_S * bool(index)
            )
            if index % 30 == 0:
                memory_mb.append(process.memory_info().rss / 1e6)
        engine.send("stop")
        finished = None
        while finished is None:
            memory_mb.append(process.memory_info().rss / 1e6)
            finished = next((e for e in engine.events() if isinstance(e, Finished)), None)
            time.sleep(0.01)
    shutil.rmtree(folder)
    if finished.outcome != "done":
        raise RuntimeError(finished.text)

    by_hour = np.array_split(memory_mb[: round(60 * hours)], HOURS)
    yield Figure("Hours decoded", finished.summary["duration_s"] / 3600, "h")
    yield Figure("Commands sent", finished.summary["commands"], "")
    yield Figure("Engine's memory, highest, saving included", max(memory_mb), "MB", at_most=400)
    growth_mb = np.median(by_hour[-1]) - np.median(by_hour[1])
    yield Figure("Its growth, second hour to last", growth_mb, "MB", at_most=5)


def decoded_s(engine: Engine) -> float:
    decoding = engine.snapshot().decoding
    return decoding.time_s if decoding else 0.0
