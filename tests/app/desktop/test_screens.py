import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import combinations
from math import dist

import numpy as np
import pylsl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractButton, QLabel

from occipita.app.desktop.dialogs import PhrasebookDialog
from occipita.app.desktop.main import follow, showing_errors
from occipita.app.desktop.pages.needs import HELP
from occipita.app.desktop.tasks import BackgroundTask
from occipita.app.desktop.theme import DARK, LIGHT, colors
from occipita.app.desktop.widgets.evidence import EvidenceBars
from occipita.app.desktop.widgets.headmap import place_of
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Closed, Finished, Live, Settings, Simulated
from occipita.app.participants import list_participants
from occipita.communication.phrasebook import Page, Phrasebook
from occipita.core.recording import Command
from occipita.paradigm import load_paradigm, preset_names
from occipita.simulation.participant import CHANNELS
from occipita.system.lsl import configure

TITLES = ("Connect", "Check", "Calibrate", "Control", "Test", "Review", "Needs board")


def test_the_first_window_imports_nothing_slow():
    code = "import sys, occipita.app.desktop.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"scipy", "mne", "pandas", "torch", "onnxruntime", "psychopy", "pylsl"}
    assert not slow & set(loaded.stdout.split())


@pytest.mark.parametrize("chosen", [LIGHT, DARK])
def test_text_has_enough_contrast(chosen):
    def luminance(name):
        linear = ((np.array(QColor(getattr(chosen, name)).getRgbF()[:3]) + 0.055) / 1.055) ** 2.4
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    for ink in ("text", "muted", "accent", "good", "warn", "bad"):
        for paper in ("window", "card"):
            low, high = sorted((luminance(ink), luminance(paper)))
            assert high / low >= 4.5, (ink, paper)


@pytest.mark.parametrize(("theme", "chosen"), [("light", LIGHT), ("dark", DARK)])
def test_every_screen_fits_a_laptop_in_its_theme(operator, window, theme, chosen):
    window.sidebar.theme.choose(theme)
    window.banner.fail("A long message. " * 12)
    for title in TITLES:
        window.go(title)
        operator.qtbot.wait(10)
        picture = window.grab().toImage()
        assert picture.pixelColor(picture.width() - 4, 300) == QColor(chosen.window)
    needed = window.minimumSizeHint()
    assert needed.width() <= 1366
    assert needed.height() <= 690
    operator.open()
    assert colors() == chosen  # it is remembered


def test_users_text_is_never_markup(window):
    labels = window.findChildren(QLabel)
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_tab_reaches_every_button(operator, window):
    for title in TITLES:
        window.go(title)
        reached = set()
        for _ in range(60):
            window.focusNextChild()
            reached.add(window.focusWidget())
        buttons = window.page.findChildren(QAbstractButton)
        usable = {each for each in buttons if each.isVisible() and each.isEnabled()}
        by_arrow_keys = {each for each in usable if each.autoExclusive()}
        assert usable - by_arrow_keys <= reached, title


def test_every_preset_has_a_preview(operator, window):
    for name in preset_names():
        operator.pick(window.connect_page.paradigm, name)
        assert tuple(window.connect_page.preview.squares()) == load_paradigm(name).classes
        window.grab()


def test_the_headline_follows_one_gaze(qtbot):
    evidence, paradigm = EvidenceBars(), load_paradigm("yes-no")
    qtbot.addWidget(evidence)
    name, sent = paradigm.targets[0].caption, Command(1.0, paradigm.labels[0], 1.0)
    for time_s, share, progress, last, headline in [
        (0.0, 0.1, 0.0, None, "Idle"),
        (0.5, 0.9, 0.6, None, f"{name}…"),
        (1.0, 0.9, 0.0, sent, f"Chose {name}"),
        (3.0, 0.9, 0.0, sent, f"Still on {name}"),
        (4.0, 0.1, 0.0, sent, "Idle"),
        (5.0, 0.9, 0.0, sent, "Idle"),
    ]:
        evidence.show_step(paradigm, time_s, (share, 0, 1 - share), (progress, 0), True, last)
        assert evidence.headline.text() == headline


def test_electrodes_have_their_own_places():
    places = {label: place_of(label) for label in (*CHANNELS, "POz", "PO7", "PO8", "Iz")}
    assert min(dist(a, b) for a, b in combinations(places.values(), 2)) > 0.24
    assert places["O1"][0] < 0 == places["Oz"][0] < places["O2"][0]
    assert places["Oz"][1] < places["Pz"][1] < 0 < places["Fz"][1]
    assert place_of("EEG T5-Ref") == places["P7"]
    assert place_of("Ch 3") is None


def test_a_bad_name_or_paradigm_is_a_sentence_and_leaves_nothing(operator, window, tmp_path):
    page = window.connect_page
    with showing_errors(window):
        operator.click(page.connect_button)
        assert window.banner.text == "Type a name or a code for the participant."
        page.name.setText("P01")
        (tmp_path / "bad.toml").write_text("window_s = 'long'")
        page.paradigm.choose(str(tmp_path / "bad.toml"), "bad.toml")
        operator.click(page.connect_button)
    assert "window_s" in window.banner.text
    assert list_participants() == []
    assert window.state.engine is None


