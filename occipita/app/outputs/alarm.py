"""The sounds that fetch a carer: one for a call for help, and another for lost control."""

import atexit
import logging
import queue
import sys
import threading
from functools import cache
from typing import Any, Literal

import numpy as np

from occipita.core.arrays import Floats

RATE_HZ = 44_100
ALARM_PERIOD_S = 4.0  # of one that repeats
DEVICE_TIMEOUT_S = 5.0  # for a stuck device

Sound = Literal["fault", "help"]
# Each tone's length in seconds, and the pitches: slow falling pairs, against quick rising runs.
TUNES: dict[Sound, tuple[float, tuple[int, ...]]] = {
    "fault": (0.25, (880, 660) * 3),
    "help": (0.125, (1047, 1319, 1568, 2093) * 4),
}

_device = threading.Lock()
_due = {sound: threading.Lock() for sound in TUNES}  # held until that sound has been played


def sound_alarm(sound: Sound = "fault") -> None:
    """Play its tones, unless they are sounding, and the terminal's bell. Returns at once."""
    logging.getLogger(__name__).warning("Alarm: %s", sound)
    if sys.stderr and sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
    if _due[sound].acquire(blocking=False):
        threading.Thread(target=_ring, args=(sound,), name="alarm", daemon=True).start()


def sound_problem() -> str | None:
    """Why a call for help would be silent, found by playing a moment of silence. None if not."""
    answers: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
    silence = np.zeros(RATE_HZ // 50)
    threading.Thread(target=lambda: answers.put(_play(silence)), daemon=True).start()
    try:
        error = answers.get(timeout=DEVICE_TIMEOUT_S)
    except queue.Empty:
        error = TimeoutError("the audio device does not answer")
    if error is None:
        return None
    logging.getLogger(__name__).warning("There is no sound: %s", error)
    no_library = isinstance(error, OSError) and "PortAudio" in str(error)
    remedy = "Install PortAudio (libportaudio2)" if no_library else "Connect a loudspeaker"
    return (
        "This computer cannot make a sound, so a call for help would be silent: it would only "
        f"show on the screens. {remedy}, or stay in sight of a screen."
    )


def _ring(sound: Sound) -> None:
    if error := _play(_tones(sound), look_again=sound == "help"):
        logging.getLogger(__name__).warning("The alarm could not be played: %s", error)
    _due[sound].release()


def _play(samples: Floats, look_again: bool = True) -> Exception | None:
    """Play to the end, or give the reason: no PortAudio, or no loudspeaker."""
    with _device:
        try:
            sounddevice = _sounddevice()
            try:
                sounddevice.play(samples, RATE_HZ, blocking=True)
            except sounddevice.PortAudioError:
                if not look_again:
                    raise
                # PortAudio lists devices only as it starts, so it misses one plugged in since.
                sounddevice._terminate()
                sounddevice._initialize()
                sounddevice.play(samples, RATE_HZ, blocking=True)
        except Exception as error:
            return error
    return None


@cache
def _sounddevice() -> Any:
    import sounddevice

    atexit.register(_finish)  # again, so as to run before its handler shuts PortAudio down
    return sounddevice


@atexit.register
def _finish() -> None:
    """At exit, let each sound play to its end."""
    for lock in _due.values():
        if lock.acquire(timeout=DEVICE_TIMEOUT_S):
            lock.release()


@cache  # each new thread may get a heap of its own, and the memory spent there is not given back
def _tones(sound: Sound) -> Floats:
    tone_s, pitches_hz = TUNES[sound]
    time_s = np.arange(round(RATE_HZ * tone_s)) / RATE_HZ
    tones = [np.sin(2 * np.pi * hz * time_s) * np.hanning(len(time_s)) for hz in pitches_hz]
    return 0.7 * np.concatenate(tones)
