"""The values of power products at sample points, which guide a termwise comparison."""

from collections.abc import Iterable, Sequence
from operator import add, mul

from flint import arb

from exactrsa.algebra.log_derivatives import LogDifferentiator
from exactrsa.algebra.polynomial_ring import GeneratorBase, RationalFunction, RingGenerator
from exactrsa.algebra.power_products import PowerProductField, RationalTerms
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import Node
from exactrsa.solver.sampling import (
    draw_scattered_samples,
)

SAMPLE_BITS = 192
_SAMPLE_COUNT = 32
_COORDINATE_COST, _POWER_COST, _PRODUCT_COST = 30, 3, 0.2  # at each sample


class TermSampler:
    """Evaluates terms at points where `constraints` are positive, at `SAMPLE_BITS` of precision."""

    def __init__(self, field: PowerProductField, constraints: Sequence[Node]) -> None:
        box = field.intervals.box
        charge_work(_COORDINATE_COST * _SAMPLE_COUNT * len(box))
        self._field = field
        self._samples = list(draw_scattered_samples(box, constraints, _SAMPLE_COUNT, SAMPLE_BITS))
        self._base_values: dict[GeneratorBase, list[arb]] = {}
        self._power_values: dict[tuple[RingGenerator, int, int], list[arb]] = {}

    def evaluate_term(self, term: RationalFunction) -> list[arb]:
        charge_work(_PRODUCT_COST * _SAMPLE_COUNT * (1 + len(term.powers)))
        values = [arb(term.coefficient)] * len(self._samples)
        for generator, exponent in term.powers.items():
            key = generator, int(exponent.p), int(exponent.q)
            if key not in self._power_values:
                charge_work(_POWER_COST * _SAMPLE_COUNT)
                symbolic_part = generator.exponent.powers if generator.exponent else {}
                exponents = self.evaluate_term(RationalFunction(exponent, symbolic_part))
                bases = self._evaluate_base(generator.base)
                self._power_values[key] = list(map(pow, bases, exponents))
            values = list(map(mul, values, self._power_values[key]))
        return values

    def _evaluate_sum(self, terms: Iterable[RationalFunction]) -> list[arb]:
        values = [arb()] * len(self._samples)
        for term in terms:
            values = list(map(add, values, self.evaluate_term(term)))
        return values

    def observe_signs(self, terms: Iterable[RationalFunction]) -> set[int]:
        """Return the nonzero signs that a sum has at the samples."""
        return {(value > 0) - (value < 0) for value in self._evaluate_sum(terms)} - {0}

    def _evaluate_base(self, base: GeneratorBase) -> list[arb]:
        if base not in self._base_values:
            node = self._field.base_to_node(base)
            self._base_values[base] = [sample.enclose(node) for sample in self._samples]
        return self._base_values[base]

    def evaluate_placeholders(self, differentiator: LogDifferentiator) -> None:
        """Evaluate each logarithmic derivative that `differentiator` left as a placeholder."""
        atoms = differentiator.atom_by_placeholder
        derivatives: dict[GeneratorBase, RationalTerms] = {}
        while True:  # differentiating an atom's terms can create more placeholders
            pending = [p for p in atoms if p not in self._base_values and p not in derivatives]
            if not pending:
                break
            for placeholder in pending:
                terms = self._field.atom_terms[atoms[placeholder]]
                derivatives[placeholder] = [*differentiator.differentiate_term(t) for t in terms]
        for placeholder in sorted(derivatives, key=lambda p: self._field.atom_indices[atoms[p]]):
            numerators = self._evaluate_sum(derivatives[placeholder])
            denominators = self._evaluate_base(atoms[placeholder])
            self._base_values[placeholder] = [n / d for n, d in zip(numerators, denominators)]
