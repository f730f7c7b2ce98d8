"""The top-level package imports each name on first use. Each test needs a new interpreter."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = {
    "bare import": "assert not {'sympy', 'flint'} & sys.modules.keys()",
    "dir": "assert {*exactrsa.__all__, 'errors', 'fitting'} <= set(dir(exactrsa))",
    "star import": "from exactrsa import *; assert isinstance(Model, type) and papers.bet",
    "submodules": "exactrsa.errors.Error, exactrsa.fitting.Ratings, exactrsa.papers.bet, "
    "exactrsa.plot.bars, exactrsa.experiments.read_bets",
    "help": "import pydoc; assert 'class Model' in pydoc.plain(pydoc.render_doc(exactrsa))",
    "doctest": "import doctest; doctest.DocTestFinder().find(exactrsa)",
}


def run_script(script, stdin=b""):
    command = [sys.executable, "-c", f"import exactrsa, pickle, sys\n{script}"]
    root = Path(__file__).parents[2]
    process = subprocess.run(command, input=stdin, capture_output=True, cwd=root, timeout=60)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout


@pytest.mark.parametrize("name", SCRIPTS)
def test_first_use_of_package(name):
    run_script(SCRIPTS[name])


def test_unpickling_needs_no_earlier_import():
    pickled = run_script("pickle.dump(exactrsa.papers.bet().p('red'), sys.stdout.buffer)")
    assert run_script("print(pickle.load(sys.stdin.buffer).expr())", pickled).strip() == b"2/3"
