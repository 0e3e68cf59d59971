"""Steer a pretend rover by gaze, and halt it whenever the decoder stops vouching for the gaze.

Start the decoder, then this:

    occipita live --paradigm arrows --repeat 0.25
    python examples/steer.py
"""

import sys

from occipita.api import ControlLost, listen

DIRECTIONS = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}


def drive(x: int, y: int) -> None:
    """Set the rover's velocity. Put your own motors here."""
    print(f"drive {x:+d} {y:+d}" if x or y else "halt", flush=True)


def main() -> int:
    commands = listen()
    print("connected", flush=True)
    try:
        for command in commands:
            if command.kind == "release":
                drive(0, 0)
            elif command.kind == "repeat":  # only a hold repeats, and only a hold is released
                drive(*DIRECTIONS.get(command.label, (0, 0)))
    except ControlLost as error:
        print(error, file=sys.stderr)
        return 1
    finally:
        drive(0, 0)
    return 0


if __name__ == "__main__":
    sys.exit(main())
