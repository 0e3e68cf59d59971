"""Figures and labels as text, for reports, tables and the app."""

from occipita.core.text import escape, is_formula

UNITS = {"ms": "ms", "s": "s", "hz": "Hz", "mb": "MB", "db": "dB", "pct": "%"}
UNKNOWN = "\N{EN DASH}"


def figure(value: float | None, form: str) -> str:
    """`value` in the format `form`, or a dash for None."""
    return UNKNOWN if value is None else form.format(value)


def counted(count: int, noun: str) -> str:
    """Such as 1 trial or 1,200 trials."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clock(time_s: float) -> str:
    """Such as 2:05 or 1:02:05."""
    minutes, seconds = divmod(int(time_s + 1e-6), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def length(duration_s: float) -> str:
    """Such as 45 s, 2 min 5 s or 1 h 2 min."""
    minutes, seconds = divmod(round(duration_s), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min"), (0 if hours else seconds, "s")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def detail(key: str, value: object) -> tuple[str, str]:
    """A name and a value from a summary's entry: latency_ms and 1.25 give Latency and 1.25 ms."""
    stem, _, suffix = key.rpartition("_")
    name, unit = (stem, UNITS[suffix]) if stem and suffix in UNITS else (key, "")
    if value is None:
        text = UNKNOWN
    elif isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, float):
        text = f"{round(value, 3):g} {unit}"
    else:
        text = f"{value} {unit}"
    return name.replace("_", " ").capitalize(), text.strip()


def escape_formula(text: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would run, or that looks escaped."""
    return escape(text, is_formula)
