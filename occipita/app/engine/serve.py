"""The engine process's main loop: connect, then run each job that the UI asks for."""

import logging
import math
import signal
import sys
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from time import monotonic

from occipita.app.engine.calibration import run_calibration
from occipita.app.engine.connect import EngineContext, connect
from occipita.app.engine.display import StimulusDisplay
from occipita.app.engine.inputs import LiveInputs
from occipita.app.engine.live import run_live
from occipita.app.engine.messages import (
    Calibrate,
    Closed,
    Finished,
    Impedance,
    Live,
    Notice,
    Settings,
)
from occipita.app.engine.ui import Stopped, UiConnection
from occipita.core.errors import UserError
from occipita.system import lsl
from occipita.system.child import on_console_close
from occipita.system.log import explain, start_log

log = logging.getLogger(__name__)


def serve(pipe: Connection, settings: Settings) -> None:
    """Run until the UI closes or dies. Each job gets one `Finished`, and `Closed` comes last."""
    start_log()
    sys.setswitchinterval(0.001)  # a command must not queue for 5 ms behind another thread
    if settings.lab_network:
        lsl.reach_network()
    lsl.configure()
    ui = UiConnection(pipe, settings)
    signal.signal(signal.SIGTERM, lambda *_: setattr(ui, "closing", True))
    on_console_close(ui.disconnect)
    error = None
    try:
        with suppress(Stopped), ExitStack() as stack:
            context = connect(settings, ui, stack)
            while not ui.closing:
                _wait_for_job(context)
                _run_job(context, ui.jobs.popleft())
    except Exception as failure:
        log.exception("The engine failed")
        error = explain(failure)
    ui.drop_jobs(Finished("failed", error) if error else Finished("cancelled", "Cancelled."))
    ui.publish()
    ui.emit(Closed(error))
    ui.finish()


def _wait_for_job(context: EngineContext) -> None:
    """Pass the signal on for checking, until there is a job."""
    ui = context.ui
    ui.show(phase="ready", status="Ready.", paradigm=context.paradigm)
    deadline_s = (
        monotonic() + 1
    )  # for the first samples, so that a job starts with the health known
    with LiveInputs(context, StimulusDisplay(), context.paradigm) as inputs:
        while not ui.jobs or (inputs.acquisition.state == "waiting" and monotonic() < deadline_s):
            inputs.report(inputs.samples())
            ui.show(status=inputs.fault or "Ready.")
            ui.poll()


def _run_job(context: EngineContext, job: Calibrate | Live | Impedance) -> None:
    ui = context.ui
    if isinstance(job, Impedance):
        return _measure_impedance(context, job.on)
    ui.show(phase="starting", status="Getting ready.", training={})
    ui.publish()
    try:
        finished = (
            run_live(context, job) if isinstance(job, Live) else run_calibration(context, job)
        )
    except Stopped:
        finished = Finished("cancelled", "Cancelled.")
    except Exception as error:
        log.exception("%s failed", job)
        finished = Finished("failed", explain(error), job.folder if job.folder.exists() else None)
    ui.paused &= ui.has_jobs  # it may have been meant for the next
    ui.adjustments.clear()
    ui.show(phase="ready", status=finished.text, paused=False, trials=None, decoding=None)
    ui.publish()
    ui.emit(finished)


def _measure_impedance(context: EngineContext, on: bool) -> None:
    ui, ohms = context.ui, None
    if on:
        ui.show(status="Measuring impedance.")
        ui.publish()
        try:
            ohms = context.amplifier.impedance()
        except UserError as error:
            return ui.emit(Notice(str(error)))
        if ohms is None:
            ui.emit(Notice("This amplifier does not measure impedance.", "info"))
    channels = context.amplifier.stream.channels
    ui.show(impedance_ohm=tuple(ohms.get(name, math.nan) for name in channels) if ohms else None)
