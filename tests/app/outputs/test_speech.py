import numpy as np
import pytest
from scipy.io import wavfile

from occipita.app.outputs.speech import SYNTHESISER, Voice


@pytest.mark.skipif(SYNTHESISER[0] != "espeak-ng" or not Voice().available, reason="no eSpeak NG")
def test_a_phrase_makes_sound_even_if_it_looks_like_an_option(tmp_path):
    voice = Voice([*SYNTHESISER, "-w", str(tmp_path / "said.wav")])
    voice.say("--version I am thirsty")
    voice._queue.shutdown()
    rate_hz, sound = wavfile.read(tmp_path / "said.wav")
    assert len(sound) > rate_hz
    assert np.std(sound) > 500
