"""Show a calibration's trials. A trial is recorded as one only once it is whole and good."""

import math
from collections import deque
from dataclasses import replace
from time import monotonic
from typing import Literal

import numpy as np

from occipita.app.engine.front import Front
from occipita.app.engine.intake import Intake, Span
from occipita.app.engine.messages import Finished, Notice, TrialProgress
from occipita.app.engine.spoilage import spoiled_by
from occipita.app.engine.stage import Stage
from occipita.app.engine.trainer import Trainer
from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.core.recording import Event
from occipita.paradigm import FLICKER, IDLE, Paradigm
from occipita.stimulus.scene import Scene

LEAD_IN_S = 3.0
BREAK_AFTER_S, BREAK_S = 180.0, 30.0
REPEATS = 2  # of one trial for its signal, after which it is kept as it is
SETTLE_S = 5.0  # for a trial's last frame and last sample to arrive
INSTRUCTION = "Look at the marked square, and keep still while it flickers."

Part = Literal["cue", "flicker", "rest", "break"]


class Interrupted(Exception):
    """The trial in hand cannot count."""


class TrialLoop:
    """Shows the trials one after another, until each class has its share of good ones."""

    def __init__(
        self,
        front: Front,
        stage: Stage,
        intake: Intake,
        paradigm: Paradigm,
        columns: list[int],
        todo: list[str],
        done: int,
        trainer: Trainer | None,
    ) -> None:
        self._front, self._stage, self._intake, self._trainer = front, stage, intake, trainer
        self._plan, self._columns = paradigm.calibration, columns
        self._todo, self._total = deque(todo), done + len(todo)
        self._kept: list[Event] = []
        self._repeated = self._attempts = self._rested_after = 0
        self._eeg: list[Floats] = []  # of the trial in hand
        self._flips_s: list[float] = []
        self._rested_s = self._began_s = monotonic()

    def run(self) -> None:
        self._front.show(phase="calibrating")
        interrupted = True
        while self._todo:
            try:
                if interrupted:
                    self._await_clear()
                    self._hold("rest", Scene(message=INSTRUCTION), LEAD_IN_S)
                interrupted = False
                if self._break_is_due():
                    self._take_break()
                self._trial(self._todo[0])
            except Interrupted:
                interrupted = True

    def _trial(self, label: str) -> None:
        intake, plan = self._intake, self._plan
        self._began_s = monotonic()
        hint = "Look at the still grey square, and rest." if label == IDLE else ""
        self._hold("cue", Scene(cue=label, message=hint), plan.cue_s)
        intake.ended.clear()
        self._eeg.clear()
        self._flips_s.clear()
        first_s = intake.session.time_s
        try:
            self._hold("flicker", Scene(cue=label, flicker=True), plan.flicker_s, in_trial=True)
            rest_until_s = monotonic() + plan.rest_s
            span = self._await_span(label)
        except Interrupted:
            self._repeated += 1
            if not self._front.paused:
                self._front.tell(Notice(f"The {label} trial will be repeated: it was cut short."))
            raise
        reason = self._spoiled_by(span, first_s)
        if reason and self._attempts < REPEATS:
            self._attempts += 1
            self._repeated += 1
            self._front.tell(Notice(f"The {label} trial will be repeated: {reason}."))
        else:
            if reason:
                self._front.tell(Notice(f"The {label} trial is kept, although {reason}."))
            intake.session.event(FLICKER, span.start_s, span.stop_s)
            self._kept.append(intake.session.event(label, span.start_s, span.stop_s))
            self._todo.popleft()
            self._attempts, self._began_s = 0, math.inf
        if self._todo:
            self._hold("rest", Scene(), rest_until_s - monotonic())

    def _await_span(self, label: str) -> Span:
        """The flicker as it was really shown, once the EEG to its end is in."""
        session, deadline_s = self._intake.session, monotonic() + SETTLE_S
        while monotonic() < deadline_s:
            self._hold("rest", Scene(), 0.0, in_trial=True)
            span = next((span for span in self._intake.ended if span.text == label), None)
            if span and span.stop_s - span.start_s < 0.8 * self._plan.flicker_s:
                break  # the presenter blanked, or began late
            if span and session.time_s >= session.time_of(span.stop_s):
                return span
        raise Interrupted

    def _spoiled_by(self, span: Span, first_s: float) -> str | None:
        """Judge the EEG and the frames of the span itself, however late they arrived."""
        session, refresh_hz = self._intake.session, self._stage.refresh_hz
        start_s, stop_s = session.time_of(span.start_s), session.time_of(span.stop_s)
        start, stop = (
            max(round((time_s - first_s) * session.stream.rate_hz), 0)
            for time_s in (start_s, stop_s)
        )
        flips = sum(start_s <= flip_s <= stop_s for flip_s in self._flips_s)
        dropped = 1 - flips / ((stop_s - start_s) * refresh_hz) if refresh_hz else 0.0
        return spoiled_by(np.concatenate(self._eeg)[start:stop], dropped)

    def _break_is_due(self) -> bool:
        if not self._kept or len(self._kept) == self._rested_after:
            return False
        in_block = self._plan.order == "blocked" and self._todo[0] == self._kept[-1].text
        tired = monotonic() - self._rested_s > BREAK_AFTER_S
        return tired and not in_block and self._left_s() > BREAK_S

    def _take_break(self) -> None:
        end_s = monotonic() + BREAK_S
        self._rested_s, self._rested_after = end_s, len(self._kept)
        self._front.show(paused=True)
        while (left_s := end_s - monotonic()) > 0 and not self._front.paused:
            text = f"Rest your eyes. The trials go on in {math.ceil(left_s)} s."
            if "resume" in self._turn("break", Scene(squares=False, title="Break", message=text)):
                break
        self._front.show(paused=False)
        raise Interrupted  # so that the instruction comes again

    def _await_clear(self) -> None:
        while (fault := self._intake.fault) or self._front.paused:
            title = "Paused" if self._front.paused else ""
            if "redo" in self._turn("rest", Scene(title=title, fault=fault or "")):
                self._redo_last()

    def _hold(self, part: Part, scene: Scene, seconds: float, in_trial: bool = False) -> None:
        """Show a scene for at least one turn. Anything amiss interrupts it."""
        end_s = monotonic() + seconds
        while True:
            if "redo" in self._turn(part, scene, in_trial):
                if not in_trial:
                    self._redo_last()
                raise Interrupted
            if self._front.paused or self._intake.fault:
                raise Interrupted
            if monotonic() >= end_s:
                return

    def _redo_last(self) -> None:
        if self._kept:
            event = self._kept.pop()
            self._intake.session.retract(event)
            self._todo.appendleft(event.text)
            self._repeated += 1

    def _turn(self, part: Part, scene: Scene, in_trial: bool = False) -> list[object]:
        """Keep everything moving for a moment, and return the operator's orders."""
        front, intake, done = self._front, self._intake, self._total - len(self._todo)
        captions = front.captions.by_label
        self._stage.show(replace(scene, done=done / self._total, captions=captions))
        frames = intake.frames()
        batch = intake.samples()
        intake.account(batch)
        if in_trial:
            self._eeg.append(batch.samples[:, self._columns])
            self._flips_s += frames.time_s.tolist() if frames else []
        if self._trainer and isinstance(word := self._trainer.poll(), Finished):
            raise UserError(word.text)  # better now than after all the trials
        trial = f"Trial {min(done + 1, self._total)} of {self._total}."
        front.show(
            status=intake.fault or ("Paused." if front.paused else scene.title or trial),
            trials=TrialProgress(
                done, self._total, self._left_s(), part, scene.cue, self._repeated
            ),
        )
        return list(front.tick())

    def _left_s(self) -> float:
        trial_s = self._plan.cue_s + self._plan.flicker_s + self._plan.rest_s
        running = not self._front.paused and self._began_s < monotonic() < self._began_s + trial_s
        return len(self._todo) * trial_s - (monotonic() - self._began_s if running else 0.0)
