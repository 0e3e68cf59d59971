from itertools import product

import pytest

from occipita.evaluation.wording import escape_formula


@pytest.mark.parametrize("text", ["=1+1", "+y", "-2+3", "@SUM(A1)", "\t=A1"])
def test_formulas_are_marked_as_text(text):
    assert escape_formula(text) == f"'{text}"


@pytest.mark.parametrize("text", ["8Hz", "+", "-", "-1", "+2.5", "a=b", "'tis", "是"])
def test_other_text_is_untouched(text):
    assert escape_formula(text) == text


def test_no_two_texts_share_a_cell():
    texts = ["".join(letters) for n in range(6) for letters in product("'=-1a", repeat=n)]
    assert len(set(map(escape_formula, texts))) == len(texts)
