"""The tuned constants are one object, which a session stores and its replay uses."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

import occipita
from occipita.acquisition.live import Acquisition
from occipita.acquisition.session import read_journal
from occipita.app.replay import replay_file
from occipita.decoder.pipeline import replay
from occipita.decoder.tuning import GateTuning, NoiseTuning, Tuning
from occipita.paradigm import Paradigm
from occipita.simulation.participant import Participant
from tests.acquisition.rig import LABELS, Scripted, signal, wait_for

OTHER = Tuning(noise=NoiseTuning(loading=0.1), gate=GateTuning(margin_nats=8))


def test_it_is_frozen_and_refuses_a_misspelt_name():
    with pytest.raises(ValidationError):
        Tuning().gate.margin_nats = 1
    with pytest.raises(ValidationError):
        GateTuning(margin=1)


def test_json_keeps_it_exactly():
    assert Tuning.from_stored(json.loads(OTHER.model_dump_json())) == OTHER


@pytest.mark.parametrize("stored", [None, {}, "text", {"gate": 3}, {"gate": {"end_nats": None}}])
def test_what_is_missing_or_unreadable_is_the_default(stored):
    assert Tuning.from_stored(stored) == Tuning()


def test_every_constant_is_read_by_some_code():
    package = Path(occipita.__file__).parent
    files = [*package.glob("decoder/**/*.py"), *package.glob("calibration/**/*.py")]
    read = set(re.findall(r"\.(\w+)", "".join(f.read_text(encoding="utf-8") for f in files)))
    assert {name for group in Tuning().model_dump().values() for name in group} <= read


def test_a_session_is_replayed_with_its_own_tuning_even_from_another_version(tmp_path):
    stored = {"noise": {"loading": 0.1, "new": 1}, "gate": {"margin_nats": 8}, "later": {"x": 1}}
    amplifier, (stamps, samples) = Scripted(), signal(2500)
    samples[:, :-1] = Participant(0, "strong", LABELS[:-1]).sample(len(samples))
    with Acquisition(
        amplifier, Paradigm(), tmp_path / "s.xdf", settings={"tuning": stored}
    ) as live:
        for start in range(0, len(samples), 50):
            amplifier.put(stamps[start : start + 50], samples[start : start + 50])
            wait_for(amplifier.chunks.empty)
            live.pull(0.01)
    again = replay_file(tmp_path / "s.xdf")
    own, default = (replay(again.recording, Paradigm(), tuning=t)[0] for t in (OTHER, Tuning()))
    assert np.array_equal(again.steps.probability, own.probability)
    assert not np.allclose(own.probability, default.probability)


def test_a_session_with_no_tuning_is_replayed_with_the_default():
    path = Path(__file__).parents[1] / "formats/0.1.0/session.xdf"
    assert "tuning" not in read_journal(path).settings
    again = replay_file(path)
    default, _ = replay(again.recording, again.paradigm, again.profile, again.decoder)
    np.testing.assert_allclose(again.steps.probability, default.probability, atol=1e-9)
