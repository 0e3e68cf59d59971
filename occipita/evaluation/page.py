"""The layout of every report: one HTML file that needs no network. Plain strings are escaped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from occipita import __version__

_TEMPLATES = Environment(
    loader=PackageLoader("occipita.evaluation"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class ReportTile:
    """A headline figure."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class ReportSection:
    """A card that holds a figure or a table. Two share a row unless one is `wide`."""

    title: str
    body: Markup
    caption: str = ""
    wide: bool = False


def page(
    title: str,
    subtitle: str,
    *,
    lead: str = "",
    tiles: Sequence[ReportTile] = (),
    notes: Sequence[str] = (),
    sections: Sequence[ReportSection] = (),
) -> str:
    """A whole HTML document: the heading, the lead, then tiles, notes and sections."""
    return _TEMPLATES.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        lead=lead,
        tiles=tiles,
        notes=notes,
        sections=sections,
        version=__version__,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """With no header, the rows are names and their values."""
    return draw("table", header, rows)


def draw(macro: str, *arguments: object) -> Markup:
    """Call a macro of templates/figures.html."""
    return getattr(_TEMPLATES.get_template("figures.html").module, macro)(*arguments)
