"""The probability that a model gives to people's responses."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from flint import fmpq

from exactrsa.api.factors import Factor, Table
from exactrsa.api.quantity import Quantity
from exactrsa.api.table_view import make_dict_key
from exactrsa.core import graph
from exactrsa.core.budget import limit_public_call
from exactrsa.core.graph import (
    ONE,
    ZERO,
    ConstantNode,
    LogNode,
    Node,
    ProductNode,
    QueryNode,
    SumNode,
)
from exactrsa.core.labels import Label, LabelFilter, LabelTuple, format_value, require_known_label
from exactrsa.core.mappings import read_mapping
from exactrsa.core.parameters import SymbolTable, rate
from exactrsa.core.value_reader import read_value
from exactrsa.errors import ErrorHint, ModelError, UndefinedError
from exactrsa.fitting.ratings import Ratings
from exactrsa.models.types import ValueLike
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.query import Query

FIT_WORK_LIMIT = 100  # enough for the profiles of a thousand contexts
_MAX_NAMED_RESPONSES = 5  # in one error message, so that it stays readable

type LabelAssignment = dict[str, Label]  # {variable: label}
type ResponseData = Mapping[Any, Any] | Ratings  # a pandas Series of counts is accepted too
type Predictor = Factor | Quantity  # counts need a Table
type PredictorPairs = Sequence[tuple[Predictor, ResponseData]]
type LapseLike = bool | ValueLike | None


def limit_fit_work(task: str) -> AbstractContextManager[None]:
    return limit_public_call(FIT_WORK_LIMIT, task, "Use less depth, or fewer free parameters.")


class ResponseCell(NamedTuple):
    """One response in one condition. `observed` is its share of `size` responses, or their mean."""

    part: int
    given: Label
    response: Label
    size: fmpq
    observed: fmpq
    predicted: Computation


class _ResponseEntry(NamedTuple):
    key: Label  # as the user wrote it
    outcome: LabelAssignment
    value: Any  # a count or some ratings, not yet validated


class _ResponseRow(NamedTuple):
    given: Label  # as the user wrote it
    condition: LabelAssignment
    location: str  # for error messages, as in " given 'some' in part 2"
    entries: list[_ResponseEntry]


class _ConditionCounts(NamedTuple):
    """The counts in one condition, for each combination of labels of the outcome's `variables`."""

    part: int
    given: Label
    table: Table
    condition: LabelAssignment
    variables: tuple[str, ...]
    counts: dict[LabelTuple, fmpq]

    def list_outcomes(self) -> Sequence[LabelTuple]:
        return self.table._view.conditional.list_label_combinations(self.variables)


