"""Symbols for free parameters, and their declared ranges."""

from fractions import Fraction
from functools import lru_cache
from math import inf

from sympy import Symbol

from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError

type SymbolTable = dict[str, Symbol]
type Endpoint = Fraction | float  # a float only for an infinite endpoint

_SIGNS = ("positive", "negative", "nonnegative", "nonpositive")


def _make_parameter(name: str, **assumptions: bool) -> Symbol:
    if not isinstance(name, str) or not name:
        raise ModelError(
            f"A parameter's name is a string such as 'alpha', not {format_value(name)}."
        )
    return Symbol(name, **assumptions)


def positive(name: str) -> Symbol:
    """Return a parameter that ranges over (0, ∞), such as a rationality or a prior weight.

    Parameters
    ----------
    name : str
        The parameter's name. Parameters are matched by name.

    Examples
    --------
    >>> positive("alpha") > 0
    True
    """
    return _make_parameter(name, positive=True)


def rate(name: str) -> Symbol:
    """Return a parameter that ranges over (0, 1), such as a noise rate.

    Parameters
    ----------
    name : str
        The parameter's name. Parameters are matched by name.

    Examples
    --------
    >>> 1 - rate("epsilon")
    1 - epsilon
    """
    # sympy has no "below 1", but it stores, compares and pickles any assumption it is given.
    return _make_parameter(name, positive=True, below_one=True)


def real(name: str) -> Symbol:
    """Return a parameter that ranges over all real numbers, such as a cost.

    Parameters
    ----------
    name : str
        The parameter's name. Parameters are matched by name.

    Examples
    --------
    >>> real("cost") > 0
    cost > 0
    """
    return _make_parameter(name, real=True)


def get_declared_range(symbol: Symbol) -> tuple[Endpoint, Endpoint]:
    """Return the endpoints of the range that a symbol's assumptions imply."""
    assumptions = symbol.assumptions0
    low = Fraction(0) if assumptions.get("extended_nonnegative") else -inf
    if assumptions.get("below_one"):
        return low, Fraction(1)
    high = Fraction(0) if assumptions.get("extended_nonpositive") else inf
    return low, high


def is_closed_at_zero(symbol: Symbol) -> bool:
    """Return whether a symbol's range is closed at 0. Every other endpoint is open."""
    return 0 in get_declared_range(symbol) and symbol.is_zero is None


@lru_cache(maxsize=4096)
def _normalize_assumptions(symbol: Symbol) -> dict[str, bool]:
    """Return the assumptions that a symbol's range implies. Reject a symbol that has others."""
    assumptions = symbol.assumptions0
    sign = next((sign for sign in _SIGNS if assumptions.get(f"extended_{sign}")), "real")
    supported = {"real": True, sign: True}
    supported |= {key: True for key in ("integer", "below_one") if assumptions.get(key)}
    implied = Symbol(symbol.name, **supported).assumptions0
    unsupported = sorted(
        f"{key}={value}" for key, value in assumptions.items() if implied.get(key) != value
    )
    if unsupported:
        raise ModelError(
            f"The symbol {symbol.name} assumes {', '.join(unsupported)}, which exactrsa cannot "
            f"honour. Assume only real, integer, {', '.join(_SIGNS)}, or use a formula such as 2*n."
        )
    return implied


def declare_symbol(symbols: SymbolTable, symbol: Symbol) -> None:
    """Add `symbol` to `symbols`. Reject it if its name is there with a different range."""
    assumptions = _normalize_assumptions(symbol)
    declared = symbols.setdefault(symbol.name, symbol)
    if assumptions != _normalize_assumptions(declared):
        raise ModelError(
            f"Two symbols are named {symbol.name!r}, and their ranges differ. Symbols are matched "
            "by name, so use the same symbol in both places, or rename one."
        )
