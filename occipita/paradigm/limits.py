"""The limits of live decoding and recording, which only new work must keep."""

from itertools import product

from occipita.core.errors import UserError
from occipita.core.text import NOT_XML
from occipita.paradigm.model import Paradigm

MAX_CHANNELS = 64  # with more, refitting the whitener takes longer than a step
MAINS_HZ = (50.0, 60.0)  # the decoder notches out both
MAINS_CLEARANCE_HZ = 1.0  # nearer than this, a notch weakens and delays the response


def check_usable(paradigm: Paradigm, source: str = "The paradigm") -> None:
    """Refuse a paradigm for new work that could not be decoded live, or recorded.

    These are not rules of `Paradigm`, since a stored profile or session must open all the same.
    """
    if len(paradigm.channels) > MAX_CHANNELS:
        raise UserError(
            f"{source}: `channels` has {len(paradigm.channels)} electrodes, and the decoder keeps "
            f"up with {MAX_CHANNELS} at most. Choose those over the back of the head. The "
            "amplifier's other columns are recorded all the same."
        )
    targets = zip(paradigm.labels, paradigm.waveforms, strict=True)
    for (label, waveform), mains_hz in product(targets, MAINS_HZ):
        if waveform.is_lost_to_notch(mains_hz, MAINS_CLEARANCE_HZ):
            raise UserError(
                f'{source}: The target "{label}" at {waveform} cannot be decoded, '
                f"since {mains_hz:g} Hz is filtered out as mains interference. Move its `hz` to "
                f"{mains_hz - MAINS_CLEARANCE_HZ:g} or less, or {mains_hz + MAINS_CLEARANCE_HZ:g} "
                "or more, or leave it out."
            )
    captions = [square.caption or "" for square in (*paradigm.targets, paradigm.idle)]
    for text in (*paradigm.labels, *paradigm.channels, *captions):
        if found := NOT_XML.search(text):
            raise UserError(
                f"{source}: {text!r} holds U+{ord(found[0]):04X}, which is not a character that "
                "a recording can store. Remove it."
            )
