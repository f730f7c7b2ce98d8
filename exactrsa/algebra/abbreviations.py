"""Nested products in which user-defined symbols replace some of the factors."""

from collections.abc import Iterable, Mapping

from flint import fmpq

from exactrsa.algebra.nested_products import (
    UNIT_PRODUCT,
    NestedProduct,
    NestedProductBuilder,
    SignLookup,
)
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.core import graph
from exactrsa.core.graph import ONE, ConstantNode, Node


class AbbreviatingProductBuilder(NestedProductBuilder):
    """Given the definition x = p·e^c, it converts p^α·e^(αc) to x^α."""

    def __init__(
        self,
        field: RationalFunctionField,
        find_closed_sign: SignLookup,
        definitions: Mapping[Node, Node],
    ) -> None:
        super().__init__(field, find_closed_sign)
        # Each rule is a definition and the ratio symbol/definition, whose value is 1.
        self._rules: list[tuple[NestedProduct, NestedProduct]] = []
        for symbol, node in definitions.items():
            definition = self.convert_expression(node)  # in terms of the earlier symbols
            if definition.powers:
                self._rules.append((definition, self.make_atom(symbol).divide(definition)))
                self._memos_by_ratio.clear()

    def _convert_node(self, node: Node, args: list[NestedProduct]) -> NestedProduct:
        return self._abbreviate_product(super()._convert_node(node, args))

    def make_sum(self, terms: Iterable[NestedProduct], is_positive: bool) -> NestedProduct:
        return super().make_sum(map(self._abbreviate_product, terms), is_positive)

    def _abbreviate_product(self, product: NestedProduct) -> NestedProduct:
        for definition, ratio in self._rules:
            for exponent in _list_matching_exponents(definition, product):
                if isinstance(exponent, ConstantNode):
                    if not exponent.is_integer:
                        continue
                    replaced = UNIT_PRODUCT.multiply(definition, int(exponent.value.p))
                    factor = UNIT_PRODUCT.multiply(ratio, int(exponent.value.p))
                elif definition.is_positive and ratio.is_positive:
                    replaced = self.make_power(definition, exponent)
                    factor = self.make_power(ratio, exponent)
                else:
                    continue
                if replaced.powers.keys() <= product.powers.keys():
                    product = product.multiply(factor)
        return product


def _list_matching_exponents(definition: NestedProduct, product: NestedProduct) -> list[Node]:
    """Return the exponents for which a power of `definition` cancels one factor of `product`."""
    constant_power_keys = (key for key in definition.powers if key[1] is ONE)
    pivot_base, pivot_exponent = next(constant_power_keys, next(iter(definition.powers)))
    pivot_multiplicity = definition.powers[pivot_base, pivot_exponent]
    exponents = []
    for (base, exponent), multiplicity in product.powers.items():
        if base is pivot_base and pivot_exponent in (ONE, exponent):
            coefficient = graph.make_constant(fmpq(1) * multiplicity / pivot_multiplicity)
            exponents.append(coefficient if exponent is pivot_exponent else coefficient * exponent)
    return exponents
