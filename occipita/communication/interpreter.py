"""What each selection means: a command for the outputs, a choice on the board, or a pause."""

from typing import Literal

from occipita.communication.board import HELP, Board, Utterance
from occipita.communication.pause import GazePause
from occipita.communication.phrasebook import Phrasebook
from occipita.paradigm import Paradigm

Meaning = Literal["sent", "board", "pausing", "paused", "blank"]
"""sent is for the outputs, and board for the board alone. pausing pauses or resumes by gaze.
paused and blank mean nothing, since that square was still."""


class Interpreter:
    """Pause by gaze and, once it is opened, the needs board. A cued test is not `pausable`."""

    def __init__(self, paradigm: Paradigm, pausable: bool = True) -> None:
        self._paradigm = paradigm
        self.gaze = GazePause(paradigm, pausable)
        self.board: Board | None = None

    @property
    def captions(self) -> dict[str, str]:
        """The captions that replace the paradigm's for now, by label."""
        captions = self.board.view.captions if self.board else {}
        if self.gaze.state == "active":
            return captions
        word = "Resume" if self.gaze.state == "paused" else "Confirm"
        captions |= dict.fromkeys(self.gaze.lit, word)
        return captions | ({self._help_label: HELP.caption} if self._help_label else {})

    @property
    def lit(self) -> tuple[str, ...]:
        """The targets that flicker: those that would do something."""
        if self.gaze.state == "active":
            captions = self.captions
            return tuple(label for label in self._paradigm.labels if captions.get(label) != "")
        wanted = (*self.gaze.lit, self._help_label)
        return tuple(label for label in self._paradigm.labels if label in wanted)

    def open_board(self, phrasebook: Phrasebook) -> None:
        """Give every selection to the board from now on, or give the open board new pages."""
        if self.board:
            self.board.use(phrasebook)
        else:
            self.board = Board(phrasebook, board_labels(self._paradigm))

    def advance(self, time_s: float) -> None:
        """Let time pass, which ends a confirmation that does not come."""
        self.gaze.advance(time_s)
        if self.board:
            self.board.advance(time_s)

    def select(self, label: str, time_s: float) -> tuple[Meaning, Utterance | None]:
        """Act on a press. Gives what it meant, and what it said."""
        self.advance(time_s)
        if label not in self.lit:
            return "blank" if self.gaze.state == "active" else "paused", None
        if self.board and label == self._help_label:
            self.gaze.state = "active"
            return "board", self.board.call(time_s)
        if not self.gaze.passes(label, time_s):
            return "pausing", None
        return ("board", self.board.choose(label, time_s)) if self.board else ("sent", None)

    @property
    def _help_label(self) -> str | None:
        """The target that calls for help beside Confirm, so that a pause keeps help in reach."""
        return self.board.labels[-1] if self.board and self.gaze.state == "confirming" else None


def board_labels(paradigm: Paradigm) -> tuple[str, ...]:
    """The targets that the board uses: all but the one that pauses."""
    return tuple(target.label for target in paradigm.targets if target.action == "command")
