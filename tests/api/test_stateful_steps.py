"""A step of `iterate` that keeps state must give the result of a loop, or raise ModelError."""

import sys
from types import ModuleType

import numpy
import pytest
from sympy import Rational, Symbol, oo

import exactrsa as rsa
lazy from exactrsa import factor as lazy_factor

TRUTH = rsa.factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning")
LITERAL = TRUTH.normalize("meaning")
EXPONENTS = [1, 1, 1, 2, 2, 2]  # the first two calls agree
settings = ModuleType("settings")
LATE_CALL = 500
global_call_count = 0


def respond(listener, exponent=1):
    return listener.log().softmax("utterance", alpha=exponent).normalize("meaning")


def get_few(listener):
    return listener.p("few", given="some")


def make_class_attribute_step():
    class Schedule:
        index = -1

    def step(listener):
        Schedule.index += 1
        return respond(listener, EXPONENTS[Schedule.index])

    return step


def make_method_step():
    remaining = list(EXPONENTS)

    class Schedule:
        def pop_exponent(self):
            return remaining.pop(0)

    schedule = Schedule()
    return lambda listener: respond(listener, schedule.pop_exponent())


def make_module_attribute_step():
    settings.index = -1

    def step(listener):
        settings.index += 1
        return respond(listener, EXPONENTS[settings.index])

    return step


def make_array_step():
    index = numpy.array([-1])

    def step(listener):
        index[0] += 1
        return respond(listener, EXPONENTS[index[0]])

    return step


def make_item_moving_step():
    lists = [], list(EXPONENTS)

    def step(listener):
        used, remaining = lists
        used.append(remaining.pop(0))
        return respond(listener, used[-1])

    return step


def make_argument_counting_step():
    arguments = set()

    def step(listener):
        arguments.add(listener)
        return respond(listener, EXPONENTS[len(arguments) - 1])

    return step


def make_late_value_reading_step():
    remaining = list(EXPONENTS)

    def step(listener):
        exponent = remaining.pop(0)
        return listener if exponent == 2 and get_few(listener) > "1/2" else respond(listener)

    return step


@pytest.mark.parametrize(
    "make_step",
    [
        make_class_attribute_step,
        make_method_step,
        make_module_attribute_step,
        make_array_step,
        make_item_moving_step,
        make_argument_counting_step,
        make_late_value_reading_step,
    ],
)
def test_step_with_state_raises_model_error(make_step):
    with pytest.raises(rsa.ModelError, match="keeps some state"):
        rsa.iterate(LITERAL, make_step())(len(EXPONENTS))


def test_step_with_numpy_generator_agrees_with_loop():
    def make_step():
        generator = numpy.random.default_rng(0)
        return lambda listener: respond(listener, int(generator.integers(1, 3)))

    step, expected = make_step(), LITERAL
    for _ in range(6):
        expected = step(expected)
    assert get_few(rsa.iterate(LITERAL, make_step())(6)).expr() == get_few(expected).expr()


def test_step_rejected_at_later_level_stays_rejected():
    remaining = list(EXPONENTS)

    def step(listener):
        exponent = remaining.pop(0)
        if listener == "start":
            return LITERAL
        return respond(listener, exponent) if get_few(listener) < 1 else listener

    levels = rsa.iterate("start", step)
    for _ in range(4):
        with pytest.raises(rsa.ModelError, match="keeps some state"):
            levels(4)


def test_step_that_raised_during_verification_stays_rejected():
    remaining = [1, 1, "invalid", 1, 1]
    levels = rsa.iterate(LITERAL, lambda listener: respond(listener, remaining.pop(0)))
    for _ in range(2):
        with pytest.raises(rsa.ModelError):
            levels(3)


def test_first_use_of_lazy_import_is_not_a_side_effect():
    def step(listener):
        weights = listener * lazy_factor(1)
        return respond(weights) if get_few(listener) < 1 else listener

    assert get_few(rsa.iterate(LITERAL, step)(2)).expr() == Rational(5, 6)


def test_step_that_prints_is_traced():
    def step(listener):
        print("step", file=sys.stderr)
        return respond(listener)

    assert get_few(rsa.iterate(LITERAL, step)(oo)).expr() == 1


def make_counter_reading_step():
    call_count = 0

    def step(listener):
        nonlocal call_count
        call_count += 1
        return respond(listener) if call_count < LATE_CALL else LITERAL

    return step


def make_log_reading_step():
    calls = []
    alias = calls

    def step(listener):
        calls.append(listener)
        return respond(listener) if len(alias) < LATE_CALL else LITERAL

    return step


def make_helper_reading_step():
    call_count = 0

    def is_late():
        return call_count >= LATE_CALL

    def step(listener):
        nonlocal call_count
        call_count += 1
        return LITERAL if is_late() else respond(listener)

    return step


def make_late_iterator_step():
    cache = {}

    def step(listener):
        if not cache:
            cache["calls"] = iter(range(10 * LATE_CALL))
        return respond(listener) if next(cache["calls"]) < LATE_CALL else LITERAL

    return step


@pytest.mark.parametrize("depth", [oo, Symbol("n", integer=True)])
@pytest.mark.parametrize(
    "make_step",
    [
        make_counter_reading_step,
        make_log_reading_step,
        make_helper_reading_step,
        make_late_iterator_step,
    ],
)
def test_step_with_state_allows_only_integer_depths(make_step, depth):
    levels = rsa.iterate(LITERAL, make_step())
    with pytest.raises(rsa.ModelError, match="Use an integer depth"):
        levels(depth)
    assert levels._repr_html_() is None
    assert get_few(levels(4)).expr() == Rational(9, 10)


def test_step_with_cache_allows_infinite_depth():
    cache = {}

    def step(listener):
        if "prior" not in cache:
            cache["prior"] = rsa.factor(1, meaning=["few", "every"])
        return respond(listener * cache["prior"])

    assert get_few(rsa.iterate(LITERAL, step)(oo)).expr() == 1


def test_step_with_unread_counters_allows_infinite_depth():
    call_count, calls = 0, []

    def step(listener):
        global global_call_count
        nonlocal call_count
        global_call_count += 1
        call_count += 1
        calls.append(listener)
        return respond(listener)

    assert get_few(rsa.iterate(LITERAL, step)(oo)).expr() == 1
