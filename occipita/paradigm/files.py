"""Read and write a paradigm as TOML, and find the presets."""

from pathlib import Path

import tomli_w

from occipita.core.errors import UserError
from occipita.core.toml_file import read_toml, validate
from occipita.paradigm.limits import check_usable
from occipita.paradigm.model import Paradigm

PRESETS = Path(__file__).parent / "presets"
# Keys that users try, and the key that the error message suggests for each.
SYNONYMS = {
    **dict.fromkeys(("f", "freq", "frequency", "freq_hz", "frequency_hz"), "hz"),
    **dict.fromkeys(("frequencies", "freqs", "target"), "targets"),
    **dict.fromkeys(("electrodes", "picks"), "channels"),
    **dict.fromkeys(("refresh", "refresh_rate", "fps"), "refresh_hz"),
    **dict.fromkeys(("length", "length_s"), "duration_s"),
    **dict.fromkeys(("text", "icon"), "caption"),
    **dict.fromkeys(("map", "mapping", "codes"), "labels"),
    "name": "label",
    "trials": "trials_per_class",
}


def preset_names() -> list[str]:
    """The names of the shipped presets, the default first."""
    names = [path.stem for path in PRESETS.glob("*.toml")]
    return sorted(names, key=lambda name: (name != "default", name))


def preset_summary(name: str) -> str:
    """A preset's first line, which says what it is for."""
    return (PRESETS / f"{name}.toml").read_text(encoding="utf-8").splitlines()[0].lstrip("# ")


def load_paradigm(name: str | Path = "default") -> Paradigm:
    """Read a TOML file, or a preset by its name, for new work."""
    paradigm = load_stored_paradigm(name)
    check_usable(paradigm, str(name))
    return paradigm


def load_stored_paradigm(name: str | Path) -> Paradigm:
    """Read the paradigm of something already recorded, which `check_usable` need not allow."""
    path = PRESETS / f"{name}.toml" if str(name) in preset_names() else Path(name)
    if not path.exists():
        raise UserError(
            f"There is no paradigm file or preset named {name}. "
            f"The presets are {', '.join(preset_names())}."
        )
    return validate(Paradigm, read_toml(path), str(name), SYNONYMS)


def parse_paradigm(data: object, source: str = "The paradigm") -> Paradigm:
    """Validate a paradigm's keys, for new work. `source` begins any message."""
    paradigm = validate(Paradigm, data, source, SYNONYMS)
    check_usable(paradigm, source)
    return paradigm


def paradigm_toml(paradigm: Paradigm) -> str:
    """TOML with every value spelt out, which loads as the same paradigm."""
    return tomli_w.dumps(paradigm.model_dump(mode="json", exclude_none=True))
