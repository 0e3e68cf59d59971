"""`occipita study`: run decoders over people, and write tables and a report."""

from pathlib import Path
from typing import Annotated

import typer

from occipita.app.cli.console import progress_bar, say, warn


def study(
    file: Annotated[
        str, typer.Argument(metavar="STUDY", help="A TOML file, or a preset such as quick.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The folder for results.csv and report.html.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=1024, help="Folds run at once. By default one a core, up to 8."),
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on this Dask scheduler.")
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(help="Where finished folds are kept. By default, the user's cache."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier study's results in --out.")
    ] = False,
) -> None:
    """Compare decoders over people. Run the same command again to resume a stopped study."""
    from occipita.app.study import study_to

    with progress_bar() as progress:
        report, folder = study_to(
            file, out, jobs=jobs, dask=dask, cache=cache, overwrite=overwrite, progress=progress
        )
    for note in report.notes:
        warn(note)
    say(report.text())
    say(f"\nThe report is {folder / 'report.html'}")
