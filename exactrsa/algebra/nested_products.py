"""An expression as a product of powers whose bases may be unexpanded sums of such products.

This is the form that the search for a short formula rearranges. Unlike a `RationalFunction`, it is
not canonical: (x + y)/y and 1 + x/y are distinct, each with its own estimated size.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from flint import fmpq

from exactrsa.algebra.polynomial_ring import RationalFunction, compute_content
from exactrsa.algebra.printed_size import estimate_min_leaf_count
from exactrsa.algebra.rational_functions import MAX_FACTORED_INTEGER_BITS, RationalFunctionField
from exactrsa.arithmetic.rationals import multiply_rationals, pow_rational
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, charge_work
from exactrsa.core.expression_size import SimplificationCost
from exactrsa.core.graph import (
    ONE,
    ConstantNode,
    ExpNode,
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    SumNode,
)

# Returns the sign of an expression wherever a formula must hold, closed ends included, or None.
type SignLookup = Callable[[Node], int | None]

EULER_NODE = graph.exp(ONE)
_UNIT = fmpq(1)

_EXPANSION_WORK_LIMIT = 0.02  # for the rational function of one subexpression
_MAX_SPLIT_EXPONENT_LEAVES = 30  # a longer exponent is not split into terms
_MAX_SPLIT_EXPONENT_GROWTH = 4  # nor is one whose terms have this many times its leaves
# If expansion gives more than ratio · leaves + slack, no enclosing node is expanded either.
_SWELL_RATIO, _SWELL_SLACK_LEAVES = 3, 20

# The size estimate, in leaves.
_BITS_PER_LEAF = 32
_LATER_EXPONENT_WEIGHT = 0.6  # exponents after the first can often be merged with it
_MERGED_PRIME_LEAVES = 0.05  # primes with one exponent are printed as their product


@dataclass(eq=False, slots=True)
class NestedProductBase:
    """A sum of `terms`, or else an atomic `node`: a prime, e, a symbol or a function's value."""

    node: Node | None
    terms: Sequence[NestedProduct]
    is_positive: bool
    leaf_count: float  # an estimate


type NestedPowerKey = tuple[NestedProductBase, Node]  # a base, and an exponent with coefficient 1
type Multiplicity = int | fmpq  # the coefficient of that exponent; an int if possible, for speed


class NestedProduct(NamedTuple):
    coefficient: fmpq
    powers: Mapping[NestedPowerKey, Multiplicity]

    @staticmethod
    def from_base(base: NestedProductBase) -> NestedProduct:
        return NestedProduct(_UNIT, {(base, ONE): 1})

    @property
    def key(self) -> Hashable:
        return self.coefficient.p, self.coefficient.q, frozenset(self.powers.items())

    @property
    def is_positive(self) -> bool:
        return self.coefficient > 0 and all(base.is_positive for base, _ in self.powers)

    def multiply(self, other: NestedProduct, exponent: int = 1) -> NestedProduct:
        """Return self · other^exponent, for a nonzero `exponent`."""
        powers = dict(self.powers)
        for key, multiplicity in other.powers.items():
            total = powers.get(key, 0) + multiplicity * exponent
            if total:
                powers[key] = total
            else:
                del powers[key]
        if other.coefficient == _UNIT:
            return NestedProduct(self.coefficient, powers)
        factor = pow_rational(other.coefficient, exponent)
        return NestedProduct(multiply_rationals(self.coefficient, factor), powers)

    def divide(self, other: NestedProduct) -> NestedProduct:
        return self.multiply(other, -1)

    def __neg__(self) -> NestedProduct:
        return self.multiply(MINUS_ONE_PRODUCT)


ZERO_PRODUCT = NestedProduct(fmpq(0), {})
UNIT_PRODUCT = NestedProduct(fmpq(1), {})
MINUS_ONE_PRODUCT = NestedProduct(fmpq(-1), {})


def compute_term_content(terms: Iterable[NestedProduct]) -> fmpq:
    return compute_content(term.coefficient for term in terms)


