"""Splits expression graphs into a sequence of named, simplified steps."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sympy

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER, Substitution
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core import graph
from exactrsa.core.graph import NamedNode, Node
from exactrsa.core.labels import format_label
from exactrsa.core.step_names import CELL_AGENT, StepName, format_depth
from exactrsa.printing.step_simplifier import StepSimplifier, get_symbol_name
from exactrsa.solver.domain import Domain

# An unnamed node becomes a step if it exceeds one of these.
_MAX_SHARED_NODE_COUNT = 50  # for a node that is used more than once
_MAX_NESTING_DEPTH = 9

# A step is inlined unless it exceeds these leaf counts.
_MAX_TRIVIAL_LEAF_COUNT = 3.5  # as in 1 − p or 2^−α
_MAX_LITERAL_LEAF_COUNT = 14  # an entry at depth 0 this short mostly cancels in the speaker
_MAX_DUPLICATED_LEAF_COUNT = 30  # over all copies that inlining adds
_MAX_DUPLICATED_NORMALIZER_LEAF_COUNT = 120  # larger, so that a softmax stays in one step

_INLINING_PASS_COUNT = 2  # merging equal steps lowers the use counts of the steps that they use


class DerivationStep(NamedTuple):
    symbol: sympy.Symbol
    expr: sympy.Expr


class _StepDefinition(NamedTuple):
    symbol: Node
    body: Node
    name: StepName | sympy.Symbol | None  # from the model, from the user, or to be generated
    is_positive: bool
    is_pinned: bool = False  # never inlined
    is_root: bool = False  # printed even if no other step uses it


def split_into_steps(
    roots: Sequence[Node],
    domain: Domain,
    abbreviations: Mapping[sympy.Symbol, Node] | None = None,
    reserved_names: Collection[str] = (),
) -> tuple[list[DerivationStep], dict[sympy.Symbol, StepName]]:
    """Return steps that each use only earlier ones, and the names of those that the model defines.

    Each root is a step, and the last root is the last step. No step takes one of `reserved_names`.
    """
    # An abbreviation for a quantity matches only its own node. One for a plain formula is
    # recognised in any algebraic form by the simplifier.
    quantity_symbols: dict[Node, sympy.Symbol] = {}
    formula_definitions = []
    for symbol, node in (abbreviations or {}).items():
        if any(isinstance(descendant, NamedNode) for descendant in graph.walk_nodes(node)):
            quantity_symbols[node] = symbol
        else:
            symbol_node = graph.make_symbol(symbol.name)
            formula_definitions.append(
                _StepDefinition(symbol_node, node, symbol, is_positive=False, is_pinned=True)
            )
    formulas = {definition.symbol: definition.body for definition in formula_definitions}
    simplifier = StepSimplifier(domain, formulas)
    definitions = _split_graph(roots, domain, simplifier, quantity_symbols)
    for _ in range(_INLINING_PASS_COUNT):
        others = [definition for definition in definitions if definition not in formula_definitions]
        definitions = _inline_and_merge_steps(formula_definitions + others, simplifier)
        definitions = _remove_unused_steps(definitions)
    return _convert_to_sympy(definitions, domain, reserved_names)


def _split_graph(
    roots: Sequence[Node],
    domain: Domain,
    simplifier: StepSimplifier,
    quantity_symbols: Mapping[Node, sympy.Symbol],
) -> list[_StepDefinition]:
    """Return a definition for each named node, and for enough others to keep each one small."""
    nodes: dict[Node, None] = {}
    for root in roots:
        nodes |= dict.fromkeys(graph.walk_nodes(root, nodes))
    root_set = set(roots)
    use_counts = Counter(*node.args for node in nodes)
    named_arguments = {node.argument for node in nodes if isinstance(node, NamedNode)}
    # These describe each node with the earlier steps replaced by symbols.
    bodies: dict[Node, Node] = {}
    node_counts: dict[Node, int] = {}
    depths: dict[Node, int] = {}
    definitions = []
    for node in nodes:
        model_name = None
        if isinstance(node, NamedNode):
            model_name, bodies[node] = node.name, bodies[node.argument]
        else:
            SYMBOLIC_INTERPRETER.evaluate_nodes([node], bodies)
        node_counts[node] = 1 + sum(node_counts[arg] for arg in node.args)
        depths[node] = 1 + max((depths[arg] for arg in node.args), default=0)

        is_root = node in root_set
        is_too_deep = model_name is None and depths[node] > _MAX_NESTING_DEPTH
        is_pinned = is_root or is_too_deep or node in quantity_symbols
        is_large_and_shared = (
            node_counts[node] > _MAX_SHARED_NODE_COUNT
            and use_counts[node] > 1
            and node not in named_arguments
        )
        if model_name is None and not is_pinned and not is_large_and_shared:
            continue

        is_used = use_counts[node] > 0 or node is roots[-1]
        is_positive = _is_step_positive(node, bodies[node], is_used, domain)
        symbol = simplifier.create_step_symbol(is_positive and not domain.has_closed_end(node))
        name = quantity_symbols.get(node, model_name)
        definitions.append(
            _StepDefinition(symbol, bodies[node], name, is_positive, is_pinned, is_root)
        )
        bodies[node], node_counts[node], depths[node] = symbol, 1, 1

    result = bodies[roots[-1]]
    if result is not definitions[-1].symbol:  # the last root is a subexpression of another root
        symbol = simplifier.create_step_symbol(is_positive=False)
        definitions.append(
            _StepDefinition(symbol, result, None, is_positive=False, is_pinned=True, is_root=True)
        )
    return definitions


def _is_step_positive(node: Node, body: Node, is_used: bool, domain: Domain) -> bool:
    if node.is_positive:
        return True
    if isinstance(node, NamedNode):
        # A model names only its non-zero probabilities. A node that was named just to be printed,
        # such as a cell of a table, may have any sign.
        return is_used and node.name.agent != CELL_AGENT and not node.name.derivatives
    return body.symbols <= domain.symbols.keys() and domain.find_closed_sign(body) == 1


def _should_inline(definition: _StepDefinition, leaf_count: float, use_count: int) -> bool:
    name = definition.name
    duplicated_leaf_count = leaf_count * (use_count - 1)
    if leaf_count <= _MAX_TRIVIAL_LEAF_COUNT:
        return True
    if not isinstance(name, StepName):
        return duplicated_leaf_count <= _MAX_DUPLICATED_LEAF_COUNT
    is_literal = name.depth == 0
    if is_literal and leaf_count <= _MAX_LITERAL_LEAF_COUNT:
        return True
    if name.outcome is not None:  # a probability, as opposed to a normalizer
        return False
    limit = _MAX_DUPLICATED_LEAF_COUNT if is_literal else _MAX_DUPLICATED_NORMALIZER_LEAF_COUNT
    return duplicated_leaf_count <= limit


def _inline_and_merge_steps(
    definitions: list[_StepDefinition], simplifier: StepSimplifier
) -> list[_StepDefinition]:
    """Simplify each step, inline the small ones, and let equal ones share a symbol."""
    use_counts = Counter(*definition.body.symbols for definition in definitions)
    replacements: dict[str, Node] = {}
    symbols_by_body: dict[Node, Node] = {}
    retained = []
    for definition in definitions:
        symbol, body = definition.symbol, definition.body
        symbol_name = get_symbol_name(symbol)
        values = {name: replacements[name] for name in body.symbols if name in replacements}
        body = Substitution(values)(body)
        if symbol not in simplifier.abbreviations and body not in symbols_by_body:
            body = simplifier.simplify(body)
        leaf_count = simplifier.count_leaves(body)
        is_redundant = body in symbols_by_body or _should_inline(
            definition, leaf_count, use_counts[symbol_name]
        )
        merged_body = symbols_by_body.get(body, body)
        if is_redundant and not definition.is_pinned:
            replacements[symbol_name] = merged_body
            continue
        retained.append(definition._replace(body=merged_body))
        if leaf_count > _MAX_TRIVIAL_LEAF_COUNT or isinstance(definition.name, sympy.Symbol):
            symbols_by_body.setdefault(body, symbol)
    return retained


def _remove_unused_steps(definitions: list[_StepDefinition]) -> list[_StepDefinition]:
    used_names: set[str] = set()
    retained = []
    for definition in reversed(definitions):
        if definition.is_root or get_symbol_name(definition.symbol) in used_names:
            used_names |= definition.body.symbols
            retained.append(definition)
    return retained[::-1]


def _convert_to_sympy(
    definitions: list[_StepDefinition], domain: Domain, reserved_names: Collection[str]
) -> tuple[list[DerivationStep], dict[sympy.Symbol, StepName]]:
    interpreter = SympyInterpreter(dict(domain.symbols))
    converted_nodes: dict[Node, sympy.Expr] = {}
    steps, step_names = [], {}
    for definition, symbol in zip(definitions, _name_steps(definitions, domain, reserved_names)):
        expr = interpreter.evaluate_expression(definition.body, converted_nodes)
        steps.append(DerivationStep(symbol, expr))
        interpreter.symbols[get_symbol_name(definition.symbol)] = symbol
        if isinstance(definition.name, StepName):
            step_names[symbol] = definition.name
    return steps, step_names


def _name_steps(
    definitions: list[_StepDefinition], domain: Domain, reserved_names: Collection[str]
) -> list[sympy.Symbol]:
    """Return a distinct sympy symbol for each definition."""
    names = [definition.name for definition in definitions]
    used_names = {*domain.symbols, *reserved_names}
    used_names |= {name.name for name in names if isinstance(name, sympy.Symbol)}
    symbols = []
    temporary_count = 0
    for definition, name in zip(definitions, names):
        if isinstance(name, sympy.Symbol):
            symbols.append(name)
            continue
        if name is not None:
            text = _format_step_name(name)
        elif definition is definitions[-1]:
            text = "result"
        else:
            temporary_count += 1
            text = f"t_{temporary_count}"
        while text in used_names:  # two models in one quantity can have equal names
            text += "'"
        used_names.add(text)
        assumptions = {"positive": True} if definition.is_positive else {"real": True}
        symbols.append(sympy.Symbol(text, **assumptions))
    return symbols


def _format_step_name(name: StepName) -> str:
    """Return plain text such as "L_1(few | some)", or "Z_L1(some)" for a normalizer."""
    given = ", ".join(map(format_label, name.given))
    depth = format_depth(name.depth)
    if name.outcome is None:
        normalizer = f"Z_{name.agent}{depth}"
        text = f"{normalizer}({given})" if given else normalizer
    else:
        agent = name.agent if name.depth is None else f"{name.agent}_{depth}"
        outcome = ", ".join(map(format_label, name.outcome))
        text = f"{agent}({outcome} | {given})" if given else f"{agent}({outcome})"
    return "".join(f"d/d{parameter} " for parameter in name.derivatives) + text
