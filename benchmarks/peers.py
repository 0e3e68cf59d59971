"""Time other projects' decoders on one window, filtering included. step.py runs this file.

It runs in the peers' own environment. Each is fitted on trials (trials, channels, samples) at
250 Hz, and gives a function that classifies one window (channels, samples).
"""

import json
import sys
import time
from statistics import median

import numpy as np
from meegkit.trca import TRCA
from metabci.brainda.algorithms.decomposition import (
    FBSCCA,
    FBTDCA,
    FBTRCA,
    generate_cca_references,
    generate_filterbank,
)
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfilt
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

RATE_HZ = 250
PASS_HZ = [(6, 90), (14, 90), (22, 90)]
STOP_HZ = [(4, 100), (10, 100), (16, 100)]
DELAYS = 5  # TDCA's delayed copies, for which its window is this many samples longer
MOST_ROWS = 200  # of pyRiemann's covariance; with 40 targets and 32 channels it would have 1280
BUDGET_S = 0.5  # for each peer's timing


def metabci(kind, eeg, labels, hz, samples):
    bank = generate_filterbank(PASS_HZ, STOP_HZ, RATE_HZ, order=4, rp=0.5)
    weights = np.arange(1, len(bank) + 1) ** -1.25 + 0.25
    waves = generate_cca_references(hz, RATE_HZ, samples / RATE_HZ, n_harmonics=3)
    if kind is FBTDCA:
        model, samples = kind(bank, DELAYS, filterweights=weights), samples + DELAYS
    else:
        model = kind(bank, filterweights=weights)
    model.fit(eeg[..., :samples].copy(), labels, Yf=waves)
    return lambda window: model.predict(window[None, :, :samples].copy())


def meegkit(eeg, labels, hz, samples):
    model = TRCA(RATE_HZ, list(zip(PASS_HZ, STOP_HZ, strict=True)), ensemble=True)
    model.fit(eeg[..., :samples].T, labels)
    return lambda window: model.predict(window[:, :samples].T[..., None])


def pyriemann(bands_hz, eeg, labels, hz, samples):
    """The covariance of some bands of every channel, classified in the tangent space."""
    bands = [butter(2, band_hz, "bandpass", fs=RATE_HZ, output="sos") for band_hz in bands_hz]

    def extend(windows):
        return np.concatenate([sosfilt(band, windows[..., :samples]) for band in bands], axis=1)

    model = make_pipeline(Covariances("lwf"), TangentSpace(), LogisticRegression())
    model.fit(extend(eeg), labels)
    return lambda window: model.predict(extend(window[None]))


def median_ms(classify, windows):
    classify(windows[0])
    seconds = []
    while len(seconds) < 5 or sum(seconds) < BUDGET_S:
        started_s = time.perf_counter()
        classify(windows[len(seconds) % len(windows)])
        seconds.append(time.perf_counter() - started_s)
    return 1000 * median(seconds)


if __name__ == "__main__":
    data = np.load(sys.argv[1])
    inputs = data["eeg"], data["labels"], data["hz"], int(data["samples"])
    peers = {
        "MetaBCI FBCCA": metabci(FBSCCA, *inputs),
        "MetaBCI FBTRCA": metabci(FBTRCA, *inputs),
        "MetaBCI FBTDCA": metabci(FBTDCA, *inputs),
        "meegkit TRCA": meegkit(*inputs),
        "pyRiemann, one wide band": pyriemann([(6, 45)], *inputs),
    }
    if len(data["hz"]) * data["eeg"].shape[1] <= MOST_ROWS:
        bands_hz = [(hz - 0.5, hz + 0.5) for hz in data["hz"]]
        peers["pyRiemann, a band a target"] = pyriemann(bands_hz, *inputs)
    times_ms = {name: median_ms(classify, inputs[0]) for name, classify in peers.items()}
    with threadpool_limits(1):  # small matrices are often quicker so; each peer gets its best
        for name, classify in peers.items():
            times_ms[name] = min(times_ms[name], median_ms(classify, inputs[0]))
    print(json.dumps(times_ms))
