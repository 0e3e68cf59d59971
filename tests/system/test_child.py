import multiprocessing
import os

import pytest

from occipita.core.channels import find_channels
from occipita.core.errors import UserError
from occipita.system.child import call_in_child


def test_a_call_runs_in_a_process_that_is_gone_afterwards():
    pid = call_in_child(os.getpid)
    assert pid not in [os.getpid(), *(child.pid for child in multiprocessing.active_children())]


def test_a_refusal_and_a_death_both_reach_the_caller():
    with pytest.raises(UserError, match="has no Oz"):
        call_in_child(find_channels, ["Fz"], ["Oz"])
    with pytest.raises(UserError, match="ended"):
        call_in_child(os._exit, 1)
