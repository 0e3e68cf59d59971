import json
import shutil
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info

from occipita.app.cli.main import main
from occipita.app.compatibility import paradigm_for
from occipita.app.profiles import calibrate_files, check_new_profile, drop_target
from occipita.app.replay import replay_file
from occipita.calibration.store.folder import load_profile, load_recordings
from occipita.core.errors import UserError
from occipita.paradigm import load_paradigm, parse_paradigm
from occipita.simulation.sessions import random_cues, simulate_calibration, simulate_recording
from tests.recordings import write_edf

PARADIGM = load_paradigm()
PERSON = (1, "strong")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """trials.edf, its profile, and another day's test.edf, in a folder with an awkward name."""
    home = tmp_path_factory.mktemp("files") / "被试 one"
    home.mkdir()
    trials = write_edf(simulate_calibration(PARADIGM, *PERSON), home / "trials.edf")
    calibrate_files([trials], None, home / "profile", decoder="evidence")
    test = simulate_recording(PARADIGM, random_cues(PARADIGM, 6, 0), 37, *PERSON)
    write_edf(test, home / "test.edf")
    return home


def run(*words):
    return main([str(word) for word in words])


def summary_of(folder):
    return json.loads((folder / "summary.json").read_bytes())


def test_a_file_is_replayed_with_a_profile(home, tmp_path, capsys):
    words = ["replay", home / "test.edf", "--profile", home / "profile", "--out", tmp_path]
    assert run(*words) == 0
    assert "6 of 6 cued targets hit" in capsys.readouterr().out
    summary = summary_of(tmp_path)
    assert (summary["windows"], summary["repeats"]) == (37 * 25, 0)

    assert run(*words, "--repeat", 0.5) == 2
    assert summary_of(tmp_path) == summary
    assert run(*words, "--repeat", 0.5, "--overwrite") == 0
    assert summary_of(tmp_path)["repeats"] > 6


def test_decoding_keeps_to_one_thread_so_that_a_busy_machine_does_not_stall_it(home):
    threads = set()

    def progress(stage, done):
        if stage == "Decoding":
            threads.update(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")

    replay_file(home / "test.edf", progress=progress)
    assert threads <= {1}


def test_a_looser_budget_answers_sooner(home):
    def first_s(budget):
        replay = replay_file(home / "test.edf", profile=home / "profile", budget=budget)
        return sum(command.time_s for command in replay.steps.commands[:3])

    assert first_s(1) < first_s(0.001)


def test_with_no_profile_it_decodes_uncalibrated_and_says_what_it_assumed(home, tmp_path, capsys):
    assert run("replay", home / "test.edf", "--out", tmp_path) == 0
    assert "8, 9, 10, 11, 12, 13 Hz" in capsys.readouterr().err
    summary = summary_of(tmp_path)
    assert summary["decoder"] == "uncalibrated"
    assert summary["accuracy"]["hits"] >= 4


def test_a_session_replays_with_the_profile_that_it_ran_with(home, tmp_path, capsys):
    live = tmp_path / "live"
    words = ["--simulated", "--headless", "--seconds", 1, "--accept", "profile", "--out", live]
    words += ["--profile", home / "profile", "--decoder", "evidence"]
    assert run("live", *words, "--paradigm", "high-frequency") == 2
    assert run("live", *words, "--paradigm", "hands-free") == 2
    assert "could not pause by gaze" in capsys.readouterr().err
    assert run("live", *words, "--paradigm", "yes-no") == 0
    assert "not calibrated for it: no" in capsys.readouterr().err
    for path in (live, live / "session.xdf"):
        replay = replay_file(path)
        assert (replay.profile_folder, replay.decoder) == (live / "profile", "evidence")
    assert run("replay", live, "--out", live, "--overwrite") == 2
    shutil.rmtree(live / "profile")
    with pytest.raises(UserError, match="ran with a profile"):
        replay_file(live)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--budget", "0"], "budget"),
        (["--budget", "nan"], "budget"),
        (["--repeat", "-1"], "repeat"),
        (["--decoder", "network"], "--profile"),
        (["--decoder", "best"], "best"),
        (["--profile", "nowhere"], "nowhere"),
        (["--paradigm", "nothing"], "nothing"),
        (["--paradigm", "."], "is a folder"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(home, tmp_path, capsys, words, cause):
    assert run("replay", home / "test.edf", "--out", tmp_path / "out", *words) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_profile_has_a_report_and_is_not_overwritten_unasked(home, tmp_path):
    profile = home / "profile"
    assert "Strength of each target" in (profile / "report.html").read_text(encoding="utf-8")
    with pytest.raises(UserError, match="already holds a profile"):
        calibrate_files([tmp_path / "never read.edf"], None, profile)
    check_new_profile(profile, overwrite=True)
    check_new_profile(tmp_path)
    with pytest.raises(UserError, match="other files"):
        check_new_profile(home, overwrite=True)


@pytest.mark.parametrize(
    ("option", "cause"), [({"source": Path("nowhere")}, "nowhere"), ({"network": "best"}, "best")]
)
def test_a_wrong_network_is_refused_before_anything_is_fitted(home, tmp_path, option, cause):
    stages = []
    with pytest.raises(UserError, match=cause):
        calibrate_files(
            [home / "trials.edf"], None, tmp_path, progress=lambda s, _: stages.append(s), **option
        )
    assert stages == ["Reading"]


def test_a_recording_given_twice_is_refused(home, tmp_path):
    copy = shutil.copyfile(home / "trials.edf", tmp_path / "copy.edf")
    with pytest.raises(UserError, match="same recording"):
        calibrate_files([home / "trials.edf", copy], None, tmp_path / "profile")


def test_a_dropped_target_is_never_sent_and_stays_dropped_on_refresh(home, tmp_path):
    fewer = tmp_path / "fewer"
    drop_target(home / "profile", "10Hz", into=fewer)
    replay = replay_file(home / "test.edf", profile=fewer, paradigm="default")
    assert {command.label for command in replay.steps.commands} == set(PARADIGM.labels) - {"10Hz"}
    assert "10Hz" in " ".join(replay.notes)

    today = simulate_calibration(PARADIGM, *PERSON, day=2, trials_per_class=1)
    path = write_edf(today, tmp_path / "today.edf")
    fresh = calibrate_files(
        [path], None, tmp_path / "fresh", decoder="evidence", refresh_from=fewer
    )
    assert "10Hz" not in fresh.paradigm.labels
    assert (len(load_recordings(fewer)), len(load_recordings(tmp_path / "fresh"))) == (1, 2)


def test_a_profile_keeps_its_own_electrodes_and_frequencies(home):
    profile = load_profile(home / "profile")
    other = parse_paradigm({"channels": ["Cz"], "targets": [{"hz": 9, "label": "go"}, {"hz": 20}]})
    fitted = paradigm_for(profile, other)
    assert (fitted.labels, fitted.channels) == (("go",), PARADIGM.channels)
    with pytest.raises(UserError, match="none of these"):
        paradigm_for(profile, parse_paradigm({"targets": [{"hz": 20}]}))
