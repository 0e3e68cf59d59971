import torch

from occipita.calibration.trisdann import seeded, training_device


def test_a_card_that_is_available_and_runs_nothing_leaves_training_to_the_cpu(monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", too_old)
    monkeypatch.setattr(torch.cuda, "get_rng_state", too_old)
    monkeypatch.setattr(torch, "ones", too_old)
    with seeded(0):
        assert training_device().type == "cpu"
