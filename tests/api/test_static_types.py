"""mypy must accept `typing_examples.py`, whose `assert_type` calls do nothing at run time."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(find_spec("mypy") is None, reason="needs mypy")
def test_public_api_has_expected_static_types():
    examples = Path(__file__).with_name("typing_examples.py")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", examples]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
