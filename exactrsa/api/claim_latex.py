"""A claim as LaTeX, with each probability named as a paper would name it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import sympy

from exactrsa.api.provenance import is_same_model
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core import graph
from exactrsa.core.graph import (
    MINUS_ONE,
    ZERO,
    CallNode,
    ExpNode,
    LazyQuery,
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    QueryNode,
    SumNode,
    SymbolNode,
)
from exactrsa.core.labels import Label, LabelFilter, format_label, quote_ambiguous
from exactrsa.core.parameters import SymbolTable
from exactrsa.factors.conditionals import ConditionalTable, TableEntryQuery
from exactrsa.factors.operations import NameOp, SelectOp
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.printing.latex_fragment import (
    LatexFragment,
    Precedence,
    format_power_base,
    make_fraction,
)
from exactrsa.printing.notation import Notation, format_conditional_latex
from exactrsa.printing.proofs.explanation import LATEX_RELATIONS
from exactrsa.printing.table_data import UNNORMALIZED_FACTOR_LETTER
from exactrsa.solver.binding import Binding
from exactrsa.solver.logic import Formula, SignComparison
from exactrsa.solver.queries.claim_proofs import ComparisonSides
from exactrsa.solver.queries.operators import DerivativeQuery, LimitQuery, SubstitutedQuery
from exactrsa.solver.queries.piecewise_query import PiecewiseQuery

_MAX_FRAGMENT_LENGTH = 2000  # characters; a longer subexpression is printed as an ellipsis
_MAX_PRIME_COUNT = 3  # more primes are printed as a number
_ELLIPSIS = LatexFragment(r"\cdots", Precedence.ATOM)
_RECIPROCAL_PREFIX = r"\frac{1}"


class ClaimFormatter:
    """Formats claims with their operands in the user's order.

    Primes distinguish the tables of different models. `has_primes` is set once any is printed.
    """

    def __init__(self, notation: Notation, symbols: SymbolTable) -> None:
        self.has_primes = False
        self._notation = notation
        self._symbols = dict(symbols)
        self._objects_by_name: dict[str, list[object]] = {}
        self._levels_by_model: list[dict[str, ConditionalTable]] = []

    def format_formula(self, formula: Formula[ComparisonSides], is_nested: bool = False) -> str:
        if isinstance(formula, SignComparison):
            left, right = (self._format_value(side.node) for side in formula.subject)
            return f"{left.latex} {LATEX_RELATIONS[formula.relation]} {right.latex}"
        connective = r" \ \text{ and }\ " if formula.relation == "&" else r" \ \text{ or }\ "
        latex = connective.join(self.format_formula(part, is_nested=True) for part in formula.parts)
        return rf"\bigl[{latex}\bigr]" if is_nested else latex

    def format_difference(self, sides: ComparisonSides) -> str:
        left, right = (self._format_value(side.node) for side in sides)
        if sides.right.node is ZERO:
            return left.latex
        return f"{left.latex} - {right.format_operand(Precedence.PRODUCT)}"

    def format_expression(self, node: Node, latex_by_name: Mapping[str, str] = frozendict()) -> str:
        """Format a graph without queries. `latex_by_name` covers the symbols that a proof adds."""
        dummies = {
            name: sympy.Dummy(positive=True) for name in latex_by_name if name in node.symbols
        }
        plain_symbols = {name: sympy.Symbol(name) for name in node.symbols}
        interpreter = SympyInterpreter(plain_symbols | self._symbols | dummies)
        latex_by_dummy = {dummy: latex_by_name[name] for name, dummy in dummies.items()}
        expr = interpreter.evaluate_expression(node, {})
        return self._notation.format_expression(expr, latex_by_dummy)

    def _format_value(self, root: Node) -> LatexFragment:
        """Format the nodes that depend on a query here, and every other subgraph through sympy."""
        fragments: dict[Node, LatexFragment] = {}

        def format_operand(node: Node) -> LatexFragment:
            return fragments[node] if node in fragments else self._format_query_free_node(node)

        for node in graph.walk_nodes(root):
            if isinstance(node, QueryNode):
                fragments[node] = self._format_query(node.query)
            elif any(arg in fragments for arg in node.args):
                fragment = _format_operation(node, list(map(format_operand, node.args)))
                is_too_long = len(fragment.latex) > _MAX_FRAGMENT_LENGTH
                fragments[node] = _ELLIPSIS if is_too_long else fragment
        return format_operand(root)

    def _format_query_free_node(self, node: Node) -> LatexFragment:
        latex = self.format_expression(node)
        if isinstance(node, SumNode) or latex.startswith("-"):
            return LatexFragment(latex, Precedence.SUM)
        if node.is_integer or (isinstance(node, SymbolNode) and format_power_base(latex) == latex):
            return LatexFragment(latex, Precedence.ATOM)
        return LatexFragment(latex, Precedence.PRODUCT)

    def _format_query(self, query: LazyQuery) -> LatexFragment:
        match query:
            case TableEntryQuery():
                return self._append_bindings(self._format_entry(query), query.conditional.bindings)
            case PiecewiseQuery():
                latex = self._notation.format_expression(query.expression)
                return self._append_bindings(LatexFragment(latex, Precedence.ATOM), [query.binding])
            case SubstitutedQuery():
                return self._append_bindings(self._format_query(query.query), [query.binding])
            case DerivativeQuery():
                symbol = self._notation.format_symbol(query.name)
                operator = rf"\frac{{\partial}}{{\partial {symbol}}}"
                return _prepend_operator(operator, self._format_value(query.inner.node))
            case LimitQuery():
                symbol = self._notation.format_symbol(query.name)
                operator = rf"\lim_{{{symbol} \to {self._format_limit_target(query)}}}"
                return _prepend_operator(operator, self._format_value(query.inner.node))
        return LatexFragment(self._disambiguate_name("Q", query), Precedence.ATOM)

    def _format_limit_target(self, query: LimitQuery) -> str:
        target = query.approach.target
        if isinstance(target, Node):
            return self.format_expression(target)
        return r"-\infty" if target < 0 else r"\infty"

    def _append_bindings(self, value: LatexFragment, bindings: Iterable[Binding]) -> LatexFragment:
        """Append the substituted values, without which the claim would be too general."""
        assignments = ", ".join(
            f"{self._notation.format_symbol(name)} = {self._format_value(node).latex}"
            for binding in bindings
            for name, node in binding.values.items()
            if node is not graph.make_symbol(name)
        )
        if not assignments:
            return value
        return LatexFragment(rf"\left.{value.latex}\right|_{{{assignments}}}", Precedence.PRODUCT)

    def _format_entry(self, entry: TableEntryQuery) -> LatexFragment:
        table = entry.conditional
        # An entry of a slice is printed as an entry of the factor that was sliced.
        source = table.expression
        selected_labels: dict[str, Label] = {}
        while isinstance(source.operation, SelectOp) and not table.is_normalised:
            selected_labels |= dict(source.operation.labels)
            source = source.operands[0]
        agent = self._format_agent(table, source)
        if not source.axes:
            return LatexFragment(agent, Precedence.ATOM)

        outcome, given = dict(entry.outcome), dict(entry.given)
        if not table.is_normalised:
            given |= outcome | {name: {label: None} for name, label in selected_labels.items()}
            outcome = {name: given.pop(name) for name in source.outcome or list(given)}
        variables = source.axes | table.axes if selected_labels else table.axes
        latex = format_conditional_latex(
            agent,
            self._format_event(outcome, variables, source),
            self._format_event(given, variables, source),
        )
        return LatexFragment(latex, Precedence.ATOM)

    def _format_event(
        self, event: LabelFilter, variables: Iterable[str], source: TensorExpression
    ) -> str:
        """Return the labels that `event` allows for each variable, in the order of `variables`."""
        sources = []
        for variable in variables:
            if variable in event:
                quoted = quote_ambiguous(source.axes.get(variable, ()))
                texts = [format_label(quoted.get(label, label)) for label in event[variable]]
                sources.append(self._notation.format_text(" or ".join(texts)))
        return ", ".join(sources)

    def _format_agent(self, table: ConditionalTable, source: TensorExpression) -> str:
        """Return the name of `source`, such as L_{1}, with any primes that it needs."""
        if source.outcome or table.is_normalised:
            letter, depth = source.agent_and_depth
        else:
            letter, depth = UNNORMALIZED_FACTOR_LETTER, None
        match source.operation:
            case NameOp(name) if name.arguments is None:  # named by the user
                letter = name.latex_symbol
        if depth is None:
            return self._disambiguate_name(letter, source)
        base = f"{{{letter}}}" if "_" in letter else letter  # TeX rejects a double subscript
        agent = self._notation.format_agent(base, depth)
        return self._disambiguate_level(agent, replace(table, expression=source))

    def _disambiguate_name(self, name: str, target: object) -> str:
        """Return `name`, with one prime for each object that had that name before `target`."""
        objects = self._objects_by_name.setdefault(name, [])
        for index, other in enumerate(objects):
            if other is target:
                return self._add_primes(name, index)
        objects.append(target)
        return self._add_primes(name, len(objects) - 1)

    def _disambiguate_level(self, name: str, table: ConditionalTable) -> str:
        """Return an agent's `name`, with the primes of the model that `table` belongs to."""
        for index, levels in enumerate(self._levels_by_model):
            if name in levels:
                is_member = levels[name].expression is table.expression
            else:
                is_member = all(is_same_model(table, level) for level in levels.values())
            if is_member:
                levels[name] = table
                return self._add_primes(name, index)
        self._levels_by_model.append({name: table})
        return self._add_primes(name, len(self._levels_by_model) - 1)

    def _add_primes(self, name: str, count: int) -> str:
        self.has_primes |= count > 0
        return name + ("'" * count if count <= _MAX_PRIME_COUNT else f"^{{({count})}}")


