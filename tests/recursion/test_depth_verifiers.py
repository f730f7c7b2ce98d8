"""Each verifier of a limit or of a formula in the depth rejects a wrong candidate.

The iterations are small maps whose fixed points are derived by hand. Deep levels come from
running the same Python function in mpmath.
"""

from itertools import product
from types import SimpleNamespace

import mpmath
import pytest
from flint import arb, arb_mat
from random_graphs import DIGITS, contains
from sympy import Rational, Symbol, oo

import exactrsa as rsa
from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import get_exact_endpoints
from exactrsa.core import graph
from exactrsa.factors.compiler import compile_expression
from exactrsa.recursion import (
    exact_fixed_point,
    fixed_point_solver,
    induction,
    isolated_fixed_point,
)
from exactrsa.recursion.fixed_point_manifold import FixedPointManifold
from exactrsa.recursion.invariant_subspaces import find_invariant_subspace
from exactrsa.recursion.isolated_fixed_point import IsolatedFixedPoint
from exactrsa.recursion.local_coordinates import PROOF_PRECISION
from exactrsa.recursion.matrix_bounds import bound_matrix_powers
from exactrsa.recursion.orbits import Orbit
from exactrsa.recursion.sinkhorn import SinkhornScaling
from exactrsa.solver.domain import Domain

n = Symbol("n", integer=True, nonnegative=True)
HALF = Rational(1, 2)
TINY = Rational(1, 10**150)  # below the precision at which a closed form is guessed


@pytest.fixture(autouse=True)
def set_precision():
    with working_precision(PROOF_PRECISION), mpmath.workdps(DIGITS):
        yield


def iterate_map(start, function):
    """Return the levels of a map on tuples, as factors over the variable `index`.

    The one-label variable `column` keeps each entry a factor, so that the step can be traced.
    """
    column = rsa.factor(["only"], column=["only"])
    units = [rsa.factor([index], index=range(len(start))) for index in range(len(start))]

    def step(level):
        values = function(*((level * unit).sum("index") for unit in units))
        return sum(unit * value for unit, value in zip(units, values, strict=True))

    return rsa.iterate(rsa.factor(dict(enumerate(start)), "index") * column, step)


def get_entry(levels, depth, index=0):
    return levels(depth).at(index=index, column="only")


def get_orbit(levels):
    return Orbit(levels(oo)._view.expression.operation.iteration)


def make_coordinates(coordinates_type, start, function, support=None, period=1):
    orbit = get_orbit(iterate_map(start, function))
    base = orbit.start + 1
    support = list(range(len(start))) if support is None else support
    return coordinates_type(orbit, base, find_invariant_subspace(orbit, base), support, period)


def compute_reference_levels(start, function, count):
    levels = [[mpmath.mpf(Rational(value).p) / Rational(value).q for value in start]]
    for _ in range(count):
        levels.append([mpmath.mpf(value) for value in function(*levels[-1])])
    return levels


def assert_encloses(balls, values):
    for ball, value in zip(balls, values, strict=True):
        assert ball.is_finite() and contains(*get_exact_endpoints(ball), value)


def step_bistable(x):
    """x − f(x) has the sign of (x − 1)(x − 2)(x − 4), so 1 and 4 attract, and 2 repels."""
    return [(7 * x**2 + 8) / (x**2 + 14)]


# Bounds on products of matrices.


@pytest.mark.parametrize(
    "rows",
    [
        [[1]],
        [[-1.25]],
        [[0, 1], [1, 0]],
        [[arb(0.25, 0.75)]],
        [[arb(0, 2)]],
        [[0.25, 0], [0, arb("nan")]],
        [[arb("nan"), 0], [0, 0.25]],
    ],
)
def test_power_bounds_reject_ball_with_non_contracting_matrix(rows):
    assert bound_matrix_powers(arb_mat(rows)) is None


