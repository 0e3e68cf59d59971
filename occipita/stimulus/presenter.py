"""The handle by which another process runs the presenter."""

import time
import uuid
from dataclasses import replace
from typing import Self

from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.stimulus.guard import SceneRequest
from occipita.stimulus.loop import present
from occipita.stimulus.scene import Scene
from occipita.stimulus.settings import PresenterSettings, require_psychopy
from occipita.stimulus.status import (
    Accepted,
    Display,
    Dropped,
    Escaped,
    Failed,
    Ready,
    Status,
    Visibility,
)
from occipita.system.child import Child

HEARTBEAT_S = 0.1
ENDED = "The presenter's window has closed unexpectedly. Run `occipita check`, and start again."
TOO_SLOW = "The presenter's window did not open in time. Run `occipita check`, and start again."


class Presenter:
    """Starts the presenter's process. No method but `wait_ready` and `close` waits for it."""

    def __init__(self, paradigm: Paradigm, settings: PresenterSettings) -> None:
        if settings.window != "none":
            require_psychopy()
        self.source_id = f"occipita-presenter-{uuid.uuid4().hex}"
        self.display: Display | None = None
        self.visible = True
        self.may_flicker = settings.window == "none"
        self.dropped = 0
        self._failure: str | None = None
        self._escapes = 0
        self._statuses: list[Status] = []
        self._request = SceneRequest(Scene(squares=False), permissions=0, escapes=0)
        self._sent_s = 0.0
        self._child = Child(present, paradigm, settings, self.source_id)
        self.pid = self._child.pid

    def show(self, scene: Scene) -> None:
        """Show this from the next frame on."""
        if scene != self._request.scene:
            self._send(replace(self._request, scene=scene))

    def allow_flicker(self) -> None:
        """The person has accepted the warning, or wants to go on after an Escape already polled."""
        self.may_flicker = True
        self._send(SceneRequest(self._request.scene, self._request.permissions + 1, self._escapes))

    def poll(self) -> list[Status]:
        """The statuses since the last call. Without a call for a second, the screen blanks."""
        self._exchange(0.0)
        statuses, self._statuses = self._statuses, []
        self._escapes += statuses.count(Escaped())
        return statuses

    def wait_ready(self, timeout_s: float = 60.0) -> Display:
        """Wait until the window and the streams are open."""
        deadline_s = time.monotonic() + timeout_s
        while self.display is None:
            if self._failure or time.monotonic() > deadline_s:
                raise UserError(self._failure or TOO_SLOW)
            self._exchange(HEARTBEAT_S)
        return self.display

    def close(self) -> None:
        """End the presenter's process, which closes its window and its streams."""
        self._failure = self._failure or ENDED
        self._child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, request: SceneRequest) -> None:
        self._request, self._sent_s = request, time.monotonic()
        self._child.send(request)

    def _exchange(self, timeout_s: float) -> None:
        if time.monotonic() - self._sent_s >= HEARTBEAT_S:
            self._send(self._request)
        for status in self._child.receive(timeout_s):
            self._note(status)
        if not self._child.alive and self._failure is None:
            self._note(Failed(ENDED))

    def _note(self, status: Status) -> None:
        self._statuses.append(status)
        match status:
            case Ready(display):
                self.display = display
            case Accepted() | Escaped():
                self.may_flicker = isinstance(status, Accepted)
            case Dropped(_, frames):
                self.dropped += frames
            case Visibility(visible):
                self.visible = visible
            case Failed(message):
                self._failure, self.visible = message, False
