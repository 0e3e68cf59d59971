"""Read a recording in any supported format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from occipita.acquisition.files import bids
from occipita.acquisition.files.assemble import assemble
from occipita.acquisition.files.reserved import as_typed, is_reserved, is_reserved_in_bids
from occipita.acquisition.files.table import MAX_BYTES, Options, Table, check_size, role_of
from occipita.acquisition.units import correction
from occipita.core.channels import SKIP, rename, split_names
from occipita.core.errors import UserError
from occipita.core.recording import Recording

# Each reader is imported only for its own files, since MNE and pandas take a second to start.
READERS = {
    **dict.fromkeys((".xdf", ".xdfz", ".xdf.gz"), "xdf"),
    **dict.fromkeys((".edf", ".bdf"), "edf"),
    **dict.fromkeys((".gdf", ".fif", ".fif.gz", ".vhdr", ".set"), "with_mne"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
}
SUFFIXES = tuple(READERS)
HEADER_OF = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


@dataclass(frozen=True)
class Contents:
    """A recording, with its file's format and the parts of it that were not read."""

    recording: Recording
    path: Path  # the file that was really read
    format: str
    unused: tuple[str, ...] = ()  # columns and streams that are not its EEG


def read_recording(
    path: str | Path,
    *,
    rate_hz: float | None = None,
    channels: str | Sequence[str] | None = None,
    stream: str | None = None,
) -> Recording:
    """Read a file, a session's folder or a BIDS folder. The options are the command line's."""
    return read_contents(path, rate_hz=rate_hz, channels=channels, stream=stream).recording


def read_contents(
    path: str | Path,
    *,
    rate_hz: float | None = None,
    channels: str | Sequence[str] | None = None,
    stream: str | None = None,
) -> Contents:
    """A recording, with what else there is to say about its file."""
    options = Options(rate_hz, split_names(channels or ()), stream)
    try:
        if rate_hz is not None:
            check_size(1, rate_hz=rate_hz)
        return _read(_locate(Path(path), stream), options)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except MemoryError:
        raise UserError(f"{path} does not fit in this computer's memory. Split it.") from None
    except Exception as error:  # the formats' libraries raise every kind for a damaged file
        raise UserError(
            f"{path} cannot be read: {str(error).rstrip('.') or type(error).__name__}. Check that "
            "it is whole, that its suffix is right, and that any companion files are beside it."
        ) from error


def _locate(path: Path, stream: str | None) -> Path:
    if not path.exists():
        raise UserError("There is no such file. Check its name and folder.")
    if not path.is_dir():
        return path.with_suffix(HEADER_OF.get(path.suffix.lower(), path.suffix))
    if (path / "session.xdf").is_file():
        return path / "session.xdf"
    if len(parts := trial_files(path)) > 1:
        raise UserError(f"Its trials are in {', '.join(part.name for part in parts)}. Name one.")
    return parts[0] if parts else bids.find_recording(path, stream)


def trial_files(folder: Path) -> list[Path]:
    """The files with trials that `calibrate` or `record` left there, oldest first.

    An interrupted calibration has several: calibration.xdf, calibration-2.xdf, and so on.
    """
    from occipita.acquisition.session import has_trials, is_session

    paths = sorted(folder.glob("calibration*.xdf"), key=lambda path: (len(path.name), path))
    return [path for path in paths if is_session(path) and has_trials(path)]


def _read(path: Path, options: Options) -> Contents:
    reader = next((READERS[end] for end in READERS if path.name.lower().endswith(end)), None)
    if reader is None:
        raise UserError(f"Its suffix is none of {' '.join(SUFFIXES)}. Save it as one of those.")
    size = path.stat().st_size
    if not size:
        raise UserError("The file is empty. Look for another copy.")
    if reader == "xdf" and (session := _read_session(path, options)):
        return Contents(session, path, "occipita session")
    if size > MAX_BYTES:
        raise UserError(f"It is over the limit of {MAX_BYTES / 1e9:g} GB. Split it.")

    table: Table = import_module(f"{__package__}.{reader}").read(path, options)
    is_bids = bids.apply_sidecars(table, path)
    if options.channels and reader != "text":  # which needs the names to parse its columns
        _rename(table, options.channels)
    others = [c.label for c in table.columns if c.role != "eeg" and c.label not in ("", SKIP)]
    recording = assemble(table, options.rate_hz)
    if reader in ("edf", "with_mne"):  # the formats of an export
        recording = as_typed(recording, is_reserved_in_bids if is_bids else is_reserved)
    return Contents(recording, path, table.format, (*others, *table.unused))


def _read_session(path: Path, options: Options) -> Recording | None:
    from occipita.acquisition.session import is_session, read_session

    if not is_session(path):
        return None
    session = read_session(path)
    if options.rate_hz not in (None, session.rate_hz):
        raise UserError(f"It was recorded at {session.rate_hz:g} Hz. Leave out --rate.")
    if options.channels:
        session = replace(session, channels=rename(session.channels, options.channels))
    if session.paradigm is None:  # lost to damage, so it goes on as any other file, in microvolts
        signals = [at for at, label in enumerate(session.channels) if role_of(label) == "eeg"]
        session.eeg[:, signals] *= correction(session.eeg[:, signals], session.rate_hz)
    return session


def _rename(table: Table, names: tuple[str, ...]) -> None:
    labels = [column.label for column in table.columns]
    renamed = rename(labels, names, [column.role == "eeg" for column in table.columns])
    table.columns = [
        column if name == column.label else replace(column, label=name, role=role_of(name))
        for column, name in zip(table.columns, renamed, strict=True)
    ]
