"""The seizure safety rules, which decide whether a requested scene may be shown."""

from dataclasses import dataclass, replace

from occipita.stimulus.scene import WARNING, Scene
from occipita.stimulus.status import Accepted, Escaped, HeartbeatLost, Status

HEARTBEAT_TIMEOUT_S = 1.0
TEXT_ONLY_TIMEOUT_S = 5.0  # words alone can do no harm, and starting up takes time

ASK = Scene(
    squares=False,
    title="Warning: flickering light",
    message=f"{WARNING}\n\nPress Enter to accept, or Escape to leave.",
)
ASK_IN_APP = Scene(squares=False, title=ASK.title, message="Accept the warning in the app.")
STOPPED = Scene(squares=False, title="Flicker stopped")
NOT_ANSWERING = Scene(
    squares=False, title="Flicker stopped", message="The app is not answering. Escape hides this."
)
HIDDEN = Scene(squares=False, hidden=True)


@dataclass(frozen=True)
class SceneRequest:
    """The parent's whole wanted state. Each replaces all earlier ones, and is a heartbeat."""

    scene: Scene
    permissions: int  # how many times flicker has been allowed
    escapes: int  # how many Escapes the parent knew of when it last allowed it


class Guard:
    """No flicker before the warning is accepted, after Escape, or without a heartbeat."""

    def __init__(self, accepted: bool = False, has_keyboard: bool = True) -> None:
        self._request = SceneRequest(Scene(squares=False), 0, 0)
        self._received_s: float | None = None
        self._accepted = accepted
        self._ask = ASK if has_keyboard else ASK_IN_APP
        self._escapes = 0
        self._timed_out = False
        self._dismissed = False
        self._statuses: list[Status] = []

    def receive(self, request: SceneRequest, now_s: float) -> None:
        """Take the parent's request as a heartbeat. A permission in it accepts the warning."""
        self._request, self._received_s = request, now_s
        self._accepted |= request.permissions > 0
        self._timed_out = self._dismissed = False

    def press_enter(self) -> None:
        """Accept the warning, if it is what the screen shows."""
        if not (self._accepted or self._stopped or self._timed_out or self._request.scene.hidden):
            self._accepted = True
            self._statuses.append(Accepted())

    def press_escape(self) -> None:
        """Stop the flicker until a permission that knows of this Escape arrives."""
        self._escapes += 1
        self._dismissed = self._timed_out
        self._statuses.append(Escaped())

    def scene(self, now_s: float) -> Scene:
        """What may be shown now. A banner stays on whatever takes its scene's place."""
        scene, banner = self._allowed(now_s), self._request.scene.banner
        return scene if scene.banner == banner or scene.hidden else replace(scene, banner=banner)

    def _allowed(self, now_s: float) -> Scene:
        wanted = self._request.scene
        timeout_s = HEARTBEAT_TIMEOUT_S if wanted.squares else TEXT_ONLY_TIMEOUT_S
        if (
            self._received_s is not None
            and now_s - self._received_s > timeout_s
            and not self._timed_out
        ):
            self._timed_out = True
            self._statuses.append(HeartbeatLost())
        if wanted.hidden or self._dismissed:
            return HIDDEN
        if self._timed_out:
            return NOT_ANSWERING
        if self._stopped:
            return STOPPED if wanted.squares or not wanted.title else wanted
        return wanted if self._accepted else self._ask

    def take_statuses(self) -> list[Status]:
        """The statuses to report since the last call, oldest first."""
        statuses, self._statuses = self._statuses, []
        return statuses

    @property
    def _stopped(self) -> bool:
        return self._escapes > self._request.escapes
