"""What became of each of the decoder's commands, and what the board said: kept and read back."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from occipita.acquisition import session
from occipita.communication.board import Utterance
from occipita.communication.interpreter import Meaning
from occipita.communication.phrasebook import Phrasebook
from occipita.core.recording import Command

Outcome = Meaning | Literal["stale", "released", "unsent"]
"""stale came too late. released repeats a hold that had ended or never begun. unsent is for a
command that only a replay chose, or whose reason the journal does not give."""


@dataclass(frozen=True)
class Selection:
    """A press or a repeat that the decoder chose, and what became of it."""

    command: Command
    outcome: Outcome = "sent"

    @property
    def delivered(self) -> bool:
        """Whether it reached the outputs or the board."""
        return self.outcome in ("sent", "board")


@dataclass(frozen=True)
class BoardOpened:
    """The board began to take the selections, or was given new pages."""

    time_s: float
    phrasebook: Phrasebook


Record = Selection | Utterance | BoardOpened


def journal_entry(record: Record) -> tuple[str, dict[str, Any]]:
    """The kind and the fields of its line in a session's journal."""
    match record:
        case Selection(command, outcome):
            return "selection", asdict(command) | {"outcome": outcome}
        case BoardOpened(time_s, phrasebook):
            return "board", {"time_s": time_s, "phrasebook": phrasebook.model_dump(mode="json")}
        case Utterance():
            return "said", asdict(record)


def read_records(path: Path) -> list[Record]:
    """Those in a session's journal, in order. A selection that was simply sent has none."""
    records: list[Record] = []
    for kind, fields in session.read_journal(path).others:
        with suppress(ValueError, LookupError, TypeError):  # damage, which the replay's notes give
            if kind == "selection":
                outcome = fields.pop("outcome")
                records.append(Selection(Command(**fields), outcome))
            elif kind == "board":
                records.append(BoardOpened(fields["time_s"], Phrasebook(**fields["phrasebook"])))
            elif kind == "said":
                records.append(Utterance(**fields))
    return records
