import ast
import runpy
import sys

import start


def test_it_parses_on_an_old_python_and_needs_only_the_standard_library():
    tree = ast.parse((start.ROOT / "start.py").read_bytes(), feature_version=(3, 7))
    names = [n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    names += [a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names]
    assert set(names) <= sys.stdlib_module_names


def test_it_looks_past_a_python_that_psychopy_does_not_support(monkeypatch):
    installed = {sys.executable: "3.14", "py -3.11": "3.11", "/opt/homebrew/bin/python3.12": "3.12"}
    monkeypatch.setattr(start, "version_of", lambda python: installed.get(" ".join(python), ""))
    for platform, found in [
        ("win32", ["py", "-3.11"]),
        ("darwin", ["/opt/homebrew/bin/python3.12"]),
        ("linux", None),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(start, "WINDOWS", platform == "win32")
            patch.setattr(sys, "platform", platform)
            assert start.find_python() == found


def test_windows_gets_the_only_python_that_has_all_of_psychopys_wheels(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert runpy.run_path(start.__file__)["SUPPORTED"] == ("3.11",)


def test_it_installs_again_only_when_the_requirements_change(tmp_path, monkeypatch):
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    installs = []
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "version_of", lambda python: "3.11")
    monkeypatch.setattr(start, "succeeds", lambda command: not installs.append(command[-1]))
    for constraint in ("a", "b", "a"):
        (tmp_path / "constraints.txt").write_text(constraint)
        for extra in ("dev", "irecorder", "dev"):
            start.install_project(extra)
    assert installs == [".[dev]", ".[irecorder]"] * 3


def test_a_missing_program_names_its_package():
    assert "some-package" in start.missing_packages({"no such program": "some-package"})
