"""Gather a cohort from files, folders, public sets or the simulator, and make a source of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from occipita.calibration.network.cohort import PEOPLE, settings_for, simulated_people
from occipita.calibration.network.source import Source, pretrain, require_unused, save_source
from occipita.calibration.trisdann import PAPER
from occipita.core.errors import UserError
from occipita.decoder.signal import Trial
from occipita.evaluation.study.sources import SIMULATED, Cohort, Data, open_cohort
from occipita.paradigm import check_usable, load_paradigm
from occipita.system.progress import Progress, silent


def pretrain_to(
    folder: Path,
    data: Sequence[str],
    paradigm_name: str | None = None,
    *,
    network: str = "gafb-tcnn",
    people: int | None = None,
    steps: int | None = None,
    paper: bool = False,
    seed: int = 0,
    progress: Progress = silent,
    note: Callable[[str], None] = print,
) -> Source:
    """Pre-train on everyone in `data`, or on simulated people, and save the source in `folder`."""
    paradigm = load_paradigm(paradigm_name) if paradigm_name else None
    cohorts = []
    for name in dict.fromkeys(data):
        if name != SIMULATED:
            # The first cohort's paradigm serves for all.
            cohorts.append(open_cohort(Data(source=name, paradigm=paradigm, people=people)))
            paradigm = cohorts[0].paradigm
    paradigm = paradigm or load_paradigm()
    check_usable(paradigm)
    settings = PAPER if paper else settings_for(paradigm)
    settings = replace(
        settings, pretrain=replace(settings.pretrain, steps=steps or settings.pretrain.steps)
    )
    require_unused(folder)

    def everyone() -> Iterator[list[Trial]]:
        yield from _recorded(cohorts, progress, note)
        if not data or SIMULATED in data:
            yield from simulated_people(paradigm, people or PEOPLE, progress)

    source = pretrain(
        everyone(), paradigm, network=network, settings=settings, seed=seed, progress=progress
    )
    save_source(source, folder)
    return source


def _recorded(
    cohorts: Sequence[Cohort], progress: Progress, note: Callable[[str], None]
) -> Iterator[list[Trial]]:
    loads = [partial(cohort.load, name) for cohort in cohorts for name in cohort.names]
    for index, load in enumerate(loads):
        progress("Reading the recordings", index / len(loads))
        person = load()
        for text in person.notes:
            note(text)
        if not person.trials:
            raise UserError(
                f"The cues of {person.name} are too short to learn from. Leave them out."
            )
        yield person.trials
