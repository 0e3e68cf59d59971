"""Keep tests and benchmarks off the network, the user's folders and the user's screen."""

import os
import subprocess
import uuid
from contextlib import contextmanager

LOOPBACK_ONLY = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {{127.0.0.1}}
ListenAddress = 127.0.0.1
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
[log]
level = -2
"""


def isolate(folder):
    """Set this process's environment, and so its children's. Call it before any use of LSL."""
    session = uuid.uuid4().hex
    # The file also binds code that uses pylsl without going through occipita.
    config = folder / "lsl_api.cfg"
    config.write_text(LOOPBACK_ONLY.format(session=session), encoding="utf-8")
    os.environ.update(
        LSLAPICFG=str(config),
        OCCIPITA_LSL_SESSION=session,
        OCCIPITA_HOME=str(folder / "home"),
        ORT_DISABLE_TELEMETRY="1",
        PYQTGRAPH_QT_LIB="PySide6",
    )


@contextmanager
def virtual_screen():
    """Run Xvfb, and give its value for DISPLAY."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    with subprocess.Popen(
        [*command, "-noreset"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            number = server.stdout.readline().strip()
            if not number:
                raise RuntimeError("Xvfb did not start.")
            yield f":{number}"
        finally:
            server.terminate()
