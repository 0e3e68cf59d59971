"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with a stage's name, and the share of that stage that is done (0 to 1)."""


def silent(stage: str, done: float) -> None:
    """Report nothing."""
