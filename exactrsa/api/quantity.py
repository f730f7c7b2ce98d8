"""`Quantity`: a lazy scalar, which is evaluated exactly or numerically on request."""

import builtins
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from math import inf
from numbers import Number
from typing import Any, NoReturn

import sympy

from exactrsa.api.argument_types import (
    LatexName,
    LatexSymbols,
    ParameterLike,
    RangesLike,
    ScalarLike,
    Substitutions,
)
from exactrsa.api.cell_evaluation import (
    PREVIEW_WORK_LIMIT,
    compute_digits,
    compute_display_cells,
    format_computation,
    limit_numeric_work,
)
from exactrsa.api.claim import Claim, make_comparison
from exactrsa.api.latex_fallback import choose_formula_or_steps
from exactrsa.api.operators import ArithmeticMixin, BinaryOperator
from exactrsa.api.steps import Steps, derive_steps
from exactrsa.arithmetic.rounding import (
    compute_decimal_bounds,
    digits_to_bits,
    round_ball_to_float,
    round_rational_to_float,
)
from exactrsa.arithmetic.sympy_interpreter import to_sympy_rational
from exactrsa.core.budget import EXACT_WORK_LIMIT, NUMERIC_WORK_LIMIT, limit_public_call
from exactrsa.core.graph import (
    MINUS_ONE,
    CallNode,
    ExpNode,
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    QueryNode,
    QuotientNode,
    SumNode,
    make_node,
)
from exactrsa.core.labels import format_value
from exactrsa.core.mappings import read_mapping
from exactrsa.core.number_reader import try_read_number
from exactrsa.core.parameters import positive, real
from exactrsa.core.step_names import StepName
from exactrsa.core.value_reader import DeferredValue
from exactrsa.errors import ErrorHint, ModelError, UndecidedError
from exactrsa.factors.conditionals import TableEntryQuery
from exactrsa.printing.html_output import MATHJAX_NOTATION, format_equations_mathjax
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM
from exactrsa.printing.latex_values import format_value_latex
from exactrsa.printing.notation import Notation
from exactrsa.printing.plain_text import format_cell_text
from exactrsa.printing.table_data import MissingValue
from exactrsa.recursion.depth_queries import take_depth_limit
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.input_reader import read_integer
from exactrsa.solver.queries.limit_request import LimitRequest
from exactrsa.solver.queries.operators import DerivativeQuery

FLOAT_BITS = 53  # the precision of a Python float
_BOUNDS_GUARD_BITS = 8  # so that both bounds usually agree at the first precision tried
_SERIES_WORK_LIMIT = 2 * EXACT_WORK_LIMIT


