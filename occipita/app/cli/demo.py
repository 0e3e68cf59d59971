"""`occipita demo`: a calibration and a cued test with a simulated participant."""

from typing import Annotated

from typer import Option

from occipita.app.cli import session_options as shared
from occipita.app.cli.console import say

SHORT_TRIALS = {"cue_s": 0.6, "flicker_s": 2.5, "rest_s": 0.2}


def demo(
    headless: Annotated[bool, Option("--headless", help="Open no window; print instead.")] = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="Which simulated person.")] = 0,
    out: shared.Out = None,
    accept: shared.Accept = None,
) -> None:
    """Calibrate a simulated participant, then let them give commands."""
    from occipita.app.cli import run_engine
    from occipita.app.engine.messages import (
        Calibrate,
        CuedTest,
        EngineEvent,
        Finished,
        Live,
        Simulated,
    )
    from occipita.app.results.folder import check_output, describe
    from occipita.core.recording import Command, Cue
    from occipita.evaluation.online import judge
    from occipita.paradigm import load_paradigm
    from occipita.system.folders import dated_folder
    from occipita.system.screen import has_screen

    folder = out or run_engine.new_folder("demo")
    check_output(folder)
    paradigm = load_paradigm()
    plan = paradigm.calibration.model_copy(update=SHORT_TRIALS)
    paradigm = paradigm.model_copy(update={"calibration": plan})
    settings = run_engine.make_settings(
        paradigm,
        Simulated(seed),
        headless or not has_screen(),
        window=shared.WindowMode.windowed,
        accept=accept,
    )
    trials = dated_folder(folder, "calibration")
    test = CuedTest(rounds=2, limit_s=4.0, gap_s=1.0, idle_s=6.0, seed=seed)
    requests: list[Calibrate | Live] = [
        Calibrate(trials, trials / "profile", seed=seed),
        Live(folder, trials / "profile", test=test, kind="demo", paradigm_name="default"),
    ]
    commands: list[Command] = []

    def narrate(event: EngineEvent) -> None:
        if isinstance(event, Finished) and event.verdict:
            say(f"Calibrated. {event.verdict.summary}")
        elif isinstance(event, Command):
            commands.append(event)
        elif isinstance(event, Cue):
            since = [command for command in commands if command.time_s >= event.start_s]
            (outcome,) = judge(since, [event], len(paradigm.targets)).outcomes
            sent = ", ".join(command.label for command in outcome.commands) or "nothing"
            after = f" after {outcome.taken_s:.1f} s" if outcome.commands else ""
            say(f"Looked at {event.label}: sent {sent}{after} ({outcome.result}).")

    say(f"Simulated person {seed} will calibrate, then follow cues. It takes under three minutes.")
    finished = run_engine.run(settings, requests, narrate)
    for line in (*describe(finished.summary or {}), f"The report is {folder / 'report.html'}"):
        say(line)
