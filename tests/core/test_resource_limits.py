"""Work, memory, threads and interrupts. Work is counted in budget units, never timed."""

import gc
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import pytest
import sympy

import exactrsa as rsa
from exactrsa.core import budget

ALPHA, EPSILON = rsa.positive("alpha"), rsa.rate("epsilon")


def query_blue_square(depth, **options):
    return rsa.papers.reference_game(**options).listener(depth).p("blue square", given="blue")


def make_chain_model(word_count, **options):
    return rsa.Model({word: [word, word + 1] for word in range(word_count)}, **options)


def measure_cost(call):
    with budget.limit_work(100):
        before = budget.get_remaining_budget()
        call()
        return before - budget.get_remaining_budget()


@pytest.mark.parametrize(
    "read",
    [
        rsa.Quantity.expr,
        float,
        lambda p: p.subs({ALPHA: 3}).evalf(20),
        lambda p: p.limit(ALPHA, sympy.oo),
    ],
)
def test_reading_entry_by_entry_does_not_repeat_the_recursion(read):
    def make_table():
        alpha, depth = ("5/2", 32) if read is float else (ALPHA, 2)
        return make_chain_model(6, alpha=alpha).listener(depth)

    def measure_read_cost(table, count):
        return measure_cost(lambda: [read(table.p(n % 6, given=n % 6)) for n in range(count)])

    assert measure_read_cost(make_table(), 12) < 6 * measure_read_cost(make_table(), 1)


def test_sparse_model_cost_is_linear_in_entry_count():
    small, large = (
        measure_cost(make_chain_model(word_count, alpha="5/2").listener(3).p(1, given=0).evalf)
        for word_count in (300, 3000)
    )
    assert 0 < large < 11 * small


def test_depth_1000_matches_hand_derived_recurrence():
    # By hand: if L(blue square | blue) = x, then S(blue | blue square) = 1/2 and
    # S(blue | blue circle) = (1 - x)/(2 - x).
    with mpmath.workdps(60):
        x = mpmath.mpf(1) / 2
        for _ in range(1000):
            x = 1 / (1 + 2 * (1 - x) / (2 - x))
        expected = mpmath.nstr(x, 30)
    assert str(query_blue_square(1000).evalf(30)) == expected
    symbolic = query_blue_square(1000, alpha=ALPHA)
    assert len(symbolic.steps()) > 1000
    assert symbolic.diff(ALPHA).subs({ALPHA: 1}) > 0


def test_memory_does_not_grow_with_sweep_length():
    p = rsa.papers.scalar_stress(epsilon=EPSILON).listener(2)
    p = p.p(p.outcomes[0], given=p.conditions[0])

    def count_live_objects(points):
        for point in points:
            float(p.subs({EPSILON: sympy.Rational(1, point)}))
        for module in list(sys.modules.values()):  # these caches have a fixed size of their own
            if module.__name__.startswith("exactrsa"):
                for value in vars(module).values():
                    getattr(value, "cache_clear", lambda: None)()
        sympy.core.cache.clear_cache()
        gc.collect()
        return len(gc.get_objects())

    assert count_live_objects(range(10, 110)) + 200 > count_live_objects(range(110, 510))


def test_threads_keep_their_own_precision():
    def compute_digits(count):
        return query_blue_square(1, alpha=Fraction(count, 7)).evalf(count)

    counts = [5, 300, 12, 1000, 40] * 8
    before, interval = flint.ctx.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(compute_digits, counts))
    finally:
        sys.setswitchinterval(interval)
    for count, value in zip(counts, results):
        power = 2 ** sympy.Rational(count, 7)
        assert str(value) == str(((power + 1) / (power + 3)).evalf(count + 20).evalf(count))
    assert flint.ctx.prec == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_interrupt_ends_the_call_and_leaves_the_model_usable():
    script = """
import signal
import exactrsa as rsa
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
model = rsa.papers.reference_game()
try:
    with rsa.budget(10**6):
        print("started", flush=True)
        model.listener(10**5).p("blue square", given="blue").evalf()
except KeyboardInterrupt:
    print(model.listener(6).p("blue square", given="blue").expr())
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == "127/191\n"


@pytest.mark.parametrize(
    "call",
    [
        lambda: query_blue_square(10**9).expr(),
        lambda: query_blue_square(2, alpha=10**9).expr(),
        lambda: query_blue_square(1).evalf(10**9),
        lambda: rsa.uncertain(lambda **_: make_chain_model(2), x=range(10**4), y=range(10**4)),
        lambda: rsa.fragments([" ".join(map(str, range(60)))]),
    ],
)
def test_oversized_requests_raise_too_large_error(call):
    with pytest.raises(rsa.TooLargeError):
        call()
