"""Questions and small editors. None blocks, so the app keeps polling the engine."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QWidget,
)

from occipita.app.desktop.parts import Button, Choice, Item, Label, column, field, row, scrolling
from occipita.app.engine.messages import Question
from occipita.communication.phrasebook import MAX_PHRASE, Page, Phrasebook
from occipita.core.channels import SKIP, normalise
from occipita.core.errors import UserError

# A title, and the words on the button that says yes.
QUESTIONS = {
    "flicker": ("Seizure warning", "I accept: show the flicker"),
    "wifi": ("The iRecorder takes over the Wi-Fi", "Connect"),
    "stream": ("Choose the amplifier", "Connect"),
    "channels": ("Some electrodes are missing", "Use these electrodes"),
    "profile": ("This profile was made with another set-up", "Use it anyway"),
    "sound": ("There is no sound", "Start without sound"),
}


class Dialog(QDialog):
    """`then` is called on a yes. If it raises UserError, the dialog says why and stays."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        yes: str,
        then: Callable[[], object],
        *body: Item,
        no: str = "Cancel",
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Occipita")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self.title = Label(title, "title", wrap=True)
        self.problem = Label(wrap=True)
        self.problem.hide()
        self.yes, self.no = Button(yes, self._agree, "primary"), Button(no, self.reject)
        self._then = then
        layout = column(self.title, *body, self.problem, row(None, self.no, self.yes), gap=16)
        layout.setContentsMargins(24, 20, 24, 20)
        self.setLayout(layout)
        self.open()

    def _agree(self) -> None:
        try:
            self._then()
        except UserError as error:
            self.problem.say(str(error), "bad")
            self.problem.show()
        else:
            self.accept()


def confirm(
    parent: QWidget, title: str, text: str, yes: str, then: Callable[[], object], no: str = "Cancel"
) -> Dialog:
    """Ask a yes-or-no question. The focus starts on no, so a stray Enter agrees to nothing."""
    dialog = Dialog(parent, title, yes, then, Label(text, wrap=True), no=no)
    dialog.no.setFocus()
    return dialog


def ask(parent: QWidget, question: Question, answer: Callable[[str | None], object]) -> Dialog:
    """Show the engine's question, and call `answer` with the option chosen, or None for no."""
    title, yes = QUESTIONS[question.kind]
    if len(question.options) == 1:
        dialog = confirm(parent, title, question.text, yes, lambda: answer(question.options[0]))
    else:
        choice = Choice((option, option) for option in question.options)
        text = Label(question.text, wrap=True)
        dialog = Dialog(parent, title, yes, lambda: answer(choice.value), text, choice)
    dialog.rejected.connect(lambda: answer(None))
    return dialog


def pick_path(
    parent: QWidget, title: str, kinds: str | None, then: Callable[[Path], object]
) -> None:
    """Ask for a file of these `kinds` or, with None, for a folder."""
    dialog = QFileDialog(parent, title, filter=kinds or "")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(dialog.FileMode.ExistingFile if kinds else dialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()


class ChannelDialog(Dialog):
    """Name the electrode on each of a stream's channels."""

    def __init__(
        self,
        parent: QWidget,
        labels: Sequence[str],
        wanted: Sequence[str],
        then: Callable[[tuple[str, ...]], object],
    ) -> None:
        self.choices: list[Choice] = []
        grid = QGridLayout()
        for index, label in enumerate(labels):
            choice = Choice((name, name) for name in dict.fromkeys([label, *wanted]))
            choice.setEditable(True)
            grid.addLayout(field(f"Channel {index + 1}", choice), *divmod(index, 4))
            self.choices.append(choice)

        def agree() -> None:
            names = tuple(choice.currentText().strip() for choice in self.choices)
            if not all(names):
                raise UserError("Give every channel a name.")
            sites = [normalise(name) for name in names if name != SKIP]
            if twice := [name for name in names if sites.count(normalise(name)) > 1]:
                raise UserError(f"{twice[0]} is named twice. Give each channel its own name.")
            then(names)

        text = f"Pick or type the electrode that is plugged into each. Wanted: {', '.join(wanted)}."
        area = scrolling(grid)
        area.setMinimumSize(590, 58 * min(grid.rowCount(), 6))
        body = Label(text, wrap=True), (area, 1)
        super().__init__(parent, "Map the channels", "Use these names", agree, *body)


class PhrasebookDialog(Dialog):
    """Edit the needs board's pages."""

    def __init__(
        self, parent: QWidget, phrasebook: Phrasebook, then: Callable[[Phrasebook], object]
    ) -> None:
        self._drafts = [(page.title, "\n".join(page.phrases)) for page in phrasebook.pages]
        self.pages = QListWidget()
        self.pages.setMaximumWidth(190)
        self.pages.setAccessibleName("Pages")
        self.page_title = QLineEdit(maxLength=MAX_PHRASE)
        self.phrases = QPlainTextEdit(tabChangesFocus=True)
        self.phrases.setMinimumHeight(190)
        self.add_button = Button("Add", self._add)
        self.remove_button = Button("Remove", self._remove)
        body = row(
            column(self.pages, row(self.add_button, self.remove_button, gap=8)),
            (column(field("Title", self.page_title), field("One phrase a line", self.phrases)), 1),
        )
        super().__init__(parent, "Edit the pages", "Save", lambda: then(self._phrasebook()), body)
        self.pages.addItems([title for title, _ in self._drafts])
        self.pages.currentRowChanged.connect(self._show_page)
        self.page_title.textEdited.connect(self._keep)
        self.phrases.textChanged.connect(self._keep)
        self.pages.setCurrentRow(0)
        self._show_page()

    def _show_page(self) -> None:
        index = self.pages.currentRow()
        title, phrases = self._drafts[index] if index >= 0 else ("", "")
        self.page_title.setText(title)
        self.phrases.setPlainText(phrases)
        for widget in (self.page_title, self.phrases, self.remove_button):
            widget.setEnabled(index >= 0)

    def _keep(self) -> None:
        if (index := self.pages.currentRow()) >= 0:
            self._drafts[index] = self.page_title.text(), self.phrases.toPlainText()
            self.pages.item(index).setText(self.page_title.text())

    def _add(self) -> None:
        self._drafts.append(("New page", ""))
        self.pages.addItem("New page")
        self.pages.setCurrentRow(len(self._drafts) - 1)
        self.page_title.setFocus()
        self.page_title.selectAll()

    def _remove(self) -> None:
        index = self.pages.currentRow()
        self.pages.setCurrentRow(-1)
        self.pages.takeItem(index)
        del self._drafts[index]
        self.pages.setCurrentRow(min(index, len(self._drafts) - 1))

    def _phrasebook(self) -> Phrasebook:
        pages = []
        for title, text in self._drafts:
            phrases = tuple(line.strip() for line in text.splitlines() if line.strip())
            if not title.strip():
                raise UserError("Give every page a title.")
            if long := [phrase for phrase in phrases if len(phrase) > MAX_PHRASE]:
                raise UserError(f'Shorten "{long[0][:30]}…" to {MAX_PHRASE} characters.')
            pages.append(Page(title=title, phrases=phrases))
        return Phrasebook(pages=tuple(pages))
