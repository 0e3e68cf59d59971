"""A small study with one of each kind of decoder, from the file to the report."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from occipita.app.cli.main import main
from occipita.app.study import study_to
from occipita.core.errors import UserError
from occipita.evaluation.study import runner, tables
from occipita.evaluation.study.spec import load_study

PEOPLE = """
title = "<b>Small</b>"
[data]
people = 3
responders = ["strong"]
trials_per_class = 3
[data.paradigm]
channels = ["Oz", "O1", "PO4"]
calibration.flicker_s = 1.6
targets = [{ label = "=1+1", hz = 8 }, { label = "$左<i>$", hz = 13 }]
"""
STUDY = (
    PEOPLE
    + """
[plugins]
mine = "my decoder.py:Power"

[training]
own = { steps = 4, batch = 8 }
pretrain = { steps = 4, batch = 8 }
align = { steps = 2, batch = 8 }
fine_tune = { steps = 3, batch = 8, rate = 1e-3 }
tegan_others = { steps = 2, batch = 4 }
tegan_person = { steps = 2, batch = 4 }

[[experiments]]
name = "Classical"
decoders = ["cca", "etrca", "mine"]
windows_s = [0.6, 0.4]
step_s = 0.2
folds = 2
sub_bands = 1

[[experiments]]
name = "Transfer"
protocol = "person"
calibration_trials = 1
validation_trials = 1
windows_s = 0.2
step_s = 0.2
all_own_folds = 2
decoders = ["gafb-tcnn/tris-dann", "ccnn/all-own", "tegan+mine", "tegan-head", "tdca"]
"""
)
OWN = PEOPLE + '[plugins]\nmine = "mine.py:Mine"\n[[experiments]]\nname = "a"\ndecoders = "mine"'
PLUGIN = """
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

class Power:
    def __init__(self, hz, rate_hz):
        self.hz, self.rate_hz = hz, rate_hz

    def power(self, X):
        waves = np.exp(2j * np.pi * np.outer(np.arange(X.shape[2]) / self.rate_hz, self.hz))
        return np.abs(X @ waves).reshape(len(X), -1)

    def fit(self, X, y):
        self.inner = LinearDiscriminantAnalysis().fit(self.power(X), y)

    def predict_proba(self, X):
        return self.inner.predict_proba(self.power(X))
