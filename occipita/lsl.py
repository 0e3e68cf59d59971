"""Where LSL looks for streams: on this machine, unless the user asks for the lab's network.

The choice is kept in the environment, so that spawned processes inherit it.
"""

import os

import pylsl

NETWORK_VARIABLE = "OCCIPITA_LSL_NETWORK"
SESSION_VARIABLE = "OCCIPITA_LSL_SESSION"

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
    return os.environ.get(NETWORK_VARIABLE, "").strip().lower() in ("1", "true", "yes", "on")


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
