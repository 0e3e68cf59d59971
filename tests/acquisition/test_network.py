"""An amplifier on another machine: two network namespaces, joined only to each other."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from occipita.system.lsl import NETWORK_VARIABLE

APART_S = 30  # small enough that only LSL's own measurement can account for it
ISOLATE = ["unshare", "--user", "--map-root-user", "--net"]
OTHER_MACHINE = f"unshare --net --uts --time --monotonic {APART_S}"
WIRE = f"""
set -e
cable() {{ echo "ip link set lo up; ip addr add 192.0.2.$2/24 dev $1; ip link set $1 up;
    ip route add default dev $1"; }}
ip link add near type veth peer name far
{OTHER_MACHINE} sh -ec '
    until ip link show far >/dev/null 2>&1 && [ -e "$1/wired" ]; do sleep 0.05; done
    exec env {NETWORK_VARIABLE}=1 "$0" -m tests.acquisition.test_network amplifier' "$0" "$1" &
amplifier=$!
trap 'kill $amplifier' EXIT
while [ "$(readlink /proc/$amplifier/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
ip link set far netns $amplifier
sh -ec "$(cable near 1)"
nsenter --target $amplifier --net sh -ec "$(cable far 2)"
touch "$1/wired"
{NETWORK_VARIABLE}=1 "$0" -m tests.acquisition.test_network record "$1"
"$0" -m tests.acquisition.test_network list
"""


def test_another_machine_is_found_only_on_request_and_its_clock_is_corrected(tmp_path):
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("network namespaces need Linux's unshare, nsenter and ip")
    probe = f"ip link add near type veth peer name far && {OTHER_MACHINE} true"
    tried = subprocess.run([*ISOLATE, "sh", "-c", probe], capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"network namespaces cannot be made here: {tried.stderr.strip()}")
    run = subprocess.run(
        [*ISOLATE, "sh", "-c", WIRE, sys.executable, str(tmp_path)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {NETWORK_VARIABLE: ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    recorded, found_by_default = map(json.loads, run.stdout.splitlines())
    assert found_by_default == []
    assert recorded["address"] == "remote@amplifier-pc"
    assert recorded["in_order"]
    assert recorded["offset_s"] == pytest.approx(-APART_S, abs=0.1)
    assert abs(recorded["age_s"]) < APART_S / 2


def main(role, folder=None):
    import socket
    import time

    import numpy as np
    import pyxdf

    from occipita.acquisition.inlet import connect, find_streams
    from occipita.acquisition.live import Acquisition
    from occipita.paradigm import Paradigm
    from tests.acquisition.rig import Collector, Outlet

    if role == "amplifier":
        socket.sethostname("amplifier-pc")
        with Outlet("remote"):
            time.sleep(200)
    elif role == "list":
        print(json.dumps([stream.name for stream in find_streams()]))
    else:
        with Acquisition(connect(wait_s=60), Paradigm(), Path(folder) / "s.xdf") as live:
            got = Collector(live).until(lambda got: len(got.samples) > 250)
            age_s = live.age_s
        (eeg,), _ = pyxdf.load_xdf(live.path, [{"type": "EEG"}], synchronize_clocks=False)
        result = {
            "address": live.stream.address,
            "age_s": age_s,
            "offset_s": eeg["clock_values"][0],
        }
        print(json.dumps(result | {"in_order": bool((np.diff(got.samples[:, 0]) == 1).all())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
