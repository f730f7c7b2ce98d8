"""Each benchmark, with its baseline and its target speedup."""

import sys
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import sympy

import exactrsa as rsa
from benchmarks import baselines, games, ours, peers
from benchmarks.measuring import time_fastest_run

_SCRIPT = (
    "import exactrsa as rsa; print(rsa.papers.scalar_stress().listener(10).p("
    "{'observation': 'only passed'}, given={'utterance': 'passed', 'prosody': 'stressed'}).evalf())"
)


class Benchmark(NamedTuple):
    title: str
    baseline_name: str
    target_speedup: float  # the baseline's time divided by exactrsa's
    task: Any
    baseline_task: Any  # None if the tool is not installed
    tolerance: float = 0


def _make_timed_task(function, *arguments):
    return partial(time_fastest_run, partial(function, *arguments))


def _list_closed_forms():
    for name, lexicon, symbol_count, alpha, depth in [
        ("reference game, L3", games.REFERENCE_GAME, 3, 1, 3),
        ("reference game, α = 2, L2", games.REFERENCE_GAME, 3, 2, 2),
        ("5 × 5, L1", games.make_random_lexicon(5), 5, 1, 1),
        ("another 5 × 5, L1", games.make_random_lexicon(5, seed=1), 5, 1, 1),
        ("5 × 5 scale, L1", games.make_scale(5), 5, 1, 1),
    ]:
        prior = dict(zip(games.list_meanings(lexicon), map(rsa.positive, "pqrst"[:symbol_count])))
        for label, target, baseline in [
            ("sympy.field", 20, baselines.compute_with_field),
            ("sympy.cancel", 200, baselines.compute_with_cancel),
        ]:
            tasks = (
                _make_timed_task(function, lexicon, prior, alpha, depth)
                for function in (ours.compute_exact_entry, baseline)
            )
            yield Benchmark(f"closed form: {name}", label, target, *tasks)


def _list_limits():
    for name in ("exhaustivity", "scalar_stress"):
        build = getattr(games, f"make_{name}")
        task = _make_timed_task(ours.compute_stress_limit, name, build()["timed_entry"])
        for form, utilities in (("powers", baselines.POWERS), ("exp, log", baselines.LOGARITHMS)):
            baseline_task = _make_timed_task(baselines.compute_with_sympy_limit, build, utilities)
            title = f"noise → 0: {name}, L1"
            yield Benchmark(title, f"sympy.limit on {form}", 1000, task, baseline_task)


def _list_rationals():
    for size, alpha, depth in [(250, 1, 1), (250, 2, 1), (40, 1, 2), (12, 2, 3), (5, 2, 5)]:
        lexicon = games.make_random_lexicon(size)
        prior = {m: 1 + index % 7 for index, m in enumerate(games.list_meanings(lexicon))}
        tasks = (
            _make_timed_task(f, lexicon, prior, alpha, depth)
            for f in (ours.compute_exact_entry, baselines.compute_with_fractions)
        )
        yield Benchmark(f"rationals: {size} × {size}, α = {alpha}, L{depth}", "Fraction", 5, *tasks)


def _list_digits():
    for name in ("scalar_stress", "exhaustivity", "two_places"):
        build = getattr(games, f"make_{name}")
        for depth in (10, 50):
            task = _make_timed_task(ours.compute_stress_digits, name, build()["timed_entry"], depth)
            baseline_task = _make_timed_task(baselines.compute_with_mpmath, build(), depth)
            yield Benchmark(f"30 digits: {name}, L{depth}", "mpmath", 5, task, baseline_task, 1e-29)


def _list_large_games():
    for size, density in [(1000, 0.4), (1500, 0.1)]:
        game = games.make_random_lexicon(size, density), Fraction(5, 2), 5
        tasks = (
            _make_timed_task(function, *game)
            for function in (ours.compute_entry_digits, baselines.compute_with_numpy)
        )
        yield Benchmark(
            f"15 digits: {size} × {size}, {density:.0%} true, L5", "NumPy", 0.4, *tasks, 1e-11
        )


def _list_factors():
    for size, depth in [(2, 2), (30, 2), (1000, 2), (2, 100), (30, 100)]:
        lexicon = games.make_scale(2) if size == 2 else games.make_random_lexicon(size)
        for kind, noise in [("", None), (", noisy", games.make_cyclic_noise(lexicon))]:
            game = lexicon, Fraction(3, 2), depth, noise
            tasks = (
                _make_timed_task(function, *game)
                for function in (ours.compute_with_factors, ours.compute_entry_digits)
            )
            title = f"factors by hand: {size} × {size}, L{depth}{kind}"
            yield Benchmark(title, "Model", 0.67, *tasks, 1e-14)


def _list_peers():
    task = partial(peers.time_process, sys.executable, "-c", _SCRIPT)
    baseline_task = peers.time_memo if peers.MEMO_PYTHON else None
    yield Benchmark("whole process: scalar_stress, L10", "memo", 2, task, baseline_task, 1e-9)
    for name, size in [("hyperbole", 10), ("hyperbole", 20), ("threshold", 30), ("threshold", 80)]:
        data = getattr(games, f"make_{name}")(size)
        baseline_task = partial(peers.time_webppl, name, data) if peers.WEBPPL else None
        task = _make_timed_task(getattr(ours, f"infer_{name}"), data)
        yield Benchmark(f"inference: {name}, {size} prices", "WebPPL", 5, task, baseline_task, 1e-9)


def list_benchmarks():
    for list_group in (
        _list_closed_forms,
        _list_limits,
        _list_rationals,
        _list_digits,
        _list_large_games,
        _list_factors,
        _list_peers,
    ):
        yield from list_group()


def is_same_answer(actual, expected, tolerance):
    if tolerance:
        return abs(actual - expected) <= tolerance * abs(expected)
    if isinstance(expected, Fraction):
        return (actual.p, actual.q) == (expected.numerator, expected.denominator)
    symbols = sorted(actual.free_symbols | expected.free_symbols, key=str)
    points = ({s: sympy.prime(start + 3 * n) for n, s in enumerate(symbols)} for start in (5, 50))
    return all(actual.xreplace(point) == expected.xreplace(point) for point in points)
