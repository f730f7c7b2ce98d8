import gc
import io
import itertools
import multiprocessing
import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
import sympy

import exactrsa as rsa
from exactrsa.api.sweeps import sweep
from exactrsa.core import budget

alpha, eps, k = rsa.positive("alpha"), rsa.rate("epsilon"), rsa.positive("k")
GAME = rsa.papers.reference_game(alpha)


def make_probability(depth=1):
    return GAME.listener(depth).p("blue square", given="blue")


def compute_expected(a):
    return float(Fraction(2**a + 1, 2**a + 3))


def test_values_are_the_nearest_floats():
    records = sweep(make_probability(), {alpha: range(1, 70)})
    assert records == [{"alpha": a, "value": compute_expected(a)} for a in range(1, 70)]
    assert {type(value) for record in records for value in record.values()} == {float}


def test_grid_varies_last_parameter_fastest():
    bet = rsa.papers.bet(alpha, k).p("red")
    records = sweep({"bet": bet, "twice": 2 * k}, {"k": [3, 4], alpha: iter([1, 2])})
    assert [list(record.items()) for record in records] == [
        [("k", b), ("alpha", a), ("bet", b / (a + b)), ("twice", 2 * b)]
        for b in (3, 4)
        for a in (1, 2)
    ]


def test_listed_points_are_used_exactly():
    tiny = make_probability() - Fraction(3, 5)  # its derivative at 1 is 4·log(2)/25
    points = [{alpha: 1 + Fraction(1, 10**30)}, {"alpha": sympy.log(3) / sympy.log(2)}]
    near, far = sweep(tiny, points)
    assert near == {"alpha": 1.0, "value": float((sympy.log(2) * 4 / 25 / 10**30).evalf(30))}
    assert far["value"] == 1 / 15


def test_depths_take_a_function_or_a_dict_of_functions():
    expected = [{"alpha": 1, "depth": 0, "p": 1 / 2}, {"alpha": 1, "depth": 6, "p": 127 / 191}]
    assert sweep({"p": make_probability}, {alpha: [1]}, depths=[0, 6]) == expected
    assert sweep(lambda n: {"p": make_probability(n)}, {alpha: [1]}, depths=[0, 6]) == expected


def test_quantity_missing_at_a_depth_is_none():
    records = sweep(lambda n: {"a": 1} | ({"b": 2} if n else {}), depths=[0, 1])
    assert records == [{"depth": 0, "a": 1, "b": None}, {"depth": 1, "a": 1, "b": 2}]


def test_undefined_value_is_none_and_other_columns_are_computed():
    listener = rsa.papers.ellipsis(epsilon=eps).listener(0)
    quantities = {
        "fragment": listener.p("Bob", given="Bob"),
        "whole": listener.p("Bob", given="Bob went to the movies"),
    }
    assert sweep(quantities, {eps: [0, "1/100"]}) == [
        {"epsilon": 0, "fragment": None, "whole": 1},
        {"epsilon": 0.01, "fragment": 1, "whole": 1},
    ]


def test_sweep_accepts_numpy_and_converts_to_pandas():
    numpy, pandas = pytest.importorskip("numpy"), pytest.importorskip("pandas")
    records = sweep(1 / (make_probability() - "3/5"), {alpha: numpy.arange(1, 3)})
    column = pandas.DataFrame(records)["value"]
    assert column.dtype == float and numpy.isnan(column[0]) and column[1] == 35 / 4


def test_quantities_and_depths_at_one_point_share_evaluation():
    def measure_work(max_depth):
        model = rsa.papers.reference_game(alpha)
        with budget.limit_work(100):
            before = budget.get_remaining_budget()
            sweep(
                lambda n: {m: model.listener(n).p(m, given="blue") for m in model.meanings},
                {alpha: [0.5, 0.6, 0.7]},  # small enough for the first precision tried
                depths=range(1, max_depth),
            )
            return before - budget.get_remaining_budget()

    assert measure_work(240) < 5 * measure_work(60)


def make_spawn_pool(workers):
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("make_executor", [ThreadPoolExecutor, make_spawn_pool])
def test_executors_preserve_order_and_propagate_errors_and_budgets(make_executor):
    with make_executor(2) as executor:
        over = {alpha: range(1, 200)}
        records = sweep(lambda n: make_probability(n), over, depths=[1], executor=executor)
        assert [record["value"] for record in records] == list(map(compute_expected, range(1, 200)))
        with pytest.raises(rsa.ModelError, match="alpha = -1"):
            sweep(make_probability(), {alpha: [1, -1]}, executor=executor)
        deep = make_probability(300)
        with rsa.budget(0.001), pytest.raises(rsa.TooLargeError, match="alpha = 1.5"):
            sweep(deep, {alpha: [1.5]}, executor=executor)