@pytest.mark.parametrize(
    ("rate", "coupling", "radius"),
    [(0.25, 0, 0.25), (0.5, 8, 0), (0.75, 0, 0), (1 - 2**-9, 0, 0), (1 - 2**-9, 1, 0)],
)
def test_power_bounds_cover_norms_of_matrix_powers(rate, coupling, radius):
    bounds = bound_matrix_powers(arb_mat([[arb(rate, radius), coupling], [0, rate]]))
    rate += radius  # the k-th power of this Jordan block has norm rateᵏ + k·coupling·rateᵏ⁻¹
    assert bounds.largest.is_finite() and bounds.total.is_finite()
    assert not bounds.largest < max((rate + k * coupling) * rate ** (k - 1) for k in range(1, 999))
    assert not bounds.largest < 1
    assert not bounds.total < 1 / (1 - rate) + coupling / (1 - rate) ** 2


# Isolated fixed points.


def test_attractor_rejects_level_in_another_basin():
    attractor = make_coordinates(IsolatedFixedPoint, [3], step_bistable)
    assert attractor.locate_centre([arb(1.01)])
    assert attractor.verify_convergence([arb(1.001)])
    for value in (2.001, 3, 4):
        assert not attractor.verify_convergence([arb(value)])


def test_attractor_rejects_repelling_fixed_point():
    attractor = make_coordinates(IsolatedFixedPoint, [3], step_bistable)
    assert attractor.locate_centre([arb(2.001)])
    assert not attractor.verify_convergence(None)


def test_attractor_rejects_box_that_contracts_only_at_its_centre():
    # The slope is 1/2 at the fixed point 1. Levels above the next one, near 1.00126, diverge.
    attractor = make_coordinates(
        IsolatedFixedPoint, ["1.0013"], lambda x: [(x**1000 + 1999) / 2000]
    )
    assert attractor.locate_centre([arb(1.00001)])
    assert attractor.verify_convergence([arb(1.00001)])
    assert not attractor.verify_convergence([arb(1.0013)])


def test_attractor_box_contains_every_later_level():
    def step(x, y):  # y vanishes, but first moves x away from its limit 1
        return [(x + 1) / 2 + 100 * y, y / 2]

    accepted_count = rejected_count = 0
    for x, y in product([1, "1.001", "1.1"], ["1e-12", "1e-6", "1e-4", 1]):
        attractor = make_coordinates(IsolatedFixedPoint, [x, y], step, support=[0])
        depth = attractor.orbit.start
        (level,) = attractor.orbit.enclose_levels([depth], PROOF_PRECISION)
        assert attractor.locate_centre([arb(1.001), arb()])
        if not attractor.verify_convergence(level):
            rejected_count += 1
            continue
        accepted_count += 1
        for values in compute_reference_levels([x, y], step, 12)[depth:]:
            assert_encloses([entry.ball for entry in attractor.tail_bounds], values)
    assert accepted_count >= 6 and rejected_count >= 2


@pytest.mark.parametrize(
    "step_y",
    [
        pytest.param(lambda y: 2 * y / (1 + y), id="grows to 1"),
        pytest.param(lambda y: y, id="stays constant"),
        pytest.param(lambda y: y**HALF / 10**20, id="falls to 1e-40"),
        pytest.param(lambda y: y / 2 + Rational(1, 10**40), id="falls to 2e-40"),
    ],
)
def test_attractor_rejects_vanishing_entry_with_positive_limit(step_y):
    attractor = make_coordinates(
        IsolatedFixedPoint, [2, "1e-30"], lambda x, y: [(x + 1) / 2, step_y(y)], [0]
    )
    level = [arb(1), arb("1e-30")]
    assert not (attractor.locate_centre(level) and attractor.verify_convergence(level))


def test_attractor_rejects_support_entry_that_vanishes():
    attractor = make_coordinates(IsolatedFixedPoint, [2, "1e-30"], lambda x, y: [x * y, y / 2], [0])
    assert attractor.apply_step(attractor.build_level([arb()])) is None


