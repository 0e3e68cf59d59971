import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.utils import canonicalize_name

import start
from occipita.core.errors import UserError
from occipita.stimulus.settings import PSYCHOPY, require_psychopy


def test_it_parses_on_an_old_python_and_needs_only_the_standard_library():
    tree = ast.parse((start.ROOT / "start.py").read_bytes(), feature_version=(3, 7))
    names = [n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    names += [a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names]
    assert set(names) <= sys.stdlib_module_names


def test_it_looks_past_a_python_of_another_version(monkeypatch):
    brewed = f"/opt/homebrew/bin/python{start.VERSION}"
    for windows, installed, found in [
        (True, f"py -{start.VERSION}", ["py", f"-{start.VERSION}"]),
        (False, brewed, [brewed]),
        (False, "nothing", None),
    ]:
        versions = {installed: start.VERSION}
        monkeypatch.setattr(start, "version_of", lambda p, v=versions: v.get(" ".join(p), "3.15"))
        monkeypatch.setattr(start, "WINDOWS", windows)
        assert start.find_python() == found


def test_an_environment_of_another_python_is_made_afresh(tmp_path, monkeypatch):
    (tmp_path / "lib" / "python3.11").mkdir(parents=True)
    monkeypatch.setattr(start, "VENV", tmp_path)
    start.make_environment()
    assert start.version_of([start.python_in(tmp_path)]) == start.VERSION
    assert not (tmp_path / "lib" / "python3.11").exists()


def test_it_installs_again_only_when_the_requirements_change(tmp_path, monkeypatch):
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    installs = []
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "succeeds", lambda command: not installs.append(command[-1]))
    for constraint in ("a", "b", "a"):
        (tmp_path / "constraints.txt").write_text(constraint)
        for extra in ("dev", "irecorder", "dev"):
            start.install_project(extra)
    assert installs == [".[dev]", "psychopy-lib", ".[irecorder]", "psychopy-lib"] * 3


def test_a_missing_program_names_its_package():
    assert "some-package" in start.missing_packages({"no such program": "some-package"})


def requirements():
    """Each library that pyproject.toml names, and its floor."""
    project = tomllib.loads((start.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    found = (re.match(r"([\w-]+)(?:\[.*\])?[>=]=([\w.]+)", line) for g in groups for line in g)
    return {canonicalize_name(match[1]): match[2] for match in found if match}


def test_the_floors_are_the_tested_versions():
    lines = (start.ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    assert f"psychopy-lib=={pins.pop('psychopy-lib')}" == PSYCHOPY
    assert {canonicalize_name(name): pin for name, pin in pins.items()} == requirements()


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for path in (start.ROOT / "occipita").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    declared = {*requirements(), "occipita", "psychopy-lib", "distributed"}  # dask's extra
    owners = packages_distributions()
    for module in imported & owners.keys():
        assert declared & set(map(canonicalize_name, owners[module])), module


def test_without_psychopy_the_error_gives_the_readmes_lines(monkeypatch):
    monkeypatch.setitem(sys.modules, "psychopy", None)
    with pytest.raises(UserError) as refusal:
        require_psychopy()
    _, with_pip, with_uv = map(str.strip, str(refusal.value).splitlines())
    assert {with_pip, with_uv} <= set((start.ROOT / "README.md").read_text("utf-8").splitlines())
