"""The state behind a `Factor` or a `Table`: a conditional table, and how it is viewed."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from exactrsa.api.operators import BinaryOperator
from exactrsa.api.quantity import limit_substitution_work
from exactrsa.api.tensor_arithmetic import apply_binary_operator, make_leaf_expression
from exactrsa.core.budget import EXACT_WORK_LIMIT, limit_public_call
from exactrsa.core.labels import AxisLabels, Label, LabelFilter, LabelTuple
from exactrsa.errors import ErrorHint
from exactrsa.factors.conditionals import ConditionalTable, TableEntryQuery
from exactrsa.factors.leaves import TensorLeaf
from exactrsa.factors.operations import DepthFamilyOp, SumOp
from exactrsa.factors.sparsity import SparsityPattern
from exactrsa.factors.symbolic_depth import DepthMode, DepthModeBinding
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.printing.table_data import UNNORMALIZED_FACTOR_LETTER, TableHeading
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.operators import LimitQuery


@dataclass(eq=False)
class TableView:
    """`conditional` after the calls that do not change its expression. It is never mutated."""

    conditional: ConditionalTable
    outcome_variables: tuple[str, ...]  # from marginal(); the other outcome variables are summed
    deferred_limits: tuple[Approach | Binding, ...] = ()  # from limit(), and each later subs()
    digits: int | None = None  # from evalf()
    selected_rows: tuple[LabelTuple, ...] | None = None  # from given()

    @property
    def given_variables(self) -> tuple[str, ...]:
        return self.conditional.given

    @property
    def axes(self) -> AxisLabels:
        """The labels of each given variable, and then of each outcome variable."""
        axes = self.conditional.expression.axes
        return {name: axes[name] for name in (*self.given_variables, *self.outcome_variables)}

    @cached_property
    def domain(self) -> Domain:
        domain = self.conditional.domain
        for step in self.deferred_limits:
            if isinstance(step, Binding):
                domain = domain.substitute(step)
            else:
                domain = step.get_remaining_domain(domain)
        return domain

    @cached_property
    def expression(self) -> TensorExpression:
        """The visible values, after any marginal, row selection or limit."""
        expression = self.conditional.expression
        if self.deferred_limits:
            expression = self._tabulate_entries()
        elif self.outcome_variables != self.conditional.outcome:
            axes = self.axes
            summed_variables = tuple(name for name in expression.axes if name not in axes)
            expression = TensorExpression(SumOp(summed_variables), (expression,), axes)
        if self.selected_rows is None:
            return expression
        # Division by a 0/1 mask makes the other rows undefined.
        row_axes = {name: expression.axes[name] for name in self.given_variables}
        pattern = SparsityPattern.from_coordinates(row_axes, self.selected_rows)
        mask = make_leaf_expression(TensorLeaf(pattern, None, expression.domain))
        return apply_binary_operator(BinaryOperator.DIVIDE, expression, mask)

    def _tabulate_entries(self) -> TensorExpression:
        """Return a leaf that holds a lazy query for each cell."""
        columns = self.list_column_labels()
        cells = [(row, column) for row in self.list_row_labels() for column in columns]
        with limit_substitution_work():
            nodes = [self.build_cell_entry(row, column).node for row, column in cells]
            coordinates = [row + column for row, column in cells]
            pattern = SparsityPattern.from_coordinates(self.axes, coordinates)
            return make_leaf_expression(TensorLeaf(pattern, nodes, self.domain))

    @property
    def heading(self) -> TableHeading:
        approaches: list[Approach] = []
        for step in self.deferred_limits:
            if isinstance(step, Binding):
                approaches = [approach.substitute(step) for approach in approaches]
            else:
                approaches.append(step)
        if self.conditional.is_normalised:
            letter, depth = self.conditional.expression.agent_and_depth
        else:
            letter, depth = UNNORMALIZED_FACTOR_LETTER, None
        limits = tuple((approach.symbol, approach.target_expr) for approach in approaches)
        return TableHeading(letter, depth, self.outcome_variables, self.given_variables, limits)

    def list_row_labels(self) -> list[LabelTuple]:
        if self.selected_rows is not None:
            return list(self.selected_rows)
        with limit_public_call(EXACT_WORK_LIMIT, "The table", ErrorHint.ONE_ENTRY):
            return self.conditional.list_label_combinations(self.given_variables)

    def list_column_labels(self) -> list[LabelTuple]:
        with limit_public_call(EXACT_WORK_LIMIT, "The table", ErrorHint.ONE_ENTRY):
            return self.conditional.list_label_combinations(self.outcome_variables)

    def build_entry(self, outcome: LabelFilter, given: LabelFilter) -> Computation:
        entry = Computation.from_query(TableEntryQuery(self.conditional, outcome, given))
        for step in self.deferred_limits:
            if isinstance(step, Binding):
                entry = entry.substitute(step)
            else:
                entry = Computation.from_query(LimitQuery(entry, step.name, step))
        return entry

    def build_cell_entry(self, row: LabelTuple, column: LabelTuple) -> Computation:
        outcome = {name: (label,) for name, label in zip(self.outcome_variables, column)}
        given = {name: (label,) for name, label in zip(self.given_variables, row)}
        return self.build_entry(outcome, given)

    def substitute(self, values: object, value: object) -> TableView:
        """Return the view after `subs(values, value)`."""
        if not self.deferred_limits:
            binding = self.conditional.expression.domain.read_binding(values, value)
            return replace(self, conditional=self.conditional.substitute(binding))
        binding = self.domain.read_binding(values, value)
        self.domain.substitute(binding)  # raises if a value is out of range
        return replace(self, deferred_limits=(*self.deferred_limits, binding))

    def take_limit(self, approach: Approach) -> TableView:
        operation = self.conditional.expression.operation
        is_depth_limit = (
            isinstance(operation, DepthFamilyOp)
            and approach.symbol == operation.family.depth.symbol
            and approach.target == inf
        )
        if is_depth_limit and not self.deferred_limits:  # one fixed point gives every entry
            binding = DepthModeBinding(approach.symbol, DepthMode.LIMIT)
            return replace(self, conditional=self.conditional.substitute(binding))
        return replace(self, deferred_limits=(*self.deferred_limits, approach))


def make_dict_key(labels: LabelTuple) -> Label:
    """Return the key of a row or a column in `to_dict`: one label, or a tuple of several."""
    return labels[0] if len(labels) == 1 else labels
