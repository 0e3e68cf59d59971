"""A source for someone with no cohort: simulated people, shipped or trained on first use."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from occipita import models
from occipita.calibration.network.source import (
    FILE,
    Source,
    SourceKey,
    key_of,
    load_source,
    pretrain,
    save_source,
)
from occipita.calibration.trials import trials_of
from occipita.calibration.trisdann import PRODUCT, TrainingSettings, TrainingStage
from occipita.core.errors import UserError
from occipita.decoder.signal import Trial
from occipita.paradigm import Calibration, Paradigm, Stimulus, Target
from occipita.simulation.participant import Responder
from occipita.simulation.sessions import simulate_calibration
from occipita.system.folders import cache_folder
from occipita.system.progress import Progress, silent

SHIPPED = Path(models.__file__).parent / "source"
PEOPLE = 48
FIRST_SEED = 1_000_000  # far from the seeds that a demo or a test would pick
RESPONDERS: tuple[Responder, ...] = ("weak", "typical", "weak")  # weak responses are the hard case
FLICKER_S = 80.0  # of each person, over all classes


def simulated_people(
    paradigm: Paradigm, count: int = PEOPLE, progress: Progress = silent
) -> Iterator[list[Trial]]:
    """Each person's calibration trials, whose length does not depend on the paradigm's."""
    per_class_s = max(FLICKER_S / len(paradigm.classes), paradigm.window_s + 1.5)
    trials = max(round(per_class_s / (paradigm.window_s + 3.6)), 1)
    timing = Calibration(
        trials_per_class=trials, flicker_s=per_class_s / trials, cue_s=0.5, rest_s=0
    )
    paradigm = paradigm.model_copy(update={"calibration": timing})
    for index in range(count):
        responder = RESPONDERS[index % len(RESPONDERS)]
        yield trials_of(simulate_calibration(paradigm, FIRST_SEED + index, responder), paradigm)
        progress("Simulating a cohort", (index + 1) / count)


def settings_for(paradigm: Paradigm) -> TrainingSettings:
    """The product's settings. A longer window costs more and is easier, so it takes fewer steps."""
    share = min(Paradigm().window_s / paradigm.window_s, 1)

    def shortened(stage: TrainingStage) -> TrainingStage:
        return replace(stage, steps=round(stage.steps * share))

    return replace(
        PRODUCT,
        pretrain=shortened(PRODUCT.pretrain),
        align=shortened(PRODUCT.align),
        fine_tune=shortened(PRODUCT.fine_tune),
    )


def source_for(
    paradigm: Paradigm, network: str = "gafb-tcnn", progress: Progress = silent
) -> Source:
    """The shipped source if it fits, else the cached one, else one trained now and cached."""
    key = key_of(paradigm, network)
    if shipped := _stored(SHIPPED, key):
        return shipped
    digest = hashlib.sha256(key.model_dump_json().encode()).hexdigest()[:16]
    folder = cache_folder() / "sources" / digest
    with _locked(folder, progress):
        if cached := _stored(folder, key):
            return cached
        plain = _paradigm_of(key, paradigm.window_s)
        people = simulated_people(plain, PEOPLE, progress)
        source = pretrain(
            people, plain, network=network, settings=settings_for(plain), progress=progress
        )
        # A cache that cannot be written must not cost anyone their calibration.
        with contextlib.suppress(OSError, UserError):
            (folder / FILE).unlink(missing_ok=True)
            save_source(source, folder)
        return source


def _paradigm_of(key: SourceKey, window_s: float) -> Paradigm:
    """A paradigm that depends on the key alone, so that a cached source is the same for all."""
    electrodes = Paradigm().channels
    if key.channels != PRODUCT.components:
        electrodes = electrodes[: key.channels]
    targets = tuple(Target(label=f"target {n}", hz=hz) for n, hz in enumerate(key.hz))
    stimulus = Stimulus(allow_harmonics=True)
    return Paradigm(channels=electrodes, window_s=window_s, stimulus=stimulus, targets=targets)


def _stored(folder: Path, key: SourceKey) -> Source | None:
    with contextlib.suppress(UserError, OSError):
        if (source := load_source(folder)).key == key:
            return source
    return None


@contextlib.contextmanager
def _locked(folder: Path, progress: Progress) -> Iterator[None]:
    """Wait while another process trains this source. The system frees a dead one's lock."""
    lock = FileLock(folder.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            progress("Waiting for a source model that another run is training", 0)
        except OSError:
            break
    try:
        yield
    finally:
        lock.release()
