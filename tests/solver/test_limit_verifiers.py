"""A limit or series is rejected if its sides differ, or if its target is outside the range."""

import pytest
from graph_inputs import make_domain, make_graph
from sympy import Rational, cos, exp, log, oo, sqrt

import exactrsa as rsa
from exactrsa.solver.domain import CaseSplitRequired
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.limits.neighbourhood import OutOfRangeError, list_neighbourhoods
from exactrsa.solver.limits.series_expansion import compute_series_prefix
from exactrsa.solver.limits.two_sided import compute_limit
from exactrsa.solver.region import Region

a, p, x, y = rsa.positive("a"), rsa.rate("p"), rsa.real("x"), rsa.real("y")
DOMAIN = make_domain(a, x, y)


def make_factory(above, below):
    """Return the function of `x` that is `above` for x > 0, and else `below`."""
    return lambda signs: make_graph(above if signs.require_sign(make_graph(x)) > 0 else below)


def find_limit(above, below=None, domain=DOMAIN):
    factory = make_factory(above, above if below is None else below)
    return compute_limit(factory, domain, Approach.read(domain, x, 0), Region.from_domain(domain))


def find_series(above, below, count=1, domain=DOMAIN):
    approach, region = Approach.read(domain, x, 0), Region.from_domain(domain)
    return compute_series_prefix(make_factory(above, below), domain, approach, count, region)


@pytest.mark.parametrize(("parameter", "target"), [(p, 2), (p, -1), (p, oo), (x, 2 * x)])
def test_invalid_target_is_rejected(parameter, target):
    with pytest.raises(rsa.ModelError, match="cannot tend"):
        Approach.read(make_domain(p, x), parameter, target)


def test_target_restricts_domain_of_limit():
    remaining = Approach.read(DOMAIN, x, log(y)).get_remaining_domain(DOMAIN)
    assert remaining.box["y"].low == 0
    remaining = Approach.read(DOMAIN, x, 1 / y).get_remaining_domain(DOMAIN)
    assert remaining.requirements == (make_graph(y**2),)


@pytest.mark.parametrize(
    ("parameter", "target", "requirements", "sides"),
    [(x, 0, [], [1, -1]), (a, 0, [], [1]), (x, y, [y - x], [-1]), (x, -oo, [], [-1])],
)
def test_only_sides_inside_range_are_used(parameter, target, requirements, sides):
    domain = make_domain(a, x, y, requirements=requirements)
    approach = Approach.read(domain, parameter, target)
    neighbourhoods = list_neighbourhoods(Region.from_domain(domain), domain, approach)
    assert [neighbourhood.side for neighbourhood in neighbourhoods] == sides


@pytest.mark.parametrize(
    ("requirement", "error_type"),
    [(x * y, OutOfRangeError), ((x * y + y**2) ** 2, rsa.UndecidedError)],
    ids=["open boundary", "closed face"],
)
def test_approach_along_boundary_is_rejected(requirement, error_type):
    domain = make_domain(x, y, requirements=[requirement])
    region = dict(Region.from_domain(make_domain(x, y)).split(make_graph(y)))[0]
    with pytest.raises(error_type, match="must stay positive|for every x"):
        list_neighbourhoods(region, domain, Approach.read(domain, x, 1))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (-1 / x**2, -oo),
        (((1 + x) ** 2 - 1 - 2 * x) / x**4, oo),
        (a * x, 0),
        (a + x, a),
        ((exp(x) - 1) / x, 1),
        ((1 + x - exp(x)) / x**4, -oo),
        ((1 + x - exp(x)) / x**2, Rational(-1, 2)),
        ((exp(x) - 1 - x - x**2 / 2 - x**3 / 6) / x**4, Rational(1, 24)),
    ],
)
def test_limit_matches_taylor_expansion(expression, expected):
    assert find_limit(expression) == (expected if expected in (oo, -oo) else make_graph(expected))


@pytest.mark.parametrize(("above", "below"), [(1 / x, 1 / x), (1 + x, 2), (1 / x, 1)])
def test_different_one_sided_limits_are_rejected(above, below):
    with pytest.raises(rsa.UndefinedError, match="differ"):
        find_limit(above, below)


def test_limit_with_undetermined_sign_requires_case_split():
    with pytest.raises(CaseSplitRequired):
        find_limit(y / x**2)


def test_oscillation_has_no_limit():
    with pytest.raises(rsa.UndecidedError):
        find_limit(cos(1 / x))


@pytest.mark.parametrize(
    ("above", "below", "count"),
    [
        (x, -x, 1),
        (x, 2 * x, 1),
        (x**2, x**4, 1),
        (1 + x, 1, 2),
        (1 + x**4, 1 + x**2, 1),  # the remainders are O(x⁴) and O(x²)
        (1 + x**2, 1 + x**4, 1),
        (sqrt(x), sqrt(-x), 1),
        (log(x), log(-x), 1),
        (exp(-1 / x), exp(1 / x), 1),
    ],
)
def test_different_one_sided_series_are_rejected(above, below, count):
    with pytest.raises(rsa.UndecidedError, match="above and below"):
        find_series(above, below, count)


def test_series_from_opposite_sides_are_not_equal():
    """Both are the single term t, which is x on one side and −x on the other."""
    above = find_series(x, x)
    assert above.is_equal_on(above, Region.from_domain(DOMAIN))
    assert not above.is_equal_on(above._replace(side=-1), Region.from_domain(DOMAIN))
