"""Estimates of the printed size of a rational function, made before any expression is built."""

from collections import defaultdict
from collections.abc import Hashable

from exactrsa.algebra.polynomial_ring import (
    LOG,
    POLYNOMIAL,
    SYMBOL,
    GeneratorBase,
    RationalFunction,
    RingGenerator,
)
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.core import graph
from exactrsa.core.budget import make_budget_error
from exactrsa.core.graph import Node, SumNode

_MAX_NESTING = 12  # levels of powers and sums that sympy can build and print quickly
_MAX_NUMERIC_NESTING = 5  # sympy evaluates numbers as it builds and prints them, level by level
_MAX_COLLECTED_TERMS = 2000  # a longer polynomial is printed expanded
_BITS_PER_LEAF = 64  # as in `count_sympy_leaves`


def is_shallow(root: Node) -> bool:
    """Return whether sympy can build and print the nested sums of `root`."""
    sum_heights: dict[Node, int] = {}
    for node in graph.walk_nodes(root):
        inner_height = max((sum_heights[arg] for arg in node.args), default=0)
        sum_heights[node] = inner_height + isinstance(node, SumNode)
        max_height = _MAX_NESTING if node.symbols else _MAX_NUMERIC_NESTING
        if sum_heights[node] > max_height:
            return False
    return True


def estimate_min_leaf_count(factored: RationalFunction) -> int:
    """Return a likely lower bound on the leaves of the polynomials, from their lengths alone."""
    bases = {generator.base for generator in factored.powers if generator.base.kind == POLYNOMIAL}
    return sum(max(len(base.content), 2 * len(base.content) - 3) for base in bases)


class PrintedSizeEstimator:
    """Counts the symbols and numbers that a rational function prints, and collects its terms."""

    def __init__(self, field: RationalFunctionField) -> None:
        self.field = field
        self._leaf_counts: dict[GeneratorBase, int] = {}
        self._collected_terms: dict[GeneratorBase, list[RationalFunction]] = {}
        self._numeric_heights: dict[GeneratorBase, int | None] = {}

    def count_leaves(self, factored: RationalFunction, depth: int = 0) -> int:
        """Raise BudgetExceeded if `factored`, placed at `depth`, is nested too deeply to print."""
        count = 1 + factored.coefficient.height_bits() // _BITS_PER_LEAF
        return count + sum(self._count_generator_leaves(part, depth) for part in factored.powers)

    def _count_generator_leaves(self, generator: RingGenerator, depth: int) -> int:
        exponent = generator.exponent
        exponent_count = 0 if exponent is None else self.count_leaves(exponent, depth + 1)
        return exponent_count + self._count_base_leaves(generator.base, depth + 1)

    def _count_base_leaves(self, base: GeneratorBase, depth: int) -> int:
        if depth > _MAX_NESTING:
            raise make_budget_error(
                f"as one formula it would nest more than {_MAX_NESTING} powers deep"
            )
        if base not in self._leaf_counts:
            count = 1
            if base.kind == LOG:
                count = self._count_base_leaves(base.content, depth + 1)
            elif base.kind == POLYNOMIAL:
                count = self._count_expanded_leaves(base, depth)  # also checks the depth
                if self._is_collectable(base):
                    count = self._count_sum_leaves(self.collect_terms(base))
            numeric_height = self._compute_numeric_height(base)
            if numeric_height is not None and numeric_height > _MAX_NUMERIC_NESTING:
                raise make_budget_error(
                    f"it contains a number with powers nested more than {_MAX_NUMERIC_NESTING} deep"
                )
            self._leaf_counts[base] = count
        return self._leaf_counts[base]

    def _count_expanded_leaves(self, base: GeneratorBase, depth: int) -> int:
        count = len(base.content) * (1 + base.height_bits // _BITS_PER_LEAF)
        monomials = base.content.monoms()
        for index, generator in self.field.ring.get_used_generators(base.content).items():
            occurrence_count = sum(1 for degrees in monomials if degrees[index])
            count += occurrence_count * self._count_generator_leaves(generator, depth)
        return count

    def _count_sum_leaves(self, terms: list[RationalFunction]) -> int:
        return sum(map(self.count_leaves, terms))

    def _compute_numeric_height(self, base: GeneratorBase) -> int | None:
        """Return the nesting depth of `base`, or None if it contains a symbol."""
        if base not in self._numeric_heights:
            inner_bases = [base.content] if base.kind == LOG else []
            if base.kind == POLYNOMIAL:
                for generator in self.field.ring.get_used_generators(base.content).values():
                    inner_bases.append(generator.base)
                    if generator.exponent is not None:
                        inner_bases += [factor.base for factor in generator.exponent.powers]
            inner_heights = map(self._compute_numeric_height, inner_bases)
            heights = [height for height in inner_heights if height is not None]
            is_numeric = base.kind != SYMBOL and len(heights) == len(inner_bases)
            self._numeric_heights[base] = max(heights, default=-1) + 1 if is_numeric else None
        return self._numeric_heights[base]

    def _is_collectable(self, base: GeneratorBase) -> bool:
        """Return whether a short polynomial has both symbols and other generators."""
        generators = self.field.ring.get_used_generators(base.content).values()
        symbol_count = sum(generator.is_base_of_kind(SYMBOL) for generator in generators)
        return 0 < symbol_count < len(generators) and len(base.content) <= _MAX_COLLECTED_TERMS

    def collect_terms(self, base: GeneratorBase) -> list[RationalFunction]:
        """Return a polynomial's terms, with x²·2^α + 2x·2^α + 2^α as (x + 1)²·2^α if shorter."""
        if base in self._collected_terms:
            return self._collected_terms[base]
        groups: dict[Hashable, list[RationalFunction]] = defaultdict(list)
        for term in self.field.ring.list_terms(base.content):
            irrational_powers = {
                generator: exponent
                for generator, exponent in term.powers.items()
                if not generator.is_base_of_kind(SYMBOL) or exponent.q > 1
            }
            groups[RationalFunction(term.coefficient, irrational_powers).key].append(term)
        is_collectable = len(groups) > 1 and self._is_collectable(base)
        terms = []
        for irrational_key, group in groups.items():
            collected = group
            if is_collectable and irrational_key and len(group) > 1:
                collected = [self.field.sum(group)]
            terms += min(group, collected, key=self._count_sum_leaves)
        self._collected_terms[base] = terms
        return terms
