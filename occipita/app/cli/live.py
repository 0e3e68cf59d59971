"""`occipita live`: decode an amplifier's EEG as it arrives."""

from pathlib import Path
from typing import Annotated

from typer import Option

from occipita.app.cli import session_options as shared
from occipita.app.cli.console import say, warn
from occipita.core.errors import UserError
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.stimulus.settings import FIRST_MONITOR


def live(
    stream: shared.StreamName = None,
    irecorder: shared.UseIRecorder = False,
    simulated: shared.UseSimulated = False,
    profile: Annotated[
        Path | None, Option(metavar="DIR", help="From calibrate. Default: no calibration.")
    ] = None,
    paradigm: shared.ParadigmName = None,
    decoder: shared.DecoderChoice = shared.DecoderName.fused,
    headless: shared.Headless = False,
    seconds: Annotated[float | None, Option(metavar="N", help="Stop after this long.")] = None,
    out: shared.Out = None,
    budget: Annotated[
        float, Option(help="The most false commands a minute.")
    ] = DEFAULT_BUDGET_PER_MIN,
    repeat: Annotated[
        float, Option(metavar="SECONDS", help="Repeat a command while the gaze holds.")
    ] = 0.0,
    test: Annotated[bool, Option("--test", help="Cue each target, and score the run.")] = False,
    json: Annotated[bool, Option("--json", help="Print JSON lines on standard output.")] = False,
    udp: Annotated[
        str | None,
        Option(metavar="[HOST:]PORT", help="Send JSON by UDP; to this machine if no host."),
    ] = None,
    keys: Annotated[bool, Option("--keys", help="Press each target's key.")] = False,
    lsl: Annotated[
        bool, Option(help="Send commands on LSL, which anyone on the network can read.")
    ] = False,
    channels: shared.ChannelNames = None,
    monitor: shared.Screen = FIRST_MONITOR,
    window: shared.WindowChoice = shared.WindowMode.full,
    network: shared.Network = False,
    accept: shared.Accept = None,
) -> None:
    """Decode an amplifier's EEG and send commands."""
    from occipita.app.cli import run_engine
    from occipita.app.compatibility import check_targets, paradigm_for
    from occipita.app.engine.messages import CuedTest, EngineEvent, Live, Outputs
    from occipita.app.results.folder import check_output, describe
    from occipita.calibration.store.folder import load_profile
    from occipita.core.limits import check_decoder, check_settings
    from occipita.core.recording import Command
    from occipita.paradigm import load_paradigm

    if seconds is not None and not seconds > 0:
        raise UserError("--seconds must be more than 0.")
    check_settings(budget, repeat)
    check_decoder(decoder.value, profile is not None)
    request = Live(
        out or run_engine.new_folder("test" if test else "live"),
        profile,
        decoder.value,
        budget,
        repeat,
        Outputs(lsl, json, _address(udp) if udp is not None else None, keys),
        CuedTest() if test else None,
        seconds,
        paradigm_name=paradigm or (None if profile else "default"),
    )
    check_output(request.folder)
    fitted = load_profile(profile) if profile else None
    asked = fitted.paradigm if fitted and not paradigm else load_paradigm(paradigm or "default")
    if fitted:  # the engine asks about the rest
        used = paradigm_for(fitted, asked)
        check_targets(asked, used)
        if set(asked.channels) != set(used.channels):
            warn(f"Note: The profile's own electrodes are used: {', '.join(used.channels)}.")
        asked = asked.model_copy(update={"channels": used.channels})
    amplifier = run_engine.choose_amplifier(stream, irecorder, simulated, channels)
    settings = run_engine.make_settings(
        asked, amplifier, headless, monitor, window, network, accept, offer_channels=not profile
    )
    tell = warn if json else say

    def print_command(event: EngineEvent) -> None:
        if isinstance(event, Command) and not json:
            kind = "" if event.kind == "press" else f" ({event.kind})"
            say(f"{event.time_s:8.2f} s  {event.label}{kind}")

    finished = run_engine.run(settings, [request], print_command)
    for line in (*describe(finished.summary or {}), finished.text):
        tell(line)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise UserError(f"--udp needs a port from 1 to 65535, or HOST:PORT, and got {text!r}.")
    return host or "127.0.0.1", int(port)
