"""The sign of an expression in terms of the signs of its undetermined factors."""

from collections.abc import Mapping
from typing import NamedTuple

from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.solver.logic import ANY_SIGN, SignSet


def raise_sign(sign: int, exponent: int) -> int:
    """Return the sign of a value to an integer power. The sign 0 stays 0."""
    return sign if exponent % 2 else sign * sign


class SignReduction(NamedTuple):
    """An expression has the sign of `sign` times each of `factors` to its exponent.

    It is undefined at the zeros of a factor whose exponent is 0 or less.
    """

    sign: int
    factors: Mapping[Node, int] = frozendict()

    @staticmethod
    def from_factor(node: Node) -> SignReduction:
        """Return the trivial reduction of `node` to itself."""
        return SignReduction(1, {node: 1})

    @property
    def known_sign(self) -> int | None:
        return None if self.factors else self.sign

    @property
    def possible_signs(self) -> SignSet:
        if not self.factors:
            return frozenset({self.sign})
        if all(exponent > 0 and exponent % 2 == 0 for exponent in self.factors.values()):
            return frozenset({0, self.sign})
        return ANY_SIGN

    def multiply(self, other: SignReduction, exponent: int = 1) -> SignReduction:
        """Return the reduction of this expression times `other` to the power `exponent`."""
        if other.sign == 0 and exponent <= 0:
            raise graph.make_zero_divisor_error()
        factors = dict(self.factors)
        for factor, power in other.factors.items():
            factors[factor] = factors.get(factor, 0) + power * exponent
        return SignReduction(self.sign * raise_sign(other.sign, exponent), factors)

    def substitute(self, reductions: Mapping[Node, SignReduction | None]) -> SignReduction:
        """Replace each factor by its entry in `reductions`. None keeps the factor."""
        result = SignReduction(self.sign)
        for factor, exponent in self.factors.items():
            replacement = reductions[factor] or SignReduction.from_factor(factor)
            result = result.multiply(replacement, exponent)
        return result
