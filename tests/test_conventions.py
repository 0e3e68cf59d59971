"""The package's layout, names and docstrings, and the manual's links. Nothing is imported."""

import ast
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "occipita"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE_FOLDERS = ("occipita", "tests", "benchmarks", "examples", "docs")
DOCUMENTED_SHARE = 0.9


@pytest.fixture(scope="module")
def modules():
    """Each module's syntax tree, by its dotted name."""
    trees = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        trees[name] = ast.parse(path.read_bytes())
    return trees


def public_definitions(parent):
    """The public functions and classes of a module, and those classes' public methods."""
    for node in parent.body:
        is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        if is_definition and not node.name.startswith("_"):
            yield node
            if isinstance(node, ast.ClassDef):
                yield from public_definitions(node)


def imported_modules(tree, modules):
    """Those of `modules` that `tree` imports anywhere, even in a function or only for types."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            full_names = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in modules else node.module for name in full_names}
    return names & modules.keys()


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)


def anchors_of(page):
    """The headings' anchors, as GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_public_class_name_is_defined_twice(modules):
    homes = defaultdict(list)
    for module, tree in modules.items():
        for node in public_definitions(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}


def test_nine_in_ten_public_definitions_have_a_docstring(modules):
    nodes = [(name, node) for name, tree in modules.items() for node in public_definitions(tree)]
    missing = [f"{name}: {node.name}" for name, node in nodes if not ast.get_docstring(node)]
    assert 1 - len(missing) / len(nodes) >= DOCUMENTED_SHARE, "\n".join(missing)


def test_at_most_two_modules_lie_at_the_top():
    loose = [path.name for path in PACKAGE.glob("*.py") if path.name != "__init__.py"]
    assert len(loose) <= 2, loose


def test_no_two_modules_import_each_other(modules):
    imports = {name: imported_modules(tree, modules) for name, tree in modules.items()}
    assert [(a, b) for a in imports for b in imports[a] if a < b and a in imports[b]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        names_heading = anchor and target.suffix == ".md"
        if not target.exists() or (names_heading and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_paths_that_a_page_names_exist(page):
    """A path may be shortened from the left, as `decoder/gate.py` and `gate.py` are."""
    paths = [*ROOT.iterdir(), *(p for name in SOURCE_FOLDERS for p in (ROOT / name).rglob("*"))]
    known = [f"/{path.relative_to(ROOT).as_posix()}" for path in paths]
    named = [
        text.rstrip("/")
        for text in re.findall(r"`([\w./-]+)`", prose_of(page))
        if text.endswith(".py") or text.startswith(tuple(f"{name}/" for name in SOURCE_FOLDERS))
    ]
    assert [text for text in named if not any(path.endswith(f"/{text}") for path in known)] == []
