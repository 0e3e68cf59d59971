"""`occipita pretrain`: make a source model for `calibrate --source`."""

from pathlib import Path
from typing import Annotated

import typer

from occipita.app.cli.console import progress_bar, say, warn


def pretrain(
    out: Annotated[Path, typer.Option(help="The folder to write the source to.")],
    data: Annotated[
        list[str] | None,
        typer.Argument(
            help="Cued recordings, one for each person; folders with a file or a subfolder for "
            "each person; or Wang2016, Nakanishi2015, Lee2019 or Kalunga2016. "
            "With none, people are simulated.",
            show_default=False,
        ),
    ] = None,
    paradigm: Annotated[
        str | None, typer.Option(help="A TOML file or a preset. By default, the data's own.")
    ] = None,
    network: Annotated[
        str, typer.Option("--model", metavar="NAME", help="The network, such as fb-eegnet.")
    ] = "gafb-tcnn",
    people: Annotated[
        int | None,
        typer.Option(
            min=1, max=2000, help="How many to simulate, or to take from a folder or set."
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps.")] = None,
    paper: Annotated[
        bool,
        typer.Option("--paper", help="The paper's input and settings, here and when calibrating."),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Pre-train the network on other people, for `calibrate --source`."""
    from occipita.app.pretrain import pretrain_to

    with progress_bar() as progress:
        source = pretrain_to(
            out,
            data or [],
            paradigm,
            network=network,
            people=people,
            steps=steps,
            paper=paper,
            seed=seed,
            progress=progress,
            note=warn,
        )
    for name, value in source.key.describe().items():
        say(f"{name.capitalize() + ':':13}{value}")
    say(f"Saved in {out}. Give that folder to `occipita calibrate --source`.")
