"""Where user data, caches and logs go (OCCIPITA_HOME moves them all), and how to write safely."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path

from platformdirs import PlatformDirs

from occipita.core.errors import UserError

PRIVATE = 0o700  # on Windows, mkdir turns this mode into an access list
DRAFT = ".draft"  # begins the name of every temporary folder and lock
FOLDER_LOCK = f"{DRAFT}.lock"
ASIDE, UNDO = "aside", "undo"  # in a scratch folder: what brings back the state before it

_SYSTEM = PlatformDirs("occipita", appauthor=False)


def data_folder() -> Path:
    """Participants, profiles, sessions and settings."""
    return _own_folder("data", _SYSTEM.user_data_path)


def cache_folder() -> Path:
    """What can be made again, such as source models."""
    return _own_folder("cache", _SYSTEM.user_cache_path)


def log_folder() -> Path:
    """The private folder of the log file, made if it is missing."""
    return _own_folder("logs", _SYSTEM.user_log_path)


def make_private_folder(folder: Path, exist_ok: bool = True) -> None:
    """Make the folder and any missing parents, for this account alone. Others keep their mode."""
    missing = takewhile(lambda parent: not parent.exists(), folder.absolute().parents)
    for parent in reversed(list(missing)):
        parent.mkdir(PRIVATE, exist_ok=True)
    folder.mkdir(PRIVATE, exist_ok=exist_ok)


def dated_folder(parent: Path, name: str) -> Path:
    """An unused path in `parent`. Such paths sort by when they were asked for."""
    stem = f"{datetime.now():%Y-%m-%d_%H%M%S}_{name}"
    paths = (parent / (f"{stem}_{n}" if n > 1 else stem) for n in count(1))
    return next(path for path in paths if not path.exists())


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written to, without making it."""
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise UserError(f"{nearest} is not a folder. Choose another path.")
    try:
        with scratch_in(nearest):  # on Windows, os.access calls every folder writable
            pass
    except OSError as error:
        raise UserError(
            f"{nearest} cannot be written to ({error.strerror or 'access is denied'}). "
            "Choose another folder."
        ) from error


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Wait until no other process is putting its work into `folder`, and keep them out."""
    with _locked(folder / FOLDER_LOCK, timeout_s=-1):
        yield


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """A private temporary folder. If its process is killed, the next one to write here clears it.

    On Windows, tempfile's retries without end where it may not write.
    """
    clear_drafts(parent)
    scratch = parent / f"{DRAFT}-{os.urandom(4).hex()}"
    with _locked(scratch.with_name(f"{scratch.name}.lock")):
        scratch.mkdir(PRIVATE)
        try:
            yield scratch
        finally:
            _discard(scratch)


@contextmanager
def draft_of(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Where to write `path` so that it appears whole, or not at all.

    Without `overwrite`, a file that has appeared meanwhile stays, and FileExistsError is raised.
    """
    make_private_folder(path.parent)
    with scratch_in(path.parent) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new" / path.name
        # FIF splits at 2 GB. Its first part, which names the others, goes last.
        parts = sorted((scratch / "new").iterdir(), key=lambda part: part.name == path.name)
        sync_files(parts)
        with nullcontext() if overwrite else exclusive(path.parent):
            if not overwrite and any(path.with_name(part.name).exists() for part in parts):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
            for part in parts:
                part.replace(path.with_name(part.name))


def replace_folder(folder: Path, new: Path, scratch: Path) -> None:
    """Put `new` in the place of `folder`. `scratch` lies beside it, and can bring it back."""
    if folder.exists():
        (scratch / ASIDE).mkdir()
        folder.rename(scratch / ASIDE / folder.name)
    new.rename(folder)


def add_files(folder: Path, files: Mapping[Path, Path], scratch: Path) -> None:
    """Move each file to its place under `folder`, in order: all of them, or none.

    `files` maps the places, relative to `folder`, to the files. `scratch` lies in `folder`.
    """
    sync_files(files.values())
    for place in files:
        replaces = (folder / place).exists()
        record = scratch / "plan" / ("replaced" if replaces else "added") / place
        record.parent.mkdir(parents=True, exist_ok=True)
        if replaces:
            shutil.copy2(folder / place, record)
        else:
            record.touch()
    (scratch / "plan").rename(scratch / UNDO)
    for place, file in files.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        file.replace(folder / place)
    (scratch / UNDO).rename(scratch / "done")


def sync_files(paths: Iterable[Path]) -> None:
    """Put the files on the disk, so that a power cut after a rename leaves none empty."""
    for path in paths:
        with path.open("ab") as file:
            os.fsync(file.fileno())


def clear_drafts(parent: Path) -> None:
    """Undo and remove what killed processes left half done in `parent`."""
    for name in {path.stem for path in parent.glob(f"{DRAFT}-{'[0-9a-f]' * 8}*")}:
        scratch = parent / name
        with suppress(OSError), _locked(parent / f"{name}.lock"):  # its lock is held if it is alive
            # Under "old", 0.1.0 put a profile aside without its name. It may be the only copy.
            if _is_own_folder(scratch) and not (scratch / "old").exists():
                _discard(scratch)
    if (parent / FOLDER_LOCK).exists():
        with suppress(OSError), _locked(parent / FOLDER_LOCK):
            pass


def _discard(scratch: Path) -> None:
    """Put back what an unfinished `replace_folder` or `add_files` changed, and remove `scratch`."""
    parent, added, replaced = scratch.parent, scratch / UNDO / "added", scratch / UNDO / "replaced"
    for aside in (scratch / ASIDE).glob("*"):
        if not (parent / aside.name).exists():
            aside.rename(parent / aside.name)
    for record in filter(Path.is_file, sorted(replaced.rglob("*"))):
        record.replace(parent / record.relative_to(replaced))
    for record in sorted(added.rglob("*"), reverse=True):
        place = parent / record.relative_to(added)
        if record.is_file():
            place.unlink(missing_ok=True)
        elif place.is_dir() and not any(place.iterdir()):
            place.rmdir()
    shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _locked(path: Path, timeout_s: float = 0) -> Iterator[None]:
    """Hold a lock that ends with this process. Raises TimeoutError if another holds it."""
    from filelock import FileLock  # slow to import, and most commands start without it

    with FileLock(path, timeout=timeout_s):
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, filelock removes it
                path.unlink()


def _is_own_folder(path: Path) -> bool:
    """A real folder, not a link to one, that belongs to this account."""
    if path.is_symlink() or not path.is_dir():
        return False
    return sys.platform == "win32" or path.stat().st_uid == os.getuid()


def _own_folder(name: str, usual: Path) -> Path:
    """One of the product's own folders, made if need be, and closed to other accounts."""
    home = os.environ.get("OCCIPITA_HOME")
    folder = Path(home).expanduser() / name if home else usual
    with suppress(OSError):  # whatever writes there reports it
        make_private_folder(folder)
        if _is_own_folder(folder) and (mode := folder.stat().st_mode) & 0o077:
            folder.chmod(mode & PRIVATE)
    return folder
