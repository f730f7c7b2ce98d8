"""Loading a model from a TOML file or a truth table."""

import re
from pathlib import Path
from typing import Any

from exactrsa.core.parameters import SymbolTable
from exactrsa.errors import prefix_errors
from exactrsa.io.file_reader import FileSource, get_source_path, is_open_file, read_file
from exactrsa.io.toml_models import MAX_TOML_BYTES, read_toml_model
from exactrsa.io.truth_tables import read_truth_table
from exactrsa.models.model import Model

_TOML_LEXICON_KEY = re.compile(r"""^[ \t]*(\[ *["']?lexicon|["']?lexicon["']? *[=.])""", re.M)


def read_model_arguments(source: FileSource) -> tuple[dict[str, Any], SymbolTable]:
    """Return the arguments of `Model` in a TOML file or a truth table, and their parameters."""
    path = get_source_path(source) or Path()
    if path.suffix.lower() == ".toml":
        return read_toml_model(read_file(source, MAX_TOML_BYTES), path.parent)
    if not path.suffix and is_open_file(source):  # detect the format from the content
        source = read_file(source)
        if _TOML_LEXICON_KEY.search(source.text) and len(source.text) <= MAX_TOML_BYTES:
            return read_toml_model(source, path.parent)
    return read_truth_table(source), {}


def load(path: FileSource, **arguments: Any) -> Model:
    """Return the model in a TOML file or a truth table.

    Parameters
    ----------
    path : path, open file or DataFrame
        A .toml file, or a truth table in a .csv, .tsv, .txt, .md or .xlsx file or a DataFrame.
    **arguments
        Arguments of `Model`. They override the file's.

    Examples
    --------
    >>> import io
    >>> table = io.StringIO("utterance,few,every\\nsome,1,1\\nall,0,1")
    >>> load(table, alpha=2).listener(1).p("few", given="some").expr()
    5/6
    """
    file_arguments, _ = read_model_arguments(path)
    with prefix_errors(get_source_path(path) or "the model"):
        return Model(**file_arguments | arguments)
