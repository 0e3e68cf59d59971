"""The app at work, with the real engine, presenter, trainer and simulated participant."""

import json
import socket
from dataclasses import replace
from functools import partial

import pytest
from PySide6.QtCore import Qt

from occipita.acquisition.session import read_journal
from occipita.app.desktop.pages.needs import HELP
from occipita.app.engine.messages import Calibrate, Simulated, Unplug
from occipita.app.participants import Setup, simulated_participant

SHORT_TRIALS = "[calibration]\ntrials_per_class = 2\ncue_s = 0.5\nflicker_s = 1.6\nrest_s = 0\n"


@pytest.fixture(autouse=True)
def strong_responder(monkeypatch):
    """The person whose profile is stored."""
    monkeypatch.setattr("occipita.app.participants.Simulated", partial(Simulated, 1, "strong"))


@pytest.fixture
def short(tmp_path):
    (tmp_path / "short.toml").write_text(SHORT_TRIALS)
    return tmp_path / "short.toml"


@pytest.fixture
def headless(monkeypatch):
    """The presenter opens no window, which saves seconds."""
    settings = Setup.settings
    monkeypatch.setattr(Setup, "settings", lambda self: replace(settings(self), headless=True))


@pytest.fixture
def connected(operator, stored, headless, window, monkeypatch):
    """The window, with the stored participant, whose profile names another amplifier."""
    settings, accepted = Setup.settings, frozenset({"profile"})
    monkeypatch.setattr(Setup, "settings", lambda self: replace(settings(self), accepted=accepted))
    window.state.open(stored, stored.setup())
    return window


def test_a_first_visit_up_to_the_warning(operator, window, short):
    connect_and_check(operator, window, short)
    refuse_the_flicker(operator, window)


def connect_and_check(operator, window, paradigm):
    page = window.connect_page
    assert not window.sidebar.steps["Control"].isEnabled()
    operator.click(page.amplifier.kind.buttons["simulated"])
    page.paradigm.choose(str(paradigm), paradigm.name)
    operator.pick(page.window_kind, "compact")
    operator.click(page.connect_button)
    assert window.page is window.check
    operator.wait(lambda: window.check.verdict.text() == "Every electrode looks good.")
    assert sum(electrode.used for electrode in window.check.head.electrodes) == 8
    assert len(window.check.traces.curves) == 8
    operator.click(window.check.next_button)


def refuse_the_flicker(operator, window):
    operator.click(window.calibrate.start_button)
    warning = operator.dialog("Seizure warning")
    operator.qtbot.keyClick(warning.focusWidget(), Qt.Key.Key_Return)  # starts on Cancel
    operator.wait(lambda: window.state.can_start)
    assert simulated_participant().sessions() == []