"""


def table_of(outcome):
    return tables.results_table(tables.pools_of(outcome))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("研究 one")
    (folder / "study.toml").write_text(STUDY, "utf-8")
    (folder / "my decoder.py").write_text(PLUGIN)
    return folder


@pytest.fixture(scope="module")
def study(folder):
    return load_study(folder / "study.toml")


@pytest.fixture(scope="module")
def first(study, folder):
    return runner.run_study(study, jobs=1, cache=folder / "cache")


def assert_same(outcome, first):
    pd.testing.assert_frame_equal(table_of(outcome), table_of(first), check_exact=True)
    for (_, result), (_, expected) in zip(outcome.results, first.results, strict=True):
        assert result | {"cpu_s": 0} == expected | {"cpu_s": 0}


def test_the_figures_are_right(first):
    table = table_of(first)
    settled = table[(table.timing == "settled") & (table.window_s == 0.6)]
    assert (settled.groupby("decoder").accuracy_pct.mean() > 60).all()
    # Two folds of three trials, in each of which windows end at 0.76, 0.96 ... 1.56 s.
    assert set(settled.windows) == {2 * 3 * 5}
    assert set(table[table.experiment == "Classical"].query("timing == 'onset'").windows) == {6}
    assert settled.calibration_s.tolist() == pytest.approx([6 * 1.6] * 9, abs=0.15)
    [note] = tables.skipped_notes(tables.pools_of(first))
    assert note.startswith("tdca is left out")
    assert note.endswith("needs 2 training trials of every target.")


def test_a_second_run_that_is_stopped_and_resumed_gives_the_same_table(study, first, tmp_path):
    def stop(stage, done):
        if stage == "Running folds" and done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.run_study(study, jobs=1, cache=tmp_path, progress=stop)
    for damaged in (next(tmp_path.glob("*.npz")), next(tmp_path.glob("*.json"))):
        damaged.write_bytes(damaged.read_bytes()[:9])
    resumed = runner.run_study(study, jobs=1, cache=tmp_path)
    assert 0 < resumed.computed < first.computed
    assert_same(resumed, first)
    assert runner.run_study(study, jobs=1, cache=tmp_path).computed == 0


def test_a_dask_cluster_gives_the_same_table(study, first, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    ) as cluster:
        outcome = runner.run_study(study, dask=cluster.scheduler_address, cache=tmp_path / "cache")
        assert cluster.scheduler.n_tasks > 20
    assert_same(outcome, first)


def test_only_what_a_change_touches_is_run_again(folder, first, tmp_path):
    shutil.copytree(folder / "cache", tmp_path / "cache")
    changed = STUDY.replace('"my decoder', f"'{folder}/my decoder").replace(':Power"', ":Power'")
    (tmp_path / "study.toml").write_text(
        changed.replace("own = { steps = 4", "own = { steps = 3"), "utf-8"
    )
    outcome = runner.run_study(
        load_study(tmp_path / "study.toml"), jobs=1, cache=tmp_path / "cache"
    )
    assert outcome.computed == 3 * 2  # ccnn/all-own's folds


def test_an_edited_plugin_is_run_again(tmp_path):
    (tmp_path / "study.toml").write_text(OWN, "utf-8")
    for label in (0, 1):
        (tmp_path / "mine.py").write_text(
            "class Mine:\n    def fit(self, X, y, start_s): assert start_s.min() > 0.1\n"
            f"    def predict(self, X): return [{label}] * len(X)"
        )
        outcome = runner.run_study(load_study(tmp_path / "study.toml"), jobs=1, cache=tmp_path)
        decoded = np.sum(outcome.results[0][1]["confusion"]["settled"], axis=0)
        assert np.flatnonzero(decoded).tolist() == [label]


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (
            "def fit(self, X, y): 1 / 0\n    predict = fit",
            r"ZeroDivisionError.*\n.*mine.py\", line 2",
        ),
        ("def fit(self, X, y): pass", "needs `fit`, and one of"),
        ("def fit(self, X, y): pass\n    def predict_proba(self, X): return [[1]]", "shape"),
        ("def fit(", "could not be loaded"),
    ],
)
def test_a_faulty_plugin_is_explained(tmp_path, methods, message):
    (tmp_path / "study.toml").write_text(OWN, "utf-8")
    (tmp_path / "mine.py").write_text(f"class Mine:\n    {methods}")
    with pytest.raises(UserError, match=message):
        runner.run_study(load_study(tmp_path / "study.toml"), jobs=1, cache=tmp_path)


def test_the_command_writes_tables_and_a_report_and_overwrites_nothing(folder, first, capsys):
    out = folder / "out"
    command = ["study", f"{folder}/study.toml", "--out", str(out), "--cache", f"{folder}/cache"]
    assert main(command) == 0
    assert "tegan-head" in capsys.readouterr().out
    results = pd.read_csv(out / "results.csv")
    assert results.accuracy_pct.tolist() == pytest.approx(table_of(first).accuracy_pct.tolist())
    assert set(pd.read_csv(out / "confusion.csv").cued) == {"'=1+1", "$左<i>$", "idle"}
    for name in ("summary", "snr", "anova", "pairs", "filters", "mmd"):
        assert len(pd.read_csv(out / f"{name}.csv"))
    page = (out / "report.html").read_text("utf-8")
    assert "<b>Small" not in page
    assert "simulated" in page
    figures = sorted((out / "figures").iterdir())
    assert page.count("<img") == len(figures) == 8
    assert "$左<i>$" in ElementTree.parse(figures[2]).getroot().itertext()
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_a_replay_counts_commands_and_the_product_runs_on_windows(tmp_path):
    text = """
    [[experiments]]
    name = "replay"
    protocol = "replay"
    decoders = ["cca", "evidence"]
    [[experiments]]
    name = "time"
    protocol = "person"
    calibration_trials = [1, 2]
    decoders = ["evidence"]
    """
    people = PEOPLE.replace("people = 3", "people = 1").replace("= 1.6", "= 3")
    (tmp_path / "study.toml").write_text(people + text, "utf-8")
    report, _ = study_to(tmp_path / "study.toml", tmp_path / "out", jobs=1, cache=tmp_path)
    rows = report.results.set_index(["timing", "decoder"]).sort_index()
    assert rows.hit_pct["replay", "evidence"].item() >= 75
    assert rows.idle_min["replay", "cca"].item() == pytest.approx(4 * 3 / 60)
    assert (rows.accuracy_pct["settled", "evidence"] > 70).all()
