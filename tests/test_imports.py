import ast
import importlib
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support.programs import REPOSITORY

MAY_IMPORT = {"core": {"core"}, "tools": {"core", "tools"}, "widgets": {"core", "widgets"}}
# A bench leads to everything in core, and everything in core may be handed one.
HUB = ("core", "bench")


def name_of(path):
    return tuple(part for part in path.relative_to(REPOSITORY).with_suffix("").parts if part != "__init__")


def imports_of(path):
    """Every import of a file, those for types and those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (tuple(f"{node.module}.{alias.name}".split(".")) for alias in node.names)


def modules_of(layer):
    """Each module of a layer, with the modules of that layer which it imports."""
    paths = {name_of(path): path for path in (REPOSITORY / layer).rglob("*.py")}
    graph = {}
    for name, path in paths.items():
        own = (imported[1:] for imported in imports_of(path) if imported[:2] == ("workbench", layer))
        graph[name] = {imported if imported in paths else imported[:-1] for imported in own} - {name, HUB}
    return graph


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return " <- ".join(map(".".join, error.args[1]))
    return None


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_go_one_way(layer):
    imported = {name[:2] for path in (REPOSITORY / layer).rglob("*.py") for name in imports_of(path)}
    assert {name[1] for name in imported if name[0] == "workbench"} == MAY_IMPORT[layer]
    assert any(name[0] == "textual" for name in imported) == (layer == "widgets")


@pytest.mark.parametrize("layer", ["app", *MAY_IMPORT])
def test_no_modules_import_each_other_in_a_circle(layer):
    assert circle_in(modules_of(layer)) is None


@pytest.mark.parametrize("layer", ["app", "tools", "widgets"])
def test_no_features_import_each_other_in_a_circle(layer):
    features = defaultdict(set)
    for name, imported in modules_of(layer).items():
        features[name[:2]] |= {other[:2] for other in imported} - {name[:2]}
    assert circle_in(features) is None


def test_each_benchmark_finds_what_it_imports():
    names = [name_of(path) for path in (REPOSITORY / "benchmarks").rglob("*.py") if path.stem != "__main__"]
    assert len([importlib.import_module(".".join(name)) for name in names]) > 20
