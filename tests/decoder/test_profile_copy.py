from pathlib import Path

import pytest

from occipita.app.profiles import calibrate_files, drop_target
from occipita.calibration.store.folder import copy_for_decoding, load_profile
from occipita.core.errors import UserError

FUSED = Path(__file__).parents[1] / "formats/0.1.0/participant/profiles/2027-01-05_185748_default"


def test_a_sessions_copy_decodes_and_holds_nothing_else(tmp_path):
    copy = tmp_path / "session" / "profile"
    copy_for_decoding(FUSED, copy)
    names = {path.name for path in copy.iterdir()}
    assert names == {"manifest.json", "paradigm.toml", "evidence.npz", "network.onnx"}
    copy_for_decoding(copy, tmp_path / "again")
    whole, copied = load_profile(FUSED), load_profile(tmp_path / "again")
    assert (copied.network, copied.verdict) == (whole.network, whole.verdict)
    with pytest.raises(UserError, match="a session's copy"):
        drop_target(copy, "9Hz")
    with pytest.raises(UserError, match="a session's copy"):
        calibrate_files([], None, tmp_path / "new", refresh_from=copy)
