"""Imports of SciPy and NumPy, which are optional and slow to import."""

from importlib import import_module
from types import ModuleType


def import_numeric_module(name: str) -> ModuleType:
    """Return the module, or raise an ImportError that names the package to install."""
    try:
        return import_module(name)
    except ImportError:
        raise ImportError("This needs NumPy and SciPy. Get both with: pip install scipy") from None
