import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occipita.app.board import RETRACTION, Board, Page, Phrasebook, Utterance

SIX = "abcdef"


def choose(board, caption):
    return board.choose(next(k for k, shown in board.captions.items() if shown == caption))


def test_yes_no_and_help_are_one_choice_from_home():
    board = Board(Phrasebook(), SIX)
    assert [*board.captions.values()] == ["Yes", "No", "Call for help", "I need…", "More…", "Undo"]
    assert choose(board, "No") == Utterance("No")
    assert choose(board, "Call for help").kind == "help"


def test_a_phrase_is_said_and_the_board_goes_home():
    board = Board(Phrasebook(), SIX)
    assert choose(board, "I need…") is None
    assert board.title == "I need"
    assert choose(board, "Water") == Utterance("Water")
    assert board.title == "Home"


def test_undo_retracts_once_and_reopens_the_page():
    board = Board(Phrasebook(), SIX)
    for caption in ("Yes", "I need…", "Food"):
        choose(board, caption)
    assert choose(board, "Undo") == Utterance(RETRACTION)
    assert board.title == "I need"
    assert choose(board, "Back") is None
    assert choose(board, "Undo") is None
    assert board.title == "Home"


def test_only_undoing_the_call_itself_ends_a_call_for_help():
    board = Board(Phrasebook(), SIX)
    choose(board, "Call for help")
    assert choose(board, "Undo").kind == "no help"
    choose(board, "Call for help")
    choose(board, "Yes")
    assert choose(board, "Undo").kind == "say"


@pytest.mark.parametrize(("labels", "captions"), [("a", ["Call for help"]), ("ab", ["Yes", "No"])])
def test_one_or_two_targets(labels, captions):
    assert [*Board(Phrasebook(), labels).captions.values()] == captions


def test_a_target_that_is_not_on_the_board_does_nothing():
    assert Board(Phrasebook(), SIX).choose("pause") is None


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(3, 12), st.lists(st.integers(1, 9), max_size=5))
def test_every_phrase_can_be_reached(targets, lengths):
    pages = [
        Page(title=f"page {n}", phrases=[f"{n}.{m}" for m in range(length)])
        for n, length in enumerate(lengths)
    ]
    board = Board(Phrasebook(pages=pages), [str(n) for n in range(targets)])

    def find(caption):
        for _ in range(10):
            if caption in board.captions.values():
                return choose(board, caption)
            choose(board, "More…")
        pytest.fail(f"{caption} is never shown")

    for page in pages:
        for phrase in page.phrases:
            find(f"{page.title}…")
            assert find(phrase) == Utterance(phrase)
    assert find("Call for help").kind == "help"
