#!/usr/bin/env python3
"""Set up whatever is missing, then run occipita.

    python3 start.py             the desktop app
    python3 start.py demo        any occipita command, with its options
    python3 start.py test        the tests; further arguments go to pytest
    python3 start.py benchmark   the benchmarks

On Windows, type `py` for `python3`. Python packages go into .venv, beside this file.
"""

# This file runs before anything is installed, on whatever Python 3 the machine has.

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
# ONNX Runtime needs 3.11. PsychoPy stops at 3.12, and its pywinhook has no wheel after 3.11.
SUPPORTED = ("3.11",) if WINDOWS else ("3.12", "3.11")

# What Qt, its speech, PsychoPy and the alarm load, and the Debian package of each.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libGLU.so.1": "libglu1-mesa",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libXinerama.so.1": "libxinerama1",
    "libXrandr.so.2": "libxrandr2",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libportaudio.so.2": "libportaudio2",
    "libpulse.so.0": "libpulse0",
    "libspeechd.so.2": "libspeechd2",
    "libva-drm.so.2": "libva-drm2",
    "libva.so.2": "libva2",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
TEST_PROGRAMS = {"Xvfb": "xvfb", "xdotool": "xdotool", "openbox": "openbox"}


def main(arguments):
    tool = {"test": "pytest", "benchmark": "benchmarks"}.get(arguments[0] if arguments else None)
    if sys.platform == "linux":
        install_debian(missing_packages(TEST_PROGRAMS if tool else {}))
    if not python_in(VENV).exists() or not any(VENV.glob("*/pip*")):
        make_environment()
    install_project("dev" if tool else "irecorder")

    if tool:
        os.chdir(ROOT)
        command = [str(python_in(VENV)), "-m", tool, *arguments[1:]]
    else:  # -P: a file in the user's folder must not stand in for a module
        command = [str(python_in(VENV)), "-P", "-m", "occipita", *arguments]
    if not WINDOWS:
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is the program's: it saves, then ends
    return subprocess.call(command)


def python_in(environment):
    return environment / ("Scripts/python.exe" if WINDOWS else "bin/python")


def missing_packages(programs):
    present = output_of([shutil.which("ldconfig") or "/sbin/ldconfig", "-p"]).split()
    return [package for library, package in LIBRARIES.items() if library not in present] + [
        package for program, package in programs.items() if not shutil.which(program)
    ]


def install_debian(packages):
    """A failure is not the end: what opens no window needs none of the libraries."""
    if not packages:
        return
    names = " ".join(packages)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if all(shutil.which(program) for program in [*sudo, "apt-get"]):
        say(f"Installing system packages: {names}")
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        succeeds([*apt, "update"])
        if succeeds([*apt, "install", "-y", "--no-install-recommends", *packages]):
            return
    say(f"Ask an administrator to install these Debian packages, or their equivalents: {names}")


def make_environment():
    python = find_python()
    if python:
        make_venv(python, VENV)
        return
    say(f"PsychoPy needs Python {' or '.join(SUPPORTED)}, so uv will fetch one.")
    helper = ROOT / ".venv-uv"
    make_venv([sys.executable], helper)
    uv = [python_in(helper), "-m", "uv"]
    if not (
        succeeds([python_in(helper), "-m", "pip", "install", "--quiet", "uv"])
        and succeeds([*uv, "venv", "--seed", "--allow-existing", "--python", SUPPORTED[0], VENV])
    ):
        sys.exit(f"No Python could be fetched. Install Python {SUPPORTED[0]}, and run this again.")


def find_python():
    """The command of a supported Python, or None."""
    candidates = [[sys.executable]]
    for version in SUPPORTED:
        candidates.append(["py", f"-{version}"] if WINDOWS else [f"python{version}"])
        if sys.platform == "darwin":  # Homebrew's and python.org's are not always on the PATH
            candidates += [
                [f"{top}/bin/python{version}"] for top in ("/opt/homebrew", "/usr/local")
            ]
    return next((python for python in candidates if version_of(python) in SUPPORTED), None)


def version_of(python):
    return output_of([*python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"])


def make_venv(python, folder):
    if sys.platform == "linux" and not output_of([*python, "-m", "ensurepip", "--version"]):
        install_debian([f"python{version_of(python)}-venv"])
    say(f"Making a virtual environment in {folder}")
    if not succeeds([*python, "-m", "venv", folder]):
        sys.exit(f"{folder} could not be made. Fix the error above, and run this again.")


def install_project(extra):
    """Install the project with `extra`, unless that was done here with these requirements."""
    inputs = [
        os.fsencode(ROOT),
        *((ROOT / n).read_bytes() for n in ("pyproject.toml", "constraints.txt")),
    ]
    stamp = VENV / f"installed-{extra}-{hashlib.sha256(b''.join(inputs)).hexdigest()[:16]}"
    if stamp.exists():
        return
    if version_of([python_in(VENV)]) not in SUPPORTED:
        sys.exit(f"{VENV} has a Python that PsychoPy does not support. Delete it, and try again.")
    say("Installing Python packages. The first time, this takes a few minutes.")
    pip = [python_in(VENV), "-m", "pip", "install", "--disable-pip-version-check"]
    if not succeeds([*pip, "--constraint", "constraints.txt", "--editable", f".[{extra}]"]):
        sys.exit("The packages could not be installed. Fix the error above, and run this again.")
    for earlier in VENV.glob("installed-*"):
        if not earlier.name.endswith(stamp.name[-16:]):
            earlier.unlink()
    stamp.touch()


def succeeds(command):
    """Run a step of the set-up. Standard output is kept for the program's own."""
    return subprocess.call([str(word) for word in command], cwd=ROOT, stdout=2) == 0


def output_of(command):
    """What a command prints, or nothing if it is missing or fails."""
    try:
        done = subprocess.run([str(word) for word in command], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def say(text):
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
