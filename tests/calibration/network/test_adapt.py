import copy
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from occipita.calibration.network import adapt as adapt_module
from occipita.calibration.network.adapt import adapt
from occipita.calibration.network.windows import fit_person, shape_of
from occipita.calibration.trials import split_trials, trials_of, window_ends
from occipita.calibration.trisdann import PRODUCT
from occipita.core.errors import UserError
from occipita.decoder.network import BATCH, CUDA, NetworkModel, NetworkScorer
from occipita.decoder.signal import STEP, Signal
from occipita.models.export import Deployed
from occipita.models.network import build_network
from occipita.paradigm import Paradigm
from occipita.simulation.sessions import Faults, simulate_calibration

PARADIGM = Paradigm()
QUICK = replace(
    PRODUCT,
    align=replace(PRODUCT.align, steps=2),
    fine_tune=replace(PRODUCT.fine_tune, steps=20),
)


def trials(day=0, paradigm=PARADIGM, **options):
    return trials_of(simulate_calibration(paradigm, 3, "strong", day=day, **options), paradigm)


def recalls(model, tested):
    """Each class's share of right windows."""
    unfed, hits = NetworkScorer(model), {}
    for trial in tested:
        scores = copy.copy(unfed).feed(trial.signal)[window_ends(trial, 0.4) // STEP - 1]
        hits.setdefault(trial.label, []).extend(scores.argmax(axis=1) == trial.label)
    return np.array([np.mean(hits[label]) for label in sorted(hits)])


def with_eeg(signal, eeg):
    return Signal(eeg, signal.light, signal.age_s)


@pytest.fixture(scope="module")
def tomorrow():
    return trials(day=1, trials_per_class=1)


@pytest.fixture(scope="module")
def split():
    return split_trials(trials(), 3)[0]


@pytest.fixture(scope="module")
def adapted(split):
    return adapt(split[0], PARADIGM, held_out=split[1], settings=QUICK)


def test_the_shipped_source_adapts_to_a_new_person(adapted, tomorrow):
    assert recalls(adapted.model, tomorrow).mean() > 0.75
    assert recalls(adapted.held_out_model, tomorrow).mean() > 0.7
    assert len(adapted.filters_hz) == 4
    assert adapted.weights["taps"].shape[1:] == (8, 4)


def test_the_held_out_model_knows_nothing_of_the_held_out_trials(adapted, split):
    others = [replace(trial, label=(trial.label + 1) % 7) for trial in split[1]]
    again = adapt(split[0], PARADIGM, held_out=others, settings=QUICK)
    windows = np.random.default_rng(0).normal(0, 10, (8, 116, 8))
    honest, final = (
        [NetworkScorer(getattr(result, name)).run(windows) for result in (adapted, again)]
        for name in ("held_out_model", "model")
    )
    np.testing.assert_allclose(*honest, atol=1e-4)
    assert not np.allclose(*final, atol=1e-2)


def test_one_trial_a_class_with_no_idle_and_a_dead_electrode_is_enough(tomorrow):
    faults = Faults(flat=[("P7", (0, 99))], gaps=[(10, 10.3)])
    few = [trial for trial in trials(trials_per_class=1, faults=faults) if trial.label != 6]
    adapted = adapt(few, PARADIGM, settings=QUICK)
    found = recalls(adapted.model, tomorrow)
    assert found[:6].mean() > 0.6
    assert found[6] > 0.6
    assert not adapted.weights["taps"][:, PARADIGM.channels.index("P7")].any()


def test_trials_with_no_valid_window_are_refused(tomorrow):
    broken = [replace(t, signal=with_eeg(t.signal, t.signal.eeg * np.nan)) for t in tomorrow]
    with pytest.raises(UserError, match="unbroken EEG"):
        adapt(broken, PARADIGM, settings=QUICK)


def test_the_low_rank_head_shrinks_the_network_and_keeps_its_choices(adapted, tomorrow):
    network = build_network("gafb-tcnn", shape_of(PARADIGM))
    weights = {name: torch.tensor(value) for name, value in adapted.weights.items()}
    deployed = Deployed(network, weights.pop("taps").numpy())
    network.load_state_dict(weights)
    windows = np.array([trial.signal.eeg[at : at + 116] for trial in tomorrow for at in (300, 600)])
    with torch.no_grad():
        whole = deployed(torch.tensor(windows).float()).exp().numpy()
    thinned = np.exp(NetworkScorer(adapted.model).run(windows))
    assert np.abs(thinned - whole).mean() < 0.005
    assert len(adapted.model.onnx) < sum(4 * weight.numel() for weight in weights.values()) / 4


def test_an_export_that_differs_from_torch_is_refused(monkeypatch, adapted, tomorrow):
    monkeypatch.setattr(adapt_module, "export_onnx", lambda *_: adapted.model.onnx)
    with pytest.raises(UserError, match="differs from the trained one"):
        adapt(tomorrow, PARADIGM, settings=QUICK)


@pytest.mark.parametrize("kind", ["real", "synthetic"])
def test_windows_carry_their_labels_response_in_the_first_channel(split, kind):
    windows, labels = getattr(fit_person(split[0], PARADIGM), kind)(2100, np.random.default_rng(0))
    assert np.bincount(labels) == pytest.approx(300, rel=0.2)
    for label, hz in enumerate(PARADIGM.hz):
        wave = np.exp(2j * np.pi * hz * np.arange(100) / 250)
        power = np.abs(windows @ wave) ** 2
        assert power[labels == label, 0].mean() > 3 * power[labels == 6, 0].mean()
        assert power[labels == label].mean(axis=0).argmax() == 0


@pytest.mark.parametrize("seed", range(3))
def test_scores_depend_on_neither_chunks_nor_later_samples(adapted, tomorrow, seed):
    rng, signal = np.random.default_rng(seed), tomorrow[seed].signal
    eeg = signal.eeg.copy()
    eeg[400:403], eeg[700:900, 2] = np.nan, np.nan
    signal, scorer = with_eeg(signal, eeg), NetworkScorer(adapted.model)
    whole = NetworkScorer(adapted.model).feed(signal)
    cuts = STEP * np.cumsum([0, *rng.choice([0, 1, 1, 1, 7], 45)])
    parts = np.concatenate([scorer.feed(signal[a:b]) for a, b in pairwise(cuts)])
    np.testing.assert_allclose(parts, whole[: len(parts)], atol=1e-3)
    assert not whole[40:51].any()
    assert np.exp(whole[52:]).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_a_score_forgets_what_is_older_than_half_a_second(adapted, tomorrow):
    signal = tomorrow[0].signal
    eeg = signal.eeg.copy()
    eeg[:-125] *= -3
    first, second = (NetworkScorer(adapted.model).feed(s) for s in (signal, with_eeg(signal, eeg)))
    np.testing.assert_allclose(first[-1], second[-1], atol=1e-5)


@pytest.mark.parametrize("electrode", ["Oz", "P8"])
def test_a_dead_electrode_degrades_and_does_not_stop(adapted, electrode):
    broken = trials(day=1, trials_per_class=1, faults=Faults(railed=[(electrode, (0, 99))]))
    assert recalls(adapted.model, broken).mean() > 0.5


def test_cuda_is_given_one_shape_and_the_scores_are_the_same(adapted):
    """The session is the CPU's, so this needs no GPU."""
    scorer, shapes = NetworkScorer(adapted.model, cuda=False), set()
    windows = np.random.default_rng(0).normal(0, 10, (BATCH, 116, 8))
    expected, session = scorer.run(windows), scorer._session

    def run(names, inputs):
        shapes.add(inputs["eeg"].shape)
        return session.run(names, inputs)

    scorer.provider, scorer._session = CUDA, SimpleNamespace(run=run)
    for count in (1, 3, BATCH):
        np.testing.assert_allclose(scorer.run(windows[:count]), expected[:count], atol=1e-4)
    assert shapes == {windows.shape}


def test_a_damaged_model_is_refused():
    with pytest.raises(UserError, match="Calibrate again"):
        NetworkScorer(NetworkModel(b"not a network"))


def test_the_scorer_is_quiet_imports_no_torch_and_names_its_provider(adapted, tmp_path):
    (tmp_path / "network.onnx").write_bytes(adapted.model.onnx)
    code = (
        "import os, pathlib, sys; from occipita.decoder import network as n\n"
        "n._has_cuda_driver = lambda: True  # so that CUDA is tried, and fails where it is absent\n"
        "scorer = n.NetworkScorer(n.NetworkModel(pathlib.Path(sys.argv[1]).read_bytes()))\n"
        "print(scorer.provider, 'torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "network.onnx"], capture_output=True, text=True
    )
    assert done.stderr == ""
    assert done.stdout in ("CPUExecutionProvider False 1\n", "CUDAExecutionProvider False 1\n")
