import json
import shutil
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pytest

from occipita.calibration.calibrate import calibrate
from occipita.calibration.store.folder import load_profile, load_recordings, save_profile
from occipita.calibration.store.integrity import arrays_of
from occipita.core.errors import UserError
from occipita.decoder.evidence.model import EvidenceModel

RELEASE = Path(__file__).parents[1] / "formats/0.1.0"
FUSED = RELEASE / "participant/profiles/2027-01-05_185748_default"


@pytest.fixture(params=["0.1.0", "new"])
def folder(request, tmp_path):
    if request.param == "new":
        save_profile(load_profile(FUSED), tmp_path / "p", load_recordings(FUSED), "")
        return tmp_path / "p"
    return shutil.copytree(FUSED, tmp_path / "p")


def refused(folder):
    with pytest.raises(UserError, match=r"^The profile .* is damaged \("):
        load_profile(folder)


def test_overwritten_bytes_anywhere_in_the_network_or_the_arrays(folder):
    for name in ("network.onnx", "evidence.npz", "weights.npz", "paradigm.toml"):
        whole = (folder / name).read_bytes()
        for at in (0, len(whole) // 3, len(whole) * 9 // 10):
            junk = np.random.default_rng(at).bytes(512)
            (folder / name).write_bytes(whole[:at] + junk + whole[at + 512 :])
            refused(folder)
        (folder / name).unlink()
        with pytest.raises(UserError, match=rf"is damaged \({name} is missing\)"):
            load_profile(folder)
        (folder / name).write_bytes(whole)
    assert load_profile(folder).network


def test_checksums_show_one_changed_bit(tmp_path):
    save_profile(load_profile(FUSED), tmp_path, [], "")
    onnx = bytearray((tmp_path / "network.onnx").read_bytes())
    onnx[len(onnx) // 2] ^= 1
    (tmp_path / "network.onnx").write_bytes(onnx)
    refused(tmp_path)


def test_wrong_values_in_the_manifest(folder):
    path = folder / "manifest.json"
    whole = json.loads(path.read_text())
    for change in (
        {"caution": "high"},
        {"caution": {"fused": float("nan")}},
        {"network_share": "half"},
        {"network_share": 7},
        {"network_hz": [1.0]},
        {"network_hz": []},
        {"refresh_hz": "60"},
        {"amplifier": 3},
        {"format": "one"},
        {"timing": {"delay_s": None, "drift": 0}},
        {"verdict": whole["verdict"] | {"targets": []}},
    ):
        path.write_text(json.dumps(whole | change))
        refused(folder)
    path.write_text("[]")
    refused(folder)


def test_arrays_that_are_not_its_own(folder, profile):
    path = folder / "evidence.npz"
    with np.load(path) as stored:
        own = dict(stored)
    if "sha256" in (folder / "manifest.json").read_text():
        np.savez(path, **arrays_of(profile.evidence))  # alike in all that the manifest says
        refused(folder)
    for arrays in (
        own | {"true_hz": own["true_hz"] + 1},
        {name: array for name, array in own.items() if name != "kernels"},
        own | {"bias": own["bias"] * np.nan},
        own | {"alpha": own["alpha"][:4]},
        {"use": own["use"]},
    ):
        np.savez(path, **arrays)
        refused(folder)
    shutil.copy(RELEASE / "profile/evidence.npz", path)
    refused(folder)


def test_a_dead_electrode_is_no_damage(tmp_path, paradigm, calibration):
    eeg = calibration.eeg.copy()
    eeg[:, calibration.channels.index("O1")] = 0
    made = calibrate([replace(calibration, eeg=eeg)], paradigm, decoder="evidence")
    save_profile(made, tmp_path, [], "")
    assert load_profile(tmp_path).evidence.dead_channels == ("O1",)


def test_a_new_array_of_the_model_is_stored(profile):
    @dataclass(frozen=True)
    class Larger(EvidenceModel):
        extra: np.ndarray | None = None

    own = {field.name: getattr(profile.evidence, field.name) for field in fields(EvidenceModel)}
    assert "extra" in arrays_of(Larger(**own, extra=np.ones(2)))
    assert "extra" not in arrays_of(Larger(**own))