def test_attractor_rejects_box_with_a_pole_outside_the_pivots():
    attractor = make_coordinates(
        IsolatedFixedPoint, [2, "1e-9"], lambda x, y: [(x + 1) / 2, y / 2], [0]
    )
    entry = attractor.build_level([arb()])[0]
    assert isolated_fixed_point._is_bound_preserved(entry, entry)
    assert not isolated_fixed_point._is_bound_preserved(entry, entry._replace(ball=arb("nan")))


def test_entry_that_falls_to_a_tiny_limit_is_not_zero():
    levels = iterate_map([1], lambda y: [y ** Rational(9, 10) / 10**6])  # y^(1/10) = 1e-6
    assert float(get_entry(levels, oo)) == 1e-60


def test_fixed_point_guessed_to_have_period_two_is_not_a_cycle(monkeypatch):
    guess_limit, wrong_periods = fixed_point_solver._guess_limit, [2]

    def guess_wrong_period(orbit, count):
        guess = guess_limit(orbit, count)
        return guess._replace(period=wrong_periods.pop()) if wrong_periods else guess

    monkeypatch.setattr(fixed_point_solver, "_guess_limit", guess_wrong_period)
    assert float(get_entry(iterate_map([3], lambda x: [x**-HALF]), oo)) == 1
    assert not wrong_periods


def test_nearly_equal_levels_are_not_a_fixed_point():
    levels = iterate_map([1], lambda x: [(x + 1 + TINY) / 2])
    assert get_entry(levels, oo).evalf(160) == (1 + TINY).evalf(160)


def test_levels_that_differ_only_in_infinite_entries_are_distinguished():
    finite = rsa.factor({"a": 1, "b": 0}, "label")
    zero, infinite = (
        compile_expression(level._view.expression).tensor
        for level in (finite, finite + finite.log())
    )
    assert zero.has_same_infinities(zero)
    assert not zero.has_same_infinities(infinite)


@pytest.mark.parametrize("start", ["1.0001", "1.001", "0.999"])
def test_enclosure_contains_fixed_point_when_newton_stops_early(start, monkeypatch):
    monkeypatch.setattr(isolated_fixed_point, "_MAX_NEWTON_STEPS", 1)
    attractor = make_coordinates(IsolatedFixedPoint, [3], step_bistable)
    assert not attractor.locate_centre([arb(start)])
    assert attractor.verify_convergence(None)
    assert_encloses([attractor.tail_bounds[0].ball], [1])
    assert_encloses(attractor.enclose_limit(), [1])


def test_enclosure_contains_fixed_point_when_refinement_diverges(monkeypatch):
    attractor = make_coordinates(IsolatedFixedPoint, [3], step_bistable)
    assert attractor.locate_centre([arb(1.01)]) and attractor.verify_convergence([arb(1.001)])
    monkeypatch.setattr(attractor, "_correct_point", lambda point, _: [8 * point[0] + 1e-30])
    assert_encloses(attractor.enclose_limit(), [1])


def test_enclosure_stays_in_verified_box_when_refinement_finds_another_root(monkeypatch):
    attractor = make_coordinates(IsolatedFixedPoint, [3], step_bistable)
    monkeypatch.setattr(isolated_fixed_point, "_MAX_NEWTON_STEPS", 1)
    attractor.locate_centre([arb(1.0001)])
    assert attractor.verify_convergence(None)
    monkeypatch.setattr(attractor, "_correct_point", lambda *_: [arb(4).log()])
    assert_encloses(attractor.enclose_limit(), [1])


def test_limit_is_refused_when_no_box_is_verified(monkeypatch):
    verify = IsolatedFixedPoint.verify_convergence

    def reject(attractor, level):
        verify(attractor, level)
        return False

    monkeypatch.setattr(IsolatedFixedPoint, "verify_convergence", reject)
    model = rsa.Model({"a": ["A", "AB"], "b": ["B", "AB"], "or": ["A", "B", "AB"]})
    with rsa.budget(0.02), pytest.raises(rsa.UndecidedError):
        model.listener(oo).p("AB", given="or").evalf()


