"""A closed form for the limit that an `IsolatedFixedPoint` has proved.

Theorem. The verified box contains only one fixed point of the invariant subspace. So a candidate
is the limit if:

1. its pivots lie in the box;
2. it lies in the subspace;
3. the step maps its pivots to themselves.

Lattice reduction only proposes the candidate, from the limit's digits. `_verify_candidate` checks
1 in ball arithmetic, and 2 and 3 exactly.
"""

from collections.abc import Sequence

from flint import arb, fmpq, fmpz, fmpz_mat

from exactrsa.algebra.quadratics import Quadratic
from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.recursion.isolated_fixed_point import IsolatedFixedPoint

_PRECISION = 400  # bits, which identify a quadratic with coefficients of about 90 bits
_GUARD_BITS = 20
_MAX_RELATION_SHARE = 0.7  # of the bits; a relation by chance needs nearly all of them
_KEY_DIGITS = 60  # entries that agree to this many digits share a guess
_LATTICE_REDUCTION_COST = 300


def find_exact_limit(fixed_point: IsolatedFixedPoint) -> list[Node] | None:
    """Return the limit of each entry of the support, if all have closed forms that are found."""
    orbit, support = fixed_point.orbit, fixed_point.support
    level, step = [ZERO] * orbit.pattern.size, orbit.build_step(SYMBOLIC_INTERPRETER)
    with working_precision(_PRECISION):
        guesses: dict[str, Node | None] = {}
        for index, ball in zip(support, fixed_point.enclose_limit()):
            key = ball.str(_KEY_DIGITS, radius=False)
            if key not in guesses:
                guesses[key] = _guess_algebraic_number(ball)
            guess = guesses[key]
            level[index] = graph.make_symbol(f"unknown {index}") if guess is None else guess
    while True:  # an entry that the step computes from known ones alone needs no guess
        image = step(level)
        determined = [
            index for index in support if level[index].symbols and not image[index].symbols
        ]
        if not determined:
            break
        for index in determined:
            level[index] = image[index]
    if any(node.symbols for node in level) or not _verify_candidate(fixed_point, level, image):
        return None
    return [level[index] for index in support]


def _guess_algebraic_number(ball: arb) -> Node | None:
    """Return a rational or a quadratic irrational in `ball`, if one is much simpler than chance."""
    match _find_integer_relation(ball, degree=1) or _find_integer_relation(ball, degree=2):
        case [constant, linear]:
            roots = [graph.make_constant(fmpq(-constant, linear))]
        case [constant, linear, leading]:
            monic = Quadratic(
                ONE,
                graph.make_constant(fmpq(linear, leading)),
                graph.make_constant(fmpq(constant, leading)),
            )
            roots = monic.list_real_roots(1 if monic.discriminant.is_positive else -1)
        case _:
            return None
    return next((root for root in roots if _enclose_node(root).overlaps(ball)), None)


def _find_integer_relation(ball: arb, degree: int) -> list[fmpz] | None:
    """Return the small coefficients, constant first, of a polynomial with a root in `ball`."""
    charge_work(_LATTICE_REDUCTION_COST)
    scale, size = arb(2) ** (_PRECISION - _GUARD_BITS), degree + 1
    lattice = fmpz_mat(size, size + 1)
    for exponent in range(size):
        lattice[exponent, exponent] = 1
        lattice[exponent, size] = (ball**exponent * scale).mid().floor().fmpz()
    relation = lattice.lll().tolist()[0][:size]
    max_bits = _PRECISION * _MAX_RELATION_SHARE / size
    is_small = all(coefficient.bit_length() < max_bits for coefficient in relation)
    return relation if is_small and relation[-1] else None


def _enclose_node(node: Node) -> arb:
    return BallInterpreter(_PRECISION).evaluate_expression(node, {})


def _verify_candidate(
    fixed_point: IsolatedFixedPoint, level: Sequence[Node], image: Sequence[Node]
) -> bool:
    base, pivots = fixed_point.orbit.build_graphs(fixed_point.base_count), fixed_point.pivots
    with working_precision(_PRECISION):
        for pivot, centre in zip(pivots, fixed_point.centre):
            if not abs(_enclose_node(level[pivot]).log() - centre) < fixed_point.radius:
                return False
    offsets = [level[pivot] / base[pivot] for pivot in pivots]
    ratios = [image[pivot] / level[pivot] for pivot in pivots]  # all of them must be 1
    for index, row in zip(fixed_point.support, fixed_point.subspace.rows):
        powers = [
            graph.make_power(offsets[axis], graph.make_constant(exponent))
            for axis, exponent in row.items()
        ]
        ratios.append(graph.make_product([base[index], *powers]) / level[index])
    domain = fixed_point.orbit.domain
    return all(
        ratio is ONE or domain.find_rational(ratio - ONE) == 0 for ratio in dict.fromkeys(ratios)
    )
