"""All that passes between a UI (command line, Qt, Python API) and the engine process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from occipita.communication.board import BoardView, Utterance
from occipita.communication.phrasebook import Phrasebook
from occipita.core.arrays import Floats
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.core.recording import Command, Cue
from occipita.decoder.verdict import Verdict
from occipita.paradigm import Paradigm
from occipita.stimulus.settings import FIRST_MONITOR

PING, CLOSE = "ping", "close"  # from the UI: its heartbeat, and the request to end the engine
HUNG_S = 5.0  # of silence, after which either end takes the other to have hung

# Settings: fixed for an engine's life.


@dataclass(frozen=True)
class Stream:
    """An LSL amplifier. With no name, the only EEG stream there is."""

    name: str | None = None
    channels: tuple[str, ...] | None = None  # names for the columns, in order


@dataclass(frozen=True)
class IRecorder:
    """The iRecorder W32, through its maker's SDK. With no name, the only one found."""

    name: str | None = None
    channels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Simulated:
    """A simulated participant, who follows every cue."""

    seed: int = 0
    responder: str = "typical"


@dataclass(frozen=True)
class Settings:
    """The amplifier, paradigm and screen, which are fixed for an engine's life."""

    paradigm: Paradigm
    amplifier: Stream | IRecorder | Simulated = Stream()
    headless: bool = False  # no window, and so no flicker
    screen: int = FIRST_MONITOR  # the monitor's number
    window: Literal["full", "windowed", "compact"] = "full"
    lab_network: bool = False  # search for streams beyond this machine
    accepted: frozenset[str] = frozenset()  # kinds of Question to which the answer is yes
    offer_channels: bool = True  # offer the posterior electrodes where the paradigm's are missing
    wait_s: float | None = None  # give up on an amplifier that takes longer to appear


@dataclass(frozen=True)
class Outputs:
    """Where commands go, besides `occipita.api.listen`, which always gets them."""

    lsl: bool = False  # anyone on the network can read LSL
    json: bool = False  # lines on standard output
    udp: tuple[str, int] | None = None  # host and port
    keys: bool = False


# Requests: from the UI.


@dataclass(frozen=True)
class Calibrate:
    """Run the cued trials, saving them in `folder`, then train.

    Whole trials that `folder` already holds are not run again.
    """

    folder: Path
    profile: Path | None  # where to save it; None records with no training
    refresh: Path | None = None  # an earlier profile, to bring up to date with one trial a class
    decoder: str = "fused"
    source: Path | None = None
    overwrite: bool = False
    network: str = "gafb-tcnn"
    seed: int | None = None  # of the order


@dataclass(frozen=True)
class CuedTest:
    """Cue each target `rounds` times, in a random order, with an idle stretch in each round."""

    rounds: int = 2
    limit_s: float = 5.0  # a cue ends at its command, or after this
    gap_s: float = 1.5
    idle_s: float = 10.0
    seed: int | None = None  # of the order


@dataclass(frozen=True)
class NeedsBoard:
    """Give the selections to the needs board, and none to the outputs, until control ends.

    It is `Live.board`, or a request during control. Sent again, it changes the open board.
    """

    phrasebook: Phrasebook = field(default_factory=Phrasebook)
    speak: bool = True
    sound_checked: bool = False  # the UI has checked it, and told the carer if there is none
    repeat_call: bool = True  # False where the UI goes on ringing a call for help itself


@dataclass(frozen=True)
class Live:
    """Decode and send commands, saving the session in `folder`."""

    folder: Path
    profile: Path | None = None
    decoder: str = "fused"
    budget_per_min: float = DEFAULT_BUDGET_PER_MIN
    repeat_s: float = 0.0  # hold-to-repeat; 0 is off
    outputs: Outputs = Outputs()
    test: CuedTest | None = None
    seconds: float | None = None
    kind: str = "live"  # the summary's and the report's name for it; with a `test`, "test"
    participant: str | None = None  # a name or a code, for the summary and the report
    paradigm_name: str | None = None  # a preset's name or a file's path; only its stem is kept
    board: NeedsBoard | None = None


@dataclass(frozen=True)
class Answer:
    """One of the open question's options, or None to decline."""

    choice: str | None


@dataclass(frozen=True)
class Adjust:
    """Change what is not None, during control."""

    budget_per_min: float | None = None
    repeat_s: float | None = None
    outputs: Outputs | None = None


@dataclass(frozen=True)
class Captions:
    """New captions by label. Those left out go back to the paradigm's."""

    by_label: dict[str, str]
    message: str = ""  # a line for the participant, such as the phrase just chosen


@dataclass(frozen=True)
class Look:
    """Tell the simulated participant where to look. None is idle."""

    label: str | None


