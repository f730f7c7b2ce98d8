"""A domain reports no sign, face or branch condition that fails at one of its points."""

import pytest
from graph_inputs import make_domain, make_graph
from sympy import Rational, Symbol, exp, log, sqrt

import exactrsa as rsa
from exactrsa.solver.binding import Binding
from exactrsa.solver.case_split import Case, CaseSplit, Hypotheses
from exactrsa.solver.cases.branch_conditions import build_group_condition, drop_redundant_ends
from exactrsa.solver.cases.branches import find_branches
from exactrsa.solver.cases.faces import iterate_faces
from exactrsa.solver.domain import CaseSplitRequired, Domain
from exactrsa.solver.region import Region
from exactrsa.solver.signs.termwise import TermwiseProof, TermwiseProver, TermwiseStep
from exactrsa.solver.signs.termwise_rules import TermwiseRule

a, b, c = map(rsa.positive, "abc")
p, x, y = rsa.rate("p"), rsa.real("x"), rsa.real("y")
n = Symbol("n", integer=True, positive=True)
u, v = (Symbol(name, nonnegative=True) for name in "uv")


def make_binding(values):
    symbols = {s.name: s for value in values.values() for s in getattr(value, "free_symbols", ())}
    return Binding({symbol.name: make_graph(value) for symbol, value in values.items()}, symbols)


def make_closed_domain(*symbols, radicand):
    nodes = [make_graph(radicand)]
    return Domain({symbol.name: symbol for symbol in symbols}, nodes, nodes)


# Signs.


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (a - b + c, 1),
        (b - a - c, -1),
        (a - b - c, None),
        (b - a + c, None),
        (a - b + x, None),
        (x * (a - b) + c, None),
        (x, None),
        (x**2, None),
        (exp(x) - 1 - x, None),  # 0 at x = 0
        ((exp(x) - 1) ** 2 + (exp(a) - 2) ** 2, None),
        ((a - 1) * log(a) + x**2, None),
    ],
)
def test_sign_under_constraint_holds_everywhere(expression, expected):
    domain = make_domain(a, b, c, x, requirements=[a - b])
    assert domain.find_sign(make_graph(expression)) == expected


def test_constraint_combination_uses_signs_of_multiplier_and_constraint():
    algebra = make_domain(a, b, c, requirements=[a - b]).algebra
    assert algebra.find_constraint_combination(make_graph(b - a - c)).sign == -1
    assert algebra.find_constraint_combination(make_graph(b - a + c)) is None
    circle, _ = make_domain(x, y).restrict_to_sign(make_graph(x**2 + y**2 - 1), 0)
    assert circle.algebra.find_constraint_combination(make_graph(2 - 2 * x**2 - 2 * y**2)).sign == 0


def test_closed_form_has_no_pole_on_face():
    """The expression is 1/(a + b + c + u), with a removable singularity at u = 0."""
    expression = (1 / (a + b + c) - 1 / (a + b + c + u)) * (a + b + c) / u
    closed_form = make_domain(a, b, c, u).to_sympy(make_graph(expression))
    assert closed_form.xreplace({u: 0, a: 1, b: 1, c: 1}) == Rational(1, 3)


def test_weak_termwise_proof_gives_no_strict_sign(monkeypatch):
    weak_proof = TermwiseProof(1, TermwiseStep([], False, TermwiseRule.IDENTITY))
    monkeypatch.setattr(TermwiseProver, "prove_sign", lambda *arguments: weak_proof)
    assert make_domain(x).find_sign(make_graph(exp(x) - 1 - x)) is None  # 0 at x = 0


def test_undetermined_sign_requires_case_split():
    with pytest.raises(CaseSplitRequired):
        make_domain(a).require_sign(make_graph(a - 1))


def test_unsolved_equation_has_sign_zero():
    node = make_graph(x**2 + y**2 - 1)
    domain, _ = make_domain(x, y).restrict_to_sign(node, 0)
    assert domain.find_sign(node) == 0


def test_closed_sign_must_hold_on_faces():
    domain = make_domain(a, u)
    assert domain.find_closed_sign(make_graph(a + 1)) == 1
    assert domain.find_closed_sign(make_graph(a * u)) is None
    assert domain.find_closed_sign(make_graph(sqrt(u))) is None
    assert make_closed_domain(x, radicand=x - 1).find_closed_sign(make_graph(x - 1)) is None


def test_satisfiable_constraint_is_no_contradiction():
    assert make_domain(x, y, requirements=[x * y - 1]).find_contradiction() is None