def test_limit_is_refused_when_entries_may_be_negative():
    levels = iterate_map([5], lambda x: [x / 2 - 1])  # tends to −2
    with pytest.raises(rsa.UndecidedError, match="negative"):
        get_entry(levels, oo).evalf()


def test_invariant_subspace_includes_directions_that_appear_late():
    def step(x, y, z):  # a change in x reaches z after two steps
        return [(x + 1) / 2, x, y]

    orbit = get_orbit(iterate_map([2, 2, 2], step))
    assert len(find_invariant_subspace(orbit, 0).pivots) == 3


# Closed forms of a fixed point.


def assert_closed_form_is_correct_or_refused(quantity, expected):
    assert quantity.evalf(160) == Rational(expected).evalf(160)
    try:
        closed_form = quantity.expr()
    except rsa.UndecidedError as error:
        assert "No closed form" in str(error)
    else:
        assert closed_form == expected


def test_closed_form_near_the_fixed_point_is_rejected():
    levels = iterate_map([3], lambda x: [(x + 1 + TINY) / 2])
    assert_closed_form_is_correct_or_refused(get_entry(levels, oo), 1 + TINY)


def test_closed_form_near_the_invariant_subspace_is_rejected():
    levels = iterate_map([3, 6], lambda x, y: [(x + 1) / 2, (x + 1) * (1 + TINY)])
    assert_closed_form_is_correct_or_refused(get_entry(levels, oo, 1), 2 + 2 * TINY)


@pytest.mark.parametrize("candidate", [1, 2, 3, 4])
def test_closed_form_of_another_fixed_point_is_rejected(candidate, monkeypatch):
    attractor = make_coordinates(IsolatedFixedPoint, ["1.5"], step_bistable)
    assert attractor.locate_centre([arb(1.01)]) and attractor.verify_convergence(None)
    monkeypatch.setattr(
        exact_fixed_point, "_guess_algebraic_number", lambda ball: graph.make_constant(candidate)
    )
    assert exact_fixed_point.find_exact_limit(attractor) == (
        [graph.ONE] if candidate == 1 else None
    )


# A continuum of fixed points.


def step_means(u, v):
    return [(3 * u + v) / 4, (u * v**3) ** Rational(1, 4)]


def make_manifold(start, function, tied_level):
    manifold = make_coordinates(FixedPointManifold, start, function)
    level = list(map(arb, tied_level))
    return manifold if manifold.choose_coordinates(level, level) else None


def step_with_nonlinear_gain(u, v, z):
    """The gain of z is 1 at u = v, and has its maximum at u/v = 1.01, where its slope is 0."""
    ratio, peak = u / v, Rational(101, 100)
    gain = (ratio * (1 + peak**2) / (ratio**2 + peak**2)) ** 2000
    return [(u * v) ** HALF, v, z * gain]


def step_with_nonlinear_rate(u, v, z):
    return [v * ((u / v) ** 1000 + 1999) / 2000, v, z * u / v]


@pytest.mark.parametrize(
    ("function", "start", "tied_level", "minimum_count"),
    [
        (step_means, [2, 1], [1, 1], 2),
        (step_with_nonlinear_gain, ["1.01", 1, 5], [1, 1, 5], 1),
        (step_with_nonlinear_rate, ["1.000001", 1, 5], [1, 1, 5], 3),
        (lambda u, v, z: [(u * v) ** HALF, v, z * (u + v) / (2 * v)], [2, 1, 5], [1, 1, 5], 3),
        (lambda u, v: [(u + v) / 2, v], [2, 1], [1, 1], 3),
    ],
)
def test_manifold_box_contains_later_levels_and_limit(function, start, tied_level, minimum_count):
    levels = compute_reference_levels(start, function, 300)
    accepted_count = 0
    for depth in (0, 1, 3, 6, 9, 14, 20):
        manifold = make_manifold(start, function, tied_level)
        if manifold.verify_convergence(depth):
            accepted_count += 1
            for values in levels[depth : depth + 20]:
                assert_encloses([entry.ball for entry in manifold.tail_bounds], values)
            with working_precision(64):  # no refinement at this precision
                assert_encloses(manifold.enclose_limit(), levels[-1])
    assert accepted_count >= minimum_count


