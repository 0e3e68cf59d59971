"""A researcher's own decoder, in scikit-learn's style."""

import inspect
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.core.errors import UserError
from occipita.decoder.signal import RATE_HZ
from occipita.evaluation.baselines.windows import EARLIER, UNKNOWN, Windows
from occipita.paradigm import Paradigm

RULED_OUT = -30.0  # the log-score of a class that the estimator rules out, or never saw


class PluginError(UserError):
    """A fault in the researcher's own code. It stops the study, so that they can fix it."""


def find_factory(name: str) -> Callable[..., Any]:
    """What `file.py:Name` or `package.module:Name` names."""
    where, _, attribute = name.rpartition(":")
    try:
        if where.endswith(".py"):
            return runpy.run_path(where)[attribute]
        return pkgutil.resolve_name(name)
    except (OSError, ImportError, SyntaxError, AttributeError, KeyError, ValueError) as error:
        raise UserError(
            f"The decoder {name} could not be loaded ({type(error).__name__}: {error}). "
            "Name it as file.py:Name or package.module:Name."
        ) from error


def source_of(name: str) -> list[str]:
    """The plug-in's name and its file's digest, so that an edit invalidates cached results."""
    where = name.rpartition(":")[0]
    path = where if where.endswith(".py") else getattr(sys.modules.get(where), "__file__", None)
    return [name, sha256(Path(path).read_bytes()).hexdigest() if path else ""]


class Plugin:
    """An estimator with `fit(X, y)`, and `predict_proba`, `decision_function` or `predict`.

    X is (windows, channels, samples), and y indexes `Paradigm.classes`. The factory is given `hz`,
    `rate_hz` and `random_state`, and each method `start_s` and `earlier`, if it has a parameter of
    that name. `earlier` holds the samples before each window, so that its filters can settle.
    """

    def __init__(
        self, name: str, windows: Windows, labels: Ints, paradigm: Paradigm, seed: int
    ) -> None:
        factory = find_factory(name)
        self._estimator = _call(factory, hz=paradigm.hz, rate_hz=RATE_HZ, random_state=seed)
        answers = ("predict_proba", "decision_function", "predict")
        if not hasattr(self._estimator, "fit") or not any(
            hasattr(self._estimator, a) for a in answers
        ):
            raise PluginError(f"The plug-in {name} needs `fit`, and one of {', '.join(answers)}.")
        _call(self._estimator.fit, windows.eeg.copy(), labels, **_context(windows))
        self._seen = np.asarray(getattr(self._estimator, "classes_", np.unique(labels)))
        self._classes = len(paradigm.classes)

    def scores(self, windows: Windows) -> Floats:
        """Log-scores (n, classes). Raises PluginError if the estimator's are not usable."""

        def ask(method: str) -> Floats:
            answer = getattr(self._estimator, method)
            return np.asarray(_call(answer, windows.eeg.copy(), **_context(windows)))

        if hasattr(self._estimator, "predict_proba"):
            seen = np.log(np.maximum(ask("predict_proba"), np.exp(RULED_OUT)))
        elif hasattr(self._estimator, "decision_function"):
            seen = ask("decision_function")
            seen = np.outer(seen, [-0.5, 0.5]) if seen.ndim == 1 else seen
        else:
            seen = np.equal.outer(ask("predict"), self._seen).astype(float)
        if seen.shape != (len(windows), len(self._seen)) or not np.isfinite(seen).all():
            raise PluginError(
                f"A plug-in must give a finite score for each of {len(windows)} windows and "
                f"{len(self._seen)} classes. It gave NaN, infinity or the shape {seen.shape}."
            )
        scores = np.repeat(seen.min(axis=1, keepdims=True) + RULED_OUT, self._classes, axis=1)
        scores[:, self._seen] = seen
        return scores


def _context(windows: Windows) -> dict[str, Floats]:
    """What a method may ask for besides the windows."""
    silence = np.zeros((*windows.eeg.shape[:2], EARLIER), windows.eeg.dtype)
    return {
        "start_s": np.where(windows.start == UNKNOWN, np.nan, windows.start / RATE_HZ),
        "earlier": silence if windows.earlier is None else windows.earlier.copy(),
    }


def _call(function: Callable[..., Any], *arguments: Any, **offered: Any) -> Any:
    wanted = inspect.signature(function).parameters
    try:
        return function(*arguments, **{key: offered[key] for key in offered if key in wanted})
    except Exception as error:
        frames = traceback.format_tb(error.__traceback__)[1:2]
        raise PluginError(
            f"A plug-in failed with {type(error).__name__}: {error}\n{''.join(frames)}"
            "Mend it and run the study again. The other decoders' folds are kept."
        ) from error
