"""Finished work, kept under a digest of all that it depends on. Nothing is pickled."""

import json
import zipfile
from collections.abc import Callable
from fnmatch import fnmatch
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic_core import to_json

import occipita
from occipita.system.folders import draft_of, make_private_folder

# Code that cannot change a fold's result.
NOT_IN_DIGEST = (
    "app/*",
    "stimulus/*",
    "evaluation/study/analyses.py",
    "evaluation/study/plots.py",
    "evaluation/study/report.py",
    "evaluation/study/tables.py",
)


def digest(*parts: object) -> str:
    """A cache key: 32 hex digits of the SHA-256 of the parts as JSON."""
    return sha256(to_json(parts)).hexdigest()[:32]


@cache
def code_digest() -> str:
    """A digest of the package's code and models, so that an edit invalidates cached results."""
    root, total = Path(occipita.__file__).parent, sha256()
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root).as_posix()
        if path.suffix in (".py", ".npz") and not any(fnmatch(name, b) for b in NOT_IN_DIGEST):
            total.update(path.read_bytes())
    return total.hexdigest()


class Cache:
    """An entry is written whole or not at all. One that cannot be read counts as absent."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        make_private_folder(folder)

    def result(self, key: str) -> dict[str, Any] | None:
        """The JSON stored under `key`, or None."""
        try:
            return json.loads((self._folder / f"{key}.json").read_bytes())
        except OSError, ValueError:
            return None

    def weights(self, key: str) -> dict[str, np.ndarray] | None:
        """The arrays stored under `key`, by name, or None."""
        try:
            with (self._folder / f"{key}.npz").open("rb") as file:
                return dict(np.load(file))
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            return None

    def keep_result(self, key: str, result: dict[str, Any]) -> None:
        """Store `result` as <key>.json, replacing any earlier one."""
        self._write(f"{key}.json", lambda file: file.write(json.dumps(result).encode()))

    def keep_weights(self, key: str, weights: dict[str, Any]) -> None:
        """Store the arrays as <key>.npz, replacing any earlier ones."""
        self._write(f"{key}.npz", lambda file: np.savez(file, **weights))

    def _write(self, name: str, fill: Callable[[IO[bytes]], object]) -> None:
        with draft_of(self._folder / name) as draft, draft.open("wb") as file:
            fill(file)
