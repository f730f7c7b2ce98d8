"""A speaker's goal: a weighted sum of informativeness and expected value."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import (
    MEANING,
    Label,
    LabelFilter,
    call_user_function,
    format_value,
    read_unique_labels,
    require_known_label,
)
from exactrsa.core.number_reader import try_read_number
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.value_reader import ParsedExpression, read_value
from exactrsa.errors import ModelError
from exactrsa.models.types import Distribution, QuestionLike, ValueLike
from exactrsa.solver.queries.input_reader import InputReader, Weights, copy_argument

type Partition = dict[Label, int]  # the index of each label's cell
type TopicLike = Callable[[Any], Hashable] | str | Iterable[str] | Mapping[str, QuestionLike | None]

# For each variable that matters to the speaker, a Partition, or None if every label matters.
# A latent has the user's function here, until `read_mixture` knows the latent's values.
type QuestionPartitions = dict[str, Any]

_CALL_COST = 1


class InformativeTerm(NamedTuple):
    weight: Node
    topic: QuestionPartitions


class ExpectedValueTerm(NamedTuple):
    weight: Node
    values: Weights


type GoalTerm = InformativeTerm | ExpectedValueTerm


class _UnreadTerm(NamedTuple):
    """A term as the user wrote it. It is read when the model's labels are known."""

    is_informative: bool
    argument: Any  # of informative() or expected()
    multipliers: tuple[ValueLike, ...] = ()


@dataclass(frozen=True)
class Goal:
    """A speaker's utility before costs. Add goals, and multiply them by values."""

    _terms: tuple[_UnreadTerm, ...]

    def __add__(self, other: Goal | Literal[0]) -> Goal:
        if isinstance(other, Goal):
            return Goal(self._terms + other._terms)
        if try_read_number(other) is ZERO:  # so that sum() works
            return self
        raise ModelError(
            f"Only a goal can be added to a goal, not {format_value(other)}. Give costs as `cost`."
        )

    __radd__ = __add__

    def __mul__(self, weight: ValueLike) -> Goal:
        if isinstance(weight, Goal):
            raise ModelError("Goals cannot be multiplied together. Add them, each with a weight.")
        terms = (term._replace(multipliers=(*term.multipliers, weight)) for term in self._terms)
        return Goal(tuple(terms))

    __rmul__ = __mul__

    def __truediv__(self, divisor: ValueLike) -> Goal:
        symbols: SymbolTable = {}
        node = read_value(divisor, "The divisor of a goal", symbols)
        if node is ZERO:
            raise ModelError("A goal is divided by 0. Give it a finite weight.")
        return self * ParsedExpression(ONE / node, symbols)

    def __neg__(self) -> Goal:
        return self * -1

    def __sub__(self, other: Goal) -> Goal:
        return self + -other


def informative(about: TopicLike | None = None) -> Goal:
    """Return the goal log L(what the speaker has in mind | heard).

    Parameters
    ----------
    about : function, str, list of str or {name: function}, optional
        What the speaker wants to convey: a function of the meaning, the name of a variable
        ("meaning", "observation" or a latent), several names, or a function of each of several
        variables. By default it is the model's `question`.
    """
    functions = None if about is None else _read_topic_functions(about)
    return Goal((_UnreadTerm(is_informative=True, argument=functions),))


def expected(value: Distribution) -> Goal:
    """Return the goal Σ L(meaning | heard) · value(meaning).

    Parameters
    ----------
    value : {meaning: value} or function
        The speaker's utility if the listener believes each meaning.
    """
    return Goal((_UnreadTerm(is_informative=False, argument=copy_argument(value)),))


def _read_topic_functions(about: TopicLike) -> dict[Any, Any]:
    """Return {variable: the function of it that matters, or None for the identity}."""
    if callable(about):
        return {MEANING: about}
    if isinstance(about, Mapping):
        return copy_argument(about)
    names = [about] if isinstance(about, str) else about
    return read_unique_labels(names, "The argument of informative()")


def _tabulate_function(
    function: object, labels: Collection[Label], context: str
) -> dict[Label, Any]:
    """Return the value of a function or a mapping at each of `labels`."""
    charge_work(_CALL_COST * len(labels))
    if isinstance(function, Mapping):
        for label in labels:
            if label not in function:
                raise ModelError(f"{context} has no entry for {format_value(label)}. Add one.")
        return {label: function[label] for label in labels}
    if not callable(function):
        raise ModelError(f"{context} must be a function or a dict, not {format_value(function)}.")
    return {label: call_user_function(function, context, label) for label in labels}


def partition_labels(function: object, labels: Collection[Label], context: str) -> Partition:
    """Put `labels` into cells by their value under a function or a mapping."""
    cell_indices: dict[Hashable, int] = {}
    partition = {}
    for label, answer in _tabulate_function(function, labels, context).items():
        try:
            partition[label] = cell_indices.setdefault(answer, len(cell_indices))
        except TypeError:
            raise ModelError(
                f"{context} gives {format_value(answer)} for {format_value(label)}, which cannot "
                "be a label. Return a string, a number or a tuple."
            ) from None
    return partition


def _partition_variables(functions: dict[Any, Any], variables: LabelFilter) -> QuestionPartitions:
    for name in functions:
        if not isinstance(name, str):  # an unknown string may be a latent, and is checked later
            require_known_label(name, "variable", variables, "informative()")
    return functions | {
        name: partition_labels(function, variables[name], "informative()")
        for name, function in functions.items()
        if function is not None and name in variables
    }


def read_goal(
    reader: InputReader, goal: object, question: object, variables: LabelFilter
) -> tuple[GoalTerm, ...]:
    """Return a goal's terms, with its functions tabulated so that the model can be pickled."""
    meanings = variables[MEANING]
    default_topic: QuestionPartitions = dict.fromkeys(variables)
    if question is not None:
        default_topic = {MEANING: partition_labels(question, meanings, "question")}
    if goal is None:
        return (InformativeTerm(ONE, default_topic),)
    if not isinstance(goal, Goal):
        raise ModelError(
            "goal must be a weighted sum of exactrsa.informative() and exactrsa.expected(), "
            f"not {format_value(goal)}."
        )
    if question is not None and all(term.argument is not None for term in goal._terms):
        raise ModelError(
            "question would have no effect, because the goal has no plain informative() term. "
            "Add one, or set question=None."
        )

    def read_term(term: _UnreadTerm) -> GoalTerm:
        weight = graph.make_product(
            reader.read_value(multiplier, "A weight in goal") for multiplier in term.multipliers
        )
        if not term.is_informative:
            table = _tabulate_function(term.argument, meanings, "expected()")
            values = reader.read_values(table, "expected()", MEANING, meanings)
            return ExpectedValueTerm(weight, values)
        if term.argument is None:
            return InformativeTerm(weight, default_topic)
        return InformativeTerm(weight, _partition_variables(term.argument, variables))

    return tuple(map(read_term, goal._terms))