def test_manifold_rejects_box_that_the_levels_leave():
    def step(u, v, z):  # the gain of z is flat at the first level, but steep nearer to u = v
        tied, actual = (1 + 100 * TINY * (v / entry) ** (7 / TINY) for entry in (v, u))
        return [(u * v) ** HALF, v, z * tied / actual]

    with working_precision(1500):
        manifold = make_manifold([1 + TINY, 1, 5], step, [1, 1, 5])
        # z moves by over 300·TINY, and the first box is 20·TINY wide
        assert not manifold.verify_convergence(0)
        assert manifold.verify_convergence(20)


def test_manifold_finds_arithmetic_geometric_mean():
    levels = iterate_map([1, 2], lambda u, v: [(u + v) / 2, (u * v) ** HALF])
    assert str(get_entry(levels, oo).evalf(30)) == mpmath.nstr(mpmath.agm(1, 2), 30)


def test_manifold_rejects_repelling_tie():
    manifold = make_manifold([1 + TINY, 1], lambda u, v: [u**2 / v, v], [1, 1])
    assert not manifold.verify_convergence(1)


def test_manifold_rejects_tie_that_the_step_breaks():
    assert make_manifold([2, 3], lambda u, v: [u**HALF, (v * (1 + TINY)) ** HALF], [1, 1]) is None


def test_manifold_rejects_tie_that_breaks_after_two_steps():
    def step(u, v, a, b):
        return [(u * a) ** HALF, (v * b) ** HALF, a**HALF, (b * (1 + TINY)) ** HALF]

    assert make_manifold([2, 3, 5, 7], step, [1, 1, 5, 5]) is None


def test_manifold_rejects_tie_with_constant_offset():
    def step(u, v, w):  # u/v never changes
        gain = (w / u) ** Rational(1, 4)
        return [u * gain, v * gain, w / gain]

    assert make_manifold([1, 1, 2], step, [1, 1, 1]) is not None
    assert make_manifold([1, "1.001", 2], step, [1, 1, 1]) is None


# The blocks of a scaling.


def make_scaling(lexicon, prior=None, alpha=1):
    truth = rsa.factor(lexicon, "utterance", "meaning")
    weights = rsa.factor(prior, "meaning") if prior else 1

    def step(listener):
        return ((listener**alpha).normalize("utterance") * weights).normalize("meaning")

    return SinkhornScaling.from_orbit(get_orbit(rsa.iterate(truth.normalize("meaning"), step)))


def find_accepted_supports(scaling):
    indices = range(scaling.orbit.pattern.size)
    masks = product([False, True], repeat=len(indices))
    supports = ([index for index in indices if mask[index]] for mask in masks)
    return [support for support in supports if scaling.is_valid_support(support)]


def test_scaling_rejects_step_with_an_exponent():
    assert make_scaling({"some": ["few", "every"], "all": ["every"]}, alpha=2) is None


def test_scaling_rejects_cycle_between_blocks():
    # A positive matrix has a positive scaling, so its diagonals are not limits.
    scaling = make_scaling({"a": {"x": 2, "y": 1}, "b": {"x": 1, "y": 2}})
    assert find_accepted_supports(scaling) == [[0, 1, 2, 3]]


@pytest.mark.parametrize(("prior", "support_sizes"), [((2, 1), [2, 3]), ((1, 2), [3])])
def test_scaling_splits_only_if_weights_are_in_order(prior, support_sizes):
    lexicon = {"some": ["few", "every"], "all": ["every"]}
    scaling = make_scaling(lexicon, prior=dict(zip(lexicon["some"], prior)))
    assert sorted(map(len, find_accepted_supports(scaling))) == support_sizes


# Formulas in the depth.


