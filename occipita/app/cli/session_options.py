"""The options that the commands which use an amplifier share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class DecoderName(StrEnum):
    """The values of `--decoder`. `fused` combines the other two."""

    fused = "fused"
    network = "network"
    evidence = "evidence"


class WindowMode(StrEnum):
    """The values of `--window`: how the presenter is placed on its monitor."""

    full = "full"
    windowed = "windowed"
    compact = "compact"


class Topic(StrEnum):
    """The values of `--accept`: questions that can be answered in advance."""

    flicker = "flicker"
    wifi = "wifi"
    channels = "channels"
    profile = "profile"


StreamName = Annotated[
    str | None, Option("--stream", metavar="NAME", help="The LSL stream. Default: the only one.")
]
UseIRecorder = Annotated[bool, Option("--irecorder", help="Use the iRecorder W32, over Wi-Fi.")]
UseSimulated = Annotated[bool, Option("--simulated", help="Use a simulated participant.")]
ChannelNames = Annotated[
    str | None, Option("--channels", metavar="A,B,...", help="Name the columns, in order.")
]
ParadigmName = Annotated[
    str | None, Option("--paradigm", metavar="P", help="A TOML file, or a preset's name.")
]
DecoderChoice = Annotated[DecoderName, Option("--decoder", help="Which decoder.")]
Headless = Annotated[bool, Option("--headless", help="Open no window, and so show no flicker.")]
Screen = Annotated[
    int, Option("--monitor", metavar="N", min=1, help="The presenter's monitor, from 1.")
]
WindowChoice = Annotated[
    WindowMode,
    Option("--window", help="The presenter's window. Compact stays on top, without focus."),
]
Network = Annotated[bool, Option("--network", help="Search the lab's network for streams too.")]
Accept = Annotated[
    list[Topic] | None,
    Option(
        "--accept",
        metavar="TOPIC",
        help="Say yes to a question: flicker, wifi, channels or profile.",
    ),
]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Where to save. Default: dated.")]
