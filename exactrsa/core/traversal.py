"""Topological order for the directed acyclic graphs of scalars, tensors and vectors."""

from collections.abc import Callable, Container, Iterable
from operator import attrgetter

get_serial = attrgetter("serial")


def sort_topologically[Vertex](
    roots: Iterable[Vertex],
    get_inputs: Callable[[Vertex], Iterable[Vertex]],
    is_included: Callable[[Vertex], bool] | None = None,
    known: Container[Vertex] = (),
) -> list[Vertex]:
    """Return `roots` and the vertices that they reach, inputs first.

    An input that fails `is_included`, or is in `known`, is neither listed nor entered.

    Each vertex needs a `serial` number that is larger than those of its inputs. The search is
    iterative, because a graph can be deeper than Python's recursion limit.
    """
    visited = set(roots)
    stack = list(visited)
    while stack:
        for vertex in get_inputs(stack.pop()):
            if vertex in visited or vertex in known:
                continue
            if is_included is None or is_included(vertex):
                visited.add(vertex)
                stack.append(vertex)
    return sorted(visited, key=get_serial)
