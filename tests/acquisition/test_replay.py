from dataclasses import asdict

import numpy as np

from occipita.acquisition.live import Acquisition
from occipita.acquisition.session import read_journal, read_session
from occipita.core.frames import Frames
from occipita.decoder.pipeline import Pipeline, replay
from occipita.decoder.steps import join_steps
from occipita.paradigm import Paradigm, flicker
from occipita.simulation.participant import Participant
from tests.acquisition.rig import LABELS, Scripted, signal, wait_for

PARADIGM = Paradigm()


def test_replay_equals_live(tmp_path):
    amplifier, rng, parts = Scripted(), np.random.default_rng(1), []
    stamps, samples = signal(8000)
    flips = flicker(PARADIGM, stamps[0] + 1 + np.arange(850) / 59.94, stamps[0] + 1)
    person = Participant(0, "strong", LABELS[:-1])
    person.show(Frames(flips.time_s - stamps[0], flips.luminance))
    person.look(4, 4.0)
    person.look(1, 10.0)
    samples[:, :-1] = person.sample(len(samples))
    pipeline, shown = Pipeline(PARADIGM, LABELS, 500), 0
    with Acquisition(amplifier, PARADIGM, tmp_path / "s.xdf") as live:
        pipeline.control(live.control("budget", 0.5))
        for start in np.r_[0:4500:50, 4800:8000:50]:
            late_s, now = rng.exponential(0.001), stamps[start + 49]
            span = slice(start, start + 50)
            amplifier.put(stamps[span] + late_s, samples[span], restarted=start == 4800)
            wait_for(amplifier.chunks.empty)
            due = max(shown, flips.time_s.searchsorted(now - rng.choice([0, 0.4], p=[0.9, 0.1])))
            pipeline.show(live.show(Frames(flips.time_s[shown:due], flips.luminance[shown:due])))
            shown = due
            if start in (6000, 6300):
                pipeline.control(live.control("disarm" if start == 6000 else "arm"))
            batch = live.pull(0.01)
            for control in batch.controls:
                pipeline.control(control)
            parts.append(pipeline.feed(batch.samples))
            for command in parts[-1].commands:
                live.sent(command)
    steps, again = join_steps(parts), replay(read_session(tmp_path / "s.xdf"), PARADIGM)[0]
    np.testing.assert_allclose(again.probability[: len(steps)], steps.probability, atol=1e-6)
    assert steps.commands
    assert [(c.time_s, c.label) for c in again.commands] == [
        (c.time_s, c.label) for c in steps.commands
    ]
    sent = read_journal(tmp_path / "s.xdf").commands
    assert list(map(asdict, sent)) == list(map(asdict, steps.commands))
