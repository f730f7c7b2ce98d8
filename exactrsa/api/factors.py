"""`Factor`, and `Table`, which is a factor that is normalized."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

import sympy

from exactrsa.api.argument_types import (
    LatexName,
    LatexSymbols,
    ParameterLike,
    ScalarLike,
    Substitutions,
)
from exactrsa.api.batch_evaluation import build_table_data, compute_table_values
from exactrsa.api.cell_evaluation import PREVIEW_WORK_LIMIT
from exactrsa.api.claim import Claim
from exactrsa.api.label_selection import read_event, read_variables, select_rows
from exactrsa.api.latex_fallback import build_table_spec
from exactrsa.api.operators import ArithmeticMixin, BinaryOperator
from exactrsa.api.quantity import (
    Quantity,
    convert_to_computation,
    find_table_entry,
    limit_substitution_work,
)
from exactrsa.api.table_view import TableView, make_dict_key
from exactrsa.api.tensor_arithmetic import (
    apply_binary_operator,
    make_leaf_expression,
    make_scalar_expression,
)
from exactrsa.arithmetic.rounding import digits_to_bits
from exactrsa.core.budget import EXACT_WORK_LIMIT
from exactrsa.core.graph import ZERO
from exactrsa.core.labels import (
    AxisLabels,
    Label,
    LabelTuple,
    format_value,
    freeze_label,
    read_unique_labels,
    require_known_label,
)
from exactrsa.core.number_reader import try_read_number
from exactrsa.errors import ModelError
from exactrsa.factors.conditionals import ConditionalTable
from exactrsa.factors.leaves import TensorLeaf
from exactrsa.factors.operations import (
    ArgmaxOp,
    ExpOp,
    LogOp,
    NameOp,
    NormalizeOp,
    RenameOp,
    RequireMassOp,
    SelectOp,
    SumOp,
    TensorName,
    TensorOperation,
)
from exactrsa.factors.sparsity import SCALAR_PATTERN
from exactrsa.factors.tensor_expression import TensorExpression, merge_axes
from exactrsa.printing.factor_equations import format_equations_latex
from exactrsa.printing.html_output import format_table_html
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM
from exactrsa.printing.latex_escape import Raw
from exactrsa.printing.latex_tables import check_table_size, format_table_latex
from exactrsa.printing.notation import Notation
from exactrsa.printing.number_format import make_fixed_point_spec
from exactrsa.printing.plain_text import format_table_text
from exactrsa.printing.table_data import UNNORMALIZED_FACTOR_LETTER, MissingValue
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.queries.input_reader import is_infinite

_MAX_PRINT_SHAPE = (200, 40)  # rows and columns, for print()
_MAX_PREVIEW_SHAPE = (30, 12)  # about one screen, for repr() and notebooks
_GUARD_DIGITS = 12  # so that few cells need a second query to be rounded to `decimals`

type FactorLike = Factor | ScalarLike
type LabelSelection = Hashable | Collection[Hashable] | Mapping[str, object]


@dataclass(eq=False, repr=False)
class Factor(ArithmeticMixin[FactorLike, "Factor"]):
    """One exact value for each assignment of some named variables. Made by `factor`.

    Operations match variables by name. Nothing is computed until a value is read.
    """

    _view: TableView

    @property
    def parameters(self) -> dict[str, sympy.Symbol]:
        """The free parameters, by name."""
        if self._view.deferred_limits:
            return dict(self._view.domain.symbols)
        return dict(self._view.conditional.expression.domain.symbols)  # this compiles nothing

    @property
    def variables(self) -> AxisLabels:
        """The labels of each variable."""
        return self._view.axes

    # Operators.

    def _apply_operator(self, operator: BinaryOperator, left: object, right: object) -> Factor:
        operands = []
        for value in (left, right):
            operand = convert_to_expression(value)
            if operand is None:
                _reject_unlabelled_data(value)
                return NotImplemented
            operands.append(operand)
        return make_factor(apply_binary_operator(operator, *operands))

    def __neg__(self) -> Factor:
        return self * -1

    def __bool__(self) -> NoReturn:
        raise TypeError("A factor is neither true nor false. Compare its entries, from .at().")

    def __eq__(self, other: object) -> bool:
        """Refuse to compare values, since False could be mistaken for an answer or a mask."""
        if other is self or convert_to_expression(other) is None:
            return NotImplemented
        return self < other

    def __lt__(self, other: object) -> NoReturn:
        raise TypeError(
            "Factors are not compared as a whole. Compare entries, from .at() or .p(), or the "
            "results of .to_dict()."
        )

    __le__ = __gt__ = __ge__ = __lt__
    __hash__ = object.__hash__

    # Operations.

    def log(self) -> Factor:
        """Return the natural logarithm of each entry. That of 0 is −∞."""
        return apply_operation(self, LogOp())

    def exp(self) -> Factor:
        """Return the exponential of each entry. That of −∞ is 0."""
        return apply_operation(self, ExpOp())

    def sum(self, *variables: str) -> FactorOrQuantity:
        """Return the sum over `variables`: a factor, or a quantity if no variable is left.

        Examples
        --------
        >>> from exactrsa import factor
        >>> truth = factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning")
        >>> truth.sum("meaning").to_dict()
        {'some': 2, 'all': 1}
        """
        if not variables and self._view.expression.axes:  # NumPy's sum() would give the total
            raise ModelError(
                "Name the variables to sum over, as in .sum('meaning'). For the total, write "
                "f.sum(*f.variables)."
            )
        return sum_over(self, variables)

    def at(self, /, **labels: object) -> FactorOrQuantity:
        """Return the slice at `variable=label`: a factor, or a quantity if no variable is left."""
        return cast(FactorOrQuantity, _select_labels(self, labels))

    def p(self, outcome: LabelSelection, *, given: LabelSelection = None) -> Quantity:
        """Raise ModelError, because only a table has probabilities."""
        raise ModelError(
            "This factor is not a table, so .p() cannot tell which variables are given. Make it "
            "one, as with .normalize('meaning'), or read an entry with .at()."
        )

    def rename(self, /, **names: str) -> Self:
        """Return the same values, with each variable `old="new"` under its new name."""
        view, operand = self._view, self._view.expression
        read_variables(tuple(names), operand.axes, "rename()")
        for old_name, new_name in names.items():
            if not isinstance(new_name, str):
                raise ModelError(
                    f"In rename(), the new name of {old_name!r} must be a string, not "
                    f"{format_value(new_name)}."
                )

        def rename_all(variables: Iterable[str]) -> tuple[str, ...]:
            return tuple(names.get(name, name) for name in variables)

        new_names = read_unique_labels(list(rename_all(operand.axes)), "the new names")
        axes = dict(zip(new_names, operand.axes.values()))
        expression = TensorExpression(RenameOp(tuple(names.items())), (operand,), axes)
        outcome, given = rename_all(view.outcome_variables), rename_all(view.given_variables)
        return _wrap_expression(type(self), expression, outcome, given)

    def named(self, name: LatexName | TensorName) -> Self:
        """Return the same values, which equations call `name`. It can be LaTeX."""
        if not isinstance(name, TensorName):
            name = TensorName(Notation().format_name(name) or UNNORMALIZED_FACTOR_LETTER)
        operand = self._view.expression
        return replace_expression(self, TensorExpression(NameOp(name), (operand,), operand.axes))

    def normalize(self, *variables: str, otherwise: FactorLike | None = None) -> Table:
        """Return the table of `variables` given the rest, in proportion to the entries.

        Parameters
        ----------
        *variables : str
            The outcome variables.
        otherwise : 0 or Factor, optional
            The weights of each row without mass. By default such a row is undefined.

        Examples
        --------
        >>> from exactrsa import factor
        >>> truth = factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning")
        >>> truth.normalize("meaning").p("few", given="some").expr()
        1/2
        """
        weights = self._view.expression
        outcome = read_variables(variables, weights.axes, "normalize()")
        if not outcome:
            raise ModelError("Name the variables to normalize over, as in .normalize('meaning').")
        given = tuple(name for name in weights.axes if name not in outcome)
        axes = {name: weights.axes[name] for name in (*given, *outcome)}
        expression = _build_normalization(weights, outcome, axes, otherwise)
        return _wrap_expression(Table, expression, outcome, given)

    def softmax(
        self, *variables: str, alpha: FactorLike = 1, otherwise: FactorLike | None = None
    ) -> Table:
        """Return the table of `variables` given the rest, in proportion to exp(alpha · entry).

        Parameters
        ----------
        *variables : str
            The outcome variables.
        alpha : value, Factor or sympy.oo
            The rationality. `oo` gives the best response, in which exact ties are shared.
        otherwise : 0 or Factor, optional
            As in `normalize`.

        Examples
        --------
        >>> from exactrsa import factor
        >>> from sympy import oo
        >>> pay = factor({"stay": 1, "go": 3, "run": 3}, "act")
        >>> pay.softmax("act", alpha=oo).p("go").expr()
        1/2
        """
        if len(variables) > 1 and not isinstance(variables[-1], str):
            raise ModelError(
                f"softmax() got {format_value(variables[-1])} as a variable. Give the rationality "
                "by name, as in .softmax(..., alpha=2)."
            )
        outcome = read_variables(variables, self._view.expression.axes, "softmax()")
        if is_infinite(alpha):
            weights = apply_operation(self.exp(), ArgmaxOp(outcome))
        elif convert_to_expression(alpha) is not None:
            weights = (self * alpha).exp()
        else:
            raise ModelError(
                f"In softmax(), alpha must be a value, a factor or oo, not {format_value(alpha)}."
            )
        return weights.normalize(*outcome, otherwise=otherwise)

    def subs(self, values: Substitutions, value: ScalarLike | None = None, /) -> Self:
        """Return this with values substituted for its parameters, as in `Quantity.subs`."""
        with limit_substitution_work():
            return type(self)(self._view.substitute(values, value))

    def limit(self, symbol: ParameterLike, to: ScalarLike) -> Self:
        """Return the limit of each entry. Successive limits are taken in the order of the calls."""
        with limit_substitution_work():
            return type(self)(self._view.take_limit(Approach.read(self._view.domain, symbol, to)))

    def evalf(self, digits: int = 15) -> Self:
        """Return the same values, to be displayed and exported with `digits` proved digits."""
        digits_to_bits(digits)  # validates `digits`
        return type(self)(replace(self._view, digits=int(digits)))

    # Output.

    def to_dict(self) -> dict[Any, Any]:
        """Return nested dicts, with a level for each variable, and None for an undefined entry."""
        result: dict[Label, Any] = {}
        for row, values in _iterate_row_values(self._view):
            level = result
            for label in row:
                level = level.setdefault(label, {})
            level.update(values)
        return result

    def records(self, value: str = "value") -> list[dict[str, Any]]:
        """Return a dict for each entry, with its labels and its value, for `pandas.DataFrame`.

        `value` names the column of values, which are those of `to_dict`.
        """
        variables = self.variables
        if value in variables:
            raise ModelError(
                f"In records(), value={value!r} is a variable. Name the column of values "
                "differently, as in .records('p')."
            )
        columns = self._view.list_column_labels()
        return [
            dict(zip(variables, row + column)) | {value: cell}
            for row, values in _iterate_row_values(self._view)
            for column, cell in zip(columns, values.values())
        ]

    def latex(
        self,
        *,
        digits: int | None = None,
        decimals: int | None = None,
        name: LatexName | None = None,
        caption: str | None = None,
        label: str | None = None,
        floating: bool = True,
        symbols: LatexSymbols | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> str:
        """Return a booktabs table of the entries, which by default are exact.

        Parameters
        ----------
        digits, decimals : int, optional
            Round to this many significant digits, or to this many digits after the point.
        name : str or symbol, optional
            Replaces the heading.
        caption, label : str, optional
            Either makes the table a LaTeX float, unless it is longer than a page.
        floating : bool
            Whether the table may be a float.
        symbols : {parameter: str}, optional
            The LaTeX for parameters.
        width : float
            The width in ems that the table must fit.
        """
        notation, view = Notation(symbols), self._view
        check_table_size(len(view.list_row_labels()), len(view.list_column_labels()))
        if decimals is not None:
            make_fixed_point_spec(decimals, digits)  # validates both
            digits = decimals + _GUARD_DIGITS
        if digits is not None:
            view = self.evalf(digits)._view
        data = build_table_data(view, EXACT_WORK_LIMIT)
        heading = notation.format_name(name)
        spec = build_table_spec(data, view.build_cell_entry, notation, heading, decimals)
        return format_table_latex(spec, notation, width, caption, label, floating)

    def equations(
        self,
        *,
        label: str | None = None,
        legend: bool = True,
        symbols: LatexSymbols | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> Raw:
        """Return LaTeX for the equations that define this, with the options of `Model.latex`."""
        return Raw(format_equations_latex(self._view.expression, label, legend, symbols, width))

    def __str__(self) -> str:
        return format_table_text(build_table_data(self._view, max_shape=_MAX_PRINT_SHAPE))

    def __repr__(self) -> str:
        data = build_table_data(self._view, PREVIEW_WORK_LIMIT, _MAX_PREVIEW_SHAPE)
        return format_table_text(data)

    def _repr_html_(self) -> str:
        data = build_table_data(self._view, PREVIEW_WORK_LIMIT, _MAX_PREVIEW_SHAPE)
        return format_table_html(data)


class Table(Factor):
    """One distribution for each condition. It is a factor, from `normalize` or from a model."""

    @property
    def conditions(self) -> list[dict[str, Label]]:
        """The condition of each row, in the form that `p` takes."""
        view = self._view
        return [dict(zip(view.given_variables, row)) for row in view.list_row_labels()]

    @property
    def outcomes(self) -> list[dict[str, Label]]:
        """The outcome of each column, in the form that `p` takes."""
        view = self._view
        return [dict(zip(view.outcome_variables, column)) for column in view.list_column_labels()]

    def p(self, outcome: LabelSelection, *, given: LabelSelection = None) -> Quantity:
        """Return P(outcome | given).

        Parameters
        ----------
        outcome : {variable: label}, or a label of the main outcome variable
            A list of labels means "any of". Omitted outcome variables are summed.
        given : {variable: label}, or a label of the main given variable
            It may also fix outcome variables.

        Examples
        --------
        >>> from exactrsa import Model
        >>> listener = Model({"some": ["few", "every"], "all": ["every"]}).listener(1)
        >>> listener.p("few", given="some").expr()
        3/4
        """
        outcome_filter, given_filter = read_event(self._view, outcome, given)
        return Quantity(self._view.build_entry(outcome_filter, given_filter))

    def given(self, condition: LabelSelection) -> Table:
        """Return the table with only the rows that match `condition`, which is as in `p`."""
        return Table(replace(self._view, selected_rows=select_rows(self._view, condition)))

    def marginal(self, *variables: str | Collection[str]) -> Table:
        """Return the table over these outcome variables, with the others summed."""
        is_one_collection = bool(variables) and not isinstance(variables[0], str)
        names = read_unique_labels(
            variables[0] if is_one_collection else variables, "The variables"
        )
        if not names:
            raise ModelError("Name the variables to keep, as in .marginal('meaning').")
        for name in names:
            require_known_label(
                name, "outcome variable", self._view.outcome_variables, "marginal()"
            )
        return Table(replace(self._view, outcome_variables=tuple(names)))

    def to_dict(self) -> dict[Any, Any]:
        """Return {condition: {outcome: value}}, with None for an undefined row or entry.

        A key is a label, or a tuple if there are several variables. The values are exact, unless
        the table came from `evalf`.
        """
        result: dict[Label, dict[Label, sympy.Expr | None] | None] = {}
        for row, values in _iterate_row_values(self._view):
            is_defined = any(value is not None for value in values.values())
            result[make_dict_key(row)] = values if is_defined else None
        return result


if TYPE_CHECKING:

    class FactorOrQuantity(Factor, Quantity):  # type: ignore[misc]
        """The static type of a result that is a factor or a quantity, by its number of variables.

        It has the members of both. A union would reject `f.sum("x").normalize("y")` as well as
        `f.sum("x", "y").expr()`.
        """

        def __add__(self, other: FactorLike) -> Self: ...
        def __radd__(self, other: FactorLike) -> Self: ...
        def __sub__(self, other: FactorLike) -> Self: ...
        def __rsub__(self, other: FactorLike) -> Self: ...
        def __mul__(self, other: FactorLike) -> Self: ...
        def __rmul__(self, other: FactorLike) -> Self: ...
        def __truediv__(self, other: FactorLike) -> Self: ...
        def __rtruediv__(self, other: FactorLike) -> Self: ...
        def __pow__(self, other: FactorLike) -> Self: ...
        def __rpow__(self, other: FactorLike) -> Self: ...
        def __neg__(self) -> Self: ...
        def __eq__(self, other: object) -> Claim: ...  # type: ignore[override]
        def __ne__(self, other: object) -> Claim: ...  # type: ignore[override]
        def __lt__(self, other: object) -> Claim: ...  # type: ignore[override]
        def __le__(self, other: object) -> Claim: ...  # type: ignore[override]
        def __gt__(self, other: object) -> Claim: ...  # type: ignore[override]
        def __ge__(self, other: object) -> Claim: ...  # type: ignore[override]
        def log(self) -> Self: ...
        def exp(self) -> Self: ...
        def evalf(self, digits: int = 15) -> Any: ...
        def limit(self, symbol: ParameterLike, to: ScalarLike, **options: Any) -> Any: ...
        def latex(self, **options: Any) -> str: ...

else:
    type FactorOrQuantity = Factor | Quantity


def make_factor(expression: TensorExpression) -> Factor:
    """Return `expression` as a factor that is displayed with its last variable in the columns."""
    names = tuple(expression.axes)
    return _wrap_expression(Factor, expression, names[-1:], names[:-1])


def replace_expression[F: Factor](template: F, expression: TensorExpression) -> F:
    """Return `expression` with the class, given variables and outcome variables of `template`."""
    view = template._view
    return _wrap_expression(
        type(template), expression, view.outcome_variables, view.given_variables
    )


def _wrap_expression[F: Factor](
    factor_type: type[F],
    expression: TensorExpression,
    outcome: tuple[str, ...],
    given: tuple[str, ...],
) -> F:
    conditional = ConditionalTable(expression, outcome, given, issubclass(factor_type, Table))
    return factor_type(TableView(conditional, outcome))


def convert_to_expression(value: object) -> TensorExpression | None:
    """Return a factor, a quantity or a value as a tensor expression; None for anything else."""
    if isinstance(value, Factor):
        return value._view.expression
    number = try_read_number(value)
    if number is not None:
        return make_scalar_expression(number)
    computation = convert_to_computation(value)
    if computation is None:
        return None
    entry = find_table_entry(computation)
    if entry is not None and not entry.conditional.axes:  # from sum() or at(), and still traceable
        return entry.conditional.expression
    with limit_substitution_work():
        leaf = TensorLeaf(SCALAR_PATTERN, [computation.node], computation.domain)
        return make_leaf_expression(leaf)


def apply_operation(
    factor: Factor, operation: TensorOperation, axes: AxisLabels | None = None
) -> Factor:
    """Apply a unary `operation`. The result has `axes`, or by default those of `factor`."""
    operand = factor._view.expression
    result_axes = operand.axes if axes is None else axes
    return make_factor(TensorExpression(operation, (operand,), result_axes))


def sum_over(factor: Factor, variables: Iterable[str]) -> FactorOrQuantity:
    """Return the sum over `variables`, which unlike those of `Factor.sum` may be empty."""
    names = read_variables(tuple(variables), factor._view.expression.axes, "sum()")
    return cast(FactorOrQuantity, _eliminate_variables(factor, SumOp(names), names))


def _eliminate_variables(
    factor: Factor, operation: SumOp | SelectOp, names: Collection[str]
) -> Factor | Quantity:
    axes = factor._view.expression.axes
    remaining_axes = {name: labels for name, labels in axes.items() if name not in names}
    result = apply_operation(factor, operation, remaining_axes) if names else factor
    return result if remaining_axes else Quantity(result._view.build_entry({}, {}))


def _select_labels(factor: Factor, labels: Mapping[str, object]) -> Factor | Quantity:
    view, axes = factor._view, factor._view.expression.axes
    read_variables(tuple(labels), axes, "at()")
    assignment = {name: freeze_label(label) for name, label in labels.items()}
    for name, label in assignment.items():
        require_known_label(label, name, axes[name], "at()")
    # A plain factor is sliced instead, so that its operands are sliced before they are multiplied.
    has_entry_queries = isinstance(factor, Table) or bool(view.deferred_limits)
    if has_entry_queries and len(assignment) == len(axes) and view.selected_rows is None:
        row = tuple(assignment[name] for name in view.given_variables)
        column = tuple(assignment[name] for name in view.outcome_variables)
        return Quantity(view.build_cell_entry(row, column))
    return _eliminate_variables(factor, SelectOp(tuple(assignment.items())), assignment)


def _build_normalization(
    weights: TensorExpression, outcome: tuple[str, ...], axes: AxisLabels, otherwise: object
) -> TensorExpression:
    if isinstance(otherwise, Factor):
        read_variables(tuple(otherwise.variables), axes, "the factor that `otherwise` fills")
        merge_axes(axes, otherwise.variables)  # raises if their labels differ
        return TensorExpression(NormalizeOp(outcome), (weights, otherwise._view.expression), axes)
    if otherwise is not None and try_read_number(otherwise) is not ZERO:
        raise ModelError(
            f"In normalize(), otherwise must be a factor or 0, not {format_value(otherwise)}."
        )
    is_normalized = set(outcome) == set(weights.outcome or ())
    result = weights if is_normalized else TensorExpression(NormalizeOp(outcome), (weights,), axes)
    if otherwise is None:
        return TensorExpression(RequireMassOp(outcome), (result,), axes)
    return result


def _reject_unlabelled_data(operand: object) -> None:
    is_array = getattr(operand, "ndim", 0) != 0
    if is_array or isinstance(operand, Mapping | list | tuple | str):
        raise ModelError(
            f"A factor cannot be combined with {format_value(operand)}, which is not a number and "
            "has no named variables. Make it a factor, with rsa.factor()."
        )


def _iterate_row_values(
    view: TableView,
) -> Iterator[tuple[LabelTuple, dict[Label, sympy.Expr | None]]]:
    """Yield the labels of each row, and its value in each column; None if that is undefined."""
    data = compute_table_values(view)
    keys = list(map(make_dict_key, data.columns))
    for row, cells in zip(data.rows, data.cells):
        values = [None if cell is MissingValue.UNDEFINED else cell for cell in cells]
        yield row, dict(zip(keys, values))
