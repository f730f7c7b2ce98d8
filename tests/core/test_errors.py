"""The errors module, which the command line imports before it loads sympy."""

import ast
import sys
from pathlib import Path

from exactrsa import errors


def test_errors_module_imports_only_the_standard_library():
    modules = set()
    for node in ast.walk(ast.parse(Path(errors.__file__).read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            modules.add(node.module)
        elif isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_limit_hint_offers_limit_as_a_replacement_for_subs():
    error = errors.UndefinedError("This divides by zero.", errors.ErrorHint.LIMIT)
    assert str(error).endswith("use .limit() in place of .subs().")
