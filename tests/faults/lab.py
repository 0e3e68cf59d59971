"""A UI for the tests: it drives a real engine, and checks what every session must keep."""

import csv
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import psutil
import pylsl
import pyxdf

from occipita.acquisition.session import read_journal
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Finished, Live, Notice
from occipita.app.replay import replay_file
from occipita.core.recording import Command
from occipita.system.lsl import configure
from tests.waiting import until


class Lab:
    def __init__(self, settings):
        self.engine = Engine(settings)
        self.process = psutil.Process(self.engine.pid)
        self.events = []
        self.view = self.engine.snapshot()
        self.hung = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._poll, daemon=True)
        self._thread.start()

    def send(self, *requests):
        for request in requests:
            self.engine.send(request)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def commands(self, kind="press"):
        return [command.label for command in self.of(Command) if command.kind == kind]

    def heard(self, words, level=None):
        return any(words in n.text and level in (None, n.level) for n in self.of(Notice))

    def until(self, condition, what="the engine"):
        try:
            return until(condition, what)
        except AssertionError as error:
            view = replace(self.view, paradigm=None, amplifier=None)
            raise AssertionError(f"{error}\n{view}\n{self.events}") from None

    def control(self, folder, profile, **options):
        self.events.clear()
        self.send(Live(folder, profile, **options))
        self.until(lambda: self.view.decoding and self.view.decoding.valid, "control")

    def decode_for(self, seconds):
        end_s = self.view.decoding.time_s + seconds
        self.until(lambda: self.view.decoding.time_s >= end_s)

    def finished(self):
        return self.until(lambda: self.of(Finished), "the end")[0]

    def stop(self):
        self.send("stop")
        return self.finished()

    def children(self):
        """In the order in which they were started."""
        return sorted(self.process.children(), key=lambda child: (child.create_time(), child.pid))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        family = [self.process]
        with suppress(psutil.NoSuchProcess):
            family += self.process.children(recursive=True)
        self._closing.set()
        self._thread.join()
        self.engine.close()
        assert_all_end(family)

    def _poll(self):
        while not self._closing.is_set():
            events = self.engine.events(timeout_s=0.02)
            if not self.hung:
                self.view = self.engine.snapshot()
            self.events.extend(events)


@contextmanager
def noise_amplifier(name, channels):
    """Noise at 125 Hz in half-second bursts, as OpenBCI GUI sends it."""
    configure()
    info = pylsl.StreamInfo(name, "EEG", len(channels), 125, "float32", name)
    info.set_channel_labels(list(channels))
    closing = threading.Event()

    def push():
        outlet, random = pylsl.StreamOutlet(info), np.random.default_rng(0)
        start_s, sent = time.monotonic(), 0
        while not closing.wait(0.5):
            count = int(125 * (time.monotonic() - start_s)) - sent
            outlet.push_chunk(random.normal(0, 10, (count, len(channels))).astype(np.float32))
            sent += count

    thread = threading.Thread(target=push)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_all_end(processes):
    until(lambda: all(map(has_ended, processes)), f"{processes} to end")


@contextmanager
def frozen(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def freeze(process, seconds):
    with frozen(process):
        time.sleep(seconds)


def eeg_stamps(path):
    """The raw time stamps, as pyxdf reads them."""
    streams, _ = pyxdf.load_xdf(path, [{"type": "EEG"}], dejitter_timestamps=False)
    return streams[0]["time_stamps"]


def replay_differences(folder):
    """The commands that only live or only its replay gave, and the times of unequal windows."""
    replay = replay_file(folder / "session.xdf")
    steps, chosen = replay.steps, replay.selections
    replayed = Counter((f"{s.command.time_s:.2f}", s.command.label, s.outcome) for s in chosen)
    commands = Counter((row[0], row[1], row[-1]) for row in _rows(folder / "selections.csv"))
    unmatched = (commands - replayed) + (replayed - commands)
    live = np.array([row[2:] for row in _rows(folder / "windows.csv")], float)
    # The recording goes on for a moment after live's last window.
    apart = np.abs(live - steps.probability[: len(live)]).max(axis=1) > 1e-4
    return sorted(unmatched.elements()), steps.time_s[np.flatnonzero(apart)].tolist()


def _rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def choose(lab, person, label):
    """Look at a target until there is one more command."""
    count = len(lab.commands())
    person.look(label)
    lab.until(lambda: len(lab.commands()) > count, f"the command {label}")


def end_and_check(lab, presses):
    """No false command, every hold released, the file whole, and a replay that agrees."""
    finished = lab.stop()
    assert finished.outcome == "done", finished.text
    assert lab.commands() == presses
    journal = read_journal(finished.folder / "session.xdf")
    assert journal.whole
    assert [command.label for command in journal.commands if command.kind == "press"] == presses
    assert replay_differences(finished.folder) == ([], [])
    assert not lab.children()
    # An export has no frames, so it needs these to keep the phase.
    flickers = [event for event in journal.events if event.text == "flicker"]
    for press in (command for command in journal.commands if command.kind == "press"):
        assert any(0 < press.time_s - e.onset_s < e.duration_s + 0.5 for e in flickers)
    return finished


def screen_is(reader, wanted):
    """A condition: the last 15 frames published were flickering, or were not."""
    seen = []

    def condition():
        seen.extend(np.nan_to_num(reader.pull()[0].luminance[:, 0], nan=0.5))
        return len(seen) >= 15 and (np.ptp(seen[-15:]) > 0) == wanted

    reader.pull()
    return condition
