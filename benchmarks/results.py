"""Measure the product and its peers on real EEG, and rewrite the tables of docs/results.md."""

import argparse
import os
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.real_eeg import tables
from benchmarks.real_eeg.figures import Decoded, Judged, judge_person
from benchmarks.real_eeg.peers import PEERS, Peers
from benchmarks.real_eeg.sets import SETS, Sittings, people_of, read_person
from occipita.calibration.calibrate import calibrate
from occipita.core.errors import UserError
from occipita.core.recording import Control
from occipita.decoder.pipeline import replay
from occipita.decoder.profile import Profile

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "docs" / "results.md", ROOT / "README.md")
CALIBRATED = ("fused", "evidence", "network")  # the first that is run is the headline
DECODERS = (*CALIBRATED, "uncalibrated", *PEERS)
LOOSE_BUDGETS_PER_MIN = (1.0, 10.0)


@dataclass
class Measured:
    """Everything from one person."""

    by_decoder: dict[str, Judged] = field(default_factory=dict)
    by_budget: dict[float, Judged] = field(default_factory=dict)  # the headline decoder's
    refusal: str = ""  # why the calibration made no profile


def main(arguments: Sequence[str]) -> int:
    """Print the tables. A whole run, or one with --write, also puts them in the pages."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.jobs < 1 or (options.people is not None and options.people < 1):
        parser.error("--jobs and --people take a count of 1 or more")
    sets = [name for name in SETS if name in options.sets]
    decoders = [name for name in DECODERS if name in options.decoders]
    try:
        people = {name: people_of(options.data, name)[: options.people] for name in sets}
        measured = _measure_all(people, decoders, options.jobs)
    except UserError as error:
        print(error, file=sys.stderr)
        return 1

    limits = [f"--sets {' '.join(sets)}"] * (len(sets) < len(SETS))
    limits += [f"--people {options.people}"] * bool(options.people)
    limits += [f"--decoders {' '.join(decoders)}"] * (len(decoders) < len(DECODERS))
    blocks = blocks_of(measured, decoders, limits)
    print("", *blocks.values(), sep="\n\n")
    if limits and not options.write:
        print("\nThis was part of the whole, so no page was changed. --write changes them anyway.")
        return 0
    for page in PAGES:
        before = page.read_text(encoding="utf-8")
        if (after := tables.filled(before, blocks)) != before:
            page.write_text(after, encoding="utf-8", newline="\n")
            print(f"Rewrote the tables of {page}")
    return 0


def measure_person(name: str, folder: Path, decoders: Sequence[str]) -> Measured:
    """Calibrate once, and decode the person's runs with each of `decoders` that applies."""
    person, measured = read_person(name, folder), Measured()
    if ours := [decoder for decoder in decoders if decoder in CALIBRATED]:
        try:
            widest = "evidence" if ours == ["evidence"] else "fused"
            profile = calibrate(person.calibration, person.paradigm, decoder=widest)
        except UserError as error:
            measured.refusal = f"The calibration of {folder.name} in {name} was refused. {error}"
        else:
            measured.by_decoder = {decoder: _replayed(person, profile, decoder) for decoder in ours}
            for budget in LOOSE_BUDGETS_PER_MIN:
                loose = Control(0.0, "budget", budget)
                measured.by_budget[budget] = _replayed(person, profile, ours[0], loose)
    if "uncalibrated" in decoders:
        measured.by_decoder["uncalibrated"] = _replayed(person, None, "evidence")
    peers = Peers(person)
    for peer in decoders:
        if peer in PEERS and peers.applies(peer):
            measured.by_decoder[peer] = judge_person(person, peers.decode(peer))
    return measured


def blocks_of(
    measured: dict[str, list[Measured]], decoders: Sequence[str], limits: Sequence[str] = ()
) -> dict[str, str]:
    """The Markdown for each pair of markers. `limits` are the options that cut the run short."""
    results = {
        name: {
            decoder: judged
            for decoder in decoders
            if (judged := [p.by_decoder[decoder] for p in people if decoder in p.by_decoder])
        }
        for name, people in measured.items()
    }
    everyone = [person for people in measured.values() for person in people]
    claims = defaultdict(list)
    for person in everyone:
        for budget_per_min, judged in person.by_budget.items():
            claims[budget_per_min] += judged.claims
    command = " ".join(["python3 start.py benchmark results DATA_FOLDER", *limits])
    headline = next((decoder for decoder in decoders if decoder in CALIBRATED), CALIBRATED[0])
    notes = [f"Made by `{command}`."]
    notes += [person.refusal for person in everyone if person.refusal]
    return {
        "headline": tables.headline_table(results, headline),
        "decoders": "\n\n".join([tables.decoder_table(results), *notes]),
        "confidence": tables.confidence_table(claims),
    }


def _replayed(
    person: Sittings, profile: Profile | None, decoder: str, *controls: Control
) -> Judged:
    runs = [
        replay(r.recording, person.paradigm, profile, decoder, controls)[0] for r in person.runs
    ]
    return judge_person(person, [Decoded(s.time_s, s.probability, s.commands) for s in runs])


def _measure_all(
    people: dict[str, list[Path]], decoders: Sequence[str], jobs: int
) -> dict[str, list[Measured]]:
    # The sets take turns, so that their source networks are trained side by side.
    work = sorted(
        (index, name, folder) for name in people for index, folder in enumerate(people[name])
    )
    _, names, folders = zip(*work, strict=True)
    measured: dict[str, list[Measured]] = {name: [] for name in people}
    started_s, measure = time.perf_counter(), partial(measure_person, decoders=decoders)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # for the workers
    with ProcessPoolExecutor(jobs, get_context("spawn")) as workers:
        done = workers.map(measure, names, folders)
        for count, (name, folder, person) in enumerate(zip(names, folders, done, strict=True), 1):
            measured[name].append(person)
            took_s = time.perf_counter() - started_s
            print(f"{count} of {len(work)}: {name} {folder.name}, {took_s:.0f} s", file=sys.stderr)
    return measured


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="start.py benchmark results", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA_FOLDER", help="laid out as docs/results.md says")
    add("--sets", nargs="+", choices=SETS, default=SETS, help="only these sets")
    add("--people", type=int, metavar="N", help="only the first N people of each set")
    add("--decoders", nargs="+", choices=DECODERS, default=DECODERS, help="only these decoders")
    add("--jobs", type=int, default=os.process_cpu_count(), metavar="N", help="people at once")
    add("--write", action="store_true", help="rewrite the pages even from part of the whole")
    return parser
