from dataclasses import replace

import numpy as np
import pytest

from occipita.acquisition.files import table
from occipita.acquisition.files.read import read_contents, read_recording
from occipita.core.errors import UserError
from occipita.core.recording import Event
from tests.acquisition.files import writers
from tests.acquisition.files.writers import CHANNELS, eeg_chunks, marker_chunks, noise


@pytest.mark.parametrize(("rate_hz", "scale"), [(250, 1), (256, 1e-3), (500, 1e-6), (1000, 1e3)])
@pytest.mark.parametrize("name", writers.WRITERS)
def test_every_format_rate_and_unit_gives_the_same_recording(name, rate_hz, scale, tmp_path):
    if name in ("edf", "bdf", "bids"):
        scale = max(scale, 1e-3)  # their headers have too few digits for volts
    original = noise(rate_hz)
    path = writers.WRITERS[name](original, tmp_path / "脑电 one", scale)
    found = read_recording(path, channels=CHANNELS if name == "brainflow" else None)
    assert (found.rate_hz, found.channels) == (rate_hz, CHANNELS)
    np.testing.assert_allclose(found.eeg, original.eeg, atol=0.01)
    assert [event.text[-1] for event in found.events] == ["1", "2", "1"]
    assert [event.onset_s for event in found.events] == pytest.approx([1, 3, 5], abs=1e-3)
    assert len(found.notes) == (scale != 1)


@pytest.mark.parametrize("name", ["edf", "bdf", "gdf", "fif", "eeglab", "xdf", "csv"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name, tmp_path):
    path = writers.WRITERS[name](noise(), tmp_path / "a")
    whole = path.read_bytes()
    for content in (b"", whole[:9], whole[:300], np.random.default_rng(0).bytes(5000)):
        path.write_bytes(content)
        try:
            assert len(read_recording(path).eeg) < 10
        except UserError as error:
            assert path.name in str(error)


@pytest.mark.parametrize("name", ["edf", "xdf", "csv"])
def test_a_file_cut_short_gives_what_it_has(name, tmp_path):
    path = writers.WRITERS[name](noise(), tmp_path / "a")
    path.write_bytes(path.read_bytes()[:-2025])
    found = read_recording(path)
    assert 5.9 < found.duration_s < 8
    np.testing.assert_allclose(found.eeg, noise().eeg[: len(found.eeg)], atol=0.01)
    assert found.notes


def test_a_stated_unit_is_applied_without_a_note(tmp_path):
    found = read_recording(writers.write_edf(noise(), tmp_path / "a", 1e-3, unit="mV"))
    np.testing.assert_allclose(found.eeg, noise().eeg, atol=0.01)
    assert not found.notes


def test_a_quiet_input_with_an_offset_is_not_taken_for_millivolts(tmp_path):
    bench = replace(noise(), eeg=noise().eeg / 300 - 61_000)
    assert read_recording(writers.write_fif(bench, tmp_path / "a")).eeg.mean() == pytest.approx(
        -61e3, 1e-3
    )


def test_a_discontinuous_edf_keeps_its_gap(tmp_path):
    path = writers.write_edf(replace(noise(), events=(Event(8.5, 0, "late"),)), tmp_path / "a")
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    path.write_bytes(
        content.replace(b"+7\x14\x14", b"+9\x14\x14").replace(b"+6\x14\x14", b"+8\x14\x14")
    )
    found = read_recording(path)
    assert np.flatnonzero(np.isnan(found.eeg[:, 0])).tolist() == list(range(1500, 2000))
    assert (found.duration_s, found.events) == (10, (Event(8.5, 0, "late"),))


def test_padding_and_joins_are_gaps(tmp_path):
    recording = replace(noise(), events=(Event(2, 0, "boundary"), Event(4, 0, "x")))
    recording.eeg[-100:] = 0
    found = read_recording(writers.write_eeglab(recording, tmp_path / "a"))
    assert np.flatnonzero(np.isnan(found.eeg[:, 0])).tolist() == [500, *range(1900, 2000)]


def test_two_amplifiers_are_never_chosen_between(tmp_path):
    other = eeg_chunks(2, noise(500), name="other")
    path = writers.write_streams(tmp_path / "a", eeg_chunks(1, noise()), other)
    with pytest.raises(UserError, match=r"(?s)--stream.*1: amp.*2: other"):
        read_recording(path)
    assert read_recording(path, stream="other").rate_hz == 500
    assert read_recording(path, stream="1").rate_hz == 250


def test_streams_recorded_twice_or_empty_count_once(tmp_path):
    one = noise()
    streams = [
        eeg_chunks(1, noise(duration_s=0), name="idle"),
        eeg_chunks(2, one),
        eeg_chunks(3, one),
    ]
    streams += [marker_chunks(4, one.events), marker_chunks(5, one.events)]
    found = read_recording(writers.write_streams(tmp_path / "a", *streams))
    assert (found.duration_s, len(found.events)) == (8, 3)


def test_a_restarted_stream_goes_on_after_a_gap(tmp_path):
    later = eeg_chunks(2, noise(), scale=-1, start_s=111, offset_s=90)
    markers = marker_chunks(3, [Event(12, 0, "x")])
    found = read_recording(
        writers.write_streams(tmp_path / "a", eeg_chunks(1, noise()), later, markers)
    )
    assert np.flatnonzero(np.isnan(found.eeg[:, 0])).tolist() == list(range(2000, 2750))
    assert found.events[0].onset_s == pytest.approx(12)


def test_bids_with_several_recordings_asks_which(tmp_path):
    root = writers.write_bids(noise(), tmp_path / "set")
    writers.write_edf(noise(500), root / "sub-01/eeg/sub-01_task-b_eeg")
    (root / "sub-01/eeg/sub-01_task-b_channels.tsv").write_text("name\ttype\nEEG O2-Ref\tEOG\n")
    with pytest.raises(UserError, match=r"--stream.*sub-01_task-a, sub-01_task-b"):
        read_recording(root)
    assert read_recording(root, stream="task-b").channels == ("Oz", "O1")


def test_channels_can_be_renamed_and_left_out(tmp_path):
    path = writers.write_fif(noise(), tmp_path / "a")
    assert read_recording(path, channels="Pz, -, POz").channels == ("Pz", "POz")
    assert read_recording(path, channels="o1=PO3").channels == ("Oz", "PO3", "O2")
    with pytest.raises(UserError, match="2 names for 3 EEG columns"):
        read_recording(path, channels="Pz,POz")


def test_a_rate_that_contradicts_the_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="states a rate of 250 Hz"):
        read_recording(writers.write_edf(noise(), tmp_path / "a"), rate_hz=256)


