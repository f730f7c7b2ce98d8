import pickle
from math import exp, log

import numpy
import pytest
import sympy
from pytest import approx

import exactrsa as rsa
from exactrsa.fitting.surface import Surface

ALPHA, COST = rsa.positive("alpha"), rsa.real("c")
P, Q = rsa.rate("p"), rsa.rate("q")
SCALE = {"some": ["few", "every"], "all": ["every"]}
MODEL = rsa.Model(SCALE, alpha=ALPHA, cost={"all": COST})


def test_arguments_broadcast_and_may_be_named():
    function = rsa.lambdify([ALPHA, "c"], MODEL.speaker(1).p("all", given="every"))
    alphas, costs = numpy.array([[0.5], [3]]), numpy.array([-1, 0, 2])
    assert function(alphas, c=costs) == approx(1 / (1 + (2 / numpy.exp(costs)) ** -alphas))
    assert pickle.loads(pickle.dumps(function))(1, 0) == approx(2 / 3)
    assert function([], 0).shape == (0,)


def test_table_adds_an_axis_for_each_variable():
    values = rsa.lambdify([ALPHA, COST], MODEL.listener(1))([1, 3], 0)
    assert values == approx(numpy.array([[[0.75, 0.25], [0, 1]], [[0.9, 0.1], [0, 1]]]))
    assert rsa.lambdify(ALPHA, MODEL.subs(COST, 0).listener(0))([1, 2, 3]).shape == (3, 2, 2)
    assert rsa.lambdify([], rsa.Model(SCALE).listener(1))()[0, 0] == approx(0.75)


def test_large_alpha_does_not_underflow():
    rare = MODEL.listener(1).p("every", given="some").log()  # 1/(2^α + 2) without a cost
    assert rsa.lambdify([ALPHA, COST], rare)(1e5, 0) == approx(-1e5 * log(2))
    tiny = rsa.Model(SCALE, prior={"few": "1e-500", "every": P}).listener(0).p("few", given="some")
    assert rsa.lambdify(P, tiny.log())(0.5) == approx(log(2) - 500 * log(10))


def test_undefined_values_are_nan():
    model = rsa.Model({"w": list("abc"), "x": []}, prior={"a": P, "b": Q, "c": 1 - P - Q})
    function = rsa.lambdify([P, Q], model.listener(0))
    inside, outside, negative = function([0.5, 0.9, -0.1], 0.2)
    assert inside[0] == approx([0.5, 0.2, 0.3])
    assert numpy.isnan([inside[1], *outside, *negative]).all()
    logs = rsa.lambdify([], rsa.Model(SCALE).listener(0).log())()
    assert logs[1].tolist() == [-numpy.inf, 0]


def test_softmax_accepts_log_of_zero():
    log_zero = rsa.factor(0).sum().log()
    table = rsa.factor({"a": log_zero, "b": 0}, "x").softmax("x")
    assert rsa.lambdify([], table)().tolist() == [0, 1]


@pytest.mark.parametrize("depth", [0, 1, 2, 10])
@pytest.mark.parametrize("paper", ["scalar_stress", "exhaustivity", "ellipsis"])
def test_floats_agree_with_proved_digits(paper, depth):
    table = getattr(rsa.papers, paper)(alpha=ALPHA, epsilon=P).listener(depth)
    floats = rsa.lambdify([ALPHA, P], table)(1.5, 0.05)
    proved = table.subs({name: {"alpha": 1.5, "p": 0.05}[name] for name in table.parameters})
    axis_labels = {name: list(labels) for name, labels in table.variables.items()}
    for given in table.conditions[:3]:
        for outcome in table.outcomes:
            index = tuple(
                axis_labels[name].index(label) for name, label in (given | outcome).items()
            )
            assert floats[index] == approx(float(proved.p(outcome, given=given)), rel=1e-9)


def test_derivatives_and_limits():
    few = MODEL.subs(COST, 0).listener(1).p("few", given="some")
    assert rsa.lambdify(ALPHA, few.diff(ALPHA))(1) == approx(log(2) / 8)
    noisy = rsa.Model(SCALE, alpha=ALPHA, noise=rsa.confusion(P)).speaker(1).limit(P, 0)
    assert rsa.lambdify(ALPHA, noisy)(2)[1] == approx([0.2, 0.8])


FORMULAS = [
    sympy.sin(COST) * sympy.cos(ALPHA) / (COST - 3) ** 3,
    sympy.atan(COST) + sympy.gamma(ALPHA) * sympy.erf(COST),
    sympy.erfc(20 + COST) * sympy.exp(400 + ALPHA),
    abs(COST - ALPHA) ** ALPHA + sum(sympy.exp(n * COST) for n in range(7)),
]


@pytest.mark.parametrize("trusts_floats", [True, False])
@pytest.mark.parametrize("formula", FORMULAS)
def test_values_and_gradients_agree_with_sympy(formula, trusts_floats):
    computation = rsa.factor(formula).sum()._computation
    surface = Surface(computation, computation.domain)
    surface.trusts_floats = trusts_floats
    point = [{"alpha": 0.5, "c": -0.25}[name] for name in surface.names]
    (value,), (gradient,) = surface.compute_losses_and_gradients(numpy.array([point]))
    values = {ALPHA: exp(0.5), COST: numpy.sinh(-0.25)}
    expected = {
        "alpha": formula.diff(ALPHA).evalf(30, values) * exp(0.5),
        "c": formula.diff(COST).evalf(30, values) * numpy.cosh(0.25),
    }
    assert value == approx(float(formula.evalf(30, values)), rel=1e-10)
    assert gradient == approx([float(expected[name]) for name in surface.names], rel=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: rsa.lambdify(ALPHA, table), "also depends on 'c'"),
        (lambda table: rsa.lambdify(["alpah", COST], table), "Did you mean 'alpha'"),
        (lambda table: rsa.lambdify({ALPHA, COST}, table), "no order"),
        (lambda table: rsa.lambdify([ALPHA, COST], MODEL), "a quantity, a table"),
        (lambda table: rsa.lambdify([ALPHA, COST], table, sympy), "numpy or jax.numpy"),
        (lambda table: rsa.lambdify([ALPHA, COST], table)(1), "each of 'alpha', 'c'"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call(MODEL.speaker(1))


def test_array_as_module_is_rejected():
    alpha = rsa.positive("alpha")
    quantity = rsa.papers.reference_game(alpha).listener(1).p("blue square", given="blue")
    with pytest.raises(rsa.ModelError, match="module="):
        rsa.lambdify([alpha], quantity, module=numpy.ones(2))