class Responses:
    """Counts and ratings, each with its prediction, and their `likelihood`.

    Two fits can be compared only if their `fingerprint`s are equal.
    """

    def __init__(self, table: Any, counts: Any, lapse: LapseLike) -> None:
        self._lapse, parts = _read_lapse(lapse), _list_parts(table, counts)
        self._conditions: list[_ConditionCounts] = []
        self._rating_cells: list[ResponseCell] = []
        self._terms: list[Node] = []
        self._domains: list[Domain] = []
        self._impossible_responses: list[str] = []
        self.response_count, self.dropped = fmpq(), Counter[str]()
        self.fingerprint = Counter[Hashable]()
        self.free_noise_scales: dict[Node, fmpq] = {}  # for each sd, its largest uncensored rating
        for part, (predictor, data) in enumerate(parts, 1):
            location = f" in part {part}" if len(parts) > 1 else ""
            if isinstance(data, Ratings):
                self._add_ratings(predictor, data, part, location)
            else:
                self._add_counts(require_table(predictor), data, part, location)
        self._validate_responses()
        domain = Domain.intersect([*self._domains, self._lapse.domain])
        self.likelihood = Computation(graph.make_node(SumNode, tuple(self._terms)), domain)

    def _validate_responses(self) -> None:
        if not self._terms:
            raise ModelError("`counts` has no response. Give {given: {response: count}}.")
        if self._lapse.node is not ZERO and not self._conditions:
            raise ModelError(
                "`lapse` is the rate of guessing among choices, and ratings have none. Remove it."
            )
        if self._impossible_responses:
            names = self._impossible_responses[:_MAX_NAMED_RESPONSES]
            other_count = len(self._impossible_responses) - len(names)
            if other_count:
                names.append(f"and {other_count} more")
            raise UndefinedError(
                f"The model rules out what people did, so the likelihood is 0: {'; '.join(names)}.",
                ErrorHint.LAPSE,
            )

    def list_cells(self) -> list[ResponseCell]:
        """Return each possible response in a condition with counts, and each rated response."""
        cells = list(self._rating_cells)
        for row in self._conditions:
            total = sum(row.counts.values(), fmpq())
            for labels in row.list_outcomes():
                response, observed = make_dict_key(labels), row.counts.get(labels, 0) / total
                predicted = self._build_probability(row, labels)
                cells.append(
                    ResponseCell(row.part, row.given, response, total, observed, predicted)
                )
        return sorted(cells, key=lambda cell: cell.part)

    def _build_probability(self, row: _ConditionCounts, labels: LabelTuple) -> Computation:
        """Return the probability of a response, with the lapse mixed in."""
        probability = _build_entry(row.table, dict(zip(row.variables, labels)), row.condition)
        lapse = self._lapse.node
        if lapse is ZERO:
            return probability
        guess = lapse / graph.make_constant(len(row.list_outcomes()))
        return Computation((ONE - lapse) * probability.node + guess, probability.domain)

    def _add_counts(self, table: Table, counts: Any, part: int, part_location: str) -> None:
        if isinstance(counts, dict):
            self.dropped.update(getattr(counts, "dropped", {}))
        for given, condition, location, entries in _iterate_rows(
            table, counts, "count", part_location
        ):
            variable_tuples = {tuple(entry.outcome) for entry in entries}
            if len(variable_tuples) > 1:
                raise ModelError(
                    f"The responses{location} mix single labels and tuples. Use one kind."
                )
            variables = variable_tuples.pop() if entries else ()
            row = _ConditionCounts(part, given, table, condition, variables, {})
            for entry in entries:
                self._add_count(row, entry, location)
            total = sum(row.counts.values(), fmpq())
            if total:
                self._conditions.append(row)
                self.response_count += total
                self.fingerprint.update(f"{count} of {total}" for count in row.counts.values())

    def _add_count(self, row: _ConditionCounts, entry: _ResponseEntry, location: str) -> None:
        response_name = f"{format_value(entry.key)}{location}"
        count = _read_count(entry.value, f"The count of {response_name}")
        if not count:
            return
        labels = tuple(entry.outcome.values())
        row.counts[labels] = row.counts.get(labels, 0) + count
        probability = self._build_probability(row, labels)
        if _is_impossible(probability):
            self._impossible_responses.append(f"{response_name} (count {count})")
        logarithm = graph.make_node(LogNode, (probability.node,))
        self._terms.append(graph.make_node(ProductNode, (graph.make_constant(count), logarithm)))
        self._domains.append(probability.domain)

    def _add_ratings(self, predictor: Any, ratings: Ratings, part: int, part_location: str) -> None:
        noise = ratings._noise
        for given, response, location, value, predicted in _iterate_ratings(
            predictor, ratings._values, part_location
        ):
            values = noise.read_ratings(value, location)
            if not values:
                continue
            count = fmpq(len(values))
            mean = sum(values) / count
            self._rating_cells.append(ResponseCell(part, given, response, count, mean, predicted))
            self._terms.append(noise.build_log_likelihood(predicted.node, values))
            self._domains += [predicted.domain, noise.sd.domain]
            magnitudes = [abs(rating) for rating in values if rating not in noise.ends]
            if magnitudes and noise.sd.node.symbols:
                previous = self.free_noise_scales.get(noise.sd.node, fmpq())
                self.free_noise_scales[noise.sd.node] = max(previous, *magnitudes)
            self.response_count += count
            self.fingerprint.update((str(rating), rating in noise.ends) for rating in values)


def log_likelihood(
    table: Predictor | PredictorPairs, counts: ResponseData | None = None, *, lapse: LapseLike = 0
) -> Quantity:
    """Return the sum of count × log P(response | given), a function of the free parameters.

    Parameters
    ----------
    table : Table, or list of (table, counts) pairs
        The tables in a list share their parameters by name.
    counts : dict or Ratings
        {given: {response: count}}. Omit it with a list of pairs.
    lapse : number, symbol or bool
        The probability that a response is a uniform guess among the table's outcomes. True makes
        it a parameter named "lapse".

    Examples
    --------
    >>> from exactrsa import Model
    >>> speaker = Model({"some": ["few", "every"], "all": ["every"]}).speaker(1)
    >>> log_likelihood(speaker, {"every": {"all": 2, "some": 1}}).evalf(6)  # log(4/27)
    -1.90954
    """
    with limit_fit_work("The likelihood"):
        return Quantity(Responses(table, counts, lapse).likelihood)


