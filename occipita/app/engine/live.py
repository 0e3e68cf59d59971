"""Set a live session up, run it, and save it however it ends."""

import gc
import logging
import os
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from occipita.app.compatibility import check_targets, differences, paradigm_for, paradigm_mismatches
from occipita.app.engine.connect import EngineContext
from occipita.app.engine.control import ControlLoop
from occipita.app.engine.dispatch import Dispatcher
from occipita.app.engine.display import StimulusDisplay, as_shown, open_display
from occipita.app.engine.inputs import LiveInputs
from occipita.app.engine.messages import Finished, Live, Notice, Question
from occipita.app.outputs.alarm import sound_problem
from occipita.app.results.folder import Results, check_output, name_of_paradigm
from occipita.app.trial_folder import check_apart
from occipita.calibration.store.folder import copy_for_decoding, load_profile
from occipita.core.errors import UserError
from occipita.core.limits import check_decoder, check_settings
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.profile import Profile
from occipita.stimulus.scene import Scene
from occipita.system.log import explain, log_file

SAME_REFRESH = 0.01  # 59.94 Hz is 60 Hz


def run_live(context: EngineContext, request: Live) -> Finished:
    """Check the request, put its questions, run control, and write the output folder."""
    ui, folder, stream = context.ui, request.folder, context.amplifier.stream
    kind = "test" if request.test and request.kind == "live" else request.kind
    paradigm_name = name_of_paradigm(request.paradigm_name)
    check_output(folder)
    check_apart(folder, request.profile)
    check_settings(request.budget_per_min, request.repeat_s)
    check_decoder(request.decoder, request.profile is not None)
    profile = load_profile(request.profile) if request.profile else None
    paradigm = as_shown(
        context, paradigm_for(profile, context.paradigm) if profile else context.paradigm
    )
    check_targets(context.paradigm, paradigm)
    if request.board:
        _confirm_sound(context, request)
        request = replace(request, board=replace(request.board, sound_checked=True))
    pipeline = Pipeline(paradigm, stream.channels, stream.rate_hz, profile, request.decoder)
    ui.show(paradigm=paradigm)
    with ExitStack() as stack:
        dispatcher = stack.enter_context(closing(Dispatcher(ui, paradigm, request)))
        dispatcher.use(
            request.outputs
        )  # first, so that listeners can connect before control begins
        display = stack.enter_context(
            open_display(context, paradigm, profile.refresh_hz if profile else None)
        )
        notes = _notes(context)
        if profile and request.profile:
            notes += _confirm_profile(context, display, profile, request.profile)
        for text in differences(context.paradigm, paradigm):
            ui.emit(Notice(text, "info"))
            notes.append(text)
        if context.simulator and request.test:
            context.simulator.follow_cues()
        check_output(folder)  # again, since questions take time
        results = Results(folder, paradigm)
        if request.profile:
            copy_for_decoding(request.profile, folder / "profile")
        stack.enter_context(threadpool_limits(1))  # a step is too small to share between cores
        gc.collect()
        gc.freeze()  # a full collection would take ten steps' latency
        stack.callback(gc.unfreeze)
        inputs = LiveInputs(
            context,
            display,
            paradigm,
            folder / "session.xdf",
            decodes=True,
            kind=kind,
            decoder=request.decoder,
            paradigm_name=paradigm_name,
            tuning=pipeline.tuning.model_dump(mode="json"),
            profile=request.profile and "profile",  # the copy beside it
        )
        control = ControlLoop(ui, display, inputs, pipeline, dispatcher, results, request)
        completed, error = _run(context, control, inputs)
    ui.show(status="Saving the session.", decoding=None, trials=None)
    ui.publish()
    ending = [f"Control ended early. {_without_paths(error, folder)}"] if error else []
    names = {"participant": request.participant, "paradigm": paradigm_name}
    try:
        summary = results.finish(
            kind=kind,
            provider=pipeline.provider,
            decoder=request.decoder if profile else "uncalibrated",
            cues=control.cues,
            said=dispatcher.said,
            notes=[*notes, *control.notes.lines, *ending],
            details=names | _details(context, control) | {"calibrated": profile is not None},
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


def _run(
    context: EngineContext, control: ControlLoop, inputs: LiveInputs
) -> tuple[bool, str | None]:
    """Whether control ran to its end, and the fault that ended it, if one did."""
    try:
        with inputs:
            completed = control.run()
    except Exception as error:
        logging.getLogger(__name__).exception("Control failed")
        context.ui.emit(Notice("Control has ended on a fault.", "alarm"))
        return False, explain(error)
    if context.ui.disconnected:
        context.ui.emit(Notice("Control has ended, because the app has gone.", "alarm"))
    return completed, None


def _confirm_sound(context: EngineContext, request: Live) -> None:
    if request.test:
        raise UserError("The needs board cannot run during a cued test. Choose one of them.")
    problem = sound_problem() if request.board and not request.board.sound_checked else None
    if problem and not context.ui.ask(Question("sound", f"{problem} Start the board anyway?")):
        raise UserError(problem)


def _confirm_profile(
    context: EngineContext, display: StimulusDisplay, profile: Profile, folder: Path
) -> list[str]:
    """Ask before using a profile that was made otherwise. Gives the note for the report."""
    found = paradigm_mismatches(profile, folder, context.paradigm)
    name, made_hz, shown_hz = context.amplifier.stream.name, profile.refresh_hz, display.refresh_hz
    if profile.amplifier and profile.amplifier != name:
        found.append(f"with the amplifier {profile.amplifier}, and this is {name}")
    if made_hz and shown_hz and abs(shown_hz / made_hz - 1) > SAME_REFRESH:
        found.append(f"at {made_hz:.4g} Hz, and this screen runs at {shown_hz:.4g} Hz")
    if not found:
        return []
    made = f"The profile was made {'; and '.join(found)}."
    display.show(Scene(squares=False, hidden=True))  # one screen may have to show the question
    if not context.ui.ask(Question("profile", f"{made} It may work less well. Use it anyway?")):
        raise UserError(f"{made} Use the set-up that it was made with, or calibrate again.")
    display.show(Scene())
    return [made]


def _without_paths(text: str, folder: Path) -> str:
    """An error's words for a report, which may be passed on: files keep only their names."""
    for place in (folder.absolute(), folder, log_file().parent, Path.home()):
        text = text.replace(f"{place}{os.sep}", "") if place.name else text
    return text


def _notes(context: EngineContext) -> list[str]:
    notes = [context.amplifier.stream.rate_note]
    if context.simulated:
        notes.append("The participant was simulated.")
    elif not context.presents:
        notes.append("No flicker was shown from here, so its phase was unknown.")
    return [note for note in notes if note]


def _details(context: EngineContext, control: ControlLoop) -> dict[str, Any]:
    health = context.ui.view.health
    return {
        "amplifier": context.amplifier.stream.name,
        "latency_p99_ms": control.latency.p99_ms,
        "refresh_hz": health.refresh_hz,
        "dropped_frames": health.dropped_frames,
        "gaps": health.gaps,
        "lost_s": health.lost_s,
        "skipped_s": health.skipped_s,
    }
