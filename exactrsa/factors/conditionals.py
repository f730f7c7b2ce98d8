"""A factor laid out in rows and columns, and the lazy value of one of its entries."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import product
from math import prod

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core import graph
from exactrsa.core.budget import EXACT_WORK_LIMIT, attempt_within
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import ONE, ZERO, ConstantNode, Node
from exactrsa.core.labels import AxisLabels, Label, LabelFilter, LabelTuple, format_label_list
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.factors.compiler import compile_expression
from exactrsa.factors.guards import Guards, add_premises, quantify_guards
from exactrsa.factors.lazy_axes import LazyAxis, restrict_lazy_axis
from exactrsa.factors.normalization import NO_MASS_TEMPLATE
from exactrsa.factors.sensitivity import find_sensitive_symbols
from exactrsa.factors.sparse_tensor import (
    SparseTensor,
    TensorProduct,
    combine_factors,
    compute_support,
    expand_product,
)
from exactrsa.factors.sparsity import SparsityPattern, charge_entry_scan, make_selector
from exactrsa.factors.tensor_expression import (
    SUBSTITUTION_CACHE_SIZE,
    TensorExpression,
    UntraceableStep,
)
from exactrsa.factors.tensor_operations import FactoredTensor, TensorTerm, sum_tensor
from exactrsa.factors.vector_sums import SumIndices, sum_products
from exactrsa.factors.vectors import LazyVector, make_constant_vector, map_entries
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.extended_reals import make_infinite_error
from exactrsa.solver.queries.query import Query, QueryExpander

_ROW_SCALE_CACHE_SIZE = 4096  # rows, so that reading a table by columns sums each row once
_RESTRICTION_CACHE_SIZE = 64  # selections of rows of a lazy axis, each with its compiled tables

type _Entry = LazyVector | Node  # a vector of one element, or ZERO or ONE


class AgentMetadata:
    """What a model knows about one of its tables, beyond the values."""

    @property
    def model(self) -> object | None:
        """An object that all the tables of one model share."""
        return None

    @property
    def extra_given_axes(self) -> AxisLabels:
        """Any further variables that can be given."""
        return {}

    @property
    def substituted_parameters(self) -> Sequence[str]:
        """The parameters that were given values."""
        return ()

    def build_joint(self) -> TensorExpression | None:
        """Return the table with each row weighted by its probability for the listener."""
        return None

    def list_label_combinations(self, names: Sequence[str]) -> list[LabelTuple] | None:
        """Return the labels that some variables can take together, or None for all."""
        return None

    def explain_undefined_row(self, given: LabelFilter) -> str | None:
        return None


NO_AGENT = AgentMetadata()


@dataclass(eq=False)
class ConditionalTable:
    """`given` are the variables of the rows, and `outcome` those of the columns.

    `bindings` are the substitutions that were made since `agent` built the expression.
    """

    expression: TensorExpression
    outcome: tuple[str, ...]
    given: tuple[str, ...]
    is_normalised: bool
    agent: AgentMetadata = NO_AGENT
    bindings: tuple[Binding, ...] = ()

    # Most tables are intermediate results, so the caches are created on first use.

    @cached_property
    def _substitutions(self) -> LRUCache:
        return LRUCache(SUBSTITUTION_CACHE_SIZE)

    @cached_property
    def _restrictions(self) -> LRUCache:
        return LRUCache(_RESTRICTION_CACHE_SIZE)

    @cached_property
    def _row_scales(self) -> LRUCache:
        return LRUCache(_ROW_SCALE_CACHE_SIZE)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:  # without the cached properties
        return ConditionalTable, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def domain(self) -> Domain:
        """The range of the parameters. Some weights that must be positive appear on compiling."""
        domain = self.expression.domain
        if not domain.symbols:
            return domain
        without_rows = self.restrict_rows(dict.fromkeys(self.given, ()))
        if without_rows is not self:
            return without_rows.domain
        with attempt_within(EXACT_WORK_LIMIT, UndecidedError), suppress(UntraceableStep):
            return domain.assume_positive(compile_expression(self.expression).assumptions)
        return domain

    @cached_property
    def axes(self) -> AxisLabels:
        """The labels of each variable that can be given."""
        axes = {name: self.expression.axes[name] for name in (*self.given, *self.outcome)}
        return axes | self.agent.extra_given_axes

    @cached_property
    def sensitive_symbols(self) -> frozenset[str]:
        """The parameters at whose closed ends an entry may jump, or become 0 or undefined."""
        return find_sensitive_symbols(self.expression)

    @cached_property
    def joint_sensitive_symbols(self) -> frozenset[str]:
        """The same as `sensitive_symbols`, for an entry that weights several rows."""
        return find_sensitive_symbols(self._joint)

    @cached_property
    def _joint(self) -> TensorExpression:
        joint = self.agent.build_joint()
        if joint is None:
            raise ModelError(
                "This table has no probabilities for its rows, so give it exactly one "
                f"{' and one '.join(self.given)}.",
                "Or multiply it by a prior on them, and normalise the product.",
            )
        for binding in self.bindings:
            joint = joint.substitute(binding)
        for name in self.given:
            if isinstance(joint.axes[name], LazyAxis) and isinstance(self.axes[name], dict):
                joint = restrict_lazy_axis(joint, name, self.axes[name]) or joint
        return joint

    def restrict_rows(self, selection: LabelFilter) -> ConditionalTable:
        """Return the table with only the selected rows, if that avoids enumerating a lazy axis."""
        for name in self.given:
            if name in selection and isinstance(self.expression.axes[name], LazyAxis):
                labels = selection[name]
                restricted = self._restrictions.get_or_compute(
                    (name, *labels), partial(self._restrict_axis, name, labels)
                )
                if restricted is not None:
                    return restricted
        return self

    def _restrict_axis(self, name: str, labels: Collection[Label]) -> ConditionalTable | None:
        expression = restrict_lazy_axis(self.expression, name, labels)
        return None if expression is None else replace(self, expression=expression)

    def list_label_combinations(self, names: Sequence[str]) -> list[LabelTuple]:
        combinations = self.agent.list_label_combinations(names) if len(names) > 1 else None
        if combinations is not None:
            return combinations
        charge_entry_scan(prod(len(self.axes[name]) for name in names), 2)
        return list(product(*map(self.axes.__getitem__, names)))

    def substitute(self, binding: Binding) -> ConditionalTable:
        if binding.active_symbols.isdisjoint(self.expression.domain.symbols):
            return self

        def build_table() -> ConditionalTable:
            expression = self.expression.substitute(binding)
            return replace(self, expression=expression, bindings=(*self.bindings, binding))

        return self._substitutions.get_or_compute(binding.key, build_table)

    def _compile(self, expression: TensorExpression, named_steps: bool = False) -> FactoredTensor:
        tensor, assumptions = compile_expression(expression, named_steps)
        if named_steps or not assumptions or set(assumptions).issubset(self.domain.requirements):
            return tensor
        raise UndecidedError(
            "The range in which these weights are positive could not be found.",
            ErrorHint.SUBSTITUTE,
        )

    def reads_one_row(self, outcome: LabelFilter, given: LabelFilter) -> bool:
        """Return whether an entry reads a single row, and so needs no weights for the rows."""
        if not given.keys() <= self.expression.axes.keys():
            return False
        selection = given if self.is_normalised else {**given, **outcome}
        return all(len(selection.get(name, self.axes[name])) == 1 for name in self.given)

    def build_entry(self, outcome: LabelFilter, given: LabelFilter, named_steps: bool) -> _Entry:
        """Return P(outcome | given), or if the table is not normalised, a sum of its values."""
        restricted = self.restrict_rows(given)
        if restricted is not self:
            return restricted.build_entry(outcome, given, named_steps)
        selection = given if self.is_normalised else {**given, **outcome}
        candidates = {name: self.axes[name] for name in self.given} | dict(selection)
        fixed_labels = {
            name: next(iter(labels)) for name, labels in candidates.items() if len(labels) == 1
        }
        is_one_row = self.reads_one_row(outcome, given)
        tensor = self._compile(self.expression if is_one_row else self._joint, named_steps)
        if tensor.guards:
            self._require_finite(tensor, selection, fixed_labels if is_one_row else None)

        factors = tensor.to_product()
        outcome_axes = {name: self.axes[name] for name in self.outcome}
        pattern = compute_support(factors).broadcast_to(outcome_axes)
        rows = {name: labels for name, labels in given.items() if name not in self.outcome}
        condition = _filter_indices(pattern, _find_indices(pattern, rows), given, self.outcome)
        event = _filter_indices(pattern, condition, outcome, self.outcome)
        if not self.is_normalised:
            return _sum_entries(factors, pattern, event) if event else ZERO

        is_full_row = is_one_row and len(rows) == len(given)
        if not condition and not is_full_row:
            raise self._make_undefined_error(
                f"The condition {format_label_selection(given)} has probability 0, so nothing has "
                "a probability given it. Choose a condition that can occur."
            )
        if not event:
            return ZERO
        if len(event) == len(condition):
            return ONE
        if named_steps and is_full_row:
            return _sum_entries(factors, pattern, event)
        # A factor that is constant on the condition cancels, so other rows are never summed.
        factors = tuple(
            factor for factor in factors if not factor.pattern.variables <= fixed_labels.keys()
        )
        key = named_steps, *((name, *labels) for name, labels in given.items())
        scale = self._row_scales.get_or_compute(
            key, lambda: map_entries("inverse", _sum_entries(factors, pattern, condition))
        )
        return map_entries("mul", _sum_entries(factors, pattern, event), scale)

    def _require_finite(
        self, tensor: FactoredTensor, selection: LabelFilter, coordinate: dict[str, Label] | None
    ) -> None:
        """Raise unless the selected entries are finite. `coordinate` is given for a single row."""

        def find_failures(guards: Guards) -> Guards:
            if coordinate is not None:
                return tuple(guard for guard in guards if not guard.holds_at(coordinate))
            selected = [
                self._make_pattern([name], [(label,) for label in labels])
                for name, labels in selection.items()
            ]
            return quantify_guards(tuple(add_premises(guards, [selected])), self.axes)

        neg_inf, pos_inf = map(find_failures, (tensor.neg_inf_guards, tensor.pos_inf_guards))
        if neg_inf and pos_inf:
            failure = next((guard for guard in neg_inf if guard in pos_inf), neg_inf[0]).failure
            cause = None
            if failure.template is NO_MASS_TEMPLATE:
                cause = self.agent.explain_undefined_row(selection)
            subject = f"The entry for {format_label_selection(selection)}" if selection else "This"
            raise self._make_undefined_error(cause or f"{subject} has no value: {failure}.")
        if neg_inf:
            raise make_infinite_error(-1, str(neg_inf[0].failure))
        if pos_inf:
            raise make_infinite_error(1, str(pos_inf[0].failure))

    def _make_undefined_error(self, cause: str) -> UndefinedError:
        substituted = [*binding.values for binding in self.bindings]
        names = dict.fromkeys([*self.agent.substituted_parameters, *substituted])
        if not names:
            return UndefinedError(cause)
        return UndefinedError(
            f"{cause} That may be due to the value given to {' or '.join(names)}.", ErrorHint.LIMIT
        )

    def _make_pattern(
        self, names: Sequence[str], coordinates: Sequence[LabelTuple]
    ) -> SparsityPattern:
        axes = {name: self.axes[name] for name in names}
        return SparsityPattern.from_coordinates(axes, coordinates)

    def extract_block(
        self, variables: Sequence[str], rows: Sequence[LabelTuple], columns: Sequence[LabelTuple]
    ) -> tuple[SparsityPattern, SparsityPattern, FactoredTensor]:
        """Return the patterns of `rows` and `columns`, and the entries that lie in both.

        `columns` has labels for `variables`. The other outcome variables are summed over.
        """
        row_labels = dict(zip(self.given, map(dict.fromkeys, zip(*rows))))
        restricted = self.restrict_rows(row_labels)
        if restricted is not self:
            return restricted.extract_block(variables, rows, columns)
        row_pattern = self._make_pattern(self.given, rows)
        column_pattern = self._make_pattern(variables, columns)
        summed_axes = {name: self.axes[name] for name in self.outcome if name not in variables}
        marginal = sum_tensor(self._compile(self.expression), summed_axes)
        masks = SparseTensor(row_pattern), SparseTensor(column_pattern)
        block = expand_product(combine_factors(marginal.to_product(), masks))
        pattern = block.pattern.broadcast_to(row_pattern.axes | column_pattern.axes)
        term = TensorTerm((SparseTensor(pattern, block.gather_values(pattern)),))
        return row_pattern, column_pattern, marginal._replace(terms=(term,))


def format_label_selection(selection: LabelFilter) -> str:
    return ", ".join(f"{name} = {format_label_list(labels)}" for name, labels in selection.items())


def _find_indices(pattern: SparsityPattern, selection: LabelFilter) -> Sequence[int]:
    """Return the indices of the entries that match `selection`, without scanning the others."""
    names = [name for name in selection if name in pattern.variables]
    charge_entry_scan(prod(len(selection[name]) for name in names), 4)
    coordinates = product(*map(selection.__getitem__, names))
    return [*pattern.find_matching_indices(dict(zip(names, labels))) for labels in coordinates]


def _filter_indices(
    pattern: SparsityPattern, indices: Sequence[int], selection: LabelFilter, names: Sequence[str]
) -> Sequence[int]:
    """Return those of `indices` whose entries match `selection` in the variables `names`."""
    for name in names:
        if name in selection:
            charge_entry_scan(len(indices))
            column, labels = pattern.columns[name], selection[name]
            indices = [index for index in indices if column[index] in labels]
    return indices


def _sum_entries(
    factors: TensorProduct, pattern: SparsityPattern, indices: Sequence[int]
) -> LazyVector:
    """Return the sum of the product of `factors` at these `indices` of `pattern`."""
    valued = [factor for factor in factors if factor.vector]
    if not valued:
        return make_constant_vector([graph.make_constant(len(indices))])
    select = make_selector(indices)
    factor_indices = [select(pattern.find_indices_in(factor.pattern)) for factor in valued]
    terms = SumIndices(factor_indices, [len(indices)])
    return sum_products([factor.values for factor in valued], terms)


class TableEntryQuery(Query):
    """The lazy value of `conditional.build_entry(outcome, given, ...)`."""

    def __init__(
        self, conditional: ConditionalTable, outcome: LabelFilter, given: LabelFilter
    ) -> None:
        self.conditional, self.outcome, self.given = conditional, outcome, given
        self.domain, self.depth = conditional.domain, max(conditional.expression.depth, 0)
        self.is_probability = conditional.expression.positivity_conditions == ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:  # compiled entries hold closures
        return TableEntryQuery, (self.conditional, self.outcome, self.given)

    @cached_property
    def _entry(self) -> _Entry:
        return self.conditional.build_entry(self.outcome, self.given, named_steps=False)

    @cached_property
    def _named_entry(self) -> _Entry:
        return self.conditional.build_entry(self.outcome, self.given, named_steps=True)

    def find_sensitive_symbols(self) -> frozenset[str]:
        if self.conditional.reads_one_row(self.outcome, self.given):
            return self.conditional.sensitive_symbols
        return self.conditional.joint_sensitive_symbols

    def find_constant(self) -> Node | None:
        return self._entry if isinstance(self._entry, Node) else None

    def evaluate[T](self, interpreter: Interpreter[T]) -> T:
        return _evaluate_entry(self._entry, interpreter)

    def build_graph(self, expansion: QueryExpander) -> Node:
        entry = self._named_entry if expansion.named_steps else self._entry
        return _evaluate_entry(entry, SYMBOLIC_INTERPRETER)

    def substitute(self, binding: Binding) -> Query:
        return TableEntryQuery(self.conditional.substitute(binding), self.outcome, self.given)


def _evaluate_entry[T](entry: _Entry, interpreter: Interpreter[T]) -> T:
    if isinstance(entry, LazyVector):
        return entry.evaluate_entries(interpreter)[0]
    assert isinstance(entry, ConstantNode)
    return interpreter.from_rational(entry.value)
