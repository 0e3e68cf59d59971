"""The order of cued trials."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from occipita.paradigm import Paradigm


def calibration_order(paradigm: Paradigm, seed: int | None, done: Sequence[str] = ()) -> list[str]:
    """The class of each trial still to run, after the trials `done`.

    A random order goes in rounds with one trial a class, so that drift and fatigue fall on all
    classes alike. A blocked order has one class a block, with the blocks shuffled.
    """
    plan = paradigm.calibration
    classes = paradigm.classes if plan.idle else paradigm.labels
    had = Counter(done)
    random = np.random.default_rng(seed)
    if plan.order == "blocked":
        blocks = [classes[index] for index in random.permutation(len(classes))]
        blocks.sort(key=lambda label: not had[label])  # an interrupted block goes first
        return [label for label in blocks for _ in range(plan.trials_per_class - had[label])]
    return in_rounds(
        [[label for label in classes if had[label] <= n] for n in range(plan.trials_per_class)],
        random,
    )


def in_rounds(rounds: Sequence[Sequence[str]], random: np.random.Generator) -> list[str]:
    """Shuffle each round, so that no class comes twice running where that can be helped."""
    order: list[str] = []
    for labels in rounds:
        shuffled = [labels[index] for index in random.permutation(len(labels)).tolist()]
        order += shuffled[::-1] if order[-1:] == shuffled[:1] else shuffled
    return order
