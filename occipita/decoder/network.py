"""The adapted network as a scorer, in ONNX Runtime."""

import contextlib
import ctypes
import functools
import io
import json
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.decoder.signal import STEP, Signal

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
LARGEST_WEIGHT = (
    1e6  # design: trained ones are far smaller, and half of all random bytes are larger
)
BATCH = 64  # design: windows run at once; more fall out of the processor's cache


@dataclass(frozen=True)
class NetworkModel:
    """An ONNX file from EEG (batch, samples, electrodes) to log-probabilities (batch, classes)."""

    onnx: bytes


class NetworkScorer:
    """A `Scorer`. `provider` is where it really runs: CUDA if that works, and else the CPU."""

    def __init__(self, model: NetworkModel, cuda: bool = True) -> None:
        on_cuda = _open_on_cuda(model) if cuda and _has_cuda_driver() else None
        self._session: Any = on_cuda or _open(model, CPU)
        self.provider: str = self._session.get_providers()[0]
        self.samples, electrodes = self._session.get_inputs()[0].shape[1:]
        self._past = np.full((self.samples - STEP, electrodes), np.nan, np.float32)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._precision = np.array(json.loads(metadata["precision"]))
        self._classes = self.run(np.zeros((1, self.samples, electrodes))).shape[1]

    def run(self, windows: Floats) -> Floats:
        """Log-probabilities (n, classes) of valid EEG (n, samples, electrodes)."""
        count, windows = len(windows), np.asarray(windows, np.float32)
        if self.provider == CUDA:  # it plans each convolution anew whenever the shape changes
            windows = np.pad(windows, [(0, -count % BATCH), (0, 0), (0, 0)])
        return self._session.run(None, {"eeg": windows})[0][:count]

    def feed(self, signal: Signal) -> Floats:
        """Log-probabilities (steps, classes) of each step's window; all 0 if it holds a gap."""
        eeg = np.concatenate([self._past, self._impute(signal.eeg)], dtype=np.float32)
        self._past = eeg[len(signal) :].copy()
        if len(signal) == STEP and not np.isnan(eeg.sum()):  # live, nearly always
            return self.run(eeg[None]).astype(float)
        starts = np.arange(0, len(signal), STEP)
        invalid = np.concatenate([[0], np.cumsum(np.isnan(eeg).any(axis=1))])
        steps = np.flatnonzero(invalid[starts] == invalid[starts + self.samples])
        scores = np.zeros((len(starts), self._classes))
        for first in range(0, len(steps), BATCH):
            batch = steps[first : first + BATCH]
            scores[batch] = self.run(eeg[starts[batch, None] + np.arange(self.samples)])
        return scores

    def _impute(self, eeg: Floats) -> Floats:
        """Give dead electrodes their conditional mean, in samples where at least half work."""
        missing = np.isnan(eeg)
        if not missing.any():
            return eeg
        eeg = eeg.copy()
        for dead in np.unique(missing, axis=0):
            if 0 < dead.sum() <= len(dead) / 2:
                rows, own = (missing == dead).all(axis=1), self._precision[dead]
                weights = np.linalg.lstsq(own[:, dead], -own[:, ~dead])[0]
                eeg[np.ix_(rows, dead)] = eeg[np.ix_(rows, ~dead)] @ weights.T
        return eeg


def check_network_model(model: NetworkModel, electrodes: int, classes: int) -> None:
    """Raise ValueError unless its weights look trained, and a trial run gives probabilities."""
    import onnx  # slow to import, and a profile with checksums has no need

    try:
        graph = onnx.load_from_string(model.onnx).graph
        weights = [onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer]
        scorer = NetworkScorer(model, cuda=False)
        scores = scorer.run(np.random.default_rng(0).normal(0, 10, (1, scorer.samples, electrodes)))
    except Exception as error:  # the two libraries' errors share no other base
        raise ValueError("network.onnx cannot be run") from error
    if not all((np.abs(array) < LARGEST_WEIGHT).all() for array in weights):
        raise ValueError("network.onnx holds weights that no training gave")
    if scores.shape != (1, classes) or not np.isclose(np.exp(scores).sum(), 1, atol=1e-3):
        raise ValueError("network.onnx gives no probabilities for its targets")


def _runtime() -> Any:
    # Set before the import, this is the only switch that keeps it from calling Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def _open(model: NetworkModel, provider: str) -> Any:
    runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool would wake late, and spin beside the presenter
    options.log_severity_level = 4
    # TF32 would move the scores by a thousandth, and CUDA must give the CPU's answers.
    providers = [(CUDA, {"use_tf32": 0}), CPU] if provider == CUDA else [CPU]
    try:
        return runtime.InferenceSession(model.onnx, options, providers, enable_fallback=False)
    except Exception as error:  # its errors share no other base
        raise UserError(f"The network cannot be loaded ({error}). Calibrate again.") from error


def _open_on_cuda(model: NetworkModel) -> Any:
    """A session that has run on CUDA, or None. Being listed as available proves nothing."""
    runtime = _runtime()
    if CUDA not in runtime.get_available_providers():
        return None
    runtime.set_default_logger_severity(4)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(Exception):
        runtime.preload_dlls()
        session = _open(model, CUDA)
        session.run(None, {"eeg": np.zeros((1, *session.get_inputs()[0].shape[1:]), np.float32)})
        return session
    return None


@functools.cache
def _has_cuda_driver() -> bool:
    """Asked first, since trying CUDA in vain loads hundreds of megabytes of libraries."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
