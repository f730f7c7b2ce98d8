"""Proves the sign of a sum of power products from its structure, without expanding all of it.

The search applies the rules of `termwise_rules.py` depth first. Sample values prune the
decompositions that cannot succeed, but no proof step depends on them.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from exactrsa.algebra.log_derivatives import LogDifferentiator
from exactrsa.algebra.polynomial_ring import LOG, GeneratorBase, RationalFunction
from exactrsa.algebra.power_products import PowerProductField, RationalTerms, negate_terms
from exactrsa.algebra.rational_functions import make_generator_power
from exactrsa.arithmetic.balls import working_precision
from exactrsa.core.budget import (
    COST_PER_WORK_UNIT,
    attempt_within,
    get_remaining_budget,
    scale_limit,
)
from exactrsa.core.graph import Node
from exactrsa.solver.signs import termwise_rules as rules
from exactrsa.solver.signs.term_matching import TermPair, match_terms
from exactrsa.solver.signs.term_samples import SAMPLE_BITS, TermSampler
from exactrsa.solver.signs.termwise_rules import (
    MAX_TERM_COUNT,
    MINUS_ONE_TERM,
    Decomposition,
    TermwiseRule,
)

_MAX_NESTING = 70  # of rules inside rules
_MAX_MERGED_DEGREE = 40  # of the polynomial cofactors of like terms
_MAX_INTERVAL_TERM_COUNT = 4  # with more terms, interval arithmetic is too loose to try
_MAX_MATCHING_COUNT = 4  # pairings of one sum's terms that are tried
_DECOMPOSITION_WORK_FRACTION = 0.97  # of the remaining work, to leave some for the next rule
_EXACT_EXPANSION_LIMITS = (0, 2, 3, 5, 9)  # nested DERIVATIVE rules, in each round of the search


class TermwiseStep(NamedTuple):
    """The sum of `terms` is nonnegative, or positive if `is_strict`."""

    terms: RationalTerms
    is_strict: bool
    rule: TermwiseRule
    premises: Sequence[TermwiseStep] = ()
    operand: Node | None = None  # the atom or the variable that the rule uses


class TermwiseProof(NamedTuple):
    """`step` is about `sign` times an expression."""

    sign: int
    step: TermwiseStep


class TermwiseProver:
    """Proves signs on the box of `field`, where `constraints` are positive."""

    def __init__(self, field: PowerProductField, constraints: Sequence[Node]) -> None:
        self.field = field
        self._differentiator = LogDifferentiator(field, "")
        self._sampler = TermSampler(field, constraints)
        self._results: dict[Hashable, TermwiseStep | None] = {}
        self._exact_expansions_left = 0

    def prove_sign(self, node: Node, parameter: str | None = None) -> TermwiseProof | None:
        """Prove a weak or strict sign of `node`, or of its derivative in `parameter`."""
        with working_precision(SAMPLE_BITS):
            terms = [self.field(node)]
            if parameter is None:
                return self._prove_observed_sign(terms, 0)
            self._differentiator = LogDifferentiator(self.field, parameter)
            terms = self._differentiator.differentiate_term(*terms)
            self._sampler.evaluate_placeholders(self._differentiator)
            for limit in _EXACT_EXPANSION_LIMITS:
                self._exact_expansions_left = limit
                self._results = {key: step for key, step in self._results.items() if step}
                proof = self._prove_observed_sign(terms, 0)
                if proof is not None:
                    return proof
            return None

    def _prove_observed_sign(self, terms: RationalTerms, nesting: int) -> TermwiseProof | None:
        observed = self._sampler.observe_signs(terms)
        if len(observed) > 1:
            return None
        sign = min(observed, default=1)
        step = self._prove_nonnegative(_apply_sign(sign, terms), nesting)
        return None if step is None else TermwiseProof(sign, step)

    def _may_be_nonnegative(self, terms: RationalTerms) -> bool:
        return -1 not in self._sampler.observe_signs(terms)

    def _prove_nonnegative(self, original: RationalTerms, nesting: int) -> TermwiseStep | None:
        """A common factor of known sign is dropped from the step's terms."""
        common, terms = self.field.collect_like_terms(original, _MAX_MERGED_DEGREE)
        if not terms:
            return TermwiseStep(original, False, TermwiseRule.IDENTITY)
        if len(terms) > MAX_TERM_COUNT or nesting > _MAX_NESTING:
            return None
        if len(terms) == 1:
            return self._prove_product(self.field.mul(common, *terms), [], nesting)
        common_sign = self.field.find_sign(common)
        if common_sign is None:
            return self._prove_product(common, terms, nesting)
        terms = _apply_sign(common_sign, terms)
        key = _make_key(terms)
        if key not in self._results:
            self._results[key] = None  # so that no inequality is its own premise
            self._results[key] = self._prove_sum(terms, nesting + 1)
        return self._results[key]

    def _prove_product(
        self, common: RationalFunction, cofactor: RationalTerms, nesting: int
    ) -> TermwiseStep | None:
        """Prove that `common` times the sum `cofactor`, if there is one, is nonnegative."""
        sign = 1 if common.coefficient > 0 else -1
        premises = []
        for generator, exponent in common.powers.items():
            factor_sign = self.field.find_sign(make_generator_power(generator))
            if not factor_sign:
                proof = self._prove_base_sign(generator.base, nesting + 1)
                if proof is None or (exponent < 0 and not proof.step.is_strict):
                    return None
                factor_sign = proof.sign
                premises.append(proof.step)
            if exponent.p % 2:
                sign *= factor_sign
        if cofactor:
            step = self._prove_nonnegative(_apply_sign(sign, cofactor), nesting + 1)
            if step is None:
                return None
            premises.append(step)
        elif sign < 0:
            return None
        terms = [self.field.mul(common, term) for term in cofactor] if cofactor else [common]
        is_strict = all(premise.is_strict for premise in premises)
        return TermwiseStep(terms, is_strict, TermwiseRule.FACTORS, premises)

    def _prove_base_sign(self, base: GeneratorBase, nesting: int) -> TermwiseProof | None:
        field = self.field
        if base.kind == LOG:  # log x has the sign of x − 1
            argument = make_generator_power(field.intern_generator(base.content))
            return self._prove_observed_sign([argument, MINUS_ONE_TERM], nesting)
        if base in self._differentiator.atom_by_placeholder:
            for sign in (1, -1):
                terms = _apply_sign(sign, [make_generator_power(field.intern_generator(base))])
                step = self._prove_sum(terms, nesting) if self._may_be_nonnegative(terms) else None
                if step is not None:
                    return TermwiseProof(sign, step)
        if base in field.atom_terms:
            return self._prove_observed_sign(field.atom_terms[base], nesting)
        return None

    def _prove_sum(self, terms: RationalTerms, nesting: int) -> TermwiseStep | None:
        if all(self.field.find_sign(term) == 1 for term in terms):
            return TermwiseStep(terms, True, TermwiseRule.TERMS)
        return self._prove_mixed_sum(terms, nesting)

    def _prove_mixed_sum(self, terms: RationalTerms, nesting: int) -> TermwiseStep | None:
        """Try each decomposition of a sum that has a term which is not known to be positive."""
        expansions_left = self._exact_expansions_left
        for decomposition in self._iterate_decompositions(terms):
            if not all(map(self._may_be_nonnegative, decomposition.parts)):
                continue
            if decomposition.rule is TermwiseRule.DERIVATIVE:
                self._exact_expansions_left -= 1
            remaining_units = get_remaining_budget() / scale_limit(COST_PER_WORK_UNIT)
            step = None
            with attempt_within(_DECOMPOSITION_WORK_FRACTION * remaining_units):
                step = self._prove_parts(terms, decomposition, nesting)
            self._exact_expansions_left = expansions_left
            if step is not None:
                return step
        return None

    def _prove_parts(
        self, terms: RationalTerms, decomposition: Decomposition, nesting: int
    ) -> TermwiseStep | None:
        rule, parts, operand = decomposition
        premises = []
        for part in parts:
            premise = self._prove_nonnegative(part, nesting)
            if premise is None:
                return None
            premises.append(premise)
        is_strict = rule is TermwiseRule.INTERVALS or any(step.is_strict for step in premises)
        return TermwiseStep(terms, is_strict, rule, premises, operand)

    def _iterate_decompositions(self, terms: RationalTerms) -> Iterator[Decomposition]:
        """Yield the applicable rules, in the order in which they are tried."""
        field, atoms = self.field, self._differentiator.atom_by_placeholder
        placeholders = [g.base for g in rules.list_generators(terms) if g.base in atoms]
        if placeholders:
            latest = max(placeholders, key=lambda base: field.atom_indices[atoms[base]])
            yield from self._split_into_groups(terms)
            may_expand = self._exact_expansions_left > 0
            yield from rules.expand_average(terms, latest, self._differentiator, may_expand)
            return
        expansion = field.expand_latest_atom(terms)
        is_short = len(terms) <= _MAX_INTERVAL_TERM_COUNT and not expansion
        if is_short and field.intervals(field.make_sum_node(terms)).sign == 1:
            yield Decomposition(TermwiseRule.INTERVALS, [])
        has_logarithms = any(map(rules.list_logarithms, terms))
        if has_logarithms:
            yield from rules.split_by_coefficients(field, terms)
            yield from rules.take_exponential(field, terms)
            yield from self._split_into_groups(terms)
        elif len(terms) == 2:
            yield from rules.take_logarithms(field, terms)
        yield from self._split_into_pairs(terms)
        if expansion:
            atom, expanded_terms = expansion
            yield Decomposition(TermwiseRule.DEFINITION, [expanded_terms], field.base_to_node(atom))
        if not has_logarithms:
            yield from rules.split_by_coefficients(field, terms)

    def _split_into_groups(self, terms: RationalTerms) -> Iterator[Decomposition]:
        groups = rules.group_by_common_factor(terms, self._differentiator)
        if len(groups) > 1:
            yield Decomposition(TermwiseRule.PARTS, groups)

    def _split_into_pairs(self, original: RationalTerms) -> Iterator[Decomposition]:
        """Dominate each negative term by its own fraction of the positive terms."""
        field = self.field
        terms: RationalTerms = []
        for term in original:
            terms += [term] if field.find_sign(term) else field.expand_polynomials(term)
        if not 2 < len(terms) <= MAX_TERM_COUNT:
            return
        values = list(map(self._sampler.evaluate_term, terms))
        excluded: set[TermPair] = set()
        for _ in range(_MAX_MATCHING_COUNT):
            matching = match_terms(terms, values, excluded)
            if matching is None:
                return
            parts = {
                pair: [
                    field.mul(terms[index], field.from_rational(fraction))
                    for index, fraction in zip(pair, fractions)
                ]
                for pair, fractions in matching.items()
            }
            paired = {*pair for pair in matching}
            unpaired = [[term] for index, term in enumerate(terms) if index not in paired]
            yield Decomposition(TermwiseRule.PARTS, [*parts.values(), *unpaired])
            # The search resumes here only if that decomposition failed.
            failed = next((pair for pair in matching if not self._is_proved(parts[pair])), None)
            if failed is None:
                return
            excluded.add(failed)

    def _is_proved(self, original: RationalTerms) -> bool:
        common, terms = self.field.collect_like_terms(original, _MAX_MERGED_DEGREE)
        sign = 1 if self.field.find_sign(common) == 1 else -1
        return self._results.get(_make_key(_apply_sign(sign, terms))) is not None


def _apply_sign(sign: int, terms: RationalTerms) -> RationalTerms:
    return terms if sign > 0 else negate_terms(terms)


def _make_key(terms: RationalTerms) -> Hashable:
    return frozenset((term.key, int(term.coefficient.p), int(term.coefficient.q)) for term in terms)
