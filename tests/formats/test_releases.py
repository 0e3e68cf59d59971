from pathlib import Path

import pytest
import pyxdf

from occipita import __version__
from occipita.app.replay import replay_file
from occipita.decoder.profile import load_recordings
from occipita.evaluation.online import judge

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/session.xdf"))


def test_this_release_has_its_fixture():
    assert __version__ in [folder.name for folder in RELEASES], "run python -m tests.formats.make"


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_session_and_a_profile_of_each_release_still_open_and_decode(folder):
    replay = replay_file(folder)
    assert replay.profile.paradigm.labels == ("yes", "不")
    assert judge(replay.steps.commands, replay.cues, 2).hits == 2
    assert load_recordings(folder / "profile")[0].channels == replay.recording.channels
    streams, _ = pyxdf.load_xdf(folder / "session.xdf", [{"type": "EEG"}], synchronize_clocks=False)
    assert streams[0]["time_series"].shape == replay.recording.eeg.shape
