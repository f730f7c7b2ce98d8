"""Proves a claim about every depth, where no formula in the depth decides it.

The deep levels are covered at once: either the claim follows from one step, for any previous
level, or it holds on a box that contains all of them. The rest are proved one by one.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import count
from math import inf
from typing import NamedTuple, cast

import sympy

from exactrsa.arithmetic.balls import get_ball_sign, working_precision
from exactrsa.arithmetic.perturbations import PerturbationInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node
from exactrsa.core.parameters import Endpoint
from exactrsa.errors import Error, ModelError, UndecidedError, UndefinedError
from exactrsa.factors.operations import DepthFamilyOp, TableFamily
from exactrsa.factors.symbolic_depth import DepthMode
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.recursion.depth_queries import (
    apply_depth_mode,
    find_depth_families,
    find_depth_symbols,
    occurs_only_as_depth,
)
from exactrsa.recursion.local_coordinates import PROOF_PRECISION
from exactrsa.solver.binding import make_point_binding
from exactrsa.solver.cases.faces import iterate_faces
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Formula, evaluate_formula, list_subjects, map_subjects
from exactrsa.solver.proof_steps import CheckedDepths, ProofRule, ProofStep
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.queries.claim_proofs import ClaimProof, ComparisonSides, prove_formula
from exactrsa.solver.queries.computation import Computation

_INITIAL_DEPTH_COUNT = 4  # proved before the deep levels, as they often have a counterexample
_MAX_ENUMERATED_DEPTH_COUNT = 200  # proved one by one if the deep levels are not covered
_ONE_STEP_WORK_LIMIT = 0.5

type _ClaimFormula = Formula[ComparisonSides]


def prove_for_all_depths(formula: _ClaimFormula, domain: Domain, strict: list[Node]) -> ClaimProof:
    """Like `prove_formula`, for a formula that may have a symbolic depth."""
    try:
        return prove_formula(formula, domain, strict)
    except UndecidedError:
        symbols = {*find_depth_symbols(side) for side in _list_sides(formula)}
        if len(symbols) != 1:
            raise
    return _DepthClaim(formula, domain, strict, symbols.pop()).prove()


class _DeepLevelProof(NamedTuple):
    """By `rule` and `premises`, the claim holds at every depth above `onset`."""

    rule: ProofRule
    onset: int | Endpoint
    premises: tuple[ProofStep, ...] = ()


class _DepthClaim(NamedTuple):
    formula: _ClaimFormula
    domain: Domain
    strict: list[Node]
    symbol: sympy.Symbol

    def prove(self) -> ClaimProof:
        name = self.symbol.name
        low, high = self.domain.box[name]
        minima = [family.min_symbol_value for family, _ in _list_families(self.formula)]
        first = max(int(low), *minima)
        proofs: dict[int, ClaimProof] = {}
        self._prove_depths(first, first + _INITIAL_DEPTH_COUNT - 1, proofs)
        deep, deep_error = _DeepLevelProof(ProofRule.DEPTHS, high), None
        if high > first + _MAX_ENUMERATED_DEPTH_COUNT:
            try:
                deep = self._prove_deep_levels()
            except UndecidedError as error:
                if high == inf:  # only a counterexample can still decide the claim
                    has_parameters = len(self.domain.symbols) > 1
                    search_count = 0 if has_parameters else _MAX_ENUMERATED_DEPTH_COUNT
                    deep, deep_error = deep._replace(onset=first + search_count), error
        self._prove_depths(first + _INITIAL_DEPTH_COUNT, min(deep.onset, high), proofs)
        last = max(proofs, default=first)
        if deep_error is not None:
            raise UndecidedError(f"it holds up to {name} = {last}, but {deep_error.cause}")
        premises = [*proof.steps for proof in proofs.values()] + list(deep.premises)
        step = ProofStep(deep.rule, {}, self.domain, {}, CheckedDepths(last), tuple(premises))
        proved_ends = [depth for depth in proofs if depth in (first, high)]
        closed_ends = {(name, graph.make_constant(depth)) for depth in proved_ends}
        return ClaimProof([step], closed_ends)

    def _prove_depths(
        self, first: int, last: int | Endpoint, proofs: dict[int, ClaimProof]
    ) -> None:
        """Add to `proofs` one for each depth from `first` to `last` that is in the range."""
        for depth in count(first):
            if depth > last:
                return
            point = {self.symbol.name: Fraction(depth)}
            binding = make_point_binding(point)
            strict = list(map(binding, self.strict))
            if any(not node.symbols and self.domain.find_sign(node) != 1 for node in strict):
                continue
            formula = _map_sides(self.formula, partial(Computation.substitute, binding=binding))
            try:
                proofs[depth] = prove_formula(formula, self.domain.substitute(binding), strict)
            except CounterexampleFound as counterexample:
                raise CounterexampleFound({**counterexample.point, **point}) from None

    def _prove_deep_levels(self) -> _DeepLevelProof:
        if not all(occurs_only_as_depth(side, self.symbol) for side in _list_sides(self.formula)):
            raise UndecidedError("the depth also occurs outside the tables")
        with attempt_within(_ONE_STEP_WORK_LIMIT, CounterexampleFound, Error):
            return self._prove_by_one_step()
        if len(self.domain.symbols) > 1:
            raise UndecidedError("the deep levels are only bounded once the parameters have values")
        formula, onset = self._apply_mode(self.formula, DepthMode.TAIL)
        if evaluate_formula(formula, _require_tail_sign):
            return _DeepLevelProof(ProofRule.DEPTHS_AND_BOUNDS, onset)
        return _DeepLevelProof(ProofRule.DEPTHS, inf)  # it fails at all deep levels: find the first

    def _prove_by_one_step(self) -> _DeepLevelProof:
        """Each face of the range gets its own recurrence, since its zeros and onset can differ."""
        onsets, steps = [], list[ProofStep]()
        for face, face_domain in iterate_faces(self.domain, self.strict):
            if self.symbol.name in face.values:  # that depth is proved by itself
                continue
            try:
                on_face = _map_sides(self.formula, partial(Computation.substitute, binding=face))
                formula, onset = self._apply_mode(on_face, DepthMode.RECURRENCE)
                onsets.append(onset)
                strict = list(map(face, self.strict))
                steps += _prove_in_interior(formula, face_domain, strict).steps
            except ModelError, UndefinedError:  # a face without a value is outside the range
                if not face.values:
                    raise
        return _DeepLevelProof(ProofRule.DEPTHS_AND_STEP, max(onsets), tuple(steps))

    def _apply_mode(self, formula: _ClaimFormula, mode: DepthMode) -> tuple[_ClaimFormula, int]:
        """Return the claim about the deep levels, and the depth from which it implies `formula`."""
        deep = _map_sides(formula, lambda side: apply_depth_mode(side, self.symbol, mode))
        return deep, max(family.find_onset(generic) for family, generic in _list_families(deep))


def _prove_in_interior(
    formula: _ClaimFormula, parameters: Domain, strict: list[Node]
) -> ClaimProof:
    """Prove a formula in state variables on the open set of the parameters' domain."""
    domain = Domain.intersect([parameters, *(side.domain for side in _list_sides(formula))])
    if any(node.symbols - parameters.symbols.keys() for node in domain.requirements):
        raise UndecidedError("one step is not defined for every level below")
    return prove_formula(formula, domain, [*strict, *domain.requirements, *domain.closed_edges])


def _require_tail_sign(sides: ComparisonSides) -> int:
    difference = sides.left - sides.right
    with suppress(UndecidedError):  # the levels may be exactly their limit
        return Computation(difference.build_graph(), difference.domain).require_sign()
    with working_precision(PROOF_PRECISION):
        value = PerturbationInterpreter(0).evaluate_expression(difference.node, {})
        sign = get_ball_sign(value.ball)
    if sign is None:
        raise UndecidedError("its two sides come together as the depth grows")
    return sign


def _map_sides(
    formula: _ClaimFormula, rewrite: Callable[[Computation], Computation]
) -> _ClaimFormula:
    return map_subjects(formula, lambda sides: ComparisonSides(*map(rewrite, sides)))


def _list_sides(formula: _ClaimFormula) -> list[Computation]:
    return [*sides for sides in list_subjects(formula)]


def _list_families(formula: _ClaimFormula) -> list[tuple[TableFamily, TensorExpression]]:
    """Return the family of each table at a symbolic depth, with its generic member."""
    tables = [*find_depth_families(side) for side in _list_sides(formula)]
    return [(cast(DepthFamilyOp, table.operation).family, table.operands[0]) for table in tables]
