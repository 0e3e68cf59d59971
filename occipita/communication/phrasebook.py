"""The needs board's pages, as a participant's board.json holds them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

MAX_PHRASE = 60  # characters: more would not fit beside a square

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PHRASE)]


class Page(BaseModel):
    """Phrases that one square on the board opens."""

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
