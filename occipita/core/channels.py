"""Match electrodes to a stream's or a file's labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from occipita.core.errors import UserError

SKIP = "-"  # in --channels, a column to leave out
OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
UNIT_SUFFIX = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$|[ _]([uµμmn]v|ms|us|ns|s)$", re.IGNORECASE)
PREFIX = re.compile(r"^(eeg|raw)[ ._:-]+(?=\S)")
REFERENCE = re.compile(r"\s*[-:_]\s*(ref\w*|le|avg?|car|cms|[am][12]|a1a2|m1m2)$")
SITE = re.compile(r"(fp|af[pf]?|f[fct]?[ct]?|c[cp]?p?|t[tp]?p?|pp?o?o?|oi?|[inam])(z|\d\d?h?)")
POSTERIOR = re.compile(r"(oi?|i|poo?|ppo|p|cb)(z|\d\d?h?)")
POSTERIOR_ROWS = ("o", "poo", "po", "oi", "i", "ppo", "cb", "p")  # the most useful first
TRIGGER = re.compile(
    r"(trig(ger)?s?|trg|status|sti|stim(ulus|ulation)?s?|mark(er)?s?|events?|annotations?|labels?"
    r"|class|target|condition|cue)(?![a-z])"
)
OTHER_SENSOR = re.compile(
    r"(acc(el(erometer|eration)?)?[xyz]?|gyro?(scope)?[xyz]?|mag(netometer)?[xyz]?|[xyz]$|imu"
    r"|[hv]?eog\w*|ecg|ekg|emg|ppg|gsr|eda|resp\w*|temp(erature)?|spo2|pulse|batt\w*|photo\w*|analog"
    r"|digital|other|not used|validation|impedance|counter|packe?t|package|sample|index|epoch"
    r"|time\w*|trial|block|subject|session)(?![a-z])"
)


def normalise(label: str) -> str:
    """A form in which two spellings of one electrode are equal."""
    name = _bare(label)
    return OLD_NAMES.get(name, name)


def _bare(label: str) -> str:
    name = unicodedata.normalize("NFKC", label).strip(" .\t\0'\"").lower()
    name = REFERENCE.sub("", PREFIX.sub("", UNIT_SUFFIX.sub("", name) or name))
    return " ".join(name.strip(" .").split())


def unit_in(label: str) -> str:
    """The unit at the end of a label such as `O1 (uV)` or `time_ms`, if it has one."""
    found = UNIT_SUFFIX.search(label.strip())
    return (found[1] or found[2] or "") if found else ""


def is_site(label: str) -> bool:
    """Whether this names a place in the 10-20 system or its extensions."""
    return bool(SITE.fullmatch(_bare(label)))


def is_trigger(label: str) -> bool:
    """Whether the label names a trigger, marker or status channel."""
    return bool(TRIGGER.match(_bare(label)))


def is_eeg(label: str) -> bool:
    """False for triggers, counters, motion and other sensors. An unknown name is EEG."""
    return label != SKIP and not is_trigger(label) and not OTHER_SENSOR.match(_bare(label))


def tidy(labels: Sequence[str]) -> tuple[str, ...]:
    """Sites in their usual spelling (`EEG Po3-Ref` is PO3), unless that would make two alike."""
    counts = Counter(normalise(label) for label in labels)
    return tuple(
        _bare(label).upper().replace("FP", "Fp").replace("Z", "z").replace("H", "h")
        if is_site(label) and counts[normalise(label)] == 1
        else label.strip()
        for label in labels
    )


def posterior(labels: Sequence[str]) -> list[str]:
    """The labels that lie over the back of the head, the most useful for SSVEP first."""
    found = [(POSTERIOR.fullmatch(normalise(label)), label) for label in labels]
    ranked = [(POSTERIOR_ROWS.index(site[1]), site[2] != "z", name) for site, name in found if site]
    return [name for *_, name in sorted(ranked, key=lambda entry: entry[:2])]


def find_channels(labels: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The column of each wanted electrode. One that is missing or ambiguous is a UserError."""
    found = [_columns(labels, name) for name in wanted]
    if missing := [name for name, columns in zip(wanted, found, strict=True) if not columns]:
        if back := posterior(labels):
            offer = f"Its posterior electrodes are {', '.join(tidy(back))}."
        else:
            more = ", ..." if len(labels) > 40 else ""
            offer = f"No label there names a posterior site: {', '.join(labels[:40])}{more}."
        raise UserError(
            f"The EEG has no {', '.join(missing)}. {offer} Calibrate with a paradigm whose "
            "`channels` it has or, if its labels are wrong, name its columns with --channels."
        )
    for name, columns in zip(wanted, found, strict=True):
        if len(columns) > 1:
            which = " and ".join(f"{column + 1} ({labels[column]})" for column in columns)
            raise UserError(
                f"{name} could be any of the columns {which}. Name them apart with --channels."
            )
    return [columns[0] for columns in found]


def _columns(labels: Sequence[str], name: str) -> list[int]:
    exact = [column for column, label in enumerate(labels) if label.strip() == name]
    wanted = normalise(name)
    return exact or [column for column, label in enumerate(labels) if normalise(label) == wanted]


def split_names(channels: Sequence[str]) -> tuple[str, ...]:
    """The names in --channels, from comma-separated text or from a sequence."""
    names = channels.split(",") if isinstance(channels, str) else channels
    return tuple(name.strip() for name in names)


def rename(
    labels: Sequence[str], names: Sequence[str], eeg: Sequence[bool] | None = None
) -> tuple[str, ...]:
    """Apply --channels: a name for each column, one for each EEG column, or `old=new` pairs."""
    flags = [is_eeg(label) for label in labels] if eeg is None else eeg
    eeg_columns = [column for column, flag in enumerate(flags) if flag]
    if names and all("=" in name for name in names):
        old, new = zip(*(name.rsplit("=", 1) for name in names), strict=True)
        if absent := [name for name in old if not _columns(labels, name.strip())]:
            raise UserError(
                f"--channels renames {', '.join(absent)}, but the columns are {', '.join(labels)}."
            )
        changes = dict(zip(find_channels(labels, [name.strip() for name in old]), new, strict=True))
    elif len(names) == len(labels):
        changes = dict(enumerate(names))
    elif len(names) == len(eeg_columns):
        changes = dict(zip(eeg_columns, names, strict=True))
    else:
        raise UserError(
            f"--channels gives {len(names)} names for {len(eeg_columns)} EEG columns "
            f"({', '.join(labels[column] for column in eeg_columns)}). Name each in order, with "
            f"{SKIP} for one to leave out, or rename a few as old=new."
        )
    return tuple(changes.get(column, label).strip() or SKIP for column, label in enumerate(labels))
