"""Keep users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

_FORMULA = re.compile(r"'*\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def as_text(text: str) -> str:
    """Put an apostrophe before what would be a formula. A lone sign or a number is none.

    Text that already looks escaped gets one more, so no two texts give the same cell.
    """
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
