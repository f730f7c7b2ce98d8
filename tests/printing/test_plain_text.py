"""Results as plain text and as plain data."""

import random
from fractions import Fraction

import pytest
import sympy

import exactrsa as rsa

alpha = rsa.positive("alpha")
SCALAR = {"some": ["few", "every"], "all": ["every"]}


def test_table_is_printed_with_heading():
    assert str(rsa.Model(SCALAR).listener(1)).splitlines() == [
        "L1(meaning | utterance)",
        "utterance    few    every",
        "-----------  -----  -------",
        "some         3/4    1/4",
        "all          0      1",
    ]


def test_control_characters_in_labels_are_escaped():
    model = rsa.Model({"a\nb": ["x\ty", "z"], "c": ["z"]}, alpha=alpha)
    lines = str(model.listener(0)).splitlines()
    assert len(lines) == 5 and r"x\ty" in lines[1] and lines[3].startswith(r"a\nb")
    steps = model.listener(1).p("z", given="a\nb").steps()
    assert len(str(steps).splitlines()) == len(steps)


def test_control_characters_in_heading_are_escaped():
    table = rsa.factor({"x": 1, "y": 2}, "a\nb")
    assert str(table).splitlines()[0] == r"f(a\nb)"


def test_wide_table_is_printed_in_panels():
    text = str(rsa.Model({"u": [f"meaning {n}" for n in range(30)]}).listener(0))
    assert max(map(len, text.splitlines())) <= 100 and text.count("1/30") == 30


def test_long_formula_is_printed_below_table():
    table = rsa.papers.reference_game(alpha).listener(3)
    assert f"[1] = {table.p('blue square', given='blue').expr()}" in str(table).splitlines()


def test_long_rational_is_printed_approximately_and_exported_exactly():
    table = rsa.Model(SCALAR, prior={"few": 10**80, "every": 2 * 10**80 + 1}).listener(0)
    assert "≈0.333333" in str(table) and str(table.p("few", given="some")) == "≈0.333333"
    assert table.to_dict()["some"]["few"] == sympy.Rational(10**80, 3 * 10**80 + 1)


def test_numeric_table_reports_unbound_parameters():
    table = rsa.Model(SCALAR, alpha=alpha).listener(1).evalf(3)
    assert "Digits need a value for alpha" in repr(table)
    with pytest.raises(rsa.ModelError, match="depends on alpha"):
        table.to_dict()
    assert "0.833" in str(table.subs({alpha: 2}))


def test_rounding_is_half_to_even():
    table = rsa.Model(SCALAR, prior={"few": 3, "every": 17}).listener(0).evalf(1)
    assert str(table).splitlines()[3].split() == ["some", "0.2", "0.8"]  # 0.15 and 0.85


def test_undefined_row_is_exported_as_none():
    table = rsa.Model(SCALAR, fragments=["um"]).listener(1)
    assert table.to_dict()["um"] is None and table.evalf(3).to_dict()["um"] is None
    assert "undefined: the row has no probability mass" in str(table)


def test_given_filters_rows():
    table = rsa.papers.scalar_stress().listener(1)
    filtered = table.given({"prosody": "plain"}).given("aced")
    assert filtered.conditions == [{"utterance": "aced", "prosody": "plain"}]
    assert filtered.evalf(5).to_dict() == {
        ("aced", "plain"): table.evalf(5).to_dict()["aced", "plain"]
    }
    with pytest.raises(rsa.ModelError, match="Unknown utterance 'acd'"):
        table.given("acd")


def test_large_table_is_exported():
    size = 400
    rows = rsa.Model({n: range(n + 1) for n in range(size)}).listener(0).to_dict()
    assert all(rows[n][0] == Fraction(1, n + 1) for n in range(size)) and rows[0][1] == 0


@pytest.mark.parametrize("seed", range(6))
def test_table_values_equal_individual_entries(seed):
    rng = random.Random(seed)
    lexicons = [{u: rng.sample(range(4), rng.randint(0, 3)) or [0] for u in "abc"} for _ in "xy"]
    beliefs = {"low": [0, 1], "high": [3], "two": [2]} if seed % 2 else None
    agents = rsa.uncertain(
        lambda z: rsa.Model(lexicons[z], meanings=range(4), alpha=2, beliefs=beliefs), z=[0, 1]
    )
    for table in (agents.listener(1), agents.listener(2).marginal("z"), agents.speaker(1)):
        for given, row in zip(table.conditions, table.evalf(8).to_dict().values()):
            entries = [table.p(outcome, given=given) for outcome in table.outcomes]
            if row is None:
                with pytest.raises(rsa.UndefinedError):
                    entries[0].evalf(8)
            else:
                assert list(map(float, row.values())) == [float(p.evalf(8)) for p in entries]


def test_labels_with_equal_text_are_quoted():
    table = rsa.Model({1: [2, "2"], "1": [2], "one": [2]}).listener(0)
    lines = [line.split() for line in str(table).splitlines()]
    assert lines[1] == ["utterance", "2", "'2'"]
    assert [line[0] for line in lines[3:]] == ["1", "'1'", "one"]
    assert "\n'1' & " in table.latex() and "&#x27;1&#x27;" in table._repr_html_()
