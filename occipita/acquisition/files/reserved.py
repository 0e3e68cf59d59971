"""Texts that a reader would take for something else. An export puts an apostrophe before them."""

from collections.abc import Callable
from dataclasses import replace

from occipita.acquisition.files.assemble import JOIN, NO_DATA
from occipita.core.recording import Recording
from occipita.core.text import is_formula, unescape


def is_reserved(text: str) -> bool:
    """Whether, as an annotation, it says that EEG is missing or that two stretches were joined."""
    bare = text.lstrip("'")
    return bare in NO_DATA or bool(JOIN.fullmatch(bare))


def is_reserved_in_bids(text: str) -> bool:
    """In a table, text may also pass for a missing value, a quoted cell or a formula."""
    bare = text.lstrip("'")
    return is_reserved(text) or bare == "n/a" or bare.startswith('"') or is_formula(text)


def as_typed(recording: Recording, is_special: Callable[[str], bool]) -> Recording:
    """The recording without the apostrophes that an export added."""
    return replace(
        recording,
        channels=tuple(unescape(label, is_special) for label in recording.channels),
        events=tuple(replace(e, text=unescape(e.text, is_special)) for e in recording.events),
    )
