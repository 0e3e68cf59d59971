"""The sets of recordings, and how a folder of them is read. docs/results.md has the layout."""

import csv
from dataclasses import dataclass
from pathlib import Path

from occipita.acquisition.files.read import read_recording
from occipita.core.errors import UserError
from occipita.core.recording import Cue, Recording
from occipita.evaluation.online import LEAD_S
from occipita.paradigm import IDLE, Paradigm, load_paradigm


@dataclass(frozen=True)
class DataSet:
    """A row of the results: a folder of people, and which of their files calibrate."""

    folder: str
    calibration: str  # a pattern of file names
    description: str
    onsets: bool = False  # each trial starts the flicker anew


SETS = {
    "keypad-1": DataSet("keypad", "calibration-1.edf", "12 targets, 1 trial each", onsets=True),
    "keypad-3": DataSet("keypad", "calibration-*.edf", "12 targets, 3 trials each", onsets=True),
    "exoskeleton": DataSet("exoskeleton", "calibration.edf", "3 LEDs and idle, weak responses"),
    "alpha": DataSet(
        "alpha", "calibration.edf", "Real background with closed eyes, synthetic responses"
    ),
    "bitalino": DataSet("bitalino", "calibration.edf", "2 targets and idle, one electrode"),
}


@dataclass(frozen=True)
class Run:
    """A recording with no cues in it, and the truth that no decoder is shown."""

    recording: Recording
    cues: list[Cue]  # from each cue, for judging commands
    gazes: list[Cue]  # from when the gaze had settled, for judging windows


@dataclass(frozen=True)
class Sittings:
    """One person's recordings."""

    paradigm: Paradigm
    calibration: list[Recording]
    runs: list[Run]

    @property
    def has_idle(self) -> bool:
        return any(cue.label == IDLE for run in self.runs for cue in run.cues)


def people_of(data: Path, name: str) -> list[Path]:
    """The folders of a set's people, in order. It refuses one that lacks a file."""
    folder, pattern = data / SETS[name].folder, SETS[name].calibration
    people = sorted(path for path in folder.glob("*") if path.is_dir())
    wanted = [(folder, "paradigm.toml"), (folder, "*/")]
    wanted += [(person, each) for person in people for each in (pattern, "test-*.truth.csv")]
    for where, each in wanted:
        if not any(where.glob(each)):
            raise UserError(
                f"There is no {where / each}. Lay the folder out as docs/results.md says, or "
                "name the sets that you have with --sets."
            )
    return people


def read_person(name: str, folder: Path) -> Sittings:
    """The calibration files that the set `name` uses, and every test that has a truth file."""
    return Sittings(
        load_paradigm(folder.parent / "paradigm.toml"),
        [read_recording(path) for path in sorted(folder.glob(SETS[name].calibration))],
        [_read_run(path) for path in sorted(folder.glob("test-*.truth.csv"))],
    )


def _read_run(truth: Path) -> Run:
    cues: list[Cue] = []
    gazes = []
    with truth.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            cue_s, start_s, stop_s = (float(row[key]) for key in ("cue_s", "start_s", "stop_s"))
            if row["label"] == IDLE:  # a command just before it is false too, so that time counts
                cue_s = max(cue_s - LEAD_S, cues[-1].stop_s if cues else 0.0)
            cues.append(Cue(cue_s, stop_s, row["label"]))
            gazes.append(Cue(start_s, stop_s, row["label"]))
    recording = read_recording(truth.with_name(truth.name.replace(".truth.csv", ".edf")))
    return Run(recording, cues, gazes)