# Derived domains.


def test_intersection_keeps_symbols_requirements_and_radicands():
    unbounded, bounded = make_domain(x), make_domain(x, requirements=[x - 1])
    closed = make_closed_domain(x, radicand=x - 1)
    assert Domain.intersect([unbounded, bounded]).box["x"].low == 1
    assert Domain.intersect([unbounded, make_domain(y)]).symbols == {"x": x, "y": y}
    assert Domain.intersect([bounded, closed]).closed_factors == [make_graph(x - 1)]


def test_coupling_is_transitive():
    domain = make_domain(a, b, c, x, requirements=[a - b, b - c])
    assert domain.find_coupled_symbols(["a"]) == {"a", "b", "c"}


def test_restriction_is_empty_only_outside_open_range():
    domain, node = make_domain(a), make_graph(a - 1)
    assert domain.restrict_to_sign(node, -1)[0].box["a"] == (0, 1)
    assert domain.restrict_to_sign(node, 0)[1].values == {"a": make_graph(1)}
    assert make_domain(a, requirements=[a - 1]).restrict_to_sign(node, 0) is None


@pytest.mark.parametrize(
    "values",
    [{a: -1}, {p: 2}, {n: Rational(3, 2)}, {n: sqrt(2)}, {n: b}, {x: 1}],
    ids=["negative", "above 1", "fraction", "irrational", "real symbol", "violated requirement"],
)
def test_substitution_rejects_value_outside_range(values):
    domain = make_domain(a, p, n, x, requirements=[x - 2])
    with pytest.raises(rsa.ModelError):
        domain.substitute(domain.read_binding(values))


def test_substitution_keeps_undetermined_conditions():
    binding = make_binding({x: y + 1})
    assert make_domain(p).substitute(make_binding({p: a})).box["a"] == (0, 1)
    assert make_domain(x).substitute(make_binding({x: log(y)})).box["y"].low == 0
    assert make_domain(x, requirements=[x - 3]).substitute(binding).box["y"].low == 2
    assert list_faces(make_closed_domain(x, radicand=x - 3).substitute(binding)) == to_faces({y: 2})
    assert list_faces(make_domain(x).substitute(make_binding({x: sqrt(y)}))) == to_faces({y: 0})


def test_substitution_keeps_open_end_and_records_divisor():
    assert list_faces(make_domain(a, u, requirements=[u]).substitute(make_binding({a: 1}))) == []
    assert make_domain(x).substitute(make_binding({x: 1 / y})).requirements == (make_graph(y**2),)


def test_projection_keeps_closed_ends_of_other_parameters():
    sized = make_domain(a, n, requirements=[(n - 1) * a])
    squared = make_domain(a, x, requirements=[(x - 1) ** 2 * a])
    assert list_faces(sized.drop_parameter("a")) == to_faces({n: 1})
    assert list_faces(squared.drop_parameter("a")) == to_faces({x: 1})


# Faces.


def list_faces(domain, strict=()):
    _, *faces = iterate_faces(domain, list(map(make_graph, strict)))
    return [dict(face.values) for face, _ in faces]


def to_faces(*points):
    return [dict(make_binding(point).values) for point in points]


def test_every_kind_of_closed_end_is_a_face():
    assert list_faces(make_domain(u, v)) == to_faces({u: 0}, {v: 0}, {u: 0, v: 0})
    assert list_faces(make_domain(n, requirements=[n - 1])) == to_faces({n: 1})
    assert list_faces(make_domain(x, requirements=[(x - 1) ** 2])) == to_faces({x: 1})
    assert list_faces(make_closed_domain(a, b, radicand=a - b)) == to_faces({a: b})


def test_open_end_is_no_face():
    assert list_faces(make_domain(u), strict=[u]) == []
    assert list_faces(make_domain(u, requirements=[u])) == []
    assert list_faces(make_closed_domain(p, radicand=1 - p)) == []
    half_open = make_closed_domain(a, radicand=a - 1).assume_positive([make_graph(3 - a)])
    assert list_faces(half_open) == to_faces({a: 1})


@pytest.mark.parametrize("radicand", [x**5 - x - 1, exp(x) + x - 3, 1 - x**2 - y**2])
def test_face_without_closed_form_is_not_skipped(radicand):
    with pytest.raises(rsa.UndecidedError):
        list_faces(make_closed_domain(x, y, radicand=radicand))


# Branches.


