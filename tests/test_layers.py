"""Imports run one way, in the order of the table in docs/development.md."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "exactrsa"


def read_documented_layers():
    section = (ROOT / "docs/development.md").read_text("utf-8").split("## Layers")[1].split("##")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return re.findall(r"`(\w+)/?`", " ".join(cells))


def get_layer(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def iterate_imported_layers(path):
    """Imports inside functions count too, as does a name taken from the package's top level."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            source = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                package, *inner = *source, *alias.name.split(".")
                if package == "exactrsa":
                    yield inner[0] if inner else "__init__"


LAYERS = read_documented_layers()
SOURCES = [path for path in PACKAGE.rglob("*.py") if not get_layer(path).startswith("__")]


def test_the_table_lists_every_layer_once():
    assert sorted(LAYERS) == sorted(set(map(get_layer, SOURCES)))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    assert not [
        f"{path.relative_to(ROOT)} imports {other}"
        for path in SOURCES
        if get_layer(path) == layer
        for other in iterate_imported_layers(path)
        if other not in allowed
    ]


def test_the_test_directories_are_layers():
    assert {path.parent.name for path in ROOT.glob("tests/*/test_*.py")} <= set(LAYERS)


def test_every_file_in_the_development_guide_exists():
    guide = (ROOT / "docs/development.md").read_text("utf-8")
    paths = re.findall(r"`(\w+/[\w/]+\.(?:py|txt))`", guide)
    assert len(paths) > 10
    assert not [
        path for path in paths if not (PACKAGE / path).exists() and not (ROOT / path).exists()
    ]
