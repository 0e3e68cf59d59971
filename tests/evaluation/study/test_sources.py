import shutil
import socket

import mne
import numpy as np
import pytest
from scipy.io import savemat

from occipita.core.errors import UserError
from occipita.decoder.signal import RATE_HZ
from occipita.evaluation.study.public import PUBLIC_SETS
from occipita.evaluation.study.sources import Data, open_cohort
from occipita.paradigm import Paradigm, Target, paradigm_toml
from occipita.simulation.sessions import simulate_calibration

PARADIGM = Paradigm(targets=(Target(label="left", hz=9), Target(label="right", hz=12)))


def save(path, seed, cued=True):
    recording = simulate_calibration(PARADIGM, seed, trials_per_class=1)
    info = mne.create_info(list(recording.channels), recording.rate_hz, "eeg")
    raw = mne.io.RawArray(1e-6 * recording.eeg.T, info, verbose="error")
    for event in recording.events if cued else ():
        raw.annotations.append(event.onset_s, event.duration_s, event.text)
    path.parent.mkdir(parents=True, exist_ok=True)
    raw.save(path, verbose="error")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "实验 one"
    for seed, name in enumerate(["p2/run-2.fif", "p2/run-10.fif", "p10.fif", "p2/profile/old.fif"]):
        save(folder / name, seed)
    save(folder / "p2" / "rest.fif", 9, cued=False)
    (folder / "paradigm.toml").write_text(paradigm_toml(PARADIGM), "utf-8")
    (folder / "participants.csv").write_text("name\np2\n")
    return folder


def test_a_folder_gives_a_person_for_each_subfolder_and_file(folder):
    cohort = open_cohort(Data(source=str(folder)))
    assert (cohort.names, cohort.paradigm) == (["p2", "p10"], PARADIGM)
    person = cohort.load("p2")
    assert (len(person.trials), person.earlier_trials) == (6, 3)
    last = simulate_calibration(PARADIGM, 1, trials_per_class=1)
    assert person.last_recording.eeg == pytest.approx(last.eeg, rel=1e-5)
    assert "p2, rest.fif: left out, since it has no cues." in person.notes


def test_one_file_is_a_cohort_of_one(folder):
    cohort = open_cohort(Data(source=str(folder / "p10.fif"), paradigm=PARADIGM))
    assert [len(cohort.load(name).trials) for name in cohort.names] == [3]


def test_the_fingerprint_follows_the_files(folder):
    before = open_cohort(Data(source=str(folder)))
    save(folder / "p2" / "run-11.fif", 5)
    after = open_cohort(Data(source=str(folder)))
    assert before.fingerprint("p2") != after.fingerprint("p2")
    assert before.fingerprint("p10") == after.fingerprint("p10")


def test_refuses_what_would_mislead(folder):
    with pytest.raises(UserError, match="p2, p10"):
        open_cohort(Data(source=str(folder), people=["p3"]))
    with pytest.raises(UserError, match="has 2 people"):
        open_cohort(Data(source=str(folder), people=3))
    with pytest.raises(UserError, match="p10 has no trial of 8Hz, 9Hz"):
        cohort = open_cohort(Data(source=str(folder), paradigm="default"))
        cohort.load("p10")
    with pytest.raises(UserError, match="not a folder"):
        open_cohort(Data(source=str(folder / "nowhere")))
    shutil.copy(folder / "p10.fif", folder / "p2" / "again.fif")
    with pytest.raises(UserError, match="is a copy of"):
        open_cohort(Data(source=str(folder)))


def flickering(hz, rate_hz, samples, onset, stop):
    """Microvolts (samples,): noise, and a sine from `onset` to `stop`."""
    eeg = np.random.default_rng(round(hz * 100)).normal(size=samples)
    eeg[onset:stop] += 20 * np.sin(2 * np.pi * hz * np.arange(stop - onset) / rate_hz)
    return eeg


