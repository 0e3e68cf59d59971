"""Drive a real presenter from a test, and keep what it reports."""

from contextlib import closing, contextmanager

import numpy as np

from occipita.core.frames import join_frames
from occipita.stimulus.loop import present
from occipita.stimulus.presenter import Presenter
from occipita.stimulus.streams import open_reader
from tests.waiting import until

PATIENCE_S = 90
VSYNC_HZ = 59.94


def wait_for(condition, meanwhile=lambda: None):
    return until(lambda: (meanwhile(), condition())[1], timeout_s=PATIENCE_S)


class Watch:
    def __init__(self, presenter):
        self.presenter, self.statuses, self.markers, self._parts = presenter, [], [], []
        self.reader = wait_for(lambda: open_reader(presenter.source_id, 0.7), presenter.poll)
        presenter.wait_ready(PATIENCE_S)
        self.listen()

    @property
    def frames(self):
        return join_frames(self._parts)

    def listen(self):
        frames, markers = self.reader.pull()
        self._parts.append(frames)
        self.markers += markers

    def beat(self):
        self.statuses += self.presenter.poll()
        self.listen()

    def until(self, condition):
        return wait_for(condition, self.beat)

    def is_open(self, text):
        return [False, *(marker.opens for marker in self.markers if marker.text == text)][-1]

    def next_frames(self, count):
        """Luminances of frames that come after this call."""
        start = len(self.frames)
        self.until(lambda: len(self.frames) >= start + count)
        return self.frames.luminance[start : start + count]


@contextmanager
def watching(paradigm, settings):
    with Presenter(paradigm, settings) as presenter:
        watch = Watch(presenter)
        with closing(watch.reader):
            yield watch


def present_with_vsync(*args):
    """The presenter's process, on a screen that seems to have the vsync that Xvfb lacks."""
    from occipita.stimulus.window import PresenterWindow

    PresenterWindow._time_flips = lambda self, delays_s: np.arange(len(delays_s)) / VSYNC_HZ
    present(*args)
