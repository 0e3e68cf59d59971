"""Which of the decoder's commands go out: none that is stale, paused or meant for pausing."""

from collections.abc import Callable
from functools import partial

from occipita.acquisition.live import Session
from occipita.app.engine.front import Front
from occipita.app.engine.messages import Live, Outputs
from occipita.app.engine.pause import GazePause
from occipita.app.outputs import sinks
from occipita.app.outputs.broadcast import Broadcast
from occipita.app.outputs.message import State
from occipita.decoder.steps import Command
from occipita.paradigm import Paradigm

STALE_S = 1.25  # a command about older EEG is withheld; some amplifiers send in long bursts
HOLD_S = 0.75  # a hold ends when the newest EEG is this old


def age_of(command: Command, session: Session) -> float:
    """How long ago the last sample behind a command was measured."""
    return session.age_s + session.time_s - command.time_s


class Dispatch:
    def __init__(self, front: Front, paradigm: Paradigm, request: Live) -> None:
        self._front, self._paradigm, self._testing = front, paradigm, request.test is not None
        self.broadcast = Broadcast()
        self.gaze = GazePause(paradigm, enabled=not self._testing)
        self.holds = False  # whether a press begins a hold
        self.withheld = 0

    def use(self, outputs: Outputs) -> None:
        """Turn outputs on and off. A cued test presses no keys."""
        wanted: dict[str, Callable[[], sinks.Sink]] = {}
        if outputs.lsl:
            wanted["LSL"] = sinks.LslSink
        if outputs.json:
            wanted["JSON"] = sinks.JsonSink
        if outputs.udp:
            wanted["UDP {}:{}".format(*outputs.udp)] = partial(sinks.UdpSink, *outputs.udp)
        if outputs.keys and not self._testing:
            wanted["key"] = partial(sinks.KeySink, self._paradigm)
        self.broadcast.use(wanted)

    def send(self, command: Command, session: Session) -> None:
        if command.kind != "press" and command.label != self.broadcast.held:
            return  # the hold was ended early, or never sent
        if command.kind == "press":
            self.release(session)
        if command.kind != "release" and not self._may_act(command, session):
            self.withheld += 1
            return
        self.broadcast.send(command, self.holds)
        session.sent(command)
        self._front.tell(command)

    def release(self, session: Session) -> None:
        """End a hold now, without waiting for the pipeline, which may be getting no samples."""
        if (label := self.broadcast.held) is not None:
            self.send(Command(session.time_s, label, 0.0, "release"), session)

    def beat(self, session: Session, armed: bool) -> None:
        """End a hold that nothing vouches for, and tell the outputs that we are alive."""
        self.gaze.advance(session.time_s)
        if not armed or session.age_s > HOLD_S:
            self.release(session)
        state: State = "active" if armed else "suspended"
        paused = self._front.paused or self.gaze.state != "active"
        self.broadcast.beat(session.time_s, "paused" if paused else state)

    def close(self) -> None:
        self.broadcast.close()

    def _may_act(self, command: Command, session: Session) -> bool:
        if age_of(command, session) > STALE_S or self._front.paused or self._front.closing:
            return False
        return command.kind == "repeat" or self.gaze.passes(command)
