"""In the replay of a session, tell what was sent from what the decoder chooses."""

from collections import deque
from collections.abc import Sequence

from occipita.app.results.selections import BoardOpened, Outcome, Record, Selection
from occipita.communication.board import Utterance
from occipita.communication.interpreter import Interpreter
from occipita.core.recording import Command

MATCH_S = 1.0  # commands for one target that are this close are one choice

Identity = tuple[float, str, str]


def as_recorded(
    chosen: Sequence[Command], sent: Sequence[Command], records: Sequence[Record]
) -> list[Selection]:
    """Give each chosen press and repeat the outcome that the journal has for it."""
    outcomes: dict[Identity, Outcome] = {_identity(command): "sent" for command in sent}
    outcomes |= _outcomes(records)
    acting = [command for command in chosen if command.kind != "release"]
    unmatched = sorted(outcomes.keys() - set(map(_identity, acting)))
    selections = []
    for command in acting:
        identity = time_s, label, kind = _identity(command)
        if identity not in outcomes:  # another version may decide a little sooner or later
            near = (
                s for s in unmatched if s[1:] == (label, kind) and abs(s[0] - time_s) <= MATCH_S
            )
            if match := next(near, None):
                unmatched.remove(identity := match)
        selections.append(Selection(command, outcomes.get(identity, "unsent")))
    return selections


def as_interpreted(
    chosen: Sequence[Command], interpreter: Interpreter, records: Sequence[Record]
) -> tuple[list[Command], list[Selection]]:
    """What would have been sent under other settings, and each press's and repeat's outcome.

    Pause by gaze and the board run again. What was stale, or paused by hand, still is.
    """
    outcomes = _outcomes(records)
    inputs = deque(record for record in records if not isinstance(record, Selection))
    sent, selections, held = [], [], None
    for command in chosen:
        while inputs and inputs[0].time_s < command.time_s:
            match inputs.popleft():
                case BoardOpened(_, phrasebook):
                    interpreter.open_board(phrasebook)
                    held = None
                case Utterance(time_s, _, "answered") if interpreter.board:
                    interpreter.board.answer(time_s)
        outcome = outcomes.get(_identity(command), "sent")
        if outcome not in ("stale", "paused", "released"):
            if command.kind == "press":
                outcome, _ = interpreter.select(command.label, command.time_s)
            else:
                outcome = "sent" if command.label == held else "released"
        if command.kind != "repeat":
            held = command.label if command.kind == "press" and outcome == "sent" else None
        selection = Selection(command, outcome)
        sent += [command] * selection.delivered
        selections += [selection] * (command.kind != "release")
    return sent, selections


def _outcomes(records: Sequence[Record]) -> dict[Identity, Outcome]:
    return {_identity(r.command): r.outcome for r in records if isinstance(r, Selection)}


def _identity(command: Command) -> Identity:
    return round(command.time_s, 2), command.label, command.kind
