"""Statistics over people, and the strength of each person's response."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from occipita.decoder.signal import LATENCY_S, RATE_HZ, Trial
from occipita.evaluation.study.sources import StudyPerson
from occipita.evaluation.study.spec import Study
from occipita.paradigm import Paradigm

FACTORS = ["decoder", "window_s", "split"]
NEIGHBOURS = np.array([-5, -4, -3, -2, 2, 3, 4, 5])  # in bins of a trial's own spectrum
FEWEST_PEOPLE = 3


def measure_of(timing: str) -> str:
    """The column that is tested."""
    return "hit_pct" if timing == "replay" else "accuracy_pct"


def anova_table(results: pd.DataFrame) -> pd.DataFrame:
    """A repeated-measures ANOVA of each experiment, over whichever factors vary in it."""
    rows = []
    for (experiment, timing), part in results.groupby(["experiment", "timing"], sort=False):
        measure = measure_of(timing)
        # The design must be complete, so a decoder that could not run everywhere stays out.
        cells = part.person.nunique() * len(part[["window_s", "split"]].drop_duplicates())
        part = part[part.groupby("decoder")[measure].transform("count") == cells]
        within = [factor for factor in FACTORS if part[factor].nunique() > 1]
        if not within or part.person.nunique() < FEWEST_PEOPLE:
            continue
        with np.errstate(divide="ignore", invalid="ignore"):
            found = AnovaRM(part, measure, "person", within).fit().anova_table
        found = found.set_axis(["F", "df", "error_df", "p"], axis=1).rename_axis("effect")
        names = {"experiment": experiment, "timing": timing}
        rows += [names | row for row in found.reset_index().to_dict("records")]
    return pd.DataFrame(rows)


def paired_table(results: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Paired tests of decoders, with Bonferroni's correction over the pairs of one condition."""
    compare = {experiment.name: experiment.compare for experiment in study.experiments}
    keys, rows = ["experiment", "window_s", "split", "timing"], []
    for values, part in results.groupby(keys, sort=False):
        names = dict(zip(keys, values, strict=True))
        wide = part.pivot(index="person", columns="decoder", values=measure_of(names["timing"]))
        decoders, against = list(part.decoder.unique()), compare[names["experiment"]]
        pairs = [pair for pair in combinations(decoders, 2) if against in (None, *pair)]
        tests = list(_paired_tests(wide, pairs))
        for test in tests:
            adjusted = {
                f"{p}_bonferroni": min(test[p] * len(tests), 1) for p in ("p", "wilcoxon_p")
            }
            rows.append(names | test | adjusted)
    return pd.DataFrame(rows)


def _paired_tests(wide: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    for decoder, other in pairs:
        differences = (wide[decoder] - wide[other]).dropna().round(9)
        if len(differences) < FEWEST_PEOPLE:
            continue
        # With no spread, t has no value.
        t, p = stats.ttest_1samp(differences, 0) if differences.nunique() > 1 else (np.nan, np.nan)
        yield {
            "decoder": decoder,
            "other": other,
            "people": len(differences),
            "difference": differences.mean(),
            "t": t,
            "p": p,
            "wilcoxon_p": stats.wilcoxon(differences).pvalue if differences.any() else 1.0,
        }


def snr_table(people: Sequence[StudyPerson], paradigm: Paradigm) -> pd.DataFrame:
    """Power at the attended frequency over that beside it, averaged over electrodes and trials."""
    rows = []
    for person in people:
        trials = [trial for trial in person.trials if trial.label < len(paradigm.targets)]
        row: dict[str, Any] = {"person": person.name}
        for column, harmonic in (("fundamental_db", 1), ("second_harmonic_db", 2)):
            ratios = pd.Series([_snr(t, harmonic * paradigm.hz[t.label]) for t in trials])
            row[column] = 10 * np.log10(ratios.mean())
        rows.append(row)
    return pd.DataFrame(rows)


def _snr(trial: Trial, hz: float) -> float:
    eeg = np.nan_to_num(trial.signal.eeg[trial.lead + round(LATENCY_S * RATE_HZ) :])
    cycles = hz / RATE_HZ + np.append(0, NEIGHBOURS) / len(eeg)
    waves = np.exp(-2j * np.pi * np.outer(cycles, np.arange(len(eeg))))
    power = (np.abs(waves @ eeg) ** 2).mean(axis=1)
    return power[0] / power[1:].mean() if eeg.any() and hz < RATE_HZ / 2 else np.nan
