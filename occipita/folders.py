"""Where user data, caches and logs go. The variable OCCIPITA_HOME moves them all."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path

from platformdirs import PlatformDirs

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


def _chosen(name: str, usual: Path) -> Path:
    home = os.environ.get("OCCIPITA_HOME")
    return Path(home).expanduser() / name if home else usual