def require_table(table: object) -> Table:
    if isinstance(table, Factor) and not isinstance(table, Table):
        raise ModelError("Counts are predicted by a table, not by a factor. Use .normalize().")
    if not isinstance(table, Table):
        raise ModelError(
            f"Responses are predicted by a table, not by {format_value(table)}. "
            "Use model.listener(depth) or model.speaker(depth)."
        )
    return table


def _list_parts(table: Any, counts: Any) -> Sequence[Sequence[Any]]:
    if not isinstance(table, list | tuple):
        return [(table, counts)]
    if counts is not None or not all(isinstance(p, list | tuple) and len(p) == 2 for p in table):
        raise ModelError("Give several tables as one list: [(table, counts), (table, counts)].")
    return table


def _read_lapse(lapse: LapseLike) -> Computation:
    if lapse is True:
        lapse = rate("lapse")
    elif lapse is False or lapse is None:
        lapse = 0
    symbols: SymbolTable = {}
    node = read_value(lapse, "lapse", symbols)
    unconstrained = Domain(symbols)
    if unconstrained.find_sign(node) == -1 or unconstrained.find_sign(ONE - node) in (0, -1):
        raise ModelError(
            f"lapse is {format_value(lapse)}. The lapse rate must be from 0 to below 1.",
            ErrorHint.LAPSE,
        )
    return Computation(node, Domain(symbols, (node, ONE - node)))


def _is_impossible(probability: Computation) -> bool:
    node = probability.node
    if not isinstance(node, QueryNode):
        return False
    assert isinstance(node.query, Query)
    return node.query.find_constant() is ZERO


def _build_entry(
    factor: Factor, outcome: LabelAssignment, condition: LabelAssignment
) -> Computation:
    if not isinstance(factor, Table) and len(outcome) + len(condition) < len(factor.variables):
        raise ModelError(f"Give a label for each variable: {', '.join(factor.variables)}.")
    outcome_filter = {name: (label,) for name, label in outcome.items()}
    condition_filter = {name: (label,) for name, label in condition.items()}
    return factor._view.build_entry(outcome_filter, condition_filter)


def _read_assignment(
    key: Any, variables: Sequence[str], labels: LabelFilter, description: str
) -> LabelAssignment:
    """Read a label of the main variable, or a tuple with a label for each variable."""
    is_full = isinstance(key, tuple) and len(key) == len(variables) != 1
    if not variables and not is_full:
        raise ModelError("This table has no conditions, so give its counts as {response: count}.")
    if variables and (not is_full or key in labels[variables[0]]):
        key = (key,)
    for name, label in zip(variables, key):
        require_known_label(label, name, labels[name], description)
    return dict(zip(variables, key))


def _read_count(value: object, description: str) -> fmpq:
    node = read_value(value, description, {})
    if not isinstance(node, ConstantNode) or node.value < 0:
        raise ModelError(
            f"{description} is {format_value(value)}. Give a number that is not negative."
        )
    return node.value


def _iterate_rows(
    factor: Factor, data: Any, noun: str, part_location: str
) -> Iterator[_ResponseRow]:
    """Yield the row of each condition in `data`. `noun` is "count" or "rating"."""
    view = factor._view
    description, labels = f"the {noun}s{part_location}", view.conditional.axes
    given_variables, outcome_variables = view.given_variables, view.outcome_variables
    row_form = f"{{response: {noun}}}"
    data = read_mapping(
        data, f"The {noun}s{part_location}", f"{{given: {row_form}}}", nested=bool(given_variables)
    )
    if not given_variables and not any(isinstance(row, Mapping) for row in data.values()):
        data = {(): data}
    for given, row in data.items():
        condition = _read_assignment(given, given_variables, labels, description)
        location = f" given {format_value(given)}{part_location}" if condition else part_location
        entries = []
        for key, value in read_mapping(row, f"The {noun}s{location}", row_form).items():
            outcome = _read_assignment(key, outcome_variables, labels, description)
            entries.append(_ResponseEntry(key, outcome, value))
        yield _ResponseRow(given, condition, location, entries)


def _iterate_ratings(
    predictor: Any, data: Any, part_location: str
) -> Iterator[tuple[Label, Label, str, Any, Computation]]:
    """Yield (given, response, location, ratings, prediction) for each rated response."""
    if isinstance(predictor, Quantity):
        yield None, None, part_location, data, predictor._computation
        return
    factor = predictor if isinstance(predictor, Factor) else require_table(predictor)
    for given, condition, location, entries in _iterate_rows(factor, data, "rating", part_location):
        for key, outcome, value in entries:
            predicted = _build_entry(factor, outcome, condition)
            yield given, key, f" of {format_value(key)}{location}", value, predicted
