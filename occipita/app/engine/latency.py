"""The time from a batch's arrival to its commands' dispatch, in bounded memory."""

from collections import Counter, deque

import numpy as np

RECENT_STEPS = 1500


class LatencyStats:
    """The 99th percentiles are None until there is a delay."""

    def __init__(self) -> None:
        self._recent_ms: deque[float] = deque(maxlen=RECENT_STEPS)
        self._counts: Counter[float] = Counter()  # by the delay in ms, to three figures

    def add(self, delay_s: float) -> None:
        """Count one batch's latency, in seconds."""
        self._recent_ms.append(1000 * delay_s)
        self._counts[float(f"{1000 * delay_s:.3g}")] += 1

    @property
    def recent_p99_ms(self) -> float | None:
        """The 99th percentile of the last `RECENT_STEPS` latencies."""
        return float(np.percentile(self._recent_ms, 99)) if self._recent_ms else None

    @property
    def p99_ms(self) -> float | None:
        """The 99th percentile of the whole session, to three figures."""
        if not self._counts:
            return None
        delays_ms, counts = zip(*self._counts.items(), strict=True)
        return float(np.percentile(delays_ms, 99, weights=counts, method="inverted_cdf"))
