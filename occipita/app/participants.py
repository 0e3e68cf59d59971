"""A folder for each participant: the last set-up, the needs board, profiles and sessions."""

import json
import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from occipita.app.board import Phrasebook
from occipita.app.engine.messages import IRecorder, Outputs, Settings, Simulated, Stream
from occipita.errors import UserError
from occipita.folders import data_folder, dated_folder, draft_of
from occipita.paradigm import load_paradigm
from occipita.stimulus.settings import FIRST_MONITOR

SIMULATED = "Simulated participant"  # has its own folder, so that its EEG is never a person's
MAX_NAME = 40
REPORT_FILE = "report.html"

# What Windows refuses as a folder's name. Refused everywhere, so that folders can be moved.
_UNFIT_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)


class Setup(BaseModel):
    """Every choice that "Same as last time" brings back."""

    model_config = ConfigDict(frozen=True)

    amplifier: Literal["stream", "irecorder", "simulated"] = "stream"
    stream: str | None = None
    channels: tuple[str, ...] | None = None
    lab_network: bool = False
    paradigm: str = "default"  # a preset's name or a file's path
    screen: int = FIRST_MONITOR
    window: Literal["full", "windowed", "compact"] = "full"
    profile: str | None = None  # a folder's name, among the participant's profiles
    budget_per_min: float = 0.1
    repeat_s: float = 0.0
    outputs: Outputs = Outputs()

    def settings(self) -> Settings:
        amplifiers: dict[str, Stream | IRecorder | Simulated] = {
            "stream": Stream(self.stream, self.channels),
            "irecorder": IRecorder(),
            "simulated": Simulated(),
        }
        return Settings(
            load_paradigm(self.paradigm),
            amplifiers[self.amplifier],
            screen=self.screen,
            window=self.window,
            lab_network=self.lab_network,
        )


@dataclass(frozen=True)
class Entry:
    """A past session or profile."""

    folder: Path

    @property
    def when(self) -> datetime:
        try:
            return datetime.strptime(self.folder.name[:17], "%Y-%m-%d_%H%M%S")
        except ValueError:  # a folder that the user named
            return datetime.fromtimestamp(self.folder.stat().st_mtime)

    @property
    def kind(self) -> str:
        """What it was named after: control, test, calibration, or a profile's paradigm."""
        return re.sub(r"^\d{4}-\d\d-\d\d_\d{6}_|_\d+$", "", self.folder.name)

    @property
    def day_and_time(self) -> str:
        return f"{self.when.day} {self.when:%b %Y, %H:%M}"

    @property
    def recording(self) -> Path:
        """A calibration that was interrupted has several, and this is the last."""
        return max(self.folder.glob("*.xdf"), key=lambda path: path.stat().st_mtime_ns)

    def summary(self) -> dict[str, Any] | None:
        """None for a calibration, or a session that was cut short."""
        try:
            return json.loads((self.folder / "summary.json").read_bytes())
        except OSError, ValueError:
            return None


@dataclass(frozen=True)
class Participant:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    def setup(self) -> Setup | None:
        """The last one used."""
        return _read(Setup, self.folder / "setup.json")

    def save_setup(self, setup: Setup) -> None:
        _write(setup, self.folder / "setup.json")

    def phrasebook(self) -> Phrasebook:
        return _read(Phrasebook, self.folder / "board.json") or Phrasebook()

    def save_phrasebook(self, phrasebook: Phrasebook) -> None:
        _write(phrasebook, self.folder / "board.json")

    def sessions(self) -> list[Entry]:
        """Newest first."""
        return _entries(self.folder / "sessions", "*.xdf")

    def profiles(self) -> list[Entry]:
        """Newest first."""
        return _entries(self.folder / "profiles", REPORT_FILE)

    def profile(self, name: str | None) -> Path | None:
        """The profile of that name, if it is still there."""
        return next((each.folder for each in self.profiles() if each.folder.name == name), None)

    def unfinished_calibration(self) -> Path | None:
        """The latest session, if it is a calibration from today that made no profile."""
        sessions, profiles = self.sessions(), self.profiles()
        if not sessions or sessions[0].kind != "calibration":
            return None
        latest = sessions[0]
        made_one = bool(profiles) and profiles[0].when >= latest.when
        return latest.folder if latest.when.date() == date.today() and not made_one else None

    def new_session(self, kind: str) -> Path:
        return dated_folder(self.folder / "sessions", kind)

    def new_profile(self, paradigm: str, remark: str = "") -> Path:
        return dated_folder(self.folder / "profiles", Path(paradigm).stem + remark)


def list_participants() -> list[Participant]:
    """The one seen last comes first."""
    folders = [path for path in _home().glob("*") if path.is_dir()]
    folders.sort(key=lambda path: (-path.stat().st_mtime_ns, path.name))
    return [Participant(folder) for folder in folders]


def create_participant(name: str) -> Participant:
    name = " ".join(name.split())
    if not name:
        raise UserError("Type a name or a code for the participant.")
    if len(name) > MAX_NAME or _UNFIT_NAME.search(name):
        raise UserError(
            f'"{name[:MAX_NAME]}" cannot name a folder. Use up to {MAX_NAME} characters, '
            'without < > : " / \\ | ? * or a full stop at either end.'
        )
    taken = [SIMULATED, *(participant.name for participant in list_participants())]
    if name.casefold() in map(str.casefold, taken):
        raise UserError(f'"{name}" is taken. Choose them from the list, or type another name.')
    (_home() / name).mkdir(parents=True)
    return Participant(_home() / name)


def simulated_participant() -> Participant:
    return Participant(_home() / SIMULATED)


def command_line_sessions() -> list[Entry]:
    """Sessions that belong to no participant, newest first."""
    return _entries(data_folder() / "sessions", "*.xdf")


def _home() -> Path:
    return data_folder() / "participants"


def _entries(parent: Path, holding: str) -> list[Entry]:
    folders = {path.parent for path in parent.glob(f"[!.]*/{holding}")}
    return sorted(map(Entry, folders), key=lambda entry: (entry.when, entry.folder), reverse=True)


def _read[Model: BaseModel](model: type[Model], path: Path) -> Model | None:
    if not path.exists():
        return None
    try:
        return model.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeError) as error:
        raise UserError(f"{path} is damaged. Mend it, or delete it to start afresh.") from error


def _write(value: BaseModel, path: Path) -> None:
    with draft_of(path) as draft:
        draft.write_text(value.model_dump_json(indent=2), encoding="utf-8")
