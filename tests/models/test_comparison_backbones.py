import numpy as np
import pytest
import torch

from occipita.models.backbone import Shape
from occipita.models.ccnn import CCNN
from occipita.models.eegnet import EEGNet, _convolve_by_fft
from occipita.models.spectrum import Spectrum
from occipita.models.ssvepformer import SSVEPFormer

SHAPE = Shape((9.25, 14.75), 8, 250)


def test_the_spectrum_is_numpys():
    eeg = torch.randn(2, 100, generator=torch.Generator().manual_seed(0))
    bins = np.fft.rfft(eeg.numpy(), 1250)[:, 40:320] / 50
    found = Spectrum(100, 250, 0.2, 8, 64)(eeg)
    assert found.numpy() == pytest.approx(np.hstack([bins.real, bins.imag]), abs=1e-5)


def test_features_have_the_published_sizes():
    assert CCNN(SHAPE, 1).feature_count == 16 * 211
    assert SSVEPFormer(SHAPE, 1).feature_count == 16 * 560
    assert EEGNet(SHAPE, 1).feature_count == 96 * 7


@pytest.mark.parametrize("samples", [50, 125])
def test_eegnet_trains_through_the_convolution_that_it_runs(samples):
    torch.manual_seed(0)
    eegnet, mixed = EEGNet(Shape((9, 11), 3, samples), 4), torch.randn(2, 4, 96, samples)
    direct = eegnet.temporal(mixed.flatten(1, 2)).view_as(mixed).sum(dim=1)
    by_fft = _convolve_by_fft(mixed, eegnet.temporal[1].weight)
    torch.testing.assert_close(by_fft, direct, atol=1e-4, rtol=1e-4)
