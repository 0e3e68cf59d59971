"""A live run with random faults: memory, false commands, and whether its replay agrees.

python -m benchmarks.soak --minutes 30
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.harness import PERSON, Figure, default_profile, scratch
from occipita.app.engine.messages import Finished, Live, Settings, Stream
from occipita.app.simulator.amplifier import SimulatedAmplifier
from occipita.paradigm import load_paradigm
from tests.faults.lab import Lab, freeze, replay_differences
from tests.isolation import isolate

GAZE_S, AWAY_S = 3.0, 2.0
FAULT_SHARE = 0.3  # of the gazes; a fault strikes during the gaze or after it
FAULTS = ("engine", "presenter", "loss", "stall", "restart", "clench", "eyes", "railed", "pause")


def strike(kind: str, lab: Lab, person: SimulatedAmplifier, random: np.random.Generator) -> None:
    """Cause one fault, and wait until it has passed."""
    seconds = random.uniform(0.2, 3.0)
    match kind:
        case "engine":
            return freeze(lab.process, seconds)
        case "presenter":
            return freeze(lab.children()[0], seconds)
        case "loss":
            person.lose(seconds)
        case "stall":
            person.stall(seconds)
        case "restart":
            person.restart(seconds)
        case "clench":
            person.artefact("clench", seconds)
        case "eyes":
            person.close_eyes()
        case "railed":
            person.set_electrode(str(random.choice(lab.view.paradigm.channels)), "railed")
        case "pause":
            lab.send("pause")
    time.sleep(seconds)
    lab.send("resume")
    person.close_eyes(False)
    for label in lab.view.paradigm.channels:
        person.set_electrode(label, None)


def run(minutes: float = 2.0, seed: int = 0) -> Iterator[Figure]:
    paradigm, profile, random = load_paradigm(), default_profile(), np.random.default_rng(seed)
    folder = Path(tempfile.mkdtemp(dir=scratch("")))
    tally: Counter[str] = Counter()
    memory_mb = []
    # In rounds, so that what a kind of fault loads the first time is not taken for growth.
    kinds = (kind for _ in count() for kind in random.permutation(FAULTS).tolist())
    with (
        SimulatedAmplifier(PERSON, day=1) as person,
        Lab(Settings(paradigm, Stream(person.source_id), True, accepted={"profile"})) as lab,
    ):
        person.look(None)
        lab.send(Live(folder, profile))
        lab.until(lambda: lab.view.decoding and lab.view.decoding.valid)
        end_s = time.monotonic() + 60 * minutes
        while time.monotonic() < end_s and not lab.of(Finished):
            label, before = str(random.choice(paradigm.labels)), len(lab.commands())
            faulty, early = random.random() < FAULT_SHARE, random.random() < 0.5
            fault, start_s = next(kinds) if faulty else "", lab.view.decoding.time_s
            person.look(label)
            if fault and early:
                time.sleep(random.uniform(0, 0.6))
                strike(fault, lab, person, random)
            time.sleep(GAZE_S)
            person.look(None)
            if fault and not early:
                strike(fault, lab, person, random)
            time.sleep(AWAY_S)
            sent = lab.commands()[before:]
            if sent != [label]:
                cause = f"{fault}, {'during' if early else 'after'} it" if fault else "none"
                print(f"{start_s:.0f} s: {label} gave {sent}. Fault: {cause}", file=sys.stderr)
            tally.update(gazes=1, hits=label in sent, faults=faulty)
            tally.update(false=len(sent) - sent.count(label), twice=sent.count(label) > 1)
            memory_mb.append(lab.process.memory_info().rss / 1e6)
        finished = lab.stop()
    if finished.outcome != "done":
        raise RuntimeError(finished.text)
    commands, windows = replay_differences(folder)
    early_mb, late_mb = (np.median(part) for part in np.array_split(memory_mb, 4)[1::2])
    yield Figure(f"Faults in {minutes:g} minutes", tally["faults"], "")
    yield Figure("Gazes that gave their command", 100 * tally["hits"] / tally["gazes"], "%")
    yield Figure("Gazes that gave it twice", tally["twice"], "")
    yield Figure("False commands", tally["false"], "", at_most=0.1 * minutes)
    yield Figure("Commands that differ in replay", len(commands), "", at_most=0)
    yield Figure("Windows that differ in replay", len(windows), "", at_most=0)
    yield Figure("Engine's memory, highest", max(memory_mb), "MB", at_most=400)
    yield Figure("Its growth, second quarter to last", late_mb - early_mb, "MB", at_most=5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    home = Path(tempfile.mkdtemp(prefix="occipita-soak-"))
    isolate(home)
    figures = list(run(options.minutes, options.seed))
    for figure in figures:
        print(f"{figure.name}: {figure.value:.4g} {figure.unit}")
    if any(f.at_most is not None and f.value > f.at_most for f in figures):
        print(f"A check was missed. The session is kept under {home}.")
        return 1
    shutil.rmtree(home)
    return 0


if __name__ == "__main__":
    sys.exit(main())
