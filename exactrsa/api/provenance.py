"""Decides whether two tables are levels of the same model, so that they may share a notation."""

from exactrsa.factors.conditionals import ConditionalTable
from exactrsa.factors.iteration import Iteration
from exactrsa.factors.operations import LevelOp
from exactrsa.factors.tensor_expression import TensorExpression


def is_same_model(first: ConditionalTable, second: ConditionalTable) -> bool:
    """Return whether both come from one `Model` or one iteration, or one derives from the other."""
    if first.agent.model is not None and second.agent.model is not None:
        return first.agent.model is second.agent.model
    first_sources = _collect_sources(first.expression)
    second_sources = _collect_sources(second.expression)
    if first.expression in second_sources or second.expression in first_sources:
        return True
    return any(isinstance(source, Iteration) for source in first_sources & second_sources)


def _collect_sources(root: TensorExpression) -> set[TensorExpression | Iteration]:
    sources: set[TensorExpression | Iteration] = set()
    for node in root.list_nodes():
        sources.add(node)
        if isinstance(node.operation, LevelOp):
            iteration = node.operation.iteration
            sources |= {iteration, *_collect_sources(iteration.initial_level)}
    return sources
