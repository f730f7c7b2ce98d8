"""Users' values are converted to the graphs that they denote."""

import pytest
import sympy
from graph_inputs import make_graph

import exactrsa as rsa
from exactrsa.core.value_reader import read_value

x = rsa.real("x")


def test_unevaluated_power_of_e_is_an_exponential():
    # sympy counts this as an instance of exp, although its first argument is the base.
    assert make_graph(sympy.Pow(sympy.E, x, evaluate=False)) is make_graph(sympy.exp(x))


def test_unhashable_label_is_named_in_the_error():
    with pytest.raises(rsa.ModelError, match=r"contains \['b'\], which cannot be a label"):
        rsa.Model({"word": ["a"]}, meanings=["a", ["b"]])


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [
        ("float32", 2000 + 1 / 3, "6001/3"),
        ("float32", -1 / 97, "-1/97"),
        ("float32", 1 / 101, "0.00990099"),  # the denominator is above the limit
        ("float32", 2999.01, "2999.01"),  # a short decimal, although 2999 + 1/99 rounds to it
        ("float32", 1.2345678e-20, "1.2345678e-20"),
        ("float16", 1 / 3, "1/3"),
    ],
)
def test_narrow_float_is_a_simple_fraction_or_its_printed_decimal(dtype, number, expected):
    value = pytest.importorskip("numpy").dtype(dtype).type(number)
    assert read_value(value, "value", {}) is read_value(expected, "expected", {})
