import numpy as np
import pytest

from occipita.acquisition.clock_shift import SLACK_S, ClockShift

NOW = 1000 + np.arange(3000) / 10
LATER = NOW > 1100
UNIX = 1.8e9


def ages_s(stamps):
    """How old each chunk is taken to be when it comes."""
    return NOW - stamps - list(map(ClockShift().shift_s, stamps, NOW, strict=False))


@pytest.mark.parametrize(
    "error_s",
    [UNIX, 10, UNIX - 2 * LATER, UNIX + 3600 * LATER, -2.0 * LATER, 5.0 * LATER, NOW / 100 - 10],
    ids=["unix", "ahead", "unix set back", "unix set on", "set back", "set on", "fast"],
)
def test_a_wrong_clock_makes_no_fresh_sample_old_and_hides_no_delay(error_s):
    ages = ages_s(NOW + error_s)
    assert ages.min() > -SLACK_S - 1e-3 and ages.max() < 1e-3


@pytest.mark.parametrize("clock_s", [0, UNIX])
def test_samples_that_really_come_late_are_old(clock_s):
    delay_s = np.clip((NOW - 1100) / 2, 0, 5)
    np.testing.assert_allclose(ages_s(NOW - delay_s + clock_s), delay_s, atol=1e-3)


@pytest.mark.parametrize("wild", [np.nan, np.inf, 0.0])
def test_a_wild_stamp_leaves_the_rest_untouched(wild):
    stamps = NOW - 0.2
    stamps[[0, 500]] = wild
    np.testing.assert_allclose(np.delete(ages_s(stamps), [0, 500]), 0.2)


def test_another_clock_is_tied_to_the_promptest_chunk_and_not_the_first():
    delay_s = np.random.default_rng(0).uniform(0, 0.05, len(NOW))
    delay_s[0] = 0.3
    np.testing.assert_allclose(ages_s(NOW - delay_s + UNIX)[100:], delay_s[100:], atol=0.002)