def test_formula_that_matches_only_the_first_levels_is_rejected():
    def step(x):  # adds exactly 1 at x = 1, …, 6, and more from then on
        excess = 1
        for root in range(1, 7):
            excess *= (x - root) ** 2
        return [x + 1 + TINY * excess]

    levels = iterate_map([1], step)
    assert get_entry(levels, 6) == 7 and get_entry(levels, 7) > 8
    with pytest.raises(rsa.UndecidedError, match="No formula"):
        get_entry(levels, n).expr()


@pytest.mark.parametrize("offset", [0, 5])
def test_formula_with_wrong_initial_value_is_rejected(offset, monkeypatch):
    guess_formula = induction._guess_solution

    def shift_formula(*arguments):
        formula = guess_formula(*arguments)
        return formula._replace(entry=formula.entry + graph.make_constant(offset))

    monkeypatch.setattr(induction, "_guess_solution", shift_formula)
    entry = get_entry(iterate_map([1], lambda x: [x + 1]), n + 2)
    if offset:
        with pytest.raises(rsa.UndecidedError, match="No formula"):
            entry.expr()
    else:
        assert entry.expr() == n + 3


@pytest.mark.parametrize("first_level", [{"a": 3, "b": 1}, {"a": 1, "b": 0}])
def test_formula_that_misses_the_first_level_is_rejected(first_level):
    first, ones = (rsa.factor(values, "label") for values in (first_level, {"a": 1, "b": 1}))
    levels = rsa.iterate(first, lambda level: (level + 1) / (level + 1) * ones)
    label = next(label for label, value in first_level.items() if value != 1)
    with pytest.raises(rsa.UndecidedError, match="does not cover n = 0"):
        levels(n).at(label=label).expr()


def test_formula_with_removable_pole_in_a_parameter_is_rejected():
    ratio = rsa.positive("ratio")  # (ratioⁿ⁺¹ − 1)/(ratio − 1) has no value at ratio = 1
    with pytest.raises(rsa.UndecidedError, match="No formula"):
        get_entry(iterate_map([1], lambda x: [ratio * x + 1]), n).expr()


def test_formula_whose_divisor_vanishes_at_some_depth_is_rejected():
    rate = rsa.rate("rate")  # 1/(1 − n·rate) has values again after the level that has none
    levels = iterate_map([1], lambda x: [x / (1 - rate * x)])
    with pytest.raises(rsa.UndecidedError):
        get_entry(levels, n).expr()


def make_mobius_orbit(sign):
    """Return a stub of the orbit of x ↦ x/(1 + sign·rate·x) from 1, which is 1/(1 + sign·rate·n).

    `iterate` cannot trace a divisor of unknown sign, so it never passes one to the prover.
    """
    slope = graph.make_constant(sign) * graph.make_symbol("rate")
    return SimpleNamespace(
        domain=Domain({"rate": rsa.positive("rate")}),
        build_graphs=lambda count: [graph.ONE / (graph.ONE + slope * graph.make_constant(count))],
        build_step=lambda _: lambda level: [x / (graph.ONE + slope * x) for x in level],
    )


def test_inductive_formula_with_a_pole_in_the_domain_is_rejected():
    assert induction.prove_formulas(make_mobius_orbit(1), 0).start == 0
    with pytest.raises(rsa.UndecidedError):
        induction.prove_formulas(make_mobius_orbit(-1), 0)


def test_formula_covers_a_first_level_of_only_ones():
    assert get_entry(iterate_map([1], lambda x: [x + 1]), n).expr() == n + 1
    ones = rsa.factor({"a": 1, "b": 1}, "label")
    assert rsa.iterate(ones, lambda level: level + 1)(n).at(label="b").expr() == n + 1


def test_formula_with_a_pole_before_its_onset_is_refused():
    levels = iterate_map([5, 1], lambda x, y: [y, y / (1 + y)])  # x is 1/n from n = 1 on
    with pytest.raises(rsa.UndecidedError, match="does not cover n = 0"):
        get_entry(levels, n).expr()
