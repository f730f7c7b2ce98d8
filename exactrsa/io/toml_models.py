"""Models in TOML. Users keep these files, so a key may be added but never changed or removed."""

import re
import tomllib
from pathlib import Path
from typing import Any

import sympy

from exactrsa.core.labels import format_value, make_unknown_label_error
from exactrsa.core.parameters import SymbolTable, positive, rate, real
from exactrsa.core.value_reader import ParsedExpression
from exactrsa.errors import ModelError, TooLargeError, prefix_errors
from exactrsa.io.file_reader import FileContent
from exactrsa.io.formula_parser import IDENTIFIER
from exactrsa.io.toml_channels import read_toml_channel
from exactrsa.io.toml_entries import FieldReaders, TomlEntry
from exactrsa.io.truth_tables import read_truth_table
from exactrsa.models.arguments import PER_LEVEL_ARGUMENTS
from exactrsa.models.goals import Goal, expected, informative
from exactrsa.models.word_noise import fragments

MAX_TOML_BYTES = 16 * 2**20  # lower than for a table, because tomllib is pure Python
_FORMAT_VERSION = 1
_SYMBOL_FACTORIES = frozendict(positive=positive, rate=rate, real=real)
_DEPTH_KEY = re.compile("[1-9][0-9]{0,8}")


def _read_parameter(entry: TomlEntry) -> sympy.Symbol:
    name = str(entry.keys[-1])
    if not IDENTIFIER.fullmatch(name):
        raise entry.make_error(
            "a parameter's name is a letter and then letters, digits or underscores."
        )
    entry.require_type(str, '"positive", "rate" or "real"')
    range_name = entry.raw.lower()
    if range_name not in _SYMBOL_FACTORIES:
        raise entry.make_error(
            make_unknown_label_error(entry.raw, "range", _SYMBOL_FACTORIES).cause
        )
    return _SYMBOL_FACTORIES[range_name](name)


def _read_alpha(entry: TomlEntry) -> int | ParsedExpression | sympy.Expr:
    return sympy.oo if entry.is_infinity and "-" not in entry.raw else entry.read_value()


def _read_weight(entry: TomlEntry) -> int | ParsedExpression:
    return int(entry.raw) if isinstance(entry.raw, bool) else entry.read_value()


def _read_row(entry: TomlEntry) -> list[str] | dict[str, int | ParsedExpression]:
    entry.require_type(list | dict, "a list of meanings, or a table of meaning = weight")
    return entry.read_labels() if isinstance(entry.raw, list) else entry.read_table(_read_weight)


def _read_rows(entry: TomlEntry) -> dict[str, Any]:
    return entry.read_table(_read_row)


def _read_lexicon(entry: TomlEntry) -> str | dict[str, Any]:
    """Read rows, or the path of a truth table."""
    return entry.raw if isinstance(entry.raw, str) else _read_rows(entry)


def _read_question(entry: TomlEntry) -> dict[str, str]:
    return entry.read_table(TomlEntry.read_label)


def _read_fragments(entry: TomlEntry) -> list[str] | dict[str, Any] | None:
    """Read a list, or the arguments of `fragments`, which is called once the lexicon is read."""
    if isinstance(entry.raw, bool):
        return {} if entry.raw else None
    if isinstance(entry.raw, dict):
        return entry.read_fields(dict.fromkeys(("sentences", "units"), TomlEntry.read_labels))
    return entry.read_labels()


def _read_informative(entry: TomlEntry) -> Goal:
    if entry.raw is True:
        return informative()
    entry.require_type(str | list | dict, "true, a variable's name, a list of names or a table")
    if isinstance(entry.raw, dict):
        questions = entry.read_table(
            lambda child: None if child.raw is True else _read_question(child)
        )
        return informative(questions or None)
    return informative(entry.read_labels() if isinstance(entry.raw, list) else entry.raw)


def _read_goal_term(entry: TomlEntry) -> Goal:
    fields = entry.read_fields(
        {
            "weight": TomlEntry.read_value,
            "informative": _read_informative,
            "expected": lambda child: expected(child.read_value_table()),
        }
    )
    weight = fields.pop("weight", 1)
    if len(fields) != 1:
        raise entry.make_error("a term of the goal has either informative or expected.")
    (goal,) = fields.values()
    return goal * weight


