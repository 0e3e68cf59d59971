"""Run the benchmarks, each in a fresh process, and print their figures beside the targets."""

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import Figure, figures_of
from tests.isolation import isolate, virtual_screen

USUAL = ("startup", "calibration", "step", "replay", "presenter", "latency", "dashboard", "memory")
NAMES = (*USUAL, "soak", "lengths", "acquisition", "trust")
FLICKERING = {"presenter", "latency", "dashboard"}


def main() -> int:
    if sys.argv[1:2] == ["results"]:  # it takes a folder, and has options of its own
        return import_module("benchmarks.results").main(sys.argv[2:])
    parser = argparse.ArgumentParser(
        prog="start.py benchmark",
        description=__doc__,
        epilog="`start.py benchmark results DATA_FOLDER` measures accuracy on real EEG.",
    )
    choices = f"{', '.join(USUAL)}; and only if named: {', '.join(NAMES[len(USUAL) :])}"
    parser.add_argument("names", nargs="*", default=USUAL, metavar="NAME", help=choices)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    results = {}
    with ExitStack() as stack:
        isolate(Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))))
        if sys.platform == "linux" and shutil.which("Xvfb"):
            os.environ.update(DISPLAY=stack.enter_context(virtual_screen()), QT_QPA_PLATFORM="xcb")
        elif FLICKERING & set(options.names):
            input(
                "Your screen will flicker, which can cause seizures. Enter goes on; Ctrl+C stops."
            )
        for name in options.names:
            print(f"\n{name}", flush=True)
            started_s = time.perf_counter()
            try:
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    results[name] = process.submit(figures_of, name).result()
            except Exception:
                traceback.print_exc()
                continue
            print(*map(row, results[name]), sep="\n")
            print(f"  (took {time.perf_counter() - started_s:.0f} s)", flush=True)

    if options.json:
        entries = {name: list(map(asdict, figures)) for name, figures in results.items()}
        options.json.write_text(json.dumps(entries, indent=2, default=float), encoding="utf-8")
    return 0 if set(results) == set(options.names) else 1


def row(figure: Figure) -> str:
    target = ""
    if figure.at_most is not None:
        target = f"{_verdict(figure.value <= figure.at_most)}at most {figure.at_most:g}"
    elif figure.at_least is not None:
        target = f"{_verdict(figure.value >= figure.at_least)}at least {figure.at_least:g}"
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
    return f"  {figure.name:<72} {value:>7} {figure.unit:<11} {target}".rstrip()


def _verdict(met: bool) -> str:
    return "met: " if met else "MISSED: "


if __name__ == "__main__":
    sys.exit(main())