@pytest.mark.parametrize(
    ("interior", "on_face", "branch_count"),
    [
        ([a + u], [a], 0),
        ([a + u], [a + 1], 1),
        ([a + u], [a**2], 1),
        ([a + u], [a, a], 1),
        ([a, a + u], [a, 1], 1),
        ([a + u / (x + u)], [a], 1),  # undefined at x = u = 0
        ([a + u * log(x**2 + u)], [a], 1),
    ],
)
def test_face_has_branch_unless_interior_is_valid(interior, on_face, branch_count):
    roots, face_roots = (list(map(make_graph, values)) for values in (interior, on_face))
    branches = find_branches(make_domain(a, u, x), roots, lambda face: face_roots, ["u"])
    assert len(branches) == branch_count


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"u": 2, "v": 1, "uv": 1}, ["uv", "u"]),
        ({"u": 2, "v": 2, "uv": 2}, ["v", "u"]),
        ({"u": 2, "v": 3, "uv": 2}, ["uv", "v", "u"]),
    ],
)
def test_face_is_compared_with_each_enclosing_branch(values, expected):
    """The interior has the value 1. A key of `values` lists the parameters that are 0."""

    def format_face(face):
        return "".join(sorted(face.values))

    def build_roots(face):
        return [make_graph(values[format_face(face)])]

    branches = find_branches(make_domain(u, v), [make_graph(1)], build_roots, ["u", "v"])
    assert [format_face(branch.face) for branch in branches] == expected


# Branch conditions.

REGION = Region.from_domain(make_domain(x, y))


def make_case(region=REGION):
    return Case(Hypotheses(region), None)


def make_split(expression, branches, **options):
    return CaseSplit(REGION, make_graph(expression), branches, **options)


def select_case(tree, point):
    """Return the case of `tree` that contains `point`, by exact evaluation of each split."""
    while isinstance(tree, CaseSplit):
        sign = REGION.require_sign(make_binding(point)(tree.node))
        tree = tree.branches[abs(sign) if tree.is_two_sided else sign]
    return tree


def make_complete_split(expression, **branches):
    signs = {"negative": -1, "zero": 0, "positive": 1}
    return make_split(expression, {s: branches.get(key) or make_case() for key, s in signs.items()})


@pytest.mark.parametrize(
    "tree",
    [
        make_complete_split(1 - x, negative=make_complete_split(x - 2)),
        make_complete_split(1 - x, negative=make_complete_split(y - 2)),
        make_complete_split(x - y, positive=make_complete_split(x - 1)),
        make_complete_split(
            x - 1, positive=make_complete_split(y, positive=make_complete_split(x - 2))
        ),
        make_complete_split(
            x - 1, positive=make_complete_split(y - 1, zero=make_complete_split(x * y))
        ),
        make_complete_split(
            x - 2, positive=make_complete_split(y, positive=make_complete_split(x - 1))
        ),
        make_split(x - 1, {0: make_case(), 1: make_case()}, is_two_sided=True),
    ],
)
def test_group_condition_holds_only_in_its_cases(tree):
    points = [{x: Rational(i, 2), y: Rational(j)} for i in range(6) for j in range(4)]
    selected = [select_case(tree, point) for point in points]
    cases = list(dict.fromkeys(selected))
    for group in [*([case] for case in cases), cases[::2], cases[1:]]:
        condition = build_group_condition(tree, group)
        assert [bool(condition.xreplace(point)) for point in points] == [
            case in group for case in selected
        ]


@pytest.mark.parametrize(
    ("threshold", "grouped_sign", "is_closed_end", "is_dropped"),
    [
        (1 - x, 1, True, True),
        (1 - x, -1, True, False),
        (x - 1, 1, True, False),
        (1 - x, 1, False, False),
        (x - y, 1, True, False),
        (x + 1 + (x * y / (x**2 + y**2)) ** 2, 1, True, False),  # undefined at x = y = 0
    ],
)
def test_closed_end_is_dropped_only_if_interior_selects_its_group(
    threshold, grouped_sign, is_closed_end, is_dropped
):
    end = make_case(Region(make_domain(y), make_binding({x: 0})))
    interior = make_complete_split(threshold)
    groups = [
        [case, end] if sign == grouped_sign else [case] for sign, case in interior.branches.items()
    ]
    tree = make_split(x, {0: end, 1: interior}, is_closed_end=is_closed_end)
    assert (drop_redundant_ends(tree, groups).node is interior.node) == is_dropped