def test_nothing_hides_a_call_for_help(operator, window):
    banner = window.banner
    banner.raise_alarm(HELP)
    banner.tell("News.")
    banner.fail("An error.")
    banner.dismiss_error()
    assert banner.text == f"{HELP} An error."
    assert banner.alarm.ringing
    operator.click(banner.dismiss_button)
    assert not banner.alarm.ringing


def test_a_carer_edits_the_pages(operator, window):
    saved = []
    old = Phrasebook(pages=[Page(title="A", phrases=["a"]), Page(title="B", phrases=["b"])])
    dialog = PhrasebookDialog(window, old, saved.append)
    operator.click(dialog.remove_button)
    operator.click(dialog.add_button)
    operator.qtbot.keyClicks(dialog.page_title, "Drinks")
    dialog.phrases.setPlainText("x" * 61)
    operator.click(dialog.yes)
    assert "Shorten" in dialog.problem.text()
    dialog.phrases.setPlainText(" Tea \n\n茶")
    operator.click(dialog.yes)
    assert saved == [Phrasebook(pages=[old.pages[1], Page(title="Drinks", phrases=["Tea", "茶"])])]


def test_a_cancelled_task_stops_and_gives_nothing(operator, window):
    task, results, stopped = BackgroundTask(window), [], threading.Event()

    def endless(progress):
        try:
            while not stopped.wait(0.005):
                progress("Working", 0.5)
        finally:
            stopped.set()

    task.start(endless, results.append)
    task.start(lambda progress: threading.current_thread(), results.append)
    operator.wait(lambda: stopped.is_set() and not task.busy)
    assert len(results) == 1
    assert results[0] is not threading.main_thread()


def test_review_takes_another_programs_file(operator, window, tmp_path):
    path, player = tmp_path / "no rate.csv", window.review.player
    header = ",".join(load_paradigm().channels)
    noise = np.random.default_rng(0).normal(0, 10, (2500, 8))
    np.savetxt(path, noise, "%.2f", ",", header=header, comments="")
    operator.go("Review")
    window.review.open_file(path)
    operator.wait(lambda: "rate" in window.banner.text)
    assert "--" not in window.banner.text  # no command-line option: there is a button for it

    operator.click(player.options_button)
    options = operator.dialog("Decode with")
    options.rate.setValue(250)
    operator.click(options.yes)
    operator.wait(lambda: player.replay)
    operator.qtbot.keyClick(player.timeline, Qt.Key.Key_End)
    operator.qtbot.keyClick(player.timeline, Qt.Key.Key_Left)
    assert player.position.text() == "0:09 / 0:10"
    window.grab()


@contextmanager
def unlabelled_stream():
    """Eight channels of noise, of which the second is flat."""
    configure()
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("bare", "EEG", 8, 250, "float32", "bare-1"))
    stop, rng = threading.Event(), np.random.default_rng(0)

    def push():
        start_s, sent = pylsl.local_clock(), 0
        while not stop.wait(0.04):
            count = int((pylsl.local_clock() - start_s) * 250) - sent
            sent += count
            chunk = rng.normal(0, 8, (count, 8)) * (np.arange(8) != 1)
            outlet.push_chunk(chunk.astype(np.float32), start_s + sent / 250)

    thread = threading.Thread(target=push)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_an_unlabelled_stream_is_found_mapped_and_checked(operator):
    wanted = load_paradigm().channels
    with unlabelled_stream():
        window = operator.open()
        form = window.connect_page.amplifier
        operator.click(form.map_button)
        assert "map the channels" in form.note.text()
        dialog = operator.dialog("Map the channels")
        for choice in dialog.choices:
            choice.choose("Oz")
        operator.click(dialog.yes)
        assert "twice" in dialog.problem.text()
        for choice, name in zip(dialog.choices, wanted, strict=True):
            choice.choose(name)
        operator.click(dialog.yes)

        window.connect_page.name.setText("P01")
        operator.click(window.connect_page.connect_button)
        operator.wait(lambda: window.check.verdict.text() == "1 of 8 electrodes could be better.")
        assert window.check.advice.text().startswith(f"{wanted[1]}: ")
        operator.click(window.check.next_button)
        operator.click(operator.dialog("poor electrodes").no)
        assert window.page is window.check
    assert list_participants()[0].setup().channels == wanted


def test_the_command_lines_dashboard_closes_when_its_work_is_done(operator, window, tmp_path):
    events = []
    with Engine(Settings(load_paradigm(), Simulated(), headless=True)) as engine:
        follow(window, engine, [Live(tmp_path / "out", seconds=1)], events.append)
        assert window.page is window.control
        operator.wait(lambda: not window.isVisible())
    assert [event.outcome for event in events if isinstance(event, Finished)] == ["done"]
    assert events[-1] == Closed()


def test_the_commands_need_no_sideways_scrolling_beside_the_presenter(operator, window):
    window.resize(1366 * 2 // 3, 728)
    window.go("Control")
    log = window.control.log
    log.prepend(("12:00:00", "13 Hz", "100%"))
    operator.qtbot.wait(50)
    assert log.header().length() <= log.viewport().width()
