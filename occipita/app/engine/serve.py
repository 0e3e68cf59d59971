"""The engine process's whole life: connect, then watch the signal between requests."""

import logging
import math
import signal
import sys
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from time import monotonic

from occipita.app.engine.calibration import run_calibration
from occipita.app.engine.connect import Rig, connect
from occipita.app.engine.front import Front, Stopped
from occipita.app.engine.intake import Intake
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
from occipita.app.engine.stage import Stage
from occipita.core.errors import UserError
from occipita.system import lsl
from occipita.system.child import on_console_close
from occipita.system.log import explain, start_log

log = logging.getLogger(__name__)


def serve(pipe: Connection, settings: Settings) -> None:
    start_log()
    sys.setswitchinterval(0.001)  # a command must not queue for 5 ms behind another thread
    if settings.lab_network:
        lsl.reach_network()
    lsl.configure()
    front = Front(pipe, settings)
    signal.signal(signal.SIGTERM, lambda *_: setattr(front, "closing", True))
    on_console_close(front.vanish)
    error = None
    try:
        with suppress(Stopped), ExitStack() as stack:
            rig = connect(settings, front, stack)
            while not front.closing:
                _watch(rig)
                _do(rig, front.jobs.popleft())
    except Exception as failure:
        log.exception("The engine failed")
        error = explain(failure)
    front.drop_jobs(Finished("failed", error) if error else Finished("cancelled", "Cancelled."))
    front.publish()
    front.tell(Closed(error))
    front.finish()


def _watch(rig: Rig) -> None:
    """Pass the signal on for checking, until there is a job."""
    front = rig.front
    front.show(phase="ready", status="Ready.", paradigm=rig.paradigm)
    patient_s = monotonic() + 1  # for the first samples, so that a job starts with the health known
    with Intake(rig, Stage(), rig.paradigm) as intake:
        while not front.jobs or (intake.session.state == "waiting" and monotonic() < patient_s):
            intake.account(intake.samples())
            front.show(status=intake.fault or "Ready.")
            front.tick()


def _do(rig: Rig, job: Calibrate | Live | Impedance) -> None:
    front = rig.front
    if isinstance(job, Impedance):
        return _measure_impedance(rig, job.on)
    front.show(phase="starting", status="Getting ready.", training={})
    front.publish()
    try:
        finished = run_live(rig, job) if isinstance(job, Live) else run_calibration(rig, job)
    except Stopped:
        finished = Finished("cancelled", "Cancelled.")
    except Exception as error:
        log.exception("%s failed", job)
        finished = Finished("failed", explain(error), job.folder if job.folder.exists() else None)
    front.paused &= front.has_jobs  # it may have been meant for the next
    front.adjustments.clear()
    front.show(phase="ready", status=finished.text, paused=False, trials=None, decoding=None)
    front.publish()
    front.tell(finished)


def _measure_impedance(rig: Rig, on: bool) -> None:
    front, ohms = rig.front, None
    if on:
        front.show(status="Measuring impedance.")
        front.publish()
        try:
            ohms = rig.amplifier.impedance()
        except UserError as error:
            return front.tell(Notice(str(error)))
        if ohms is None:
            front.tell(Notice("This amplifier does not measure impedance.", "info"))
    channels = rig.amplifier.stream.channels
    front.show(impedance_ohm=tuple(ohms.get(name, math.nan) for name in channels) if ohms else None)
