"""Converts sympy expressions to the graphs and domains that the verifiers take."""

from sympy import sympify

from exactrsa.core.value_reader import read_value
from exactrsa.solver.domain import Domain


def make_graph(expression):
    return read_value(sympify(expression), "A test expression", {})


def make_domain(*symbols, requirements=()):
    """Return the open set of `symbols` on which each of `requirements` is positive."""
    return Domain({symbol.name: symbol for symbol in symbols}, map(make_graph, requirements))
