import numpy as np
import pandas as pd
import pytest
import pyxdf

from occipita.core.clock import MAX_GAP_S, RESET_GAP_S, Clock, place

START = 123_456.0
LINKS = {  # rate, samples a packet, mean delay, whether a packet's samples share one stamp
    "wifi": (500, 5, 0.002, False),
    "wifi-shared": (500, 10, 0.002, True),
    "bluetooth": (256, 12, 0.005, False),
    "openbci": (125, 62, 0.005, False),
    "openbci-shared": (125, 62, 0.005, True),
}


def transmit(link, seconds, seed=0, error=0.0, stall=None, lose=None):
    """Stamps, and each sample's true index."""
    rate_hz, size, delay_s, shared = LINKS[link]
    index = np.arange(int(seconds * rate_hz) // size * size).reshape(-1, size)
    sent_s = index[:, -1] / (rate_hz * (1 + error))
    if lose:
        kept = (sent_s < lose[0]) | (sent_s >= sum(lose))
        index, sent_s = index[kept], sent_s[kept]
    came_s = sent_s + np.random.default_rng(seed).exponential(delay_s, len(sent_s))
    if stall:
        at_s, length_s, speed = stall
        came_s = np.where(
            sent_s < at_s, came_s, np.maximum(came_s, at_s + length_s + (sent_s - at_s) / speed)
        )
    back_s = np.arange(size)[::-1] / rate_hz * (not shared)
    stamps = START + np.maximum.accumulate(came_s)[:, None] - back_s
    return stamps.ravel(), index.ravel()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("error", [0, 0.003, -0.003, 0.02, -0.02])
def test_a_rate_off_nominal_is_followed_and_is_no_loss(link, error):
    for seed in range(3):
        placed = place(transmit(link, 60, seed, error)[0], LINKS[link][0])
        assert not placed.lost.any()
        assert placed.true_rate_hz == pytest.approx(LINKS[link][0] * (1 + error), rel=3e-4)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("stall", [(20, 0.1, 50), (20, 3, 1000), (20, 1, 3), (20, 0.5, 1.3)])
def test_a_stall_that_catches_up_is_no_loss(link, stall):
    assert not place(transmit(link, 40, stall=stall)[0], LINKS[link][0]).lost.any()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("length_s", [0.5, 1.0, 20.0])
def test_a_loss_is_a_gap_of_its_length_in_its_place(link, length_s):
    stamps, index = transmit(link, 60, lose=(20, length_s))
    placed = place(stamps, LINKS[link][0])
    assert np.abs(placed.index - index).max() / LINKS[link][0] < 0.01


@pytest.mark.parametrize("at", [10, 300, 700, 5000, 9970])
@pytest.mark.parametrize("count", [1, 2, 25])
def test_exact_stamps_show_exactly_what_is_missing(at, count):
    index = np.delete(np.arange(10_000), np.arange(at, at + count))
    assert np.array_equal(place(np.round(START + index / 256, 3), 256).index, index)


@pytest.mark.parametrize("link", LINKS)
def test_a_healthy_stream_is_hardly_ever_held(link):
    rate_hz, size, *_ = LINKS[link]
    clock, stamps = Clock(rate_hz), transmit(link, 30)[0]
    placed = np.cumsum([len(clock.feed(packet)) for packet in stamps.reshape(-1, size)])
    assert np.mean(placed != size * (1 + np.arange(len(placed)))) < (0.01 if size < 50 else 0.1)


@pytest.mark.parametrize(
    ("link", "limit_s"), [("wifi", 5e-4), ("bluetooth", 1e-3), ("openbci", 4e-3)]
)
def test_lsl_times_map_steadily_through_drift_stall_and_loss(link, limit_s):
    rate_hz, size, *_ = LINKS[link]
    stamps, _ = transmit(link, 90, error=0.003, stall=(40, 1, 20), lose=(60, 1))
    clock, errors_s = Clock(rate_hz), []
    for packet in stamps.reshape(-1, size):
        clock.feed(packet)
        if (now_s := packet[-1] - START) > 20:
            errors_s.append((now_s, clock.time_of(START + now_s) - now_s * 1.003))
    now_s, error_s = np.array(errors_s).T
    before = error_s[now_s < 60]
    assert np.abs(before - np.median(before)).max() < limit_s
    assert np.abs(error_s - np.median(before)).max() < limit_s + 2 / rate_hz


def test_a_small_step_in_latency_is_followed():
    stamps, index = transmit("bluetooth", 60)
    stamps[index > 30 * 256] -= 0.02
    placed = place(stamps, 256)
    assert placed.time_of(START + 40 - 0.02) == pytest.approx(40, abs=0.002)
    assert placed.true_rate_hz == pytest.approx(256, rel=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_chunking_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    link = list(LINKS)[seed % len(LINKS)]
    stall, lose = (rng.uniform(0, 12), rng.uniform(0, 2), 4), rng.uniform(0, [12, 1])
    stamps, _ = transmit(link, 15, seed, rng.uniform(-0.01, 0.01), stall, tuple(lose))
    stamps[rng.integers(len(stamps), size=3)] += [np.nan, 900, -900]
    stamps[rng.integers(len(stamps)) :] += rng.choice([0, -50, 1e6, -0.3])
    whole, pieces = Clock(LINKS[link][0]), Clock(LINKS[link][0])
    cuts = np.sort(rng.integers(len(stamps), size=300))
    lost = np.concatenate([pieces.feed(part) for part in np.split(stamps, cuts)])
    assert np.array_equal(lost, whole.feed(stamps))
    assert pieces.time_of(START) == whole.time_of(START)
    assert len(lost) + len(pieces.flush()) == len(stamps)


def test_a_live_clock_keeps_only_its_newest_knot():
    stamps, _ = transmit("wifi", 30)
    live, filed = Clock(500), Clock(500, remember=True)
    assert np.array_equal(live.feed(stamps), filed.feed(stamps))
    assert len(filed.knots) > 20 and live.knots == filed.knots[-1:]


@pytest.mark.parametrize(("jump_s", "gap_s"), [(-500, RESET_GAP_S), (1e9, MAX_GAP_S)])
def test_a_new_clock_is_a_gap_of_bounded_length(jump_s, gap_s):
    stamps, _ = transmit("wifi", 30)
    stamps[5000:] += jump_s
    clock = Clock(500)
    lost = clock.feed(stamps)
    assert lost.sum() == lost[5000] == gap_s * 500
    assert clock.time_of(START + jump_s + 29) == pytest.approx(29 + gap_s, abs=0.002)


@pytest.mark.parametrize("at", [0, 100, 5000])
@pytest.mark.parametrize("stamp", [0.0, np.nan, np.inf, 1e9])
def test_one_outlying_stamp_changes_nothing(at, stamp):
    stamps, _ = transmit("wifi", 30)
    stamps[at] = stamp
    placed = place(stamps, 500)
    assert placed.lost[2:].sum() == 0
    assert placed.time_of(START + 20) == pytest.approx(20 + placed.lost.sum() / 500, abs=0.002)


def test_a_stream_may_begin_with_a_backlog():
    placed = place(transmit("wifi", 30, stall=(0, 5, 1000))[0], 500)
    assert not placed.lost.any()
    assert placed.time_of(START + np.array([1, 10])) == pytest.approx([1, 10], abs=0.005)


def test_a_packet_counter_gives_the_losses():
    stamps, index = transmit("wifi", 10, lose=(5, 0.01))
    clock = Clock(500)
    known = np.diff(index, prepend=-1) - 1
    assert np.array_equal(np.concatenate([clock.feed(stamps, known), clock.flush()]), known)


def test_lost_samples_become_rows_of_nan_and_are_reported():
    placed = place(np.delete(np.arange(1000), [500, 501]) / 100, 100)
    rows = placed.spread(np.ones((998, 2), np.int16))
    assert np.flatnonzero(np.isnan(rows).all(axis=1)).tolist() == [500, 501]
    assert placed.notes == (
        "EEG was lost: 2 of 1000 samples (0.2%), in 1 gap; the longest is 0.020 s.",
    )


@pytest.mark.parametrize("count", [0, 1, 2])
def test_tiny_files(count):
    assert place(np.arange(count) / 250, 250).index.tolist() == list(range(count))


def test_real_stamps(shared_data):
    folder = shared_data / "files" / "recordings"
    assert place(pd.read_csv(folder / "muse.csv").timestamps.to_numpy(), 256).notes == ()
    streams, _ = pyxdf.load_xdf(folder / "unity-dsi7.xdf", dejitter_timestamps=False)
    assert place(max((s["time_stamps"] for s in streams), key=len), 300).notes == ()
    stamps = pd.read_csv(folder / "cyton-lossy.csv").Time.to_numpy() / 1000
    lossy = place(stamps, 250)
    assert lossy.lost.sum() > len(stamps)
    assert lossy.index[-1] / 250 == pytest.approx(stamps[-1] - stamps[0], abs=0.1)
