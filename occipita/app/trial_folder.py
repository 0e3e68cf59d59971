"""The trials that a calibration's folder holds, so that an interrupted one can go on."""

from pathlib import Path

from occipita.acquisition.files.read import trial_files
from occipita.acquisition.session import read_journal
from occipita.calibration.schedule import calibration_order
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.system.folders import check_writable


def recordings_in(folder: Path, paradigm: Paradigm) -> dict[Path, list[str]]:
    """A calibration's files that hold whole trials, and the class of each trial."""
    found = {}
    for path in trial_files(folder):
        journal = read_journal(path)
        theirs = journal.paradigm
        in_order = list(range(len(paradigm.targets)))
        if theirs.labels != paradigm.labels or paradigm.match(theirs).indices != in_order:
            raise UserError(f"{folder} holds trials of other targets. Choose another folder.")
        found[path] = [event.text for event in journal.events if event.text in theirs.classes]
    return found


def trials_done(folder: Path, paradigm: Paradigm) -> list[str]:
    """The class of each complete trial in `folder`, oldest first."""
    return [label for labels in recordings_in(folder, paradigm).values() for label in labels]


def plan_trials(
    folder: Path, paradigm: Paradigm, refreshing: bool = False, seed: int | None = None
) -> tuple[list[str], list[str]]:
    """The classes of the trials that `folder` holds, and of those still to run."""
    check_writable(folder)
    if refreshing:
        plan = paradigm.calibration.model_copy(update={"trials_per_class": 1})
        paradigm = paradigm.model_copy(update={"calibration": plan})
    done = trials_done(folder, paradigm)
    return done, calibration_order(paradigm, seed, done)


def check_same_setup(folder: Path, paradigm: Paradigm, amplifier: str) -> None:
    """Refuse to add to trials from another amplifier or phase setting, since all are pooled."""
    for journal in map(read_journal, recordings_in(folder, paradigm)):
        if journal.stream.name != amplifier:
            cause = f"from the amplifier {journal.stream.name}, and this is {amplifier}"
        elif journal.paradigm.stimulus.phase != paradigm.stimulus.phase:
            cause = f"whose flicker's phase was {journal.paradigm.stimulus.phase}, unlike now"
        else:
            continue
        raise UserError(
            f"{folder} holds trials {cause}. Start a new calibration, in another folder (--out)."
        )


def check_apart(folder: Path, profile: Path | None) -> None:
    """A profile is copied and replaced whole, so no recording may be saved inside it."""
    if profile and folder.resolve().is_relative_to(profile.resolve()):
        raise UserError(f"{folder} is inside the profile. Choose a folder outside {profile}.")
