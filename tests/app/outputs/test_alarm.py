"""The alarm, through real PortAudio, on an ALSA device that writes to a file."""

import os
import subprocess
import sys

import numpy as np
import pytest

from occipita.app.outputs.alarm import RATE_HZ

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA")

TO_FILE = 'pcm.!default {{ type file; slave.pcm {{ type null }}; file "{}"; format raw }}'


def run_with(config, folder, code):
    (folder / "alsa.conf").write_text(config, encoding="utf-8")
    return subprocess.run(
        [sys.executable, "-c", f"from occipita.app.outputs.alarm import sound_alarm\n{code}"],
        env=os.environ | {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")},
        capture_output=True,
        text=True,
        check=True,
    )


def test_it_sounds_whole_though_rung_twice_by_a_program_that_ends_at_once(tmp_path):
    run_with(TO_FILE.format(tmp_path / "heard"), tmp_path, "sound_alarm(); sound_alarm()")
    heard = np.trim_zeros(np.fromfile(tmp_path / "heard", np.float32))
    assert len(heard) / RATE_HZ == pytest.approx(1.5, abs=0.01)
    tones = np.array_split(heard, 6)
    pitches_hz = [np.abs(np.fft.rfft(tone, RATE_HZ)).argmax() for tone in tones]
    assert pitches_hz == [880, 660] * 3


def test_a_failure_to_play_does_not_silence_the_next_alarm(tmp_path):
    code = """
import threading
for _ in range(2):
    sound_alarm()
    [thread.join() for thread in threading.enumerate() if thread.name == "alarm"]
"""
    broken = "pcm.!default { type absent }"
    assert run_with(broken, tmp_path, code).stderr.count("could not be played") == 2
