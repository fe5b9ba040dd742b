"""Imports point one way, and only the shell knows of a terminal."""

import ast
from pathlib import Path

import pytest

import xshell

PACKAGE = Path(xshell.__file__).parent
LAYERS = [
    ["arrays", "checking", "errors", "files", "i18n", "readable", "text"],
    ["knowledge", "cases", "findings", "progress"],
    ["explanation"],
    ["neural", "fuzzy", "graded", "exchange"],
    ["lowered"],
    ["chances"],
    ["engines"],
    ["consultation", "plain", "representatives", "saving"],
    ["evaluation"],
    ["learning"],
    ["api", "__init__", "charts", "estimators"],
    ["shell", "web"],
    ["terminal", "notebook", "__main__"],
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}
TERMINAL = {"rich", "prompt_toolkit", "plotext"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = [node.module] if isinstance(node, ast.ImportFrom) else []
            yield from (".".join([*origin, alias.name]).split(".") for alias in node.names)


@pytest.mark.parametrize("part", sorted(HEIGHT.keys() - set(LAYERS[-1])))
def test_a_layer_imports_nothing_above_it(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    names = [name for path in paths for name in imports(path)]
    assert paths
    assert [name for name in names if name[0] == "xshell" and HEIGHT[name[1]] > HEIGHT[part]] == []
    assert TERMINAL.isdisjoint(name[0] for name in names)
    assert part == "shell" or "click" not in (name[0] for name in names)
