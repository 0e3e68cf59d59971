"""The handle by which another process runs a simulated participant on LSL."""

import uuid
from multiprocessing.connection import Connection
from typing import Literal, Self

from pylsl import local_clock

from occipita.core.errors import UserError
from occipita.system.child import Child

NAME = "occipita-simulated"
READY = "ready"

Artefact = Literal["blink", "clench"]


def is_simulated(source_id: str) -> bool:
    """Whether a stream is the simulator's, so that no real person is watching the screen."""
    return source_id.startswith(f"{NAME}-")


class SimulatedAmplifier:
    """A stream shaped like the iRecorder's, from a person who watches the presenter.

    Until told to `look`, the person looks at whichever square is cued.
    """

    def __init__(
        self, seed: int = 0, responder: str = "typical", name: str = NAME, day: int = 0
    ) -> None:
        self.name = name
        self.source_id = f"{NAME}-{uuid.uuid4().hex}"
        self.labels: tuple[str, ...] = ()  # of the presenter that `following` last gave
        self._ready = False
        self._following: str | None = None
        self._child = Child(_simulate, seed, responder, day, name, self.source_id)
        self.pid = self._child.pid

    def wait_ready(self, timeout_s: float = 60.0) -> None:
        """Wait until the stream is open."""
        if not self._ready:
            self._receive(timeout_s)
        if not self._ready:
            raise UserError("The simulated participant did not start. Run `occipita check`.")

    @property
    def alive(self) -> bool:
        """Whether the simulator's process is still running."""
        self._receive(0.0)
        return self._child.alive

    @property
    def following(self) -> str | None:
        """The source id of the presenter that the person is watching."""
        self._receive(0.0)
        return self._following

    def follow(self, source_id: str) -> None:
        """Watch this presenter for as long as it runs, instead of the first one found."""
        self._call("follow", source_id)

    def look(self, label: str | None) -> None:
        """Look at this target from now on, whatever is cued. Any other label is idle."""
        self._call("look", label, local_clock())

    def follow_cues(self) -> None:
        """Look at whichever square is cued from now on, undoing `look`."""
        self._call("follow_cues", local_clock())

    def stall(self, seconds: float) -> None:
        """Send nothing for a while, and then everything that was held back."""
        self._call("stall", seconds)

    def lose(self, seconds: float) -> None:
        """Leave out samples, as the iRecorder does: only the time stamps show it."""
        self._call("lose", seconds)

    def restart(self, down_s: float = 1.0) -> None:
        """Close the stream, and open it again later."""
        self._call("restart", down_s)

    def shift_latency(self, seconds: float) -> None:
        """Make the response lag the screen by this much more."""
        self._call("shift_latency", seconds)

    def close_eyes(self, closed: bool = True) -> None:
        """Close the eyes, which raises alpha, or with False, open them."""
        self._call("close_eyes", closed)

    def artefact(self, kind: Artefact, seconds: float = 1.0) -> None:
        """One blink, or a clenched jaw for `seconds`."""
        self._call("blink") if kind == "blink" else self._call("clench", seconds)

    def set_electrode(self, label: str, fault: Literal["flat", "railed"] | None) -> None:
        """Make an electrode flat or railed, or with None, restore it."""
        self._call("set_electrode", label, fault)

    def close(self) -> None:
        """End the process, and with it the stream."""
        self._child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(self, method: str, *args: object) -> None:
        self._child.send((method, args))

    def _receive(self, timeout_s: float) -> None:
        for message in self._child.receive(timeout_s):
            if message == READY:
                self._ready = True
            else:
                self._following, self.labels = message or (None, ())


def _simulate(
    connection: Connection, seed: int, responder: str, day: int, name: str, source_id: str
) -> None:
    from occipita.app.simulator.streamer import stream_participant  # keeps SciPy out of the parent

    stream_participant(connection, seed, responder, day, name, source_id, ready=READY)
