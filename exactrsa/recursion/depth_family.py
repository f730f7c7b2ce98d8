"""One table for every depth. Substituting an integer for the depth gives that level's table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import sympy

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER, substitute_symbols
from exactrsa.core import graph
from exactrsa.core.parameters import get_declared_range
from exactrsa.errors import ErrorHint, UndecidedError, UndefinedError
from exactrsa.factors.compiler import CompiledTensor, compile_expression
from exactrsa.factors.operations import DepthFamilyOp
from exactrsa.factors.sparse_tensor import expand_product
from exactrsa.factors.symbolic_depth import (
    DepthMode,
    DepthModeBinding,
    RecursionDepth,
    SymbolicDepth,
    parse_depth,
)
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.factors.tensor_operations import FactoredTensor
from exactrsa.recursion.unbounded_iteration import list_symbolic_levels
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain


@dataclass(frozen=True)
class DepthFamily:
    """`build_table` gives the table at any depth from `min_depth` up, before `bindings`.

    The generic member is the one at the symbolic `depth`.
    """

    build_table: Callable[[RecursionDepth], TensorExpression]
    depth: SymbolicDepth
    min_depth: int
    bindings: tuple[Binding, ...] = ()

    def _build_member(self, depth: RecursionDepth) -> TensorExpression:
        expression = self.build_table(depth)
        for binding in self.bindings:
            expression = expression.substitute(binding)
        return expression

    def build_expression(self) -> TensorExpression:
        generic = self._build_member(self.depth)
        return TensorExpression(DepthFamilyOp(self), (generic,), generic.axes)

    @property
    def min_symbol_value(self) -> int:
        symbol, least_value = self.depth.symbol, self.min_depth - self.depth.offset
        if get_declared_range(symbol)[0]:  # the declaration allows negative values
            return least_value
        return max(least_value, 1 if symbol.is_positive else 0)

    def restrict_domain(self, domain: Domain) -> Domain:
        """Require `depth ≥ min_depth`. An integer's range includes the zero of a requirement."""
        return domain.assume_positive([(self.depth - self.min_depth).node])

    def substitute(self, binding: Binding) -> TensorExpression:
        name = self.depth.symbol.name
        if isinstance(binding, DepthModeBinding) and name in binding.values:
            if binding.mode is DepthMode.LIMIT:
                return self._build_member(inf)
            return replace(self, depth=replace(self.depth, mode=binding.mode)).build_expression()
        # The depth's symbol stays in the binding, since it can be a parameter of the model too.
        family = replace(self, bindings=(*self.bindings, Binding(binding.values, binding.symbols)))
        if name not in binding.values:
            return family.build_expression()
        value = Domain(binding.symbols).to_sympy(binding(self.depth.node))
        depth = parse_depth(value, self.min_depth, "A depth")
        if isinstance(depth, SymbolicDepth):
            return replace(family, depth=depth).build_expression()
        return family._build_member(depth)

    def find_onset(self, generic: TensorExpression) -> int:
        """Return the least value of the symbol from which the `generic` member is proved valid."""
        onsets = [iteration.find_onset(count) for iteration, count in list_symbolic_levels(generic)]
        return max([self.min_symbol_value, *onsets])

    def verify_early_depths(self, generic: TensorExpression, compiled: CompiledTensor) -> None:
        """Raise unless the `compiled` formula of `generic` also holds before its onset."""
        if self.depth.mode is not DepthMode.FORMULA:
            return
        onset = self.find_onset(generic)
        for value in range(self.min_symbol_value, onset):
            if not self._is_formula_valid_at(compiled.tensor, generic.domain, value):
                raise self._make_onset_error(value, onset)

    def _is_formula_valid_at(self, formula: FactoredTensor, domain: Domain, value: int) -> bool:
        member = compile_expression(self._build_member(value + self.depth.offset)).tensor
        expected, actual = expand_product(member.to_product()), expand_product(formula.to_product())
        # A tensor omits each variable along which it is constant.
        pattern = expected.pattern.broadcast_to(actual.pattern.axes)
        if not pattern.has_same_coordinates(actual.pattern.broadcast_to(pattern.axes)):
            return False
        if not member.has_same_infinities(formula):
            return False
        actual_entries = actual.gather_values(pattern).evaluate_entries(SYMBOLIC_INTERPRETER)
        expected_entries = expected.gather_values(pattern).evaluate_entries(SYMBOLIC_INTERPRETER)
        point = {self.depth.symbol.name: graph.make_constant(value)}
        try:
            return all(
                domain.find_rational(substitute_symbols(entry, point) - expected_entry) == 0
                for entry, expected_entry in zip(actual_entries, expected_entries)
            )
        except UndefinedError:  # the formula has a pole there
            return False

    def _make_onset_error(self, value: int, onset: int) -> UndecidedError:
        # An integer symbol's range starts at the least depth whatever is added to it, so the hint
        # needs a positive symbol, which starts at 1.
        name, first_depth = self.depth.symbol.name, onset + self.depth.offset
        return UndecidedError(
            f"The formula in the depth is proved from depth {first_depth} on, and does not cover "
            f"{name} = {value}.",
            f"Declare {name} = sympy.Symbol({name!r}, integer=True, positive=True), and ask for "
            f"the depth {sympy.Symbol(name) + first_depth - 1}.",
            ErrorHint.RECURRENCE,
        )
