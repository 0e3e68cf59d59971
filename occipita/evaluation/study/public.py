"""The public data sets, read through MOABB."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from occipita.core.channels import find_channels
from occipita.core.errors import UserError
from occipita.core.recording import Event, Recording
from occipita.paradigm import FLICKER, IDLE, Paradigm, Stimulus, Target


@dataclass(frozen=True)
class PublicSet:
    """A data set's class in MOABB, and the paradigm that its paper describes."""

    moabb_class: str
    paradigm: Paradigm
    trial_s: float  # from the start of MOABB's annotation


def _paradigm(channels: str, stimulus: Stimulus, hz_deg: Sequence[tuple[float, float]]) -> Paradigm:
    targets = [Target(label=_label(hz), hz=hz, phase_deg=deg % 360) for hz, deg in hz_deg]
    return Paradigm(channels=tuple(channels.split()), stimulus=stimulus, targets=tuple(targets))


def _label(hz: float) -> str:
    return f"{round(hz, 2):g}Hz"


PUBLIC_SETS = {
    "Wang2016": PublicSet(
        "Wang2016",
        _paradigm(
            "O1 Oz O2 PO3 Pz PO5 PO4 POz",
            Stimulus(refresh_hz=60),
            [(round(8 + 0.2 * index, 1), 90 * index) for index in range(40)],
        ),
        5.0,
    ),
    "Nakanishi2015": PublicSet(
        "Nakanishi2015",
        _paradigm(
            "PO7 PO3 POz PO4 PO8 O1 Oz O2",
            Stimulus(waveform="square", refresh_hz=60),
            [(9.25 + 0.5 * index, 90 * (index % 4)) for index in range(12)],
        ),
        4.0,
    ),
    "Lee2019": PublicSet(
        "Lee2019_SSVEP",
        _paradigm(
            "PO9 PO3 POz PO4 PO10 O1 Oz O2",
            Stimulus(phase="unknown"),
            [(60 / frames, 0) for frames in (11, 9, 7, 5)],
        ),
        4.0,
    ),
    "Kalunga2016": PublicSet(
        "Kalunga2016",
        _paradigm(
            "Oz O1 O2 PO3 POz PO7 PO8 PO4", Stimulus(phase="unknown"), [(13, 0), (17, 0), (21, 0)]
        ),
        2.0,
    ),
}


def subjects_of(name: str) -> list[str]:
    """The subject numbers of a key of `PUBLIC_SETS`, as text. It needs MOABB."""
    return [str(subject) for subject in _dataset(name).subject_list]


def read_subject(name: str, subject: str, channels: Sequence[str]) -> list[Recording]:
    """One recording a run. MOABB downloads what its folder (MNE_DATA) does not hold."""
    try:
        sessions = _dataset(name).get_data([int(subject)])[int(subject)]
    except OSError as error:
        raise UserError(
            f"Subject {subject} of {name} could not be read ({error}). Check the connection, or "
            "set MNE_DATA to a folder that holds MOABB's files."
        ) from error
    trial_s = PUBLIC_SETS[name].trial_s
    return [
        _recording(raw, channels, trial_s) for runs in sessions.values() for raw in runs.values()
    ]


def _dataset(name: str) -> Any:
    try:
        from moabb import datasets
    except ImportError as error:
        raise UserError(f'{name} is read through MOABB: pip install ".[datasets]"') from error
    return getattr(datasets, PUBLIC_SETS[name].moabb_class)()


def _recording(raw: Any, channels: Sequence[str], trial_s: float) -> Recording:
    events = []
    for note in raw.annotations:
        if note["description"].upper().startswith(("BAD", "EDGE")):
            continue
        onset_s = float(note["onset"]) - raw.first_time
        label = IDLE if note["description"] == "rest" else _label(float(note["description"]))
        events += [Event(onset_s, trial_s, FLICKER), Event(onset_s, trial_s, label)]
    eeg_uv = 1e6 * raw.get_data(picks=find_channels(raw.ch_names, channels)).T
    return Recording(eeg_uv, raw.info["sfreq"], tuple(channels), tuple(events))
