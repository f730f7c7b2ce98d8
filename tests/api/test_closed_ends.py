"""Closed ends of a range get their own branch. The expected values are derived by hand."""

import pytest
import sympy
from sympy import Eq, Interval, Ne, Rational, Symbol, oo, sqrt

import exactrsa as rsa

SCALAR_LEXICON = {"some": ["few", "every"], "all": ["every"]}
HALF = Rational(1, 2)
alpha, c = rsa.positive("alpha"), rsa.positive("c")
x, y = rsa.real("x"), rsa.real("y")
z = Symbol("z", nonnegative=True)
n = Symbol("n", integer=True)
size = Symbol("size", integer=True, positive=True)
ONE = rsa.Model(SCALAR_LEXICON).listener(0).p("every", given="all")

# A value that is 0 at the end of its range, its symbol, that end, and an interior point.
VANISHING_VALUES = [(z, z, 0, 1), (sqrt(x + 2), x, -2, 0)]


def make_synonym_speaker(costs, rationality=oo):
    """Return S1 for one meaning, with a free word "u0" and one more word for each cost."""
    lexicon = {f"u{index}": ["a"] for index in range(len(costs) + 1)}
    cost = {f"u{index}": value for index, value in enumerate(costs, 1)}
    return rsa.Model(lexicon, alpha=rationality, cost=cost).speaker(1)


def make_free_word_probability(costs, rationality=oo):
    """Return 1/(1 + Σ exp(−α·cost)), which at α = ∞ is 1/(1 + the number of zero costs)."""
    return make_synonym_speaker(costs, rationality).p("u0", given="a")


def make_unit_weight_probability(weight):
    """Return 1/(1 + weight)."""
    model = rsa.Model({"u": ["a", "b"]}, prior={"a": weight, "b": 1})
    return model.listener(0).p("b", given="u")


def test_limit_has_branch_at_depth_zero():  # L0 ignores costs
    few = rsa.Model(SCALAR_LEXICON, cost={"some": c}).listener(n).p("few", given="some")
    assert few.limit(c, oo).args == ((1, n > 0), (HALF, Eq(n, 0)))
    assert few.limit(c, oo, where={n: (0, oo)}) == 1
    assert few.series(c, oo, 1).removeO().subs(n, 0) == HALF


@pytest.mark.parametrize(
    ("weight", "symbol", "end", "interior_point"), [(size - 1, size, 1, 2), *VANISHING_VALUES]
)
def test_best_response_has_branch_where_prior_vanishes(weight, symbol, end, interior_point):
    def make_speaker(rationality):  # without "few", both words mean "every"
        return rsa.Model(
            SCALAR_LEXICON, alpha=rationality, prior={"few": weight, "every": 1}
        ).speaker(1)

    best_response = make_speaker(oo).p("all", given="every")
    formulas = [
        best_response.expr(),
        best_response.steps()[-1].expr,
        make_speaker(alpha).p("all", given="every").limit(alpha, oo),
        make_speaker(alpha).limit(alpha, oo).p("all", given="every").expr(),
    ]
    for formula in formulas:
        assert [formula.subs(symbol, value) for value in (end, interior_point)] == [HALF, 1]


@pytest.mark.parametrize(("cost", "symbol", "end", "interior_point"), VANISHING_VALUES)
def test_best_response_has_branch_where_cost_vanishes(cost, symbol, end, interior_point):
    probability = make_free_word_probability([cost])
    limit = make_free_word_probability([cost], alpha).limit(alpha, oo)
    for formula in (probability.expr(), probability.steps()[-1].expr, limit):
        assert [formula.subs(symbol, value) for value in (end, interior_point)] == [HALF, 1]
    assert r"\begin{cases}" in probability.steps().latex()


@pytest.mark.parametrize("module", ["numpy", "jax.numpy"])
def test_lambdify_has_branch_where_cost_vanishes(module):
    module = pytest.importorskip(module)
    function = rsa.lambdify(z, make_free_word_probability([z]), module)
    assert function([0, 1]).tolist() == pytest.approx([0.5, 1])
    table_function = rsa.lambdify([z, x], make_synonym_speaker([z, sqrt(x + 2)]), module)
    rows = table_function([0, 0, 1, 1], [-2, 0, -2, 0]).reshape(4, 3)
    assert rows[:, 0].tolist() == pytest.approx([1 / 3, 1 / 2, 1 / 2, 1])


def test_value_discontinuous_at_an_end_has_no_digits():
    with pytest.raises(rsa.ModelError, match="depends on z"):
        float(make_free_word_probability([z]))
    with pytest.raises(rsa.ModelError, match="depends on z"):
        make_free_word_probability([z], alpha).limit(alpha, oo, digits=5)
    assert float(make_free_word_probability([z + 1])) == 1
    assert make_free_word_probability([z + 1], alpha).limit(alpha, oo, digits=5) - 1 == 0


def test_five_nonnegative_costs_have_every_branch():
    costs = sympy.symbols("z:5", nonnegative=True)
    formula = make_free_word_probability(costs).expr()
    for zero_count in range(6):
        point = {cost: int(index >= zero_count) for index, cost in enumerate(costs)}
        assert formula.subs(point) == Rational(1, 1 + zero_count)


def test_too_many_closed_ends_are_refused():
    probability = make_free_word_probability(sympy.symbols("z:20", nonnegative=True))
    for call in (probability.expr, probability.steps):
        with rsa.budget(0.05), pytest.raises(rsa.TooLargeError):
            call()


