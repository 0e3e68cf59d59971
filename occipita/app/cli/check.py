"""`occipita check`: what is wrong with the rig, and what to do."""

import textwrap
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from occipita.app.cli.console import say
from occipita.errors import UserError

if TYPE_CHECKING:
    from occipita.app.checks import Finding
    from occipita.paradigm import Paradigm
    from occipita.stimulus.settings import PresenterSettings

MARKS = {"ok": "ok", "warn": "WARN", "fail": "FAIL"}
SEARCH_S = 2.0


def check(
    paradigm: Annotated[str, typer.Option(help="A TOML file or a preset.")] = "default",
    stream: Annotated[
        str | None, typer.Option(help="The LSL stream, if there are several.")
    ] = None,
    channels: Annotated[
        str | None, typer.Option(help="Names for an unlabelled stream's columns, with commas.")
    ] = None,
    network: Annotated[
        bool, typer.Option("--network", help="Search the lab's network, not this machine alone.")
    ] = False,
    screen: Annotated[int, typer.Option(min=0, help="The monitor's number, from 0.")] = 0,
    window: Annotated[Literal["full", "windowed", "compact"], typer.Option()] = "full",
    photodiode: Annotated[
        str | None,
        typer.Option(help="A photodiode's channel: flash a square, and measure the true latency."),
    ] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="Open no window, and so skip the display.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 2 if anything fails.")
    ] = False,
) -> None:
    """Check the display, the streams, the signal and the GPU, and say what to do."""
    from occipita import lsl
    from occipita.app.checks import gpu_findings
    from occipita.paradigm import load_paradigm
    from occipita.stimulus.settings import PresenterSettings

    if photodiode and (headless or window == "compact"):
        raise UserError("--photodiode needs a window with a keyboard. Use --window full.")
    if network:
        lsl.reach_network()
    shown, settings = load_paradigm(paradigm), PresenterSettings(window, screen)
    states = [
        *(() if headless else map(_print, _display(shown, settings))),
        *map(_print, _amplifier(shown, stream, channels, photodiode, settings, headless)),
        *map(_print, gpu_findings()),
    ]
    failed, warned = states.count("fail"), states.count("warn")
    say(f"\n{failed} to fix, {warned} to look at." if failed or warned else "\nAll is well.")
    if failed and strict:
        raise UserError("The rig is not ready. Follow the advice under each FAIL.")


def _display(paradigm: "Paradigm", settings: "PresenterSettings") -> Iterator["Finding"]:
    from occipita.app.checks import Finding, display_findings
    from occipita.stimulus.display_check import list_monitors

    if len(monitors := list_monitors()) > 1:
        sizes = ", ".join(f"{m.index} is {m.width}×{m.height}" for m in monitors)
        yield Finding("Display", "ok", f"Monitors, for --screen: {sizes}.")
    yield from display_findings(paradigm, settings)


def _amplifier(
    paradigm: "Paradigm",
    name: str | None,
    channels: str | None,
    photodiode: str | None,
    settings: "PresenterSettings",
    headless: bool,
) -> Iterator["Finding"]:
    from occipita.acquisition.inlet import connect
    from occipita.acquisition.labels import require_labels
    from occipita.app.checks import Finding, photodiode_findings, signal_findings

    topic = "Streams"
    try:
        with closing(connect(name, channels, wait_s=SEARCH_S)) as amplifier:
            stream = amplifier.stream
            shape = f"{len(stream.channels)} channels at {stream.rate_hz:g} Hz"
            yield Finding(topic, "ok", f"{stream.address}: {shape}.")
            require_labels(stream)
            topic = "Signal"
            yield from signal_findings(amplifier, paradigm)
            topic = "Latency"
            sensors = [label for label in stream.channels if "photo" in label.lower()]
            if photodiode:
                yield from photodiode_findings(amplifier, photodiode, settings)
            elif sensors and not headless and settings.window != "compact":
                yield from photodiode_findings(amplifier, sensors[0], settings)
    except UserError as error:
        yield Finding(topic, "fail", str(error))


def _print(finding: "Finding") -> str:
    head = f"{MARKS[finding.state]:6}{finding.topic:9}"
    margin = " " * len(head)
    for first, text in ((head, finding.text), (margin, finding.advice)):
        if text:
            say(textwrap.fill(text, 100, initial_indent=first, subsequent_indent=margin))
    return finding.state
