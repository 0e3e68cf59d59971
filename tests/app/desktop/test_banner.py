from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from occipita.app.engine.messages import Decoding, Finished, Outputs

HELP = "The participant is calling for help."


def places(window):
    QApplication.processEvents()
    return [
        (each.mapTo(window, QPoint()), each.size()) for each in window.page.findChildren(QWidget)
    ]


def test_no_banner_moves_anything(operator, window):
    banner, before = window.banner, places(window)
    for show in (
        lambda: banner.tell("News."),
        lambda: banner.fail("A long message. " * 60),
        lambda: banner.call_for_help(HELP),
    ):
        show()
        operator.wait(lambda: banner.height() == banner.heightForWidth(banner.width()) > 0, 10)
        assert window.rect().contains(banner.mapTo(window, banner.rect().bottomRight()))
        assert places(window) == before


def test_a_call_for_help_lasts_until_it_is_answered(operator, window):
    banner, answers = window.banner, []
    banner.answered.connect(lambda: answers.append(1))
    banner.call_for_help(HELP)
    banner.raise_alarm("No signal.")
    assert banner.text == f"{HELP} No signal."
    operator.click(banner.dismiss_button)
    window.state.began.emit("test")
    assert (banner.text, banner.help_alarm.ringing, banner.alarm.ringing) == (HELP, True, False)
    operator.click(banner.answer_button)
    assert (banner.text, banner.help_alarm.ringing, answers) == ("", False, [1])
    banner.call_for_help(HELP)
    banner.end_call()
    assert (banner.calling, answers) == (False, [1])


@pytest.mark.parametrize("began", [False, True])
def test_only_a_failure_that_ends_control_rings(window, began):
    state = window.state
    state.activity = "control"
    if began:
        decoding = Decoding(1.0, (), (), True, False, 0.1, 0.0, Outputs())
        state.snapshot = replace(state.snapshot, decoding=decoding)
    state.ticked.emit()
    state.reported.emit(Finished("failed", "There is no monitor 2."))
    state.activity = None
    assert "no monitor 2" in window.banner.text
    assert window.banner.alarm.ringing is began
    assert not window.banner.help_alarm.ringing


def test_a_stray_key_or_wheel_turn_changes_no_setting(operator, window):
    window.go("Control")
    settings, before = window.control.settings, window.state.setup
    for widget in (settings.budget, settings.port, settings.repeat):
        for key in (
            Qt.Key.Key_Up,
            Qt.Key.Key_Down,
            Qt.Key.Key_PageUp,
            Qt.Key.Key_End,
            Qt.Key.Key_E,
        ):
            operator.qtbot.keyClick(widget, key)
            assert window.state.setup == before
        for turn in (120, -120):
            where, nothing = QPointF(5, 5), Qt.KeyboardModifier.NoModifier
            how = Qt.MouseButton.NoButton, nothing, Qt.ScrollPhase.NoScrollPhase, False
            QApplication.sendEvent(
                widget, QWheelEvent(where, where, QPoint(), QPoint(0, turn), *how)
            )
            assert window.state.setup == before
    settings.budget.selectAll()
    operator.qtbot.keyClicks(settings.budget, "0.3\r")
    assert window.state.setup.budget_per_min == 0.3
