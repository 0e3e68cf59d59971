"""Find the table in a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from occipita.acquisition.files.table import check_size
from occipita.core.channels import is_site
from occipita.core.errors import UserError

HEAD_LINES = 300
MAX_LINE = 200_000  # characters
SEPARATORS = ("\t", ";", "|", ",", " ")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
UNIT = re.compile(r"[(\[]?([uµμ\ufffdmn]?v|(micro|milli)?volts?|-)[)\]]?", re.IGNORECASE)
COMMENT = re.compile(r'[" ]*(%|//|#(?!N/A|[A-Z/0]+[!?]))')  # but not a spreadsheet's #VALUE!


@dataclass(frozen=True)
class Layout:
    """How to parse a text table. `preamble` is all the text above its first sample."""

    separator: str
    decimal: str
    first_line: int  # of the samples, from 0
    width: int
    header: tuple[str, ...]  # empty if there is none
    units: tuple[str, ...]
    preamble: str


def open_text(path: Path) -> TextIO:
    """Open as UTF-8, with or without a byte-order mark, replacing invalid bytes."""
    return path.open(encoding="utf-8-sig", errors="replace")


def find_layout(path: Path) -> Layout:
    """Infer the layout from the first `HEAD_LINES` lines. UserError if they hold no table."""
    with open_text(path) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE), ""), HEAD_LINES))
    if any("\0" in line for line in lines[:5]):
        raise UserError("It is not UTF-8 text. If it is a table, save it again as CSV UTF-8.")
    if any(len(line) == MAX_LINE for line in lines):
        raise UserError("Its lines are too long. Save it with a row for each sample.")

    for separator in SEPARATORS:
        rows = [split_line(line, separator) for line in lines]
        samples = [number for number, row in enumerate(rows) if _is_sample(row)]
        if samples and sum(len(rows[number]) > 1 for number in samples) > len(samples) / 2:
            break
    else:
        separator = ","
    if not samples:
        raise UserError("It has no rows of numbers. It should have a row for each sample.")

    width = Counter(len(rows[number]) for number in samples).most_common(1)[0][0]
    check_size(width)
    first = _first_sample(rows, samples, width)
    above = [row for row in rows[:first] if _could_head(row, width)]
    if (
        not above
        and first
        and _could_head(row := split_line(lines[first - 1].lstrip("#%/ "), separator), width)
    ):
        above = [row] if any(map(is_site, row)) else []  # NumPy writes its header as a comment
    units = above.pop() if len(above) > 1 and any(map(UNIT.fullmatch, above[-1])) else []
    header = above[-1] if above else []
    width = max(width, len(header))
    cells = [cell for row in rows[first:] for cell in row if NUMBER.fullmatch(cell)]
    commas, points = (sum(mark in cell for cell in cells) for mark in ",.")
    return Layout(
        separator,
        "," if commas > points else ".",
        first,
        width,
        (*header, *[""] * (width - len(header))) if header else (),
        (*units, *[""] * (width - len(units))),
        "".join(lines[:first]),
    )


def split_line(line: str, separator: str) -> list[str]:
    """A line's cells, unquoted and stripped. A comment has none."""
    if COMMENT.match(line):
        return []
    line = " ".join(line.split()) if separator == " " else line.rstrip("\n")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_sample(row: list[str]) -> bool:
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in row)
    return numbers > 0 and 3 * numbers >= sum(map(bool, row))


def _first_sample(rows: list[list[str]], samples: list[int], width: int) -> int:
    """The first row of numbers below the header. A title above it may hold numbers too."""
    full = [number for number in samples if len(rows[number]) >= width]
    for number in full[:20]:
        later = [row for row in rows[number + 1 : full[0] + 20] if _could_head(row, width)]
        headed = any(_could_head(row, width) for row in rows[:number])
        if headed or not later:
            while number - 1 in samples and headed:  # a short row is a row all the same
                number -= 1
            return number
    return full[0]


def _could_head(row: list[str], width: int) -> bool:
    named = sum(map(bool, row))
    return not _is_sample(row) and named > width / 2 and width - 1 <= len(row) <= width + 4
