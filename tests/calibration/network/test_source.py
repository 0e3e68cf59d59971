from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from occipita.app.cli.main import main
from occipita.calibration.network import cohort
from occipita.calibration.network.adapt import adapt, open_source
from occipita.calibration.network.cohort import SHIPPED, simulated_people, source_for
from occipita.calibration.network.source import FILE, key_of, load_source, save_source
from occipita.calibration.trisdann import PAPER, PRODUCT, TrainingStage
from occipita.core.errors import UserError
from occipita.decoder.network import NetworkScorer
from occipita.paradigm import Paradigm, Target

OTHER = Paradigm(
    channels=("O1", "O2"),
    window_s=0.25,
    targets=(Target(label="left", hz=15), Target(label="right", hz=17)),
)
TINY = TrainingStage(1e-3, 8, 2)


@pytest.fixture
def trainings(monkeypatch, tmp_path):
    """Makes first-use training tiny, in an empty cache. Gives a progress, and its count of runs."""
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(cohort, "PEOPLE", 2)
    monkeypatch.setattr(
        cohort, "PRODUCT", replace(PRODUCT, pretrain=TINY, align=TINY, fine_tune=TINY)
    )
    runs = []

    def progress(stage, done):
        if stage == "Training the source model" and done == 1:
            runs.append(stage)

    return progress, runs


def test_the_shipped_source_serves_the_default_frequencies_on_any_electrodes(trainings):
    progress, runs = trainings
    source = source_for(Paradigm(channels=("O1", "O2", "POz", "Iz", "PO7")), progress=progress)
    assert source.key == key_of(Paradigm(), "gafb-tcnn")
    assert runs == []
    assert (SHIPPED / FILE).stat().st_size < 3e6


def test_another_paradigm_is_trained_once_even_by_two_at_a_time(trainings):
    progress, runs = trainings
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: source_for(OTHER, progress=progress), range(2))
    assert len(runs) == 1
    assert first.key == second.key == key_of(OTHER, "gafb-tcnn")
    assert all(np.array_equal(first.weights[name], a) for name, a in second.weights.items())


def test_a_damaged_cache_is_replaced(trainings, tmp_path):
    progress, runs = trainings
    source_for(OTHER, progress=progress)
    (cached,) = tmp_path.rglob(FILE)
    cached.write_bytes(cached.read_bytes()[:5000])
    for _ in range(2):
        source_for(OTHER, progress=progress)
    assert len(runs) == 2


def test_a_cache_that_cannot_be_written_costs_no_calibration(trainings, tmp_path):
    (tmp_path / "home").write_text("a file, where the folder should be")
    (trials,) = simulated_people(OTHER, 1)
    scores = NetworkScorer(adapt(trials, OTHER).model).feed(trials[0].signal)
    assert np.exp(scores[-1]).sum() == pytest.approx(1, abs=1e-4)


def test_a_source_for_another_paradigm_is_refused_with_the_difference():
    with pytest.raises(UserError, match=r"12, 13 Hz, not 15, 17 Hz.*0\.4 s, not 0\.248 s"):
        open_source(SHIPPED, OTHER, "gafb-tcnn")
    with pytest.raises(UserError, match="gafb-tcnn, not fb-tcnn"):
        open_source(SHIPPED, Paradigm(), "fb-tcnn")


@pytest.mark.parametrize("content", [None, b"", b"hello", b"PK\x03\x04 cut short"])
def test_what_is_no_source_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / FILE).write_bytes(content)
    with pytest.raises(UserError, match="occipita pretrain"):
        load_source(tmp_path)


def test_a_source_is_never_overwritten(tmp_path):
    (tmp_path / FILE).write_text("mine")
    with pytest.raises(UserError, match="already holds"):
        save_source(load_source(SHIPPED), tmp_path)
    assert (tmp_path / FILE).read_text() == "mine"


def test_pretrain_with_the_papers_input_is_tied_to_its_electrodes(tmp_path, capsys):
    folder = tmp_path / "源 model"
    assert main(["pretrain", "--out", str(folder), "--people", "2", "--steps", "1", "--paper"]) == 0
    assert "oz, o1, o2" in capsys.readouterr().out
    (trials,) = simulated_people(Paradigm(), 1)
    settings = replace(PAPER, align=TINY, fine_tune=TINY)
    taps = adapt(trials, Paradigm(), source=folder, settings=settings).weights["taps"]
    np.testing.assert_allclose(taps.sum(axis=0), np.eye(8) - 1 / 8, atol=1e-9)
    with pytest.raises(UserError, match="input"):
        open_source(folder, Paradigm(channels=("Oz", "O1")), "gafb-tcnn")


def test_pretrain_reads_a_labs_folder_and_single_files(shared_data, tmp_path):
    lab = shared_data / "keypad"
    words = [str(lab), str(lab / "p09" / "calibration-1.edf"), "--people", "1", "--steps", "1"]
    assert main(["pretrain", *words, "--out", str(tmp_path)]) == 0
    assert len(load_source(tmp_path).key.hz) == 12


@pytest.mark.parametrize("words", [["nowhere"], ["--model", "resnet"]])
def test_pretrain_refuses_bad_input_and_leaves_nothing(tmp_path, capsys, words):
    assert main(["pretrain", *words, "--out", str(tmp_path / "new" / "source")]) == 2
    assert words[-1] in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
