from occipita.app.results.replay_selections import as_interpreted, as_recorded
from occipita.app.results.selections import Selection
from occipita.communication.interpreter import Interpreter
from occipita.core.recording import Command
from occipita.paradigm import load_paradigm


def outcomes(selections):
    return [selection.outcome for selection in selections]


def test_a_journal_with_only_what_was_sent_still_tells_it_from_what_was_chosen():
    chosen = [Command(1.2, "8Hz", 1.0), Command(3.0, "pause", 1.0), Command(9.0, "8Hz", 1.0)]
    assert outcomes(as_recorded(chosen, [Command(1.0, "8Hz", 1.0)], [])) == [
        "sent",
        "unsent",
        "unsent",
    ]


def test_under_other_settings_pause_and_staleness_still_withhold():
    kinds = "press", "repeat", "release"
    labels = "8Hz", "9Hz", "pause", "10Hz"
    chosen = [
        Command(3.0 * n + m, label, 1.0, kind)
        for n, label in enumerate(labels)
        for m, kind in enumerate(kinds)
    ]
    interpreter = Interpreter(load_paradigm("hands-free"))
    sent, selections = as_interpreted(chosen, interpreter, [Selection(chosen[3], "stale")])
    assert sent == chosen[:3]
    assert outcomes(selections)[::2] == ["sent", "stale", "pausing", "paused"]
    assert outcomes(selections)[1::2] == ["sent", *["released"] * 3]