class Quantity(DeferredValue, ArithmeticMixin[ScalarLike, "Quantity"]):
    """A probability, or arithmetic on probabilities. A comparison of quantities is a `Claim`."""

    _computation: Computation

    def __init__(self, computation: Computation) -> None:
        self._computation = computation

    @property
    def parameters(self) -> dict[str, sympy.Symbol]:
        """The free parameters, by name."""
        return dict(self._computation.domain.symbols)

    def expr(self) -> sympy.Expr:
        """Return the closed form, with common factors cancelled.

        Examples
        --------
        >>> from exactrsa import Model, positive
        >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=positive("alpha"))
        >>> model.listener(1).p("few", given="some").expr()
        (2**alpha + 1)/(2**alpha + 2)
        """
        hints = ErrorHint.STEPS, ErrorHint.DIGITS
        with limit_public_call(EXACT_WORK_LIMIT, "The closed form", *hints):
            return self._computation.to_sympy()

    def steps(self, abbreviations: Mapping[Any, ScalarLike] | None = None) -> Steps:
        """Return the closed form as named steps, whose number grows linearly with depth.

        Parameters
        ----------
        abbreviations : {name: value}, optional
            Names for formulas in the parameters, or for other quantities.

        Examples
        --------
        >>> from exactrsa import Model, positive
        >>> alpha = positive("alpha")
        >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=alpha)
        >>> model.speaker(1).p("some", given="every").steps({"x": 2**alpha})
        x = 2**alpha
        S_1(some | every) = 1/(x + 1)
        """
        with limit_public_call(NUMERIC_WORK_LIMIT, "The list of steps", ErrorHint.DIGITS):
            graphs = _read_abbreviations(abbreviations, self._computation.domain)
            steps = derive_steps([self._computation], abbreviations=graphs)
        entry_name, result_symbol = _find_entry_name(self._computation), steps[-1].symbol
        is_unnamed = result_symbol.name.startswith("result")
        if entry_name and is_unnamed and entry_name not in steps.names.values():
            steps.names[result_symbol] = entry_name
        return steps

    def evalf(self, digits: int = 15) -> sympy.Float:
        """Return the value, correctly rounded to `digits` significant digits."""
        with limit_numeric_work():
            return compute_digits(self._computation, digits)

    def bounds(self, digits: int = 15) -> tuple[sympy.Number, sympy.Number]:
        """Return two exact numbers that enclose the value, and agree to `digits` digits."""
        with limit_numeric_work():
            return self._computation.evaluate_adaptively(
                digits_to_bits(digits) + _BOUNDS_GUARD_BITS,
                partial(compute_decimal_bounds, digits=digits),
                lambda value: (to_sympy_rational(value), to_sympy_rational(value)),
            )

    def float(self) -> builtins.float:  # in this class, the bare name `float` is this method
        """Return the nearest float."""
        with limit_numeric_work():
            return self._computation.evaluate_adaptively(
                FLOAT_BITS, round_ball_to_float, round_rational_to_float
            )

    def __float__(self) -> builtins.float:
        return self.float()

    def subs(self, values: Substitutions, value: ScalarLike | None = None, /) -> Quantity:
        """Return the quantity with values substituted simultaneously for its parameters.

        Parameters
        ----------
        values : {parameter: value}, or one parameter
            A parameter is a symbol or its name.
        value : number, expression or quantity, optional
            The value, if `values` is one parameter.
        """
        with limit_substitution_work():
            binding = self._computation.domain.read_binding(values, value)
            return Quantity(self._computation.substitute(binding))

    def diff(self, symbol: ParameterLike) -> Quantity:
        """Return the partial derivative with respect to `symbol`."""
        name = self._computation.domain.resolve_name(symbol)
        return Quantity(Computation.from_query(DerivativeQuery(self._computation, name)))

    def limit(
        self,
        symbol: ParameterLike,
        to: ScalarLike,
        *,
        where: RangesLike | None = None,
        digits: int | None = None,
    ) -> sympy.Expr:
        """Return the limit, as a `Piecewise` if it depends on how other parameters compare.

        Parameters
        ----------
        symbol : symbol or str
            The parameter that varies.
        to : number, expression or sympy.oo
            A value in the range of `symbol`, or an end of that range.
        where : {parameter: (low, high)}, optional
            Narrower ranges, as in `prove`.
        digits : int, optional
            Return a proved Float, which is feasible where the exact limit is too large.
        """
        work_limit = NUMERIC_WORK_LIMIT if digits else EXACT_WORK_LIMIT
        hint = "Pass digits=15 for proved digits, or put in values for other parameters first."
        with limit_public_call(work_limit, "The limit", hint):
            return _compute_limit(LimitRequest.read(self._computation, symbol, to, where), digits)

    def series(
        self,
        symbol: ParameterLike,
        to: ScalarLike = 0,
        terms: int = 3,
        *,
        where: RangesLike | None = None,
    ) -> sympy.Expr:
        """Return the first `terms` terms of the expansion, plus an O() for the remainder.

        `symbol`, `to` and `where` are as in `limit`.
        """
        hint = "Ask for fewer terms, or for less depth."
        with limit_public_call(_SERIES_WORK_LIMIT, "The series", hint):
            request = LimitRequest.read(self._computation, symbol, to, where)
            return request.compute_series(read_integer(terms, 1, "terms"))

    def log(self) -> Quantity:
        """Return the natural logarithm."""
        return Quantity(Computation.combine(LogNode, [self._computation]))

    def exp(self) -> Quantity:
        """Return the exponential."""
        return Quantity(Computation.combine(ExpNode, [self._computation]))

    def __abs__(self) -> Quantity:
        return Quantity(Computation.combine(CallNode, [self._computation], "Abs"))

    def __neg__(self) -> Quantity:
        return Quantity(-self._computation)

    def _apply_operator(self, operator: BinaryOperator, left: object, right: object) -> Quantity:
        left_value, right_value = convert_to_computation(left), convert_to_computation(right)
        if left_value is None or right_value is None:
            return NotImplemented
        return Quantity(_compute_binary_operation(operator, left_value, right_value))

    def __eq__(self, other: object) -> Claim:  # type: ignore[override]
        if _is_pytest_approx(other):
            return self.float() == other  # type: ignore[return-value]
        return _compare("==", self, other)

    def __ne__(self, other: object) -> Claim:  # type: ignore[override]
        if _is_pytest_approx(other):
            return self.float() != other  # type: ignore[return-value]
        return _compare("!=", self, other)

    def __lt__(self, other: ScalarLike) -> Claim:
        return _compare("<", self, other)

    def __le__(self, other: ScalarLike) -> Claim:
        return _compare("<=", self, other)

    def __gt__(self, other: ScalarLike) -> Claim:
        return _compare(">", self, other)

    def __ge__(self, other: ScalarLike) -> Claim:
        return _compare(">=", self, other)

    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise TypeError("A quantity is neither true nor false. Compare it, as in `p > 0`.")

    def latex(
        self,
        *,
        digits: int | None = None,
        name: LatexName | None = None,
        label: str | None = None,
        display: bool | None = None,
        symbols: LatexSymbols | None = None,
        width: builtins.float = DEFAULT_WIDTH_EM,
    ) -> str:
        r"""Return LaTeX for the closed form, or for its steps if they are shorter.

        Parameters
        ----------
        digits : int, optional
            Write this many proved digits instead.
        name : str or symbol, optional
            The left side of the equation.
        label : str, optional
            Number the equation, and give it this LaTeX label.
        display : bool, optional
            Whether to use display math. By default a short formula is inline.
        symbols : {parameter: str}, optional
            The LaTeX for parameters.
        width : float
            The line width in ems, to which a long formula is broken.

        Examples
        --------
        >>> from exactrsa import Model, positive
        >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=positive("alpha"))
        >>> print(model.listener(1).p("few", given="some").latex(symbols={"alpha": r"\lambda"}))
        $\frac{2^{\lambda} + 1}{2^{\lambda} + 2}$
        """
        notation = Notation(symbols)
        if digits is not None:
            value = self.evalf(digits)
        elif display is False:
            value = self.expr()
        else:
            value = choose_formula_or_steps(self.expr, self.steps)
        if isinstance(value, Steps):
            return value.latex(name=name, label=label, symbols=symbols, width=width)
        left_side = notation.format_name(name)
        return format_value_latex(value, notation, width, left_side, label, display)

    def __str__(self) -> str:
        (cell,) = compute_display_cells([self._computation], PREVIEW_WORK_LIMIT)
        if cell is not MissingValue.PENDING:
            return format_cell_text(cell)
        methods = ".expr(), .steps() or .subs()" if self.parameters else ".evalf() or .steps()"
        return f"not computed; use {methods}"

    def __repr__(self) -> str:
        return f"Quantity({self})"

    def _repr_latex_(self) -> str | None:
        (cell,) = compute_display_cells([self._computation], PREVIEW_WORK_LIMIT)
        if isinstance(cell, MissingValue):
            return None
        prefix = r"\approx " if cell.is_Float else ""
        return format_equations_mathjax([("", prefix + MATHJAX_NOTATION.format_expression(cell))])

    def __format__(self, spec: str) -> str:
        return format_computation(self._computation, spec, self.__str__)


