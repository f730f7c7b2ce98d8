"""Probabilities as polynomials in the noise rates, so that equal ones can be recognized."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ConstantNode, Node, PowerNode, ProductNode

_TERM_COST = 20
_GENERATOR_COST = 10  # for each generator, in each term


class RatePolynomialRing:
    """Polynomials whose generators are the factors of some probabilities, such as ε and 1 − ε."""

    def __init__(self, probabilities: Iterable[Node]) -> None:
        bases = dict.fromkeys(base for node in probabilities for base, _ in _iterate_powers(node))
        self._bases = [base for base in bases if not isinstance(base, ConstantNode)]
        context = fmpq_mpoly_ctx.get(("x", max(len(self._bases), 1)))
        self._generators = dict(zip(self._bases, context.gens()))
        self._nodes: dict[str, Node] = {}  # by text, because polynomials are not hashable
        self.one = context.constant(1)

    def from_node(self, probability: Node) -> fmpq_mpoly:
        """Return one of the constructor's `probabilities` as a monomial."""
        result = self.one
        for base, exponent in _iterate_powers(probability):
            factor = base.value if isinstance(base, ConstantNode) else self._generators[base]
            result = result * factor**exponent
        return result

    def to_node(self, polynomial: fmpq_mpoly) -> Node:
        """Return a graph in which the terms' common monomial is factored out."""
        text = str(polynomial)
        if text not in self._nodes:
            charge_work(len(polynomial) * (_TERM_COST + _GENERATOR_COST * len(self._bases)))
            content = polynomial.term_content() * polynomial.leading_coefficient()
            terms = (polynomial / content).terms()
            cofactor = graph.make_sum(self._build_term(*term) for term in terms)
            (content_term,) = content.terms()
            self._nodes[text] = self._build_term(*content_term) * cofactor
        return self._nodes[text]

    def _build_term(self, exponents: Sequence[Any], coefficient: fmpq) -> Node:
        powers = (
            graph.make_power(base, graph.make_constant(int(exponent)))
            for base, exponent in zip(self._bases, exponents)
        )
        return graph.make_product([graph.make_constant(coefficient), *powers])


def _iterate_powers(probability: Node) -> Iterator[tuple[Node, int]]:
    """Yield each factor as (base, exponent). Equal rates give the square in (1 − ε)²."""
    factors = probability.args if isinstance(probability, ProductNode) else (probability,)
    for factor in factors:
        if isinstance(factor, PowerNode) and factor.exponent is graph.make_constant(2):
            yield factor.base, 2
        else:
            yield factor, 1
