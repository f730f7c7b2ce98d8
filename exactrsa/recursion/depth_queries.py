"""A computation that has a symbolic depth: the tables that it reads, and its limit."""

from typing import cast

import sympy

from exactrsa.core import graph
from exactrsa.core.graph import LogNode, Node, PowerNode, QueryNode
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.factors.conditionals import TableEntryQuery
from exactrsa.factors.operations import DepthFamilyOp, LeafOp, LevelOp
from exactrsa.factors.symbolic_depth import DepthMode, DepthModeBinding
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.recursion.fixed_point_solver import LimitCycleError
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.query import Query


def _list_queries(root: Node) -> list[Query]:
    nodes = graph.walk_nodes(root)
    return [cast(Query, node.query) for node in nodes if isinstance(node, QueryNode)]


def _list_tables(computation: Computation) -> list[TensorExpression]:
    queries = _list_queries(computation.node)
    entries = [query for query in queries if isinstance(query, TableEntryQuery)]
    return list(dict.fromkeys(entry.conditional.expression for entry in entries))


def find_depth_families(computation: Computation) -> list[TensorExpression]:
    """Return the expressions with a `DepthFamilyOp` that `computation` reads."""
    nodes = [*table.list_nodes() for table in _list_tables(computation)]
    return [node for node in nodes if isinstance(node.operation, DepthFamilyOp)]


def find_depth_symbols(computation: Computation) -> set[sympy.Symbol]:
    operations = [node.operation for node in find_depth_families(computation)]
    return {cast(DepthFamilyOp, operation).family.depth.symbol for operation in operations}


def apply_depth_mode(
    computation: Computation, symbol: sympy.Symbol, mode: DepthMode
) -> Computation:
    """Return `computation` with its tables at the depth `symbol` represented by `mode`."""
    node = computation.substitute(DepthModeBinding(symbol, mode)).node
    query_domains = [query.domain for query in _list_queries(node)]
    return Computation(node, Domain.intersect([computation.domain, *query_domains]))


def occurs_only_as_depth(computation: Computation, symbol: sympy.Symbol) -> bool:
    """Return whether `symbol` is only the depth of tables whose entries are read directly."""
    if graph.make_symbol(symbol.name) in graph.walk_nodes(computation.node):
        return False
    for query in _list_queries(computation.node):
        if symbol.name not in query.domain.symbols:
            continue
        if not isinstance(query, TableEntryQuery):
            return False
        if any(_has_parameter(node, symbol) for node in query.conditional.expression.list_nodes()):
            return False
    return True


def _has_parameter(node: TensorExpression, symbol: sympy.Symbol) -> bool:
    """Return whether `symbol` occurs in a leaf's values or inside an iteration's definition."""
    match node.operation:
        case LevelOp(iteration):
            return symbol.name in iteration.step.domain.symbols
        case LeafOp():
            return symbol.name in node.domain.symbols
    return False


def take_depth_limit(computation: Computation, symbol: sympy.Symbol) -> Computation | None:
    """Return the limit as the depth `symbol` grows, by taking each table's limit; or None."""
    if symbol not in find_depth_symbols(computation):
        return None
    if not occurs_only_as_depth(computation, symbol):
        return None
    for table in _list_tables(computation):
        if symbol.name in table.domain.symbols and not isinstance(table.operation, DepthFamilyOp):
            return None  # other operations on factors need not be continuous
    limit = apply_depth_mode(computation, symbol, DepthMode.LIMIT).node
    domain = computation.domain.drop_parameter(symbol.name)
    if not all(_is_continuous(node, domain) for node in graph.walk_nodes(limit)):
        raise UndecidedError(
            f"As {symbol} grows, this depends on how fast a divisor or a logarithm's argument "
            "tends to 0.",
            "Evaluate it at a large depth, or take the limits of its parts.",
        )
    return Computation(limit, domain)


def _is_continuous(node: Node, domain: Domain) -> bool:
    """Return whether the operation of `node` is continuous at the values of its arguments."""
    try:
        match node:
            case QueryNode(query):
                cast(Query, query).find_constant()  # raises if the entry is undefined
            case PowerNode(_, exponent) if exponent.is_integer and exponent.is_positive:
                pass
            case PowerNode(argument, _) | LogNode(argument):
                return Computation(argument, domain).require_sign() != 0
    except LimitCycleError:
        raise
    except UndefinedError:
        return False
    return True
