"""The needs board: a few targets reach pages of phrases, yes and no, undo and a call for help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from occipita.communication.phrasebook import Page, Phrasebook

RETRACTION = "No, I did not mean that."
RETURN_S = 30.0  # after which a sheet that has no Back gives way to home
UNDO_CALL_S = 15.0  # after which one selection, which may be a false one, cannot end a call


@dataclass(frozen=True)
class Tile:
    """What one target does for now."""

    caption: str
    action: Literal["say", "help", "query", "cancel", "open", "more", "undo", "back", "nothing"]
    page: Page | None = None


@dataclass(frozen=True)
class Utterance:
    """Something said. A call for `help` ends with the participant's `cancelled`, or `answered`."""

    time_s: float
    text: str
    kind: Literal["say", "help", "cancelled", "answered"] = "say"


@dataclass(frozen=True)
class BoardView:
    """All that a screen needs to show the board. A blank square's caption is empty."""

    title: str
    captions: dict[str, str]
    calling: bool


@dataclass(frozen=True)
class _Position:
    page: Page | None = None  # None is home
    sheet: int = 0  # of a page that does not fit the targets at once
    confirming_cancel: bool = False  # whether to cancel the call for help


HOME = _Position()
YES, NO, BLANK = Tile("Yes", "say"), Tile("No", "say"), Tile("", "nothing")
MORE, UNDO, BACK = Tile("More…", "more"), Tile("Undo", "undo"), Tile("Back", "back")
HELP, STILL_HELP = Tile("Call for help", "help"), Tile("I still need help", "help")
QUERY, CANCEL = Tile("Cancel the call…", "query"), Tile("Cancel the call", "cancel")


class Board:
    """Help is within two selections of anywhere: it is on the first sheet, and Back goes there.

    With two targets, it is on the second of two sheets. Choosing it again never ends a call.
    """

    def __init__(self, phrasebook: Phrasebook, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        self.phrasebook = phrasebook
        self.calling = False
        self._position, self._moved_s = HOME, 0.0
        self._last: tuple[_Position, Utterance] | None = None  # what Undo takes back, and its sheet

    @property
    def view(self) -> BoardView:
        """The title and the captions of the sheet that is open now."""
        position = self._position
        title = (
            "Cancel the call?"
            if position.confirming_cancel
            else position.page.title
            if position.page
            else "Home"
        )
        captions = {label: tile.caption for label, tile in self._tiles().items()}
        return BoardView(title, captions, self.calling)

    def use(self, phrasebook: Phrasebook) -> None:
        """Take edited pages, and go home. A call for help goes on."""
        if phrasebook != self.phrasebook:
            self.phrasebook, self._position, self._last = phrasebook, HOME, None

    def advance(self, time_s: float) -> None:
        """Let time pass, so that nobody has to say something just to leave a sheet."""
        no_way_back = self._position.confirming_cancel or len(self.labels) < 3
        if no_way_back and time_s - self._moved_s > RETURN_S:
            self._position = HOME

    def choose(self, label: str, time_s: float) -> Utterance | None:
        """Act on a selection, and give what it says, if anything."""
        tile, position = self._tiles().get(label, BLANK), self._position
        self._moved_s = time_s
        match tile.action:
            case "say":
                self._position, self._last = HOME, (position, Utterance(time_s, tile.caption))
                return self._last[1]
            case "help":
                return self.call(time_s)
            case "cancel":
                return self._end_call(Utterance(time_s, "I no longer need help.", "cancelled"))
            case "undo":
                return self._undo(time_s)
            case "query":
                self._position = _Position(confirming_cancel=True)
            case "open":
                self._position = _Position(tile.page)
            case "more":
                self._position = _Position(
                    position.page, (position.sheet + 1) % len(self._sheets())
                )
            case "back":
                self._position = HOME
        return None

    def call(self, time_s: float) -> Utterance:
        """Start or repeat a call for help. Only a new call can be undone."""
        said = Utterance(time_s, "Help!", "help")
        self._position, self._last = HOME, None if self.calling else (HOME, said)
        self.calling = True
        return said

    def answer(self, time_s: float) -> Utterance | None:
        """A carer has answered the call, if there is one."""
        if not self.calling:
            return None
        return self._end_call(Utterance(time_s, "Your call has been answered.", "answered"))

    def _end_call(self, said: Utterance) -> Utterance:
        self.calling = False
        if self._position.confirming_cancel:
            self._position = HOME
        if self._last and self._last[1].kind == "help":
            self._last = None
        return said

    def _undo(self, time_s: float) -> Utterance | None:
        last, self._last, self._position = self._last, None, HOME
        if last is None:
            return None
        self._position, said = last
        if said.kind == "say":
            return Utterance(time_s, RETRACTION)
        if time_s - said.time_s <= UNDO_CALL_S:
            return self._end_call(Utterance(time_s, RETRACTION, "cancelled"))
        self._position = _Position(confirming_cancel=True)
        return None

    def _tiles(self) -> dict[str, Tile]:
        if not self._position.confirming_cancel:
            return dict(zip(self.labels, self._sheets()[self._position.sheet], strict=True))
        # The square that led here keeps the call going, so a second look at it is harmless.
        at = next(sheet.index(QUERY) for sheet in self._home() if QUERY in sheet)
        tiles = dict.fromkeys(self.labels, BLANK)
        return tiles | {self.labels[at]: STILL_HELP, self.labels[at - 1]: CANCEL}

    def _sheets(self) -> list[list[Tile]]:
        if (page := self._position.page) is None:
            return self._home()
        tiles = [Tile(phrase, "say") for phrase in page.phrases]
        return self._paginate(tiles, [BACK] if len(tiles) < len(self.labels) else [MORE, BACK])

    def _home(self) -> list[list[Tile]]:
        count, call = len(self.labels), QUERY if self.calling else HELP
        if count == 1:
            return [[HELP]]
        if count == 2:
            return [[YES, Tile("No, or help…", "more")], [call, NO]]
        pages = [Tile(f"{p.title}…", "open", p) for p in self.phrasebook.pages if p.phrases]
        tiles = [YES, NO, call, *pages]
        if len(tiles) < count:
            return self._paginate(tiles, [UNDO])
        if count >= 5:
            first, rest = [*tiles[: count - 2], MORE, UNDO], tiles[count - 2 :]
        else:  # Undo gives way to help
            first, rest = [*tiles[: count - 2], call, MORE], [*tiles[count - 2 : 2], UNDO, *pages]
        return [first, *self._paginate(rest, [BACK] if len(rest) < count else [MORE, BACK])]

    def _paginate(self, tiles: list[Tile], ending: list[Tile]) -> list[list[Tile]]:
        """Sheets that fill every target, each with `ending` on its last squares."""
        room = len(self.labels) - len(ending)
        parts = [tiles[start : start + room] for start in range(0, len(tiles), room)]
        return [[*part, *[BLANK] * (room - len(part)), *ending] for part in parts]
