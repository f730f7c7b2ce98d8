"""The limit of an expression, from every side that the domain allows."""

from collections.abc import Callable

from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.core.graph import Node
from exactrsa.errors import UndefinedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.limits.neighbourhood import LimitValue, list_neighbourhoods

# Returns the expression, which depends on signs if it contains an inner limit.
type ExpressionFactory = Callable[[SignOracle], Node]


def compute_limit(
    build_expression: ExpressionFactory, domain: Domain, approach: Approach, region: SignOracle
) -> LimitValue:
    """Return the limit on `region`. Raise UndefinedError if the one-sided limits differ."""
    first, *others = (
        neighbourhood.compute_limit(build_expression(neighbourhood))
        for neighbourhood in list_neighbourhoods(region, domain, approach)
    )
    if not all(_are_equal_limits(first, other, region) for other in others):
        raise UndefinedError(
            f"As {approach.name} tends to {approach.target_expr}, the limits from above and "
            f"below differ. For one side, substitute {approach.target_expr} plus or minus a "
            "positive symbol, and let that tend to 0."
        )
    return first


def _are_equal_limits(left: LimitValue, right: LimitValue, region: SignOracle) -> bool:
    if left is right:
        return True
    are_finite = isinstance(left, Node) and isinstance(right, Node)
    return are_finite and region.require_sign(left - right) == 0
