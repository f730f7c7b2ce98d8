"""Conversion of sympy expressions to graphs."""

from collections.abc import Callable
from functools import partial, reduce

import sympy
from flint import fmpq

from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.labels import format_value
from exactrsa.core.number_reader import make_infinite_value_error, try_read_number
from exactrsa.core.parameters import SymbolTable, declare_symbol
from exactrsa.core.sympy_numbers import UnevaluatedPower
from exactrsa.errors import ModelError, UndecidedError

type PiecewiseReader = Callable[[sympy.Piecewise], Node]

_MAX_BINOMIAL_DEGREE = 200  # factors; a longer polynomial is slower than the gamma function
_POLYGAMMA_ORDERS = range(100)  # these occur in the series of gamma
_SPECIAL_FUNCTIONS = (sympy.sin, sympy.cos, sympy.atan, sympy.erf, sympy.gamma, sympy.Abs)
_REWRITE_TARGETS = frozendict(
    {
        sympy.sinh: sympy.exp,
        sympy.cosh: sympy.exp,
        sympy.tanh: sympy.exp,
        sympy.erfc: sympy.erf,
        sympy.factorial: sympy.gamma,
        sympy.beta: sympy.gamma,
    }
)


class SympyReader:
    """Converts sympy expressions to graphs, visiting each shared subexpression once.

    `where` names the input in error messages, and `symbols` receives its symbols. A graph has no
    branches, so each Piecewise is passed to `read_piecewise`, and rejected if that is None.
    """

    def __init__(
        self, where: str, symbols: SymbolTable, read_piecewise: PiecewiseReader | None
    ) -> None:
        self._where, self._symbols = where, symbols
        self._read_piecewise = read_piecewise or self._reject_piecewise
        self._nodes: dict[sympy.Basic, Node] = {}

    def read_expression(self, expr: sympy.Basic) -> Node:
        if expr not in self._nodes:
            atom = self._read_atom(expr)
            self._nodes[expr] = self._read_operation(expr) if atom is None else atom
        return self._nodes[expr]

    def _read_atom(self, expr: sympy.Basic) -> Node | None:
        if expr.is_Rational:
            return graph.make_constant(fmpq(expr.p, expr.q))
        if expr.is_Float:
            return try_read_number(float(expr) if _is_double(expr) else str(expr))
        if isinstance(expr, sympy.Symbol):
            if isinstance(expr, sympy.Dummy) or expr.is_real is False:
                raise ModelError(
                    f"{self._where} uses {expr}, which is not a plain real symbol. "
                    "Make it with exactrsa.real, positive or rate."
                )
            declare_symbol(self._symbols, expr)
            return graph.make_symbol(expr.name)
        if expr is sympy.true or expr is sympy.false:
            return graph.make_constant(int(bool(expr)))
        if expr is sympy.oo or expr is -sympy.oo:
            raise make_infinite_value_error(self._where)
        if expr is sympy.E:
            return graph.exp(graph.ONE)
        if expr is sympy.pi:
            return graph.make_constant(4) * graph.make_call("atan", graph.ONE)
        if expr is sympy.EulerGamma:
            return -graph.make_polygamma(0, graph.ONE)
        if hasattr(expr, "as_graph"):  # an opaque coefficient of a series
            return expr.as_graph(self._where, self._symbols)
        return None

    def _read_operation(self, expr: sympy.Basic) -> Node:
        match expr:
            case sympy.Add():
                return graph.make_sum(self._read_args(expr))
            case sympy.Mul():
                return graph.make_product(self._read_args(expr))
            case sympy.Pow() | UnevaluatedPower():
                return graph.make_power(*self._read_args(expr))
            case sympy.exp():
                return graph.exp(self.read_expression(expr.exp))
            case sympy.log():
                argument, *base = self._read_args(expr)
                return graph.log(argument) / graph.log(*base) if base else graph.log(argument)
            case sympy.Max():
                return reduce(partial(_make_extremum, 1), self._read_args(expr))
            case sympy.Min():
                return reduce(partial(_make_extremum, -1), self._read_args(expr))
            case sympy.Piecewise():
                return self._read_piecewise(expr)
            case sympy.binomial():
                return self.read_expression(_rewrite_binomial(*expr.args))
            case sympy.polygamma(args=(order, argument)) if order in _POLYGAMMA_ORDERS:
                return graph.make_polygamma(int(order), self.read_expression(argument))
        function = type(expr)
        if function in _SPECIAL_FUNCTIONS:
            return graph.make_call(function.__name__, *self._read_args(expr))
        if function in _REWRITE_TARGETS:
            return self.read_expression(expr.rewrite(_REWRITE_TARGETS[function], deep=False))
        raise self._make_unsupported_error(expr)

    def _read_args(self, expr: sympy.Basic) -> list[Node]:
        return [self.read_expression(arg) for arg in expr.args]

    def _make_unsupported_error(self, expr: sympy.Basic) -> ModelError:
        function_names = [kind.__name__ for kind in (*_SPECIAL_FUNCTIONS, *_REWRITE_TARGETS)]
        supported = ", ".join(sorted([*function_names, "Max", "Min", "Piecewise", "binomial"]))
        return ModelError(
            f"{self._where} contains {format_value(expr)}, which exactrsa cannot use. A value "
            f"must be finite and real, built from arithmetic, powers, exp, log and {supported}."
        )

    def _reject_piecewise(self, piecewise: sympy.Piecewise) -> Node:
        names = ", ".join(sorted(map(str, piecewise.free_symbols)))
        raise UndecidedError(
            f"{self._where} contains {format_value(piecewise)}, whose branch depends on {names}.",
            "Substitute values for those parameters into it first.",
        )


def _rewrite_binomial(n: sympy.Expr, k: sympy.Expr) -> sympy.Expr:
    """Return binomial(n, k) in supported functions, avoiding gamma's poles for integers."""
    if k.is_Integer and 0 <= k <= _MAX_BINOMIAL_DEGREE:
        return sympy.Mul(*((n - index) / (index + 1) for index in range(k)))

    def make_gamma_ratio(upper: sympy.Expr) -> sympy.Expr:
        arguments = upper + 1, k + 1, upper - k + 1
        numerator, left, right = (sympy.gamma(argument, evaluate=False) for argument in arguments)
        return numerator / (left * right)

    if not (n.is_integer and k.is_integer):
        return make_gamma_ratio(n)
    sign = sympy.cos(sympy.pi * k, evaluate=False)
    return sympy.Piecewise(
        (0, k < 0),
        (sign * make_gamma_ratio(k - n - 1), n < 0),
        (0, n < k),
        (make_gamma_ratio(n), True),
    )


def _make_extremum(sign: int, left: Node, right: Node) -> Node:
    """Return the maximum of two values if `sign` is 1, and the minimum if it is −1."""
    signed_distance = graph.make_constant(sign) * graph.make_call("Abs", left - right)
    return (left + right + signed_distance) / graph.make_constant(2)


def _is_double(number: sympy.Float) -> bool:
    """Return whether a Float equals a normal Python float, whose repr keeps all 17 digits."""
    nearest = float(number)
    return 1e-300 < abs(nearest) < 1e300 and number == sympy.Float(nearest)
