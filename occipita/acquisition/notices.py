"""What a live session tells the user about its stream."""

import math

from pylsl import local_clock

from occipita.acquisition.amplifier import StreamDescription
from occipita.acquisition.losses import Losses

NOTICE_EVERY_S = 5.0


class StreamNotices:
    """Reports each change once, and losses and skips at most every `NOTICE_EVERY_S`."""

    def __init__(self, stream: StreamDescription, losses: Losses) -> None:
        self._name, self._losses = stream.name, losses
        names = f"The columns of {stream.name} are taken as {', '.join(stream.channels)}."
        self._first = [names] if stream.own_labels else []  # they may be from another day
        self._first += [stream.rate_note] if stream.rate_note else []
        self._off: tuple[str, ...] = ()
        self._partial: dict[str, int] = {}
        self._stalled = False
        self._fault: str | None = None
        self._reported_lost_s = self._skipped_s = 0.0
        self._reported_at = -math.inf

    def update(
        self, stalled: bool, fault: str | None, restarted: bool, skipped_s: float
    ) -> tuple[str, ...]:
        """The sentences that are due, given the stream's state after its latest batch."""
        notices, self._first = self._first, []
        if stalled and not self._stalled:
            notices.append(f"{self._name} has stopped sending. Check its power and its link.")
        elif restarted:
            notices.append(f"{self._name} has reconnected.")
        elif self._stalled and not stalled:
            notices.append(f"{self._name} is sending again.")
        if fault and fault != self._fault:
            notices.append(fault)
        self._stalled, self._fault = stalled, fault
        if off := [label for label in self._losses.off if label not in self._off]:
            notices.append(
                f"{self._name} sends no values for {', '.join(off)}. Check that they are on."
            )
        self._off = self._losses.off
        self._skipped_s += skipped_s
        lost_s = self._losses.lost_s - self._reported_lost_s
        due = not stalled and local_clock() - self._reported_at > NOTICE_EVERY_S
        if due and (lost_s or self._skipped_s):
            if lost_s:
                before, self._partial = self._partial, self._losses.partial
                some = [label for label, n in self._partial.items() if n > before.get(label, 0)]
                where = f" Values were missing in {', '.join(some)}." if some else ""
                notices.append(
                    f"{lost_s:.3g} s of EEG was lost on the way from {self._name}.{where}"
                )
            if self._skipped_s:
                notices.append(
                    f"Decoding fell behind, and skipped {self._skipped_s:.1f} s to the present."
                )
            self._reported_at, self._reported_lost_s, self._skipped_s = (
                local_clock(),
                self._losses.lost_s,
                0.0,
            )
        return tuple(notices)
