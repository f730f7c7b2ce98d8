"""Expressions as products of powers, in which each long sum is an opaque atom.

The recursion alternates sums and powers, so this form grows linearly with the depth, where the
expanded form grows exponentially. The common factor of a sum is extracted first. So proportional
sums are one atom, and they cancel between levels however the expression was written.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import inf

from flint import fmpq

from exactrsa.algebra.polynomial_ring import (
    CALL,
    LOG,
    POLYNOMIAL,
    SYMBOL,
    GeneratorBase,
    RationalFunction,
    RingGenerator,
    compute_common_powers,
    compute_content,
    divide_powers,
)
from exactrsa.algebra.rational_functions import ONE, ZERO, RationalFunctionField
from exactrsa.arithmetic.intervals import IntervalBox
from exactrsa.arithmetic.rationals import sum_rationals
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import Node

_MAX_MERGED_DEGREE = 3  # polynomial coefficients of higher degree stay separate terms
# Limits on the search for a cancellation, which is unlikely once a sum has grown this far.
_MAX_EXPANDED_ATOMS = 8
_MAX_EXPANDED_TERMS = 30

type RationalTerms = list[RationalFunction]


def is_rational_factor(generator: RingGenerator, exponent: fmpq) -> bool:
    """Return whether a factor is an integer power of a symbol or of a polynomial."""
    is_integer_power = generator.exponent is None and exponent.q == 1
    return is_integer_power and generator.base.kind in (SYMBOL, POLYNOMIAL)


def negate_terms(terms: RationalTerms) -> RationalTerms:
    return [RationalFunction(-term.coefficient, term.powers) for term in terms]


def _compute_rational_degree(term: RationalFunction) -> int:
    """Return the total degree of the rational factors of `term`."""
    degree = 0
    for generator, exponent in term.powers.items():
        if is_rational_factor(generator, exponent):
            base = generator.base
            base_degree = int(base.content.total_degree()) if base.kind == POLYNOMIAL else 1
            degree += int(exponent.p) * base_degree
    return degree


def _make_sum_key(terms: RationalTerms, sign: int) -> Hashable:
    """Return an identifier of sign · Σ `terms`, whose coefficients are integers."""
    return frozenset((term.key, sign * int(term.coefficient.p)) for term in terms)


class PowerProductField(RationalFunctionField):
    """`atom_terms` has the terms of each atom, and `atom_indices` their order of creation."""

    def __init__(
        self,
        box: IntervalBox,
        positive_nodes: Iterable[Node] = (),
        constraints: Iterable[Node] = (),
    ) -> None:
        self.atom_terms: dict[GeneratorBase, RationalTerms] = {}
        self.atom_indices: dict[GeneratorBase, int] = {}
        self._signed_atoms: dict[Hashable, tuple[GeneratorBase, int]] = {}
        super().__init__(box, positive_nodes, constraints)

    # Sums.

    def sum(self, terms: Iterable[RationalFunction]) -> RationalFunction:
        common_factor, cofactors = self.collect_like_terms(terms)
        if not cofactors:
            return ZERO
        if len(cofactors) == 1:
            return self.mul(common_factor, cofactors[0])
        return self.mul(common_factor, self._intern_atom(cofactors))

    def collect_like_terms(
        self, terms: Iterable[RationalFunction], max_degree: float = _MAX_MERGED_DEGREE
    ) -> tuple[RationalFunction, RationalTerms]:
        """Add terms that differ only in rational factors, and extract the common factor."""
        groups: dict[Hashable, RationalTerms] = defaultdict(list)
        for term in terms:
            if term.coefficient:
                charge_work(3 + len(term.powers))
                irrational_powers = {
                    generator: exponent
                    for generator, exponent in term.powers.items()
                    if not is_rational_factor(generator, exponent)
                }
                groups[RationalFunction(term.coefficient, irrational_powers).key].append(term)
        merged = [*self._merge_terms(group, max_degree) for group in groups.values()]
        return self.extract_common_factor([term for term in merged if term.coefficient])

    def _merge_terms(self, group: RationalTerms, max_degree: float) -> RationalTerms:
        """Add terms as polynomials up to `max_degree`, or else only those with equal monomials."""
        if len(group) == 1:
            return group
        common_factor, cofactors = self.extract_common_factor(group)
        if max(map(_compute_rational_degree, cofactors)) <= max_degree:
            return [self.mul(common_factor, super().sum(cofactors))]
        terms_by_monomial: dict[Hashable, RationalTerms] = defaultdict(list)
        for term in group:
            terms_by_monomial[term.key].append(term)
        return [
            RationalFunction(sum_rationals(term.coefficient for term in terms), terms[0].powers)
            for terms in terms_by_monomial.values()
        ]

    def extract_common_factor(self, terms: RationalTerms) -> tuple[RationalFunction, RationalTerms]:
        """Return the greatest common factor of `terms`, and each term divided by it."""
        if not terms:
            return ONE, []
        common_powers = compute_common_powers(terms)
        charge_work(5 + len(common_powers) * len(terms))
        content = compute_content(term.coefficient for term in terms)
        cofactors = [
            RationalFunction(term.coefficient / content, divide_powers(term.powers, common_powers))
            for term in terms
        ]
        nonzero_powers = {
            generator: exponent for generator, exponent in common_powers.items() if exponent
        }
        return RationalFunction(content, nonzero_powers), cofactors

    def _intern_atom(self, terms: RationalTerms) -> RationalFunction:
        """Return Σ `terms` as ±1 times an atom, which a sum shares with its negation."""
        term_signs = {self.find_sign(term) for term in terms}
        sign = -1 if term_signs == {-1} else 1
        key = _make_sum_key(terms, sign)
        if key not in self._signed_atoms:
            atom_terms = negate_terms(terms) if sign < 0 else list(terms)
            node = self.make_sum_node(atom_terms)
            atom = GeneratorBase(CALL, node, 1 if term_signs == {sign} else None, node=node)
            self.atom_terms[atom] = atom_terms
            self.atom_indices[atom] = len(self.atom_indices)
            self._signed_atoms[key] = (atom, 1)
            self._signed_atoms[_make_sum_key(terms, -sign)] = (atom, -1)
        atom, atom_sign = self._signed_atoms[key]
        return RationalFunction(fmpq(sign * atom_sign), self.from_base(atom).powers)

    # Expansion of atoms.

    def list_summands(self, base: GeneratorBase, max_terms: float = inf) -> RationalTerms:
        if base not in self.atom_terms:
            return super().list_summands(base, max_terms)
        terms = self.atom_terms[base]
        return terms if len(terms) <= max_terms else []

    def expand_latest_atom(
        self, terms: RationalTerms
    ) -> tuple[GeneratorBase, RationalTerms] | None:
        """Return the newest atom that divides some of `terms`, and the terms with it expanded."""
        atoms = [
            generator.base
            for term in terms
            for generator, exponent in term.powers.items()
            if generator.exponent is None and exponent >= 1 and generator.base in self.atom_terms
        ]
        if not atoms:
            return None
        atom = max(atoms, key=self.atom_indices.__getitem__)
        generator = self.intern_generator(atom)
        expanded_terms = []
        for term in terms:
            if term.powers.get(generator, 0) >= 1:
                cofactor = self.divide_by_generator(term, generator)
                expanded_terms += [self.mul(cofactor, summand) for summand in self.atom_terms[atom]]
            else:
                expanded_terms.append(term)
        return atom, expanded_terms

    def try_simplify_base(self, base: GeneratorBase) -> RationalFunction | None:
        """Expand the atoms in a sum, if that leaves one term, or two with no atom to expand."""
        factor, terms = ONE, self.atom_terms.get(base, [])
        for _ in range(_MAX_EXPANDED_ATOMS):
            if len(terms) > _MAX_EXPANDED_TERMS:
                break
            expansion = self.expand_latest_atom(terms)
            if expansion is None:
                break
            common_factor, terms = self.collect_like_terms(expansion[1])
            factor = self.mul(factor, common_factor)
            if len(terms) < 2 or (len(terms) == 2 and self.expand_latest_atom(terms) is None):
                return self.mul(factor, self.sum(terms))
        return None

    def expand_polynomials(self, term: RationalFunction) -> RationalTerms:
        """Expand the polynomials in `term`, but none of its atoms."""
        return super().expand_terms(term)

    def expand_terms(self, factored: RationalFunction) -> RationalTerms:
        """Expand simple atoms too, so that exp(a·log x + b) becomes x^a·e^b."""
        for generator, exponent in factored.powers.items():
            if (
                generator.exponent is None
                and exponent == 1
                and self._is_simple_atom(generator.base)
            ):
                cofactor = self.divide_by_generator(factored, generator)
                summands = self.atom_terms[generator.base]
                return [*self.expand_terms(self.mul(cofactor, summand)) for summand in summands]
        return super().expand_terms(factored)

    def _is_simple_atom(self, base: GeneratorBase) -> bool:
        """Return whether `base` is an atom that contains a logarithm, or no other atom."""
        terms = self.atom_terms.get(base, ())
        inner_bases = [generator.base for term in terms for generator in term.powers]
        if any(inner.kind == LOG for inner in inner_bases):
            return True
        return bool(inner_bases) and not any(inner in self.atom_terms for inner in inner_bases)

    def _raise_to_monomial(
        self, base: GeneratorBase, exponent: RationalFunction
    ) -> RationalFunction:
        """Divide by the denominators of `exponent` first, so that x^(w/(w+1))·x^(1/(w+1)) is x."""
        for divisor, multiplicity in exponent.powers.items():
            if multiplicity >= 0 or not divisor.is_base_of_kind(POLYNOMIAL):
                continue
            leading_term, *other_terms = self.list_summands(divisor.base)
            is_divisible = all(
                exponent.powers.get(generator, 0) >= degree
                for generator, degree in leading_term.powers.items()
            )
            if is_divisible:  # substitute (divisor − other terms) for the leading term
                quotient = self.mul(exponent, self.inverse(leading_term))
                summands = [self.from_base(divisor.base), *negate_terms(other_terms)]
                return self.product(
                    self._raise_to_monomial(base, self.mul(quotient, summand))
                    for summand in summands
                )
        return super()._raise_to_monomial(base, exponent)

    # Conversion to expressions.

    def make_sum_node(self, terms: Iterable[RationalFunction]) -> Node:
        return graph.make_sum(map(self.to_node, terms))

    def to_node(self, factored: RationalFunction) -> Node:
        """Write each base once, and 1 − p rather than p − 1."""
        charge_work(10 * len(factored.powers))
        if not factored.powers:
            return graph.make_constant(factored.coefficient)
        factored = self._negate_negative_polynomials(factored)
        exponents = self._collect_exponents(factored)
        coefficient = graph.make_constant(factored.coefficient)
        powers = [
            graph.make_power(self.base_to_node(base), self.to_node(exponent))
            for base, exponent in exponents.items()
        ]
        return graph.make_product([coefficient, *powers])

    def _negate_negative_polynomials(self, factored: RationalFunction) -> RationalFunction:
        """Return `factored` with the sign of each negative polynomial in the coefficient."""
        result = factored
        for generator, exponent in factored.powers.items():
            if generator.is_base_of_kind(POLYNOMIAL) and self.find_base_sign(generator.base) == -1:
                negated = self._intern_positive_polynomial(-generator.base.content)
                powers = {self.intern_generator(negated): exponent, generator: -exponent}
                result = self.mul(result, RationalFunction(fmpq(-1) ** int(exponent.p), powers))
        return result

    def _collect_exponents(
        self, factored: RationalFunction
    ) -> dict[GeneratorBase, RationalFunction]:
        """Return the total exponent of each base."""
        terms_by_base: dict[GeneratorBase, RationalTerms] = defaultdict(list)
        for generator, exponent in factored.powers.items():
            terms_by_base[generator.base].append(generator.scale_exponent(exponent))
        return {
            base: self.sum(terms) if len(terms) > 1 else terms[0]
            for base, terms in terms_by_base.items()
        }
