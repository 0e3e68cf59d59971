"""The operator is told, once, that an old set-up's LSL output was turned off."""

import shutil

import pytest

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.pages.control import ControlPage
from occipita.app.desktop.state import AppState
from occipita.app.participants import ParticipantFolder
from tests.app.test_participants import FORMAT_1


@pytest.fixture
def open_page(qtbot, tmp_path):
    shutil.copy(FORMAT_1, tmp_path)

    def open_page():
        banner = Banner()
        state = AppState(banner)
        state.participant = ParticipantFolder(tmp_path)
        state.setup = state.participant.setup()
        page = ControlPage(state, banner)
        qtbot.addWidget(page)
        return page

    return open_page


def test_the_notice_is_beside_the_box_once_and_ticking_the_box_is_kept(open_page):
    page = open_page()
    page.show()
    page.reload()
    box, notice = page.settings.lsl, page.settings.notice
    assert not box.isChecked() and "on the network can read" in box.text()
    assert notice.isVisible() and "turned off" in notice.text()

    page = open_page()
    page.show()
    assert not page.settings.notice.isVisible()
    page.settings.lsl.click()
    assert open_page().state.setup.outputs.lsl


def test_control_that_starts_from_another_page_gives_the_notice_in_the_banner(open_page):
    for told in (True, False):
        page = open_page()
        page.state.began.emit("control")
        assert ("turned off" in page.banner.text) == told
