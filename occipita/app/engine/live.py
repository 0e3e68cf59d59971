"""Set a live session up, run it, and save it however it ends."""

import gc
import logging
import os
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from occipita.app.engine.connect import Rig
from occipita.app.engine.control import ControlLoop
from occipita.app.engine.dispatch import Dispatch
from occipita.app.engine.intake import Intake
from occipita.app.engine.limits import check_decoder, check_settings
from occipita.app.engine.messages import Finished, Live, Notice, Question
from occipita.app.engine.profile_fit import check_targets, paradigm_mismatches
from occipita.app.engine.stage import Stage, as_shown, open_stage
from occipita.app.engine.trials import check_apart
from occipita.app.outputs.alarm import sound_problem
from occipita.app.profiles import differences, paradigm_for
from occipita.app.results.folder import Results, check_output, name_of_paradigm
from occipita.calibration.store.folder import copy_for_decoding, load_profile
from occipita.core.errors import UserError
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.profile import Profile
from occipita.stimulus.scene import Scene
from occipita.system.log import explain, log_file

SAME_REFRESH = 0.01  # 59.94 Hz is 60 Hz


def run_live(rig: Rig, request: Live) -> Finished:
    """Check the request, put its questions, run control, and write the output folder."""
    front, folder, stream = rig.front, request.folder, rig.amplifier.stream
    kind = "test" if request.test and request.kind == "live" else request.kind
    paradigm_name = name_of_paradigm(request.paradigm_name)
    check_output(folder)
    check_apart(folder, request.profile)
    check_settings(request.budget_per_min, request.repeat_s)
    check_decoder(request.decoder, request.profile is not None)
    profile = load_profile(request.profile) if request.profile else None
    paradigm = as_shown(rig, paradigm_for(profile, rig.paradigm) if profile else rig.paradigm)
    check_targets(rig.paradigm, paradigm)
    if request.board:
        _confirm_sound(rig, request)
        request = replace(request, board=replace(request.board, sound_checked=True))
    pipeline = Pipeline(paradigm, stream.channels, stream.rate_hz, profile, request.decoder)
    front.show(paradigm=paradigm)
    with ExitStack() as stack:
        dispatch = stack.enter_context(closing(Dispatch(front, paradigm, request)))
        dispatch.use(request.outputs)  # first, so that listeners can connect before control begins
        stage = stack.enter_context(
            open_stage(rig, paradigm, profile.refresh_hz if profile else None)
        )
        notes = _notes(rig)
        if profile and request.profile:
            notes += _confirm_profile(rig, stage, profile, request.profile)
        for text in differences(rig.paradigm, paradigm):
            front.tell(Notice(text, "info"))
            notes.append(text)
        if rig.simulator and request.test:
            rig.simulator.follow_cues()
        check_output(folder)  # again, since questions take time
        results = Results(folder, paradigm)
        if request.profile:
            copy_for_decoding(request.profile, folder / "profile")
        stack.enter_context(threadpool_limits(1))  # a step is too small to share between cores
        gc.collect()
        gc.freeze()  # a full collection would take ten steps' latency
        stack.callback(gc.unfreeze)
        intake = Intake(
            rig,
            stage,
            paradigm,
            folder / "session.xdf",
            decodes=True,
            kind=kind,
            decoder=request.decoder,
            paradigm_name=paradigm_name,
            profile=request.profile and "profile",  # the copy beside it
        )
        control = ControlLoop(front, stage, intake, pipeline, dispatch, results, request)
        completed, error = _run(rig, control, intake)
    front.show(status="Saving the session.", decoding=None, trials=None)
    front.publish()
    ending = [f"Control ended early. {_without_paths(error, folder)}"] if error else []
    names = {"participant": request.participant, "paradigm": paradigm_name}
    try:
        summary = results.finish(
            kind=kind,
            provider=pipeline.provider,
            decoder=request.decoder if profile else "uncalibrated",
            cues=control.cues,
            said=dispatch.said,
            notes=[*notes, *control.notes.lines, *ending],
            details=names | _details(rig, control) | {"calibrated": profile is not None},
        )
    except OSError as failure:
        summary, error = None, error or explain(failure)
    if error:
        return Finished("failed", error, folder, request.profile, summary=summary)
    cancelled = request.test and not completed
    text = f"The session is saved in {folder}."
    return Finished(
        "cancelled" if cancelled else "done", text, folder, request.profile, summary=summary
    )


def _run(rig: Rig, control: ControlLoop, intake: Intake) -> tuple[bool, str | None]:
    """Whether control ran to its end, and the fault that ended it, if one did."""
    try:
        with intake:
            completed = control.run()
    except Exception as error:
        logging.getLogger(__name__).exception("Control failed")
        rig.front.tell(Notice("Control has ended on a fault.", "alarm"))
        return False, explain(error)
    if rig.front.vanished:
        rig.front.tell(Notice("Control has ended, because the app has gone.", "alarm"))
    return completed, None


def _confirm_sound(rig: Rig, request: Live) -> None:
    if request.test:
        raise UserError("The needs board cannot run during a cued test. Choose one of them.")
    problem = sound_problem() if request.board and not request.board.sound_checked else None
    if problem and not rig.front.ask(Question("sound", f"{problem} Start the board anyway?")):
        raise UserError(problem)


def _confirm_profile(rig: Rig, stage: Stage, profile: Profile, folder: Path) -> list[str]:
    """Ask before using a profile that was made otherwise. Gives the note for the report."""
    found = paradigm_mismatches(profile, folder, rig.paradigm)
    name, made_hz, shown_hz = rig.amplifier.stream.name, profile.refresh_hz, stage.refresh_hz
    if profile.amplifier and profile.amplifier != name:
        found.append(f"with the amplifier {profile.amplifier}, and this is {name}")
    if made_hz and shown_hz and abs(shown_hz / made_hz - 1) > SAME_REFRESH:
        found.append(f"at {made_hz:.4g} Hz, and this screen runs at {shown_hz:.4g} Hz")
    if not found:
        return []
    made = f"The profile was made {'; and '.join(found)}."
    stage.show(Scene(squares=False, hidden=True))  # one screen may have to show the question
    if not rig.front.ask(Question("profile", f"{made} It may work less well. Use it anyway?")):
        raise UserError(f"{made} Use the set-up that it was made with, or calibrate again.")
    stage.show(Scene())
    return [made]


def _without_paths(text: str, folder: Path) -> str:
    """An error's words for a report, which may be passed on: files keep only their names."""
    for place in (folder.absolute(), folder, log_file().parent, Path.home()):
        text = text.replace(f"{place}{os.sep}", "") if place.name else text
    return text


def _notes(rig: Rig) -> list[str]:
    notes = [rig.amplifier.stream.rate_note]
    if rig.simulated:
        notes.append("The participant was simulated.")
    elif not rig.presents:
        notes.append("No flicker was shown from here, so its phase was unknown.")
    return [note for note in notes if note]


def _details(rig: Rig, control: ControlLoop) -> dict[str, Any]:
    health = rig.front.view.health
    return {
        "amplifier": rig.amplifier.stream.name,
        "latency_p99_ms": control.delays.p99_ms,
        "refresh_hz": health.refresh_hz,
        "dropped_frames": health.dropped_frames,
        "gaps": health.gaps,
        "lost_s": health.lost_s,
        "skipped_s": health.skipped_s,
    }
