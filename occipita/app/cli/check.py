"""`occipita check`: what is wrong with the rig, and what to do."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occipita.app.cli import session_options as shared
from occipita.app.cli.console import say
from occipita.core.errors import UserError
from occipita.stimulus.settings import FIRST_MONITOR

if TYPE_CHECKING:
    from occipita.acquisition.amplifier import Amplifier
    from occipita.app.checks import Finding
    from occipita.decoder.profile import Profile
    from occipita.paradigm import Paradigm
    from occipita.stimulus.settings import PresenterSettings

MARKS = {"ok": "ok", "warn": "WARN", "fail": "FAIL"}
SEARCH_S = 2.0


def check(
    stream: shared.StreamName = None,
    irecorder: shared.UseIRecorder = False,
    paradigm: shared.ParadigmName = None,
    channels: shared.ChannelNames = None,
    profile: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also say whether the EEG fits this profile."),
    ] = None,
    photodiode: Annotated[
        str | None,
        typer.Option(metavar="CHANNEL", help="Flash a square, and time its light on this channel."),
    ] = None,
    headless: shared.Headless = False,
    monitor: shared.Screen = FIRST_MONITOR,
    window: shared.WindowChoice = shared.WindowMode.full,
    network: shared.Network = False,
    accept: shared.Accept = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 2 if anything fails.")
    ] = False,
) -> None:
    """Check the display, the streams, the signal and the GPU, and say what to do."""
    from occipita.acquisition.inlet import connect
    from occipita.acquisition.irecorder import WIFI_NOTICE, connect_irecorder
    from occipita.app.checks import gpu_findings, paradigm_findings
    from occipita.app.compatibility import paradigm_for
    from occipita.calibration.store.folder import load_profile
    from occipita.paradigm import load_paradigm
    from occipita.stimulus.settings import PresenterSettings
    from occipita.system import lsl

    if photodiode and headless:
        raise UserError("--photodiode needs the window to flash in. Leave out --headless.")
    if irecorder and shared.Topic.wifi not in (accept or ()):
        raise UserError(f"{WIFI_NOTICE} To say yes, add --accept wifi.")
    if network:
        lsl.reach_network()
    fitted = load_profile(profile) if profile else None
    asked = fitted.paradigm if fitted and not paradigm else load_paradigm(paradigm or "default")
    shown = paradigm_for(fitted, asked) if fitted else asked
    settings = None if headless else PresenterSettings(window.value, monitor)
    find = connect_irecorder if irecorder else partial(connect, wait_s=SEARCH_S)
    accepted = shared.Topic.flicker in (accept or ())
    rig = _rig(lambda: find(stream, channels), shown, fitted, settings, photodiode, accepted)
    states = [
        *map(_print, _display(shown, settings) if settings else ()),
        *map(_print, rig),
        *map(_print, paradigm_findings(fitted, profile, asked) if fitted and profile else ()),
        *map(_print, gpu_findings()),
    ]
    failed, warned = states.count("fail"), states.count("warn")
    say(f"\n{failed} to fix, {warned} to look at." if failed or warned else "\nAll is well.")
    if failed and strict:
        raise UserError("The rig is not ready. Follow the advice under each FAIL.")


def _display(paradigm: Paradigm, settings: PresenterSettings) -> Iterator[Finding]:
    from occipita.app.checks import Finding, display_findings
    from occipita.stimulus.display_check import list_monitors

    if len(monitors := list_monitors()) > 1:
        sizes = ", ".join(f"{m.number} is {m.width}×{m.height}" for m in monitors)
        yield Finding("Display", "ok", f"Monitors, for --monitor: {sizes}.")
    yield from display_findings(paradigm, settings)


def _rig(
    connect: Callable[[], Amplifier],
    paradigm: Paradigm,
    profile: Profile | None,
    settings: PresenterSettings | None,
    photodiode: str | None,
    accepted: bool,
) -> Iterator[Finding]:
    from occipita.acquisition.labels import require_labels
    from occipita.app.checks import Finding, photodiode_findings, signal_findings

    topic = "Streams"
    try:
        with closing(connect()) as amplifier:
            stream = amplifier.stream
            shape = f"{len(stream.channels)} channels at {stream.rate_hz:g} Hz"
            yield Finding(topic, "ok", f"{stream.address}: {shape}.")
            require_labels(stream)
            topic = "Signal"
            yield from signal_findings(amplifier, paradigm, profile)
            topic = "Latency"
            named = (label for label in stream.channels if "photo" in label.lower())
            if settings and (sensor := photodiode or next(named, None)):
                yield from photodiode_findings(amplifier, sensor, settings, accepted)
    except UserError as error:
        yield Finding(topic, "fail", str(error))


def _print(finding: Finding) -> str:
    head = f"{MARKS[finding.state]:6}{finding.topic:9}"
    margin = " " * len(head)
    for first, text in ((head, finding.text), (margin, finding.advice)):
        if text:
            say(textwrap.fill(text, 100, initial_indent=first, subsequent_indent=margin))
    return finding.state
