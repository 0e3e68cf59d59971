"""Where user data, caches and logs go (OCCIPITA_HOME moves them all), and how to write safely."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from platformdirs import PlatformDirs

from occipita.errors import UserError

_SYSTEM = PlatformDirs("occipita", appauthor=False)


def data_folder() -> Path:
    """Participants, profiles, sessions and settings."""
    return _chosen("data", _SYSTEM.user_data_path)


def cache_folder() -> Path:
    """What can be made again, such as source models."""
    return _chosen("cache", _SYSTEM.user_cache_path)


def log_folder() -> Path:
    return _chosen("logs", _SYSTEM.user_log_path)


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
            f"{nearest} cannot be written to ({error.strerror}). Choose another folder."
        ) from error


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """A temporary folder. On Windows, tempfile's retries without end where it may not write."""
    scratch = parent / f".draft-{os.urandom(4).hex()}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Where to write `path` so that it appears whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_in(path.parent) as scratch:
        yield scratch / path.name
        for part in list(scratch.iterdir()):  # FIF splits at 2 GB
            part.replace(path.with_name(part.name))


def _chosen(name: str, usual: Path) -> Path:
    home = os.environ.get("OCCIPITA_HOME")
    return Path(home).expanduser() / name if home else usual
