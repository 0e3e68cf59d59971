"""False commands in idle and under interference, and hits under timing faults, all simulated."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchmarks import interference
from benchmarks.harness import Figure
from occipita.calibration.calibrate import calibrate
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.core.recording import Cue
from occipita.decoder.pipeline import replay
from occipita.decoder.profile import Profile
from occipita.evaluation.online import Performance, judge
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import (
    Faults,
    random_cues,
    simulate_calibration,
    simulate_recording,
)

PARADIGM = load_paradigm()
PEOPLE = range(101, 109)  # seeds that no setting was chosen on
IDLE_S = 900  # a person
GAZES, GAZE_S = 24, 4.0
IDLE = Faults(
    eyes_closed=[(start, start + 40) for start in range(60, IDLE_S, 120)],
    clenches=[(start, start + 1.5) for start in range(30, IDLE_S, 47)],
    blinks_s=range(5, IDLE_S, 7),
    gaps=[(start, start + 0.3) for start in range(20, IDLE_S, 90)],
    flat=[("O1", (200, 230))],
    railed=[("Oz", (400, 440))],
)
CLOCK = Faults(clock_error=0.003)
TIMING = {
    "no fault": Faults(),
    "a latency step of 40 ms": Faults(latency_step=(20, 0.04)),
    "a clock 0.3% off": CLOCK,
    "a clock 0.3% off, hidden from the frames": replace(CLOCK, no_frames=True),
    "2% dropped frames": Faults(dropped_frames=0.02),
    "Oz flat": Faults(flat=[("Oz", (10, 1e9))]),
}


def run() -> Iterator[Figure]:
    # Commands rest on the evidence model, so the network is not trained.
    profiles = {
        seed: calibrate([simulate_calibration(PARADIGM, seed)], PARADIGM, decoder="evidence")
        for seed in PEOPLE
    }
    for name, known in (("calibrated", profiles), ("uncalibrated", {})):
        false = 0
        for seed in PEOPLE:
            recording = simulate_recording(PARADIGM, [], IDLE_S, seed, faults=IDLE)
            false += len(replay(recording, PARADIGM, known.get(seed))[0].commands)
        rate = 60 * false / (IDLE_S * len(PEOPLE))
        yield Figure(f"False commands, {name}", rate, "a minute", at_most=DEFAULT_BUDGET_PER_MIN)
    for calibrated, timed in product((True, False), repeat=2):
        known = profiles if calibrated else {}
        people = [(simulate_recording(PARADIGM, [], 120, s), known.get(s)) for s in PEOPLE]
        yield from interference.figures(people, PARADIGM, calibrated, timed)
        yield _true_holds(known, timed)
    yield from _figures("uncalibrated", [_gazes(seed, None, Faults()) for seed in PEOPLE], 80)
    for name, faults in TIMING.items():
        yield from _figures(name, [_gazes(seed, profiles[seed], faults) for seed in PEOPLE], None)


def _true_holds(profiles: dict[int, Profile], timed: bool) -> Figure:
    """Gazes of 20 s that were held, in one piece, from their press until the gaze left."""
    whole = []
    for seed in PEOPLE:
        labels = PARADIGM.labels[seed % 2 :: 2]
        cues = [Cue(4 + 24 * i, 24 + 24 * i, label) for i, label in enumerate(labels)]
        recording = simulate_recording(PARADIGM, cues, cues[-1].stop_s + 2, seed)
        holds = interference.holds_in(recording, PARADIGM, profiles.get(seed), timed)
        for cue in cues:
            own = [hold for hold in holds if cue.start_s < hold.start_s < cue.stop_s]
            whole += [own[0].stop_s >= cue.stop_s] if own else []
    return Figure("  true holds of 20 s that were cut", whole.count(False), f"of {len(whole)}")


def _gazes(seed: int, profile: Profile | None, faults: Faults) -> Performance:
    cues = random_cues(PARADIGM, GAZES, seed, gaze_s=GAZE_S)
    recording = simulate_recording(PARADIGM, cues, cues[-1].stop_s + 1, seed, faults=faults)
    return judge(replay(recording, PARADIGM, profile)[0].commands, cues, len(PARADIGM.targets))


def _figures(name: str, people: list[Performance], least: float | None) -> Iterator[Figure]:
    hit_pct = 100 * sum(person.hits for person in people) / (GAZES * len(people))
    yield Figure(f"Hits, {name}", hit_pct, "%", at_least=least)
    errors = sum(person.wrong + person.extra + person.false_commands for person in people)
    yield Figure("  wrong, extra and false commands", errors, f"in {GAZES * len(people)}")
    times_s = sorted(person.response_s for person in people if person.response_s)
    yield Figure("  response, median person", times_s[len(times_s) // 2], "s")
