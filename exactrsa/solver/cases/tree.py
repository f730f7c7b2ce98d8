"""The cases of a formula's value: first by the closed ends of a range, then by signs."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from exactrsa.arithmetic.intervals import IntervalInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import BudgetExceeded
from exactrsa.core.graph import Node, ZeroDivisorError
from exactrsa.errors import ModelError, UndefinedError
from exactrsa.solver.binding import Binding
from exactrsa.solver.case_split import (
    Case,
    CaseSplit,
    CaseTree,
    EmptyCase,
    Hypotheses,
    make_case_count_error,
    split_into_cases,
)
from exactrsa.solver.cases.faces import iterate_closed_ends
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.neighbourhood import LimitValue, OutOfRangeError
from exactrsa.solver.limits.series_expansion import SeriesPrefix
from exactrsa.solver.region import Region

# If the budget ends below more nested splits than this, the error blames the number of cases.
_MAX_SHALLOW_SPLIT_COUNT = 2

type CaseValue = LimitValue | SeriesPrefix
type ValueCase = Case[FeasibleRegion, CaseValue]
type ValueSplit = CaseSplit[FeasibleRegion, CaseValue]
type ValueTree = CaseTree[FeasibleRegion, CaseValue]
# Returns the value in one region. On a face it runs the model with `region.face` substituted, and
# raises OutOfRangeError if that face is outside the range.
type ComputeValue = Callable[[FeasibleRegion], CaseValue]


def build_value_tree(
    domain: Domain, compute: ComputeValue, strict: Sequence[Node], names: Collection[str] | None
) -> ValueTree:
    """Return the value in every case. `strict` and `names` are as for `iterate_closed_ends`."""
    builder = _ValueTreeBuilder(compute, strict, names)
    tree = builder.split_on_ends(Region.from_domain(domain), [])
    if tree is None:
        raise builder.error or OutOfRangeError("No values of the parameters are in the range.")
    return tree


@dataclass
class _ValueTreeBuilder:
    compute: ComputeValue
    strict: Sequence[Node]
    names: Collection[str] | None
    error: ModelError | None = None  # why the last case of the interior was out of range

    def split_on_ends(self, region: Region, sides: list[Node]) -> ValueTree | None:
        """Return the cases of a face where each of `sides` is positive, or None if there are none.

        `region.domain` is not narrowed to `sides`, because a side whose interior is empty can
        still contain a face.
        """
        domain, face = region.domain, region.solved
        strict = [*map(face, self.strict), *sides]
        end = next(iterate_closed_ends(domain, strict, self.names), None)
        if end is None:
            interior = _make_interior(domain.assume_positive(sides), face, bool(sides))
            return None if interior is None else split_into_cases(interior, self._compute_case)
        box_sign = IntervalInterpreter(domain.box)(end.offset).sign
        if box_sign:
            off_end = graph.make_constant(box_sign) * end.offset
        else:  # the end is inside the box, as the zero of an even factor is
            off_end = end.offset * end.offset
        end_region = Region(end.domain, face.compose(end.binding))
        branches = {
            box_sign or 1: self.split_on_ends(region, [*sides, off_end]),
            0: self.split_on_ends(end_region, list(map(end.binding, sides))),
        }
        nonempty = {sign: tree for sign, tree in branches.items() if tree is not None}
        if not nonempty:
            return None
        return CaseSplit(
            region, end.offset, nonempty, is_closed_end=True, is_two_sided=not box_sign
        )

    def _compute_case(self, hypotheses: Hypotheses[FeasibleRegion]) -> CaseValue:
        region, factors = hypotheses.region, list(hypotheses.signs)
        try:
            return self.compute(region)
        except OutOfRangeError as error:
            if not region.face.values:
                self.error = error
            raise EmptyCase from None
        except UndefinedError as error:
            if isinstance(error, ZeroDivisorError) and 0 in hypotheses.signs.values():
                raise EmptyCase from None  # a pole, which no formula covers
            if factors and region.domain.constraints:  # such a case may be empty
                raise make_case_count_error(factors[-1]) from None
            raise
        except BudgetExceeded:
            if len(factors) > _MAX_SHALLOW_SPLIT_COUNT:
                raise make_case_count_error(factors[-1]) from None
            raise


def _make_interior(domain: Domain, face: Binding, may_be_empty: bool) -> FeasibleRegion | None:
    """Return the interior of a face, or None if it is shown to be empty."""
    region = FeasibleRegion.from_domain(domain, face)
    if not may_be_empty:
        return region
    with suppress(ModelError):  # the box is empty
        if not domain.find_contradiction() and region.is_feasible() is not False:
            return region
    return None
