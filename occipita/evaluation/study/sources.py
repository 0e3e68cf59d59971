"""Where a study's people come from: a folder of recordings, the simulator, or a public set."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Annotated

from pydantic import Field

from occipita.acquisition.files.read import HEADER_OF, READERS, read_recording
from occipita.calibration.trials import trials_of
from occipita.core.errors import UserError
from occipita.core.recording import Recording
from occipita.decoder.signal import Trial
from occipita.evaluation.study.public import PUBLIC_SETS, read_subject, subjects_of
from occipita.paradigm import Paradigm, Section, load_paradigm
from occipita.paradigm.events import cues_of
from occipita.simulation.participant import Responder
from occipita.simulation.sessions import random_cues, simulate_calibration, simulate_recording

SIMULATED = "simulated"
SIMULATED_PEOPLE = 6
FIRST_SEED = 7_000_000  # far from the people that the shipped source model has seen
# Formats that always hold EEG. A table may be anything, so `files` must name it.
SUFFIXES = tuple(suffix for suffix, reader in READERS.items() if reader != "text")


class Data(Section):
    """The [data] table of a study file."""

    source: str = SIMULATED  # or a folder, or a key of PUBLIC_SETS
    paradigm: str | Paradigm | None = None  # a preset or a file; by default, the source's own
    channels: tuple[str, ...] | None = Field(default=None, min_length=1)
    people: Annotated[int, Field(ge=1, le=10_000)] | tuple[str | int, ...] | None = None
    # A folder's:
    files: str | None = None  # a pattern, such as "*.csv"
    rate_hz: float | None = Field(default=None, gt=0)  # for files that do not state it
    # The simulator's:
    responders: tuple[Responder, ...] = Field(default=("typical", "strong", "weak"), min_length=1)
    trials_per_class: int | None = Field(default=None, ge=1, le=200)
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True)
class StudyPerson:
    """One person's preprocessed trials, over all their recordings."""

    name: str
    trials: list[Trial]  # in order of time
    last_recording: Recording | None  # what a replay runs over
    earlier_trials: int  # how many of the trials come before that recording
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cohort:
    """People are loaded on demand, since a public set does not fit in memory at once."""

    paradigm: Paradigm
    names: list[str]
    load: Callable[[str], StudyPerson]
    fingerprint: Callable[[str], object]  # changes whenever that person's EEG does


def open_cohort(data: Data) -> Cohort:
    """List the people of `data.source` and settle their paradigm. Trials are loaded later."""
    if data.source == SIMULATED:
        return _simulated(data)
    return _public(data) if data.source in PUBLIC_SETS else _folder(data)


def _simulated(data: Data) -> Cohort:
    paradigm = _paradigm(data, Paradigm)
    if isinstance(data.people, tuple):
        raise UserError("Simulated people have no names to choose from. Give `people` as a count.")
    people = {}
    for index in range(data.people or SIMULATED_PEOPLE):
        responder = data.responders[index % len(data.responders)]
        people[f"{index + 1}-{responder}"] = (FIRST_SEED + 10_000 * data.seed + index, responder)

    def load(name: str) -> StudyPerson:
        seed, responder = people[name]
        calibration = simulate_calibration(
            paradigm, seed, responder, trials_per_class=data.trials_per_class
        )
        cues = random_cues(paradigm, 2 * len(paradigm.targets), seed)
        recording = simulate_recording(paradigm, cues, cues[-1].stop_s + 1, seed, responder)
        trials = trials_of(calibration, paradigm)
        return StudyPerson(name, trials, recording, len(trials))

    return Cohort(paradigm, list(people), load, lambda name: (people[name], data.trials_per_class))


def _public(data: Data) -> Cohort:
    paradigm = _paradigm(data, lambda: PUBLIC_SETS[data.source].paradigm)

    def load(name: str) -> StudyPerson:
        runs = read_subject(data.source, name, paradigm.channels)
        return _person(name, [(f"run {n}", run) for n, run in enumerate(runs, 1)], paradigm)

    names = _chosen(subjects_of(data.source), data)
    return Cohort(paradigm, names, load, lambda name: (data.source, name))


