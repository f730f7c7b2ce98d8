"""The values in a TOML file. Each has its key path, for messages, and validates its own type."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Any

from exactrsa.core.labels import format_value, require_known_label
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.value_reader import ParsedExpression
from exactrsa.errors import ModelError, prefix_errors
from exactrsa.io.formula_parser import parse_formula
from exactrsa.solver.queries.input_reader import is_infinite

type FieldReaders = Mapping[str, Callable[[TomlEntry], Any]]

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_MAX_KEY_LENGTH = 80  # characters of a quoted key that a message shows


def _format_key(key: str | int) -> str:
    if isinstance(key, int):
        return f"[{key + 1}]"
    if _BARE_KEY.fullmatch(key):
        return f".{key}"
    return "." + json.dumps(key[:_MAX_KEY_LENGTH], ensure_ascii=False)


@dataclass(slots=True)
class TomlEntry:
    """A value from tomllib. All entries of a file share `parameters` and `formulas`."""

    raw: Any
    keys: tuple[str | int, ...]
    parameters: SymbolTable
    formulas: dict[str, ParsedExpression]  # those parsed so far, by their text

    @property
    def key_path(self) -> str:
        """The dotted key, with the items of a list numbered from 1."""
        return "".join(map(_format_key, self.keys)).removeprefix(".") or "the file"

    @property
    def is_infinity(self) -> bool:
        """Whether this is ±∞. A declared parameter named `inf` or `oo` takes precedence."""
        name = self.raw.strip().lstrip("+-") if isinstance(self.raw, str) else ""
        return is_infinite(name) and name not in self.parameters

    def make_error(self, cause: str) -> ModelError:
        if self.keys[1:] == ("alpha",):  # a key belongs to the [heading] above it
            cause += " To set the model's alpha, move this line to the top of the file."
        return ModelError(f"{self.key_path}: {cause}")

    def require_type(self, expected_type: type | UnionType, description: str) -> None:
        """Raise ModelError unless the value has `expected_type`. A bool is not an int here."""
        if isinstance(self.raw, bool):
            raise self.make_error(f"this must be {description}, not {str(self.raw).lower()}.")
        if not isinstance(self.raw, expected_type):
            cause = f"this must be {description}, not {format_value(self.raw)}."
            if isinstance(self.raw, dict):  # an unquoted key such as 0.5 makes a table
                cause += " Quote any key that contains a point."
            raise self.make_error(cause)

    def get_child(self, key: str | int) -> TomlEntry:
        return TomlEntry(self.raw[key], (*self.keys, key), self.parameters, self.formulas)

    def read_list(self) -> list[TomlEntry]:
        self.require_type(list, "a list in square brackets")
        return list(map(self.get_child, range(len(self.raw))))

    def read_list_or_item(self) -> list[TomlEntry]:
        return self.read_list() if isinstance(self.raw, list) else [self]

    def read_table[T](self, read_child: Callable[[TomlEntry], T]) -> dict[str, T]:
        """Read a table whose keys are the user's labels."""
        self.require_type(dict, "a table of key = value")
        return {key: read_child(self.get_child(key)) for key in self.raw}

    def read_fields(self, readers: FieldReaders, required: Collection[str] = ()) -> dict[str, Any]:
        """Read a table whose keys must be among those of `readers`."""
        self.require_type(dict, "a table of key = value")
        for key in self.raw:
            require_known_label(key, "key", readers, self.key_path)
        for key in required:
            if key not in self.raw:
                raise ModelError(f"The key {key!r} is missing from {self.key_path}. Add it.")
        return {key: readers[key](self.get_child(key)) for key in self.raw}

    def read_label(self) -> str:
        """Read a label as text, so that the 1 in a list equals the key 1 of a table."""
        if isinstance(self.raw, bool):
            return str(self.raw).lower()
        self.require_type(str | int, "a label in quotes")
        return str(self.raw)

    def read_labels(self) -> list[str]:
        if isinstance(self.raw, list) and set(map(type, self.raw)) == {str}:  # the fast path
            return self.raw
        return [item.read_label() for item in self.read_list()]

    def read_value(self) -> int | ParsedExpression:
        if type(self.raw) is int:
            return self.raw
        self.require_type(str, "a number, or a formula in quotes")
        if self.raw not in self.formulas:
            if self.is_infinity:
                raise self.make_error(
                    f"{self.raw} is not a finite number, and only alpha may be inf. "
                    "Declare a parameter for this value, and take its limit."
                )
            with prefix_errors(self.key_path):
                self.formulas[self.raw] = parse_formula(self.raw, self.parameters)
        return self.formulas[self.raw]

    def read_value_table(self) -> dict[str, int | ParsedExpression]:
        return self.read_table(TomlEntry.read_value)
