import pytest

from occipita.core.channels import find_channels, is_eeg, posterior, tidy
from occipita.core.errors import UserError


@pytest.mark.parametrize(
    "label", ["p7", " P7  ", "P7..", "EEG P7-Ref", "EEG.P7", "P7-A1", "P7 (uV)", "EEG T5-LE", "t5"]
)
def test_an_electrode_matches_however_it_is_spelt(label):
    assert find_channels(["Oz", "PO7", label], ["P7", "oz"]) == [2, 0]


def test_missing_electrodes_are_named_with_the_posterior_ones_present():
    with pytest.raises(UserError, match=r"no O1, PO3\. .* are Oz, POz, T6\."):
        find_channels(["Fz", "T6", "Poz.", "Oz", "O1-O2"], ["Oz", "O1", "PO3"])


def test_two_columns_of_one_name_are_never_chosen_between():
    labels = ["O1-A1", "Oz", "O1-A2"]
    with pytest.raises(UserError, match=r"columns 1 \(O1-A1\) and 3"):
        find_channels(labels, ["O1"])
    assert find_channels(tidy(labels), ["O1-A2"]) == [2]


def test_what_is_eeg():
    eeg = ["Right AUX", "TP9", "EXG Channel 0", "S2", "EEG 000", "Cz", "1", "M1"]
    others = ["TRG", "Trigger Box", "Status", "STI 014", "Accel Channel 0", "AccX", "VEOGu", "Z"]
    assert [label for label in eeg + others if is_eeg(label)] == eeg
    assert posterior([*eeg, "P3", "O2", "Fp1"]) == ["O2", "P3"]
    assert tidy(["FP1", "Poz.", "EEG 000"]) == ("Fp1", "POz", "EEG 000")
