"""Replay, inspect and export, through the command line and through Python."""

import time
from collections.abc import Iterator

from benchmarks.harness import DEFAULT, LARGE, SMALL, Figure, command_s, scratch
from occipita.app.replay import replay_file, save_replay
from tests.recordings import write_edf


def run() -> Iterator[Figure]:
    for rig, minutes in ((SMALL, 1), (LARGE, 5), (DEFAULT, 60)):
        path = write_edf(rig.session(60 * minutes), scratch(f"{rig.name}-session.edf"))
        out = scratch(f"{rig.name}-replay")
        seconds = command_s("replay", path, "--profile", rig.profile(), "--out", out)
        name = f"occipita replay, {minutes} min ({rig})"
        target = 100 if rig is DEFAULT else None
        yield Figure(name, 60 * minutes / seconds, "x real time", at_least=target)

    started_s = time.perf_counter()
    replay = replay_file(path, profile=DEFAULT.profile())
    decoded_s = time.perf_counter()
    save_replay(replay, out, overwrite=True)
    saved_s = time.perf_counter()
    yield Figure("  in Python: reading and decoding", decoded_s - started_s, "s")
    yield Figure("  in Python: writing the tables and the report", saved_s - decoded_s, "s")
    yield Figure("occipita inspect, that hour", command_s("inspect", path), "s")
    seconds = command_s("export", path, "--out", scratch("export_raw.fif"))
    yield Figure("occipita export to FIF, that hour", seconds, "s")
