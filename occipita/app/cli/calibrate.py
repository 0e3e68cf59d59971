"""`occipita calibrate`: make a profile from live trials or from recordings."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from occipita.app.cli import session_options as shared
from occipita.app.cli.console import progress_bar, say, warn
from occipita.app.cli.file_options import Rate
from occipita.core.errors import UserError
from occipita.stimulus.settings import FIRST_MONITOR

if TYPE_CHECKING:
    from occipita.paradigm import Paradigm

DEFAULT_MODEL = "gafb-tcnn"


def calibrate(
    profile: Annotated[Path, Option(metavar="DIR", help="Where to save the profile.")],
    more_files: Annotated[list[Path] | None, Argument(hidden=True, metavar="FILE")] = None,
    files: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE...", help="Learn from recordings, and run no trials."),
    ] = None,
    stream: shared.StreamName = None,
    irecorder: shared.UseIRecorder = False,
    simulated: shared.UseSimulated = False,
    paradigm: shared.ParadigmName = None,
    source: Annotated[
        Path | None, Option(metavar="DIR", help="A source model, from pretrain.")
    ] = None,
    decoder: shared.DecoderChoice = shared.DecoderName.fused,
    model: Annotated[
        str, Option(metavar="NAME", help="The network to adapt, such as fb-eegnet.")
    ] = DEFAULT_MODEL,
    refresh: Annotated[
        Path | None,
        Option(metavar="DIR", help="An earlier profile, to bring up to date in one trial a class."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the profile.")] = False,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to save the trials. Default: PROFILE-trials."),
    ] = None,
    headless: shared.Headless = False,
    channels: shared.ChannelNames = None,
    rate: Rate = None,
    monitor: shared.Screen = FIRST_MONITOR,
    window: shared.WindowChoice = shared.WindowMode.full,
    network: shared.Network = False,
    accept: shared.Accept = None,
) -> None:
    """Make a person's profile, from cued trials or from recordings."""
    from occipita.app.profiles import calibrate_files, check_new_profile, describe_profile
    from occipita.calibration.store.folder import load_profile
    from occipita.paradigm import load_paradigm

    if more_files and not files:
        raise UserError(f"To learn from {more_files[0]}, put --from before it.")
    if files and (irecorder or simulated):
        raise UserError("Give either --from or an amplifier, not both.")
    chosen = load_paradigm(paradigm) if paradigm else None
    if files:
        with progress_bar() as progress:
            made = calibrate_files(
                [*files, *(more_files or ())],
                chosen,
                profile,
                decoder=decoder.value,
                source=source,
                network=model,
                refresh_from=refresh,
                overwrite=overwrite,
                file_options={"rate_hz": rate, "channels": channels, "stream": stream},
                progress=progress,
                note=warn,
            )
    else:
        from occipita.app.cli import run_engine
        from occipita.app.engine.messages import Calibrate
        from occipita.app.profiles import check_source, open_for_refresh
        from occipita.app.trial_folder import check_apart
        from occipita.system.folders import check_writable

        check_new_profile(profile, overwrite)
        earlier = open_for_refresh(refresh, chosen)[0] if refresh else None
        chosen = chosen or earlier or load_paradigm()
        amplifier = run_engine.choose_amplifier(stream, irecorder, simulated, channels)
        settings = run_engine.make_settings(
            chosen, amplifier, headless, monitor, window, network, accept, not refresh
        )
        folder = out or _trials_folder(profile, chosen, refreshing=refresh is not None)
        check_writable(folder)
        check_apart(folder, profile)
        if decoder.value != "evidence" and (source or model != DEFAULT_MODEL):
            check_source(source, chosen, model)  # which takes seconds, to import torch
        run_engine.run(
            settings, [Calibrate(folder, profile, refresh, decoder.value, source, overwrite, model)]
        )
        made = load_profile(profile)
    for line in (*describe_profile(made), f"The profile is saved in {profile}."):
        say(line)


def _trials_folder(profile: Path, paradigm: Paradigm, refreshing: bool) -> Path:
    """Beside the profile: an interrupted calibration's folder, or else a new one."""
    from occipita.app.trial_folder import plan_trials

    stem = f"{profile.resolve()}-trials"
    folders = (Path(f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return next(folder for folder in folders if plan_trials(folder, paradigm, refreshing)[1])
