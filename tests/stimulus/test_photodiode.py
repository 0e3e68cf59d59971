import numpy as np
import pytest
from scipy.signal import butter, lfilter

from occipita.core.errors import UserError
from occipita.paradigm import flicker
from occipita.stimulus.photodiode import FLASHES, measure_latency

FRAMES = flicker(FLASHES, 0.3 + np.arange(600) / 59.94, 0.3)


def sensor(rate_hz, delay_s, gain, noise=0.02):
    """Through an amplifier that blocks direct current."""
    time_s = np.arange(11 * rate_hz) / rate_hz
    light = FRAMES.luminance[np.searchsorted(FRAMES.time_s, time_s - delay_s, "right") - 1, 0]
    light = lfilter(*butter(1, 0.5, "high", fs=rate_hz), light)
    return (
        5000 + gain * light + abs(gain or 1) * np.random.default_rng(0).normal(0, noise, len(light))
    )


@pytest.mark.parametrize("gain", [300, -0.001])
@pytest.mark.parametrize("delay_ms", [-10, 4, 37, 150])
@pytest.mark.parametrize("rate_hz", [250, 500, 2000])
def test_the_delay_is_found_at_any_scale_and_polarity(rate_hz, delay_ms, gain):
    latency = measure_latency(FRAMES, sensor(rate_hz, delay_ms / 1000, gain), rate_hz)
    assert latency.median_ms == pytest.approx(delay_ms, abs=1)
    assert latency.jitter_ms < 2
    assert latency.edges >= 38


@pytest.mark.parametrize(
    "samples", [sensor(500, 0, gain=0), np.zeros(5500), np.full(5500, np.nan), np.empty(0)]
)
def test_a_channel_that_sees_no_light_gives_no_figure(samples):
    with pytest.raises(UserError, match="Tape the sensor"):
        measure_latency(FRAMES, samples, 500)
