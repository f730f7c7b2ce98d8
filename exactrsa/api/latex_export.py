"""LaTeX for any result, and macros for the numbers in a manuscript."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from importlib.resources import files
from math import isfinite, isnan
from numbers import Number
from typing import Any, TypedDict, Unpack

import sympy
from flint import arb, fmpz_poly

from exactrsa.api.cell_evaluation import limit_numeric_work
from exactrsa.api.claim import Claim
from exactrsa.api.claim_latex import ClaimFormatter
from exactrsa.api.quantity import Quantity, convert_to_computation
from exactrsa.arithmetic.adaptive_precision import evaluate_adaptively
from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.rounding import digits_to_bits, reduce_digits, round_to_digits
from exactrsa.core import graph
from exactrsa.core.labels import format_label, format_value, require_known_label
from exactrsa.core.mappings import read_mapping
from exactrsa.core.scalars import get_narrow_format, is_numpy_scalar, unwrap_scalar
from exactrsa.core.value_reader import read_value
from exactrsa.errors import ModelError, UndecidedError
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM, format_inline_math
from exactrsa.printing.latex_escape import Raw
from exactrsa.printing.latex_tables import (
    EM_DASH,
    FixedPointText,
    LatexCellValue,
    LatexTableSpec,
    check_table_size,
    format_table_latex,
)
from exactrsa.printing.latex_values import format_value_latex
from exactrsa.printing.notation import Notation, SymbolOverrides
from exactrsa.printing.number_format import format_float, format_sympy_number, make_fixed_point_spec
from exactrsa.printing.table_data import ParameterName

_DEFAULT_ROOT_DIGITS = 15

type ResultName = str | sympy.Basic | Claim


class LatexOptions(TypedDict, total=False):
    """The options of all `latex` methods. Each kind of result accepts a subset."""

    digits: int | None
    decimals: int | None
    name: ResultName | None
    title: str | None
    caption: str | None
    label: str | None
    display: bool | None
    floating: bool
    legend: bool
    proof: bool
    symbols: SymbolOverrides | None
    width: float


def latex(thing: object, **options: Unpack[LatexOptions]) -> str:
    r"""Return LaTeX for a model, any result, or a list of records such as a sweep's.

    Parameters
    ----------
    thing : object with a `latex` method, number, sympy object, or list of dicts
        What to typeset. Each dict of a list is one row of a table, as {heading: cell}.
    **options
        The options of its `latex` method. A number or a sympy object takes those of
        `Quantity.latex`, and records take those of `Table.latex`.

    Examples
    --------
    >>> from sympy import Interval, oo
    >>> print(latex(Interval.open(2, oo), name="alpha"))
    $\alpha \in \left(2, \infty\right)$
    """
    formatter = _select_formatter(thing)
    supported_options = list_latex_options(thing)
    context = f"the LaTeX for this {type(thing).__name__}"
    for option in options:
        require_known_label(option, "option", supported_options, context)
    return formatter(**options)


def macros(
    values: Mapping[str, object],
    *,
    digits: int | None = None,
    symbols: SymbolOverrides | None = None,
    width: float = DEFAULT_WIDTH_EM,
) -> str:
    r"""Return a \newcommand for each value, to be used in text or in math.

    Parameters
    ----------
    values : dict
        A quantity, number or sympy object for each command name. A name has only ASCII letters.
    digits : int, optional
        The number of significant digits. By default, values are exact.
    symbols : dict, optional
        The LaTeX for some parameters, as {parameter: r"\lambda"}.
    width : float
        The text width in ems. A longer formula can break across lines.

    Examples
    --------
    >>> print(macros({"chance": "2/3"}, digits=3))
    \newcommand{\chance}{\ensuremath{0.667}}
    """
    notation = Notation(symbols)
    commands = []
    for name, value in read_mapping(values, "The macros", "{name: quantity}").items():
        _validate_macro_name(name)
        formula = notation.format_expression(_convert_to_sympy(value, digits))
        body = format_inline_math(formula, width)
        commands.append(rf"\newcommand{{\{name}}}{{\ensuremath{{{body}}}}}")
    return "\n".join(commands)


def list_latex_options(value: object) -> list[str]:
    """Return the names of the options that `latex` accepts for `value`."""
    return list(inspect.signature(_select_formatter(value)).parameters)


def _select_formatter(value: Any) -> Callable[..., str]:
    if callable(getattr(type(value), "latex", None)):
        return value.latex
    if isinstance(value, Raw):
        return lambda symbols=None, width=DEFAULT_WIDTH_EM: value
    return partial(_format_records if isinstance(value, list) else _format_single_value, value)


@lru_cache(maxsize=1)
def _load_reserved_commands() -> frozenset[str]:
    """Return the commands of the article class, and of the packages that the output needs."""
    resource = files("exactrsa.printing").joinpath("latex_commands.txt")
    return frozenset(resource.read_text("ascii").split())


def _validate_macro_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"(?!end)[a-zA-Z]+", name):
        raise ModelError(
            f"macros() cannot define a macro named {format_value(name)}. Use only the letters "
            "a to z and A to Z, as in 'listenerOne', and do not start with 'end'."
        )
    if name in _load_reserved_commands():
        raise ModelError(
            f"macros() cannot define {name!r}: LaTeX already has \\{name}. "
            f"Use another name, such as '{name}Value'."
        )


# Single values.


def _format_single_value(
    value: object,
    *,
    digits: int | None = None,
    name: ResultName | None = None,
    label: str | None = None,
    display: bool | None = None,
    symbols: SymbolOverrides | None = None,
    width: float = DEFAULT_WIDTH_EM,
) -> str:
    notation = Notation(symbols)
    if isinstance(name, Claim):
        name = Raw(ClaimFormatter(notation, name._domain.symbols).format_formula(name._formula))
    expr = _convert_to_sympy(value, digits)
    return format_value_latex(expr, notation, width, notation.format_name(name), label, display)


def _convert_to_sympy(value: object, digits: int | None) -> sympy.Basic:
    """Return `value` rounded to `digits`, but never with more digits than it has."""
    if isinstance(value, float):
        if not isfinite(value):
            return sympy.sympify(value)
        if digits is None or digits_to_bits(digits) > sys.float_info.mant_dig:
            text = repr(float(value))
            return sympy.Float(text, len(Decimal(text).as_tuple().digits))
    if isinstance(value, sympy.Basic):
        return _round_sympy_object(value, digits)
    return _evaluate_quantity(value, digits)


def _round_sympy_object(value: sympy.Basic, digits: int | None) -> sympy.Basic:
    if isinstance(value, sympy.Interval | sympy.Union | sympy.FiniteSet):
        args = [arg if arg.is_Integer else _round_sympy_object(arg, digits) for arg in value.args]
        # The set's own constructor would merge endpoints that round to the same number.
        return sympy.Basic.__new__(type(value), *args)
    if isinstance(value, sympy.Float) and digits is not None:
        return reduce_digits(value, digits)
    if not value.is_number or value.has(sympy.Float, sympy.oo, -sympy.oo, sympy.zoo):
        return value
    roots = value.atoms(sympy.CRootOf)
    if roots and all(root.is_real for root in roots):  # these have no standard notation
        return _round_expression_with_roots(value, digits or _DEFAULT_ROOT_DIGITS)
    return value if digits is None else _evaluate_quantity(value, digits)


def _evaluate_quantity(value: object, digits: int | None) -> sympy.Basic:
    computation = convert_to_computation(value)
    if computation is None:
        raise ModelError(
            f"There is no LaTeX for {format_value(value)}. Pass a model, a result of one, "
            "a number, a sympy expression, or a list of rows as {heading: cell}."
        )
    quantity = Quantity(computation)
    return quantity.expr() if digits is None else quantity.evalf(digits)


def _round_expression_with_roots(number: sympy.Expr, digits: int) -> sympy.Float:
    roots = {f"x{index}": root for index, root in enumerate(number.atoms(sympy.CRootOf))}
    formula = number.xreplace({root: sympy.Symbol(name) for name, root in roots.items()})
    node = read_value(formula, "The value", {})

    def enclose_value(interpreter: BallInterpreter) -> arb:
        balls = {graph.make_symbol(name): _enclose_real_root(root) for name, root in roots.items()}
        return interpreter.evaluate_expression(node, balls)

    round_value = partial(round_to_digits, digits=digits)
    with limit_numeric_work():
        return evaluate_adaptively(
            enclose_value, digits_to_bits(digits), round_value, lambda: None, round_value
        )


def _enclose_real_root(root: sympy.CRootOf) -> arb:
    coefficients = [int(coefficient) for coefficient in reversed(root.poly.all_coeffs())]
    complex_roots: Any = fmpz_poly(coefficients).complex_roots()
    real_roots = sorted(ball.real for ball, _ in complex_roots if ball.imag.is_zero())
    return real_roots[root.index]


# Tables of records.


def _format_records(
    records: Sequence[Mapping[Any, object]],
    *,
    digits: int | None = None,
    decimals: int | None = None,
    name: ResultName | None = None,
    caption: str | None = None,
    label: str | None = None,
    floating: bool = True,
    symbols: SymbolOverrides | None = None,
    width: float = DEFAULT_WIDTH_EM,
) -> str:
    notation = Notation(symbols)
    keys = dict.fromkeys(*read_mapping(record, "A row", "{heading: cell}") for record in records)
    if not keys:
        raise ModelError(
            "latex() received a list without cells. Pass at least one row as {heading: cell}."
        )
    check_table_size(len(records), len(keys))
    headers = [notation.format_column_header(key) for key in keys]
    spec = None if decimals is None else make_fixed_point_spec(decimals, digits)
    columns = []
    for key in keys:
        values = [record.get(key) for record in records]
        if isinstance(key, ParameterName):
            columns.append(_convert_column(values, None, None))
        else:
            columns.append(_convert_column(values, digits, spec))
    label_column_count = 1 if len(keys) > 1 else 0
    rows = list(zip(*columns))
    table = LatexTableSpec(headers, rows, label_column_count, notation.format_name(name))
    return format_table_latex(table, notation, width, caption, label, floating)


def _convert_column(
    values: list[object], digits: int | None, fixed_point_spec: str | None
) -> list[LatexCellValue]:
    ambiguous_strings = _find_ambiguous_strings(values)
    cells: list[LatexCellValue] = []
    for value in values:
        if type(value) is str and value in ambiguous_strings:
            cells.append(repr(value))
        elif fixed_point_spec is None:
            cells.append(_convert_cell(_convert_scalar(value), digits))
        else:
            cells.append(_convert_fixed_point_cell(_convert_scalar(value), fixed_point_spec))
    return cells


def _find_ambiguous_strings(values: list[object]) -> set[str]:
    """Return the strings that print like a value of another type, as "1" does beside 1."""
    strings = {value for value in values if type(value) is str}
    if not strings:
        return strings
    others = (value for value in values if not isinstance(value, str | Quantity | None))
    return strings.intersection(map(format_label, others))


def _convert_scalar(value: object) -> object:
    """Return an array scalar as a Python number. A float32 becomes the decimal it prints as."""
    value = unwrap_scalar(value)
    is_narrow_float = is_numpy_scalar(value) and get_narrow_format(value) is not None
    return float(str(value)) if is_narrow_float else value


def _convert_cell(value: object, digits: int | None) -> LatexCellValue:
    """Convert one cell. `digits` applies only to quantities and floats, so counts stay exact."""
    if value is None or (isinstance(value, float) and isnan(value)):
        return EM_DASH
    if isinstance(value, Raw):
        return value
    if isinstance(value, bool) or not isinstance(value, Number | Quantity | sympy.Basic):
        return format_label(value)
    is_rounded = isinstance(value, Quantity | float | sympy.Float)
    return _convert_to_sympy(value, digits if is_rounded else None)


def _convert_fixed_point_cell(value: object, spec: str) -> LatexCellValue:
    """Convert one cell, and round a quantity or a float to a number of decimals."""
    if isinstance(value, Quantity):
        return FixedPointText(format(value, spec))
    if isinstance(value, float) and isfinite(value):
        return FixedPointText(format_float(value, spec))
    if not isinstance(value, sympy.Float):
        return _convert_cell(value, None)
    text = format_sympy_number(value, spec)
    if text is None:
        raise UndecidedError(
            f"{value} is already rounded, so its digits do not determine the format {spec!r}. "
            "Pass another value for decimals, or use the exact value."
        )
    return FixedPointText(text)
