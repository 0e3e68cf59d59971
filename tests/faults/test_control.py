"""Faults that control must outlive, on real processes and real LSL."""

import time
from contextlib import closing

import psutil
import pytest

from occipita.acquisition.session import read_journal
from occipita.app.engine.messages import CuedTest, Live, Settings, Stream
from occipita.core.recording import Cue
from occipita.stimulus.streams import open_reader
from tests.faults.lab import (
    Lab,
    choose,
    eeg_stamps,
    end_and_check,
    frozen,
    screen_is,
)


@pytest.fixture(scope="module")
def lab(paradigm, person):
    with Lab(Settings(paradigm, Stream(person.source_id), headless=True)) as lab:
        yield lab


@pytest.fixture(autouse=True)
def at_rest(lab, person):
    person.look(None)
    yield
    lab.send("stop")
    lab.until(lambda: lab.view.phase == "ready")


def test_a_hold_ends_at_each_fault_of_the_amplifier_and_control_comes_back(
    lab, person, profile, tmp_path
):
    lab.control(tmp_path / "出力 folder", profile, repeat_s=0.2)
    faults = {
        "9Hz": lambda: person.lose(0.8),
        "12Hz": lambda: person.stall(3.5),
        "8Hz": lambda: person.restart(0.5),
    }
    for count, (label, fault) in enumerate(faults.items(), 1):
        choose(lab, person, label)
        fault()
        lab.until(lambda count=count: len(lab.commands("release")) == count, "the release")
        person.look(None)
        if label == "12Hz":
            lab.until(lambda: lab.heard("suspended", "alarm"), "the alarm")
        lab.decode_for(1.5)
        lab.until(lambda: lab.view.decoding.valid)
    choose(lab, person, "13Hz")
    assert lab.heard("was lost") and lab.heard("reconnected")
    finished = end_and_check(lab, [*faults, "13Hz"])
    assert lab.commands("release") == lab.commands()
    assert finished.summary["lost_s"] > 1


def test_an_engine_that_falls_behind_sends_nothing_stale_and_loses_nothing(
    lab, person, profile, tmp_path
):
    lab.control(tmp_path, profile)
    reader = open_reader(None, 30)
    with frozen(lab.process), closing(reader):
        person.look("9Hz")  # the presenter goes on for a second, which is enough for a command
        lab.until(screen_is(reader, False), "the flicker to stop")
        person.look(None)
        time.sleep(1.5)  # the rest of the fault, which makes that command stale
    lab.until(lambda: lab.heard("skipped"))
    lab.decode_for(1.0)
    choose(lab, person, "11Hz")
    finished = end_and_check(lab, ["11Hz"])
    stamps = eeg_stamps(tmp_path / "session.xdf")
    assert len(stamps) == pytest.approx(1 + 500 * (stamps[-1] - stamps[0]), abs=0.5)
    assert finished.summary["skipped_s"] > 1


def test_electrodes_that_all_come_off_sound_the_alarm(lab, person, profile, tmp_path):
    lab.control(tmp_path, profile)
    for label in lab.view.paradigm.channels:
        person.set_electrode(label, "railed")
    try:
        lab.until(lambda: lab.heard("Check the electrodes", "alarm"), "the alarm")
        assert lab.view.decoding.suspended
    finally:
        for label in lab.view.paradigm.channels:
            person.set_electrode(label, None)
    lab.until(lambda: not lab.view.decoding.suspended)
    choose(lab, person, "12Hz")
    end_and_check(lab, ["12Hz"])


def test_a_pause_holds_for_the_job_that_waits(lab, profile, tmp_path):
    lab.control(tmp_path / "first", profile)
    lab.send("stop", Live(tmp_path / "second", profile), "pause")
    lab.finished()
    lab.until(lambda: lab.view.decoding and lab.view.decoding.time_s)
    assert lab.view.paused and lab.view.status == "Paused."


def test_a_cued_test_repeats_the_cue_that_a_pause_cuts_short(lab, person, profile, tmp_path):
    person.follow_cues()
    lab.control(tmp_path, profile, test=CuedTest(rounds=1, gap_s=0.7, idle_s=1.0, seed=0))
    lab.until(lambda: lab.view.trials.label)
    lab.send("pause")
    lab.until(lambda: lab.view.trials.repeated)
    lab.send("resume")
    accuracy = lab.finished().summary["accuracy"]
    assert sorted(cue.label for cue in lab.of(Cue)) == sorted(lab.view.paradigm.classes)
    assert (accuracy["trials"], accuracy["false_commands"]) == (6, 0)
    assert accuracy["hits"] >= 5  # the live EEG differs from run to run
    assert lab.finished().summary["kind"] == "test"


def test_a_presenter_that_hangs_and_then_dies(lab, person, profile, tmp_path):
    lab.control(tmp_path, profile)
    (presenter,) = lab.children()
    with frozen(presenter):
        lab.until(lambda: lab.heard("frozen", "alarm") and lab.view.decoding.suspended)
    choose(lab, person, "10Hz")
    presenter.kill()
    finished = lab.finished()
    assert finished.outcome == "failed" and "presenter" in finished.text
    assert lab.heard("Control has ended", "alarm")
    assert lab.commands() == ["10Hz"]
    assert read_journal(tmp_path / "session.xdf").whole and (tmp_path / "report.html").exists()

    before = (tmp_path / "session.xdf").read_bytes()
    lab.events.clear()
    lab.send(Live(tmp_path, profile))
    assert "another output folder" in lab.finished().text
    assert (tmp_path / "session.xdf").read_bytes() == before


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="files cannot be limited here")
def test_a_full_disk_ends_control_with_an_alarm_and_a_file_that_opens(lab, profile, tmp_path):
    lab.control(tmp_path, profile)
    lab.decode_for(1.5)
    limits, decoded_s = lab.process.rlimit(psutil.RLIMIT_FSIZE), lab.view.decoding.time_s
    size = (tmp_path / "session.xdf").stat().st_size
    lab.process.rlimit(psutil.RLIMIT_FSIZE, (size + 1000, limits[1]))
    try:
        finished = lab.finished()
    finally:
        lab.process.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert finished.outcome == "failed" and "session.xdf" in finished.text
    assert lab.heard("Control has ended", "alarm") and not lab.commands()
    assert len(eeg_stamps(tmp_path / "session.xdf")) / 500 > decoded_s - 1
