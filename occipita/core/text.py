"""Keep users' text as text in formats that give some of it a meaning, or cannot hold it."""

import re
from collections.abc import Callable

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_FORMULA = re.compile(r"'*\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run it, apostrophes aside. A lone sign or a number is none."""
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def escape(text: str, is_special: Callable[[str], bool]) -> str:
    """Put an apostrophe before special text.

    `is_special` must overlook leading apostrophes, so that no two texts give the same result.
    """
    return f"'{text}" if is_special(text) else text


def unescape(text: str, is_special: Callable[[str], bool]) -> str:
    """The text that `escape` was given."""
    return text[1:] if text.startswith("'") and is_special(text[1:]) else text
