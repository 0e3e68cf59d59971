import numpy as np
import pytest

from occipita.paradigm import Paradigm, Periodic, Target, describe_waveforms


def test_levels_at_quarter_cycles():
    time_s = np.arange(4) / 32
    assert Periodic(8, 90).level(time_s) == pytest.approx([1, 0, -1, 0])
    assert Periodic(8, 0, "square").level(time_s).tolist() == [1, 1, -1, -1]
    assert Periodic(8).period_s == 0.125


def test_descriptions_give_the_unit_once():
    assert str(Periodic(9.25, 90)) == "9.25 Hz"
    assert describe_waveforms([Periodic(8), Periodic(9)]) == "8, 9 Hz"


def test_half_the_refresh_rate_needs_a_square_wave_or_an_unknown_phase():
    assert not Periodic(30).can_be_shown(60)
    assert Periodic(30).can_be_shown(60, phase_known=False)
    assert Periodic(30, 0, "square").can_be_shown(60)
    assert not Periodic(31, 0, "square").can_be_shown(60)


def test_equal_frequencies_and_harmonics_clash():
    assert Periodic(8).clash(Periodic(8.01, 180), allow_harmonics=True)
    assert Periodic(8).clash(Periodic(24))
    assert not Periodic(8).clash(Periodic(24), allow_harmonics=True)
    assert not Periodic(8).clash(Periodic(8.05))


def test_targets_match_whatever_their_label_phase_or_order():
    a, b, c = Target(label="a", hz=11, phase_deg=90), Target(hz=15), Target(label="9Hz", hz=8)
    match = Paradigm(targets=(a, b, c)).match(Paradigm())
    assert (match.found, match.indices) == ((a, c), [3, 0])
    assert (match.missing, match.missing_waveforms) == ((b,), (Periodic(15),))