def test_limits(tmp_path, monkeypatch):
    wide = noise(duration_s=0.02, channels=tuple(f"E{n}" for n in range(1100)))
    with pytest.raises(UserError, match="limit is 1024"):
        read_recording(writers.write_csv(replace(wide, events=()), tmp_path / "wide"))
    path = writers.write_edf(noise(), tmp_path / "a")
    for rate_hz in (0, -1, 1e6, float("nan")):
        with pytest.raises(UserError, match="outside the limits"):
            read_recording(path, rate_hz=rate_hz)
    monkeypatch.setattr(table, "MAX_VALUES", 1000)
    with pytest.raises(UserError, match="limit is 1,000 values"):
        read_recording(path)


@pytest.mark.parametrize(
    ("name", "options", "rate_hz", "duration_s", "channels", "events", "note"),
    [
        ("recordings/unity-dsi7.xdf", {}, 300, 110.0, 7, 258, ""),
        ("recordings/muse.csv", {}, 256, 120.0, 5, 32, ""),
        ("recordings/openvibe.gdf", {}, 256, 222.75, 8, 97, "1000 times too small"),
        ("recordings/irecorder-w16.bdf", {}, 500, 8, 16, 7, ""),
        ("recordings/openbci-gui.txt", {}, 250, 29.6, 8, 0, "in 1 gap"),
        ("recordings/brainflow.csv", {"rate_hz": 250, "channels": "O1,O2"}, 250, 3.1, 2, 1, "222"),
        ("recordings/cyton-lossy.csv", {"rate_hz": 250}, 250, 114.3, 8, 34, "(56."),
        ("recordings/eyes-closed.edf", {}, 160, 61, 64, 1, "padding"),
        ("formats/duplicate_channel_labels.edf", {}, 250, 10, 3, 0, ""),
        ("formats/empty_streams.xdf", {}, 1, 10, 1, 1, ""),
        ("formats/minimal.xdf", {}, 10, 0.9, 3, 9, ""),
        ("formats/test_units.vhdr", {}, 1000, 7.9, 26, 13, ""),
        ("formats/test_bdf_stim_channel.bdf", {}, 500, 10, 3, 9, ""),
        ("formats/test_old_layout_latin1_software_filter.eeg", {}, 250, 1, 25, 1, ""),
        ("formats/test_raw_2021.set", {}, 128, 10, 3, 6, ""),
        ("formats/test_uneven_samp.edf", {}, 100, 110, 1, 0, "12.8 Hz"),
        ("formats/test_utf8.edf", {}, 128, 698, 1, 5, "padding"),
    ],
)
def test_real_files(shared_data, name, options, rate_hz, duration_s, channels, events, note):
    found = read_contents(shared_data / "files" / name, **options).recording
    assert (found.rate_hz, len(found.channels), len(found.events)) == (rate_hz, channels, events)
    assert found.duration_s == pytest.approx(duration_s, abs=0.1)
    assert note in " ".join(found.notes) and bool(note) == bool(found.notes)


@pytest.mark.parametrize(
    ("name", "message"),
    [("brainflow.csv", "--channels.*--rate"), ("cyton-lossy.csv", r"5\d% .* lost.*--rate")],
)
def test_ambiguous_real_files_name_the_option(shared_data, name, message):
    with pytest.raises(UserError, match=message):
        read_recording(shared_data / "files" / "recordings" / name)
