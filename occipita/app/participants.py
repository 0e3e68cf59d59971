"""A folder for each participant: the last set-up, the needs board, profiles and sessions."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from occipita.app.engine.messages import IRecorder, Outputs, Settings, Simulated, Stream
from occipita.communication.phrasebook import Phrasebook
from occipita.core.errors import UserError
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.paradigm import load_paradigm
from occipita.stimulus.settings import FIRST_MONITOR
from occipita.system.folders import data_folder, dated_folder, draft_of, make_private_folder

SIMULATED = "Simulated participant"  # has its own folder, so that its EEG is never a person's
MAX_NAME = 40
REPORT_FILE = "report.html"
CALIBRATIONS = ("calibration", "refresh")  # the kinds of session that make a profile
SETUP_FORMAT = 2  # format 1 has no `format` key
LSL_TURNED_OFF = (
    "LSL was on in this set-up, as it used to be by default, and has been turned off. "
    "If another program needs it, tick its box under Control."
)

# What Windows refuses as a folder's name. Refused everywhere, so that folders can be moved.
_UNFIT_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)


class Setup(BaseModel):
    """Every choice that "Same as last time" brings back."""

    model_config = ConfigDict(frozen=True)

    format: int = SETUP_FORMAT
    amplifier: Literal["stream", "irecorder", "simulated"] = "stream"
    stream: str | None = None
    channels: tuple[str, ...] | None = None
    lab_network: bool = False
    paradigm: str = "default"  # a preset's name or a file's path
    screen: int = FIRST_MONITOR
    window: Literal["full", "windowed", "compact"] = "full"
    profile: str | None = None  # a folder's name, among the participant's profiles
    budget_per_min: float = DEFAULT_BUDGET_PER_MIN
    repeat_s: float = 0.0
    outputs: Outputs = Outputs()
    lsl_notice_due: bool = False  # a migration turned LSL off, and the operator has not been told

    @property
    def notice(self) -> str | None:
        """What a migration changed, until the operator has been told."""
        return LSL_TURNED_OFF if self.lsl_notice_due else None

    def without_notice(self) -> Setup:
        """The set-up to save once `notice` has been shown."""
        return self.model_copy(update={"lsl_notice_due": False})

    def settings(self) -> Settings:
        """The engine's settings for this set-up. Raises UserError if the paradigm is unreadable."""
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
        """The local time in the folder's name or, failing that, when it was last changed."""
        try:
            return datetime.strptime(self.folder.name[:17], "%Y-%m-%d_%H%M%S")
        except ValueError:  # a folder that the user named
            with self._still_there():
                return datetime.fromtimestamp(self.folder.stat().st_mtime)

    @property
    def kind(self) -> str:
        """What it was named after: control, test, calibration, refresh, or a profile's paradigm."""
        return re.sub(r"^\d{4}-\d\d-\d\d_\d{6}_|_\d+$", "", self.folder.name)

    @property
    def day_and_time(self) -> str:
        """`when` for a list, such as 5 Jan 2027, 14:30."""
        return f"{self.when.day} {self.when:%b %Y, %H:%M}"

    @property
    def recording(self) -> Path:
        """A calibration that was interrupted has several, and this is the last."""
        with self._still_there():
            if not (paths := list(self.folder.glob("*.xdf"))):
                raise FileNotFoundError
            return max(paths, key=lambda path: path.stat().st_mtime_ns)

    def summary(self) -> dict[str, Any] | None:
        """None for a calibration, or a session that was cut short."""
        try:
            return json.loads((self.folder / "summary.json").read_bytes())
        except OSError, ValueError:
            return None

    @contextmanager
    def _still_there(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise UserError(
                f"What was saved in {self.folder} has been moved or deleted. "
                "Put it back, or choose another."
            ) from error


@dataclass(frozen=True)
class ParticipantFolder:
    """Reads and writes one participant's files. Nothing is cached."""

    folder: Path

    @property
    def name(self) -> str:
        """The participant's name or code, which is the folder's name."""
        return self.folder.name

    def setup(self) -> Setup | None:
        """The last one used, brought up to the present format. Only saving changes the file."""
        path = self.folder / "setup.json"
        if (setup := _read(Setup, path)) is None:
            return None
        if setup.format > SETUP_FORMAT:
            raise UserError(
                f"{path} is from a newer Occipita. Upgrade, or delete it to start afresh."
            )
        return setup if "format" in setup.model_fields_set else _from_format_1(setup)

    def save_setup(self, setup: Setup) -> None:
        """Replace setup.json atomically."""
        _write(setup, self.folder / "setup.json")

    def phrasebook(self) -> Phrasebook:
        """The needs board's pages from board.json, or else the default ones."""
        return _read(Phrasebook, self.folder / "board.json") or Phrasebook()

    def save_phrasebook(self, phrasebook: Phrasebook) -> None:
        """Replace board.json atomically."""
        _write(phrasebook, self.folder / "board.json")

    def sessions(self) -> list[Entry]:
        """The session folders that hold a recording, newest first."""
        return _entries(self.folder / "sessions", "*.xdf")

    def profiles(self) -> list[Entry]:
        """The profile folders that hold a report, newest first."""
        return _entries(self.folder / "profiles", REPORT_FILE)

    def profile(self, name: str | None) -> Path | None:
        """The profile of that name, if it is still there."""
        return next((each.folder for each in self.profiles() if each.folder.name == name), None)

    def unfinished_calibration(self) -> Path | None:
        """The latest calibration or refresh, of whatever day, if no profile was made since."""
        made = max((profile.when for profile in self.profiles()), default=datetime.min)
        since = (session for session in self.sessions() if session.when > made)
        return next((each.folder for each in since if each.kind in CALIBRATIONS), None)

    def new_session(self, kind: str) -> Path:
        """An unused path, sessions/<date>_<kind>."""
        return dated_folder(self.folder / "sessions", kind)

    def new_profile(self, paradigm: str, remark: str = "") -> Path:
        """An unused path, profiles/<date>_<paradigm><remark>."""
        return dated_folder(self.folder / "profiles", Path(paradigm).stem + remark)


def list_participants() -> list[ParticipantFolder]:
    """Everyone who has a folder, with the most recently changed first."""
    seen = []
    for folder in _home().glob("*/"):
        with suppress(FileNotFoundError):  # deleted meanwhile
            seen.append((-folder.stat().st_mtime_ns, folder.name, folder))
    return [ParticipantFolder(folder) for *_, folder in sorted(seen)]


def create_participant(name: str) -> ParticipantFolder:
    """Make a private folder. Raises UserError if the name is taken or cannot name a folder."""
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
    make_private_folder(_home() / name, exist_ok=False)
    return ParticipantFolder(_home() / name)


def simulated_participant() -> ParticipantFolder:
    """The folder that keeps simulated sessions apart from people's. It may not exist yet."""
    return ParticipantFolder(_home() / SIMULATED)


def command_line_sessions() -> list[Entry]:
    """Sessions that belong to no participant, newest first."""
    return _entries(data_folder() / "sessions", "*.xdf")


def _home() -> Path:
    return data_folder() / "participants"


def _entries(parent: Path, holding: str) -> list[Entry]:
    folders = {path.parent for path in parent.glob(f"[!.]*/{holding}")}
    return sorted(map(Entry, folders), key=lambda entry: (entry.when, entry.folder), reverse=True)


def _from_format_1(setup: Setup) -> Setup:
    """LSL was on by default then, so its being on shows no choice."""
    was_on = setup.outputs.lsl or "outputs" not in setup.model_fields_set
    outputs = replace(setup.outputs, lsl=False)
    return setup.model_copy(update={"outputs": outputs, "lsl_notice_due": was_on})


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
