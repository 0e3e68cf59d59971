"""`occipita replay`: decode a recording, and write an output folder."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from occipita.app.cli.console import progress_bar, say, warn
from occipita.app.cli.file_options import Channels, Rate, Stream
from occipita.core.errors import UserError
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.system.screen import has_screen


def replay(
    file: Annotated[Path, typer.Argument(help="A recording, or the folder of a session.")],
    profile: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The profile to decode with. Left out: the one that a session ran with, or none.",
        ),
    ] = None,
    paradigm: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|PRESET",
            help="Targets and events. Left out: the session's, the profile's or the default.",
        ),
    ] = None,
    decoder: Annotated[
        Literal["fused", "network", "evidence"] | None,
        typer.Option(help="Left out: the one that a session ran with, or fused."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            help="The most false commands a minute. "
            f"Left out: the session's, or {DEFAULT_BUDGET_PER_MIN}."
        ),
    ] = None,
    repeat: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Repeat a held target this often; 0 is never."),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Then open it in the app.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results go. Left out: your data folder."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier replay's results in --out.")
    ] = False,
    rate: Rate = None,
    channels: Channels = None,
    stream: Stream = None,
) -> None:
    """Decode a recording as if it were live, and write the results and a report."""
    from occipita.app.replay import replay_file, save_replay
    from occipita.app.results.folder import check_replay_output, describe
    from occipita.evaluation.wording import clock
    from occipita.system.folders import data_folder, dated_folder

    if show and not has_screen():
        raise UserError("--show needs a screen, and there is none here. Leave it out.")
    if out:
        check_replay_output(out, overwrite)
    with progress_bar() as progress:
        result = replay_file(
            file,
            profile=profile,
            paradigm=paradigm,
            decoder=decoder,
            budget=budget,
            repeat_s=repeat,
            file_options={"rate_hz": rate, "channels": channels, "stream": stream},
            progress=progress,
        )
    for note in result.notes:
        warn(f"Note: {note}")
    out = out or dated_folder(data_folder() / "replays", result.path.stem[:60])
    summary = save_replay(result, out, overwrite)
    how = f"the profile {result.profile_folder}" if result.profile else "no calibration"
    say(f"Decoded with {how} ({result.provider}).")
    say(" ".join(describe(summary)))
    for said in result.said:
        say(f"{clock(said.time_s):>8}  {said.text}")
    say(f"Report: {out / 'report.html'}")
    if show:
        from occipita.app.desktop.main import run_review

        run_review(result)
