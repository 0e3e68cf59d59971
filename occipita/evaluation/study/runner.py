"""Plan a study's folds, run those that the cache lacks, and gather every result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from occipita.core.errors import UserError
from occipita.decoder.signal import RATE_HZ, STEP_S, Signal, Trial
from occipita.evaluation.baselines.plugin import find_factory, source_of
from occipita.evaluation.study.cache import Cache, code_digest, digest
from occipita.evaluation.study.folds import Fold, folds_of, with_all_own
from occipita.evaluation.study.names import ALL_OWN, DecoderSpec
from occipita.evaluation.study.sources import Cohort, StudyPerson, open_cohort
from occipita.evaluation.study.spec import Experiment, Study
from occipita.evaluation.study.task import Task
from occipita.evaluation.study.work import Result, Work, pretrain
from occipita.evaluation.study.workers import in_parallel, workers
from occipita.paradigm import Paradigm, check_usable
from occipita.system.folders import cache_folder
from occipita.system.progress import Progress, silent


@dataclass(frozen=True)
class Cell:
    """One decoder on one fold of one person."""

    experiment: Experiment
    person: StudyPerson
    decoder: DecoderSpec
    task: Task
    fold: Fold
    embed: bool
    key: str  # of its result in the cache
    shared_key: str  # equal for the cells that share their training
    source_key: str | None  # of the weights that it starts from

    @property
    def calibration_s(self) -> float:
        """How long the trials that it may learn from lasted."""
        # The product's input filter is fitted to the person, even where the network is not.
        if self.decoder.strategy == "source-only" and self.task.training.recipe == "paper":
            return 0.0
        trials = [self.person.trials[row] for row in self.fold.train + self.fold.validate]
        return sum(len(trial.signal) - trial.lead for trial in trials) / RATE_HZ


@dataclass(frozen=True)
class StudyOutcome:
    """Every planned fold's result, with the people and the paradigm that it came from."""

    study: Study
    paradigm: Paradigm
    people: list[StudyPerson]
    results: list[tuple[Cell, Result]]
    computed: int  # results that were not in the cache
    cpu_s: float  # that all the results took, whenever they were computed


def run_study(
    study: Study,
    *,
    jobs: int | None = None,
    dask: str | None = None,
    cache: Path | None = None,
    progress: Progress = silent,
) -> StudyOutcome:
    """Run every fold, here or on the Dask scheduler at `dask`.

    Each fold is cached as it ends, so a stopped run resumes.
    """
    for plugin in study.plugins.values():
        find_factory(plugin)
    store = Cache(cache or cache_folder() / "studies")
    cohort = open_cohort(study.data)
    check_usable(cohort.paradigm, "The study's paradigm")
    people: list[StudyPerson] = []
    with workers(jobs, dask):
        for name in cohort.names:
            progress("Reading people", len(people) / len(cohort.names))
            people.append(_compact(cohort.load(name), study))
        cells = list(_plan(study, cohort, people))
        missing = {cell.key: cell for cell in cells if not _finished(store.result(cell.key))}
        _pretrain(missing.values(), people, store, partial(progress, "Training on other people"))
        _run_folds(missing.values(), people, store, partial(progress, "Running folds"))
    results = [(cell, store.result(cell.key) or {}) for cell in cells]
    keys = {key for cell in cells for key in (cell.key, cell.source_key) if key}
    cpu_s = sum((store.result(key) or {}).get("cpu_s", 0) for key in keys)
    computed = sum(_finished(store.result(key)) for key in missing)
    return StudyOutcome(study, cohort.paradigm, people, results, computed, cpu_s)


def _finished(result: Result | None) -> bool:
    """A skipped fold is tried again, since its cause may have been the machine's."""
    return result is not None and "skipped" not in result


