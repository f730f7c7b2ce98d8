"""Claims, formulas and limits in which two models, substitutions or iterations interact."""

import random
import re
from fractions import Fraction

import pytest
from sympy import Rational, Symbol, oo, sympify

import exactrsa as rsa

SOME = {"some": ["few", "every"], "all": ["every"]}
LITERAL = rsa.factor(SOME, "utterance", "meaning").normalize("meaning")
n = Symbol("n", integer=True)
k = Symbol("k", integer=True, positive=True)
alpha, beta, w = rsa.positive("alpha"), rsa.positive("beta"), rsa.positive("w")


def compute_few(depth, **options):
    return rsa.Model(SOME, **options).listener(depth).p("few", given="some")


def build_symmetric_model(weight):
    """The odds of A after "a" are weight^(2^n), since each level squares them."""
    return rsa.Model({"a": {"A": weight, "B": 1}, "b": {"A": 1, "B": weight}}, alpha=2)


def read_from_model(weight):
    return build_symmetric_model(weight).listener(n).p("A", given="a")


SYMBOLIC_MODEL, SYMBOLIC_READING = build_symmetric_model(w), read_from_model(w)


def read_after_quantity_subs(weight):
    return SYMBOLIC_READING.subs({w: weight})


def read_after_model_subs(weight):
    return SYMBOLIC_MODEL.subs({w: weight}).listener(n).p("A", given="a")


def read_from_iteration(weight):
    truth = rsa.factor({"a": {"A": weight, "B": 1}, "b": {"A": 1, "B": weight}}, "word", "state")
    levels = rsa.iterate(
        truth.normalize("state"),
        lambda previous: (previous**2).normalize("word").normalize("state"),
    )
    return levels(n).p("A", given="a")


READERS = [read_from_model, read_after_quantity_subs, read_after_model_subs, read_from_iteration]


def respond(listener):
    return listener.normalize("utterance").normalize("meaning")


@pytest.mark.parametrize("read", READERS)
def test_two_iterations_do_not_share_state_variables(read):
    # The gap is tanh(2^n · log(1.001) / 2), which first exceeds 1/10 at n = 8.
    verdict = rsa.prove(read("1001/1000") - read("1000/1001") < "1/10")
    assert verdict.holds is False and verdict.counterexample == {n: 8}


@pytest.mark.parametrize("seed", range(6))
def test_verdicts_on_two_models_agree_with_the_closed_form(seed):
    generator = random.Random(seed)
    weights = [Fraction(1000 + generator.randint(1, 9), 1000) for _ in range(2)]
    weights[1] = 1 / weights[1]
    bound = Fraction(generator.randint(2, 9), 10)

    def compute_gap(depth):
        first, second = (1 / (1 + weight ** -(2**depth)) for weight in weights)
        return first - second

    first_failure = next(depth for depth in range(14) if compute_gap(depth) >= bound)
    left, right = (generator.choice(READERS)(weight) for weight in weights)
    assert rsa.prove(left - right < bound).counterexample == {n: first_failure}


def test_two_models_with_a_free_parameter_are_not_proved_equal():
    # The models agree up to depth 5, and their steps are the same from depth 7 on.
    changed = compute_few(n, alpha=alpha, levels={6: {"alpha": 2 * alpha}, 7: {"alpha": alpha}})
    padded = compute_few(n, alpha=alpha, levels={6: {"alpha": alpha}, 7: {"alpha": alpha}})
    assert rsa.prove(changed == padded).holds is not True


def test_one_iteration_shares_its_state_variables():
    listener = rsa.Model(SOME, alpha=alpha).listener
    few = listener(n).p("few", given="some")
    speaker = rsa.Model(SOME, alpha=alpha).speaker(n).p("some", given="every")
    assert rsa.prove(few + listener(n).p("every", given="some") == 1).holds
    assert rsa.prove((few >= "1/2") & (speaker < 1)).holds


def test_one_step_is_checked_where_a_weight_is_zero():
    # From depth 6 on, "every" has the prior z. At z = 0, "some" then means "few" with certainty.
    z = Symbol("z", nonnegative=True)
    few = compute_few(n, alpha=alpha, levels={6: {"prior": {"few": 1, "every": z}}})
    assert few.subs({n: 6, z: 0, alpha: 1}).expr() == 1
    assert rsa.prove(few < 1).holds is not True
    assert rsa.prove(few < 1, where={z: (0, oo)}).holds


