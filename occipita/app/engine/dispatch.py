"""Where each of the decoder's commands goes: to the outputs, to the board, or nowhere."""

from collections.abc import Callable
from functools import partial

from occipita.acquisition.live import Acquisition
from occipita.app.engine.messages import Live, NeedsBoard, Outputs
from occipita.app.engine.speaker import Speaker
from occipita.app.engine.ui import UiConnection
from occipita.app.outputs import sinks
from occipita.app.outputs.broadcast import Broadcast
from occipita.app.outputs.message import State
from occipita.app.results.selections import BoardOpened, Outcome, Record, Selection, journal_entry
from occipita.communication.board import Utterance
from occipita.communication.interpreter import Interpreter
from occipita.core.recording import Command
from occipita.paradigm import Paradigm

# A command about older EEG is withheld. Some amplifiers send in long bursts.
OLDEST_COMMAND_S = 1.25
HOLD_S = 0.75  # a hold ends when the newest EEG is this old


def age_of(command: Command, acquisition: Acquisition) -> float:
    """How long ago the last sample behind a command was measured."""
    return acquisition.age_s + acquisition.time_s - command.time_s


class Dispatcher:
    """Routes each command, and journals its outcome. `broadcast.held` is the held target."""

    def __init__(self, ui: UiConnection, paradigm: Paradigm, request: Live) -> None:
        self._ui, self._paradigm, self._testing = ui, paradigm, request.test is not None
        self._presses_keys = not (request.test or request.board)
        self._outputs = request.outputs
        self._speaker = Speaker(ui)
        self.broadcast = Broadcast()
        self.interpreter = Interpreter(paradigm, pausable=not self._testing)
        self.said: list[Utterance] = []

    def use(self, outputs: Outputs) -> None:
        """Turn outputs on and off. Neither a cued test nor the board presses keys."""
        wanted: dict[str, Callable[[], sinks.Sink]] = {}
        if outputs.lsl:
            wanted["LSL"] = sinks.LslSink
        if outputs.json:
            wanted["JSON"] = sinks.JsonSink
        if outputs.udp:
            wanted["UDP {}:{}".format(*outputs.udp)] = partial(sinks.UdpSink, *outputs.udp)
        if outputs.keys and self._presses_keys:
            wanted["key"] = partial(sinks.KeySink, self._paradigm)
        self.broadcast.use(wanted)
        self._outputs = outputs

    def open_board(self, board: NeedsBoard, acquisition: Acquisition) -> None:
        """From now on, selections go to the board and to no output."""
        self.release(acquisition)
        self._presses_keys = False
        self.use(self._outputs)
        self._speaker.board = board
        self.interpreter.open_board(board.phrasebook)
        _journal(BoardOpened(acquisition.time_s, board.phrasebook), acquisition)

    def answer_call(self, acquisition: Acquisition) -> None:
        """A carer has answered the call for help."""
        if board := self.interpreter.board:
            self._say(board.answer(acquisition.time_s), acquisition)

    def send(self, command: Command, acquisition: Acquisition, repeats: bool) -> Selection | None:
        """Act on a command; a release is no selection. With `repeats`, a press begins a hold."""
        if command.kind == "release":
            if command.label == self.broadcast.held:
                self._deliver(command, acquisition)
            return None
        if command.kind == "press":
            self.release(acquisition)
        outcome, said = self._interpret(command, acquisition)
        selection = Selection(command, outcome)
        if selection.delivered:
            self._deliver(command, acquisition, hold=repeats, to_outputs=outcome == "sent")
        if outcome != "sent":
            _journal(selection, acquisition)
        self._say(said, acquisition)
        return selection

    def release(self, acquisition: Acquisition) -> None:
        """End a hold now, without waiting for the pipeline, which may be getting no samples."""
        if (held := self.broadcast.held) is not None:
            self._deliver(Command(acquisition.time_s, held, 0.0, "release"), acquisition)

    def heartbeat(self, acquisition: Acquisition, armed: bool) -> None:
        """Send a heartbeat. End a hold if disarmed, or if the EEG is over `HOLD_S` old."""
        interpreter = self.interpreter
        interpreter.advance(acquisition.time_s)
        if not armed or acquisition.age_s > HOLD_S:
            self.release(acquisition)
        state: State = "active" if armed else "suspended"
        paused = self._ui.paused or interpreter.gaze.state != "active" or interpreter.board
        self.broadcast.heartbeat(acquisition.time_s, "paused" if paused else state)
        self._speaker.keep_calling()

    def close(self) -> None:
        """Release any hold, tell the outputs that control has ended, and close them."""
        self.broadcast.close()

    def _interpret(
        self, command: Command, acquisition: Acquisition
    ) -> tuple[Outcome, Utterance | None]:
        if command.kind == "repeat" and command.label != self.broadcast.held:
            return "released", None
        if self._ui.paused or self._ui.closing:
            return "paused", None
        if age_of(command, acquisition) > OLDEST_COMMAND_S:
            return "stale", None
        if command.kind == "repeat":
            return "sent", None
        return self.interpreter.select(command.label, command.time_s)

    def _deliver(
        self,
        command: Command,
        acquisition: Acquisition,
        hold: bool = False,
        to_outputs: bool = True,
    ) -> None:
        if to_outputs:
            self.broadcast.send(command, hold)
        acquisition.sent(command)
        self._ui.emit(command)

    def _say(self, said: Utterance | None, acquisition: Acquisition) -> None:
        if said:
            self._speaker.say(said)
            self.said.append(said)
            _journal(said, acquisition)
            self._ui.emit(said)


def _journal(record: Record, acquisition: Acquisition) -> None:
    acquisition.journal(*journal_entry(record))
