"""Algebra on one domain: closed forms, and the reduction of a sign to that of a few factors.

These are the primitives that the strategies in `proofs/strategy_table.py` are built from. They
simplify, and never search for a counterexample or subdivide a range.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from exactrsa.algebra.power_products import PowerProductField
from exactrsa.algebra.rational_functions import DEFAULT_MAX_SUBDIVISIONS, RationalFunctionField
from exactrsa.algebra.sign_factorization import factorize_sign
from exactrsa.arithmetic.intervals import IntervalBox
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import ConstantNode, Node, PowerNode, ProductNode, SumNode, SymbolNode
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.signs.constants import require_constant_sign
from exactrsa.solver.signs.sign_reduction import SignReduction
from exactrsa.solver.signs.termwise import TermwiseProof, TermwiseProver

FAST_CLOSED_FORM_WORK_LIMIT = 0.03
_CLOSED_FORM_WORK_LIMIT = 1.5
_CANCELLATION_WORK_LIMIT = 0.3
_POWER_PRODUCT_WORK_LIMIT = 0.25
_FACTOR_WORK_LIMIT = 0.1  # for the closed form of one factor of a power product
_FAST_TERMWISE_WORK_LIMIT = 0.05
_MAX_CACHED_SIGN_COUNT = 100_000


class Derivative(NamedTuple):
    """Describes an expression as the derivative of `value`, whose structure is simpler."""

    value: Node
    name: str


class ConstraintCombination(NamedTuple):
    """An expression has `sign`, as it is `multiplier`·`constraint` plus a rest that agrees."""

    sign: int
    multiplier: Node
    constraint: Node


class AlgebraContext:
    """Algebra on the subset of `box` where `constraints` are positive and `zeros` are 0.

    `requirements` are the constraints as they were written, before normalization.
    """

    def __init__(
        self,
        box: IntervalBox,
        requirements: Sequence[Node],
        constraints: Sequence[Node],
        zeros: Collection[Node],
    ) -> None:
        self.constraints = constraints
        self._field_arguments = box, requirements if constraints else (), constraints
        self.field = RationalFunctionField(*self._field_arguments)
        self._products: PowerProductField | None = None
        self._assumed_signs = dict.fromkeys(constraints, 1) | dict.fromkeys(zeros, 0)
        self._known_signs: dict[Node, SignReduction] = {}
        self._termwise_failures: set[Node] = set()

    @property
    def is_stale(self) -> bool:
        """Whether the caches have grown so large that the domain should replace this context."""
        return len(self._known_signs) > _MAX_CACHED_SIGN_COUNT or self.field.is_stale

    @property
    def products(self) -> PowerProductField:
        if self._products is None or self._products.is_stale:
            self._products = PowerProductField(*self._field_arguments)
        return self._products

    def reduce_sign(self, node: Node, use_assumptions: bool = True) -> SignReduction:
        """Reduce by intervals, or else factor the closed form and drop each factor with a sign."""
        if node in self._known_signs:
            return self._known_signs[node]
        if node.is_positive or not node.symbols:
            sign: int | None = require_constant_sign(node)
        else:
            sign = self.field.intervals(node).sign
        if sign is not None:
            reduction = SignReduction(sign)
        elif use_assumptions:
            reduction = self._drop_termwise_factors(self.reduce_closed_form(node))
        else:
            factored = _factorize(self.field, node)
            reduction = factored if factored.sign else SignReduction(0)
        if not reduction.factors:
            self._known_signs[node] = reduction
        return reduction

    def reduce_closed_form(
        self, node: Node, max_subdivisions: int = DEFAULT_MAX_SUBDIVISIONS
    ) -> SignReduction:
        """Sign each factor of the closed form by the coefficient test or by the assumptions."""
        factored = _factorize(self.field, node, max_subdivisions)
        signs = {factor: self._reduce_by_assumptions(factor) for factor in factored.factors}
        reduction = factored.substitute(signs)
        return reduction if reduction.sign else SignReduction(0)

    def reduce_to_shortest_factors(self, node: Node) -> SignReduction:
        """Like `reduce_sign`, but expand a factor only if that does not make it much longer."""
        if node.is_positive or not node.symbols:
            return SignReduction(require_constant_sign(node))
        unexpanded = SignReduction.from_factor(node)
        with attempt_within(_POWER_PRODUCT_WORK_LIMIT):
            unexpanded = _factorize(self.products, node)
        expansions = {factor: self._expand_if_short(factor) for factor in unexpanded.factors}
        return self._drop_termwise_factors(unexpanded.substitute(expansions))

    def _expand_if_short(self, factor: Node) -> SignReduction | None:
        with attempt_within(_FACTOR_WORK_LIMIT):
            expanded = self.reduce_closed_form(factor)
            if sum(map(_count_edges, expanded.factors)) <= 2 * _count_edges(factor):
                return expanded
        return None

    def cancel_between_levels(self, node: Node, derivative: Derivative | None = None) -> Node:
        """Return an equal expression without the factors that cancel, so with a cheaper form."""
        with attempt_within(_CANCELLATION_WORK_LIMIT, UndecidedError):
            if derivative is None:
                return self.products.to_node(self.products(node))
            value = self.products.to_node(self.products(derivative.value))
            return differentiate_expression(value, derivative.name)
        return node

    def compare_termwise(self, node: Node, work_units: float) -> TermwiseProof | None:
        with attempt_within(work_units, UndecidedError):
            return TermwiseProver(self.products, self.constraints).prove_sign(node)
        return None

    def _drop_termwise_factors(self, reduction: SignReduction) -> SignReduction:
        signs = {factor: self._reduce_termwise(factor) for factor in reduction.factors}
        return reduction.substitute(signs)

    def _reduce_termwise(self, factor: Node) -> SignReduction | None:
        if factor in self._termwise_failures or _is_rational_function(factor):
            return None
        proof = self.compare_termwise(factor, _FAST_TERMWISE_WORK_LIMIT)
        if proof is not None and proof.step.is_strict:
            return SignReduction(proof.sign)
        self._termwise_failures.add(factor)
        return None

    def _reduce_by_assumptions(self, factor: Node) -> SignReduction | None:
        if not factor.symbols:
            return SignReduction(require_constant_sign(factor))
        if factor in self._assumed_signs:
            return SignReduction(self._assumed_signs[factor])
        combination = self.find_constraint_combination(factor)
        return None if combination is None else SignReduction(combination.sign)

    def find_constraint_combination(self, node: Node) -> ConstraintCombination | None:
        """Write `node` as a multiple of an assumption plus a rest that agrees with it in sign."""
        for constraint, constraint_sign in self._assumed_signs.items():
            for name in sorted(constraint.symbols & node.symbols):
                with suppress(UndecidedError, UndefinedError):
                    numerator = differentiate_expression(node, name)
                    ratio = numerator / differentiate_expression(constraint, name)
                    multiplier = self.field.to_node(self.field(ratio))
                    multiplier_sign = self.reduce_sign(multiplier, False).known_sign
                    if not multiplier_sign:
                        continue
                    product_sign = multiplier_sign * constraint_sign
                    rest_sign = self.reduce_sign(node - multiplier * constraint, False).known_sign
                    if rest_sign is not None and rest_sign * product_sign >= 0:
                        sign = rest_sign or product_sign
                        return ConstraintCombination(sign, multiplier, constraint)
        return None


def has_fractional_power(root: Node) -> bool:
    """Return whether a compound expression in the parameters has a non-integer exponent."""
    return any(
        node.base.args and node.base.symbols and not node.exponent.is_integer
        for node in graph.walk_nodes(root)
        if isinstance(node, PowerNode)
    )


def get_closed_form_work_limit(root: Node) -> float:
    """With fractional powers, as under noise, a closed form grows fast and proves little."""
    return FAST_CLOSED_FORM_WORK_LIMIT if has_fractional_power(root) else _CLOSED_FORM_WORK_LIMIT


def _factorize(
    field: RationalFunctionField, node: Node, max_subdivisions: int = DEFAULT_MAX_SUBDIVISIONS
) -> SignReduction:
    sign, bases = factorize_sign(field, field(node), max_subdivisions)
    return SignReduction(sign, {field.base_to_node(base): bases[base] for base in bases})


def _is_rational_function(root: Node) -> bool:
    for node in graph.walk_nodes(root):
        is_integer_power = isinstance(node, PowerNode) and node.exponent.is_integer
        is_arithmetic = isinstance(node, ConstantNode | SymbolNode | SumNode | ProductNode)
        if not (is_integer_power or is_arithmetic):
            return False
    return True


def _count_edges(root: Node) -> int:
    """Return the number of nodes and edges of a graph, in which a long sum weighs its terms."""
    return sum(1 + len(node.args) for node in graph.walk_nodes(root))
