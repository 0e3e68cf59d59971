"""What the engine asks before it uses a profile under another paradigm."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from occipita.acquisition.amplifier import StreamDescription
from occipita.app.compatibility import paradigm_mismatches
from occipita.app.engine.connect import EngineContext
from occipita.app.engine.live import run_live
from occipita.app.engine.messages import Live, Settings
from occipita.calibration.store.folder import load_profile
from occipita.core.errors import UserError
from occipita.decoder.profile import without_target
from occipita.paradigm import load_paradigm

(DEFAULT,) = (Path(__file__).parents[1] / "formats/0.1.0/participant/profiles").iterdir()


@pytest.mark.parametrize(
    ("preset", "words", "asks"),
    [
        ("yes-no", r"without no \(15 Hz\), which leaves only yes", True),
        ("gentle", "at 100% contrast, and this paradigm has 40%", True),
        ("hands-free", "could not pause by gaze. Calibrate with this paradigm", False),
    ],
)
def test_no_target_is_dropped_in_silence_and_pause_never(preset, words, asks, tmp_path):
    paradigm, ui = load_paradigm(preset), Mock(**{"ask.return_value": None})
    stream = StreamDescription(load_profile(DEFAULT).amplifier, 500.0, paradigm.channels)
    context = EngineContext(
        Settings(paradigm, headless=True), ui, SimpleNamespace(stream=stream), paradigm, None
    )
    with pytest.raises(UserError, match=words):
        run_live(context, Live(tmp_path / "out", DEFAULT, "evidence"))
    assert [call.args[0].kind for call in ui.ask.call_args_list] == ["profile"] * asks
    assert not (tmp_path / "out").exists()


def test_a_target_that_was_dropped_on_purpose_is_not_asked_about():
    profile = without_target(load_profile(DEFAULT), "10Hz")
    assert paradigm_mismatches(replace(profile, network_hz=()), DEFAULT, load_paradigm()) == []
