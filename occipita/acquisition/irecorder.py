"""The iRecorder W32, through its maker's SDK, eConEXG."""

import importlib
import logging
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from pylsl import local_clock

from occipita.acquisition.amplifier import Chunk, NoStream, SeveralStreams, StreamDescription
from occipita.acquisition.labels import name_channels, recall_channels
from occipita.core.channels import find_channels, split_names
from occipita.core.errors import UserError
from occipita.system.lsl import configure

WIFI_NOTICE = (
    "Connecting moves this computer's Wi-Fi to the iRecorder's own network. Until you join your "
    "usual network again, it has no internet over Wi-Fi. Your saved networks are kept."
)
LOCATION = "On Windows 11 and macOS, allow this program to use Location."
MODEL = "W32"
INPUTS = 32
RATE_HZ = 500.0
TRIGGER = "Trigger Box"
COUNTER = 256  # its packet counter wraps here
SILENCE_S = 3.0
RETRY_S = 1.0
IMPEDANCE_S = 15.0
MAX_WAITING = 30_000  # chunks kept while nobody pulls

log = logging.getLogger(__name__)


def find_irecorders(wait_s: float = 5.0) -> list[str]:
    """The Wi-Fi names of the iRecorders in reach."""
    device = _new_device()
    try:
        # Given a duration, the SDK empties its list of finds before it returns it.
        device.find_devs()
        time.sleep(wait_s)
        return sorted(set(device.get_devs()))
    except Exception as error:  # the SDK raises nothing narrower
        raise UserError(f"Wi-Fi could not be searched ({error}). Turn it on. {LOCATION}") from None
    finally:
        device._iRecorder__interface.stop()


def connect_irecorder(
    name: str | None = None, channels: Sequence[str] | None = None, wait_s: float = 5.0
) -> IRecorderAmplifier:
    """Join the iRecorder with this Wi-Fi name, or else the only one. Show WIFI_NOTICE first.

    `channels` names all 32 inputs, renames some (`Oz=POz`, `32=POz`), or picks some.
    """
    if name is None:
        names = find_irecorders(wait_s)
        if not names:
            raise NoStream(f"No iRecorder was found. Switch it on, and bring it near. {LOCATION}")
        if len(names) > 1:
            message = f"Several iRecorders were found. Choose one by name: {', '.join(names)}."
            raise SeveralStreams(message, [_stream(name) for name in names])
        name = names[0]
    return IRecorderAmplifier(*_choose(_stream(name), split_names(channels or ())))


class IRecorderAmplifier:
    """Stamps samples as they arrive, counts lost packets, and reconnects from its own thread."""

    def __init__(self, stream: StreamDescription, inputs: Sequence[int]) -> None:
        configure()
        self.stream = stream
        self.trouble: str | None = None
        self._inputs = inputs
        self._chunks: queue.Queue[Chunk] = queue.Queue(MAX_WAITING)
        self._busy = threading.Lock()  # the SDK's changes of mode must not overlap
        self._closing = threading.Event()
        self._restarted = False
        self._open()
        self._thread = threading.Thread(target=self._watch, name="irecorder", daemon=True)
        self._thread.start()

    def pull(self, timeout_s: float) -> Chunk | None:
        """The oldest queued chunk, or None if none comes within `timeout_s`."""
        try:
            return self._chunks.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def discard(self) -> None:
        """Drop the chunks that are queued now."""
        for _ in range(self._chunks.qsize()):
            self._chunks.get_nowait()

    def impedance(self) -> dict[str, float]:
        """Takes about three seconds, in which there is no EEG. A saturated input is infinite."""
        ohms = None
        with self._busy, suppress(Exception):  # a lost link is reported below, and mended later
            self._device.start_acquisition_impedance()
            deadline = local_clock() + IMPEDANCE_S
            while (ohms := self._device.get_impedance()) is None and local_clock() < deadline:
                time.sleep(0.05)
            self._restarted = True
            self._start()
        if ohms is None:
            raise UserError("The iRecorder gave no impedances. Check its power, and try again.")
        return dict(zip(self.stream.channels, map(float, ohms), strict=False))

    def close(self) -> None:
        """Stop reconnecting, and then close the device."""
        self._closing.set()
        self._thread.join()
        with self._busy:
            self._device.close_dev()

    def _open(self) -> None:
        device = _new_device()
        device.update_channels(dict(zip(self._inputs, self.stream.channels, strict=False)))
        device.set_update_functions(self._arrive)
        self._device = device
        try:
            device.connect_device(self.stream.source_id)
            while device.get_dev_status() == "IDLE_START":  # or its thread may undo the start
                time.sleep(0.01)
            self._start()
        except Exception as error:
            raise UserError(
                f"Could not connect to {self.stream.source_id} ({' '.join(str(error).split())}). "
                "Check that it is on and that no other program uses it, or join its network in "
                "the system's Wi-Fi settings first."
            ) from None

    def _start(self) -> None:
        self._counter: int | None = None
        self._device.start_acquisition_data(with_q=False)
        self._heard = local_clock()

    def _arrive(self, samples: np.ndarray) -> None:
        """Called in the SDK's thread. It shows only that packets were lost, not how many."""
        self._heard = now = local_clock()
        counter = self._device._iRecorder__parser._Parser__last_num
        lost = np.zeros(len(samples), dtype=np.int64)
        if self._counter is not None:
            lost[0] = (counter - self._counter - len(samples)) % COUNTER
        self._counter = counter
        stamps = now - np.arange(len(samples))[::-1] / RATE_HZ
        restarted, self._restarted = self._restarted, False
        with suppress(queue.Full):
            self._chunks.put_nowait(Chunk(stamps, samples, lost=lost, restarted=restarted))

    def _watch(self) -> None:
        """The SDK's own reconnection never restarts the data, and its objects serve only once."""
        while not self._closing.wait(RETRY_S):
            with self._busy:
                if self._device.is_alive() and local_clock() - self._heard < SILENCE_S:
                    continue
                self._device.close_dev()
                self._restarted = True
                try:
                    self._open()
                except UserError as error:
                    log.warning("%s", error)


