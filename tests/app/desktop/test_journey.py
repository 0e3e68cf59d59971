"""One whole session, with the real engine, presenter, trainer and simulated participant."""

import json
import socket
from functools import partial

import pytest
from PySide6.QtCore import Qt

from occipita.acquisition.session import read_journal
from occipita.app.desktop.pages.needs import HELP
from occipita.app.engine.messages import Simulated, Unplug
from occipita.app.participants import simulated_participant

SHORT_TRIALS = "[calibration]\ntrials_per_class = 2\ncue_s = 0.5\nflicker_s = 1.6\nrest_s = 0\n"


@pytest.mark.timeout(900)
def test_the_whole_journey(operator, window, display, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    strong = partial(Simulated, responder="strong")
    monkeypatch.setattr("occipita.app.participants.Simulated", strong)
    paradigm = tmp_path / "short.toml"
    paradigm.write_text(SHORT_TRIALS)

    connect_and_check(operator, window, paradigm)
    refuse_the_flicker(operator, window)
    cancel_a_calibration(operator, window)
    finish_it_and_drop_a_target(operator, window)
    control_through_a_drop_out(operator, window)
    send_by_udp(operator, window)
    call_for_help(operator, window)
    take_the_test_and_close_in_the_middle(operator, window)

    window = operator.open()
    review_the_test(operator, window, tmp_path)
    do_the_same_as_last_time(operator, window)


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
    operator.wait(lambda: window.session.can_start)
    assert simulated_participant().sessions() == []


def cancel_a_calibration(operator, window):
    page, session = window.calibrate, window.session
    operator.click(page.start_button)
    operator.click(operator.dialog("Seizure warning").yes)
    operator.wait(lambda: session.snapshot.trials and session.snapshot.trials.done >= 1)
    assert "of 14" in page.trial.count.text()

    operator.click(page.cancel_button)
    operator.qtbot.keyClick(operator.dialog("Cancel the calibration"), Qt.Key.Key_Escape)
    operator.wait(lambda: page.trial.cue.text() == "Paused")  # even with a dialog in the way
    assert page.pause_button.text() == "Resume"

    operator.click(page.cancel_button)
    operator.click(operator.dialog("Cancel the calibration").yes)
    operator.wait(lambda: session.can_start)
    assert "kept" in window.banner.text
    assert [entry.kind for entry in session.participant.sessions()] == ["calibration"]
    assert session.participant.profiles() == []


def finish_it_and_drop_a_target(operator, window):
    page, session = window.calibrate, window.session
    operator.click(page.continue_button)
    operator.wait(lambda: session.snapshot.trials)
    assert session.snapshot.trials.done >= 1
    operator.wait(lambda: len(page.training.stages.bars) > 1, timeout_s=400)
    operator.wait(lambda: session.can_start, timeout_s=400)
    assert page.verdict.isVisible(), window.banner.text
    assert len(page.verdict.strengths.bars) == 6

    whole = session.profile
    operator.click(page.verdict.drop_button)
    operator.wait(lambda: len(page.verdict.strengths.bars) == 5)
    assert session.profile != whole
    assert whole.exists()
    operator.click(page.next_button)


def control_through_a_drop_out(operator, window):
    page, session = window.control, window.session
    operator.click(page.start_button)
    operator.wait(lambda: page.evidence.headline.text() == "Idle")
    assert len(page.evidence.bars.bars) == 5
    page.settings.budget.setValue(0.2)
    operator.wait(lambda: session.snapshot.decoding.budget_per_min == 0.2)

    session.send(Unplug(4.0))
    operator.wait(lambda: window.banner.alarm.ringing)
    assert "suspended" in window.banner.text
    operator.wait(lambda: "has passed" in window.banner.text)
    assert not window.banner.alarm.ringing
    assert page.log.topLevelItemCount() == 0

    operator.pick(page.gaze, session.paradigm.labels[0])
    operator.wait(page.log.topLevelItemCount)
    assert page.log.topLevelItem(0).text(1) == page.gaze.currentText()
    operator.pick(page.gaze, None)
    operator.wait(lambda: "lost" in page.health.gaps.value.text())


def send_by_udp(operator, window):
    settings = window.control.settings
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(60)
        settings.port.setValue(listener.getsockname()[1])
        operator.qtbot.keyClick(settings.udp, Qt.Key.Key_Space)
        assert json.loads(listener.recv(4096))["kind"] == "heartbeat"
        operator.qtbot.keyClick(settings.udp, Qt.Key.Key_Space)
        operator.wait(lambda: window.session.snapshot.decoding.outputs.udp is None)


def call_for_help(operator, window):
    page = window.needs
    operator.go("Needs board")
    operator.click(page.start_button)
    if operator.dialogs():
        operator.click(operator.dialog("no sound").yes)

    def look_at(caption):
        (label,) = (label for label, shown in page.board.captions.items() if shown == caption)
        square = page.preview.squares()[label].center().toPoint()
        operator.qtbot.mouseClick(page.preview, Qt.MouseButton.LeftButton, pos=square)

    look_at("Call for help")
    operator.wait(lambda: window.banner.text == HELP)
    assert window.banner.help_alarm.ringing
    look_at("Undo")
    operator.wait(lambda: not window.banner.help_alarm.ringing)
    assert page.log.topLevelItemCount() == 2
    operator.click(page.stop_button)
    operator.wait(lambda: window.session.can_start)
    assert "saved" in window.banner.text


def take_the_test_and_close_in_the_middle(operator, window):
    operator.go("Test")
    operator.click(window.test.start_button)
    operator.wait(lambda: not window.test.scores.hits.value.text().startswith(("–", "0")))

    window.close()
    operator.click(operator.dialog("Close in the middle of the test").no)
    assert window.isVisible()
    assert window.session.activity == "test"
    window.close()
    operator.click(operator.dialog("Close in the middle of the test").yes)
    operator.wait(lambda: not window.isVisible())
    saved = simulated_participant().sessions()[0]
    assert saved.summary()["accuracy"]["hits"] >= 1
    assert read_journal(saved.recording).whole


def review_the_test(operator, window, tmp_path):
    page, player = window.review, window.review.player
    operator.go("Review")
    kinds = [page.sessions.topLevelItem(n).text(1) for n in range(3)]
    assert kinds == ["Test", "Control", "Calibration"]
    assert page.profiles.topLevelItemCount() == 2
    operator.click(page.play_button)
    operator.click(player.play_button)
    operator.wait(lambda: player.time_s > 0)
    operator.click(player.play_button)

    first = player.replay.steps.commands[0]
    player.timeline.sought.emit(first.time_s + 0.1)
    assert player.evidence.headline.text().startswith("Chose")
    player.export(tmp_path)
    operator.wait(lambda: "Saved" in window.banner.text)
    assert len(list(tmp_path.glob("*_replay/commands.csv"))) == 1


def do_the_same_as_last_time(operator, window):
    person = simulated_participant()
    whole = person.profiles()[-1].folder  # with a target dropped, it would first train a source
    person.save_setup(person.setup().model_copy(update={"profile": whole.name}))
    operator.go("Connect")
    operator.click(window.connect_page.again_button)
    operator.click(operator.dialog("Seizure warning").yes)
    operator.wait(lambda: window.session.snapshot.trials)
    assert window.page is window.calibrate
    assert window.session.snapshot.trials.total <= 7  # one trial a class
    assert window.session.setup.budget_per_min == 0.2
    before = simulated_participant().profiles()

    operator.wait(lambda: window.session.snapshot.trials.done >= 1)
    operator.click(window.calibrate.pause_button)
    operator.wait(lambda: window.session.snapshot.paused)
    repeated = window.session.snapshot.trials.repeated
    operator.click(window.calibrate.redo_button)
    operator.wait(lambda: window.session.snapshot.trials.repeated > repeated)
    operator.click(window.calibrate.pause_button)

    operator.wait(lambda: window.session.can_start, timeout_s=400)
    assert window.calibrate.verdict.isVisible(), window.banner.text
    refreshed, *kept = simulated_participant().profiles()
    assert window.session.profile == refreshed.folder
    assert kept == before
