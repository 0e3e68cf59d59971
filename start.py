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
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
VERSION = (ROOT / ".python-version").read_text().strip()  # the latest that ONNX Runtime supports
APP_EXTRAS = "irecorder,keys"
# PsychoPy's metadata refuses this Python and pins packages that need a compiler. Its window needs
# none of them, and pyproject.toml names what it does need.
PSYCHOPY = ["--no-deps", "--ignore-requires-python", "psychopy-lib"]

# What Qt, PsychoPy and the alarm load, and the Debian package of each.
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
    "libportaudio.so.2": "libportaudio2",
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
PROGRAMS = {"espeak-ng": "espeak-ng"}
TEST_PROGRAMS = {"Xvfb": "xvfb", "xdotool": "xdotool", "openbox": "openbox"}


def main(arguments):
    tool = {"test": "pytest", "benchmark": "benchmarks"}.get(arguments[0] if arguments else None)
    if sys.platform == "linux":
        install_debian(missing_packages({**PROGRAMS, **TEST_PROGRAMS} if tool else PROGRAMS))
    if version_of([python_in(VENV)]) != VERSION or not any(VENV.glob("*/pip*")):
        make_environment()
    install_project("dev" if tool else APP_EXTRAS)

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
    """Make .venv afresh. One that is there is replaced only once a Python has been found."""
    make_venv(find_python() or fetch_python(), VENV)


def find_python():
    """The command of an installed Python of the right version, or None."""
    name = f"python{VERSION}"
    candidates = [[getattr(sys, "_base_executable", sys.executable)]]  # never the old .venv's own
    if WINDOWS:
        candidates.append(["py", f"-{VERSION}"])
    else:  # Homebrew's, python.org's and pyenv's are not always on the PATH
        tops = [Path("/opt/homebrew"), Path("/usr/local")]
        tops += Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/*")
        candidates += [[name], *([(top / "bin" / name).as_posix()] for top in tops)]
    return next((python for python in candidates if version_of(python) == VERSION), None)


def fetch_python():
    """Have uv download a Python into the user's own folders, and give its command."""
    say(f"occipita needs Python {VERSION}, so uv will fetch it.")
    with tempfile.TemporaryDirectory() as folder:
        make_venv([sys.executable], Path(folder))
        python = python_in(Path(folder))
        uv = [python, "-m", "uv", "python"]
        if succeeds([python, "-m", "pip", "install", "--quiet", "uv"]):
            succeeds([*uv, "install", "--no-bin", VERSION])
        found = output_of([*uv, "find", "--system", VERSION])
    if not found:
        sys.exit(f"No Python could be fetched. Install Python {VERSION}, and run this again.")
    return [found]


def version_of(python):
    return output_of([*python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"])


def make_venv(python, folder):
    if sys.platform == "linux" and not output_of([*python, "-m", "ensurepip", "--version"]):
        install_debian([f"python{version_of(python)}-venv"])
    say(f"Making a virtual environment in {folder}")
    if not succeeds([*python, "-m", "venv", "--clear", folder]):
        sys.exit(f"{folder} could not be made. Fix the error above, and run this again.")


def install_project(extras):
    """Install the project with `extras`, unless that was done here with these requirements."""
    inputs = [
        os.fsencode(ROOT),
        *((ROOT / n).read_bytes() for n in ("pyproject.toml", "constraints.txt")),
    ]
    stamp = VENV / f"installed-{extras}-{hashlib.sha256(b''.join(inputs)).hexdigest()[:16]}"
    if stamp.exists():
        return
    say("Installing Python packages. The first time, this takes a few minutes.")
    pip = [python_in(VENV), "-m", "pip", "install", "--disable-pip-version-check"]
    pip += ["--constraint", "constraints.txt", "--only-binary", ":all:", "--no-warn-conflicts"]
    if not (succeeds([*pip, "--editable", f".[{extras}]"]) and succeeds([*pip, *PSYCHOPY])):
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
