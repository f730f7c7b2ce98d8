"""The ratios that every level preserves, such as those of a symmetry.

Rounding errors break such ties, and no full-dimensional box around a tied limit maps into itself.
But the logarithms of all levels lie in one affine subspace, within which the limit can attract.
"""

from exactrsa.arithmetic.exponent_vectors import (
    ExponentSubspace,
    ExponentVector,
    ExponentVectorInterpreter,
)
from exactrsa.recursion.orbits import Orbit


def find_invariant_subspace(orbit: Orbit, count: int) -> ExponentSubspace:
    """Return the smallest subspace through level `count` that the step is proved to preserve."""
    interpreter = ExponentVectorInterpreter()
    base = orbit.build_vector(count).evaluate_entries(interpreter)
    step = orbit.build_step(interpreter)
    subspace = ExponentSubspace([], [{}] * len(base))

    def make_generic_offset(name: str) -> list[ExponentVector]:
        """Return a generic vector of `subspace`. Each `name` has independent coefficients."""
        atoms = [min(interpreter.make_variable((name, pivot))) for pivot in subspace.pivots]
        return [{atoms[axis]: exponent for axis, exponent in row.items()} for row in subspace.rows]

    while True:
        image = step(list(map(interpreter.mul, base, make_generic_offset("input"))))
        offsets = map(interpreter.divide, image, base)
        combined = list(map(interpreter.mul, offsets, make_generic_offset("span")))
        extended = ExponentSubspace.from_spanning_vectors(combined)
        if len(extended.pivots) in (len(subspace.pivots), len(base)):
            return extended
        subspace = extended