def limit_substitution_work() -> AbstractContextManager[None]:
    return limit_public_call(NUMERIC_WORK_LIMIT, "The substitution", "Use shorter values.")


def convert_to_computation(value: object) -> Computation | None:
    """Return a quantity, number or sympy expression as a computation; None for anything else."""
    if isinstance(value, Quantity):
        return value._computation
    is_scalar = getattr(value, "shape", None) == () or isinstance(value, Number | sympy.Expr)
    if not is_scalar and try_read_number(value) is None:
        return None
    with limit_substitution_work():
        return Computation.read(value, "The value")


def find_table_entry(value: Computation) -> TableEntryQuery | None:
    """Return the query if `value` is a table entry, with no arithmetic applied."""
    match value.node:
        case QueryNode(TableEntryQuery() as entry):
            return entry
    return None


def _compute_binary_operation(
    operator: BinaryOperator, left: Computation, right: Computation
) -> Computation:
    match operator:
        case BinaryOperator.ADD:
            return Computation.combine(SumNode, [left, right])
        case BinaryOperator.SUBTRACT:
            return left - right
        case BinaryOperator.MULTIPLY:
            return Computation.combine(ProductNode, [left, right])
        case BinaryOperator.DIVIDE:
            reciprocal = Computation(make_node(PowerNode, (right.node, MINUS_ONE)), right.domain)
            return Computation.combine(QuotientNode, [left, reciprocal])
        case BinaryOperator.POWER:
            return Computation.combine(PowerNode, [left, right])