def _stream(name: str) -> StreamDescription:
    _sdk()
    labels = importlib.import_module("eConEXG.iRecorder.default_config").getChannels(INPUTS)
    return StreamDescription(
        name=f"iRe{MODEL}_{name[-2:]}",  # as on the maker's LSL stream, so that profiles suit both
        rate_hz=RATE_HZ,
        channels=(*(labels[index] for index in range(INPUTS)), TRIGGER),
        types=("EEG",) * INPUTS + (TRIGGER,),
        units=("microvolts",) * INPUTS + ("int",),
        source_id=name,
    )


def _choose(
    stream: StreamDescription, channels: Sequence[str]
) -> tuple[StreamDescription, list[int]]:
    """The stream under the user's names, and the inputs to read."""
    inputs = list(range(INPUTS))
    if len(channels) >= len(inputs) or any("=" in name for name in channels):
        numbered = {str(index + 1): stream.channels[index] for index in inputs}
        pairs = (name.partition("=") for name in channels)
        names = [
            numbered.get(old.strip(), old) + is_ + new if is_ else old for old, is_, new in pairs
        ]
        return name_channels(stream, names), inputs
    stream = recall_channels(stream)
    if not channels:
        return stream, inputs
    inputs = list(dict.fromkeys(find_channels(stream.channels[:-1], channels)))

    def pick(values: tuple[str, ...]) -> tuple[str, ...]:
        return values and (*(values[index] for index in inputs), values[-1])

    parts = ("channels", "types", "units", "own_labels")
    picked: dict[str, Any] = {part: pick(getattr(stream, part)) for part in parts}
    return replace(stream, **picked), inputs


def _sdk() -> Any:
    try:
        return importlib.import_module("eConEXG.iRecorder.device")
    except ImportError:
        raise _not_installed("eConEXG") from None


def _new_device() -> Any:
    try:
        device = _sdk().iRecorder(MODEL)
    except UserError:
        raise
    except ImportError as error:
        raise _not_installed(error.name) from None
    except FileNotFoundError:
        raise UserError("The iRecorder needs nmcli on Linux. Install NetworkManager.") from None
    except Exception as error:
        raise UserError(
            f"The iRecorder needs a working Wi-Fi adapter ({error}). {LOCATION}"
        ) from None
    _keep_wifi_profiles(device)
    _keep_off_the_console()
    _keep_nmcli_in_english()
    return device


def _keep_wifi_profiles(device: Any) -> None:
    """On Windows, the SDK answers a failed connection by deleting every saved network."""
    for held in vars(device._iRecorder__interface).values():
        if hasattr(held, "remove_all_network_profiles"):
            held.remove_all_network_profiles = lambda: None


def _keep_off_the_console() -> None:
    """The SDK prints as it goes, and standard output may be carrying commands."""
    for name, module in list(sys.modules.items()):
        if name.startswith("eConEXG.iRecorder."):
            vars(module)["print"] = lambda *words: log.debug("%s", " ".join(map(str, words)))
    _sdk().traceback = SimpleNamespace(print_exc=lambda: log.debug("In the SDK", exc_info=True))


def _keep_nmcli_in_english() -> None:
    """On Linux, the SDK knows that it has connected by the word "successfully"."""
    if linux := sys.modules.get("eConEXG.iRecorder.physical_interface.wifi_linux"):
        run = partial(subprocess.run, env=os.environ | {"LANGUAGE": "C"})
        vars(linux)["subprocess"] = SimpleNamespace(run=run)


def _not_installed(package: str | None) -> UserError:
    return UserError(f'The iRecorder needs {package}. Run: pip install "occipita[irecorder]"')