def test_limits_of_two_models_are_independent():
    assert (read_from_model("1001/1000") - read_from_model("1000/1001")).limit(n, oo) == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda: compute_few(k, alpha=k),
        lambda: compute_few(k, alpha=alpha).subs({alpha: k}),
        lambda: compute_few(n, alpha=alpha).subs({alpha: k}).subs({n: k}),
    ],
)
def test_depth_can_also_be_a_parameter(build):
    assert build().subs({k: 2}).expr() == Rational(37, 38)  # t ← t^2 + 2, twice from 2
    with pytest.raises(rsa.UndecidedError, match="both the depth and a parameter"):
        build().steps()


def test_iteration_can_start_from_a_symbolic_depth():
    levels = rsa.iterate(rsa.Model(SOME).listener(n), respond)
    few = levels(n).p("few", given="some")  # depth 2n in all, and L_d = (2d + 1)/(2d + 2)
    assert few.subs({n: 2}).expr() == Rational(9, 10)
    assert few == (4 * n + 1) / (4 * n + 2)


def test_steps_refuse_two_recurrences():
    with pytest.raises(rsa.UndecidedError, match="several models"):
        (compute_few(n, alpha=alpha) - compute_few(n, alpha=beta)).steps()


def test_steps_prime_the_levels_of_another_model():
    model = rsa.Model(SOME, alpha=alpha)
    few = model.listener(n).p("few", given="some")
    own = str((few - model.listener(2).p("few", given="some")).steps())
    foreign = str((few - compute_few(2, alpha=beta)).steps())
    assert "L_1(every | some) =" in own and "'" not in own
    assert "L'_1(every | some) =" in foreign and "L_1(" not in foreign


def test_recurrence_over_two_levels_names_its_depths():
    levels = rsa.iterate(LITERAL, lambda previous: respond(respond(previous)))
    text = str(levels(n).p("few", given="some").steps())
    assert set(re.findall(r"L_\((.*?)\)", text)) == {"2*n - 2", "2*n - 1", "2*n"}


@pytest.mark.parametrize("offset", [0, 1, 2])
@pytest.mark.parametrize("start", [2, 4])
def test_depth_in_the_error_hint_has_a_formula(start, offset):
    options = {"alpha": 2, "levels": {start: {"alpha": 1}}}
    with pytest.raises(rsa.UndecidedError, match="positive=True") as error:
        compute_few(n + offset, **options).expr()
    hint = re.search(r"ask for the depth ([n\d +]+)\.", str(error.value))[1]
    depth = sympify(hint, {"n": k})
    formula = compute_few(depth, **options).expr()
    for value in (1, 3):
        assert formula.subs(k, value) == compute_few(depth.subs(k, value), **options).expr()


def test_one_step_skips_an_end_at_which_the_model_has_no_value():
    z = Symbol("z", nonnegative=True)
    assert rsa.prove(compute_few(n, alpha=z) >= "1/2").holds


def count_primes(left, right):
    statement = rsa.prove(left >= right).latex(proof=False)
    return statement.count("'(")


def test_proposition_marks_the_levels_of_another_model():
    model, other = rsa.Model(SOME, alpha=2), rsa.Model(SOME)
    deep = model.listener(2).p("few", given="some")
    assert count_primes(deep, other.listener(1).p("few", given="some")) == 1
    assert count_primes(deep, other.speaker(1).p("some", given="every")) == 1
    assert count_primes(deep, model.listener(0).p("few", given="some")) == 0
    assert count_primes(deep, model.speaker(1).p("some", given="every")) == 0


def test_proposition_marks_the_levels_of_another_iteration():
    levels = rsa.iterate(LITERAL, respond)
    other = rsa.iterate(LITERAL, lambda previous: respond(previous**2))
    deep = levels(9).p("few", given="some")
    assert count_primes(deep, other(1).p("few", given="some")) == 1
    for shallow in (levels(0), levels(1), respond(levels(1))):
        assert count_primes(deep, shallow.p("few", given="some")) == 0
