"""The live control loop, from the amplifier through the pipeline to the outputs."""

import math
from dataclasses import replace
from time import monotonic, perf_counter

from occipita.acquisition.live import Batch
from occipita.app.engine.cued_test import CueSchedule
from occipita.app.engine.dispatch import Dispatcher, age_of
from occipita.app.engine.display import StimulusDisplay
from occipita.app.engine.inputs import LiveInputs
from occipita.app.engine.latency import LatencyStats
from occipita.app.engine.messages import Adjust, Decoding, Live, NeedsBoard, Notice
from occipita.app.engine.ui import Stopped, UiConnection
from occipita.app.engine.watchdog import DecodingWatchdog
from occipita.app.outputs.alarm import sound_problem
from occipita.app.results.folder import Results
from occipita.app.results.selections import Selection
from occipita.app.results.signal_notes import SignalNotes
from occipita.core.errors import UserError
from occipita.core.limits import check_settings
from occipita.core.recording import Command, Cue
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.steps import Steps
from occipita.paradigm import IDLE
from occipita.stimulus.scene import Scene

ALARM_AFTER_S = 1.0  # of a fault
FIRST_SAMPLE_S = 5.0  # allowed for, before the alarm
CHOSEN_S = 0.6  # for which a selected target is highlighted
REST_EVERY_S = 20 * 60.0
CALLING = "Calling for help"


