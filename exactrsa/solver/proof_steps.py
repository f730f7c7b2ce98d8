"""A proof is a tree of steps. Each has a rule, a conclusion, premises and a witness.

The witness is what the search found, and what a checker needs to verify the step without a search.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from exactrsa.algebra.abstraction import SignedAbstraction
from exactrsa.algebra.polynomial_ring import RationalFunction
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.core.graph import Node
from exactrsa.solver.binding import Binding
from exactrsa.solver.bounds.bisection import BisectionTree
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Clause
from exactrsa.solver.roots.sign_chart import SignChart
from exactrsa.solver.signs.algebra_context import Derivative
from exactrsa.solver.signs.sign_reduction import SignReduction
from exactrsa.solver.signs.termwise import TermwiseProof


class ProofRule(Enum):
    """Each value is the phrase that `Verdict.method` reports. The comments name the witness."""

    EVALUATION = "exact evaluation"  # none
    LOGIC = "logic"  # none for a tautology, or else ComparisonSum
    IDENTITY = "exact algebra"  # Factorization
    FACTORS = "the signs of the factors of the closed form"  # Factorization
    ABSTRACTION = "the signs of the factors of the last steps"  # SignedAbstraction
    TERMWISE = "comparison term by term"  # TermwiseDerivation
    EXACT_ROOTS = "exact roots"  # SignChart
    SUBDIVISION = "interval subdivision"  # Subdivision
    SUBDIVISION_WITH_SERIES = "interval subdivision, with a bounded series at the open ends"  # same
    CASES = "cases on the signs of factors"  # none: each premise is a CASE
    DEPTHS = "a proof at each depth"  # CheckedDepths, as for the next two
    DEPTHS_AND_STEP = "a proof at the first depths, and one step from any level"
    DEPTHS_AND_BOUNDS = "a proof at the first depths, and bounds that the deeper levels never leave"
    # These restate the conclusion, and have the proof of the new statement as their one premise.
    FACE = "restriction to a closed end"  # Binding
    CHANGE_OF_VARIABLES = "a change of variables"  # Binding
    CASE = "the hypotheses of one case"  # CaseHypotheses


DEPTH_RULES = frozenset({ProofRule.DEPTHS, ProofRule.DEPTHS_AND_STEP, ProofRule.DEPTHS_AND_BOUNDS})
_RESTATING_RULES = frozenset({ProofRule.FACE, ProofRule.CHANGE_OF_VARIABLES, ProofRule.CASE})


@dataclass(frozen=True)
class InProcess[T]:
    """Holds FLINT objects, which cannot be pickled. In another process, `value` is None."""

    value: T | None

    def __reduce__(self) -> tuple[Any, ...]:
        return InProcess, (None,)


class Factorization(NamedTuple):
    """The subject equals `factored`, whose factors the coefficient test reduces to `reduction`."""

    field: RationalFunctionField
    factored: RationalFunction
    max_subdivisions: int
    reduction: SignReduction


class TermwiseDerivation(NamedTuple):
    field: RationalFunctionField
    proof: TermwiseProof


class ComparisonSum(NamedTuple):
    """The subjects times `weights` have a sum of this `sign`, so some term has it too."""

    weights: Mapping[Node, int]
    sign: int


class Subdivision(NamedTuple):
    trees: list[BisectionTree]
    chart: InProcess[SignChart] | None = None  # in one parameter, the roots that the trees isolate

    @property
    def leaf_count(self) -> int:
        return sum(tree.leaf_count for tree in self.trees)


class CaseHypotheses(NamedTuple):
    signs: Mapping[Node, int]


class CheckedDepths(NamedTuple):
    """Each depth up to `last_depth` is proved by itself. The rule covers the deeper ones."""

    last_depth: int


type Witness = (
    InProcess[Factorization]
    | InProcess[SignedAbstraction]
    | InProcess[TermwiseDerivation]
    | InProcess[SignChart]
    | ComparisonSum
    | Subdivision
    | Binding
    | CaseHypotheses
    | CheckedDepths
)


class SubjectOrigin(NamedTuple):
    """Where a subject comes from. `sides` is the comparison as the user wrote it."""

    sides: object = None
    derivative: Derivative | None = None


type SubjectOrigins = Mapping[Node, SubjectOrigin]


class ProofStep(NamedTuple):
    """By `rule`, `clause` holds on the open set of `domain`."""

    rule: ProofRule
    clause: Clause[Node]
    domain: Domain
    origins: SubjectOrigins = frozendict()
    witness: Witness | None = None
    premises: tuple[ProofStep, ...] = ()

    @property
    def principal_rule(self) -> ProofRule:
        """The first rule that does more than restate the conclusion."""
        return self.premises[0].principal_rule if self.rule in _RESTATING_RULES else self.rule
