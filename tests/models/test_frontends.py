import numpy as np
import pytest
import torch
from scipy import signal

from occipita.core.errors import UserError
from occipita.models.backbone import ByteDropout, Shape
from occipita.models.frontends import FixedBank, GaborBank
from occipita.models.network import build_network

SHAPE = Shape((8, 9, 10, 11, 12, 13), channels=8, samples=100)


def gabor(centres_hz, sigmas_hz, shape=SHAPE):
    bank = GaborBank(shape)
    bank.centre_hz.data = torch.tensor(centres_hz, dtype=torch.float32)
    bank.sigma_hz.data = torch.tensor(sigmas_hz, dtype=torch.float32)
    return bank


def gain(kernel, hz):
    return np.abs(signal.freqz(kernel.detach().numpy(), worN=np.atleast_1d(hz), fs=250)[1])


def test_starts_on_the_harmonics_with_unit_gain_and_8_hz_wide():
    bank = GaborBank(SHAPE)
    assert np.allclose(bank.filters_hz(), [(hz, 3.4) for hz in (10.5, 21, 31.5, 42)])
    assert bank.kernels().shape == (4, 51)
    for kernel, (hz, _) in zip(bank.kernels(), bank.filters_hz(), strict=True):
        assert gain(kernel, hz) == pytest.approx(1, abs=1e-4)
        assert gain(kernel, [hz - 4, hz + 4]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("bank", [GaborBank, FixedBank])
@pytest.mark.parametrize("samples", [50, 63, 100])
def test_a_bank_is_a_depthwise_convolution_with_same_padding(bank, samples):
    front = bank(Shape(SHAPE.hz, 3, samples))
    windows = np.random.default_rng(0).standard_normal((2, 3, samples)).astype(np.float32)
    bands = front(torch.tensor(windows)).detach().numpy()
    for index, kernel in enumerate(front.kernels().detach().numpy()):
        expected = signal.convolve(windows, kernel[None, None], "same")
        np.testing.assert_allclose(bands[:, index], expected, atol=1e-5)


def test_the_fixed_bank_passes_each_harmonic_of_the_targets():
    for harmonic, kernel in enumerate(FixedBank(SHAPE).kernels(), 1):
        assert gain(kernel, 10.5 * harmonic) > 0.9
        assert gain(kernel, 70) < 0.01


def test_prior_loss_matches_its_formulas():
    bank = gabor([12.5, 20, 31.5, 50], [1, 3, 6, 17])
    frequency = (2**2 + 1**2 + 0**2 + 8**2) / 4
    bandwidth = (10 * (2 - 1) + 5 * (17 - 15)) / 4
    difference = (2 + 5 + 16 + 3 + 14 + 11) / 6
    assert bank.prior_loss(0, 0).item() == pytest.approx(frequency)
    assert bank.prior_loss(1, 0).item() == pytest.approx(frequency + bandwidth)
    assert bank.prior_loss(2, 0.1).item() == pytest.approx(
        frequency + 2 * bandwidth + difference / 10
    )
    assert GaborBank(SHAPE).prior_loss().item() == 0


def test_harmonics_beyond_the_band_attract_no_filter():
    bank = GaborBank(Shape((13, 17, 21), 8, 100))
    assert bank.centre_hz.tolist() == [17, 34, 50, 50]
    assert bank.prior_loss().item() == pytest.approx(2 * (50 - 34) ** 2 / 4)


def test_parameters_are_clamped():
    bank = gabor([1, 10, 20, 70], [0.1, 1, 20, 40])
    bank.constrain()
    assert bank.filters_hz() == ((3, 0.5), (10, 1), (20, 20), (50, 25))


def test_the_label_loss_alone_reaches_every_gabor_parameter():
    torch.manual_seed(0)
    network = build_network("gafb-tcnn", SHAPE, dropout=0).double()
    windows, labels = torch.randn(8, 8, 100).double(), torch.arange(8) % 7

    def loss():
        return torch.nn.functional.cross_entropy(network(windows), labels)

    loss().backward()
    for parameter in (network.front.centre_hz, network.front.sigma_hz):
        assert (parameter.grad != 0).all()
        before = loss().item()
        parameter.data[1] += 1e-6
        assert (loss().item() - before) / 1e-6 == pytest.approx(parameter.grad[1].item(), rel=1e-2)


@pytest.mark.parametrize("front", ["none", "fb", "gafb"])
@pytest.mark.parametrize(("channels", "samples"), [(1, 50), (8, 100), (5, 113)])
def test_tcnn_has_the_papers_shapes_and_judges_each_window_alone(front, channels, samples):
    network = build_network(f"{front}-tcnn", Shape((9, 11), channels, samples)).eval()
    windows = torch.randn(5, channels, samples)
    bands = 1 if front == "none" else 4
    assert network.features(windows).shape == (5, bands * 64 * (samples // 5 - 4))
    assert network(windows).shape == (5, 3)
    torch.testing.assert_close(network(windows)[2:3], network(1000 * windows[2:3]))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    values = torch.ones(64, 20, 5, 63).permute(0, 3, 1, 2)
    dropped = ByteDropout(0.4)(values)
    assert (dropped == 0).float().mean(dim=(0, 2, 3)).numpy() == pytest.approx(0.4, abs=0.03)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert ByteDropout(0.4).eval()(values) is values


def test_an_unknown_name_lists_the_networks():
    with pytest.raises(UserError, match="gafb-eegnet"):
        build_network("resnet", SHAPE)
