"""How a listener finds this account's decoders: by files in a folder that only it can open.

A decoder holds a lock for as long as its file is true, so one that was killed is never tried.
"""

import getpass
import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from filelock import FileLock

_new_token = partial(secrets.token_hex, 32)


@dataclass(frozen=True)
class Endpoint:
    """A decoder's port on the loopback address, and the token by which each end is known."""

    port: int
    listener_token: str = field(default_factory=_new_token, repr=False)
    decoder_token: str = field(default_factory=_new_token, repr=False)


@contextmanager
def published(endpoint: Endpoint) -> Iterator[None]:
    """Let this account's listeners find `endpoint`. OSError if it cannot be kept from others."""
    running_endpoints()  # clears away those of killed decoders
    path = _private_folder() / f"{secrets.token_hex(8)}.json"
    try:
        with _lock_of(path):
            path.write_text(json.dumps(asdict(endpoint)), encoding="ascii")
            yield
    finally:
        _remove(path)


def running_endpoints() -> list[Endpoint]:
    """Those of this account's decoders that are alive. The files of the others are removed."""
    endpoints = []
    for path in _private_folder().glob("*.json"):
        with suppress(OSError, ValueError, TypeError):  # it is being written, or removed
            if _is_locked(path):
                endpoints.append(Endpoint(**json.loads(path.read_bytes())))
            else:
                _remove(path)
    return endpoints


def _private_folder() -> Path:
    # Not one of the system's usual folders, which differ between shells (XDG_*) and between
    # Pythons (the Microsoft Store's). Several accounts may share one OCCIPITA_HOME.
    home = Path(os.environ.get("OCCIPITA_HOME") or "~/.occipita").expanduser()
    account = getpass.getuser() if sys.platform == "win32" else os.geteuid()
    folder = home / f"decoders-{account}"
    folder.mkdir(0o700, parents=True, exist_ok=True)  # Windows honours this mode too
    if sys.platform != "win32":
        if folder.stat().st_uid == account and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        if folder.stat().st_uid != account or folder.stat().st_mode & 0o077:
            raise PermissionError(
                f"other accounts can open {folder}. Delete it, or set OCCIPITA_HOME to a folder "
                "of your own, on a disk that keeps permissions"
            )
    return folder


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)


def _is_locked(path: Path) -> bool:
    try:
        with _lock_of(path):
            return False
    except TimeoutError:
        return True


def _remove(path: Path) -> None:
    for each in (path, path.with_suffix(".lock")):
        with suppress(OSError):  # on Windows, a listener may have it open
            each.unlink()
