import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication

from occipita.app.desktop.dialogs import Dialog
from occipita.app.desktop.window import MainWindow
from occipita.app.participants import Setup, simulated_participant

STORED = Path(__file__).parents[2] / "formats" / "0.1.0" / "participant"


class Operator:
    """Uses the app as a person would: only what is on show, and only once it can be used."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.windows = []

    def open(self):
        self.window = MainWindow()
        self.windows.append(self.window)
        self.window.resize(1366, 728)
        self.window.show()
        return self.window

    def wait(self, condition, timeout_s=120):
        try:
            self.qtbot.waitUntil(lambda: bool(condition()), timeout=timeout_s * 1000)
        except self.qtbot.TimeoutError:
            view = self.window.state.snapshot
            pytest.fail(f"gave up: {view.phase}, {view.status!r}, {self.window.banner.text!r}")

    def click(self, button):
        self.wait(lambda: button.isVisible() and button.isEnabled() and not button.size().isEmpty())
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def go(self, title):
        self.click(self.window.sidebar.steps[title])

    def pick(self, choice, value):
        choice.choose(value)
        assert choice.value == value
        choice.activated.emit(choice.currentIndex())

    def dialogs(self):
        return [each for each in self.window.findChildren(Dialog) if each.isVisible()]

    def dialog(self, title):
        self.wait(self.dialogs)
        (dialog,) = self.dialogs()
        assert title in dialog.title.text()
        return dialog

    def leave(self):
        while self.windows:
            self.window = self.windows.pop()
            self.window.leave()
            self.wait(lambda: not self.window.isVisible())
            self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def operator(qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path / "a home 家"))
    operator = Operator(qtbot)
    yield operator
    operator.leave()


@pytest.fixture
def no_search(monkeypatch):
    """Connect finds no streams, without starting a process to look."""
    monkeypatch.setattr("occipita.app.desktop.pages.amplifier.search", lambda lab_network: [])


@pytest.fixture
def window(operator, no_search):
    return operator.open()


@pytest.fixture
def stored(operator):
    """The simulated participant, with a profile and a test from an earlier day."""
    person = simulated_participant()
    shutil.copytree(STORED, person.folder)
    for folder in person.folder.glob("*/*/"):
        folder.rename(folder.with_name(f"2020{folder.name[4:]}"))
    profile = person.profiles()[0].folder.name
    person.save_setup(Setup(amplifier="simulated", profile=profile, budget_per_min=0.2))
    return person
