"""The simulated amplifier on real LSL, watching a real presenter."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pylsl
import pytest

from occipita.app.cli.simulate import direct
from occipita.app.simulator.amplifier import SimulatedAmplifier, is_simulated
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm, Target
from occipita.stimulus.presenter import Presenter
from occipita.stimulus.scene import Scene
from occipita.stimulus.settings import PresenterSettings
from occipita.system import lsl
from tests.stimulus.watching import wait_for

PARADIGM = Paradigm(targets=(Target(label="a b", hz=14), Target(label="c", hz=17)))


class Bench:
    def __init__(self, person, presenter):
        self.person, self.presenter = person, presenter
        (info,) = pylsl.resolve_byprop("source_id", person.source_id, 1, 60)
        self.inlet = pylsl.StreamInlet(info)
        self.info = self.inlet.info(60)

    def listen(self, seconds, after_s=0.0):
        """Samples and stamps from `after_s` ahead, until one is stamped `seconds` later."""
        start_s, samples, stamps = pylsl.local_clock() + after_s, [], [-np.inf]

        def pull():
            self.presenter.poll()
            chunk, times = self.inlet.pull_chunk(0.0, 4096)
            samples.extend(chunk)
            stamps.extend(times)

        wait_for(lambda: stamps[-1] > start_s + seconds, pull)
        kept = np.array(stamps[1:]) >= start_s
        return np.array(samples)[kept], np.array(stamps[1:])[kept]

    def gaze(self):
        """The target whose frequency and its double are strongest at the back of the head."""
        samples, stamps = self.listen(1.5, after_s=0.6)
        eeg = np.diff(samples[:, [16, 17, 26, 29, 30, 31]], axis=0)
        basis = np.linalg.qr(eeg - eeg.mean(axis=0))[0]
        waves = np.exp(2j * np.pi * np.multiply.outer(np.outer(PARADIGM.hz, [1, 2]), stamps[1:]))
        return PARADIGM.labels[(np.abs(waves @ basis) ** 2).sum(axis=(1, 2)).argmax()]


@pytest.fixture(scope="module")
def bench():
    lsl.configure()
    settings = PresenterSettings("none", simulated=True)
    with SimulatedAmplifier(1, "strong") as person, Presenter(PARADIGM, settings) as presenter:
        person.wait_ready()
        wait_for(lambda: person.following == presenter.source_id, presenter.poll)
        bench = Bench(person, presenter)
        bench.listen(0.1)
        yield bench
        bench.inlet.close_stream()


def test_the_stream_has_the_irecorders_shape(bench):
    info = bench.info
    assert (info.type(), info.nominal_srate(), info.channel_count()) == ("EEG", 500, 33)
    assert info.channel_format() == pylsl.cf_double64
    assert info.get_channel_labels()[-3:] == ["O1", "Oz", "Trigger Box"]
    assert info.get_channel_units()[-2:] == ["microvolts", "int"]
    assert is_simulated(info.source_id())
    assert not is_simulated("iReW32_4F")


def test_the_person_follows_cues_until_told_where_to_look(bench):
    bench.presenter.show(Scene(flicker=True, cue="a b"))
    assert bench.gaze() == "a b"
    bench.person.look("c")
    assert bench.gaze() == "c"


def test_a_stall_loses_nothing(bench):
    bench.person.stall(0.3)
    assert np.diff(bench.listen(0.5)[1]) == pytest.approx(0.002, abs=1e-6)


def test_lost_samples_show_only_in_the_stamps(bench):
    last_s = bench.listen(0)[1][-1]
    bench.person.lose(0.2)
    steps = np.diff([last_s, *bench.listen(1.6, after_s=-1)[1]])
    assert steps.max() == pytest.approx(0.202, abs=0.003)


def test_a_restarted_stream_comes_back_under_the_same_id(bench):
    bench.person.restart(0.2)
    query = f"source_id='{bench.person.source_id}' and uid!='{bench.info.uid()}'"
    assert pylsl.resolve_bypred(query, 1, 60)


def test_typed_directions():
    person = Mock(SimulatedAmplifier, labels=("10Hz", "open"))
    for line in ("10hz", "open", "idle", "", "stall 2", "close"):
        direct(person, line)
    assert [call.args for call in person.look.call_args_list] == [("10Hz",), ("open",), (None,)]
    person.stall.assert_called_once_with(2.0)
    person.close_eyes.assert_called_once_with(True)
    for line in ("11Hz", "stall", "stall nan", "lose -1", "latency 30"):
        with pytest.raises(UserError):
            direct(person, line)


def test_the_command_outlives_bad_directions_and_quits_when_told():
    command = [sys.executable, "-m", "occipita", "simulate", "--name", "Ada's cap"]
    done = subprocess.run(
        command, input="jump\nquit\n", capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0
    assert '"Ada\'s cap"' in done.stdout
    assert done.stderr.startswith('"jump" is neither')
