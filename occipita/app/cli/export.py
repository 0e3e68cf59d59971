"""`occipita export`: save a recording in another program's format."""

from pathlib import Path
from typing import Annotated

import typer

from occipita.app.cli.console import say, warn
from occipita.app.cli.file_options import Channels, Rate, Stream


def export(
    file: Annotated[Path, typer.Argument(help="A session, its folder, or any other recording.")],
    out: Annotated[
        Path, typer.Option(help="A .fif, .edf or .bdf file or, with no suffix, a BIDS folder.")
    ],
    paradigm: Annotated[
        str | None, typer.Option(help="A TOML file whose [events] turn events into cues.")
    ] = None,
    subject: Annotated[str, typer.Option(help="The participant's code, for BIDS.")] = "01",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    rate: Rate = None,
    channels: Channels = None,
    stream: Stream = None,
) -> None:
    """Save a session as FIF, EDF, BDF or BIDS, with cues and commands as annotations."""
    from occipita.acquisition.files.read import read_contents
    from occipita.app.export import export_contents
    from occipita.paradigm import load_stored_paradigm

    chosen = None if paradigm is None else load_stored_paradigm(paradigm)
    contents = read_contents(file, rate_hz=rate, channels=channels, stream=stream)
    for note in contents.recording.notes:
        warn(note)
    say(f"Wrote {export_contents(contents, out, chosen, subject=subject, overwrite=overwrite)}")
