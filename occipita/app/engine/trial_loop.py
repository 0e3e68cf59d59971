"""Show and record a calibration's trials. Only a complete, accepted trial is journalled."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Literal

import numpy as np

from occipita.app.engine.connect import EngineContext
from occipita.app.engine.display import StimulusDisplay, open_display
from occipita.app.engine.inputs import LiveInputs, MarkedSpan
from occipita.app.engine.messages import Notice, TrialProgress
from occipita.app.engine.ui import UiConnection
from occipita.core.arrays import Floats
from occipita.core.channels import find_channels
from occipita.core.recording import Event
from occipita.paradigm import FLICKER, IDLE, Paradigm
from occipita.stimulus.scene import Scene
from occipita.system.folders import make_private_folder

LEAD_IN_S = 3.0
BREAK_AFTER_S, BREAK_S = 180.0, 30.0
REPEATS = 2  # of one trial for its signal, after which it is kept as it is
SETTLE_S = 5.0  # for a trial's last frame and last sample to arrive
MIN_SHOWN = 0.8  # of a trial's flicker
MAX_DROPPED = 0.05  # of the frames; fewer do no harm, since the decoder knows which they were
MAX_LOST = 0.05  # of the samples
ARTEFACT_RATIO = 6.0  # of the amplitude in a trial's worst tenth to that in its median one
INSTRUCTION = "Look at the marked square, and keep still while it flickers."

Part = Literal["cue", "flicker", "rest", "break"]


class Interrupted(Exception):
    """A pause, a fault, a break or a redo has cut the current trial short."""


def record_trials(
    context: EngineContext,
    paradigm: Paradigm,
    folder: Path,
    todo: list[str],
    done: int,
    check: Callable[[], None],
) -> None:
    """Record a trial of each class in `todo` to a new file in `folder`.

    `done` counts the trials in earlier files. `check` is called often, and may raise to end them.
    """
    names = (f"calibration-{n}.xdf" if n > 1 else "calibration.xdf" for n in count(1))
    path = next(folder / name for name in names if not (folder / name).exists())
    with open_display(context, paradigm) as display:
        if context.simulator:
            context.simulator.follow_cues()
        make_private_folder(folder)
        with LiveInputs(context, display, paradigm, path, kind="calibration") as inputs:
            columns = find_channels(context.amplifier.stream.channels, paradigm.channels)
            TrialLoop(context.ui, display, inputs, paradigm, columns, todo, done, check).run()


class TrialLoop:
    """Shows the trials one after another, until each class has its share of good ones."""

    def __init__(
        self,
        ui: UiConnection,
        display: StimulusDisplay,
        inputs: LiveInputs,
        paradigm: Paradigm,
        columns: list[int],
        todo: list[str],
        done: int,
        check: Callable[[], None],
    ) -> None:
        self._ui, self._display, self._inputs, self._check = ui, display, inputs, check
        self._plan, self._columns = paradigm.calibration, columns
        self._todo, self._total = deque(todo), done + len(todo)
        self._kept: list[Event] = []
        self._repeated = self._attempts = self._rested_after = 0
        self._eeg: list[Floats] = []  # of the current trial
        self._flips_s: list[float] = []
        self._rested_s = self._began_s = monotonic()

    def run(self) -> None:
        """Show every trial, with breaks. Raises Stopped if the operator cancels."""
        self._ui.show(phase="calibrating")
        interrupted = True
        while self._todo:
            try:
                if interrupted:
                    self._await_no_fault()
                    self._show_for("rest", Scene(message=INSTRUCTION), LEAD_IN_S)
                interrupted = False
                if self._break_is_due():
                    self._take_break()
                self._trial(self._todo[0])
            except Interrupted:
                interrupted = True

    def _trial(self, label: str) -> None:
        inputs, plan = self._inputs, self._plan
        self._began_s = monotonic()
        hint = "Look at the still grey square, and rest." if label == IDLE else ""
        self._show_for("cue", Scene(cue=label, message=hint), plan.cue_s)
        inputs.ended.clear()
        self._eeg.clear()
        self._flips_s.clear()
        first_s = inputs.acquisition.time_s
        try:
            self._show_for("flicker", Scene(cue=label, flicker=True), plan.flicker_s, in_trial=True)
            rest_until_s = monotonic() + plan.rest_s
            span = self._await_span(label)
        except Interrupted:
            self._repeated += 1
            if not self._ui.paused:
                self._ui.emit(Notice(f"The {label} trial will be repeated: it was cut short."))
            raise
        reason = self._rejection_reason(span, first_s)
        if reason and self._attempts < REPEATS:
            self._attempts += 1
            self._repeated += 1
            self._ui.emit(Notice(f"The {label} trial will be repeated: {reason}."))
        else:
            if reason:
                self._ui.emit(Notice(f"The {label} trial is kept, although {reason}."))
            inputs.acquisition.event(FLICKER, span.start_s, span.stop_s)
            self._kept.append(inputs.acquisition.event(label, span.start_s, span.stop_s))
            self._todo.popleft()
            self._attempts, self._began_s = 0, math.inf
        if self._todo:
            self._show_for("rest", Scene(), rest_until_s - monotonic())

    def _await_span(self, label: str) -> MarkedSpan:
        """The flicker as it was really shown, once the EEG to its end is in."""
        acquisition, deadline_s = self._inputs.acquisition, monotonic() + SETTLE_S
        while monotonic() < deadline_s:
            self._show_for("rest", Scene(), 0.0, in_trial=True)
            span = next((span for span in self._inputs.ended if span.text == label), None)
            if span and span.stop_s - span.start_s < MIN_SHOWN * self._plan.flicker_s:
                break  # the presenter blanked, or began late
            if span and acquisition.time_s >= acquisition.time_of(span.stop_s):
                return span
        raise Interrupted

    def _rejection_reason(self, span: MarkedSpan, first_s: float) -> str | None:
        """Judge the EEG and the frames of the span itself, however late they arrived."""
        acquisition, refresh_hz = self._inputs.acquisition, self._display.refresh_hz
        start_s, stop_s = acquisition.time_of(span.start_s), acquisition.time_of(span.stop_s)
        start, stop = (
            max(round((time_s - first_s) * acquisition.stream.rate_hz), 0)
            for time_s in (start_s, stop_s)
        )
        flips = sum(start_s <= flip_s <= stop_s for flip_s in self._flips_s)
        dropped = 1 - flips / ((stop_s - start_s) * refresh_hz) if refresh_hz else 0.0
        return rejection_reason(np.concatenate(self._eeg)[start:stop], dropped)

    def _break_is_due(self) -> bool:
        if not self._kept or len(self._kept) == self._rested_after:
            return False
        in_block = self._plan.order == "blocked" and self._todo[0] == self._kept[-1].text
        overdue = monotonic() - self._rested_s > BREAK_AFTER_S
        return overdue and not in_block and self._left_s() > BREAK_S

    def _take_break(self) -> None:
        end_s = monotonic() + BREAK_S
        self._rested_s, self._rested_after = end_s, len(self._kept)
        self._ui.show(paused=True)
        while (left_s := end_s - monotonic()) > 0 and not self._ui.paused:
            text = f"Rest your eyes. The trials go on in {math.ceil(left_s)} s."
            if "resume" in self._run_once(
                "break", Scene(squares=False, title="Break", message=text)
            ):
                break
        self._ui.show(paused=False)
        raise Interrupted  # so that the instruction comes again

    def _await_no_fault(self) -> None:
        while (fault := self._inputs.fault) or self._ui.paused:
            title = "Paused" if self._ui.paused else ""
            if "redo" in self._run_once("rest", Scene(title=title, fault=fault or "")):
                self._redo_last()

    def _show_for(self, part: Part, scene: Scene, seconds: float, in_trial: bool = False) -> None:
        """Show a scene for at least one pass. A pause, a fault or a redo interrupts it."""
        end_s = monotonic() + seconds
        while True:
            if "redo" in self._run_once(part, scene, in_trial):
                if not in_trial:
                    self._redo_last()
                raise Interrupted
            if self._ui.paused or self._inputs.fault:
                raise Interrupted
            if monotonic() >= end_s:
                return

    def _redo_last(self) -> None:
        if self._kept:
            event = self._kept.pop()
            self._inputs.acquisition.retract(event)
            self._todo.appendleft(event.text)
            self._repeated += 1

    def _run_once(self, part: Part, scene: Scene, in_trial: bool = False) -> list[object]:
        """Show the scene, take one batch, update the UI, and return the operator's orders."""
        ui, inputs, done = self._ui, self._inputs, self._total - len(self._todo)
        captions = ui.captions.by_label
        self._display.show(replace(scene, done=done / self._total, captions=captions))
        frames = inputs.frames()
        batch = inputs.samples()
        inputs.report(batch)
        if in_trial:
            self._eeg.append(batch.samples[:, self._columns])
            self._flips_s += frames.time_s.tolist() if frames else []
        self._check()
        trial = f"Trial {min(done + 1, self._total)} of {self._total}."
        ui.show(
            status=inputs.fault or ("Paused." if ui.paused else scene.title or trial),
            trials=TrialProgress(
                done, self._total, self._left_s(), part, scene.cue, self._repeated
            ),
        )
        return list(ui.poll())

    def _left_s(self) -> float:
        trial_s = self._plan.cue_s + self._plan.flicker_s + self._plan.rest_s
        running = not self._ui.paused and self._began_s < monotonic() < self._began_s + trial_s
        return len(self._todo) * trial_s - (monotonic() - self._began_s if running else 0.0)


def rejection_reason(eeg: Floats, dropped_share: float) -> str | None:
    """Why to reject a trial, from its raw EEG (samples, channels) in any unit, or None."""
    if dropped_share > MAX_DROPPED:
        return f"the screen dropped {dropped_share:.0%} of its frames"
    known = np.isfinite(eeg)
    on = known.any(axis=0)  # an electrode that is off throughout is ignored
    kept = eeg[known[:, on].all(axis=1) & on.any()]
    if len(kept) < max((1 - MAX_LOST) * len(eeg), 20):
        return "the amplifier lost samples"
    parts = np.array_split(np.abs(np.nan_to_num(np.diff(kept, axis=0))), 10)
    size = np.array([np.median(part.mean(axis=0)) for part in parts])  # on most electrodes
    if size.min() == 0:
        return "most electrodes were flat or railed"
    if size.max() > ARTEFACT_RATIO * np.median(size):
        return "there was a burst of movement or muscle"
    return None