def _folder(data: Data) -> Cohort:
    """A folder with a file or a subfolder for each person, or one person's one file."""
    source = Path(data.source)
    if not source.exists():
        raise UserError(
            f"The source {data.source} is not a folder or a file, nor one of "
            f"{', '.join([SIMULATED, *PUBLIC_SETS])}."
        )
    files = _files_in(source, data.files) if source.is_dir() else {source.stem: [source]}
    names = _chosen(list(files), data)
    digests = _distinct_digests([path for name in names for path in files[name]])

    def read(path: Path) -> Recording:
        return read_recording(path, rate_hz=data.rate_hz)

    def own_paradigm() -> Paradigm:
        if (source / "paradigm.toml").is_file():
            return load_paradigm(source / "paradigm.toml")
        return read(files[names[0]][0]).paradigm or Paradigm()

    def load(name: str) -> StudyPerson:
        return _person(name, [(path.name, read(path)) for path in files[name]], paradigm)

    paradigm = _paradigm(data, own_paradigm)
    return Cohort(
        paradigm, names, load, lambda name: ([digests[path] for path in files[name]], data.rate_hz)
    )


def _files_in(folder: Path, pattern: str | None) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*"), key=_natural):
        parts = path.relative_to(folder).parts
        wanted = path.match(pattern) if pattern else path.name.lower().endswith(SUFFIXES)
        # A session's folder holds a copy of its profile, and so of an earlier calibration.
        hidden = any(part.startswith(".") or part == "profile" for part in parts)
        if wanted and not hidden and path.is_file():
            files.setdefault(parts[0] if len(parts) > 1 else path.stem, []).append(path)
    if not files:
        raise UserError(
            f"{folder} holds no recordings. Give each person one file, or one subfolder. For "
            'tables, also set `files`, as in files = "*.csv".'
        )
    return files


def _distinct_digests(paths: Sequence[Path]) -> dict[Path, str]:
    first_with: dict[str, Path] = {}
    for path in paths:
        beside = [path.with_suffix(own) for own, head in HEADER_OF.items() if head == path.suffix]
        digest = ""
        for part in filter(Path.is_file, [path, *beside]):
            with part.open("rb") as file:
                digest += file_digest(file, "sha256").hexdigest()
        if first_with.setdefault(digest, path) != path:
            raise UserError(
                f"{path} is a copy of {first_with[digest]}, so its trials would be tested after "
                "being trained on. Remove one of them."
            )
    return {path: digest for digest, path in first_with.items()}


def _person(
    name: str, recordings: Sequence[tuple[str, Recording]], paradigm: Paradigm
) -> StudyPerson:
    cued, notes = [], []
    for title, recording in recordings:
        notes += [f"{name}, {title}: {note}" for note in recording.notes]
        if cues_of(recording, paradigm):
            cued.append(recording)
        else:
            notes.append(f"{name}, {title}: left out, since it has no cues.")
    runs = [trials_of(recording, paradigm) for recording in cued]
    trials = [trial for run in runs for trial in run]
    seen = {trial.label for trial in trials}
    if missing := [label for index, label in enumerate(paradigm.labels) if index not in seen]:
        raise UserError(
            f"{name} has no trial of {', '.join(missing)}. Check that the paradigm's labels are "
            "those of the cues (`occipita inspect` lists them), or leave this person out."
        )
    return StudyPerson(name, trials, cued[-1], len(trials) - len(runs[-1]), tuple(notes))


def _paradigm(data: Data, own: Callable[[], Paradigm]) -> Paradigm:
    paradigm = load_paradigm(data.paradigm) if isinstance(data.paradigm, str) else data.paradigm
    paradigm = paradigm or own()
    return paradigm.model_copy(update={"channels": data.channels or paradigm.channels})


def _chosen(names: list[str], data: Data) -> list[str]:
    if not isinstance(data.people, tuple):
        if (data.people or 0) > len(names):
            raise UserError(f"{data.source} has {len(names)} people, not {data.people}.")
        return names[: data.people]
    wanted = list(dict.fromkeys(str(name) for name in data.people))
    if not wanted or not set(wanted) <= set(names):
        raise UserError(f"`people` must name some of {data.source}'s: {', '.join(names)}.")
    return wanted


def _natural(path: Path) -> list[str]:
    """An order in which run-2 comes before run-10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(12), part) for part in path.parts]
