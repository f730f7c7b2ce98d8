"""Sums of balls in fixed point, against the exact sums of their endpoints."""

from collections import Counter
from operator import itemgetter
from random import Random

import pytest
from flint import arb, fmpq

import exactrsa as rsa
from exactrsa.arithmetic.balls import BallInterpreter, working_precision


def to_rational(number):
    mantissa, exponent = number.man_exp()
    return mantissa * fmpq(2) ** int(exponent)


@pytest.mark.parametrize("seed", range(30))
def test_sums_enclose_their_terms_tightly(seed):
    random, bits = Random(seed), 80
    spread = random.choice([0, 20, 5000])
    with working_precision(bits):
        values = [
            arb(random.randrange(-seed % 2 * -50, 50))
            / random.choice([1, 3, 7])
            * arb(2) ** -random.randint(0, spread)
            + arb(0, random.choice([0, 0, 0, 1e-20 * (seed % 3)]))
            for _ in range(40)
        ]
        selectors = [
            itemgetter(*random.choices(range(40), k=random.randint(2, 90))) for _ in range(9)
        ]
        totals = BallInterpreter(bits).sum_batches(selectors, values)
    for select, total in zip(selectors, totals, strict=True):
        midpoint = sum(to_rational(value.mid()) for value in select(values))
        radius = sum(to_rational(value.rad()) for value in select(values))
        size = sum(abs(to_rational(value.mid())) for value in select(values))
        assert abs(to_rational(total.mid()) - midpoint) + radius <= to_rational(total.rad())
        assert to_rational(total.rad()) <= 2 * radius + size / 2 ** (bits - 8)


def test_nan_affects_only_sums_that_select_it():
    with_nan, without_nan = BallInterpreter(53).sum_batches(
        [itemgetter(0, 1), itemgetter(1, 1)], [arb("nan"), arb(1)]
    )
    assert not with_nan.is_finite()
    assert without_nan == 2


def test_large_game_agrees_with_floats():
    random, size = Random(0), 120
    lexicon = {u: sorted({u, *random.sample(range(size), 80)}) for u in range(size)}
    listener = {(u, m): 1 / len(row) for u, row in lexicon.items() for m in row}
    for axis, exponent in [(1, 2.5), (0, 1)] * 3:  # a speaker step and a listener step
        totals = Counter()
        for pair, probability in listener.items():
            totals[pair[axis]] += probability**exponent
        listener = {pair: p**exponent / totals[pair[axis]] for pair, p in listener.items()}
    result = rsa.Model(lexicon, alpha=2.5).listener(3).p(7, given=7)
    assert float(result) == pytest.approx(listener[7, 7], rel=1e-11)
