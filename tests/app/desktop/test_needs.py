import pytest

from occipita.app.desktop.pages.needs import HELP
from occipita.app.engine.messages import Finished, NeedsBoard
from occipita.communication.board import Utterance


@pytest.fixture
def sent(window, monkeypatch):
    """The requests to an engine that is in control."""
    requests = []
    monkeypatch.setattr(window.state, "send", requests.append)
    window.state.activity = "control"
    window.go("Needs board")
    yield requests
    window.state.activity = None


@pytest.fixture
def rung(monkeypatch):
    sounds = []
    for module in ("pages.needs", "sound"):
        monkeypatch.setattr(f"occipita.app.desktop.{module}.sound_alarm", sounds.append)
    return sounds


def test_with_no_sound_the_carer_must_agree_first(operator, window, sent, monkeypatch):
    monkeypatch.setattr("occipita.app.desktop.pages.needs.sound_problem", lambda: "It is silent.")
    page = window.needs
    operator.click(page.start_button)
    operator.click(operator.dialog("no sound").no)
    assert not sent and not page.running
    operator.click(page.start_button)
    operator.click(operator.dialog("no sound").yes)
    assert [type(request) for request in sent] == [NeedsBoard]
    assert page.silent.isVisible()


def test_the_sound_can_be_tried(operator, window, sent, rung, monkeypatch):
    monkeypatch.setattr("occipita.app.desktop.pages.needs.sound_problem", lambda: None)
    operator.click(window.needs.sound_button)
    assert rung == ["help"]


def test_a_call_outlasts_other_phrases_and_the_session(operator, window, sent, rung):
    page, banner, report = window.needs, window.banner, window.state.reported.emit
    report(Utterance(1.0, "Help!", "help"))
    report(Utterance(2.0, "Yes"))
    report(Finished("done", "Saved."))
    assert (page.said.text(), page.log.topLevelItemCount()) == ("Yes", 2)
    assert HELP in banner.text and banner.help_alarm.ringing
    banner.help_alarm.ring(sounded=False)
    banner.raise_alarm("No signal.")
    assert rung == ["help", "fault"]
    operator.click(banner.answer_button)
    assert sent == ["answer"]

    report(Utterance(3.0, "Help!", "help"))
    report(Utterance(4.0, "I no longer need help.", "cancelled"))
    assert not banner.calling