def test_costs_at_finite_rationality_need_no_branches():
    costs = sympy.symbols("z:20", nonnegative=True)
    probability = make_free_word_probability(costs, 1)
    assert probability.expr() == 1 / (1 + sum(sympy.exp(-cost) for cost in costs))
    assert not any(step.expr.has(sympy.Piecewise) for step in probability.steps())


@pytest.mark.parametrize(
    ("weight", "root"), [(x**2, 0), (abs(x), 0), (x**2 - 2 * x + 1, 1), (c * (x + 3) ** 4, -3)]
)
def test_interior_zero_of_a_weight_is_in_the_range(weight, root):
    probability = make_unit_weight_probability(weight)
    assert rsa.when(probability < 1).as_set() == sympy.S.Reals - sympy.FiniteSet(root)
    assert rsa.prove(probability < 1).counterexample[x] == root
    fixed = probability.subs(dict.fromkeys(probability.parameters.keys() - {"x"}, 1))
    assert rsa.solve(fixed <= 1, x) == Interval(-oo, oo)
    limit = (probability**alpha).limit(alpha, oo)
    assert [limit.subs({x: value, c: 1}) for value in (root, root + 1)] == [1, 0]


def test_zero_of_a_sum_of_squares_is_in_the_range():
    assert rsa.when(make_unit_weight_probability(x**2 + y**2) < 1) == Ne(x, 0) | Ne(y, 0)


def test_limit_keeps_an_end_of_a_weight_that_has_the_limit_parameter():
    probability = make_unit_weight_probability((size - 1) * c)
    assert [probability.limit(c, oo).subs(size, value) for value in (1, 2)] == [1, 0]
    probability = make_unit_weight_probability(x**2 * c)
    assert [probability.limit(c, oo).subs(x, value) for value in (0, 2)] == [1, 0]


def test_limit_refuses_an_end_that_holds_for_every_value_of_its_parameter():
    with pytest.raises(rsa.UndecidedError, match="is 0 for every c"):  # at x = y = 0
        make_free_word_probability([sqrt(x * c + y)]).limit(c, 0)


def test_end_that_the_interior_conditions_cover_is_not_mentioned():
    other = Symbol("other", integer=True, positive=True)
    bet = rsa.papers.bet(size, other, alpha).p("red")  # other^α/(size^α + other^α)
    expected = ((1, other > size), (HALF, Eq(other, size)), (0, other < size))
    assert bet.limit(alpha, oo).args == expected


@pytest.mark.parametrize(
    "costs", [(z, size - 1), (z - 1, size - 2), (z, z * (size - 2)), (z * size - 2, 2 - size)]
)
def test_limit_combines_closed_ends_with_thresholds(costs):
    probability = make_free_word_probability(costs, alpha) * make_unit_weight_probability(size - 1)
    limit = probability.limit(alpha, oo)
    for point in (
        {z: z_value, size: size_value} for z_value in range(4) for size_value in (1, 2, 3)
    ):
        values = [cost.subs(point) for cost in costs]
        share = 0 if min(values) < 0 else Rational(1, 1 + values.count(0))
        assert limit.subs(point) == Rational(share, point[size]), point


def test_integer_range_without_interior_points_has_both_ends():
    model = rsa.Model({"u": ["a", "b", "c"]}, prior={"a": n, "b": 2 - 2 * n, "c": c})
    limit = model.listener(0).p("a", given="u").limit(c, 0)
    assert [limit.subs(n, value) for value in (0, 1)] == [0, 1]


def test_end_without_closed_form_is_refused():
    probability = make_unit_weight_probability((x * y - 1) ** 2)
    for call in (probability.expr, probability.steps, lambda: rsa.when(probability < 1)):
        with pytest.raises(rsa.UndecidedError, match="no closed form"):
            call()


def test_recurrence_is_refused_only_if_an_end_changes_it():
    def make_implicature(**arguments):
        return (
            rsa.Model(SCALAR_LEXICON, alpha=alpha, **arguments).listener(n).p("few", given="some")
        )

    assert not any(s.expr.has(sympy.Piecewise) for s in make_implicature(cost={"all": z}).steps())
    with pytest.raises(rsa.UndecidedError, match=r"Eq\(z, 0\)"):
        make_implicature(prior={"few": z, "every": 1}).steps()


def test_solve_refuses_an_end_that_couples_two_parameters():
    e = rsa.rate("e")
    claim = ~((ONE * e < x) | (ONE * sqrt(e + x - 1) > e))
    with pytest.raises(rsa.UndecidedError, match="ties e to another"):
        rsa.solve(claim, e, where={e: (x, oo)})


def test_verdict_names_integer_parameters():
    assert "0 < size < oo, where size is an integer, by" in str(rsa.prove(ONE * size > 0))
    assert "where size and n are integers" in str(rsa.prove(ONE * size + ONE * n**2 > 0))


def test_subs_rejects_quantity_discontinuous_at_closed_end():
    cost, weight = Symbol("cost", nonnegative=True), rsa.positive("weight")
    synonyms = rsa.Model({"a": ["m"], "b": ["m"]}, alpha=oo, cost={"b": cost})
    discontinuous = synonyms.speaker(1).p("a", given="m")  # 1, but 1/2 where the cost is 0
    share = rsa.factor({"x": weight, "y": 1}, "label").normalize("label").p("x")
    with pytest.raises(rsa.UndecidedError):
        share.subs({weight: discontinuous})
