from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occipita.calibration import trials as trials_module
from occipita.core.errors import UserError
from occipita.core.recording import Event, Recording
from occipita.decoder.signal import Signal, Trial
from occipita.evaluation.study.folds import folds_of, with_all_own
from occipita.evaluation.study.sources import StudyPerson
from occipita.evaluation.study.spec import Experiment, Training
from occipita.evaluation.study.task import Task
from occipita.paradigm import Paradigm, Target

PARADIGM = Paradigm(channels=("Oz",), targets=(Target(label="a", hz=9), Target(label="b", hz=12)))
PROTOCOLS = [
    {"protocol": "blocks"},
    {"protocol": "trials", "test_trials": 2},
    {"protocol": "shares"},
    {"protocol": "person", "calibration_trials": [1, 2], "validation_trials": 1},
]


def experiment(**keys):
    return Experiment(name="test", decoders="cca", **keys)


def person_with(labels):
    return StudyPerson("p", [Trial(None, label) for label in labels], None, 0)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.sampled_from(PROTOCOLS),
    st.integers(4, 7),
    st.sampled_from([-0.2, 0.0, 0.013, 0.5]),
    st.sampled_from([0.2, 0.4, 0.5]),
    st.integers(0, 99),
)
def test_no_sample_crosses_a_split(protocol, blocks, gap_s, window_s, seed):
    """Each sample holds its own index, and cues may adjoin or even overlap."""
    labels = np.random.default_rng(seed).permutation(PARADIGM.classes * blocks)
    events = tuple(Event(n * (1.5 + gap_s), 1.5, label) for n, label in enumerate(labels))
    index = np.arange(len(labels) * 500.0)
    numbered = Signal(index[:, None], np.zeros((len(index), 2)), index / 250)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trials_module, "prepare", lambda *_: numbered)
        trials = trials_module.trials_of(Recording(numbered.eeg, 250, ("Oz",), events), PARADIGM)
    person = StudyPerson("p", trials, None, 0)
    task = Task(PARADIGM.model_copy(update={"window_s": window_s}), Training(), False, 0)
    folds = folds_of(person, experiment(**protocol), seed)
    for fold in folds + with_all_own(person, folds[0], 2, seed):
        sides = [[trials[row] for row in rows] for rows in (fold.train, fold.validate, fold.test)]
        # All that a side holds, with what warms its filters, and so every window cut from it.
        held = [{*np.concatenate([t.signal.eeg[:, 0] for t in side])} for side in sides if side]
        assert not any(one & other for one, other in combinations(held, 2))
        tested = {*task.windows(sides[2], task.samples)[0].eeg.ravel()}
        assert tested
        assert tested <= held[-1]


def sizes(folds):
    return [(fold.split, len(fold.train), len(fold.validate), len(fold.test)) for fold in folds]


def test_shares_are_those_of_tegans_paper():
    folds = folds_of(person_with([0] * 15), experiment(protocol="shares"), 0)
    expected = [("20%", 3, 0, 12)] * 5 + [("50%", 7, 0, 7)] * 2 + [("80%", 12, 0, 3)] * 5
    assert sizes(folds) == expected
    assert folds[1].train == (3, 4, 5)


def test_a_person_left_out_is_split_as_in_the_gafb_paper():
    person = person_with(np.repeat(range(7), 16))
    [fold] = folds_of(person, experiment(protocol="person", validation_trials=3), 0)
    assert sizes([fold]) == [("3 a class", 21, 21, 70)]
    parts = with_all_own(person, fold, 5, 0)
    assert sizes(parts) == [("3 a class", 98, 0, 14)] * 5
    assert sorted(row for part in parts for row in part.test) == sorted(fold.test)


def test_a_block_is_one_trial_of_every_class():
    folds = folds_of(person_with([0, 0, 1, 0, 1]), experiment(), 0)
    assert [(fold.train, fold.test) for fold in folds] == [((1, 3, 4), (0, 2)), ((0, 2, 3), (1, 4))]


@pytest.mark.parametrize("protocol", ["person", "replay"])
def test_too_little_data_is_refused_by_name(protocol):
    with pytest.raises(UserError, match="p has only"):
        folds_of(person_with([0, 1] * 3), experiment(protocol=protocol), 0)
