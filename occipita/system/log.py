"""The log file, which has the details that an error's one sentence leaves out."""

import logging
from contextlib import suppress
from pathlib import Path

from occipita.core.errors import UserError
from occipita.system.folders import log_folder

LIMIT_BYTES = 5_000_000


def log_file() -> Path:
    """The one file that every process logs to. It may not exist yet."""
    return log_folder() / "occipita.log"


def start_log() -> None:
    """Send this process's log to the file, and none of it to the console."""
    logger = logging.getLogger("occipita")
    if logger.handlers:
        return
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.NullHandler())
    logging.raiseExceptions = False  # a full disk must not turn logging into tracebacks
    with suppress(OSError):  # nor is a log worth stopping for
        path = log_file()
        handler = logging.FileHandler(path, encoding="utf-8", delay=True)
        handler.setFormatter(logging.Formatter("%(asctime)s %(processName)s %(message)s"))
        logger.addHandler(handler)
        if path.stat().st_size > LIMIT_BYTES:
            path.replace(path.with_suffix(".old"))


def explain(error: BaseException) -> str:
    """What to tell the user about any error."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{where}. Check the path, its permissions and the free space."
    return (
        f"Occipita met an unexpected {type(error).__name__}: {error}. "
        f"Please report it, with the details from {log_file()}."
    )
