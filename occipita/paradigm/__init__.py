"""What is shown, which electrodes are read, and how a calibration runs."""

from occipita.paradigm.files import (
    load_paradigm,
    load_stored_paradigm,
    paradigm_toml,
    parse_paradigm,
    preset_names,
    preset_summary,
)
from occipita.paradigm.limits import MAINS_HZ, check_usable
from occipita.paradigm.model import (
    FLICKER,
    IDLE,
    Calibration,
    Events,
    Paradigm,
    Section,
    Square,
    Stimulus,
    Target,
    TargetMatch,
    flicker,
    too_fast,
)
from occipita.paradigm.waveform import Periodic, Waveform, describe_waveforms

__all__ = [
    "FLICKER",
    "IDLE",
    "MAINS_HZ",
    "Calibration",
    "Events",
    "Paradigm",
    "Periodic",
    "Section",
    "Square",
    "Stimulus",
    "Target",
    "TargetMatch",
    "Waveform",
    "check_usable",
    "describe_waveforms",
    "flicker",
    "load_paradigm",
    "load_stored_paradigm",
    "paradigm_toml",
    "parse_paradigm",
    "preset_names",
    "preset_summary",
    "too_fast",
]
