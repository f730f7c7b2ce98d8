"""Limits and series of a computation, in every case of the other parameters."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import sympy

from exactrsa.core.graph import Node
from exactrsa.errors import ErrorHint, ModelError, UndefinedError
from exactrsa.solver.cases.faces import iterate_faces
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.cases.piecewise import Piecewise, build_piecewise
from exactrsa.solver.cases.tree import CaseValue
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.limits.neighbourhood import LimitValue, OutOfRangeError
from exactrsa.solver.limits.series_expansion import compute_series_prefix
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.operators import LimitQuery
from exactrsa.solver.queries.ranges import ParameterRanges
from exactrsa.solver.region import Region


class LimitRequest(NamedTuple):
    """The validated arguments of a call to `limit` or `series`."""

    query: LimitQuery
    strict_requirements: list[Node]  # positive within the ranges of `where`, which are open

    @staticmethod
    def read(computation: Computation, symbol: object, to: object, where: object) -> LimitRequest:
        ranges = ParameterRanges(computation.domain, where)
        approach = Approach.read(ranges.domain, symbol, to)
        query = LimitQuery(Computation(computation.node, ranges.domain), approach.name, approach)
        requirements = ranges.strict_requirements
        return LimitRequest(
            query, [node for node in requirements if approach.name not in node.symbols]
        )

    def compute_limit(self) -> sympy.Expr:
        return self._join_cases(LimitQuery.compute_limit)

    def compute_series(self, term_count: int) -> sympy.Expr:
        def compute_prefix(query: LimitQuery, region: FeasibleRegion) -> CaseValue:
            domain, approach = query.inner.domain, query.approach
            return compute_series_prefix(
                query.build_inner_graph, domain, approach, term_count, region
            )

        result = self._join_cases(compute_prefix)
        return Piecewise(*result.args, evaluate=False) if result.is_Piecewise else result

    def compute_uniform_limit(self) -> LimitValue:
        """Return the limit, or raise unless it is the same on every face as in the interior."""
        value = self.query.compute_limit(Region.from_domain(self.query.domain))
        for face, domain in iterate_faces(self.query.domain, self.strict_requirements):
            if not face.values:
                continue
            try:
                face_value = self.query.restrict(face).compute_limit(Region.from_domain(domain))
            except ModelError, UndefinedError:  # this end is outside the range
                continue
            if isinstance(value, Node) and isinstance(face_value, Node):
                is_equal = domain.find_sign(face(value) - face_value) == 0
            else:
                is_equal = value is face_value
            if not is_equal:
                names = ", ".join(face.values)
                raise ModelError(
                    f"limit() has no numeric value, because it depends on {names}.",
                    ErrorHint.SUBSTITUTE,
                    "Omit `digits` for the formula, with any cases that it has.",
                )
        return value

    def _join_cases(self, compute: Callable[[LimitQuery, FeasibleRegion], CaseValue]) -> sympy.Expr:
        restrict_to_face = cache(self.query.restrict)

        def compute_case(region: FeasibleRegion) -> CaseValue:
            if not region.face.values:
                return compute(self.query, region)
            try:
                return compute(restrict_to_face(region.face), region)
            except UndefinedError:  # the result's conditions exclude this end
                return sympy.nan
            except ModelError as error:  # this end is outside the range
                raise OutOfRangeError(error.cause) from None

        return build_piecewise(self.query.domain, compute_case, strict=self.strict_requirements)
