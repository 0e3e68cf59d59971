"""Live control. `Control.turn` is one sample's whole way from the amplifier to the outputs."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic, perf_counter

import numpy as np

from occipita.app.engine.cued_test import Cueing
from occipita.app.engine.front import Front, Stopped
from occipita.app.engine.intake import Intake
from occipita.app.engine.messages import Adjust, Decoding, Live, Notice, Outputs
from occipita.app.engine.pause import GazePause
from occipita.app.engine.stage import Stage
from occipita.app.limits import check_settings
from occipita.app.outputs import sinks
from occipita.app.outputs.broadcast import Broadcast
from occipita.app.results import Results
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.steps import Command, Steps
from occipita.errors import UserError
from occipita.paradigm import IDLE, Paradigm
from occipita.recording import Cue
from occipita.stimulus.scene import Scene

STALE_S = 1.25  # a command about EEG older than this is withheld; some amplifiers send in bursts
HOLD_S = 0.75  # a hold ends when no EEG has come for this long
ALARM_AFTER_S = 1.0
CHOSEN_S = 0.6
REST_EVERY_S = 20 * 60.0


class Control:
    def __init__(
        self,
        front: Front,
        stage: Stage,
        intake: Intake,
        pipeline: Pipeline,
        broadcast: Broadcast,
        results: Results,
        request: Live,
    ) -> None:
        self._front, self._stage, self._intake, self._pipeline = front, stage, intake, pipeline
        self._broadcast, self._results, self._request = broadcast, results, request
        self._paradigm = paradigm = results.paradigm
        self._gaze = GazePause(paradigm, enabled=request.test is None)
        self._cueing = Cueing(request.test, paradigm) if request.test else None
        self._armed: bool | None = None
        self._fault_since_s: float | None = None
        self._chosen: tuple[str | None, float] = (None, 0.0)
        self._rested_s = 0.0
        self._latencies_s: deque[float] = deque(maxlen=1500)
        self._measured_s = 0.0
        self._decoding = Decoding(
            time_s=0.0,
            probability=(0.0,) * len(paradigm.targets) + (1.0,),
            progress=(0.0,) * len(paradigm.targets),
            valid=False,
            locked=False,
            budget_per_min=request.budget_per_min,
            repeat_s=request.repeat_s,
            outputs=request.outputs,
        )
        self.cues: list[Cue] = []
        self.withheld = 0

    def run(self) -> bool:
        """Decode until the time is up or the test is over (True), or until stopped (False)."""
        self._adjust(Adjust(self._request.budget_per_min, self._request.repeat_s))
        self._front.show(phase="control")
        end_s = monotonic() + (self._request.seconds or math.inf)
        try:
            while monotonic() < end_s and not (self._cueing and self._cueing.finished):
                self.turn()
        except Stopped:
            return False
        finally:
            self._stage.show(Scene())
            self._release()
            self._broadcast.close()
        return True

    def turn(self) -> None:
        intake, pipeline = self._intake, self._pipeline
        self._obey()
        if frames := intake.frames():
            pipeline.show(frames)
        self._arm(not self._front.paused and not intake.fault)

        batch = intake.samples()  # the engine sleeps here, and wakes at the first sample
        arrived_s = perf_counter()
        for control in batch.controls:
            pipeline.control(control)
        steps = pipeline.feed(batch.samples)
        sent = [command for command in steps.commands if self._send(command)]

        if len(steps):
            self._latencies_s.append(perf_counter() - arrived_s)
            self._results.add(steps)
        intake.account(batch)
        self._watch_over()
        self._cue([command.label for command in sent if command.kind == "press"])
        self._report(steps)
        self._stage.show(self._scene())

    def _release(self) -> None:
        """End a hold now, without waiting for the pipeline, which may be getting no samples."""
        if (label := self._broadcast.held) is not None:
            self._send(Command(self._intake.session.time_s, label, 0.0, "release"))

    def _send(self, command: Command) -> bool:
        session = self._intake.session
        if command.kind != "press" and command.label != self._broadcast.held:
            return False  # the hold was ended early, or never sent
        if command.kind != "release":
            age_s = session.age_s + session.time_s - command.time_s
            if age_s > STALE_S or self._front.paused or self._front.closing:
                self.withheld += 1
                return False
        if command.kind == "press":
            self._release()
            self._chosen = (command.label, monotonic() + CHOSEN_S)
            if not self._gaze.passes(command):
                self.withheld += 1
                return False
        self._broadcast.send(command, hold=self._decoding.repeat_s > 0)
        session.sent(command)
        self._front.tell(command)
        return True

    def _obey(self) -> None:
        self._front.tick()
        while self._front.adjustments:
            try:
                self._adjust(self._front.adjustments.popleft())
            except UserError as error:
                self._front.tell(Notice(str(error)))

    def _adjust(self, change: Adjust) -> None:
        check_settings(change.budget_per_min, change.repeat_s)
        session = self._intake.session
        if change.budget_per_min is not None:
            self._pipeline.control(session.control("budget", change.budget_per_min))
            self._decoding = replace(self._decoding, budget_per_min=change.budget_per_min)
        if change.repeat_s is not None:
            self._release()
            self._pipeline.control(session.control("repeat", change.repeat_s))
            self._decoding = replace(self._decoding, repeat_s=change.repeat_s)
        if change.outputs is not None:
            self._broadcast.use(sinks_for(change.outputs, self._paradigm, self._request))
            self._decoding = replace(self._decoding, outputs=change.outputs)

    def _arm(self, armed: bool) -> None:
        if armed != self._armed:
            self._armed = armed
            self._pipeline.control(self._intake.session.control("arm" if armed else "disarm"))

    def _watch_over(self) -> None:
        """End a hold that nothing vouches for, beat, and call for help if a fault lasts."""
        front, session, fault = self._front, self._intake.session, self._intake.fault
        self._gaze.advance(session.time_s)
        if not self._armed or session.age_s > HOLD_S:
            self._release()
        paused = front.paused or self._gaze.state != "active"
        self._broadcast.beat(
            session.time_s, "paused" if paused else "active" if self._armed else "suspended"
        )
        if not fault or front.paused:
            self._fault_since_s = None
        elif self._fault_since_s is None:
            self._fault_since_s = monotonic() + (0 if session.time_s else 5)
        elif monotonic() - self._fault_since_s > ALARM_AFTER_S:
            self._fault_since_s = math.inf
            front.tell(Notice(f"Commands are suspended. {fault}", "alarm"))
        if paused:
            self._rested_s = session.time_s
        elif session.time_s - self._rested_s > REST_EVERY_S and self._stage.refresh_hz:
            self._rested_s = session.time_s
            front.tell(Notice("The flicker has run for 20 minutes. Offer a rest.", "info"))

    def _cue(self, pressed: list[str]) -> None:
        if cueing := self._cueing:
            cueing.advance(monotonic(), bool(self._armed), pressed)
            for span in self._intake.ended:
                if cueing.whole and span.text == cueing.whole[0]:
                    label = cueing.whole.popleft()
                    event = self._intake.session.event(label, span.start_s, span.stop_s)
                    self.cues.append(Cue(event.onset_s, event.onset_s + event.duration_s, label))
                    self._front.tell(self.cues[-1])
            self._front.show(trials=cueing.progress)
        self._intake.ended.clear()

    def _report(self, steps: Steps) -> None:
        front = self._front
        if len(steps):
            self._decoding = replace(
                self._decoding,
                time_s=float(steps.time_s[-1]),
                probability=tuple(steps.probability[-1].tolist()),
                progress=tuple(steps.progress[-1].tolist()),
                valid=bool(steps.valid[-1]),
                locked=bool(steps.locked[-1]),
                gaze=self._gaze.state,
            )
        paused = "Paused." if front.paused else self._gaze.state != "active" and "Paused by gaze."
        front.show(decoding=self._decoding, status=paused or self._intake.fault or "Decoding.")
        if self._latencies_s and monotonic() - self._measured_s > 1:
            self._measured_s = monotonic()
            front.show_health(
                latency_ms=1000 * float(np.percentile(self._latencies_s, 99)),
                provider=self._pipeline.provider,
                output_faults=self._broadcast.faults,
            )

    def _scene(self) -> Scene:
        front, gaze = self._front, self._gaze
        captions = front.captions.by_label
        if front.paused or not self._armed:
            fault = "" if front.paused else self._intake.fault or ""
            return Scene(captions=captions, title="Paused" if front.paused else "", fault=fault)
        label, until_s = self._chosen
        scene = Scene(
            flicker=True,
            evidence=tuple(round(share, 2) for share in self._decoding.progress),
            chosen=label if monotonic() < until_s else None,
            captions=captions,
            message=front.captions.message,
        )
        if cueing := self._cueing:
            hint = "Rest your gaze on the still square." if cueing.cue == IDLE else ""
            progress = cueing.progress
            return replace(scene, cue=cueing.cue, message=hint, done=progress.done / progress.total)
        if gaze.state == "active":
            return scene
        word = "Resume" if gaze.state == "paused" else "Confirm"
        captions = captions | dict.fromkeys(gaze.lit, word)
        message = f"Look at {word} to go on."
        return replace(scene, only=gaze.lit, captions=captions, title="Paused", message=message)


def sinks_for(
    outputs: Outputs, paradigm: Paradigm, request: Live
) -> dict[str, Callable[[], sinks.Sink]]:
    """How to open each output that is on, by its name. A cued test presses no keys."""
    wanted: dict[str, Callable[[], sinks.Sink]] = {}
    if outputs.lsl:
        wanted["LSL"] = sinks.LslSink
    if outputs.json:
        wanted["JSON"] = sinks.JsonSink
    if outputs.udp:
        wanted["UDP {}:{}".format(*outputs.udp)] = partial(sinks.UdpSink, *outputs.udp)
    if outputs.keys and not request.test:
        wanted["key"] = partial(sinks.KeySink, paradigm)
    return wanted
