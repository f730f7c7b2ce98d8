"""A claim about every depth is not proved if it fails at one depth, shallow or deep.

The map x → (x² + 1)/3 has no formula in the depth. From 1/3, its levels are 0.33333, 0.37037,
0.37906, 0.38123, 0.38178, 0.38192, 0.38195, ..., which increase to (3 − √5)/2 = 0.381966...
"""

import pytest
from sympy import Rational, Symbol, oo

import exactrsa as rsa

n, m = (Symbol(name, integer=True, nonnegative=True) for name in "nm")
a, z = rsa.positive("a"), Symbol("z", nonnegative=True)
THIRD = Rational(1, 3)


def compute_entry(start, function, depth=n, index=0):
    """Return one entry of a level of the map `function` on tuples."""
    column = rsa.factor(["only"], column=["only"])
    units = [rsa.factor([index], index=range(len(start))) for index in range(len(start))]

    def step(level):
        values = function(*((level * unit).sum("index") for unit in units))
        return sum(unit * value for unit, value in zip(units, values, strict=True))

    levels = rsa.iterate(rsa.factor(dict(enumerate(start)), "index") * column, step)
    return levels(depth).at(index=index, column="only")


def compute_level(start=THIRD, depth=n):
    return compute_entry([start], lambda x: [(x * x + 1) / 3], depth)


def test_true_claims_are_proved():
    assert rsa.prove(compute_level() < "0.382").holds
    assert rsa.prove(compute_level(a) > THIRD, where={n: (0, oo)}).holds


@pytest.mark.parametrize(("bound", "depth"), [("0.38", 3), ("0.3815", 4), ("0.38194", 6)])
def test_first_failing_depth_is_found(bound, depth):
    assert rsa.prove(compute_level() < bound).counterexample == {n: depth}


def test_depth_zero_is_checked():
    assert rsa.prove(compute_level() > THIRD).counterexample == {n: 0}


def test_finite_range_is_checked_up_to_its_open_end():
    assert rsa.prove(compute_level() < "0.38194", where={n: (0, 6)}).holds
    verdict = rsa.prove(compute_level() < "0.38194", where={n: (0, Rational(13, 2))})
    assert verdict.counterexample == {n: 6}


def test_shallow_depths_do_not_prove_claim_with_parameter():
    claim = compute_level() * (a + 1) < Rational("0.38194") * (a + 1)
    assert not rsa.prove(claim).holds
    assert not rsa.prove(claim, where={n: (0, 1000)}).holds


def test_depth_outside_tables_is_not_ignored():
    assert not rsa.prove(compute_level() * (10 - n) + n / 1000 > 0).holds


def test_second_depth_symbol_is_not_ignored():
    assert not rsa.prove(compute_level(depth=m) + compute_level() < "0.7639", budget=0.1).holds


def test_depths_before_sparsity_is_constant_are_checked():
    """A single nonzero entry shifts by one index per step, so entry 6 is 1 only at depth 5."""

    def step(x, *register):
        return [(x * x + 1) / 3, 0, *register[:-1]]

    entry = compute_entry([THIRD, 1, 0, 0, 0, 0, 0], step, index=6)
    assert rsa.prove(entry < "1/2").counterexample == {n: 5}


def test_one_step_is_checked_at_closed_end():
    """Entry 5 is positive for z > 0. For z = 0 it is positive only below depth 5."""

    def step(x, *register):
        return [(x * x + 1) / 3, z * x, *register[:-1]]

    entry = compute_entry([THIRD, 1, 1, 1, 1, 1], step, index=5)
    assert not rsa.prove(entry > 0).holds


def test_step_undefined_at_deep_level_is_not_proved():
    """Entry 1 is the square root of 0.38194 − x, which is negative from depth 6."""

    def step(x, root):
        return [(x * x + 1) / 3, a * (Rational("0.38194") - x) ** Rational(1, 2)]

    assert not rsa.prove(compute_entry([THIRD, 1], step, index=1) >= 0).holds


def test_tail_with_unknown_sign_is_not_proved():
    """The levels x + 1/x diverge from 1, and exceed 100 near depth 5000."""
    assert not rsa.prove(compute_entry([1], lambda x: [x + 1 / x]) < 100, budget=0.1).holds


def test_depths_before_tail_are_checked():
    claim = (compute_level() < "0.3815") | (compute_level() > "0.3818")
    assert rsa.prove(claim).counterexample == {n: 4}


def test_closed_end_has_its_own_onset():
    """For z > 0 every entry is nonzero. For z = 0, entry 6 is nonzero only at depth 5."""

    def step(x, *register):
        return [(x * x + 1) / 3, z * x, *register[:-1]]

    entry = compute_entry([THIRD, 1, z, z, z, z, z], step, index=6)
    assert rsa.prove((entry < "1/2") | (z > 0)).counterexample == {n: 5, z: 0}


def test_claim_undefined_at_deep_level_is_not_proved():
    """The radicand is negative from depth 6."""
    root = (Rational("0.38194") - compute_level()) ** Rational(1, 2)
    assert not rsa.prove(root + a > 0).holds
