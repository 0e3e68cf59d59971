"""The needs board: a few commands reach pages of phrases, yes and no, undo and a call for help."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

MAX_PHRASE = 60  # characters: more would not fit beside a square
RETRACTION = "No, I did not mean that."

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PHRASE)]


class Page(BaseModel):
    model_config = ConfigDict(frozen=True)

    title: Text
    phrases: tuple[Text, ...]


class Phrasebook(BaseModel):
    """What a carer can edit."""

    model_config = ConfigDict(frozen=True)

    pages: tuple[Page, ...] = (
        Page(title="I need", phrases=("Water", "Food", "The toilet", "To be moved", "To rest")),
        Page(
            title="I feel",
            phrases=("I am in pain", "I am cold", "I am hot", "I am tired", "I am fine"),
        ),
        Page(
            title="Talk",
            phrases=("Thank you", "Please wait", "Say that again", "Stay with me", "I love you"),
        ),
        Page(
            title="Room",
            phrases=("Lights on", "Lights off", "Open the window", "Some music", "Quiet, please"),
        ),
    )


@dataclass(frozen=True)
class Tile:
    """What one target does for now."""

    caption: str
    action: Literal["say", "help", "open", "more", "undo", "nothing"] = "say"
    page: Page | None = None


@dataclass(frozen=True)
class Utterance:
    """Something to say aloud. `no help` takes back a call for help."""

    text: str
    kind: Literal["say", "help", "no help"] = "say"


@dataclass(frozen=True)
class _Place:
    page: Page | None = None  # None is home
    sheet: int = 0  # of a page that does not fit the targets at once


YES, NO, HELP = Tile("Yes"), Tile("No"), Tile("Call for help", "help")
MORE, BLANK = Tile("More…", "more"), Tile("", "nothing")


class Board:
    """The last target always undoes the last choice. Two targets give only yes and no."""

    def __init__(self, phrasebook: Phrasebook, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        pages = [Tile(f"{page.title}…", "open", page) for page in phrasebook.pages if page.phrases]
        self._home = [YES, NO, HELP, *pages]
        self._place = _Place()
        self._history: deque[tuple[_Place, Utterance | None]] = deque(maxlen=50)

    @property
    def title(self) -> str:
        return self._place.page.title if self._place.page else "Home"

    @property
    def tiles(self) -> dict[str, Tile]:
        """Each target's label, and what it does."""
        if len(self.labels) < 3:
            return dict(zip(self.labels, (YES, NO) if self.labels[1:] else (HELP,), strict=False))
        sheets = self._sheets()
        undo = Tile("Undo" if self._place == _Place() else "Back", "undo")
        shown = [*sheets[self._place.sheet], undo]
        return dict(zip(self.labels, shown, strict=True))

    @property
    def captions(self) -> dict[str, str]:
        return {label: tile.caption for label, tile in self.tiles.items()}

    def choose(self, label: str) -> Utterance | None:
        """Act on a command."""
        tile = self.tiles.get(label, BLANK)
        if tile.action == "nothing":
            return None
        if tile.action == "undo":
            return self._undo()
        before, said = self._place, None
        if tile.action == "open":
            self._place = _Place(tile.page)
        elif tile.action == "more":
            self._place = _Place(before.page, (before.sheet + 1) % len(self._sheets()))
        else:
            said = Utterance(tile.caption) if tile.action == "say" else Utterance("Help!", "help")
            self._place = _Place()
            self._history.clear()  # only the last thing said can be taken back
        self._history.append((before, said))
        return said

    def _undo(self) -> Utterance | None:
        self._place, said = self._history.pop() if self._history else (_Place(), None)
        if said is None:
            return None
        return Utterance(RETRACTION, "no help" if said.kind == "help" else "say")

    def _sheets(self) -> list[list[Tile]]:
        """The current page, cut to fill every target but the last."""
        page, room = self._place.page, len(self.labels) - 1
        tiles = [Tile(phrase) for phrase in page.phrases] if page else self._home
        ending = [MORE] if len(tiles) > room else []
        room -= len(ending)
        parts = [tiles[start : start + room] for start in range(0, len(tiles), room)]
        return [[*part, *[BLANK] * (room - len(part)), *ending] for part in parts]
