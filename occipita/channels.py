"""Match electrodes to a stream's or a file's labels."""

from collections.abc import Sequence

from occipita.errors import UserError


def normalise(label: str) -> str:
    """A form in which two spellings of one electrode are equal."""
    return label.strip(" .").lower()


def find_channels(labels: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The column of each wanted electrode."""
    names = [normalise(label) for label in labels]
    if missing := [name for name in wanted if normalise(name) not in names]:
        raise UserError(f"The electrodes {', '.join(missing)} are missing.")
    return [names.index(normalise(name)) for name in wanted]
