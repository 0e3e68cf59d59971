import os

import pytest

from occipita.app.board import Page, Phrasebook
from occipita.app.engine.messages import Outputs, Stream
from occipita.app.participants import SIMULATED, Setup, create_participant, list_participants
from occipita.errors import UserError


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


def test_a_calibration_is_unfinished_only_today_and_until_it_has_a_profile():
    participant = create_participant("P01")
    touch(participant.folder / "sessions" / "2020-03-04_091500_calibration", "calibration.xdf")
    assert participant.unfinished_calibration() is None
    today = touch(participant.new_session("calibration"), "calibration.xdf")
    assert participant.unfinished_calibration() == today
    touch(participant.new_profile("default"), "report.html")
    assert participant.unfinished_calibration() is None
