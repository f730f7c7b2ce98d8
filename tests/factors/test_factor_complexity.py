"""The cost of factors, in counted work and in traced memory. Nothing here is timed."""

import tracemalloc
from math import prod

import pytest

import exactrsa as rsa
from exactrsa.core.budget import get_remaining_budget, limit_work

U, M = "utterance", "meaning"


def measure_work(call):
    with limit_work(100):
        before = get_remaining_budget()
        call()
        return before - get_remaining_budget()


def measure_peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_outer_product(size, names):
    return prod(rsa.factor({n: 1 + n % 2 for n in range(size)}, name) for name in names)


def evaluate_chain_model(size):
    """Each word is true of two neighbouring meanings, and is misheard as the next word."""
    truth = rsa.factor({n: [n, n + 1] for n in range(size)}, U, M)
    noise = rsa.factor({n: {n: 9, (n + 1) % size: 1} for n in range(size)}, U, "heard")
    listener = (truth * noise).sum(U).normalize(M)
    speaker = (noise * listener.log()).sum("heard").softmax(U, alpha=0.5, otherwise=0)
    return (speaker * noise).sum(U).normalize(M).p(5, given=5).evalf()


@pytest.mark.parametrize("measure", [measure_work, measure_peak_bytes])
def test_sparse_cost_is_linear_in_entry_count(measure):
    small, large = (measure(lambda size=size: evaluate_chain_model(size)) for size in (500, 2000))
    assert large < 6 * small  # dense storage would take 16 times as much


def test_summed_product_is_not_materialized():
    size = 80

    def make_matrix(*names):
        return rsa.factor({i: dict.fromkeys(range(size), 1 + i) for i in range(size)}, *names)

    product = (make_matrix("x", "y") * make_matrix("y", "z")).sum("y").at(x=1, z=0)
    # Two references to each term would take 16 bytes.
    assert measure_peak_bytes(product.evalf) < 16 * size**3
    assert product.expr() == 2 * sum(range(size + 1))


def test_sum_eliminates_one_variable_at_a_time():
    total = make_outer_product(1000, "abcd").sum(*"abcd")
    assert measure_work(total.expr) < 1e5
    assert total.expr() == 1500**4


def test_entry_of_large_product_is_read_without_expansion():
    assert make_outer_product(1000, "abcd").at(a=0, b=1, c=2, d=3).expr() == 4


def double_repeatedly(factor, count):
    for _ in range(count):
        factor += factor
    return factor


@pytest.mark.parametrize(
    "compute",
    [
        lambda: rsa.factor(lambda **_: 1, **dict.fromkeys("abc", range(1000))),
        lambda: make_outer_product(1000, "abcd").to_dict(),
        lambda: make_outer_product(1000, "abcd").exp().sum(*"abcd").evalf(),
        lambda: (make_outer_product(1000, "abcd") + 1).log().sum(*"abcd").evalf(),
        lambda: double_repeatedly(make_outer_product(2, "a"), 100).sum("a").expr(),
    ],
)
def test_oversized_request_is_refused_within_memory_bound(compute):
    def assert_refused():
        with pytest.raises(rsa.TooLargeError), rsa.budget(0.1):
            compute()

    assert measure_peak_bytes(assert_refused) < 50e6


def test_user_iteration_costs_about_as_much_as_model():
    lexicon = {n: list(range(n, 30)) for n in range(30)}

    def evaluate_iteration():
        first = rsa.factor(lexicon, U, M).normalize(M)
        levels = rsa.iterate(
            first, lambda previous: previous.log().softmax(U, alpha=1.5).normalize(M)
        )
        levels(100).p(0, given=0).evalf()

    model_work = measure_work(
        lambda: rsa.Model(lexicon, alpha=1.5).listener(100).p(0, given=0).evalf()
    )
    assert measure_work(evaluate_iteration) < 1.5 * model_work
