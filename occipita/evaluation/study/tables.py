"""A study's results as tidy tables. A person's folds are pooled before any figure is taken."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd

from occipita.core.arrays import Ints
from occipita.evaluation.online import GAZE_SHIFT_S, itr
from occipita.evaluation.study.runner import Cell, StudyOutcome
from occipita.evaluation.study.work import Result

CONDITION = ["experiment", "decoder", "window_s", "split", "timing"]
FIGURES = ["accuracy_pct", "itr_bits_per_min", "hit_pct", "wrong_pct", "response_s"]
COLUMNS = [*CONDITION, "person", "folds", "calibration_s", "windows", *FIGURES]
REPLAY_COLUMNS = ["false_commands", "idle_min", "false_per_min"]


@dataclass(frozen=True)
class Pool:
    """All the folds of one decoder on one person, in one condition."""

    names: dict[str, Any]
    cells: list[Cell]
    results: list[Result]

    def confusions(self) -> dict[str, Ints]:
        """Window counts (cued, decoded) summed over the folds, for each timing."""
        timings = self.results[0].get("confusion", ())
        return {t: np.sum([r["confusion"][t] for r in self.results], axis=0) for t in timings}

    @property
    def skipped(self) -> str | None:
        """Why the first skipped fold was skipped, or None if all ran."""
        return next((result["skipped"] for result in self.results if "skipped" in result), None)


def pools_of(outcome: StudyOutcome) -> list[Pool]:
    """Group the folds by experiment, decoder, window, split and person."""
    pools: dict[tuple[Any, ...], Pool] = {}
    for cell, result in outcome.results:
        names = {
            "experiment": cell.experiment.name,
            "decoder": cell.decoder.name,
            "window_s": cell.task.paradigm.window_s,
            "split": cell.fold.split,
            "person": cell.person.name,
        }
        pool = pools.setdefault(tuple(names.values()), Pool(names, [], []))
        pool.cells.append(cell)
        pool.results.append(result)
    return list(pools.values())


def skipped_notes(pools: list[Pool]) -> list[str]:
    """A sentence for each decoder and reason, naming the people that it was skipped for."""
    people = defaultdict(list)
    for pool in pools:
        if pool.skipped:
            where = ", ".join(filter(None, [pool.names["experiment"], pool.names["split"]]))
            people[pool.names["decoder"], where, pool.skipped].append(pool.names["person"])
    return [
        f"{decoder} is left out of '{where}' for {', '.join(dict.fromkeys(names))}. {why}"
        for (decoder, where, why), names in people.items()
    ]


def results_table(pools: list[Pool]) -> pd.DataFrame:
    """A row for each person in each condition."""
    rows = [
        pool.names
        | {"folds": len(pool.cells), "calibration_s": mean(c.calibration_s for c in pool.cells)}
        | figures
        for pool in pools
        if not pool.skipped
        for figures in _figures(pool)
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *REPLAY_COLUMNS])
    return table.astype(dict.fromkeys([*FIGURES, *REPLAY_COLUMNS], float))


def _figures(pool: Pool) -> Iterator[dict[str, Any]]:
    for timing, counts in pool.confusions().items():
        if (cued := counts.sum(axis=1) > 0).any():
            accuracy = np.mean(np.diag(counts)[cued] / counts.sum(axis=1)[cued])
            selection_s = pool.names["window_s"] + GAZE_SHIFT_S
            yield {
                "timing": timing,
                "windows": counts.sum(),
                "accuracy_pct": 100 * accuracy,
                "itr_bits_per_min": itr(accuracy, int(cued.sum()), selection_s),
            }
    if replay := pool.results[0].get("replay"):
        percent = 100 / (replay["trials"] or np.nan)
        same = ("response_s", "itr_bits_per_min", "false_commands", "false_per_min")
        yield {name: replay[name] for name in same} | {
            "timing": "replay",
            "hit_pct": percent * replay["hits"],
            "wrong_pct": percent * replay["wrong"],
            "idle_min": replay["idle_s"] / 60,
        }


def summary_table(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition: means over people, with the spread and the worst of them."""
    summary = results.groupby(CONDITION, sort=False).agg(
        people=("person", "size"),
        calibration_s=("calibration_s", "mean"),
        **{name: (name, "mean") for name in FIGURES},
        accuracy_sd=("accuracy_pct", "std"),
        worst_accuracy_pct=("accuracy_pct", "min"),
        worst_hit_pct=("hit_pct", "min"),
        false_commands=("false_commands", "sum"),
        idle_min=("idle_min", "sum"),
    )
    summary["false_per_min"] = summary.false_commands / summary.idle_min.replace(0, np.nan)
    return summary.reset_index()


def confusion_table(pools: list[Pool], classes: tuple[str, ...]) -> pd.DataFrame:
    """Counts of windows over all people. Pairs that never occur have no row."""
    rows = [
        pool.names
        | {"timing": timing, "cued": classes[i], "decoded": classes[j], "windows": counts[i, j]}
        for pool in pools
        if not pool.skipped
        for timing, counts in pool.confusions().items()
        for i, j in np.argwhere(counts)
    ]
    keys = [*CONDITION, "cued", "decoded"]
    table = pd.DataFrame(rows, columns=[*keys, "windows"])
    return table.groupby(keys, sort=False, as_index=False).sum()


def filter_table(pools: list[Pool]) -> pd.DataFrame:
    """Each learned Gabor filter."""
    return pd.DataFrame(
        pool.names | {"fold": fold, "band": band, "centre_hz": centre_hz, "sigma_hz": sigma_hz}
        for pool in pools
        for fold, result in enumerate(pool.results, 1)
        for band, (centre_hz, sigma_hz) in enumerate(result.get("filters_hz", ()), 1)
    )


def mmd_table(pools: list[Pool]) -> pd.DataFrame:
    """The distance between the other people's features and the person's, around stage 2."""
    return pd.DataFrame(
        pool.names | dict(zip(("before", "after"), np.mean(found, axis=0), strict=True))
        for pool in pools
        if (found := [result["mmd"] for result in pool.results if "mmd" in result])
    )
