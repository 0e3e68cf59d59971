"""Where LSL looks for streams: on this machine, unless the user asks for the lab's network.

The choice is kept in the environment, so that spawned processes inherit it.
"""

import ctypes
import os
import re
import socket
from collections.abc import Iterable

import pylsl
from pylsl.lib import lib

NETWORK_VARIABLE = "OCCIPITA_LSL_NETWORK"
SESSION_VARIABLE = "OCCIPITA_LSL_SESSION"
LOOPBACK = "127.0.0.1"
ANSWER_S = 1.0

# Only one process hears a query sent to 127.0.0.1. The others are asked port by port after
# MulticastMinRTT, so with its default a search of under half a second misses them.
_THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
[tuning]
MulticastMinRTT = 0.05
"""


def reach_network() -> None:
    """Search the lab's network too, here and in processes spawned later. Call before any LSL."""
    os.environ[NETWORK_VARIABLE] = "1"


def searches_network() -> bool:
    """Whether the user has asked for streams beyond this machine."""
    return os.environ.get(NETWORK_VARIABLE, "").strip().lower() in ("1", "true", "yes", "on")


def local_only(found: Iterable[pylsl.StreamInfo]) -> list[pylsl.StreamInfo]:
    """Those results of a search that are on this machine, each tied to the loopback address.

    liblsl takes replies from any address, even where it never asked, and does not say from which.
    A host name is only a stream's own word. So each stream is asked for again, over loopback.
    """
    answers = ((info, _ask_over_loopback(info)) for info in found)
    return [own for info, own in answers if own is not None and own.uid() == info.uid()]


def in_scope(found: Iterable[pylsl.StreamInfo]) -> list[pylsl.StreamInfo]:
    """The results of a search that may be used: this machine's, unless the network was chosen."""
    return list(found) if searches_network() else local_only(found)


def _ask_over_loopback(info: pylsl.StreamInfo) -> pylsl.StreamInfo | None:
    """The stream, if any, that this machine serves on the port that `info` names."""
    if not (port := re.search(r"<v4data_port>([1-9]\d{0,4})<", info.as_xml())):
        return None
    try:
        with socket.create_connection((LOOPBACK, int(port[1])), ANSWER_S) as link:
            link.sendall(b"LSL:shortinfo\r\n\r\n")
            with link.makefile("rb") as reader:
                xml = reader.read(2**16)
    except OSError, OverflowError:
        return None
    address = f"<v4address>{LOOPBACK}</v4address>".encode()
    xml, count = re.subn(rb"<v4address ?/>|<v4address>[^<]*</v4address>", address, xml)
    if not count:
        return None
    from_xml = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("lsl_streaminfo_from_xml", lib))
    handle = from_xml(xml)  # which pylsl does not wrap
    return pylsl.StreamInfo(handle=handle) if handle else None


def configure() -> None:
    """Call before any other LSL call in each process: liblsl reads its settings only once.

    On the network, liblsl's own defaults and the lab's lsl_api.cfg apply.
    """
    session = os.environ.get(SESSION_VARIABLE)
    if searches_network() and not session:
        return
    scope = "" if searches_network() else _THIS_MACHINE
    pylsl.set_config_content(
        f"{scope}[log]\nlevel = -3\n[lab]\nSessionID = {session or 'default'}\n"
    )
