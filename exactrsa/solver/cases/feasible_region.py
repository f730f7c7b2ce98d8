"""A region that uses its hypotheses to decide signs, and drops the cases that are infeasible."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Self

from exactrsa.algebra.abstraction import find_constant_by_abstraction
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.cases.feasibility import (
    NONNEGATIVE,
    POSITIVE,
    ZERO,
    FeasibilitySolver,
    SignCondition,
)
from exactrsa.solver.domain import SIGN_WORK_LIMIT, CaseSplitRequired, Domain
from exactrsa.solver.region import Region
from exactrsa.solver.sampling import Sample
from exactrsa.solver.signs.sign_reduction import SignReduction, raise_sign

_ZERO_RADIUS = 2.0**-128  # a ball around 0 that is this narrow suggests an exact zero
_SIGN_SAMPLE_COUNT, _ZERO_SAMPLE_COUNT = 12, 2  # points that are tried before any algebra
_EMPTINESS_PROOF_WORK_LIMIT = 0.1  # for one open side of a split
_ABSTRACTION_WORK_LIMIT = 0.1


@dataclass(frozen=True)
class FeasibleRegion(Region):
    face: Binding  # the closed ends that this region lies on; `solved` extends it
    _solver: FeasibilitySolver = field(compare=False)
    _parent: FeasibleRegion | None = field(compare=False)
    _factor_signs: dict[Node, int | None] = field(compare=False)  # None if the sign may vary

    @staticmethod
    def from_domain(domain: Domain, face: Binding = EMPTY_BINDING) -> FeasibleRegion:
        return FeasibleRegion(domain, face, face, FeasibilitySolver(domain), None, {})

    @property
    def parent(self) -> FeasibleRegion | None:
        return self._parent

    @cached_property
    def _conditions(self) -> list[SignCondition]:
        conditions = [SignCondition(node, POSITIVE) for node in self.domain.requirements]
        return conditions + [SignCondition(node, ZERO) for node in self.domain.zeros]

    def is_feasible(self, proof_units: float = 0) -> bool | None:
        """Return whether the region has a point, or None if that is unknown."""
        if self._samples:
            return True
        return self._solver.is_feasible(self._conditions, proof_units)

    def split(self, node: Node) -> Iterator[tuple[int, Self]]:
        for sign, restricted in super().split(node):
            if restricted.solved is self.solved:
                solver = self._solver
                signs = {f: known for f, known in self._factor_signs.items() if known is not None}
                signs[self.solved(node)] = sign
            else:  # a parameter was eliminated, so the box has changed
                solver, signs = FeasibilitySolver(restricted.domain), {}
            subregion = replace(restricted, _solver=solver, _parent=self, _factor_signs=dict(signs))
            if subregion.is_feasible(_EMPTINESS_PROOF_WORK_LIMIT if sign else 0) is not False:
                yield sign, subregion

    # Samples.

    @cached_property
    def _samples(self) -> list[Sample]:
        if self._parent is not None and self._parent._solver is self._solver:
            samples = self._parent._samples
        else:
            samples = self._solver.samples
        for node, signs in self._conditions:
            samples = [sample for sample in samples if sample.find_sign(node) in signs]
        return samples

    def _select_samples(self, count: int) -> list[Sample]:
        """Return at most `count` samples, evenly spaced, the least simple first."""
        stride = 1 + len(self._samples) // count
        return self._samples[::-stride]

    def _observe_signs(self, node: Node, sample_count: int) -> set[int]:
        """Return the nonzero signs that `node` has at some samples."""
        observed = set()
        for sample in self._select_samples(sample_count):
            sign = sample.find_sign(node)
            if sign:
                observed.add(sign)
            if len(observed) == 2:
                break
        return observed

    def list_sample_signs(self) -> list[Callable[[Node], int | None]]:
        def find_sign_at(sample: Sample, node: Node) -> int | None:
            return sample.find_sign(self.solved(node))

        return [partial(find_sign_at, s) for s in self._select_samples(_SIGN_SAMPLE_COUNT)]

    def is_zero_at_samples(self, node: Node) -> bool:
        samples = self._select_samples(_ZERO_SAMPLE_COUNT)
        balls = (sample.enclose(self.solved(node)) for sample in samples)
        return bool(samples) and all(b.contains(0) and b.rad() < _ZERO_RADIUS for b in balls)

    # Signs.

    def is_zero(self, node: Node) -> bool:
        """A sample can refute this, and the last steps can prove it, however long `node` is."""
        solved = self.solved(node)
        if self._observe_signs(solved, _ZERO_SAMPLE_COUNT):
            return False
        value = find_constant_by_abstraction(solved, self.domain.field, _ABSTRACTION_WORK_LIMIT)
        return value == 0 or self.find_sign(node) == 0

    def find_sign(self, node: Node) -> int | None:
        with attempt_within(SIGN_WORK_LIMIT, UndecidedError):
            node = self.solved(node)
            is_trivial = not node.args or node.is_positive or not node.symbols
            if is_trivial or len(self._observe_signs(node, _SIGN_SAMPLE_COUNT)) < 2:
                return self._reduce_sign(node).known_sign
        return None

    def require_sign(self, node: Node) -> int:
        if node.is_positive:
            return 1
        reduction = self._reduce_sign(self.solved(node))
        for factor in reduction.factors:
            threshold = self._solver.find_threshold(factor, self._conditions)
            raise CaseSplitRequired(threshold, self.domain.format_node(threshold))
        return reduction.sign

    def _reduce_sign(self, node: Node) -> SignReduction:
        try:
            box_sign, exponents = self._solver.reduce_sign(node)
        except UndefinedError:  # it may be defined here, though not on the whole box
            return SignReduction(self.domain.require_sign(node))
        signs = {factor: self._find_factor_sign(factor) for factor in exponents}
        if any(signs[factor] == 0 and exponents[factor] <= 0 for factor in exponents):
            raise graph.make_zero_divisor_error()
        if 0 in signs.values():
            return SignReduction(0)
        known = [raise_sign(sign, exponents[f]) for f, sign in signs.items() if sign is not None]
        unknown = {factor: exponents[factor] for factor, sign in signs.items() if sign is None}
        return SignReduction(box_sign * prod(known), unknown)

    def _find_factor_sign(self, factor: Node) -> int | None:
        if factor not in self._factor_signs:
            self._factor_signs[factor] = self._decide_factor_sign(factor)
        return self._factor_signs[factor]

    def _decide_factor_sign(self, factor: Node) -> int | None:
        """A factor has a sign if the region with the opposite weak sign is infeasible."""
        observed = self._observe_signs(factor, len(self._samples) + 1)
        if len(observed) == 2:
            return None
        is_conclusive = True
        for sign in observed or (1, -1):
            opposite = SignCondition(graph.make_constant(-sign) * factor, NONNEGATIVE)
            is_feasible = self._solver.is_feasible([*self._conditions, opposite])
            if is_feasible is False:
                return sign
            is_conclusive &= is_feasible is not None
        return None if is_conclusive and observed else self.domain.find_sign(factor)