def find_majority_factor(terms: Sequence[NestedProduct]) -> NestedProduct:
    """Return the powers that most `terms` have. A base that may be 0 never becomes a divisor."""
    multiplicities_by_key = defaultdict(list)
    for term in terms:
        for key, multiplicity in term.powers.items():
            multiplicities_by_key[key].append(multiplicity)
    is_difference = any(term.coefficient < 0 for term in terms)
    powers = {}
    for (base, exponent), multiplicities in multiplicities_by_key.items():
        if 2 * len(multiplicities) <= len(terms):
            continue
        multiplicities += [0] * (len(terms) - len(multiplicities))
        minimum = min(multiplicities)
        if not base.is_positive or (is_difference and minimum >= 0):
            multiplicity = max(minimum, 0)
        else:
            multiplicity = _find_mode(multiplicities)
        if multiplicity:
            powers[base, exponent] = multiplicity
    return NestedProduct(compute_term_content(terms), powers)


def _find_mode(values: list[Multiplicity]) -> Multiplicity:
    """Return the most frequent value, and of several the one nearest to 0."""
    return min(set(values), key=lambda value: (-values.count(value), abs(value), value))


def combine_like_terms(terms: Iterable[NestedProduct]) -> dict[Hashable, NestedProduct]:
    """Add the terms that have equal powers, and return the nonzero sums by those powers."""
    sums: dict[Hashable, NestedProduct] = {}
    for term in terms:
        key = frozenset(term.powers.items())
        if key in sums:
            term = NestedProduct(term.coefficient + sums[key].coefficient, term.powers)
        sums[key] = term
    return {key: term for key, term in sums.items() if term.coefficient}


def flatten_terms(terms: Iterable[NestedProduct]) -> list[NestedProduct]:
    """Distribute each term that is a number times a sum, as sympy does."""
    flat_terms = []
    for term in terms:
        if len(term.powers) == 1:
            (((base, exponent), multiplicity),) = term.powers.items()
            if base.terms and exponent is ONE and multiplicity == 1:
                flat_terms += flatten_terms(
                    NestedProduct(term.coefficient * coefficient, powers)
                    for coefficient, powers in base.terms
                )
                continue
        flat_terms.append(term)
    return flat_terms


def _make_complexity_key(term: NestedProduct) -> tuple[int, list[tuple[float, str, Multiplicity]]]:
    """Return a sort key that puts simple terms first, whatever their order of creation."""
    factor_keys = []
    for (base, _), multiplicity in term.powers.items():
        attributes = () if base.node is None else base.node.attributes
        label = attributes[0] if attributes else None
        factor_keys.append((base.leaf_count, str(label), multiplicity))
    return len(term.powers), sorted(factor_keys)