def _read_goal(entry: TomlEntry) -> Goal:
    terms = list(map(_read_goal_term, entry.read_list_or_item()))
    if not terms:
        raise entry.make_error("the goal has no terms. Add one, or remove the key.")
    return sum(terms[1:], start=terms[0])


def _read_level_argument(entry: TomlEntry) -> Any:
    """Read an argument of `Model`, or None for `false`, which clears any of them but alpha."""
    name = str(entry.keys[-1])
    return None if entry.raw is False and name != "alpha" else _ARGUMENT_READERS[name](entry)


def _read_levels(entry: TomlEntry) -> dict[int, dict[str, Any]]:
    readers = dict.fromkeys(PER_LEVEL_ARGUMENTS, _read_level_argument)
    levels = entry.read_table(lambda level: level.read_fields(readers))
    for depth in levels:
        if not _DEPTH_KEY.fullmatch(depth):
            raise entry.get_child(depth).make_error(
                "a depth must be a positive integer, as in [levels.2]."
            )
    return {int(depth): arguments for depth, arguments in levels.items()}


_ARGUMENT_READERS: FieldReaders = frozendict(
    lexicon=_read_lexicon,
    meanings=TomlEntry.read_labels,
    prior=TomlEntry.read_value_table,
    literal_prior=TomlEntry.read_value_table,
    alpha=_read_alpha,
    cost=TomlEntry.read_value_table,
    utterance_prior=TomlEntry.read_value_table,
    fragments=_read_fragments,
    noise=read_toml_channel,
    prosody=lambda entry: entry.read_table(read_toml_channel),
    prosody_cost=TomlEntry.read_value_table,
    observations=_read_rows,
    beliefs=_read_rows,
    question=_read_question,
    goal=_read_goal,
    speaker_bias=TomlEntry.read_value_table,
    levels=_read_levels,
)


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        # A decimal stays text, so that it is read exactly.
        return tomllib.loads(text, parse_float=lambda digits: digits.replace("_", ""))
    except tomllib.TOMLDecodeError as error:
        hint = " Replace its non-breaking spaces with plain ones." if "\xa0" in text else ""
        raise ModelError(
            f"this is not valid TOML: {error}.{hint} Formulas, labels in lists, and keys with "
            "spaces or accents need straight quotes, and a key can be given only once."
        ) from None
    except RecursionError, ValueError:
        raise TooLargeError("it is nested too deeply, or contains too long a number.") from None


def _check_version(version: object) -> None:
    if type(version) is not int or version != _FORMAT_VERSION:
        raise ModelError(
            f"version: this release reads format {_FORMAT_VERSION}, not {format_value(version)}. "
            "Write it without quotes or, for a later format, upgrade exactrsa."
        )


def _reject_unused_parameters(root: TomlEntry) -> None:
    used_names = {*formula.symbols for formula in root.formulas.values()}
    for name in root.parameters:
        if name not in used_names:
            raise ModelError(
                f"parameters.{name}: no formula uses this parameter. "
                f'Use it, as in alpha = "{name}" at the top of the file, or remove it.'
            )


def _read_document(document: dict[str, Any]) -> tuple[dict[str, Any], SymbolTable]:
    _check_version(document.get("version", _FORMAT_VERSION))
    root = TomlEntry(document, keys=(), parameters={}, formulas={})
    if "parameters" in document:
        root.parameters = root.get_child("parameters").read_table(_read_parameter)
    already_read = dict.fromkeys(("version", "parameters"), lambda entry: None)
    fields = root.read_fields({**_ARGUMENT_READERS, **already_read}, required=["lexicon"])
    _reject_unused_parameters(root)
    arguments = {name: value for name, value in fields.items() if name in _ARGUMENT_READERS}
    return arguments, root.parameters


def read_toml_model(file: FileContent, directory: Path) -> tuple[dict[str, Any], SymbolTable]:
    """Return the arguments of `Model` in `file`, and the parameters that it declares.

    The path of a truth table is relative to `directory`.
    """
    with prefix_errors(file.name):
        arguments, parameters = _read_document(_parse_toml(file.text))
        if isinstance(arguments["lexicon"], str):
            table_path = directory / arguments.pop("lexicon")
            arguments = read_truth_table(table_path, in_model_file=True) | arguments
        if isinstance(arguments.get("fragments"), dict):
            lexicon = arguments["lexicon"]
            options = {"sentences": list(lexicon)} | arguments["fragments"]
            arguments["fragments"] = [text for text in fragments(**options) if text not in lexicon]
    return arguments, parameters
