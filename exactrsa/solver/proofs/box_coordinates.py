"""A change of variables under which constraints such as n1 < n2 or p + q < 1 become a box."""

from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.arithmetic.intervals import to_fmpq
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.parameters import positive, rate
from exactrsa.errors import ModelError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.domain import Domain


def transform_to_box(domain: Domain) -> tuple[Domain, Binding]:
    """Return a domain with fewer constraints, and a substitution that maps it onto `domain`.

    Each new variable takes over the name of the parameter that it replaces.
    """
    change = EMPTY_BINDING
    for _ in range(len(domain.constraints)):
        candidates = (
            _eliminate_constraint(domain, constraint, name)
            for constraint in domain.constraints
            for name in sorted(constraint.symbols, reverse=True)
        )
        elimination = next(filter(None, candidates), None)
        if elimination is None:
            break
        domain, binding = elimination
        change = change.compose(binding)
    return domain, change


def _eliminate_constraint(
    domain: Domain, constraint: Node, name: str
) -> tuple[Domain, Binding] | None:
    """Let the variable `name` run from the bound that `constraint` gives it to its other end."""
    linear_root = find_linear_root(domain.field, constraint, name)
    if linear_root is None:
        return None
    bound, side = linear_root
    low, high = domain.box[name]
    replaced_end, far_end = (low, high) if side > 0 else (high, low)
    direction, variable = graph.make_constant(side), graph.make_symbol(name)
    if not isinstance(replaced_end, float):
        tightening = direction * (bound - graph.make_constant(to_fmpq(replaced_end)))
        if domain.find_sign(tightening) not in (0, 1):  # the bound is not always the tighter one
            return None
    requirements = []
    if isinstance(far_end, float):
        symbol, value = positive(name), bound + direction * variable
    else:
        span = graph.make_constant(to_fmpq(far_end)) - bound
        symbol, value = rate(name), bound + span * variable
        requirements.append(direction * span)
        if domain.find_sign(direction * span) in (0, -1):
            raise ModelError(
                f"The range of {name} is empty. Give it as (low, high), within its own range."
            )
    binding = Binding({name: value}, domain.symbols | {name: symbol})
    requirements += [*domain.list_box_edges(other) for other in domain.symbols if other != name]
    requirements += [binding(other) for other in domain.constraints if other is not constraint]
    transformed = Domain(binding.symbols, requirements)
    try:
        transformed.box  # noqa: B018  (raises if the box is empty)
    except ModelError:
        return None
    return transformed, binding
