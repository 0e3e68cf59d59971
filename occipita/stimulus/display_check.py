"""Ask about the screen from any process. OpenGL stays in a child, and nothing flickers."""

from dataclasses import dataclass, replace

from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.stimulus.monitors import Monitor, find_monitors
from occipita.stimulus.presenter import Presenter
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Display
from occipita.system.child import call_in_child


@dataclass(frozen=True)
class DisplayCheck:
    """The display as measured, or why a real session would be refused on it."""

    display: Display | None
    problem: str | None


def check_display(paradigm: Paradigm, settings: PresenterSettings) -> DisplayCheck:
    """Open the presenter as a real session would, and close it. This takes a few seconds."""
    with Presenter(paradigm, replace(settings, simulated=False)) as presenter:
        presenter.allow_flicker()  # only to skip the warning: it is sent no scene
        try:
            return DisplayCheck(presenter.wait_ready(), None)
        except UserError as error:
            return DisplayCheck(None, str(error))


def list_monitors(timeout_s: float = 30.0) -> list[Monitor]:
    """The monitors in the presenter's order; none where there is no screen."""
    try:
        return call_in_child(find_monitors, timeout_s=timeout_s)
    except UserError:
        return []
