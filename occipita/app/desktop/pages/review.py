"""Review: past sessions and profiles by participant, and a player for any recording."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStackedWidget

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import pick_path
from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.pages.player import Player
from occipita.app.desktop.parts import (
    Button,
    Choice,
    TableView,
    card,
    column,
    field,
    open_path,
    panel,
    row,
)
from occipita.app.desktop.state import AppState
from occipita.app.participants import (
    REPORT_FILE,
    Entry,
    command_line_sessions,
    list_participants,
)
from occipita.core.errors import UserError
from occipita.evaluation.wording import counted, length

if TYPE_CHECKING:
    from occipita.app.replay import Replay


class ReviewPage(AppPage):
    """Shows either a participant's sessions and profiles, or the player."""

    title = "Review"
    needs_engine = False

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.player = Player(self.new_task(), self.new_task(), banner)
        self.open_button = Button("Open a recording…", self._pick, "primary")
        self.back_button = Button("Past sessions", self._back)
        self.who = Choice()
        self.sessions = TableView("When", "Kind", "Result", wide=2, empty="No sessions yet")
        self.profiles = TableView("When", "Paradigm", wide=1, empty="No profiles yet")
        self.sessions.setAccessibleName("Sessions")
        self.profiles.setAccessibleName("Profiles")
        self.play_button = Button("Play", self._play)
        self.report_button = Button("Open the report", lambda: self._report(self._chosen_session()))
        self.folder_button = Button("Show the files", self._show_files)
        self.verdict_button = Button(
            "Open the report", lambda: self._report(self._chosen_profile())
        )
        self._sessions: list[Entry] = []
        self._profiles: list[Entry] = []

        actions = row(self.play_button, self.report_button, self.folder_button, None, gap=8)
        lists = row(
            (card("Sessions", self.sessions, actions), 2),
            (card("Profiles", self.profiles, row(self.verdict_button, None)), 1),
        )
        who = card("", row((field("Participant", self.who), 1), None, None))
        self._views = QStackedWidget()
        self._views.addWidget(panel(column(who, (lists, 1))))
        self._views.addWidget(self.player)
        self._player_actions = (
            self.back_button,
            self.player.options_button,
            self.player.export_button,
        )
        self.arrange((*self._player_actions, self.open_button), (self._views, 1))
        self.who.activated.connect(self._list)
        self.sessions.activated.connect(self._play)
        self.sessions.currentItemChanged.connect(self._offer)
        self.profiles.activated.connect(lambda: self._report(self._chosen_profile()))
        state.changed.connect(self._follow_participant)

    def open_file(
        self, path: Path, decoded: Replay | None = None, participant: str | None = None
    ) -> None:
        """Play a recording. `participant` names whose it is, for the report."""
        self._views.setCurrentWidget(self.player)
        self.player.open_file(path, self._profiles, decoded, participant)
        self.reload()

    def reload(self) -> None:
        """Show the current view's buttons and, for the lists, read the folders again."""
        path = self.player.path if self._views.currentWidget() is self.player else None
        for button in self._player_actions:
            button.setVisible(path is not None)
        self.open_button.setVisible(path is None)
        if path:
            self.hint.setText(str(Path(*path.parts[-2:])))
        else:
            self.hint.setText("Play a past session, or a recording from any other program.")
            people = [(each.name, each) for each in list_participants()]
            self.who.offer([*people, ("No one: run from the command line", None)])
            self._list()

    def _follow_participant(self) -> None:
        if participant := self.state.participant:
            self.who.choose(participant, participant.name)

    def _list(self) -> None:
        participant = self.who.value
        self._sessions = participant.sessions() if participant else command_line_sessions()
        self._profiles = participant.profiles() if participant else []
        self.sessions.fill(
            (e.day_and_time, e.kind.capitalize(), _result(e)) for e in self._sessions
        )
        self.profiles.fill((each.day_and_time, each.kind) for each in self._profiles)
        for table in (self.sessions, self.profiles):
            table.setCurrentIndex(table.model().index(0, 0))
        self._offer()

    def _chosen_session(self) -> Entry | None:
        return None if self.sessions.chosen is None else self._sessions[self.sessions.chosen]

    def _chosen_profile(self) -> Entry | None:
        return None if self.profiles.chosen is None else self._profiles[self.profiles.chosen]

    def _offer(self) -> None:
        entry = self._chosen_session()
        self.play_button.setEnabled(entry is not None)
        self.folder_button.setEnabled(entry is not None)
        self.report_button.setEnabled(bool(entry and (entry.folder / REPORT_FILE).exists()))
        self.verdict_button.setEnabled(bool(self._profiles))

    def _play(self) -> None:
        if entry := self._chosen_session():
            try:
                path = entry.recording
            except UserError:
                self.reload()  # without what has gone
                raise
            self.open_file(path, participant=self.who.value and self.who.value.name)

    def _report(self, entry: Entry | None) -> None:
        if entry:
            open_path(entry.folder / REPORT_FILE)

    def _show_files(self) -> None:
        if entry := self._chosen_session():
            open_path(entry.folder)

    def _pick(self) -> None:
        from occipita.acquisition.files.read import SUFFIXES

        patterns = " ".join(f"*{suffix}" for suffix in SUFFIXES)
        pick_path(
            self, "Open a recording", f"Recordings ({patterns});;All files (*)", self.open_file
        )

    def _back(self) -> None:
        self.player.close_file()
        self._views.setCurrentIndex(0)
        self.reload()
        self.sessions.setFocus()


def _result(entry: Entry) -> str:
    if (summary := entry.summary()) is None:
        return "Recording only"
    scored = summary.get("accuracy") or {}
    what = counted(summary["commands"], "command")
    if scored.get("trials"):
        what = f"{scored['hits']} of {scored['trials']} right"
    return f"{what} in {length(summary['duration_s'])}"
