"""`occipita record`: run the calibration trials, and save only the recording."""

from typing import Annotated

from typer import Option

from occipita.app.cli import session_options as shared
from occipita.app.cli.console import say
from occipita.core.errors import UserError
from occipita.stimulus.settings import FIRST_MONITOR


def record(
    stream: shared.StreamName = None,
    irecorder: shared.UseIRecorder = False,
    simulated: shared.UseSimulated = False,
    paradigm: shared.ParadigmName = None,
    out: shared.Out = None,
    trials: Annotated[
        int | None, Option(min=1, max=1000, help="Trials a class. Default: the paradigm's.")
    ] = None,
    blocked: Annotated[bool, Option("--blocked", help="One class a block.")] = False,
    headless: shared.Headless = False,
    channels: shared.ChannelNames = None,
    monitor: shared.Screen = FIRST_MONITOR,
    window: shared.WindowChoice = shared.WindowMode.full,
    network: shared.Network = False,
    accept: shared.Accept = None,
) -> None:
    """Run the cued trials and save them, with no training."""
    from occipita.app.cli import run_engine
    from occipita.app.engine.messages import Calibrate
    from occipita.app.trial_folder import plan_trials
    from occipita.paradigm import load_paradigm

    chosen = load_paradigm(paradigm or "default")
    plan = chosen.calibration.model_copy(
        update={
            "trials_per_class": trials or chosen.calibration.trials_per_class,
            "order": "blocked" if blocked else chosen.calibration.order,
        }
    )
    chosen = chosen.model_copy(update={"calibration": plan})
    folder = out or run_engine.new_folder("record")
    if not plan_trials(folder, chosen)[1]:
        raise UserError(f"{folder} already holds all the trials. Choose another folder.")
    amplifier = run_engine.choose_amplifier(stream, irecorder, simulated, channels)
    settings = run_engine.make_settings(
        chosen, amplifier, headless, monitor, window, network, accept
    )
    say(run_engine.run(settings, [Calibrate(folder, None)]).text)
