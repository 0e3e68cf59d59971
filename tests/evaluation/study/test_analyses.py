import numpy as np
import pandas as pd
import pytest
from scipy import stats

from occipita.decoder.signal import Signal, Trial
from occipita.evaluation.study.analyses import anova_table, paired_table, snr_table
from occipita.evaluation.study.sources import StudyPerson
from occipita.evaluation.study.spec import Experiment, Study
from occipita.paradigm import Paradigm

ACCURACY = {"cca": [50, 61, 48, 70], "fbcca": [55, 69, 50, 79], "tdca": [80, 85, 71, 99]}
NAMES = {"experiment": "one", "window_s": 0.4, "split": "", "timing": "settled"}
RESULTS = pd.DataFrame(
    NAMES | {"decoder": decoder, "person": f"p{index}", "accuracy_pct": float(value)}
    for decoder, values in ACCURACY.items()
    for index, value in enumerate(values)
)


def study(**keys):
    return Study(experiments=(Experiment(name="one", decoders=list(ACCURACY), **keys),))


def test_pairs_are_matched_by_person_and_corrected_for_their_number():
    p = stats.ttest_rel(ACCURACY["cca"], ACCURACY["fbcca"]).pvalue
    shuffled = pd.concat([RESULTS[:4][::-1], RESULTS[4:]])
    pairs = paired_table(shuffled, study())
    assert len(pairs) == 3
    assert [pairs.difference[0], pairs.p_bonferroni[0]] == pytest.approx([-6, 3 * p])
    assert paired_table(RESULTS, study(compare="cca")).p_bonferroni[0] == pytest.approx(2 * p)


def test_an_anova_of_two_decoders_is_their_t_test_and_an_incomplete_one_stays_out():
    t, p = stats.ttest_rel(ACCURACY["cca"], ACCURACY["fbcca"])
    [row] = anova_table(RESULTS[:-1]).itertuples()
    assert [row.F, row.df, row.error_df, row.p] == pytest.approx([t**2, 1, 3, p])


def test_two_people_get_no_statistics():
    two = RESULTS[RESULTS.person.isin(["p0", "p1"])]
    assert anova_table(two).empty
    assert paired_table(two, study()).empty


def test_snr_is_that_of_a_known_sine_in_white_noise():
    rng, time_s = np.random.default_rng(0), np.arange(1035) / 250
    sine = np.sin(2 * np.pi * 8 * time_s)[:, None]
    trials = [Trial(Signal(sine + rng.normal(size=(1035, 8)), sine, time_s), 0) for _ in range(20)]
    [row] = snr_table([StudyPerson("p", trials, None, 0)], Paradigm()).itertuples()
    assert row.fundamental_db == pytest.approx(10 * np.log10(1 + 1000 / 4), abs=0.5)
    assert row.second_harmonic_db == pytest.approx(0, abs=1)
