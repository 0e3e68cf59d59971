"""False commands and holds when lines, tremor or chewing are added to idle EEG."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, product

from benchmarks.harness import Figure
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.core.recording import Control, Cue, Recording
from occipita.decoder.pipeline import replay
from occipita.decoder.profile import Profile
from occipita.paradigm import Paradigm
from occipita.simulation.interference import with_chewing, with_line, with_tremor

SIZES_UV = (2, 5, 20)
SWITCH_S = 10.0
RAILWAY_HZ = 16.7
LONGEST_FALSE_HOLD_S = 3.0

Adder = Callable[..., Recording]  # takes a recording, `amplitude_uv` and `seed`


def holds_in(
    recording: Recording, paradigm: Paradigm, profile: Profile | None, timed: bool
) -> list[Cue]:
    """Each hold, from its press to its release, with hold-to-repeat on."""
    recording = recording if timed else replace(recording, frames=None, events=())
    steps, _ = replay(recording, paradigm, profile, "evidence", [Control(0, "repeat", 0.25)])
    holds: list[Cue] = []
    for command in steps.commands:
        if command.kind == "press":
            holds.append(Cue(command.time_s, recording.duration_s, command.label))
        elif command.kind == "release":
            holds[-1] = replace(holds[-1], stop_s=command.time_s)
    return holds


def kinds_of(paradigm: Paradigm) -> dict[str, list[Adder]]:
    """Each kind of interference, in its forms. Lines are in the reference, or spread unevenly."""
    harmonics_hz = [
        hz * (1 + (index + turn) % 3) for turn in (0, 1) for index, hz in enumerate(paradigm.hz)
    ]

    def lines(frequencies_hz: Sequence[float], switch_s: float | None) -> list[Adder]:
        forms = zip(frequencies_hz, cycle((0.0, 0.3)), strict=False)
        return [partial(with_line, hz=hz, switch_s=switch_s, spread=spread) for hz, spread in forms]

    return {
        "steady harmonics": lines(harmonics_hz, None),
        "switching harmonics": lines(harmonics_hz, SWITCH_S),
        "16.7 Hz": lines([RAILWAY_HZ] * 2, None) + lines([RAILWAY_HZ] * 2, SWITCH_S),
        "tremor": [partial(with_tremor, hz=hz) for hz in (5, 6.5, 8, 8, 10)],
        "chewing": [with_chewing] * 3,
    }


def figures(
    people: Sequence[tuple[Recording, Profile | None]],
    paradigm: Paradigm,
    calibrated: bool,
    timed: bool,
) -> Iterator[Figure]:
    """Add every form at every size to the people's idle recordings, taking them in turn."""
    mode = f"{'' if calibrated else 'un'}calibrated, phase {'' if timed else 'un'}known"
    turns, longest_s = cycle(people), 0.0
    for name, forms in kinds_of(paradigm).items():
        false, minutes = 0, 0.0
        for seed, (add, size_uv) in enumerate(product(forms, SIZES_UV)):
            idle, profile = next(turns)
            holds = holds_in(add(idle, amplitude_uv=size_uv, seed=seed), paradigm, profile, timed)
            false, minutes = false + len(holds), minutes + idle.duration_s / 60
            longest_s = max([longest_s, *(hold.stop_s - hold.start_s for hold in holds)])
        # Under untimed lights, a line that switches on at a harmonic can look just like a gaze.
        limit = None if name == "switching harmonics" and not timed else DEFAULT_BUDGET_PER_MIN
        yield Figure(f"False commands, {mode}, {name}", false / minutes, "a minute", at_most=limit)
    yield Figure("  longest false hold", longest_s, "s", at_most=LONGEST_FALSE_HOLD_S)
