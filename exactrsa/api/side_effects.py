"""Detection of the side effects of a user's function on the objects that it can reach."""

import dis
import gc
import sys
from collections.abc import Buffer, Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from io import IOBase
from operator import is_
from random import Random
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import cast

# Their objects are not inspected: they change only in caches or logs, or in their raw memory.
_OPAQUE_PACKAGES = frozenset({"exactrsa", "sympy", "flint", "numpy", "scipy", "pandas", "logging"})
_STORE_OPCODES = frozenset({dis.opmap["STORE_DEREF"], dis.opmap["STORE_GLOBAL"]})
_SEPARATOR = object()  # so that an item that moves to the next container is a change


class StateSnapshot:
    """The objects that a function can read through its closure, defaults and global names."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._objects = _collect_objects(function)
        self._buffer_contents = _copy_buffers(self._objects)

    @property
    def has_hidden_state(self) -> bool:
        """Whether an object, such as an iterator, can change without changing its references."""
        return any(map(_can_hide_state, {type(value) for value in self._objects}))

    def has_changed(self) -> bool:
        """Return whether a variable was rebound or an object was modified since the snapshot."""
        objects = _collect_objects(self._function)
        if len(objects) != len(self._objects) or not all(map(is_, objects, self._objects)):
            return True
        return _copy_buffers(objects) != self._buffer_contents


def _can_hide_state(value_type: type) -> bool:
    if issubclass(value_type, IOBase):  # a step may write to a log file
        return False
    is_numpy_generator = str(value_type.__module__).startswith("numpy.random")
    return is_numpy_generator or issubclass(value_type, Iterator | Random)


def _copy_buffers(objects: list[object]) -> list[bytes]:
    """Return the raw memory of each distinct array among `objects`."""
    buffer_types = {kind for kind in set(map(type, objects)) if issubclass(kind, Buffer)}
    buffers = {id(value): value for value in objects if type(value) in buffer_types}
    contents = []
    for buffer in buffers.values():
        with suppress(ValueError, BufferError):  # some dtypes cannot be exported
            contents.append(memoryview(cast(Buffer, buffer)).tobytes())
    return contents


def _collect_objects(root: object) -> list[object]:
    """Return every reference under `root`, in breadth-first order."""
    objects = [root]
    visited_ids: set[int] = set()
    for value in objects:  # the list grows, as a queue
        if not isinstance(value, str | int | float) and id(value) not in visited_ids:
            visited_ids.add(id(value))
            objects += [_SEPARATOR, *_list_references(value)]
    return objects


def _list_references(value: object) -> list[object]:
    if isinstance(value, FunctionType):
        return [] if _is_library(value.__module__) else _list_function_references(value)
    if isinstance(value, type):
        return [] if _is_library(value.__module__) else [*vars(value).values(), *value.__bases__]
    if isinstance(value, ModuleType | IOBase):
        return []
    if hasattr(type(value), "cache_info"):  # the cache of functools.cache affects no result
        return [value.__wrapped__]  # type: ignore[attr-defined]
    if _get_package(type(value).__module__) in _OPAQUE_PACKAGES:
        return []
    return gc.get_referents(value)


def _list_function_references(function: FunctionType) -> list[object]:
    code = function.__code__
    names = _list_names(code)
    global_values = [
        value
        for name, value in zip(names, _look_up_names(function.__globals__, names))
        if not _is_write_only(code, name, value)
    ]
    cells = [
        cell
        for name, cell in zip(code.co_freevars, function.__closure__ or ())
        if not any(_is_write_only(code, name, value) for value in gc.get_referents(cell))
    ]
    attributes = []  # of a module, only those that the function may name
    for value in global_values:
        if isinstance(value, ModuleType) and _get_package(value.__name__) not in _OPAQUE_PACKAGES:
            attributes += _look_up_names(vars(value), names)
    defaults = function.__defaults__, function.__kwdefaults__
    return [*global_values, *attributes, *cells, *defaults, *vars(function).values()]


def _is_write_only(code: CodeType, name: str, value: object) -> bool:
    """Return whether the variable is a call counter or a log, which cannot affect a result.

    If another function or an alias reads it, the snapshot reaches it through that reference.
    """
    return type(value) in (int, list) and _may_write(code) and name not in _find_read_names(code)


def _may_write(code: CodeType) -> bool:
    """Return False if `code` has no increment or append, much faster than a disassembly would."""
    opcodes = code.co_code[::2]
    has_write = "append" in code.co_names or not _STORE_OPCODES.isdisjoint(opcodes)
    return has_write or any(map(_may_write, _list_nested_code(code)))


@lru_cache(maxsize=256)
def _find_read_names(code: CodeType) -> frozenset[str]:
    """Return the names that `code` uses other than in `name += 1` or `name.append(...)`."""
    names = {*_find_read_names(nested) for nested in _list_nested_code(code)}
    instructions = list(dis.get_instructions(code))
    index = 0
    while index < len(instructions):
        window = instructions[index : index + 4]
        write_length = _match_write(window)
        if not write_length and isinstance(window[0].argval, str):
            names.add(window[0].argval)
        index += max(write_length, 1)
    return frozenset(names)


def _match_write(window: list[dis.Instruction]) -> int:
    """Return the length of the increment or the append that starts `window`, or else 0."""
    load, *rest = window
    if load.opname not in ("LOAD_DEREF", "LOAD_GLOBAL"):
        return 0
    store = load.opname.replace("LOAD", "STORE"), load.argval
    match [(instruction.opname, instruction.argrepr) for instruction in rest]:
        case [("LOAD_ATTR", "append + NULL|self"), *_]:
            return 2
        case [("LOAD_SMALL_INT", _), ("BINARY_OP", "+="), last] if last == store:
            return 4
    return 0


def _look_up_names(namespace: dict[str, object], names: list[str]) -> list[object]:
    """Resolve lazy imports, which would otherwise count as a change on their first use."""
    values = []
    for name in names:
        value = namespace.get(name)
        if isinstance(value, LazyImportType):
            with suppress(ImportError):
                value = value.resolve()
        values.append(value)
    return values


def _list_names(code: CodeType) -> list[str]:
    """Return the global and attribute names in `code` and in the functions that it defines."""
    return [*code.co_names, *[*_list_names(nested) for nested in _list_nested_code(code)]]


def _list_nested_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _is_library(module_name: str | None) -> bool:
    package = _get_package(module_name)
    return package in _OPAQUE_PACKAGES or package in sys.stdlib_module_names


def _get_package(module_name: str | None) -> str:
    return str(module_name).partition(".")[0]
