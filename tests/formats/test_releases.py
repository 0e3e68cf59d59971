import csv
import shutil
from pathlib import Path

import pytest
import pyxdf

from occipita import __version__
from occipita.app.participants import ParticipantFolder
from occipita.app.replay import replay_file
from occipita.calibration.store.folder import load_profile, load_recordings
from occipita.communication.phrasebook import Page
from occipita.evaluation.online import judge
from occipita.paradigm import load_paradigm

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


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_participants_folder_of_each_release_opens_whole(folder, tmp_path):
    participant = ParticipantFolder(
        shutil.copytree(folder / "participant", tmp_path / "participant")
    )
    setup = participant.setup()
    assert (setup.budget_per_min, setup.outputs.udp) == (0.2, ("127.0.0.1", 9000))
    assert setup.settings().paradigm == load_paradigm()
    assert participant.phrasebook().pages == (Page(title="Drinks", phrases=("Tea", "茶")),)

    profile = load_profile(participant.profile(setup.profile))
    assert profile.network and profile.weights
    assert len(load_recordings(participant.profile(setup.profile))[0].events) >= 21

    (session,) = participant.sessions()
    assert (session.kind, session.summary()["accuracy"]["hits"]) == ("test", 6)
    replay = replay_file(session.folder)
    assert replay.decoder == "fused" and replay.provider.endswith("ExecutionProvider")
    with (session.folder / "commands.csv").open(encoding="utf-8-sig") as file:
        sent = [row["label"] for row in csv.DictReader(file)]
    assert [command.label for command in replay.steps.commands] == sent
