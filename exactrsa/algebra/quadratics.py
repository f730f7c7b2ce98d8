"""The quadratic formula, on expressions."""

from typing import NamedTuple

from exactrsa.core import graph
from exactrsa.core.graph import ONE, Node

_TWO, _FOUR = graph.make_constant(2), graph.make_constant(4)


class Quadratic(NamedTuple):
    """The polynomial leading·x² + linear·x + constant, where `leading` is not 0."""

    leading: Node
    linear: Node
    constant: Node

    @property
    def discriminant(self) -> Node:
        return self.linear * self.linear - _FOUR * self.leading * self.constant

    def list_real_roots(self, discriminant_sign: int) -> list[Node]:
        """Return the distinct real roots. They ascend if `leading` is positive."""
        if discriminant_sign < 0:
            return []
        divisor = _TWO * self.leading
        if discriminant_sign == 0:
            return [-self.linear / divisor]
        radical = graph.make_power(self.discriminant, ONE / _TWO)
        return [(offset - self.linear) / divisor for offset in (-radical, radical)]
