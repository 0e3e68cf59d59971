"""Pause by gaze, for a person who cannot reach a key."""

from typing import Literal

from occipita.paradigm import Paradigm

CONFIRM_S = 8.0


class GazePause:
    """A state machine: active → paused → confirming → active.

    Choosing the pause target stops the others' flicker. Choosing it again makes one other target
    flicker alone for CONFIRM_S, and choosing that one resumes: two false commands in a row are
    rare.
    """

    def __init__(self, paradigm: Paradigm, enabled: bool = True) -> None:
        self._labels = paradigm.labels
        self._pause = {t.label for t in paradigm.targets if enabled and t.action == "pause"}
        self.confirm = next((label for label in self._labels if label not in self._pause), None)
        self.state: Literal["active", "paused", "confirming"] = "active"
        self._asked_s = 0.0

    @property
    def lit(self) -> tuple[str, ...]:
        """The targets that flicker."""
        if self.state == "active":
            return self._labels
        wanted = self._pause if self.state == "paused" else {self.confirm}
        return tuple(label for label in self._labels if label in wanted)

    def advance(self, time_s: float) -> None:
        """Go back to paused if the confirmation has not come within CONFIRM_S."""
        if self.state == "confirming" and time_s - self._asked_s > CONFIRM_S:
            self.state = "paused"

    def passes(self, label: str, time_s: float) -> bool:
        """Take a press, and say whether it is for anything but pausing."""
        self.advance(time_s)
        if self.state == "active" and label not in self._pause:
            return True
        if label in self.lit:
            if self.state == "paused":
                self.state, self._asked_s = "confirming", time_s
            else:
                self.state = "paused" if self.state == "active" else "active"
        return False