def _plan(study: Study, cohort: Cohort, people: Sequence[StudyPerson]) -> Iterator[Cell]:
    fingerprints = {person.name: cohort.fingerprint(person.name) for person in people}
    plugins = {name: source_of(plugin) for name, plugin in study.plugins.items()}
    for experiment, person in product(study.experiments, people):
        folds = folds_of(person, experiment, study.seed)
        others = [mark for name, mark in fingerprints.items() if name != person.name]
        seed = int(digest(study.seed, person.name)[:7], 16)
        for window_s, name in product(experiment.windows_s, experiment.decoders):
            decoder, task = (
                DecoderSpec.named(name),
                _task(study, experiment, cohort, window_s, seed),
            )
            _check(decoder, task, person, others)
            setting = [code_digest(), task.paradigm, task.onset_only, seed]
            training = [task.training.recipe, task.training.dropout]
            source_key = None
            if decoder.pretrained:
                stage = task.training.stage(decoder.source_stage)
                source_key = digest(setting, training, others, decoder.pretrained, stage)
            own = folds
            if decoder.strategy == ALL_OWN:
                count = experiment.all_own_folds
                own = [part for fold in folds for part in with_all_own(person, fold, count, seed)]
            for fold in own:
                embed = decoder.strategy == "tris-dann" and person is people[0] and fold is own[0]
                trials = [fingerprints[person.name], fold.train, fold.validate, fold.test]
                shared = [setting, trials, source_key, task.every, task.budget_per_min]
                stages = [task.training.stage(stage) for stage in decoder.stages]
                particular = [training if stages else None, stages, task.sub_bands, embed]
                key = digest(shared, name, particular, plugins.get(decoder.method))
                shared_key = digest(shared, decoder.family, task.training, task.sub_bands)
                yield Cell(
                    experiment, person, decoder, task, fold, embed, key, shared_key, source_key
                )


def _task(study: Study, experiment: Experiment, cohort: Cohort, window_s: float, seed: int) -> Task:
    return Task(
        cohort.paradigm.model_copy(update={"window_s": window_s}),
        experiment.training,
        experiment.train_on == "onset",
        seed,
        round(experiment.step_s / STEP_S),
        experiment.sub_bands,
        experiment.budget_per_min,
        study.plugins,
    )


def _check(decoder: DecoderSpec, task: Task, person: StudyPerson, others: Sequence[object]) -> None:
    if decoder.pretrained and not others:
        raise UserError(f"{decoder.name} learns from other people first. Give at least two.")
    extended = task.samples * (decoder.pretrained == "tegan")
    if all(len(trial.signal) < task.onset_end(trial) + extended for trial in person.trials):
        raise UserError(
            f"The trials of {person.name} are too short for {decoder.name} with windows of "
            f"{task.paradigm.window_s:g} s. Shorten `windows_s`."
        )


def _pretrain(
    cells: Iterable[Cell],
    people: Sequence[StudyPerson],
    store: Cache,
    report: Callable[[float], None],
) -> None:
    wanted = {cell.source_key: cell for cell in cells if cell.source_key}
    lacking = {key: cell for key, cell in wanted.items() if store.weights(key) is None}
    calls = (
        (key, partial(pretrain, str(cell.decoder.pretrained), cell.task, _others(cell, people)))
        for key, cell in lacking.items()
    )
    for key, (weights, cpu_s) in in_parallel(calls, len(lacking), report):
        store.keep_result(key, {"cpu_s": cpu_s})
        store.keep_weights(key, weights)


def _run_folds(
    cells: Iterable[Cell],
    people: Sequence[StudyPerson],
    store: Cache,
    report: Callable[[float], None],
) -> None:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.shared_key].append(cell)

    def work(cell: Cell) -> Work:
        trials, fold = cell.person.trials, cell.fold
        if cell.decoder.family != "product":
            trials = [_without_luminance(trial) for trial in trials]
        return Work(
            cell.task,
            [member.decoder for member in groups[cell.shared_key]],
            [trials[row] for row in fold.train],
            [trials[row] for row in fold.validate],
            [trials[row] for row in fold.test],
            cell.person.last_recording if cell.experiment.protocol == "replay" else None,
            store.weights(cell.source_key) if cell.source_key else None,
            _others(cell, people) if cell.decoder.strategy == "tris-dann" else (),
            cell.embed,
        )

    calls = ((key, work(group[0]).run) for key, group in groups.items())
    for key, results in in_parallel(calls, len(groups), report):
        for cell in groups[key]:
            store.keep_result(cell.key, results[cell.decoder.name])


def _others(cell: Cell, people: Sequence[StudyPerson]) -> list[list[Trial]]:
    others = [person for person in people if person is not cell.person]
    return [[_without_luminance(trial) for trial in person.trials] for person in others]


def _compact(person: StudyPerson, study: Study) -> StudyPerson:
    """Only what the study reads. With 40 targets, the light is five times the size of the EEG."""
    names = [name for experiment in study.experiments for name in experiment.decoders]
    if not any(DecoderSpec.named(name).family == "product" for name in names):
        person = replace(person, trials=[_without_luminance(trial) for trial in person.trials])
    if not any(experiment.protocol == "replay" for experiment in study.experiments):
        person = replace(person, last_recording=None)
    return person


def _without_luminance(trial: Trial) -> Trial:
    signal = trial.signal
    return replace(trial, signal=Signal(signal.eeg, np.empty((len(signal), 0)), signal.age_s))
