"""Where electrodes lie on a round head, and how a source spreads over them."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.channels import normalise

# The rows of the 10-10 system, counted forwards from Cz.
ROWS = {"fp": 4, "af": 3, "f": 2, "fc": 1, "ft": 1, "c": 0, "t": 0, "cp": -1, "tp": -1}
ROWS |= {"p": -2, "po": -3, "o": -4, "i": -5, "cb": -5}


def place(label: str) -> Floats:
    """An electrode's unit vector (right, front, up). An unknown one lies at the back."""
    name = normalise(label)
    match = re.fullmatch(r"([a-z]+?)(z|10|[1-9])", name)
    if not match or match[1] not in ROWS:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        return _unit(np.array([rng.uniform(-0.5, 0.5), -1.0, rng.uniform(0, 0.5)]))
    row, number = ROWS[match[1]], 0 if match[2] == "z" else int(match[2])
    tilt, turn = np.radians(22.5 * row), np.radians(18.0 * np.clip(row, -4, 4))
    middle = np.array([0.0, np.sin(tilt), np.cos(tilt)])
    edge = np.array([(-1) ** number * np.cos(turn), np.sin(turn), min(middle[2], 0.0)])
    share = (number + 1) // 2 / (4 if abs(row) < 4 else 1)
    return _unit(middle + share * (edge - middle))


def places(labels: Sequence[str]) -> Floats:
    """The unit vectors (electrodes, 3) of electrodes, from their labels."""
    return np.array([place(label) for label in labels])


def patch(electrodes: Floats, centre: Floats, width: float) -> Floats:
    """The gain (electrodes,) of a radial source: 1 above it, and falling over `width` radians."""
    return 1 / (1 + np.sum((electrodes - _unit(centre)) ** 2, axis=1) / width**2) ** 1.5


def dipole(electrodes: Floats, under: str, scatter: float, rng: np.random.Generator) -> Floats:
    """The gain (electrodes,) of a tilted source somewhere near the electrode `under`."""
    centre = _unit(place(under) + scatter * rng.standard_normal(3))
    width, tilt = rng.uniform(0.55, 0.85), 0.45 * rng.standard_normal(3)
    return patch(electrodes, centre, width) * (1 + (electrodes - centre) @ tilt / width)


def mixing(electrodes: Floats, reach: float) -> Floats:
    """A full-rank (electrodes, electrodes) mix that correlates noise over `reach` radians."""
    distance = np.linalg.norm(electrodes[:, None] - electrodes, axis=2)
    correlation = np.exp(-((distance / reach) ** 1.5)) + 1e-3 * np.eye(len(electrodes))
    return np.linalg.cholesky(correlation).T


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
