from importlib import import_module
from inspect import isgeneratorfunction

import pytest

from benchmarks.__main__ import NAMES


@pytest.mark.parametrize("name", NAMES)
def test_each_benchmark_on_offer_is_one_that_yields_figures(name):
    assert isgeneratorfunction(import_module(f"benchmarks.{name}").run)
