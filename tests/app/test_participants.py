import os
import shutil
from pathlib import Path

import pytest

from occipita.app.engine.messages import Outputs, Stream
from occipita.app.participants import SIMULATED, Setup, create_participant, list_participants
from occipita.communication.phrasebook import Page, Phrasebook
from occipita.core.errors import UserError

FORMAT_1 = Path(__file__).parents[1] / "formats" / "0.1.0" / "participant" / "setup.json"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path / "a home 家"))


def touch(folder, name):
    folder.mkdir(parents=True)
    (folder / name).touch()
    return folder


def test_the_set_up_and_the_board_come_back():
    setup = Setup(stream="amp", channels=("O1", "O2"), outputs=Outputs(udp=("127.0.0.1", 9)))
    phrasebook = Phrasebook(pages=[Page(title="需要", phrases=["<b>水</b>"])])
    made = create_participant("  参与者  1 ")
    assert made.setup() is None
    made.save_setup(setup)
    made.save_phrasebook(phrasebook)
    (found,) = list_participants()
    assert (found.name, found.setup(), found.phrasebook()) == ("参与者 1", setup, phrasebook)
    assert setup.settings().amplifier == Stream("amp", ("O1", "O2"))


@pytest.mark.parametrize(
    "name", ["", " ", "..", "../x", "a\\b", "a:b", "NUL", "com1.x", "end.", "x" * 41, SIMULATED]
)
def test_names_that_cannot_be_folders_are_refused(name):
    with pytest.raises(UserError):
        create_participant(name)
    assert list_participants() == []


def test_two_people_never_share_a_folder():
    create_participant("P01")
    with pytest.raises(UserError, match="taken"):
        create_participant("p01")


def test_the_one_seen_last_comes_first():
    first, second = create_participant("P01"), create_participant("P02")
    for age, each in enumerate((second, first)):
        os.utime(each.folder, (1e9 - age, 1e9 - age))
    assert list_participants() == [second, first]
    first.save_setup(Setup())
    assert list_participants() == [first, second]


def test_a_damaged_file_is_named_and_left_alone():
    participant = create_participant("P01")
    (participant.folder / "board.json").write_text("{")
    with pytest.raises(UserError, match=r"board\.json is damaged"):
        participant.phrasebook()
    assert (participant.folder / "board.json").read_text() == "{"


def test_sessions_are_listed_newest_first():
    participant = create_participant("P01")
    touch(participant.folder / "sessions" / "2020-03-04_091500_control_2", "session.xdf")
    touch(participant.new_session("test"), "session.xdf")
    touch(participant.new_session("empty"), "notes.txt")
    new, old = participant.sessions()
    assert (new.kind, old.kind, old.day_and_time) == ("test", "control", "4 Mar 2020, 09:15")
    assert old.summary() is None


@pytest.mark.parametrize("kind", ["calibration", "refresh"])
def test_a_calibration_of_any_day_is_unfinished_until_a_profile_is_made(kind):
    participant = create_participant("P01")
    sessions, profiles = participant.folder / "sessions", participant.folder / "profiles"
    touch(sessions / "2020-03-01_091500_calibration", "calibration.xdf")
    touch(profiles / "2020-03-01_091500_default", "report.html")
    assert participant.unfinished_calibration() is None
    stopped = touch(sessions / f"2020-03-04_091500_{kind}", "calibration.xdf")
    touch(sessions / "2020-03-05_091500_control", "session.xdf")
    assert participant.unfinished_calibration() == stopped
    touch(participant.new_profile("default"), "report.html")
    assert participant.unfinished_calibration() is None


def test_a_folder_that_was_deleted_meanwhile_is_named():
    participant = create_participant("P01")
    touch(participant.folder / "sessions" / "my own name", "session.xdf")
    (entry,) = participant.sessions()
    shutil.rmtree(participant.folder)
    for detail in ("recording", "when", "day_and_time"):
        with pytest.raises(UserError, match="my own name has been moved or deleted"):
            getattr(entry, detail)
    assert (entry.summary(), participant.sessions(), list_participants()) == (None, [], [])


def test_a_set_up_of_format_1_loses_lsl_with_a_notice_and_a_later_choice_is_kept():
    participant = create_participant("P01")
    shutil.copy(FORMAT_1, participant.folder)
    participant.save_setup(participant.setup())  # as connecting does, before any notice is seen
    setup = participant.setup()
    assert (setup.outputs, setup.budget_per_min) == (Outputs(udp=("127.0.0.1", 9000)), 0.2)
    assert not setup.outputs.lsl and "turned off" in setup.notice
    participant.save_setup(setup.without_notice().model_copy(update={"outputs": Outputs(lsl=True)}))
    assert (participant.setup().outputs.lsl, participant.setup().notice) == (True, None)


def test_a_set_up_of_format_1_with_lsl_off_needs_no_notice():
    participant = create_participant("P01")
    (participant.folder / "setup.json").write_text(FORMAT_1.read_text().replace("true", "false"))
    assert participant.setup().notice is None


def test_a_set_up_of_a_newer_format_is_refused():
    participant = create_participant("P01")
    participant.save_setup(Setup(format=Setup().format + 1))
    with pytest.raises(UserError, match="newer Occipita"):
        participant.setup()
