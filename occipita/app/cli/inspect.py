"""`occipita inspect`: describe a recording, as text or as JSON."""

import json
from pathlib import Path
from typing import Annotated

import typer

from occipita.app.cli.console import say
from occipita.app.cli.file_options import Channels, Rate, Stream


def inspect(
    file: Annotated[Path, typer.Argument(help="A recording, a session's folder or a BIDS folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every event.")] = False,
    paradigm: Annotated[
        str | None, typer.Option(help="A TOML file or a preset: list the trials that it finds.")
    ] = None,
    rate: Rate = None,
    channels: Channels = None,
    stream: Stream = None,
) -> None:
    """Say what a recording holds, and print a paradigm to start from."""
    from occipita.acquisition.files.read import read_contents
    from occipita.app.inspection import as_text, describe
    from occipita.paradigm import load_stored_paradigm

    chosen = None if paradigm is None else load_stored_paradigm(paradigm)
    facts = describe(read_contents(file, rate_hz=rate, channels=channels, stream=stream), chosen)
    say(json.dumps(facts, indent=2) if as_json else as_text(facts))
