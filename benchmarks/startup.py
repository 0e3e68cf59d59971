"""How soon the command line answers."""

from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Figure, command_s


def run() -> Iterator[Figure]:
    seconds = median(command_s("--help") for _ in range(9))
    yield Figure("occipita --help, median of 9", seconds, "s", at_most=0.3)
