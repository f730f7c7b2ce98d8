import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The directory of published cases and human data, which is not part of this repository."""
    directory = os.environ.get("EXACTRSA_REFERENCE")
    if not directory:
        pytest.skip("EXACTRSA_REFERENCE does not name the directory with cases/ and data/")
    return Path(directory)
