"""The sound that tells a carer that control has been lost."""

import atexit
import logging
import sys
import threading

RATE_HZ = 44_100


def sound_alarm() -> None:
    """Three falling pairs of tones, and the terminal's bell. Returns at once."""
    logging.getLogger(__name__).warning("Alarm")
    if sys.stderr and sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
    thread = threading.Thread(target=_play, name="alarm", daemon=True)
    thread.start()
    atexit.register(thread.join, 5.0)  # it sounds to its end, but a stuck device is not waited for


def _play() -> None:
    import numpy as np

    time_s = np.arange(RATE_HZ // 4) / RATE_HZ
    tones = [np.sin(2 * np.pi * hz * time_s) * np.hanning(len(time_s)) for hz in (880, 660) * 3]
    try:
        import sounddevice

        sounddevice.play(0.7 * np.concatenate(tones), RATE_HZ, blocking=True)
    except Exception as error:  # no PortAudio, or no loudspeaker
        logging.getLogger(__name__).warning("The alarm could not be played: %s", error)