def _format_operation(node: Node, operands: list[LatexFragment]) -> LatexFragment:
    """Combine `operands`, which are the formatted arguments of `node`."""
    first = operands[0]
    match node:
        case SumNode():
            terms = [first.latex]
            for term in operands[1:]:
                terms.append(term.latex if term.latex.startswith("-") else f"+ {term.latex}")
            return LatexFragment(" ".join(terms), Precedence.SUM)
        case ProductNode():
            return _format_product(node, operands)
        case PowerNode() if node.exponent is MINUS_ONE:
            return make_fraction(LatexFragment("1"), first)
        case PowerNode():
            latex = f"{first.format_operand(Precedence.ATOM)}^{{{operands[1].latex}}}"
            return LatexFragment(latex, Precedence.PRODUCT)
        case LogNode():
            return _prepend_operator(r"\operatorname{log}", first)
        case ExpNode():
            return _prepend_operator(r"\operatorname{exp}", first)
        case CallNode("Abs"):
            return LatexFragment(rf"\left|{first.latex}\right|", Precedence.ATOM)
        case CallNode(function):
            return _prepend_operator(rf"\operatorname{{{function}}}", first)
    return first  # a NamedNode equals its argument


def _format_product(node: ProductNode, factors: list[LatexFragment]) -> LatexFragment:
    if len(factors) == 2:
        left, right = factors
        if node.args[0] is MINUS_ONE:
            return LatexFragment(f"- {right.format_operand(Precedence.PRODUCT)}", Precedence.SUM)
        if isinstance(node.args[1], PowerNode) and right.latex.startswith(_RECIPROCAL_PREFIX):
            denominator = right.latex.removeprefix(_RECIPROCAL_PREFIX)
            return LatexFragment(rf"\frac{{{left.latex}}}{denominator}", Precedence.PRODUCT)
    latex = r" \cdot ".join(factor.format_operand(Precedence.PRODUCT) for factor in factors)
    return LatexFragment(latex, Precedence.PRODUCT)


def _prepend_operator(operator: str, operand: LatexFragment) -> LatexFragment:
    latex = f"{operator} {operand.format_operand(Precedence.ATOM)}"
    return LatexFragment(latex, Precedence.PRODUCT)
