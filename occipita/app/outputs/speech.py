"""Speech, by the system's own synthesiser: eSpeak NG on Linux, `say` on macOS, SAPI on Windows."""

import logging
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

_SAPI = (
    "[Console]::InputEncoding = [Text.Encoding]::UTF8; Add-Type -AssemblyName System.Speech; "
    "(New-Object Speech.Synthesis.SpeechSynthesizer).Speak([Console]::In.ReadToEnd())"
)
# Each reads UTF-8 text from standard input, so that no phrase can be taken for an option.
SYNTHESISER = {
    "darwin": ("say",),
    "win32": ("powershell", "-NoProfile", "-NonInteractive", "-Command", _SAPI),
}.get(sys.platform, ("espeak-ng", "-b", "1", "--stdin"))
LONGEST_S = 120.0  # for one phrase, so that a stuck device does not silence the rest


class Voice:
    """Says phrases in turn, and never keeps its caller waiting."""

    def __init__(self, command: Sequence[str] = SYNTHESISER) -> None:
        self._command = command
        self._queue = ThreadPoolExecutor(1, "speech")
        self.available = shutil.which(command[0]) is not None

    def say(self, text: str) -> None:
        """Queue `text`. With no synthesiser, nothing happens."""
        if self.available:
            self._queue.submit(self._speak, text)

    def _speak(self, text: str) -> None:
        try:
            subprocess.run(
                self._command,
                input=text.encode(),
                capture_output=True,
                timeout=LONGEST_S,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            logging.getLogger(__name__).warning("A phrase could not be spoken: %s", error)