@dataclass(frozen=True)
class Unplug:
    """Make the simulated amplifier drop out for a while."""

    seconds: float


@dataclass(frozen=True)
class Impedance:
    """While ready: measure impedance once, where the amplifier can, or forget the last result."""

    on: bool


Order = Literal["pause", "resume", "redo", "stop", "answer"]
"""pause stills the screen and holds commands. redo runs the trial that is flickering, or else
the last one, again. stop ends the current job, and keeps what was recorded. answer ends
a call for help, for the carer."""

Request = (
    Calibrate | Live | NeedsBoard | Answer | Adjust | Captions | Look | Unplug | Impedance | Order
)


# Snapshots: from the engine, about 30 a second. Any may be dropped.


@dataclass(frozen=True)
class Question:
    """Nothing goes on until it is answered. A yes-or-no question has the one option "yes"."""

    kind: Literal["flicker", "wifi", "stream", "channels", "profile", "sound"]
    text: str
    options: tuple[str, ...] = ("yes",)


@dataclass(frozen=True)
class AmplifierInfo:
    """The connected amplifier's stream, at its nominal or measured rate."""

    name: str
    rate_hz: float
    channels: tuple[str, ...]  # every column
    eeg_channels: tuple[str, ...] = ()  # without triggers and other sensors
    has_impedance: bool = False
    units: tuple[str, ...] = ()  # of every column, where the amplifier states them


@dataclass(frozen=True)
class Health:
    """The state of the stream, the screen and the outputs, since the current job began."""

    streaming: bool = False  # samples are arriving
    gaps: int = 0
    lost_s: float = 0.0
    skipped_s: float = 0.0  # left undecoded, to catch up
    latency_ms: float | None = None  # from a chunk's arrival to its decision: recent p99
    refresh_hz: float | None = None
    dropped_frames: int = 0
    provider: str | None = None
    recording: Path | None = None
    output_faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class TrialProgress:
    """How far a calibration or a cued test has come, and what is shown now."""

    done: int
    total: int
    left_s: float
    stage: Literal["cue", "flicker", "rest", "break"]
    label: str | None  # the class now cued
    repeated: int = 0  # rejected or redone


@dataclass(frozen=True)
class Decoding:
    """The decoder's latest step and its settings, during control."""

    time_s: float
    probability: tuple[float, ...]  # of the last window, in the order of `paradigm.classes`
    progress: tuple[float, ...]  # each target's evidence; a command fires at 1
    valid: bool
    locked: bool
    budget_per_min: float
    repeat_s: float
    outputs: Outputs
    gaze: Literal["active", "paused", "confirming"] = "active"  # pause by gaze
    suspended: bool = False  # by a fault, which the snapshot's status names
    board: BoardView | None = None


@dataclass(frozen=True)
class Snapshot:
    """The engine's whole visible state. Each one replaces the one before."""

    phase: Literal[
        "connecting", "ready", "starting", "calibrating", "training", "control", "closed"
    ] = "connecting"
    status: str = "Starting."  # one sentence on what is happening, or what is awaited
    paused: bool = False  # by the operator, by Escape or for a break: "resume" goes on
    question: Question | None = None
    paradigm: Paradigm | None = None  # as used: its electrodes may have been substituted
    amplifier: AmplifierInfo | None = None
    impedance_ohm: tuple[float, ...] | None = None  # for each of the amplifier's channels
    health: Health = Health()
    trials: TrialProgress | None = None  # of a calibration or a cued test
    training: dict[str, float] = field(default_factory=dict)  # each stage so far: share done
    decoding: Decoding | None = None


@dataclass(frozen=True)
class Samples:
    """Raw EEG (n, channels) for the traces."""

    eeg: Floats


# Events: from the engine, in order and never dropped.


@dataclass(frozen=True)
class Notice:
    """Something the operator should know, with its remedy."""

    text: str
    level: Literal["info", "warning", "alarm"] = "warning"  # an alarm has been sounded


@dataclass(frozen=True)
class Finished:
    """The end of a Calibrate or Live request: exactly one comes for each."""

    outcome: Literal["done", "cancelled", "failed"]
    text: str  # for "failed", the cause and the remedy
    folder: Path | None = None
    profile: Path | None = None
    verdict: Verdict | None = None  # of a calibration
    summary: dict[str, Any] | None = None  # of control: summary.json


@dataclass(frozen=True)
class Closed:
    """The engine has ended. `error` is None if it was asked to."""

    error: str | None = None


EngineEvent = Command | Utterance | Cue | Notice | Finished | Closed
"""A Command reached the outputs or the board. A Cue is one of a cued test's, as it ends."""