def write_wang(root):
    data = np.zeros((64, 1500, 40, 6), np.int8)
    for index in range(40):
        eeg = flickering(8 + index % 8 + 0.2 * (index // 8), 250, 1500, 125, 1375)
        data[47:63, :, index] = eeg[:, None]
    path = root / "MNE-wang-data" / "zenodo" / "14865172" / "S1.mat"
    path.parent.mkdir(parents=True)
    savemat(path, {"data": data})


def write_nakanishi(root):
    hz = [9.25 + 0.5 * row + 2 * column for row in range(4) for column in range(3)]
    eeg = np.array([flickering(line, 256, 1114, 38, 1062) for line in hz], np.float32)
    path = root / "MNE-nakanishi-data/mnakanishi/12JFPM_SSVEP/raw/master/data/s1.mat"
    path.parent.mkdir(parents=True)
    savemat(path, {"eeg": np.broadcast_to(eeg[:, None, :, None], (12, 8, 1114, 15))})


def write_lee(root):
    def cells(texts):
        return np.array([texts], object)

    channels = PUBLIC_SETS["Lee2019"].paradigm.channels
    eeg = np.concatenate([flickering(60 / n, 1000, 6000, 1000, 5000) for n in (5, 7, 9, 11)])
    run = {
        "x": np.tile(eeg[:, None], len(channels)),
        "fs": 1000,
        "t": 1000 + 6000 * np.arange(4),
        "y_dec": np.arange(1, 5),
        "class": np.array([["1", "up"], ["2", "left"], ["3", "right"], ["4", "down"]], object),
        "chan": cells(channels),
        "EMG": np.zeros((len(eeg), 1)),
        "EMG_index": cells(["EMG1"]),
    }
    for session in (1, 2):
        folder = "MNE-lee2019-ssvep-data/gigadb-datasets/live/pub/10.5524/100001_101000/100542"
        path = root / folder / f"session{session}/s1/sess{session:02}_subj01_EEG_SSVEP.mat"
        path.parent.mkdir(parents=True)
        savemat(path, {"EEG_SSVEP_train": run})


def write_kalunga(root):
    channels = list(PUBLIC_SETS["Kalunga2016"].paradigm.channels)
    eeg = np.concatenate([flickering(hz, 256, 2048, 768, 1536) for hz in (0, 13, 21, 17)])
    codes = np.zeros(len(eeg))
    codes[256::2048] = [1, 2, 3, 4]
    info = mne.create_info([*channels, "STI 014"], 256, ["eeg"] * 8 + ["stim"])
    raw = mne.io.RawArray(np.vstack([np.tile(1e-6 * eeg, (8, 1)), codes]), info, verbose="error")
    folder = root / "MNE-ssvepexo-data" / "zenodo" / "2392979"
    folder.mkdir(parents=True)
    for run in (1, 2):
        raw.save(folder / f"subject01_run{run}_raw.fif", verbose="error")


@pytest.mark.filterwarnings("ignore:Montage name")
@pytest.mark.parametrize(
    ("name", "write", "count"),
    [
        ("Wang2016", write_wang, 240),
        ("Nakanishi2015", write_nakanishi, 180),
        ("Lee2019", write_lee, 8),
        ("Kalunga2016", write_kalunga, 8),
    ],
)
def test_moabb_reads_files_in_each_public_sets_layout(name, write, count, tmp_path, monkeypatch):
    def refuse(*_, **__):
        pytest.fail("MOABB did not find the file, and would have downloaded it.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setenv("MOABB_DOWNLOAD_PROVIDER", "upstream")
    for variable in ("MNE_DATA", "_MNE_FAKE_HOME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    pytest.importorskip("moabb")
    write(tmp_path)
    cohort = open_cohort(Data(source=name, people=[1]))
    trials, hz = cohort.load("1").trials, np.array(cohort.paradigm.hz)
    assert len(trials) == count
    assert {trial.label for trial in trials} == set(range(len(hz) + (name == "Kalunga2016")))
    for trial in [trial for trial in trials if trial.label < len(hz)][::3]:
        eeg = trial.signal.eeg[trial.lead + 25 :, 0]
        time_s = np.arange(len(eeg)) / RATE_HZ
        amplitudes = np.abs(np.exp(2j * np.pi * np.outer(hz, time_s)) @ eeg) * 2 / len(eeg)
        assert amplitudes.argmax() == trial.label
        assert amplitudes.max() == pytest.approx(20, rel=0.1)
        if cohort.paradigm.stimulus.phase == "known":
            age_s = np.nan_to_num(trial.signal.age_s[trial.lead + 25 :])
            assert np.corrcoef(eeg, np.sin(2 * np.pi * hz[trial.label] * age_s))[0, 1] > 0.85
