"""Read a TOML file into a pydantic model, with messages that give the key and the fix."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from occipita.core.errors import UserError

KeyPath = tuple[str | int, ...]

MAX_BYTES = 1_000_000
MAX_PROBLEMS = 8
SYNTAX_HINTS = (
    (r"[“”‘’„]", 'Use straight quotes: ".'),
    (r"[，＝：　\xa0]", "Retype its punctuation and spaces with an English keyboard."),
    (r"^\s*\[\s*targets\s*\]", "Begin each target with [[targets]], in double brackets."),
    (r"=\s*-?\d+,\d", "Write decimals with a point, such as 9.25."),
    (r"=\s*-?\.\d", "Put a zero before the point, such as 0.4."),
    (r"=\s*-?[\d.]+\s*(?i:hz|m?s|deg|°|%)", "Write the number alone, and put any text in quotes."),
    (r"=\s*(True|False|TRUE|FALSE|yes|no)\b", "Write true or false, in lower case."),
    (r"^\s*[\w-]+\s*:", "Write key = value, with an equals sign."),
    (r"^```", "Remove the lines of backticks."),
    (r"^\s*(//|;|%)", "Begin a comment with #."),
    (r"\\", "Put text that holds a backslash in single quotes."),
    (r"=\s*\[?\s*(?!true|false)[^\W\d]", 'Put text in quotes, such as "left".'),
    (r"^\s*[\w.]+[ ,/][^=]*\S\s*=", 'Put a key that holds spaces in quotes, such as "S 1".'),
)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file. Any failure is a UserError, with a hint for a mistake in syntax."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the TOML file itself.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over the limit of 1 MB for settings. Is it a TOML file?")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Name a TOML file in that encoding.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if not text.strip():
        raise UserError(f"{path} is empty. Save it again, with its keys.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.{_syntax_help(text, error)}") from None


def validate[Model: BaseModel](
    model: type[Model], data: object, source: str, synonyms: Mapping[str, str] | None = None
) -> Model:
    """Build `model`. `synonyms` maps words that people try to the keys that they mean."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_explain(model, dict(item), synonyms or {}) for item in error.errors()]
        lines = list(dict.fromkeys(problems))[:MAX_PROBLEMS]
        joint = " " if len(lines) == 1 else "\n  "
        raise UserError(joint.join([f"{source}:", *lines])) from None


def _syntax_help(text: str, error: Exception) -> str:
    found = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(found[1]) - 1 if found else -1].strip()
    hints = [hint for pattern, hint in SYNTAX_HINTS if re.search(pattern, line)]
    if "overwrite" in str(error):
        hints = ["This key is given twice. Remove one, or add the header that is missing above it."]
    return f" The line is: {line[:100]}\n{hints[0] if hints else ''}".rstrip() if line else ""


def _explain(model: type[BaseModel], problem: dict[str, Any], synonyms: Mapping[str, str]) -> str:
    location, kind = problem["loc"], problem["type"]
    if kind == "extra_forbidden":
        return f"{_name(location)} is not a key. {_suggest(model, location, synonyms)}"
    if kind == "missing":
        return f"{_name(location)} is missing. Add it."
    if kind == "value_error":
        message = str(problem["ctx"]["error"])
        return f"{_name(location)}: {message}" if location else message
    if kind == "model_type":
        return f"{_name(location)} must be a table of keys, under a header in square brackets."
    if kind == "tuple_type" and isinstance(problem["input"], dict):
        return f"{_name(location)} is a list. Begin each entry with [[{location[-1]}]]."
    rule = re.sub(r"^\w+ should", "It should", problem["msg"]).split(", unable")[0]
    return f"{_name(location)} is {problem['input']!r:.60}. {rule.replace('tuple', 'list')}."


def _name(location: KeyPath) -> str:
    """`targets[2].hz`, counting from 1."""
    parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location]
    return f"`{''.join(parts).lstrip('.')}`"


def _keys(model: type[BaseModel], table: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every key of a model, with the table that it belongs in."""
    for key, field in model.model_fields.items():
        yield table, key
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _keys(inner, (*table, key))


def _suggest(model: type[BaseModel], location: KeyPath, synonyms: Mapping[str, str]) -> str:
    table = tuple(part for part in location[:-1] if isinstance(part, str))
    typed = str(location[-1]).lower()
    here = [key for home, key in _keys(model) if home == table]
    meant = synonyms.get(typed, typed)
    if meant in here:
        return f"Did you mean `{meant}`?"
    for home, key in _keys(model):
        if key == meant:
            where = f"in the table `{home[-1]}`" if home else "at the top, above every [header]"
            return f"Put `{key}` {where}."
    if close := get_close_matches(typed, here, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"The keys there are {', '.join(here)}."
