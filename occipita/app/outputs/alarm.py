"""The sound that tells a carer that control has been lost."""

import atexit
import logging
import sys
import threading
from functools import cache

import numpy as np

from occipita.arrays import Floats

RATE_HZ = 44_100

_sounding = threading.Lock()
# At exit it sounds to its end, but a stuck device is not waited for.
atexit.register(_sounding.acquire, timeout=5.0)


def sound_alarm() -> None:
    """Three falling pairs of tones, unless they are sounding, and the bell. Returns at once."""
    logging.getLogger(__name__).warning("Alarm")
    if sys.stderr and sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
    if _sounding.acquire(blocking=False):
        threading.Thread(target=_play, name="alarm", daemon=True).start()


def _play() -> None:
    try:
        import sounddevice

        sounddevice.play(_tones(), RATE_HZ, blocking=True)
    except Exception as error:  # no PortAudio, or no loudspeaker
        logging.getLogger(__name__).warning("The alarm could not be played: %s", error)
    finally:
        _sounding.release()


@cache  # each new thread may get a heap of its own, and the memory spent there is not given back
def _tones() -> Floats:
    time_s = np.arange(RATE_HZ // 4) / RATE_HZ
    tones = [np.sin(2 * np.pi * hz * time_s) * np.hanning(len(time_s)) for hz in (880, 660) * 3]
    return 0.7 * np.concatenate(tones)