def test_out_of_range_last_point_fails_first():
    with pytest.raises(rsa.ModelError, match="epsilon = 1.5"):
        sweep(eps, {eps: [0.5] * 100 + [1.25, 1.5]})


def test_points_are_submitted_in_chunks():
    class CountingExecutor(ThreadPoolExecutor):
        job_count = 0

        def submit(self, *args):
            self.job_count += 1
            return super().submit(*args)

    with CountingExecutor(1) as executor:
        assert len(sweep(alpha, {alpha: range(1, 1001)}, executor=executor)) == 1000
    assert 1 < executor.job_count < 100


def test_long_sweep_does_not_leak_objects():
    def count_objects_after_sweep(values):
        sweep(make_probability(2), {alpha: values})
        gc.collect()
        return len(gc.get_objects())

    first = count_objects_after_sweep(range(1, 5000, 50))
    assert count_objects_after_sweep([1 + n / 1000 for n in range(1000)]) - first < 5 * 1000


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, is_terminal):
    import tqdm

    stream, bar = io.StringIO(), tqdm.tqdm
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(tqdm, "tqdm", lambda items, **options: bar(items, **options | {"delay": 0}))
    sweep(make_probability, {alpha: [1, 2, 3]}, depths=[1, 2])
    assert ("0/6" in stream.getvalue()) if is_terminal else stream.getvalue() == ""


@pytest.mark.parametrize(
    "over, depths",
    [
        ({alpha: range(1, 10**30), k: [1]}, [1]),
        ({alpha: itertools.count(1), k: [1]}, [1]),
        ({alpha: range(1, 2000), k: range(1, 2000)}, [1]),
        ({alpha: range(1, 2000), k: [1]}, range(1000)),
        ({alpha: [1], k: [1]}, itertools.count()),
    ],
)
def test_oversized_grids_are_refused(over, depths):
    with pytest.raises(rsa.TooLargeError, match="fewer values"):
        sweep(lambda n: alpha * k, over, depths=depths)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: sweep(make_probability(), {"alhpa": [1]}), "Did you mean 'alpha'"),
        (lambda: sweep(make_probability()), "values for alpha"),
        (lambda: sweep(make_probability(), {alpha: [1], "alpha": [2]}), "exactly once"),
        (lambda: sweep(make_probability(), {alpha: 2}), "brackets"),
        (lambda: sweep(make_probability(), {alpha: "12"}), "brackets"),
        (lambda: sweep(make_probability(), {alpha: []}), "at least one"),
        (lambda: sweep(make_probability(), {alpha: [float("nan")]}), "not a finite number"),
        (lambda: sweep(make_probability(), {alpha: [k]}), "must be numbers"),
        (lambda: sweep(make_probability(), {alpha: [1, 0]}), "alpha = 0.*limit"),
        (lambda: sweep(make_probability(), [1, 2]), "A point"),
        (lambda: sweep(make_probability(), {alpha: [1], "depth": [1]}), "depths="),
        (lambda: sweep(make_probability, {alpha: [1]}), "needs depths"),
        (lambda: sweep(make_probability(), {alpha: [1]}, depths=[1]), "function of the depth"),
        (lambda: sweep(make_probability, {alpha: [1]}, depths=[-1]), "depth"),
        (lambda: sweep({"alpha": make_probability()}, {alpha: [1]}), "Two columns"),
        (lambda: sweep({"depth": make_probability}, {alpha: [1]}, depths=[1]), "Two columns"),
        (lambda: sweep({}, {}), "at least one quantity"),
        (lambda: sweep(GAME.listener(1), {alpha: [1]}), "is a Table"),
        (lambda: sweep(make_probability(), {alpha: [1]}, executor=4), "executor"),
    ],
)
def test_invalid_argument_raises_model_error(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


def test_depths_can_include_infinity():  # t = √t + 2 gives t = 4, and the value is 1 − 1/t
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha="1/2")
    records = rsa.sweep(lambda n: model.listener(n).p("few", given="some"), depths=[0, "oo"])
    assert records == [{"depth": 0, "value": 0.5}, {"depth": float("inf"), "value": 0.75}]


def test_documented_process_pool_example_runs_as_a_script(tmp_path):
    root = Path(__file__).parents[2]
    documentation = (root / "docs/figures.md").read_text("utf-8")
    script = tmp_path / "example.py"
    script.write_text(re.search("```python\n(.*?)```", documentation, re.DOTALL)[1], "utf-8")
    environment = os.environ | {"PYTHONPATH": str(root)}
    output = subprocess.check_output(
        [sys.executable, script], env=environment, text=True, timeout=120
    )
    # Frank and Goodman's reference game has L1 = 3/5 at alpha = 1.
    assert output == "550 {'alpha': 1.0, 'depth': 1, 'value': 0.6}\n"