class NestedProductBuilder:
    """Converts expressions to nested products, and interns their bases.

    `may_be_singular` records that some expression had a divisor, radicand or argument of a
    logarithm that is not known to be positive. `has_functions` records that one was not rational.
    """

    def __init__(self, field: RationalFunctionField, find_closed_sign: SignLookup) -> None:
        self.field = field
        self.leaf_counter = SimplificationCost()
        self.may_be_singular = False
        self.has_functions = False
        self._find_closed_sign = find_closed_sign
        self._bases: dict[Hashable, NestedProductBase] = {}
        self._memos_by_ratio: dict[float, dict[Node, NestedProduct]] = defaultdict(dict)
        self._exponent_terms: dict[Node, list[tuple[fmpq, Node]]] = {}
        self._swelling_nodes: set[Node] = set()  # those that expansion makes much longer

    def estimate_leaf_count(self, product: NestedProduct) -> float:
        """Return the approximate leaf count of `product`, once its powers are collected."""
        coefficient, powers = product
        if powers and coefficient == _UNIT:
            count = 0.0
        else:
            count = 1 + coefficient.height_bits() / _BITS_PER_LEAF
        counted: set[Node | NestedProductBase] = set()
        prime_exponents: set[Node] = set()
        for (base, exponent), multiplicity in powers.items():
            if exponent is ONE:
                count += base.leaf_count + (multiplicity != 1)
                continue
            if exponent not in counted:
                count += self.leaf_counter(exponent) * (_LATER_EXPONENT_WEIGHT if counted else 1)
            if isinstance(base.node, ConstantNode):
                count += _MERGED_PRIME_LEAVES if exponent in prime_exponents else 1
                prime_exponents.add(exponent)
            else:
                base_count = 0 if base in counted else base.leaf_count
                count += base_count + (multiplicity != 1)
            counted.update((exponent, base))
        return count

    def convert_expression(self, root: Node, expansion_ratio: float = 1) -> NestedProduct:
        """Return `root` as a nested product.

        Each subexpression is expanded if that multiplies its size by at most `expansion_ratio`.
        """
        memo = self._memos_by_ratio[expansion_ratio]
        if root not in memo:
            for node in graph.walk_nodes(root, memo):
                charge_work(2 + 2 * len(node.args))
                args: Sequence[Node] = node.args
                if isinstance(node, (SumNode, ProductNode)):
                    # The stored order depends on what was built before, and so would ties.
                    args = sorted(args, key=self.leaf_counter.compute_tie_breaker)
                product = self._convert_node(node, [memo[arg] for arg in args])
                if expansion_ratio and args:
                    product = self._expand_if_shorter(node, product, expansion_ratio)
                memo[node] = product
        return memo[root]

    def _expand_if_shorter(
        self, node: Node, product: NestedProduct, expansion_ratio: float
    ) -> NestedProduct:
        if not self._swelling_nodes.isdisjoint(node.args):
            self._swelling_nodes.add(node)
            return product
        sum_count = sum(1 for base, _ in product.powers if base.terms)
        may_cancel = sum_count >= (1 if isinstance(node, SumNode) else 2)
        if isinstance(node, PowerNode) or not (may_cancel or isinstance(node, LogNode)):
            return product
        leaf_count = self.estimate_leaf_count(product)
        factored = self._try_factor(node)
        max_leaf_count = _SWELL_RATIO * leaf_count + _SWELL_SLACK_LEAVES
        if factored is None or estimate_min_leaf_count(factored) > max_leaf_count:
            self._swelling_nodes.add(node)
        elif estimate_min_leaf_count(factored) <= expansion_ratio * leaf_count:
            expanded = self.convert_expression(self.field.to_node(factored), expansion_ratio=0)
            if self.estimate_leaf_count(expanded) <= expansion_ratio * leaf_count:
                return expanded
        return product

    def _try_factor(self, node: Node) -> RationalFunction | None:
        with attempt_within(_EXPANSION_WORK_LIMIT):
            return self.field(node)
        return None

    def _convert_node(self, node: Node, args: list[NestedProduct]) -> NestedProduct:
        match node:
            case ConstantNode():
                return NestedProduct(node.value, {})
            case SumNode():
                return self._convert_sum(node, args)
            case ProductNode():
                product = reduce(NestedProduct.multiply, args)
                return product if product.coefficient else ZERO_PRODUCT
            case ExpNode():
                return self.make_power(self.make_atom(EULER_NODE), node.argument)
            case PowerNode(exponent=ConstantNode(value)) if value.q == 1:
                is_nonzero = all(base.is_positive for base, _ in args[0].powers)
                self.may_be_singular |= value < 0 and not is_nonzero
                return UNIT_PRODUCT.multiply(args[0], int(value.p))
            case PowerNode() if args[0].is_positive:
                return self.make_power(args[0], node.exponent)
            case PowerNode() | LogNode():
                self.may_be_singular |= not args[0].is_positive
        self.has_functions |= bool(args)
        return self.make_atom(node, args)

    def _convert_sum(self, node: Node, terms: list[NestedProduct]) -> NestedProduct:
        """Extract the majority factor and a sign, so that x − y and 2y − 2x share their base."""
        terms = [term for term in terms if term.coefficient]
        if not terms:
            return ZERO_PRODUCT
        factor = find_majority_factor(terms)
        sign = None
        if all(term.is_positive for term in terms):
            sign = 1
        elif factor.is_positive:
            sign = self._find_closed_sign(node)
        has_sign = bool(sign)
        # With no known sign, the simplest term gets a positive coefficient.
        is_negated = (
            sign == -1 if has_sign else min(terms, key=_make_complexity_key).coefficient < 0
        )
        if is_negated:
            factor = -factor
        if factor == UNIT_PRODUCT:
            return self.make_sum(terms, is_positive=has_sign)
        cofactor = self.make_sum((term.divide(factor) for term in terms), is_positive=has_sign)
        return factor.multiply(cofactor) if cofactor.coefficient else ZERO_PRODUCT

    def make_atom(self, node: Node, args: Sequence[NestedProduct] = ()) -> NestedProduct:
        if node not in self._bases:
            is_positive = node.is_positive or self._find_closed_sign(node) == 1
            if node.args:
                leaf_count = sum(map(self.estimate_leaf_count, args))
            else:
                leaf_count = round(self.leaf_counter(node))
            self._bases[node] = NestedProductBase(node, (), is_positive, leaf_count)
        return NestedProduct.from_base(self._bases[node])

    def make_sum(self, terms: Iterable[NestedProduct], is_positive: bool) -> NestedProduct:
        """Return a sum as one base. Inner sums are flattened only if like terms then combine."""
        terms = list(terms)
        charge_work(len(terms))
        combined = combine_like_terms(terms)
        flat_terms = flatten_terms(terms)
        if len(flat_terms) > len(terms):
            flat_combined = combine_like_terms(flat_terms)
            if len(flat_combined) < len(flat_terms):
                combined = flat_combined
        if len(combined) < 2:
            return next(iter(combined.values()), ZERO_PRODUCT)
        key = frozenset(
            (term.coefficient.p, term.coefficient.q, powers) for powers, term in combined.items()
        )
        if key not in self._bases:
            summands = list(combined.values())
            leaf_count = sum(map(self.estimate_leaf_count, summands))
            self._bases[key] = NestedProductBase(None, summands, is_positive, leaf_count)
        self._bases[key].is_positive |= is_positive
        return NestedProduct.from_base(self._bases[key])

    def make_power(self, product: NestedProduct, exponent: Node) -> NestedProduct:
        """Return the positive `product` raised to any `exponent`."""
        self.has_functions = True
        result = UNIT_PRODUCT
        powers = [*product.powers.items(), *self._factor_rational(product.coefficient)]
        for (base, inner_exponent), multiplicity in powers:
            for coefficient, term in self._split_exponent(inner_exponent * exponent):
                result = result.multiply(self._raise_base(base, term, coefficient * multiplicity))
        return result

    def _raise_base(
        self, base: NestedProductBase, exponent: Node, multiplicity: fmpq
    ) -> NestedProduct:
        if base.node is EULER_NODE:
            exponential = graph.exp(exponent)
            if isinstance(exponential, PowerNode):  # e^(x log b) = b^x
                power = graph.make_power(exponential, graph.make_constant(multiplicity))
                return self.convert_expression(power, expansion_ratio=0)
        if multiplicity.q == 1:
            return NestedProduct(_UNIT, {(base, exponent): int(multiplicity.p)})
        return NestedProduct(_UNIT, {(base, exponent): multiplicity})

    def _factor_rational(self, value: fmpq) -> Iterator[tuple[NestedPowerKey, int]]:
        for sign, integer in ((1, value.p), (-1, value.q)):
            is_short = integer.bit_length() <= MAX_FACTORED_INTEGER_BITS
            factors = integer.factor() if is_short else [(integer, 1)]
            for factor, multiplicity in factors:
                (key,) = self.make_atom(graph.make_constant(fmpq(factor))).powers
                yield key, sign * int(multiplicity)

    def _split_exponent(self, exponent: Node) -> list[tuple[fmpq, Node]]:
        """Return the terms of `exponent`, each as a rational coefficient and a monomial."""
        if exponent not in self._exponent_terms:
            terms = self._try_expand_exponent(exponent)
            self._exponent_terms[exponent] = [(_UNIT, exponent)] if terms is None else terms
        return self._exponent_terms[exponent]

    def _try_expand_exponent(self, exponent: Node) -> list[tuple[fmpq, Node]] | None:
        leaf_count = self.leaf_counter(exponent)
        if leaf_count > _MAX_SPLIT_EXPONENT_LEAVES:
            return None
        factored = self._try_factor(exponent)
        if factored is None:
            return None
        terms = [
            (term.coefficient, self.field.to_node(RationalFunction(_UNIT, term.powers)))
            for term in self.field.expand_terms(factored)
            if term.coefficient
        ]
        expanded_leaf_count = sum(self.leaf_counter(monomial) for _, monomial in terms)
        return terms if expanded_leaf_count <= _MAX_SPLIT_EXPONENT_GROWTH * leaf_count else None
