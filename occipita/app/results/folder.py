"""The output folder of `demo`, `live` and `replay`."""

import csv
import io
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from occipita.app.results.selections import Selection
from occipita.communication.board import Utterance
from occipita.core.errors import UserError
from occipita.core.recording import Command, Cue
from occipita.decoder.steps import Steps
from occipita.evaluation.report import session_report
from occipita.evaluation.result import SessionResult, decoded_classes, describe
from occipita.evaluation.wording import clock, escape_formula
from occipita.paradigm import Paradigm
from occipita.system.folders import check_writable, make_private_folder

__all__ = ["Results", "check_output", "check_replay_output", "describe", "name_of_paradigm"]

RESULT_FILES = (
    "windows.csv",
    "commands.csv",
    "selections.csv",
    "said.csv",
    "summary.json",
    "report.html",
)


def check_output(folder: Path) -> None:
    """Refuse a folder in which a live session would replace something."""
    check_writable(folder)
    if name := _first_of(folder, "session.xdf", "profile", *RESULT_FILES):
        held = "a session" if name == "session.xdf" else name
        raise UserError(f"{folder} already holds {held}. Choose another output folder.")


def check_replay_output(folder: Path, overwrite: bool = False) -> None:
    """Refuse a folder in which a replay would replace something.

    `overwrite` allows an earlier replay's results to go, but never a session or a profile.
    """
    check_writable(folder)
    if _first_of(folder, "session.xdf", "manifest.json"):
        raise UserError(f"{folder} is a session or a profile. Choose another output folder.")
    if not overwrite and (name := _first_of(folder, *RESULT_FILES)):
        raise UserError(f"{folder} already holds {name}. Choose another, or add --overwrite.")


def name_of_paradigm(source: str | Path | None) -> str | None:
    """A preset's or a file's name for reports, without the folder, which may name the user."""
    return Path(source).name.removesuffix(".toml") if source else None


class Results:
    """Writes rows as they come, and the summary and the report at the end.

    The steps wait for the report in a temporary file, so a long session does not grow in memory.
    """

    def __init__(self, folder: Path, paradigm: Paradigm) -> None:
        self.folder = folder
        self.paradigm = paradigm
        self._commands: list[Command] = []
        self._withheld = 0
        self._cells = [
            _csv_line([escape_formula(label)]).removesuffix("\r\n") for label in paradigm.classes
        ]
        self._row = "%.2f,%s" + ",%.6g" * len(paradigm.classes) + "\r\n"
        self._record = np.dtype(
            [
                ("time_s", "f8"),
                ("probability", "f4", (len(paradigm.classes),)),
                ("progress", "f2", (len(paradigm.targets),)),
                ("valid", "?"),
                ("locked", "?"),
            ]
        )
        make_private_folder(folder)
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (closed by close)
        self._windows_csv = (folder / "windows.csv").open("w", encoding="utf-8", newline="")
        self._commands_csv = (folder / "commands.csv").open("w", encoding="utf-8", newline="")
        self._selections_csv = (folder / "selections.csv").open("w", encoding="utf-8", newline="")
        columns = [f"p_{label}" for label in paradigm.classes]
        self._windows_csv.write(_csv_line(["time_s", "label", *columns]))
        self._commands_csv.write(_csv_line(["time_s", "label", "confidence"]))
        self._selections_csv.write(_csv_line(["time_s", "label", "confidence", "kind", "outcome"]))

    def add(self, steps: Steps, selections: Sequence[Selection] | None = None) -> None:
        """Take steps whose commands were sent. `selections` are all that were chosen, if more."""
        records = np.empty(len(steps), self._record)
        for name in self._record.names or ():
            records[name] = getattr(steps, name)
        self._spool.write(records.tobytes())

        labels = [self._cells[index] for index in decoded_classes(records["probability"]).tolist()]
        rows = zip(steps.time_s.tolist(), labels, *steps.probability.T.tolist(), strict=True)
        self._windows_csv.writelines(self._row % row for row in rows)
        self._windows_csv.flush()

        self._commands += steps.commands
        acting = [command for command in steps.commands if command.kind != "release"]
        self._commands_csv.writelines(_csv_line(_command_cells(command)) for command in acting)
        self._commands_csv.flush()

        for each in map(Selection, acting) if selections is None else selections:
            self._withheld += not each.delivered
            cells = [*_command_cells(each.command), each.command.kind, each.outcome]
            self._selections_csv.write(_csv_line(cells))
        self._selections_csv.flush()

    def finish(
        self,
        *,
        kind: str,
        provider: str,
        decoder: str,
        cues: Sequence[Cue] = (),
        said: Sequence[Utterance] = (),
        notes: Sequence[str] = (),
        details: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Write said.csv, summary.json and report.html, and give the summary."""
        self._spool.seek(0)
        records = np.frombuffer(self._spool.read(), self._record)
        self.close()
        columns = {name: records[name] for name in self._record.names or ()}
        steps = Steps(**columns, commands=tuple(self._commands), notices=())
        self._write_said(said)
        details = {**(details or {}), "withheld_commands": self._withheld}
        result = SessionResult(kind, self.paradigm, steps, decoder, provider, cues, notes, details)
        summary = result.summary()
        text = json.dumps(summary, indent=2, default=lambda number: number.item())
        (self.folder / "summary.json").write_text(text + "\n", encoding="utf-8")
        if said:
            rows = {
                f"phrase {n}, at {clock(each.time_s)}": each.text for n, each in enumerate(said, 1)
            }
            result = replace(result, details=details | rows)
        # A file's name need not be valid Unicode, and may be among the details.
        report = session_report(result).encode(errors="replace")
        (self.folder / "report.html").write_bytes(report)
        return summary

    def close(self) -> None:
        """Close the files with no summary or report. It may be called more than once."""
        for file in (self._spool, self._windows_csv, self._commands_csv, self._selections_csv):
            file.close()

    def _write_said(self, said: Sequence[Utterance]) -> None:
        path = self.folder / "said.csv"
        if not said:
            return path.unlink(missing_ok=True)  # an earlier replay's
        rows = [[f"{each.time_s:.2f}", each.kind, escape_formula(each.text)] for each in said]
        text = "".join(map(_csv_line, [["time_s", "kind", "text"], *rows]))
        path.write_text(text, encoding="utf-8", newline="")


def _command_cells(command: Command) -> list[str]:
    return [f"{command.time_s:.2f}", escape_formula(command.label), f"{command.confidence:.4f}"]


def _first_of(folder: Path, *names: str) -> str | None:
    return next((name for name in names if (folder / name).exists()), None)


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
