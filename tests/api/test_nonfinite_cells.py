"""Cells that are not finite in the interior of the range, but may be at a closed end."""

import pytest
import sympy
from sympy import Eq, log, nan, oo

import exactrsa as rsa

z, w = sympy.symbols("z w", nonnegative=True)
alpha = rsa.positive("alpha")
LOG_MASK = rsa.factor({"a": 0, "b": 1}, "x").log()


def make_synonym_model(cost):
    """Return a model whose speaker says "b" only if its cost is 0, or less."""
    return rsa.Model({"a": ["m"], "b": ["m"]}, alpha=oo, cost={"b": cost})


@pytest.mark.parametrize("sign", [1, -1])
def test_infinite_cell_has_case_where_its_coefficient_is_zero(sign):
    cell = (sign * z * LOG_MASK).to_dict()["a"]
    assert cell.args == ((0, Eq(z, 0)), (-sign * oo, True))


def test_infinite_cell_has_case_for_each_face():
    cell = ((z + w) * LOG_MASK).to_dict()["a"]
    points = [{z: 0, w: 0}, {z: 1, w: 0}, {z: 0, w: 1}, {z: 1, w: 1}]
    assert [cell.subs(point) for point in points] == [0, -oo, -oo, -oo]


def test_undefined_row_has_case_where_cost_is_zero():
    listener = make_synonym_model(z).listener(1)
    assert listener.to_dict()["b"]["m"].args == ((1, Eq(z, 0)), (nan, True))
    assert "Eq(z, 0)" in str(listener)
    assert r"\begin{cases}" in listener.latex()


def test_log_of_best_response_has_case_where_cost_is_zero():
    cell = make_synonym_model(z).speaker(1).log().to_dict()["m"]["b"]
    assert [cell.subs(z, value) for value in (0, 1)] == [-log(2), -oo]


def test_limit_of_infinite_cell_has_case_at_closed_end():
    assert (alpha * z * LOG_MASK).limit(alpha, 1).to_dict()["a"].subs(z, 0) == 0


def test_cell_that_no_end_changes_has_no_cases():
    assert (z + LOG_MASK).to_dict()["a"] == -oo
    assert make_synonym_model(z + 1).listener(1).to_dict()["b"] is None


def test_cell_with_cases_has_no_digits():
    table = make_synonym_model(z).listener(1).evalf(3)
    with pytest.raises(rsa.ModelError, match="depends on z"):
        table.to_dict()
    with pytest.raises(rsa.ModelError, match="depends on z"):
        str(table)
