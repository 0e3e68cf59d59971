from copy import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occipita.communication.board import RETRACTION, RETURN_S, UNDO_CALL_S, Board, Utterance
from occipita.communication.phrasebook import Page, Phrasebook

SIX = "abcdef"


def captions(board):
    return [*board.view.captions.values()]


def choose(board, caption, time_s=0.0):
    return board.choose(board.labels[captions(board).index(caption)], time_s)


def after(board, label):
    """A copy of the board once `label` is chosen, and what that said."""
    board = copy(board)
    return board, board.choose(label, 0.0)


def every_state(board):
    seen, todo = {}, [board]
    while todo:
        board = todo.pop()
        if (
            key := (board._position, board._last and board._last[1].kind, board.calling)
        ) not in seen:
            seen[key] = board
            todo += [after(board, label)[0] for label in board.labels]
    return seen.values()


def reaches(board, kind, selections):
    """Whether that can be said in so few selections, with nothing else said on the way."""
    for label in board.labels if selections else ():
        then, said = after(board, label)
        if said.kind == kind if said else reaches(then, kind, selections - 1):
            return True
    return False


def test_yes_no_and_help_are_one_choice_from_home():
    board = Board(Phrasebook(), SIX)
    assert captions(board) == ["Yes", "No", "Call for help", "I need…", "More…", "Undo"]
    assert choose(board, "No", 2.0) == Utterance(2.0, "No")
    assert choose(board, "Call for help").kind == "help"


def test_a_phrase_is_said_and_the_board_goes_home():
    board = Board(Phrasebook(), SIX)
    assert choose(board, "I need…") is None
    assert board.view.title == "I need"
    assert choose(board, "Water").text == "Water"
    assert board.view.title == "Home"


def test_undo_retracts_once_and_reopens_the_page():
    board = Board(Phrasebook(), SIX)
    for caption in ("Yes", "I need…", "Food"):
        choose(board, caption)
    assert choose(board, "Undo").text == RETRACTION
    assert board.view.title == "I need"
    assert choose(board, "Back") is None
    assert choose(board, "Undo") is None
    assert board.view.title == "Home"


@pytest.mark.parametrize("phrasebook", [Phrasebook(), Phrasebook(pages=())])
@pytest.mark.parametrize("targets", [1, 2, 3, 4, 5, 6, 7, 12])
def test_help_is_within_two_selections_and_a_call_can_be_cancelled(targets, phrasebook):
    for board in every_state(Board(phrasebook, [str(n) for n in range(targets)])):
        if not board.calling:
            assert reaches(board, "help", 2), captions(board)
        elif targets > 1:
            assert reaches(board, "cancelled", 3), captions(board)


@pytest.mark.parametrize("labels", ["a", "abc", "abcd", SIX])
def test_looking_at_help_again_and_again_never_ends_the_call(labels):
    board = Board(Phrasebook(), labels)
    square = labels[captions(board).index("Call for help")]
    for _ in range(5):
        board.choose(square, 0.0)
        assert board.calling


def test_a_call_outlasts_other_choices_and_edits_until_it_is_cancelled_or_answered():
    board = Board(Phrasebook(), SIX)
    for caption in ("Call for help", "Yes", "Undo", "Undo", "I need…", "Water"):
        choose(board, caption)
        assert board.view.calling
    board.use(Phrasebook(pages=()))
    assert choose(board, "Cancel the call…") is None and board.calling
    assert choose(board, "Cancel the call").kind == "cancelled" and not board.calling
    choose(board, "Call for help")
    assert board.answer(1.0).kind == "answered" and not board.calling
    assert board.answer(2.0) is None and choose(board, "Undo") is None


def test_one_undo_ends_a_call_only_at_once():
    board = Board(Phrasebook(), SIX)
    choose(board, "Call for help")
    assert choose(board, "Undo", 2.0).kind == "cancelled"
    choose(board, "Call for help")
    assert choose(board, "Undo", UNDO_CALL_S + 1) is None and "Cancel the call" in captions(board)
    board.advance(UNDO_CALL_S + RETURN_S + 2)
    assert board.calling and board.view.title == "Home"


def test_two_targets_keep_yes_and_no_on_their_own_sides():
    board = Board(Phrasebook(), "ab")
    assert board.choose("a", 0.0).text == "Yes"
    assert board.choose("b", 1.0) is None and captions(board) == ["Call for help", "No"]
    board.advance(RETURN_S + 2)
    assert captions(board)[0] == "Yes"


def test_a_target_that_is_not_on_the_board_does_nothing():
    assert Board(Phrasebook(), SIX).choose("pause", 0.0) is None


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(3, 12), st.lists(st.integers(1, 9), max_size=5))
def test_every_phrase_can_be_reached(targets, lengths):
    pages = [
        Page(title=f"page {n}", phrases=[f"{n}.{m}" for m in range(length)])
        for n, length in enumerate(lengths)
    ]
    board = Board(Phrasebook(pages=pages), [str(n) for n in range(targets)])

    def find(caption):
        for _ in range(12):
            if caption in captions(board):
                return choose(board, caption)
            choose(board, "More…" if "More…" in captions(board) else "Back")
        pytest.fail(f"{caption} is never shown")

    for page in pages:
        for phrase in page.phrases:
            find(f"{page.title}…")
            assert find(phrase).text == phrase
