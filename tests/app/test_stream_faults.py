"""What `check`, `inspect` and the engine make of counts, missing values and a changed rate."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from occipita.acquisition.files.read import read_contents, read_recording
from occipita.acquisition.live import Acquisition
from occipita.acquisition.losses import Losses, count_losses
from occipita.acquisition.quality import assess
from occipita.app import checks
from occipita.app.cli.main import main
from occipita.app.engine.display import StimulusDisplay
from occipita.app.engine.inputs import LiveInputs
from occipita.app.engine.messages import AmplifierInfo, Snapshot
from occipita.app.engine.trial_loop import rejection_reason
from occipita.app.inspection import describe
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.steps import SignalNotice
from occipita.paradigm import Paradigm
from occipita.simulation.participant import Participant
from tests.acquisition.rig import LABELS, Collector, Scripted, signal
from tests.acquisition.test_quality import STATES, cap

GAINS_UV = [0.00286, 0.022, 0.1, 0.29, 0.5]


def states(eeg, rate_hz, **more):
    return [quality.state for quality in assess(eeg, rate_hz, ["Oz"] * eeg.shape[1], **more)]


@pytest.mark.parametrize("gain_uv", GAINS_UV)
def test_counts_get_the_verdict_of_microvolts(gain_uv):
    assert states(np.round(cap(250) / gain_uv), 250) == STATES
    bench_uv = np.random.default_rng(0).normal(-61_000, 0.1, (1000, 4))
    assert set(states(np.round(bench_uv / gain_uv), 250)) <= {"flat"}


@pytest.mark.parametrize("gain", [0.03, 0.1, 10, 45, 300])
def test_so_does_eeg_at_any_gain_unless_it_states_its_unit(gain):
    eeg = gain * np.cumsum(np.random.default_rng(0).normal(0, 3, (1000, 4)), axis=0)
    assert set(states(eeg, 250)) == {"good"}
    if gain in (0.1, 45):
        assert set(states(eeg, 250, units=["uV"])) == {"flat" if gain < 1 else "noisy"}


@pytest.mark.parametrize("gain_uv", [1e6, 0.022])
def test_a_real_bench_signal_stays_flat(shared_data, gain_uv):
    bench = read_recording(shared_data / "files" / "recordings" / "irecorder-w16.bdf")
    assert set(states(bench.eeg[:2000] / gain_uv, bench.rate_hz)) == {"flat"}


def with_missing_packets(count):
    stamps, samples = signal(count)
    samples[500:550, 1:3] = samples[1000:1050, 1] = np.nan
    samples[:, -1] = np.nan  # no electrode
    return stamps, samples


def test_values_missing_on_some_electrodes_are_counted_and_named(tmp_path):
    amplifier, (stamps, samples) = Scripted(), with_missing_packets(2000)
    with Acquisition(amplifier, Paradigm(), tmp_path / "s.xdf") as live:
        amplifier.put(stamps, samples)
        got = Collector(live).until(lambda got: len(got.samples) == 2000)
    assert (live.gaps, live.lost_s) == (2, 0.2)
    assert "0.2 s" in got.notices[0] and "O1, O2" in got.notices[0]
    facts = describe(read_contents(tmp_path / "s.xdf"))
    assert facts["lost_s"] == 0.2
    assert facts["notes"] == ["Missing values count as gaps, in O1 (100), O2 (50)."]
    assert "lost" in rejection_reason(samples[:1500], 0)


def test_an_electrode_that_is_off_is_named_and_is_no_endless_gap():
    samples = signal(5000)[1]
    samples[500:, 0] = np.nan
    whole, pieces = count_losses(samples, 500, LABELS, range(8)), Losses(500, LABELS, range(8))
    for piece in np.array_split(samples, 77):
        pieces.add(piece)
    for losses in (whole, pieces):
        assert (losses.off, losses.gaps, losses.lost_s) == (("Oz",), 1, 2)


def scripted(stamps, samples):
    amplifier = Scripted()
    amplifier.impedance = amplifier.close = lambda: None
    amplifier.put(stamps, samples)
    return amplifier


def test_check_names_both_rates_and_the_missing_values():
    amplifier = scripted(*with_missing_packets(2000))
    amplifier.stream = replace(amplifier.stream, stated_hz=250)
    rate, lost, _ = checks.signal_findings(amplifier, Paradigm())
    assert rate.state == lost.state == "warn"
    assert "250 Hz, but sends 500 Hz" in rate.text and "O1, O2" in lost.text


def test_check_shows_what_the_decoder_notices_with_a_profile(monkeypatch, capsys, pytestconfig):
    profile = next((pytestconfig.rootpath / "tests/formats/0.1.0").rglob("manifest.json")).parent
    stamps, samples = signal(8000)
    samples[:, :8] = Participant(0, channels=LABELS[:8]).sample(8000)
    monkeypatch.setattr(
        "occipita.acquisition.inlet.connect", lambda *_, **__: scripted(stamps, samples)
    )
    feed, notices = Pipeline.feed, (SignalNotice(12.0, "It does not fit."),)
    monkeypatch.setattr(Pipeline, "feed", lambda *given: replace(feed(*given), notices=notices))
    assert main(["check", "--headless", "--profile", str(profile)]) == 0
    assert "WARN  Profile  It does not fit." in capsys.readouterr().out


@pytest.mark.parametrize("decodes", [True, False])
def test_a_changed_rate_suspends_control_and_is_followed_while_watching(decodes):
    amplifier = scripted(*signal(100))
    ui = Mock(view=Snapshot(amplifier=AmplifierInfo("a", 500, LABELS)))
    context = SimpleNamespace(ui=ui, amplifier=amplifier, given_notices=set())
    with LiveInputs(context, StimulusDisplay(), Paradigm(), decodes=decodes) as inputs:
        Collector(inputs.acquisition).until(lambda got: len(got.samples))
        amplifier.stream = replace(amplifier.stream, rate_hz=512, stated_hz=500)
        inputs.acquisition._heard = np.inf  # it does not stall, however slow this machine is
        inputs.samples()
        if decodes:
            assert "512 Hz, but this session began at 500 Hz" in inputs.fault
        else:
            assert inputs.acquisition.stream.rate_hz == 512
            ui.show.assert_called_with(amplifier=AmplifierInfo("a", 512, LABELS))
