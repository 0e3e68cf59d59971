"""The options of every command that opens a recording."""

from typing import Annotated

import typer

Rate = Annotated[
    float | None,
    typer.Option("--rate", metavar="HZ", help="The sampling rate, for a file that gives none."),
]
Channels = Annotated[
    str | None,
    typer.Option(
        "--channels",
        metavar="NAMES",
        help="Name the columns in order (O1,Oz,-,O2, where - leaves one out), or a few as old=new.",
    ),
]
Stream = Annotated[
    str | None,
    typer.Option(
        "--stream",
        metavar="NAME",
        help="Which stream of an XDF file, or recording of a BIDS folder.",
    ),
]
