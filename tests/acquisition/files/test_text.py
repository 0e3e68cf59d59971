import numpy as np
import pandas as pd
import pytest

from occipita.acquisition.files.read import read_recording
from occipita.core.errors import UserError
from occipita.core.recording import Event
from tests.acquisition.files.writers import CHANNELS, as_frame, noise, write_openbci

FRAME = as_frame(noise()).round(3)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def dated(start):
    return pd.Timestamp(start) + pd.to_timedelta(FRAME["time"], unit="s")


def csv(frame, **options):
    return frame.to_csv(lineterminator="\n", **{"index": False, **options})


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.CSV").write_bytes(text.encode())
        return read_recording(tmp_path / "a.CSV", **options)

    return read


SAME = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": csv(FRAME, sep=";", decimal=","),
    "quoted decimal commas": csv(FRAME, decimal=","),
    "tabs": csv(FRAME, sep="\t"),
    "spaces": CLEAN.replace(",", "   "),
    "all quoted": csv(FRAME, quoting=1),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "sep=,\nSubject 3, 2024, 7\n,,,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n1.0,", "\n\n,,,,\n1.0,") + "\n\n",
    "comment": CLEAN.replace("\n1.0,", "\n# electrode pressed down\n1.0,"),
    "header again": CLEAN.replace("\n1.0,", f"\n{HEADER}\n1.0,"),
    "header as comment": "# " + CLEAN,
    "units row": f"{HEADER}\ns,µV,µV,µV,-\n{BODY}",
    "units in header": f"Time (s),EEG Oz (uV),o1 [µV],O2_uV,Event\n{BODY}",
    "row numbers": csv(FRAME, index=True),
    "milliseconds": csv(FRAME.assign(time=FRAME["time"] * 1000 + 1.7e12)),
    "nanoseconds": csv(FRAME.assign(time=(FRAME["time"] * 1e9).astype(int))),
    "dates over midnight": csv(FRAME.assign(time=dated("2024-01-02 23:59:57"))),
    "other columns": csv(FRAME.assign(AccX=np.arange(2000) / 7, Remarks="fine", EOG=1.5)),
    "stated rate": "# Sampling rate: 250 Hz\n" + csv(FRAME.drop(columns="time")),
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, name):
    found = read(SAME[name])
    assert (found.rate_hz, found.channels, found.notes) == (250, CHANNELS, ())
    assert found.events == noise().events
    np.testing.assert_allclose(found.eeg, noise().eeg, atol=1e-3)


REFUSED = {
    "--rate": csv(FRAME.drop(columns="time")),
    "states no rate": "# fs = 1,000 Hz, or fs = 1 kHz\n" + csv(FRAME.drop(columns="time")),
    "no times to give one": csv(FRAME.assign(time=np.arange(2000))),
    "no header.*--channels": BODY,
    'Line 252 has "oops" under Oz': CLEAN.replace("\n1.0,", "\n1.0,oops,0,0,0\n1.0,"),
    'Line 2 has "#VALUE!" under time': CLEAN.replace("\n0.0,", "\n#VALUE!,"),
    'Line 2002 has "Total"': CLEAN + "Total,1,2,3,4\n",
    "Line 252 has more fields": CLEAN.replace("\n1.0,", "\n1.0,7,"),
    "Line 502 has more fields": CLEAN.replace("\n2.0,", "\n2.0,7,7,7,"),
    "Line 752 has fewer fields": CLEAN.replace("\n3.0,", "\n3.0,7\n3.002,"),
    "not in order of time": csv(FRAME[::-1]),
    "states a rate of 500 Hz.*250": "% Sample Rate = 500 Hz\n" + CLEAN,
    "no rows of numbers": HEADER,
    "not UTF-8": CLEAN.encode("utf-16-le").decode(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_ambiguous_table_gets_a_message(read, message):
    with pytest.raises(UserError, match=message):
        read(REFUSED[message])


def test_options_supply_what_a_bare_table_lacks(read):
    found = read(BODY, channels="time,Oz,-,O2,marker")
    assert (found.rate_hz, found.channels, found.events) == (250, ("Oz", "O2"), noise().events)
    bare = csv(FRAME[list(CHANNELS)], header=False)
    assert read(bare, channels=CHANNELS, rate_hz=200).duration_s == 10


@pytest.mark.parametrize("rate_hz", [128, 173, 250, 256, 1024])
@pytest.mark.parametrize("count", [2, 25, 400])
def test_missing_rows_are_a_gap_of_that_size(read, rate_hz, count):
    lost = range(600, 600 + count)
    found = read(csv(as_frame(noise(rate_hz, 12)).drop(index=lost).round(6)))
    assert found.rate_hz == rate_hz
    assert np.flatnonzero(np.isnan(found.eeg[:, 0])).tolist() == list(lost)
    assert f" {count} of " in found.notes[0]


@pytest.mark.parametrize("count", [1, 30, 256, 700])
def test_a_wrapping_counter_shows_losses_that_bursts_hide(tmp_path, count):
    path = write_openbci(noise(duration_s=20), tmp_path / "a")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:2003] + lines[2003 + count :]))
    eeg = read_recording(path).eeg
    assert np.flatnonzero(np.isnan(eeg[:, 0])).tolist() == list(range(2000, 2000 + count))


def test_a_clock_set_back_reorders_nothing(read):
    found = read(csv(FRAME.assign(time=FRAME["time"] - 3600 * (FRAME.index >= 1000))))
    known = found.eeg[np.isfinite(found.eeg[:, 0])]
    np.testing.assert_allclose(known, noise().eeg, atol=1e-3)
    assert found.rate_hz == 250 and found.notes


def test_a_blank_cell_is_missing_and_reported(read):
    found = read(csv(FRAME.assign(O1=FRAME["O1"].mask(FRAME.index == 7))))
    assert np.argwhere(np.isnan(found.eeg)).tolist() == [[7, 1]]
    assert "O1 (1)" in found.notes[0]


def test_a_label_on_every_row_gives_spans(read):
    labels = np.repeat(["左", "rest", "left"], [500, 500, 1000])
    labels[1200] = "LEFT"
    found = read(csv(FRAME.drop(columns="marker").assign(Direction=labels)))
    assert found.events == (Event(0, 2, "左"), Event(2, 2, "rest"), Event(4, 4, "left"))


@pytest.mark.parametrize("burst_s", [0.01, 0.04, 0.5, 1.0])
@pytest.mark.parametrize("rate_hz", [250, 256])
def test_bursts_and_a_gap_give_the_right_rate_or_a_question(read, rate_hz, burst_s):
    frame = as_frame(noise(rate_hz, 20))
    frame["time"] = 1.7e9 + np.ceil(frame["time"] / burst_s + 1e-9) * burst_s
    assert read(csv(frame)).rate_hz == rate_hz
    try:
        assert read(csv(frame.drop(index=range(1700, 1950)))).rate_hz == rate_hz
    except UserError as error:
        assert "--rate" in str(error)
