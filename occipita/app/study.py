"""Run a study file into an output folder."""

from pathlib import Path

from occipita.core.errors import UserError
from occipita.evaluation.study.report import FILES, Report
from occipita.evaluation.study.runner import run_study
from occipita.evaluation.study.spec import load_study
from occipita.system.folders import (
    check_writable,
    data_folder,
    dated_folder,
    exclusive,
    make_private_folder,
)
from occipita.system.progress import Progress, silent


def study_to(
    file: str | Path,
    folder: Path | None = None,
    *,
    jobs: int | None = None,
    dask: str | None = None,
    cache: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[Report, Path]:
    """Run a study, from a TOML file or a preset, and return its report and its folder."""
    study = load_study(file)
    folder = folder or dated_folder(data_folder() / "studies", Path(file).stem)
    check_writable(folder)
    _check_free(folder, overwrite)
    outcome = run_study(study, jobs=jobs, dask=dask, cache=cache, progress=progress)
    progress("Writing the report", 0)
    report = Report(outcome)
    if report.results.empty:
        raise UserError("\n".join(["No decoder could be run.", *report.notes]))
    make_private_folder(folder)
    with exclusive(folder):
        _check_free(folder, overwrite)  # another study may have ended meanwhile
        report.write(folder)
    return report, folder


def _check_free(folder: Path, overwrite: bool) -> None:
    if taken := [name for name in FILES if (folder / name).exists()]:
        if not (folder / "study.json").exists():
            raise UserError(f"{folder} already holds {taken[0]}. Choose another output folder.")
        if not overwrite:
            raise UserError(f"{folder} holds a study. Choose another folder, or add --overwrite.")