class ControlLoop:
    """The control loop, with the state that the UI and the presenter are shown."""

    def __init__(
        self,
        ui: UiConnection,
        display: StimulusDisplay,
        inputs: LiveInputs,
        pipeline: Pipeline,
        dispatcher: Dispatcher,
        results: Results,
        request: Live,
    ) -> None:
        self._ui, self._display, self._inputs, self._pipeline = ui, display, inputs, pipeline
        self._dispatcher, self._results, self._request = dispatcher, results, request
        self._acquisition, targets = inputs.acquisition, len(results.paradigm.targets)
        self._schedule = CueSchedule(request.test, results.paradigm) if request.test else None
        self._interpreter = dispatcher.interpreter
        self._armed: bool | None = None
        self._watchdog = DecodingWatchdog()
        self._alarm_at_s: float | None = None
        self._chosen: Command | None = None
        self._last_rest_s = self._measured_s = 0.0
        self._decoding = Decoding(
            time_s=0.0,
            probability=(0.0,) * targets + (1.0,),
            progress=(0.0,) * targets,
            valid=False,
            locked=False,
            budget_per_min=request.budget_per_min,
            repeat_s=request.repeat_s,
            outputs=request.outputs,
        )
        self.cues: list[Cue] = []
        self.notes = SignalNotes()
        self.latency = LatencyStats()  # from each batch's arrival to its commands' dispatch

    def run(self) -> bool:
        """Decode until the time is up or the test is over (True), or until stopped (False)."""
        self._adjust(Adjust(self._request.budget_per_min, self._request.repeat_s))
        if self._request.board:
            self._open_board(self._request.board)
        self._ui.show(phase="control", decoding=self._decoding)
        end_s = monotonic() + (self._request.seconds or math.inf)
        try:
            while monotonic() < end_s and not (self._schedule and self._schedule.finished):
                self.run_once()
        except Stopped:
            return False
        finally:
            self._display.show(Scene())
            self._dispatcher.release(self._acquisition)
            self._dispatcher.close()
        return True

    def run_once(self) -> None:
        """Take requests and frames, decode one batch, send its commands, and update the screens."""
        inputs, pipeline = self._inputs, self._pipeline
        self._handle_requests()
        if frames := inputs.frames():
            pipeline.show(frames)
        self._arm(not self._ui.paused and not self._fault)

        batch = inputs.samples()  # the engine sleeps here, and wakes at the first sample
        arrived_s = perf_counter()
        for control in batch.controls:
            pipeline.control(control)
        steps = pipeline.feed(batch.samples)
        selections = [
            selection
            for command in steps.commands
            if (selection := self._dispatcher.send(command, self._acquisition, self._repeat_s > 0))
        ]

        if len(steps):
            self.latency.add(perf_counter() - arrived_s)
        if len(steps) or selections:
            delivered = tuple(each.command for each in selections if each.delivered)
            self._results.add(replace(steps, commands=delivered), selections)
        self._dispatcher.heartbeat(self._acquisition, bool(self._armed))
        inputs.report(batch)
        self._check_signal(batch, steps)
        self._remind_operator()
        self._report(steps, selections)
        self._cue()
        self._display.show(replace(self._scene(), banner=CALLING if self._calling else ""))

    @property
    def _fault(self) -> str | None:
        return self._inputs.fault or self._watchdog.fault

    @property
    def _calling(self) -> bool:
        return bool(self._interpreter.board and self._interpreter.board.calling)

    @property
    def _repeat_s(self) -> float:
        """It is 0 on the board, where a hold that starts again would be a second choice."""
        return 0.0 if self._interpreter.board else self._decoding.repeat_s

    def _handle_requests(self) -> None:
        if "answer" in self._ui.poll():
            self._dispatcher.answer_call(self._acquisition)
        while self._ui.adjustments:
            try:
                match self._ui.adjustments.popleft():
                    case NeedsBoard() as board:
                        self._open_board(board)
                    case change:
                        self._adjust(change)
            except UserError as error:
                self._ui.emit(Notice(str(error)))

    def _adjust(self, change: Adjust) -> None:
        check_settings(change.budget_per_min, change.repeat_s)
        if change.budget_per_min is not None:
            self._pipeline.control(self._acquisition.control("budget", change.budget_per_min))
            self._decoding = replace(self._decoding, budget_per_min=change.budget_per_min)
        if change.repeat_s is not None:
            self._decoding = replace(self._decoding, repeat_s=change.repeat_s)
            self._apply_repeat()
        if change.outputs is not None:
            self._dispatcher.use(change.outputs)
            self._decoding = replace(self._decoding, outputs=change.outputs)

    def _apply_repeat(self) -> None:
        self._dispatcher.release(self._acquisition)
        self._pipeline.control(self._acquisition.control("repeat", self._repeat_s))

    def _open_board(self, board: NeedsBoard) -> None:
        if self._schedule:
            raise UserError("The needs board cannot run during a cued test. Stop the test first.")
        self._dispatcher.open_board(board, self._acquisition)
        self._apply_repeat()
        if not board.sound_checked and (problem := sound_problem()):
            self._ui.emit(Notice(problem))

    def _arm(self, armed: bool) -> None:
        if armed != self._armed:
            self._armed = armed
            self._pipeline.control(self._acquisition.control("arm" if armed else "disarm"))

    def _check_signal(self, batch: Batch, steps: Steps) -> None:
        late = any(c.kind == "skip" for c in batch.controls) if len(batch.samples) else None
        other_fault = self._ui.paused or bool(self._inputs.fault)
        self._watchdog.update(monotonic(), int(steps.valid.sum()), late, other_fault)
        self.notes.add(steps.notices)
        for notice in steps.notices:
            self._ui.emit(Notice(notice.text))

    def _remind_operator(self) -> None:
        """Sound the alarm, once, if a fault lasts. Suggest a rest now and then."""
        ui, time_s, fault = self._ui, self._acquisition.time_s, self._fault
        if not fault or ui.paused:
            self._alarm_at_s = None
        elif self._alarm_at_s is None:
            self._alarm_at_s = monotonic() + (ALARM_AFTER_S if time_s else FIRST_SAMPLE_S)
        elif monotonic() > self._alarm_at_s:
            self._alarm_at_s = math.inf
            ui.emit(Notice(f"Commands are suspended. {fault}", "alarm"))
        if ui.paused or self._interpreter.gaze.state != "active":
            self._last_rest_s = time_s
        elif time_s - self._last_rest_s > REST_EVERY_S and self._display.refresh_hz:
            self._last_rest_s = time_s
            ui.emit(Notice("The flicker has run for 20 minutes. Offer a rest.", "info"))

    def _cue(self) -> None:
        """Move a cued test on, and record each cue as the screen really showed it."""
        if schedule := self._schedule:
            now_s, chosen = monotonic(), self._chosen
            pressed_s = now_s - age_of(chosen, self._acquisition) if chosen else -math.inf
            schedule.advance(now_s, bool(self._armed), pressed_s)
            for span in self._inputs.ended:
                if schedule.completed and span.text == schedule.completed[0]:
                    event = self._acquisition.event(
                        schedule.completed.popleft(), span.start_s, span.stop_s
                    )
                    cue = Cue(event.onset_s, event.onset_s + event.duration_s, event.text)
                    self.cues.append(cue)
                    self._ui.emit(cue)
            self._ui.show(trials=schedule.progress)
        self._inputs.ended.clear()

    def _report(self, steps: Steps, selections: list[Selection]) -> None:
        ui, gaze, board = self._ui, self._interpreter.gaze.state, self._interpreter.board
        for each in selections:
            if each.command.kind == "press" and (each.delivered or each.outcome == "pausing"):
                self._chosen = each.command
        if len(steps):
            self._decoding = replace(
                self._decoding,
                time_s=float(steps.time_s[-1]),
                probability=tuple(steps.probability[-1].tolist()),
                progress=tuple(steps.progress[-1].tolist()),
                valid=bool(steps.valid[-1]),
                locked=bool(steps.locked[-1]),
                gaze=gaze,
            )
        if self._decoding.suspended != bool(self._fault):
            self._decoding = replace(self._decoding, suspended=bool(self._fault))
        if board and board.view != self._decoding.board:
            self._decoding = replace(self._decoding, board=board.view)
        usual = "Decoding." if gaze == "active" else "Paused by gaze."
        status = "Paused." if ui.paused else self._fault or usual
        ui.show(decoding=self._decoding, status=status)
        faults = self._dispatcher.broadcast.faults
        if faults != ui.view.health.output_faults:
            for fault in set(faults) - set(ui.view.health.output_faults):
                ui.emit(Notice(fault))
            ui.show_health(output_faults=faults)
        if self._decoding.time_s and monotonic() - self._measured_s > 1:
            self._measured_s = monotonic()
            ui.show_health(latency_ms=self.latency.recent_p99_ms, provider=self._pipeline.provider)

    def _scene(self) -> Scene:
        ui, interpreter, chosen = self._ui, self._interpreter, self._chosen
        captions = ui.captions.by_label | interpreter.captions
        if ui.paused:
            return Scene(captions=captions, title="Paused")
        if not self._armed:
            return Scene(captions=captions, fault=self._fault or "")
        recent = chosen and self._acquisition.time_s - chosen.time_s < CHOSEN_S
        lit, said = interpreter.lit, self._dispatcher.said
        shares = dict(zip(self._results.paradigm.labels, self._decoding.progress, strict=True))
        scene = Scene(
            flicker=True,
            only=None if len(lit) == len(shares) else lit,
            evidence=tuple(round(share, 2) * (label in lit) for label, share in shares.items()),
            chosen=chosen.label if chosen and recent else None,
            captions=captions,
            message=said[-1].text if said else ui.captions.message,
        )
        if schedule := self._schedule:
            hint = "Rest your gaze on the still square." if schedule.cue == IDLE else ""
            progress = schedule.progress
            return replace(
                scene, cue=schedule.cue, message=hint, done=progress.done / progress.total
            )
        if interpreter.gaze.state == "active":
            return scene
        caption = captions[interpreter.gaze.lit[0]]
        return replace(scene, title="Paused", message=f"Look at {caption} to go on.")