def _compare(relation: str, left: Quantity, right: object) -> Claim:
    right_value = convert_to_computation(right)
    if right_value is None:
        return NotImplemented
    return make_comparison(relation, left._computation, right_value)


def _is_pytest_approx(value: object) -> bool:
    """Return whether `value` is from `pytest.approx`, which compares only with plain numbers."""
    return type(value).__name__ == "ApproxScalar"


def _compute_limit(request: LimitRequest, digits: int | None) -> sympy.Expr:
    try:
        if digits is None:
            return request.compute_limit()
        limit = request.compute_uniform_limit()
    except UndecidedError:  # levels without a formula in the depth may still have a fixed point
        approach = request.query.approach
        if approach.target != inf:
            raise
        depth_limit = take_depth_limit(request.query.inner, approach.symbol)
        if depth_limit is None:
            raise
        return depth_limit.to_sympy() if digits is None else compute_digits(depth_limit, digits)
    if not isinstance(limit, Node):  # an infinite limit has no digits
        return limit
    return compute_digits(Computation(limit, request.query.domain), digits)


def _find_entry_name(value: Computation) -> StepName | None:
    """Return a name such as L1(few | some), if `value` is the probability of one outcome."""
    entry = find_table_entry(value)
    if entry is None or not entry.conditional.is_normalised:
        return None
    variables = entry.conditional.axes
    given = [entry.given[name] for name in variables if name in entry.given]
    outcome = [entry.outcome[name] for name in variables if name in entry.outcome]
    if not outcome or any(len(labels) != 1 for labels in given + outcome):
        return None
    given_labels = tuple(label for (label,) in given)
    outcome_labels = tuple(label for (label,) in outcome)
    return StepName(*entry.conditional.expression.agent_and_depth, given_labels, outcome_labels)


def _read_abbreviations(abbreviations: object, domain: Domain) -> dict[sympy.Symbol, Node]:
    """Return the graph of each abbreviation, omitting those with parameters outside `domain`."""
    graphs: dict[sympy.Symbol, Node] = {}
    if abbreviations is None:
        return graphs
    for name, value in read_mapping(abbreviations, "abbreviations", "{name: value}").items():
        symbol = name if isinstance(name, sympy.Symbol) else real(name)
        if symbol.name in domain.symbols or any(symbol.name == other.name for other in graphs):
            raise ModelError(
                f"The name {symbol.name!r} is taken by a parameter or another abbreviation. "
                "Pass steps() a different name."
            )
        computation = convert_to_computation(value)
        if computation is None:
            raise ModelError(
                f"In steps(), the abbreviation {symbol.name!r} stands for {format_value(value)}. "
                "Give a sympy expression or a quantity."
            )
        if computation.domain.symbols.keys() <= domain.symbols.keys():
            graphs[symbol] = Computation(computation.node, domain).build_uniform_graph(named=True)
            _check_assumptions(symbol, graphs[symbol], domain)
    return graphs


def _check_assumptions(symbol: sympy.Symbol, value: Node, domain: Domain) -> None:
    """Raise ModelError unless `value` is known to satisfy the assumptions of `symbol`."""
    valid_symbols = [sympy.Symbol(symbol.name), real("x")]
    if domain.find_closed_sign(value) == 1:
        valid_symbols.append(positive("x"))
    if all(symbol.assumptions0 != valid.assumptions0 for valid in valid_symbols):
        raise ModelError(
            f"In steps(), the symbol {symbol.name} assumes more than is known of the value that "
            "it abbreviates. Give its name as a string."
        )
