"""The app among monitors, the presenter's window and folders that change."""

import shutil
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, QRect, QSize
from PySide6.QtWidgets import QApplication

from occipita.app.desktop import monitors
from occipita.app.desktop.main import showing_errors
from occipita.app.engine.messages import Settings, Snapshot
from occipita.paradigm import Paradigm
from occipita.stimulus.monitors import Monitor
from occipita.stimulus.placement import place_window
from occipita.system.progress import TimeLeft


def use_screens(monkeypatch, *rectangles):
    screens = [
        SimpleNamespace(
            geometry=lambda each=each: QRect(each),
            availableGeometry=lambda each=each: QRect(each),
            size=each.size,
            devicePixelRatio=lambda: 1,
        )
        for each in rectangles
    ]
    monkeypatch.setattr(monitors, "QGuiApplication", SimpleNamespace(screens=lambda: screens))
    return screens


def test_monitors_have_the_presenters_numbers(window, monkeypatch):
    page = window.connect_page
    laptop, _ = use_screens(monkeypatch, QRect(0, 0, 1280, 720), QRect(-2560, 0, 2560, 1440))
    found = [Monitor(1, 2560, 1440, -2560, 0), Monitor(2, 1920, 1080, 0, 0)]  # unscaled, reordered
    monkeypatch.setattr(monitors, "call_in_child", lambda function: found)
    monkeypatch.setattr(page, "screen", lambda: laptop)
    page.monitor.offer([])
    page.reload()
    texts = [page.monitor.itemText(index) for index in range(2)]
    assert texts == ["1: 2560 × 1440", "2: 1920 × 1080, this one"]
    assert page.monitor.value == 1


@pytest.mark.parametrize("kind", ["windowed", "compact"])
@pytest.mark.parametrize("size", [(1280, 720), (1366, 768), (1920, 1080)])
def test_the_app_stands_clear_of_the_presenter(window, monkeypatch, kind, size):
    use_screens(monkeypatch, QRect(0, 0, *size))
    window.resize(QSize(*size))
    with monkeypatch.context() as patch:
        engine = SimpleNamespace(settings=Settings(Paradigm(), window=kind))
        patch.setattr(window.state, "engine", engine)
        window.state.connected.emit()
    assert not window.frameGeometry().intersects(QRect(*place_window(kind, size)))


def test_an_app_that_is_placed_late_moves_when_the_trials_start(window, monkeypatch):
    size = (1920, 1080)
    use_screens(monkeypatch, QRect(0, 0, *size))
    window.move(700, 300)
    with monkeypatch.context() as patch:
        engine = SimpleNamespace(settings=Settings(Paradigm(), window="windowed"))
        patch.setattr(window.state, "engine", engine)
        patch.setattr(window.state, "snapshot", Snapshot(phase="starting"))
        window._ticked()
    assert not window.frameGeometry().intersects(QRect(*place_window("windowed", size)))


def test_connects_counts_follow_the_folders(operator, stored, window):
    history = window.connect_page.history
    assert "1 profile and 1 session" in history.text()
    operator.go("Review")
    shutil.rmtree(stored.folder / "sessions")
    operator.go("Connect")
    assert "1 profile and 0 sessions" in history.text()
    shutil.rmtree(stored.folder / "profiles")
    QApplication.sendEvent(window, QEvent(QEvent.Type.WindowActivate))
    assert "0 profiles" in history.text()


def test_playing_what_was_deleted_says_so(operator, stored, window):
    operator.go("Review")
    shutil.rmtree(stored.folder)
    with showing_errors(window):
        for button in (window.review.verdict_button, window.review.play_button):
            window.banner.dismiss()
            operator.click(button)
            assert "moved or deleted" in window.banner.text
    assert window.review.sessions.topLevelItemCount() == 0


def test_the_time_left_follows_this_machines_pace():
    usual_s, estimate = {"first": 40.0, "second": 60.0}, TimeLeft()
    assert estimate.seconds(usual_s, {}, now_s=7.0) == 100
    slow_s = estimate.seconds(usual_s, {"first": 1.0, "other": 1.0, "second": 0.5}, now_s=217.0)
    assert slow_s == pytest.approx(90, rel=0.05)
