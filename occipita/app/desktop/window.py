"""The main window: it moves between screens, asks the engine's questions, and closes safely."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QCloseEvent, QIcon, QKeyEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from occipita.app.desktop.banner import Banner, BannerHost
from occipita.app.desktop.dialogs import Dialog, ask, confirm
from occipita.app.desktop.monitors import make_room
from occipita.app.desktop.pages.calibrate import CalibratePage
from occipita.app.desktop.pages.check import CheckPage
from occipita.app.desktop.pages.connect import ConnectPage
from occipita.app.desktop.pages.control import ControlPage
from occipita.app.desktop.pages.needs import NeedsPage
from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.pages.review import ReviewPage
from occipita.app.desktop.pages.test import TestPage
from occipita.app.desktop.parts import is_stray_input, open_path, panel, row
from occipita.app.desktop.sidebar import Sidebar
from occipita.app.desktop.state import AppState
from occipita.app.desktop.tasks import BackgroundTask
from occipita.app.desktop.theme import STYLE_FOLDER, apply_theme
from occipita.app.engine.messages import Answer, Closed, Finished, Notice, Question
from occipita.app.participants import REPORT_FILE

USUAL_SIZE = QSize(1366, 728)
PAGE_OF = {"calibration": "Calibrate", "control": "Control", "test": "Test"}


class MainWindow(QMainWindow):
    """The sidebar, the pages and the banner, which all share one `AppState`."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Occipita")
        self.setWindowIcon(QIcon(str(STYLE_FOLDER / "icon.svg")))
        apply_theme(self)
        self.state = state = AppState(self)
        self.banner = banner = Banner()
        self.connect_page = ConnectPage(state, banner)
        self.check = CheckPage(state, banner)
        self.calibrate = CalibratePage(state, banner)
        self.control = ControlPage(state, banner)
        self.test = TestPage(state, banner)
        self.needs = NeedsPage(state, banner)
        self.review = ReviewPage(state, banner)
        live = (self.check, self.calibrate, self.control, self.test)
        pages: tuple[AppPage, ...] = (self.connect_page, *live, self.review, self.needs)
        self._pages = {page.title: page for page in pages}
        self.sidebar = Sidebar(state, pages)
        self._stack = QStackedWidget()
        for page in pages:
            self._stack.addWidget(page)
            page.go.connect(self.go)
        body = BannerHost(self._stack, banner)
        self.setCentralWidget(panel(row(self.sidebar, (body, 1), gap=0)))
        self.resize(USUAL_SIZE.boundedTo(self.screen().availableSize() - QSize(0, 32)))
        self.setMinimumSize(840, 600)

        self._question: Question | None = None
        self._question_dialog: Dialog | None = None
        self._activity: str | None = None
        self._had_screen, self._could_start = True, False
        self._outage = ""  # the alarm's text, if a fault that may pass raised it
        self._phase = ""  # the engine's, at the last tick
        self._in_control = False  # the current session has begun decoding
        self.leaving = False
        self.connect_page.repeated.connect(self.check.refresh_when_good)
        state.connected.connect(self._make_room)
        state.ticked.connect(self._ticked)
        state.began.connect(self._began)
        state.reported.connect(self._reported)
        state.changed.connect(self._changed)
        app = QApplication.instance()
        assert app
        app.installEventFilter(self)
        self.go("Connect")

    @property
    def page(self) -> AppPage:
        """The page that is showing."""
        page = self._stack.currentWidget()
        assert isinstance(page, AppPage)
        return page

    def go(self, title: str) -> None:
        """Show the page `title`, and focus its main action."""
        self._stack.setCurrentWidget(self._pages[title])
        self.sidebar.mark(title)
        self.page.take_focus()

    def leave(self) -> None:
        """Close without asking, once the current session has been saved."""
        self.leaving = True
        self.close()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Escape stops the flicker even when a dialog or a list has the keyboard."""
        if is_stray_input(watched, event):
            event.ignore()  # so that a wheel still scrolls what is round the input
            return True
        key = event.key() if isinstance(event, QKeyEvent) else None
        if key == Qt.Key.Key_Escape and event.type() == QEvent.Type.KeyPress:
            self.state.stop_flicker()
        return False

    def showEvent(self, event: QEvent) -> None:
        """Focus the page's main action, which cannot be done while it is hidden."""
        self.page.take_focus()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Ask first during a session, and stay open until the engine has saved and ended."""
        state = self.state
        if state.activity and not self.leaving:
            event.ignore()
            text = "It will be stopped, and everything recorded so far will be saved."
            title = f"Close in the middle of the {state.activity}?"
            confirm(self, title, text, "Save and close", self.leave, no="Go on")
        elif state.engine:
            event.ignore()
            self.leaving = True
            self.banner.dismiss()
            self.banner.tell("Saving and closing…")
            self._stack.setEnabled(False)
            state.close(then=self.close)
        else:
            self.banner.dismiss()
            self.banner.end_call()
            for task in self.findChildren(BackgroundTask):
                task.cancel()
            app = QApplication.instance()
            assert app
            app.removeEventFilter(self)

    def _ticked(self) -> None:
        if self.state.snapshot.phase != self._phase:
            self._phase = self.state.snapshot.phase
            self._make_room()  # the window manager may have placed the app since it connected
        view = self.state.snapshot
        if view.question != self._question:
            if dialog := self._question_dialog:  # answered elsewhere, such as in the presenter
                self._question_dialog = None
                dialog.accept()
            self._question = view.question
            if view.question:
                self._question_dialog = ask(self, view.question, self._answer)
        self._in_control |= view.decoding is not None
        recovered = view.decoding and not view.decoding.suspended
        if self._outage and recovered and self.banner.message.text() == self._outage:
            self._outage = ""
            self.banner.dismiss()
            self.banner.tell("A fault has passed. Commands are being sent again.", "warn")
        if self.state.can_start and not self._could_start and self.page.needs_engine:
            self.page.take_focus()
        self._could_start = self.state.can_start
        has_screen = view.paused or view.phase not in ("calibrating", "control")
        if has_screen and not self._had_screen:  # the presenter has just given it back
            self.raise_()
            self.activateWindow()
        self._had_screen = has_screen

    def _answer(self, choice: str | None) -> None:
        self._question_dialog = None
        self.state.send(Answer(choice))

    def _make_room(self) -> None:
        """On connecting, so that nothing moves at Start unless the app has been put in the way."""
        engine = self.state.engine
        if engine and not engine.settings.headless and engine.settings.window != "full":
            make_room(self, engine.settings.screen)

    def _began(self, activity: str) -> None:
        self._make_room()
        self._in_control = False
        self.banner.dismiss()
        if not (activity == "control" and self.page is self.needs):
            self.go(PAGE_OF[activity])

    def _changed(self) -> None:
        if self.state.engine is None and self.page.needs_engine and not self.leaving:
            self.go("Connect")
        elif self.state.activity != self._activity:  # the screen's buttons have been swapped
            self._activity = self.state.activity
            self.page.take_focus()

    def _reported(self, event: object) -> None:
        banner = self.banner
        match event:
            case Notice(text, "alarm"):
                banner.raise_alarm(text, sounded=True)
                decoding = self.state.snapshot.decoding
                self._outage = text if decoding and decoding.suspended else ""
            case Notice(text, level):
                banner.tell(text, "warn" if level == "warning" else "accent")
            case Finished("failed", text) | Closed(str(text)):
                cut_off = self.state.activity == "control" and self._in_control
                if cut_off and not banner.alarm.ringing:  # an error in setting up rings nothing
                    banner.raise_alarm(text)
                else:
                    banner.fail(text)
            case Finished(summary=dict()) if self.page is self.test:
                pass  # that screen says so itself
            case Finished(summary=dict(), folder=folder) if folder:
                offer = "Open the report", lambda: open_path(folder / REPORT_FILE)
                banner.tell(f"The {self.state.activity} session is saved.", offer=offer)
            case Finished("cancelled", folder=folder):
                banner.tell("Cancelled. What was recorded is kept." if folder else "Cancelled.")
            case Finished(text=text, verdict=None):
                banner.tell(text)
