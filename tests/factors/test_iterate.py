"""Steps of every kind. On SOME at α = 1, Ln(few | some) = (2n + 1)/(2n + 2)."""

import pickle
from itertools import count

import pytest
from sympy import Rational, oo

import exactrsa as rsa

U, M = "utterance", "meaning"
TRUTH = rsa.factor({"some": ["few", "every"], "all": ["every"]}, U, M)
LITERAL = TRUTH.normalize(M)
alpha = rsa.positive("alpha")


def step(listener, rationality=1):
    return listener.log().softmax(U, alpha=rationality).normalize(M)


def get_few(listener):
    return listener.at(utterance="some", meaning="few")


def compute_expected(depth):
    return Rational(2 * depth + 1, 2 * depth + 2)


def test_levels_can_be_read_in_any_order():
    listener = rsa.iterate(LITERAL, step)
    for depth in (500, 0, 7, 501, 1):
        assert get_few(listener(depth)).expr() == compute_expected(depth)


def test_loop_of_1000_levels_can_be_pickled_and_substituted():
    listener = LITERAL
    for _ in range(1000):
        listener = step(listener, alpha)
    copy = pickle.loads(pickle.dumps(listener))
    assert get_few(copy).subs(alpha, 1).expr() == compute_expected(1000)


def test_iteration_with_a_lambda_can_be_pickled():
    listener = pickle.loads(
        pickle.dumps(rsa.iterate(LITERAL, lambda previous: step(previous, alpha)))
    )
    assert get_few(listener(9)).subs(alpha, 1).expr() == compute_expected(9)


def test_step_can_read_values():
    listener = rsa.iterate(
        LITERAL, lambda previous: step(previous) if get_few(previous) < "9/10" else previous
    )
    assert [get_few(listener(n)).expr() for n in (3, 4, 20)] == [
        compute_expected(3),
        compute_expected(4),
        compute_expected(4),
    ]


def test_step_can_use_an_entry_as_a_value():
    doubling = rsa.iterate(TRUTH * 2, lambda previous: previous * get_few(previous))
    assert get_few(doubling(5)).expr() == 2**32


def test_step_can_change_its_variables():
    swapped = rsa.iterate(TRUTH, lambda previous: previous.rename(utterance=M, meaning=U))
    assert swapped(5).at(meaning="all", utterance="few") == 0 and get_few(swapped(6)) == 1


def test_step_can_alternate_between_agents():
    agent = rsa.iterate(
        LITERAL, lambda previous: previous.normalize(*previous._view.given_variables)
    )
    assert get_few(agent(8)).expr() == compute_expected(4)


def test_level_can_be_a_pair():
    agents = rsa.iterate((LITERAL, LITERAL), lambda pair: (pair[1], step(pair[1])))
    assert [get_few(agent).expr() for agent in agents(4)] == [
        compute_expected(3),
        compute_expected(4),
    ]


def test_iterations_nest():
    listener = rsa.iterate(LITERAL, lambda previous: rsa.iterate(previous, step)(3))
    assert get_few(listener(4)).expr() == compute_expected(12)


def test_entries_can_change_sign_between_levels():
    decreasing = rsa.iterate(TRUTH * 5, lambda previous: previous - 1)
    assert [get_few(decreasing(n)).expr() for n in (4, 5, 50)] == [1, 0, -45]


def run_loop(exponents):
    listener = LITERAL
    for exponent in exponents:
        listener = step(listener, exponent)
    return get_few(listener).expr()


@pytest.mark.parametrize("exponents", [[1, 1, 2, 2], [1] * 9 + [2], [2, 1, 1]])
@pytest.mark.parametrize("make_iterator", [iter, lambda values: (value for value in values)])
def test_step_that_consumes_an_iterator_matches_a_loop(exponents, make_iterator):
    remaining = make_iterator(exponents)
    listener = rsa.iterate(LITERAL, lambda previous: step(previous, next(remaining)))
    assert get_few(listener(len(exponents))).expr() == run_loop(exponents)


def test_step_that_consumes_an_iterator_has_no_limit():
    exponents = count(1)
    with pytest.raises(rsa.UndecidedError, match="iterator"):
        rsa.iterate(LITERAL, lambda previous: step(previous, next(exponents)))(oo)


class Schedule:
    def __init__(self, exponents):
        self.exponents, self.index = exponents, -1

    def respond(self, previous):
        self.index += 1
        return step(previous, self.exponents[self.index])


def make_counting_step(exponents):
    index = -1

    def respond(previous):
        nonlocal index
        index += 1
        return step(previous, exponents[index])

    return respond


def make_popping_step(exponents):
    remaining = list(exponents)
    return lambda previous: step(previous, remaining.pop(0))


def make_nested_step(counts):
    remaining = list(counts)
    return lambda previous: (previous * rsa.iterate(LITERAL, step)(remaining.pop(0))).normalize(M)


def make_value_reading_step(exponents):
    pop_and_respond = make_popping_step(exponents)

    def respond(previous):
        result = pop_and_respond(previous)
        return result if get_few(result) < 2 else previous

    return respond


STATEFUL_STEPS = [
    lambda exponents: Schedule(exponents).respond,
    make_counting_step,
    make_popping_step,
    make_nested_step,
    make_value_reading_step,
]


@pytest.mark.parametrize("exponents", [[1, 1, 2, 2], [1] * 30 + [2], [2, 1, 1]])
@pytest.mark.parametrize("make_step", STATEFUL_STEPS)
def test_stateful_step_is_refused(make_step, exponents):
    with pytest.raises(rsa.ModelError, match="keeps some state"):
        rsa.iterate(LITERAL, make_step(exponents))(len(exponents))


def test_refused_step_stays_refused():
    listener = rsa.iterate(LITERAL, make_popping_step([1, 1, 2, 1, 1]))
    for _ in range(2):
        with pytest.raises(rsa.ModelError, match="keeps some state"):
            listener(3)
    assert get_few(listener(2)).expr() == compute_expected(2)


def test_step_can_log_its_calls():
    calls = []
    listener = rsa.iterate(LITERAL, lambda previous: calls.append(1) or step(previous))
    assert [get_few(listener(depth)).expr() for depth in (20, oo)] == [compute_expected(20), 1]


def test_step_captures_closure_values_at_construction():
    listeners = [rsa.iterate(LITERAL, lambda previous: step(previous, a)) for a in (1, 2)]  # noqa: B023
    assert get_few(listeners[0](50)).expr() == compute_expected(50)


@pytest.mark.parametrize("depth", [-1, 1.5, "2", True])
def test_invalid_depth_is_rejected(depth):
    with pytest.raises(rsa.ModelError, match="depth"):
        rsa.iterate(LITERAL, step)(depth)


@pytest.mark.parametrize(
    "step_function",
    [
        step,
        lambda previous: step(previous, oo),
        lambda previous: step(previous) if get_few(previous) < 2 else previous,
    ],
    ids=["compiled", "best response", "reads values"],
)
def test_depth_beyond_the_budget_is_refused(step_function):
    with pytest.raises(rsa.TooLargeError, match="depth"):
        get_few(rsa.iterate(LITERAL, step_function)(10**9)).expr()


def test_guards_do_not_accumulate_in_products_of_infinities():
    utility = rsa.factor({"a": 0, "b": 2, "c": 1}, "x").log()
    levels = rsa.iterate(utility, lambda previous: previous * (previous + 1) * previous)
    assert [levels(6).at(x="c").expr(), levels(6).evalf().to_dict()["a"]] == [0, -oo]
