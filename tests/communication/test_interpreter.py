from occipita.communication.interpreter import Interpreter
from occipita.communication.phrasebook import Phrasebook
from occipita.paradigm import load_paradigm, parse_paradigm


def test_blank_squares_are_still_and_cannot_be_chosen():
    paradigm = parse_paradigm({"targets": [{"hz": 8 + n / 2} for n in range(12)]})
    interpreter = Interpreter(paradigm)
    assert interpreter.select("8Hz", 0.0) == ("sent", None)
    interpreter.open_board(Phrasebook())
    blank = [label for label, caption in interpreter.captions.items() if not caption]
    assert len(blank) == 4 and set(interpreter.lit) == set(paradigm.labels) - set(blank)
    assert interpreter.select(blank[0], 1.0) == ("blank", None)


def test_help_is_two_selections_from_a_pause_by_gaze():
    interpreter = Interpreter(load_paradigm("hands-free"))
    interpreter.open_board(Phrasebook())
    assert interpreter.select("11Hz", 0.0) == ("board", None)
    assert interpreter.select("pause", 1.0) == ("pausing", None)
    assert interpreter.select("13Hz", 2.0) == ("paused", None)
    interpreter.select("pause", 3.0)
    shown = {label: interpreter.captions[label] for label in interpreter.lit}
    assert shown == {"8Hz": "Confirm", "13Hz": "Call for help"}
    assert interpreter.select("13Hz", 4.0)[1].kind == "help"
    assert interpreter.gaze.state == "active"
