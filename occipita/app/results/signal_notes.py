"""The decoder's findings about the EEG, as notes for a summary and a report."""

from collections.abc import Iterable

from occipita.decoder.steps import SignalNotice
from occipita.evaluation.wording import clock, counted

MOST_NOTES = 20


class SignalNotes:
    """Keeps each finding's first time, and only counts those beyond `MOST_NOTES`."""

    def __init__(self, notices: Iterable[SignalNotice] = ()) -> None:
        self._first_s: dict[str, float] = {}
        self._more = 0
        self.add(notices)

    def add(self, notices: Iterable[SignalNotice]) -> None:
        """Take notices, in the order of their times."""
        for notice in notices:
            if notice.text in self._first_s or len(self._first_s) >= MOST_NOTES:
                self._more += 1
            else:
                self._first_s[notice.text] = notice.time_s

    @property
    def lines(self) -> list[str]:
        """A sentence for each finding that was kept, and one for the rest."""
        lines = [f"At {clock(time_s)}: {text}" for text, time_s in self._first_s.items()]
        if self._more:
            lines.append(f"Not listed: {counted(self._more, 'later notice')} about the EEG.")
        return lines
