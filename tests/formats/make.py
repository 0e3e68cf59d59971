"""Save a small simulated session and its profile in this version's formats, for later versions.

    python -m tests.formats.make

Run it at each release, and leave the earlier folders alone. The profile has no network, whose
file would take megabytes.
"""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from occipita import __version__
from occipita.acquisition import session
from occipita.acquisition.amplifier import StreamDescription
from occipita.calibration.calibrate import calibrate
from occipita.calibration.store.folder import save_profile
from occipita.paradigm import parse_paradigm
from occipita.simulation.sessions import random_cues, simulate_calibration, simulate_recording

RATE_HZ = 160.0
PERSON = (1, "strong")
PARADIGM = parse_paradigm(
    {
        "channels": ["O1", "Oz", "O2", "Pz"],
        "targets": [{"label": "yes", "hz": 12}, {"label": "不", "hz": 15}],
        "stimulus": {"refresh_hz": 60},
    }
)


def make(folder):
    trials = simulate_calibration(PARADIGM, *PERSON, rate_hz=RATE_HZ)
    profile = calibrate([trials], PARADIGM, decoder="evidence")
    save_profile(profile, folder / "profile", [trials], report_html="")

    live = simulate_recording(PARADIGM, random_cues(PARADIGM, 2, 0), 13, *PERSON, rate_hz=RATE_HZ)
    stream = StreamDescription("simulator", RATE_HZ, live.channels, dtype="float32")
    settings = {"kind": "live", "decoder": "evidence", "profile": "profile"}
    recorder = session.start_recorder(folder / "session.xdf", stream, PARADIGM, settings, 0.0)
    recorder.add_numbers(
        session.EEG, np.arange(len(live.eeg)) / RATE_HZ, live.eeg.astype("float32")
    )
    flips_s = live.frames.time_s
    rows = np.column_stack([live.frames.luminance, flips_s, flips_s])
    recorder.add_numbers(session.FRAMES, flips_s, rows)
    for event in live.events:
        recorder.add_text(session.JOURNAL, event.onset_s, session.entry("event", asdict(event)))
    recorder.close()


if __name__ == "__main__":
    folder = Path(__file__).parent / __version__
    folder.mkdir()  # a release's fixtures are never made again
    make(folder)
