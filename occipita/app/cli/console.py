"""Text and progress for a terminal. What users wrote is never read as markup."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from occipita.system.progress import Progress


def say(text: str) -> None:
    """Print a result."""
    print(text, flush=True)


def warn(text: str) -> None:
    """Print what is not a result, so that standard output stays fit for a pipe."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on standard error, which follows the latest stage. Only a terminal shows it."""
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task("", total=1, visible=False)
        yield lambda stage, done: bar.update(
            task, description=stage, completed=done, visible=bool(stage)
        )
