"""Run the engine from a terminal, or under the dashboard."""

import signal
import sys
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from occipita.app.cli.console import progress_bar, warn
from occipita.app.cli.session_options import Topic, WindowMode
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import (
    Answer,
    Calibrate,
    Closed,
    EngineEvent,
    Finished,
    IRecorder,
    Live,
    Notice,
    Question,
    Settings,
    Simulated,
    Snapshot,
    Stream,
)
from occipita.core.channels import split_names
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.stimulus.settings import FIRST_MONITOR, require_psychopy
from occipita.system.folders import data_folder, dated_folder
from occipita.system.progress import Progress
from occipita.system.screen import has_screen

UNATTENDED_WAIT_S = 20.0  # for an amplifier, when nobody is there to press Ctrl-C


def new_folder(name: str) -> Path:
    """An unused, dated path in the data folder, for a run with no `--out`."""
    return dated_folder(data_folder() / "sessions", name)


def choose_amplifier(
    stream: str | None, irecorder: bool, simulated: bool, channels: str | None
) -> Stream | IRecorder | Simulated:
    """The amplifier that the options name: by default, LSL. Raises UserError if they name two."""
    if (stream is not None) + irecorder + simulated > 1:
        raise UserError("Give only one of --stream, --irecorder and --simulated.")
    names = split_names(channels) if channels else None
    return (
        Simulated() if simulated else IRecorder(None, names) if irecorder else Stream(stream, names)
    )


def make_settings(
    paradigm: Paradigm,
    amplifier: Stream | IRecorder | Simulated,
    headless: bool,
    screen: int = FIRST_MONITOR,
    window: WindowMode = WindowMode.full,
    network: bool = False,
    accept: Sequence[Topic] | None = None,
    offer_channels: bool = True,
) -> Settings:
    """The engine's settings. Raises UserError if a window is wanted and cannot be opened."""
    if not headless and not has_screen():
        raise UserError("There is no screen here to show the flicker on. Add --headless.")
    if not headless:
        require_psychopy()
    return Settings(
        paradigm,
        amplifier,
        headless,
        screen,
        window.value,
        network,
        frozenset(topic.value for topic in accept or ()),
        offer_channels,
        wait_s=UNATTENDED_WAIT_S if headless and not _attended() else None,
    )


def run(
    settings: Settings,
    requests: Sequence[Calibrate | Live],
    on_event: Callable[[EngineEvent], None] = lambda event: None,
) -> Finished:
    """Run the requests in order, and return the last one's result.

    Raises UserError if one fails, and exits with status 130 if one is cancelled.
    """
    ends: list[Finished] = []

    def handle(event: EngineEvent) -> None:
        if isinstance(event, Notice):
            warn(event.text)
        elif isinstance(event, Finished):
            ends.append(event)
        elif isinstance(event, Closed) and event.error:
            ends.append(Finished("failed", event.error))
        on_event(event)

    with Engine(settings) as engine:
        if settings.headless:
            _run_in_terminal(engine, requests, handle)
        else:
            from occipita.app.desktop.main import run_dashboard

            run_dashboard(engine, requests, handle)
    for event in engine.events():
        handle(event)
    if failed := [end for end in ends if end.outcome == "failed"]:
        raise UserError(failed[0].text)
    if len(ends) < len(requests) or ends[-1].outcome == "cancelled":
        warn(ends[-1].text if ends else "Cancelled.")
        raise typer.Exit(130)
    return ends[-1]


def _run_in_terminal(
    engine: Engine, requests: Sequence[Calibrate | Live], handle: Callable[[EngineEvent], None]
) -> None:
    todo, printed, answered = deque(requests), None, None
    engine.send(todo.popleft())
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            with progress_bar() as progress:
                while (view := engine.snapshot()).question in (None, answered):
                    answered = view.question
                    if (line := _line(view)) != printed and (printed := line):
                        warn(line)
                    _show_progress(view, progress)
                    events = engine.events(timeout_s=0.1)
                    for event in events:
                        handle(event)
                    for event in events:
                        if isinstance(event, Finished) and event.outcome == "done" and todo:
                            engine.send(todo.popleft())
                        elif isinstance(event, Finished | Closed):
                            return
            assert view.question
            answered = view.question
            engine.send(Answer(_ask(view.question)))
    except KeyboardInterrupt:
        warn("Stopping.")  # closing the engine saves the session
    finally:
        signal.signal(signal.SIGTERM, previous)


def _line(view: Snapshot) -> str | None:
    """The status line to print, if any. With no window, it also gives the cues."""
    if view.trials and view.trials.label:
        return f"{view.status} Look at {view.trials.label}."
    if view.phase == "training":
        return f"Training: {list(view.training)[-1]}" if view.training else None
    resting = view.trials and view.trials.stage == "break"
    return view.status if resting or view.phase in ("connecting", "control") else None


def _show_progress(view: Snapshot, progress: Progress) -> None:
    if view.phase == "training" and view.training:
        progress(*list(view.training.items())[-1])
    elif view.trials:
        progress(f"{view.trials.left_s:.0f} s left", view.trials.done / view.trials.total)
    else:
        progress("", 0.0)


def _ask(question: Question) -> str | None:
    if question.kind == "stream":
        listing = "\n".join(f"  {n}. {name}" for n, name in enumerate(question.options, 1))
        if not _attended():
            return None  # the engine's refusal lists them
        number = typer.prompt(f"{question.text}\n{listing}\nWhich", type=int, err=True)
        return question.options[number - 1] if 1 <= number <= len(question.options) else None
    if not _attended():
        raise UserError(f"{question.text} To say yes, add --accept {question.kind}.")
    return "yes" if typer.confirm(question.text, err=True) else None


def _attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
