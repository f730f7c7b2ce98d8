"""Tests a clause at sample points, and raises when it fails at one inside the domain."""

from collections.abc import Iterable
from fractions import Fraction

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.intervals import get_exact_endpoints, to_fraction
from exactrsa.core.graph import ConstantNode, Node
from exactrsa.solver.binding import Binding, RationalPoint, make_point_binding
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Clause
from exactrsa.solver.proofs.box_coordinates import transform_to_box
from exactrsa.solver.sampling import choose_midpoint, find_simplest_rational

_APPROXIMATION_BITS = 32  # for an irrational coordinate of a counterexample


class CounterexampleFound(Exception):
    def __init__(self, point: RationalPoint) -> None:
        self.point = point


class CounterexampleSearch:
    """Samples are drawn from `box_domain`, which `change` maps onto the clause's own domain.

    `eliminated` has the values of parameters that the clause no longer has, as on a face. A
    counterexample gives them values too.
    """

    def __init__(self, clause: Clause[Node], domain: Domain, eliminated: Binding) -> None:
        self._clause, self._domain, self._eliminated = clause, domain, eliminated
        self.box_domain, self.change = transform_to_box(domain)
        self.centre = {name: choose_midpoint(ends) for name, ends in self.box_domain.box.items()}
        self.observed_signs: dict[Node, set[int]] = {node: set() for node in clause}
        nodes = {*clause, *map(self.change, clause), *domain.constraints}
        self._functions = {node: FunctionBounds(node) for node in nodes}

    def check_points(self, points: Iterable[RationalPoint]) -> None:
        for point in points:
            self.check_point(point)

    def check_point(self, values: RationalPoint, use_algebra: bool = False) -> None:
        """Record the signs at a point of `box_domain`. Omitted coordinates are the centre's."""
        point, may_hold = self.centre | dict(values), False
        for node, allowed_signs in self._clause.items():
            sign = self._functions[self.change(node)].find_sign_at(point, use_algebra)
            if sign is not None:
                self.observed_signs[node].add(sign)
            may_hold |= sign is None or sign in allowed_signs
        if not may_hold:
            self.confirm_counterexample(_map_point(point, self.change))

    def confirm_counterexample(self, candidate: RationalPoint) -> None:
        """Raise if the clause fails at `candidate`, with its integer parameters rounded."""
        integers = [name for name, symbol in self._domain.symbols.items() if symbol.is_integer]
        for increment in (0, 1) if integers else (0,):
            rounded = {name: Fraction(candidate[name] // 1 + increment) for name in integers}
            point = {**candidate, **rounded}
            if self._fails_at(point) and self._is_in_domain(point):
                raise CounterexampleFound(_map_point(point, self._eliminated))

    def _fails_at(self, point: RationalPoint) -> bool:
        for node, allowed_signs in self._clause.items():
            sign = self._functions[node].find_sign_at(point, use_algebra=True)
            if sign is None or sign in allowed_signs:
                return False
        return True

    def _is_in_domain(self, point: RationalPoint) -> bool:
        is_in_box = all(low < point[name] < high for name, (low, high) in self._domain.box.items())
        return is_in_box and all(
            self._functions[constraint].find_sign_at(point, use_algebra=True) == 1
            for constraint in self._domain.constraints
        )


def _map_point(point: RationalPoint, binding: Binding) -> RationalPoint:
    """Return the image of `point` under `binding`, or a rational point close to it."""
    at_point, image = make_point_binding(point), dict(point)
    for name, formula in binding.values.items():
        node = at_point(formula)
        if isinstance(node, ConstantNode):
            image[name] = to_fraction(node.value)
            continue
        with working_precision(_APPROXIMATION_BITS):
            ball = BallInterpreter(_APPROXIMATION_BITS).evaluate_expression(node, {})
            low, high = get_exact_endpoints(ball)
        image[name] = Fraction(low) if low == high else find_simplest_rational(low, high)
    return image
