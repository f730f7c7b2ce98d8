"""Simplifies the steps of a derivation, in which earlier steps are symbols."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from math import inf

from exactrsa.algebra.abbreviations import AbbreviatingProductBuilder
from exactrsa.algebra.form_search import find_shortest_form
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.arithmetic.intervals import REAL_LINE, Interval
from exactrsa.arithmetic.symbolic import substitute_symbols
from exactrsa.core import graph
from exactrsa.core.budget import COST_PER_WORK_UNIT, attempt_within, get_remaining_budget
from exactrsa.core.expression_size import SimplificationCost
from exactrsa.core.graph import Node
from exactrsa.solver.domain import Domain

_MAX_LEAF_COUNT = 2000  # a larger step is not simplified
_STEP_NAME_LEAF_COUNT = 3  # a step's name prints about as wide as this many leaves
_DERIVATION_WORK_LIMIT = 1.5  # for all steps together
_BUDGET_SHARE = 1 / 4  # of the caller's budget for the derivation, and of its remainder for a step
_RESERVED_PREFIX = "\0"  # no parameter's name starts with it


class StepSimplifier:
    """Simplifies steps. Those that differ only in the earlier steps that they use share a search.

    `abbreviations` maps the user's symbols to the expressions that they may replace.
    """

    def __init__(self, domain: Domain, abbreviations: Mapping[Node, Node]) -> None:
        self.abbreviations = abbreviations
        self.count_leaves = SimplificationCost()
        self._domain = domain
        self._box = defaultdict(lambda: REAL_LINE, domain.box)
        self._positive_symbols: set[Node] = set()
        self._step_indices: dict[str, int] = {}
        self._simplified_templates: dict[Node, Node] = {}
        self._remaining_cost = min(
            _DERIVATION_WORK_LIMIT * COST_PER_WORK_UNIT, get_remaining_budget() * _BUDGET_SHARE
        )
        for symbol, value in abbreviations.items():
            if domain.find_closed_sign(value) == 1:
                self._assume_positive(symbol)
        field = RationalFunctionField(self._box, domain.requirements, domain.constraints)
        self._product_builder = AbbreviatingProductBuilder(field, self._find_sign, abbreviations)

    def _assume_positive(self, symbol: Node) -> None:
        self._positive_symbols.add(symbol)
        self._box[get_symbol_name(symbol)] = Interval(Fraction(0), inf)

    def _find_sign(self, node: Node) -> int | None:
        if node.symbols <= self._domain.symbols.keys():
            return self._domain.find_closed_sign(node)
        return 1 if node in self._positive_symbols else None

    def create_step_symbol(self, is_positive: bool) -> Node:
        index = len(self._step_indices)
        name = f"{_RESERVED_PREFIX}{index}"
        self._step_indices[name] = index
        symbol = graph.make_symbol(name)
        if is_positive:
            self._assume_positive(symbol)
        return symbol

    def _make_placeholder(self, step_name: str, index: int) -> Node:
        """Return a symbol that depends only on `index` and on whether the step is positive."""
        is_positive = graph.make_symbol(step_name) in self._positive_symbols
        sign_marker = "+" if is_positive else "?"
        symbol = graph.make_symbol(f"{_RESERVED_PREFIX}{sign_marker}{index}")
        self._product_builder.leaf_counter.costs[symbol] = _STEP_NAME_LEAF_COUNT
        if is_positive:
            self._assume_positive(symbol)
        return symbol

    def simplify(self, body: Node) -> Node:
        if not body.args or self.count_leaves(body) > _MAX_LEAF_COUNT:
            return body
        used_steps = sorted(
            body.symbols & self._step_indices.keys(), key=self._step_indices.__getitem__
        )
        placeholders = {
            name: self._make_placeholder(name, index) for index, name in enumerate(used_steps)
        }
        template = substitute_symbols(body, placeholders)
        simplified = self._simplified_templates.get(template)
        if simplified is None:
            simplified = self._simplified_templates[template] = self._search_shortest_form(template)
            self._simplified_templates.setdefault(simplified, simplified)
        if simplified is template:
            return body
        step_symbols = {
            get_symbol_name(placeholder): graph.make_symbol(name)
            for name, placeholder in placeholders.items()
        }
        return substitute_symbols(simplified, step_symbols)

    def _search_shortest_form(self, template: Node) -> Node:
        shortest = None
        with attempt_within(self._remaining_cost / COST_PER_WORK_UNIT * _BUDGET_SHARE):
            initial_budget = get_remaining_budget()
            try:
                shortest = find_shortest_form(
                    self._product_builder, template, None, use_fast_search=True
                )
            finally:
                cost = initial_budget - get_remaining_budget()
                self._remaining_cost = max(self._remaining_cost - cost, 0)
        return template if shortest is None else shortest


def get_symbol_name(symbol: Node) -> str:
    [name] = symbol.symbols
    return name
