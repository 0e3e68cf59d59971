"""The monitors as the presenter numbers them, and keeping the app clear of its window."""

from functools import cache
from math import dist

from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget

from occipita.stimulus.monitors import Monitor, find_monitors
from occipita.stimulus.placement import WIDTH_SHARE
from occipita.system.child import call_in_child


def presenter_monitors() -> list[Monitor]:
    """Qt's order is not always the presenter's, so with several monitors the presenter is asked."""
    screens = QGuiApplication.screens()
    if len(screens) > 1:
        return _ask_presenter(tuple(screen.geometry() for screen in screens))
    sizes = [screen.size() * screen.devicePixelRatio() for screen in screens]
    return [Monitor(1, size.width(), size.height()) for size in sizes]


@cache
def _ask_presenter(arrangement: tuple[QRect, ...]) -> list[Monitor]:
    """It takes a process, so it is done once for each arrangement of the monitors."""
    return call_in_child(find_monitors)


def screen_of(monitor: Monitor) -> QScreen:
    """Qt's screen for a monitor. Qt scales a screen's size, but leaves its corner in place."""
    return min(
        QGuiApplication.screens(),
        key=lambda screen: dist(
            (screen.geometry().x(), screen.geometry().y()), (monitor.x, monitor.y)
        ),
    )


def make_room(window: QWidget, number: int) -> None:
    """Move and narrow the app, if it reaches the presenter's column of that monitor."""
    monitor = next((each for each in presenter_monitors() if each.number == number), None)
    if monitor is None:
        return
    screen, frame = screen_of(monitor), window.frameGeometry()
    taken, free = screen.geometry(), screen.availableGeometry()
    taken.setLeft(taken.right() + 1 - int(taken.width() * WIDTH_SHARE))
    if not frame.intersects(taken):
        return
    free.setRight(taken.left() - 1)
    border = frame.size() - window.size()
    if window.isMaximized() or window.isFullScreen():
        window.showNormal()
        border += QSize(8, 8)  # a maximised window has a thinner frame
    window.resize(frame.size().boundedTo(free.size()) - border)
    window.move(free.topLeft())
