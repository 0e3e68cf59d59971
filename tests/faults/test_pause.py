"""Pausing live control, on real processes and real LSL."""

import pytest

from occipita.app.engine.messages import Adjust, Settings, Stream
from tests.faults.lab import Lab, choose, end_and_check


@pytest.fixture
def lab(hands_free, person):
    person.look(None)
    with Lab(Settings(hands_free, Stream(person.source_id), headless=True)) as lab:
        yield lab


def test_pausing_by_hand_and_by_gaze(lab, person, hands_free_profile, tmp_path):
    lab.control(tmp_path, hands_free_profile, decoder="evidence")
    lab.send(Adjust(repeat_s=0.2))
    choose(lab, person, "12Hz")
    lab.send("pause")
    lab.until(lambda: lab.commands("release") == ["12Hz"])
    person.look("9Hz")
    lab.decode_for(1.5)
    person.look("pause")
    lab.send("resume")
    lab.until(lambda: lab.view.decoding.gaze == "paused")
    person.look("9Hz")
    lab.decode_for(1.5)
    person.look("pause")
    lab.until(lambda: lab.view.decoding.gaze == "confirming")
    person.look("8Hz")
    lab.until(lambda: lab.view.decoding.gaze == "active")
    lab.decode_for(0.6)  # the confirming gaze lingers, and must not become a command
    choose(lab, person, "11Hz")
    end_and_check(lab, ["12Hz", "11Hz"])
    assert set(lab.commands("repeat")) <= {"12Hz", "11Hz"}
