"""The rules that stand between a request for flicker and the screen."""

from dataclasses import dataclass, replace

from occipita.stimulus.scene import WARNING, Scene
from occipita.stimulus.status import Accepted, Escaped, Silenced, Status

SILENCE_S = 1.0
SILENCE_WITHOUT_SQUARES_S = 5.0  # words alone can do no harm, and starting up takes time

ASK = Scene(
    squares=False,
    title="Warning: flickering light",
    message=f"{WARNING}\n\nPress Enter to accept, or Escape to leave.",
)
ASK_IN_APP = Scene(squares=False, title=ASK.title, message="Accept the warning in the app.")
STOPPED = Scene(squares=False, title="Flicker stopped")
SILENT = Scene(
    squares=False, title="Flicker stopped", message="The app is not answering. Escape hides this."
)
HIDDEN = Scene(squares=False, hidden=True)


@dataclass(frozen=True)
class Order:
    """All that the parent wants, so any order can stand for earlier ones and is a heartbeat."""

    scene: Scene
    permissions: int  # how many times flicker has been allowed
    escapes: int  # how many Escapes the parent knew of when it last allowed it


class Guard:
    """No flicker before the warning is accepted, after Escape, or without a heartbeat."""

    def __init__(self, accepted: bool = False, has_keyboard: bool = True) -> None:
        self._order = Order(Scene(squares=False), 0, 0)
        self._heard_s: float | None = None
        self._accepted = accepted
        self._ask = ASK if has_keyboard else ASK_IN_APP
        self._escapes = 0
        self._silent = False
        self._dismissed = False
        self._news: list[Status] = []

    def hear(self, order: Order, now_s: float) -> None:
        self._order, self._heard_s = order, now_s
        self._accepted |= order.permissions > 0
        self._silent = self._dismissed = False

    def press_enter(self) -> None:
        if not (self._accepted or self._stopped or self._silent or self._order.scene.hidden):
            self._accepted = True
            self._news.append(Accepted())

    def press_escape(self) -> None:
        self._escapes += 1
        self._dismissed = self._silent
        self._news.append(Escaped())

    def scene(self, now_s: float) -> Scene:
        """What may be shown now. A banner stays on whatever takes its scene's place."""
        scene, banner = self._allowed(now_s), self._order.scene.banner
        return scene if scene.banner == banner or scene.hidden else replace(scene, banner=banner)

    def _allowed(self, now_s: float) -> Scene:
        wanted = self._order.scene
        patience_s = SILENCE_S if wanted.squares else SILENCE_WITHOUT_SQUARES_S
        if self._heard_s is not None and now_s - self._heard_s > patience_s and not self._silent:
            self._silent = True
            self._news.append(Silenced())
        if wanted.hidden or self._dismissed:
            return HIDDEN
        if self._silent:
            return SILENT
        if self._stopped:
            return STOPPED if wanted.squares or not wanted.title else wanted
        return wanted if self._accepted else self._ask

    def take_news(self) -> list[Status]:
        news, self._news = self._news, []
        return news

    @property
    def _stopped(self) -> bool:
        return self._escapes > self._order.escapes
