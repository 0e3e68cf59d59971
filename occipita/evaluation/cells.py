"""Keep users' text from running as a formula when a CSV file is opened in a spreadsheet."""

from occipita.core.text import escape, is_formula


def as_text(text: str) -> str:
    """Put an apostrophe before what would be a formula, or already looks like an escaped one."""
    return escape(text, is_formula)
