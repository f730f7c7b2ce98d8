"""A sympy Piecewise as a lazy value, whose branch is selected once the conditions are decided."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom, BooleanFunction

from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ConstantNode, Node, QueryNode
from exactrsa.core.labels import format_value
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.value_reader import read_value
from exactrsa.errors import Error, ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.guards import list_domain_guards
from exactrsa.solver.logic import RELATIONS
from exactrsa.solver.queries.extended_reals import make_infinite_error
from exactrsa.solver.queries.query import Query, QueryExpander
from exactrsa.solver.region import Region

_NON_FINITE = (sympy.oo, -sympy.oo, sympy.nan)
_BRANCH_COST = 20  # the same charge as for reading one sympy expression


@dataclass(frozen=True)
class PiecewiseQuery(Query):
    """The value of `expression` under `binding`.

    Only the selected branch is converted to a graph, with `binding` applied, so the other branches
    may be undefined. The query is immutable and compares by value, so that equal Piecewise
    expressions are one node, and cancel in a sum.
    """

    expression: sympy.Piecewise
    binding: Binding = EMPTY_BINDING

    depth = 0

    @cached_property
    def domain(self) -> Domain:  # type: ignore[override]
        symbols = sorted(self.expression.free_symbols, key=str)
        return Domain({symbol.name: symbol for symbol in symbols}).substitute(self.binding)

    def substitute(self, binding: Binding) -> PiecewiseQuery:
        return replace(self, binding=self.binding.compose(binding))

    def build_graph(self, expander: QueryExpander) -> Node:
        return expander(self._resolve_value(expander.region))

    def find_constant(self) -> Node | None:
        try:
            node = self._resolve_value(Region.from_domain(self.domain))
        except UndecidedError:
            return None
        return node if isinstance(node, ConstantNode) else None

    def evaluate[T](self, interpreter: Interpreter[T]) -> T:
        node = self._resolve_value(Region.from_domain(self.domain))
        return interpreter.evaluate_expression(node, {})

    def _resolve_value(self, region: SignOracle) -> Node:
        return self._apply_binding(region, self._select_branch(region, self.expression))

    def _apply_binding(self, region: SignOracle, node: Node) -> Node:
        node = self.binding(node)
        if any(region.find_sign(guard) == -1 for guard in list_domain_guards(node)):
            raise UndefinedError("A Piecewise takes the logarithm or root of a negative value.")
        return node

    def _read_expression(self, region: SignOracle, expression: sympy.Expr) -> Node:
        return read_value(expression, "A Piecewise", {}, partial(self._select_branch, region))

    def _select_branch(self, region: SignOracle, piecewise: sympy.Piecewise) -> Node:
        """Return the first branch whose condition holds, or raise CaseSplitRequired."""
        for branch, condition in piecewise.args:
            charge_work(_BRANCH_COST)
            if not self._decide_condition(region, condition):
                continue
            if branch is sympy.nan:
                break
            if branch in _NON_FINITE:
                sign = 1 if branch is sympy.oo else -1
                raise make_infinite_error(sign, "a Piecewise selects that branch")
            return self._read_expression(region, branch)
        raise UndefinedError(
            f"No branch of {format_value(piecewise)} applies to these parameter values."
        )

    def _decide_condition(self, region: SignOracle, condition: Boolean) -> bool:
        if isinstance(condition, BooleanAtom):
            return bool(condition)
        if isinstance(condition, Relational):
            left, right = (self._read_expression(region, side) for side in condition.args)
            sign = region.require_sign(self._apply_binding(region, left - right))
            return sign in RELATIONS[condition.rel_op]
        if not isinstance(condition, sympy.And | sympy.Or):
            return self._decide_condition(region, condition.to_nnf(simplify=False))
        # sympy reorders operands, so one that is undefined may precede the one that guards it.
        deciding_value = isinstance(condition, sympy.Or)
        errors: list[Error] = []
        for operand in condition.args:
            try:
                if self._decide_condition(region, operand) == deciding_value:
                    return deciding_value
            except UndecidedError as error:
                errors.insert(0, error)  # a case split may still decide the condition
            except UndefinedError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return not deciding_value


def read_piecewise(piecewise: sympy.Piecewise, context: str, symbols: SymbolTable) -> Node:
    """Validate every branch and condition, record their symbols, and return a QueryNode."""
    read_nested = partial(read_piecewise, context=context, symbols=symbols)
    for branch, condition in piecewise.args:
        expressions = _list_operands(condition, context)
        if branch not in _NON_FINITE:
            expressions.append(branch)
        for expression in expressions:
            charge_work(_BRANCH_COST)
            read_value(expression, context, symbols, read_nested)
    return graph.make_node(QueryNode, (), PiecewiseQuery(piecewise))


def _list_operands(condition: Boolean, context: str) -> list[sympy.Expr]:
    """Return both sides of each comparison in a condition."""
    if isinstance(condition, Relational):
        return list(condition.args)
    if not isinstance(condition, BooleanAtom | BooleanFunction):
        raise ModelError(
            f"{context} has the Piecewise condition {format_value(condition)}. "
            "Use comparisons such as x > 1, joined with &, | and ~."
        )
    return [side for operand in condition.args for side in _list_operands(operand, context)]
