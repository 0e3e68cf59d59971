import pytest
import torch

from occipita.models.backbone import Shape
from occipita.models.tegan import Discriminator, Generator, MaxNormConv, TeganPair


def test_has_the_published_numbers_of_parameters():
    networks = Generator(8, 128, 12, 0.5), Discriminator(8, 128, 12, 0.5)
    assert [sum(p.numel() for p in net.parameters()) for net in networks] == [469_114, 810_740]


@pytest.mark.parametrize(("channels", "samples"), [(1, 50), (3, 75), (4, 101), (8, 125), (2, 250)])
def test_doubles_any_window_whatever_else_is_in_the_batch(channels, samples):
    torch.manual_seed(0)
    pair = TeganPair(Shape((8, 9, 10), channels, samples))
    windows = torch.randn(3, channels, samples)
    pair.discriminator(pair.generator(windows)[0])  # in training mode, to find the spectral norms
    pair.eval()
    doubled, logits = pair.generator(windows)
    assert doubled.shape == (3, channels, 2 * samples)
    assert logits.shape == (3, 4)
    torch.testing.assert_close(pair.generator(windows[1:2])[0], doubled[1:2], atol=1e-4, rtol=1e-4)
    together, alone = pair.discriminator(doubled), pair.discriminator(doubled[1:2])
    torch.testing.assert_close(alone[0], together[0][1:2], atol=1e-4, rtol=1e-4)


def test_the_pseudo_label_picks_the_norms_and_learns_nothing_from_the_output():
    torch.manual_seed(0)
    generator = Generator(2, 50, 3, 0.2).eval()
    doubled, logits = generator(torch.randn(1, 2, 50))
    doubled.square().sum().backward()
    used = generator.rise.shift.grad.flatten(1).abs().sum(dim=1) > 0
    assert used.tolist() == [label == logits.argmax() for label in range(3)]
    assert all(weight.grad is None for weight in generator.head.parameters())


def test_spatial_filters_are_capped_and_never_stretched():
    convolution = MaxNormConv(1, 2, (2, 1), bias=False)
    convolution.weight.data = torch.tensor([[3.0, 4.0], [0.3, 0.4]]).view(2, 1, 2, 1)
    passed = convolution(torch.eye(2)[None, None])[0, :, 0]
    torch.testing.assert_close(passed, torch.tensor([[0.6, 0.8], [0.3, 0.4]]))
