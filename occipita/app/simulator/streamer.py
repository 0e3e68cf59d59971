"""The simulator's process: a participant between the presenter's streams and an EEG outlet.

Samples carry the times at which they were due, and wait for the frames that they depend on, so a
busy machine makes the stream late but never wrong.
"""

import threading
import time
from multiprocessing.connection import Connection
from typing import cast

import numpy as np
import pylsl
from threadpoolctl import threadpool_limits

from occipita.core.frames import Frames
from occipita.simulation.participant import ElectrodeFault, Participant, Responder
from occipita.stimulus.streams import CUE, StimulusReader, open_reader
from occipita.system import lsl
from occipita.system.child import receive_from_parent

TICK_S = 0.02
REACTION_S = (0.22, 0.34)  # from a cue to the gaze's arrival
FRAMES_TIMEOUT_S = 0.5
SEARCH_S = 1.0
TRIGGER = "Trigger Box"


class PresenterFinder:
    """Finds a presenter's streams. It searches on a thread, since searching blocks."""

    def __init__(self) -> None:
        self.wanted: str | None = None
        self._reader: StimulusReader | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._search, daemon=True)
        self._thread.start()

    def current(self) -> StimulusReader | None:
        """The reader of the wanted presenter, or None while one is being searched for."""
        reader = self._reader
        if reader is None or (not reader.lost and self.wanted in (None, reader.source_id)):
            return reader
        if self.wanted == reader.source_id:
            self.wanted = None
        reader.close()
        self._reader = None
        return None

    def close(self) -> None:
        """Stop searching, once the search under way has ended."""
        self._stopping.set()

    def _search(self) -> None:
        while not self._stopping.wait(0.05):
            if self._reader is None:
                self._reader = open_reader(self.wanted, SEARCH_S)


class ParticipantStreamer:
    """Streams a simulated participant's EEG. `SimulatedAmplifier` calls its methods by name."""

    def __init__(self, participant: Participant, seed: int, name: str, source_id: str) -> None:
        self._person, self._name, self._source_id = participant, name, source_id
        self._rng = np.random.default_rng([seed, 2])
        self._outlet: pylsl.StreamOutlet | None = self._open_outlet()
        self._start_s = pylsl.local_clock()
        self.finder = PresenterFinder()
        self.reader: StimulusReader | None = None
        self._last_frame_s = -np.inf
        self._cue: str | None = None
        self._look_at: str | None = None
        self._follows_cues = True
        self._stalled_until_s = self._lost_until_s = self._clenched_until_s = 0.0

    def tick(self) -> None:
        """Send the samples that are due."""
        self._watch()
        now_s, person = self._now_s(), self._person
        if now_s < self._stalled_until_s:
            return
        if self.reader and now_s - self._last_frame_s < FRAMES_TIMEOUT_S:
            now_s = min(now_s, self._last_frame_s + 1 / self.reader.refresh_hz)
        count = int((now_s - person.time_s) * person.rate_hz)
        if count <= 0:
            return
        time_s = person.time_s + np.arange(count) / person.rate_hz
        person.clenching = person.time_s < self._clenched_until_s
        samples = np.column_stack([person.sample(count), np.zeros(count)])
        samples = samples[time_s >= self._lost_until_s]
        if len(samples):
            self._outlet = self._outlet or self._open_outlet()
            self._outlet.push_chunk(samples, self._start_s + float(time_s[-1]))

    def follow(self, source_id: str) -> None:
        """Watch the presenter that has this source id, and no other."""
        self.finder.wanted = source_id

    def look(self, label: str | None, lsl_s: float) -> None:
        """Ignore cues, and look at this target from the LSL time `lsl_s` on."""
        self._look_at, self._follows_cues = label, False
        self._shift_gaze(lsl_s - self._start_s)

    def follow_cues(self, lsl_s: float) -> None:
        """Look at the cued square from the LSL time `lsl_s` on."""
        self._follows_cues = True
        self._shift_gaze(lsl_s - self._start_s)

    def stall(self, seconds: float) -> None:
        """Hold samples back for this long, and then send them all."""
        self._stalled_until_s = self._now_s() + seconds

    def lose(self, seconds: float) -> None:
        """Discard the samples of the next `seconds`."""
        self._lost_until_s = self._person.time_s + seconds

    def restart(self, down_s: float) -> None:
        """Close the outlet, and open a new one after `down_s`."""
        self._outlet = None
        self.lose(down_s)

    def shift_latency(self, seconds: float) -> None:
        """Add this to the delay from the screen to the response."""
        self._person.extra_latency_s += seconds

    def close_eyes(self, closed: bool) -> None:
        """Close or open the eyes, from the next sample on."""
        self._person.eyes_closed = closed

    def blink(self) -> None:
        """Add one blink artefact, from the next sample on."""
        self._person.blink()

    def clench(self, seconds: float) -> None:
        """Add jaw muscle noise for this long."""
        self._clenched_until_s = self._person.time_s + seconds

    def set_electrode(self, label: str, fault: ElectrodeFault | None) -> None:
        """Make an electrode flat or railed, or with None, restore it."""
        self._person.set_electrode(label, fault)

    def _now_s(self) -> float:
        return pylsl.local_clock() - self._start_s

    def _watch(self) -> None:
        reader = self.finder.current()
        if reader is not self.reader:
            self.reader, self._cue = reader, None
            self._shift_gaze(self._person.time_s)
        if reader is None:
            return
        frames, markers = reader.pull()
        time_s = frames.time_s - self._start_s
        new = time_s > self._last_frame_s  # two presenters' frames may overlap
        if new.any():
            self._person.show(Frames(time_s[new], frames.luminance[new]))
            self._last_frame_s = time_s[-1]
        for marker in markers:
            if marker.text.startswith(CUE):
                self._cue = marker.text.removeprefix(CUE) if marker.opens else None
                if self._follows_cues:
                    self._shift_gaze(marker.lsl_s - self._start_s + self._rng.uniform(*REACTION_S))

    def _shift_gaze(self, time_s: float) -> None:
        labels = self.reader.labels if self.reader else ()
        label = self._cue if self._follows_cues else self._look_at
        self._person.look(labels.index(label) if label in labels else None, time_s)

    def _open_outlet(self) -> pylsl.StreamOutlet:
        electrodes = list(self._person.channels)
        info = pylsl.StreamInfo(
            self._name,
            "EEG",
            len(electrodes) + 1,
            self._person.rate_hz,
            "double64",
            self._source_id,
        )
        info.set_channel_labels([*electrodes, TRIGGER])
        info.set_channel_types(["EEG"] * len(electrodes) + [TRIGGER])
        info.set_channel_units(["microvolts"] * len(electrodes) + ["int"])
        return pylsl.StreamOutlet(info)


def stream_participant(
    connection: Connection,
    seed: int,
    responder: str,
    day: int,
    name: str,
    source_id: str,
    ready: str,
) -> None:
    """Send `ready`, and then the source id and the labels of each presenter followed."""
    lsl.configure()
    threadpool_limits(1)
    streamer = ParticipantStreamer(
        Participant(seed, cast(Responder, responder), day=day), seed, name, source_id
    )
    connection.send(ready)
    try:
        while True:
            for method, args in receive_from_parent(connection):
                getattr(streamer, method)(*args)
            before = streamer.reader
            streamer.tick()
            if streamer.reader is not before:
                connection.send(
                    streamer.reader and (streamer.reader.source_id, streamer.reader.labels)
                )
            time.sleep(TICK_S)
    finally:
        streamer.finder.close()