def test_a_cancelled_calibration_is_finished(operator, window, short, display, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    setup = Setup(amplifier="simulated", paradigm=str(short), window="compact")
    window.state.open(simulated_participant(), setup)
    operator.go("Calibrate")
    cancel_a_calibration(operator, window)
    finish_it_and_drop_a_target(operator, window)


def cancel_a_calibration(operator, window):
    page, state = window.calibrate, window.state
    operator.click(page.start_button)
    operator.click(operator.dialog("Seizure warning").yes)
    operator.wait(lambda: state.snapshot.trials and state.snapshot.trials.done >= 1)
    assert "of 14" in page.trial.count.text()

    operator.click(page.cancel_button)
    operator.qtbot.keyClick(operator.dialog("Cancel the calibration"), Qt.Key.Key_Escape)
    operator.wait(lambda: page.trial.cue.text() == "Paused")  # even with a dialog in the way
    assert page.pause_button.text() == "Resume"

    operator.click(page.cancel_button)
    operator.click(operator.dialog("Cancel the calibration").yes)
    operator.wait(lambda: state.can_start)
    assert "kept" in window.banner.text
    assert [entry.kind for entry in state.participant.sessions()] == ["calibration"]
    assert state.participant.profiles() == []


def finish_it_and_drop_a_target(operator, window):
    page, state = window.calibrate, window.state
    operator.click(page.continue_button)
    operator.wait(lambda: state.snapshot.trials)
    assert state.snapshot.trials.done >= 1
    operator.wait(lambda: len(page.training.stages.bars) > 1, timeout_s=400)
    assert page.training.left.text().endswith(" left")
    operator.wait(lambda: state.can_start, timeout_s=400)
    assert page.verdict.isVisible(), window.banner.text
    assert len(page.verdict.strengths.bars) == 6
    counts = page.verdict.confusion.counts  # of commands, as the leading figure is
    right = sum(row[cued] for cued, row in enumerate(counts))
    assert page.verdict.hits.value.text() == f"{right} of {sum(map(sum, counts))}"

    whole = state.profile
    operator.click(page.verdict.drop_button)
    operator.wait(lambda: len(page.verdict.strengths.bars) == 5)
    assert state.profile != whole
    assert whole.exists()
    operator.click(page.next_button)
    assert window.page is window.control


def test_control_goes_on_through_a_drop_out(operator, connected):
    window, page, state = connected, connected.control, connected.state
    operator.go("Control")
    operator.click(page.start_button)
    operator.wait(lambda: page.evidence.headline.text() == "Idle")
    assert len(page.evidence.bars.bars) == 6
    page.settings.budget.setValue(0.1)
    operator.wait(lambda: state.snapshot.decoding.budget_per_min == 0.1)
    assert state.participant.setup().budget_per_min == 0.1

    state.send(Unplug(4.0))
    operator.wait(lambda: window.banner.alarm.ringing)
    assert "suspended" in window.banner.text
    operator.wait(lambda: "has passed" in window.banner.text)
    assert not window.banner.alarm.ringing
    assert page.log.topLevelItemCount() == 0

    operator.pick(page.gaze, state.paradigm.labels[0])
    operator.wait(page.log.topLevelItemCount)
    assert page.log.topLevelItem(0).text(1) == page.gaze.currentText()
    operator.pick(page.gaze, None)
    operator.wait(lambda: "lost" in page.health.gaps.value.text())


def test_udp_is_turned_on_and_off_during_control(operator, connected):
    window, settings = connected, connected.control.settings
    operator.go("Control")
    operator.click(window.control.start_button)
    operator.wait(lambda: window.state.snapshot.decoding)
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(60)
        settings.port.setValue(listener.getsockname()[1])
        operator.qtbot.keyClick(settings.udp, Qt.Key.Key_Space)
        assert json.loads(listener.recv(4096))["kind"] == "heartbeat"
        operator.qtbot.keyClick(settings.udp, Qt.Key.Key_Space)
        operator.wait(lambda: window.state.snapshot.decoding.outputs.udp is None)


def test_a_call_for_help_is_undone(operator, connected):
    window, page = connected, connected.needs
    operator.go("Needs board")
    operator.click(page.start_button)
    if operator.dialogs():
        operator.click(operator.dialog("no sound").yes)

    def look_at(caption):
        (label,) = (label for label, shown in page.board.captions.items() if shown == caption)
        square = page.preview.squares()[label].center().toPoint()
        operator.qtbot.mouseClick(page.preview, Qt.MouseButton.LeftButton, pos=square)

    operator.wait(lambda: window.state.snapshot.decoding and window.state.snapshot.decoding.board)
    look_at("Call for help")
    operator.wait(lambda: window.banner.text == HELP)
    assert window.banner.help_alarm.ringing
    look_at("Undo")
    operator.wait(lambda: not window.banner.help_alarm.ringing)
    assert page.log.topLevelItemCount() == 2
    operator.click(page.stop_button)
    operator.wait(lambda: window.state.can_start)
    assert "saved" in window.banner.text


def test_closing_in_the_middle_of_a_test_saves_it(operator, connected):
    window = connected
    operator.go("Test")
    operator.click(window.test.start_button)
    operator.wait(lambda: not window.test.scores.hits.value.text().startswith(("–", "0")))

    window.close()
    operator.click(operator.dialog("Close in the middle of the test").no)
    assert window.isVisible()
    assert window.state.activity == "test"
    window.close()
    operator.click(operator.dialog("Close in the middle of the test").yes)
    operator.wait(lambda: not window.isVisible())
    saved = simulated_participant().sessions()[0]
    assert saved.summary()["accuracy"]["hits"] >= 1
    assert simulated_participant().name in (saved.folder / "report.html").read_text(
        encoding="utf-8"
    )
    assert read_journal(saved.recording).whole


def test_review_plays_and_exports_a_past_session(operator, stored, window, tmp_path):
    page, player = window.review, window.review.player
    operator.go("Review")
    assert page.sessions.topLevelItem(0).text(1) == "Test"
    assert page.profiles.topLevelItemCount() == 1
    operator.click(page.play_button)
    operator.click(player.play_button)
    operator.wait(lambda: player.time_s > 0)
    operator.click(player.play_button)

    first = player.replay.steps.commands[0]
    player.timeline.sought.emit(first.time_s + 0.1)
    assert player.evidence.headline.text().startswith("Chose")
    player.export(tmp_path)
    operator.wait(lambda: "Saved" in window.banner.text)
    (folder,) = tmp_path.glob("*_replay")
    assert (folder / "commands.csv").exists()
    assert stored.name in (folder / "report.html").read_text(encoding="utf-8")


def test_same_as_last_time_refreshes_even_if_cancelled(
    operator, stored, headless, no_search, short, monkeypatch
):
    stored.save_setup(stored.setup().model_copy(update={"paradigm": str(short)}))
    before, window = stored.profiles(), operator.open()
    page, state, send = window.calibrate, window.state, window.state.send

    def send_without_network(request):
        send(replace(request, decoder="evidence") if isinstance(request, Calibrate) else request)

    monkeypatch.setattr(state, "send", send_without_network)
    operator.click(window.connect_page.again_button)
    operator.wait(lambda: state.snapshot.trials and state.snapshot.trials.done >= 1)
    assert window.page is page
    assert state.setup.budget_per_min == 0.2

    operator.click(page.pause_button)
    operator.wait(lambda: state.snapshot.paused)
    repeated = state.snapshot.trials.repeated
    operator.click(page.redo_button)
    operator.wait(lambda: state.snapshot.trials.repeated > repeated)
    operator.click(page.pause_button)
    operator.wait(lambda: state.snapshot.trials.done >= 2)

    operator.click(page.cancel_button)
    operator.click(operator.dialog("Cancel the calibration").yes)
    operator.click(page.continue_button)
    assert page.continue_button.text().startswith("Finish the refresh")
    operator.wait(lambda: state.snapshot.trials)
    assert 2 <= state.snapshot.trials.done < state.snapshot.trials.total <= 7  # one a class
    operator.wait(lambda: state.can_start)
    assert page.verdict.isVisible(), window.banner.text
    refreshed, *kept = stored.profiles()
    assert state.profile == refreshed.folder
    assert kept == before


def test_it_asks_before_a_profile_drops_targets(operator, stored, headless, window, tmp_path):
    path = tmp_path / "other.toml"
    path.write_text("".join(f"[[targets]]\nlabel = 't{hz}'\nhz = {hz}\n" for hz in (8, 9, 15)))
    window.state.open(stored, stored.setup().model_copy(update={"paradigm": str(path)}))
    operator.go("Control")
    operator.click(window.control.start_button)
    question = operator.dialog("This profile")
    assert "without t15" in window.state.snapshot.question.text
    operator.click(question.no)
    operator.wait(lambda: window.state.can_start)
    assert "calibrate again" in window.banner.text
    assert not window.banner.alarm.ringing
