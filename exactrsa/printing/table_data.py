"""The evaluated contents of a table, from which every output format is generated."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import count
from typing import NamedTuple

import sympy

from exactrsa.core.labels import Label, format_label
from exactrsa.core.step_names import StepDepth

UNNORMALIZED_FACTOR_LETTER = "f"
# Characters. A variable with a longer label has its labels abbreviated.
_MAX_LABEL_LENGTH = 48
_MAX_LEXICON_LABEL_LENGTH = 20
_MAX_ABBREVIATION_STEM_LENGTH = 20


class MissingValue(Enum):
    """The reason why a cell has no value."""

    UNDEFINED = "undefined"
    TOO_LARGE = "too large"
    UNDECIDED = "undecided"
    PENDING = "not computed"


type TableCell = sympy.Expr | MissingValue  # a Float is correctly rounded; anything else is exact


class ParameterName(str):
    """The key of a record's column that holds parameter values, which are never rounded."""


class TableHeading(NamedTuple):
    """Describes agent_depth(outcome variables | given variables), after `limits` in order."""

    agent: str
    depth: StepDepth | None
    outcome: tuple[str, ...]
    given: tuple[str, ...]
    limits: tuple[tuple[sympy.Symbol, sympy.Expr], ...]

    @property
    def argument_groups(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The variables before and after the conditioning bar. An unnormalized factor has none."""
        if self.agent == UNNORMALIZED_FACTOR_LETTER:
            return (*self.given, *self.outcome), ()
        return self.outcome, self.given

    @property
    def undefined_reason(self) -> str:
        if self.agent == UNNORMALIZED_FACTOR_LETTER:
            return "the entry has no value"
        return "the row has no probability mass, or no limit"


class AbbreviatedLabels(NamedTuple):
    headers: list[str]
    rows: list[tuple[str, ...]]
    legend: dict[str, str]  # the full label for each abbreviation


class TableData(NamedTuple):
    heading: TableHeading
    rows: list[tuple[Label, ...]]
    columns: list[tuple[Label, ...]]
    cells: list[list[TableCell]]
    digits: int | None  # set if the user requested digits, so that Floats need no ≈ mark
    omitted_counts: tuple[int, int]  # of rows, and of columns

    def format_row_labels(self) -> list[tuple[str, ...]]:
        return _transpose(map(format_distinct_labels, zip(*self.rows)), len(self.rows))

    def format_column_labels(self) -> list[tuple[str, ...]]:
        return _transpose(map(format_distinct_labels, zip(*self.columns)), len(self.columns))

    def abbreviate_labels(self) -> AbbreviatedLabels:
        """Return the labels as text, with long ones replaced by names such as "lexicon 2"."""
        legend: dict[str, str] = {}
        rows = _abbreviate_label_tuples(self.heading.given, self.rows, legend)
        columns = _abbreviate_label_tuples(self.heading.outcome, self.columns, legend)
        value_headers = [", ".join(texts) or "value" for texts in columns]
        return AbbreviatedLabels([*self.heading.given, *value_headers], rows, legend)


def _transpose(texts_by_variable: Iterable[list[str]], tuple_count: int) -> list[tuple[str, ...]]:
    """Return one tuple for each row or column. The tuples are empty if there are no variables."""
    return list(zip(*texts_by_variable)) or [()] * tuple_count


def _abbreviate_label_tuples(
    variables: Sequence[str], label_tuples: list[tuple[Label, ...]], legend: dict[str, str]
) -> list[tuple[str, ...]]:
    texts_by_variable = [
        _abbreviate_variable_labels(variable, labels, legend)
        for variable, labels in zip(variables, zip(*label_tuples))
    ]
    return _transpose(texts_by_variable, len(label_tuples))


def _abbreviate_variable_labels(
    variable: str, labels: Sequence[Label], legend: dict[str, str]
) -> list[str]:
    """Return the text of each label, and add any abbreviations to `legend`."""
    texts = format_distinct_labels(labels)
    max_length = _MAX_LEXICON_LABEL_LENGTH if isinstance(labels[0], Mapping) else _MAX_LABEL_LENGTH
    if max(map(len, texts)) <= max_length:
        return texts
    used_names = {*texts, *legend}
    candidates = (f"{variable[:_MAX_ABBREVIATION_STEM_LENGTH]} {number}" for number in count(1))
    unused_names = (name for name in candidates if name not in used_names)
    abbreviations = {}
    for text in dict.fromkeys(texts):
        if len(text) > max_length / 2:
            abbreviations[text] = next(unused_names)
            legend[abbreviations[text]] = text
    return [abbreviations.get(text, text) for text in texts]


def format_distinct_labels(labels: Sequence[Label]) -> list[str]:
    """Return the text of each label, or its repr if another has the same text, as 1 and "1" do."""
    texts = {label: format_label(label) for label in set(labels)}
    text_counts = Counter(texts.values())
    return [repr(label) if text_counts[texts[label]] > 1 else texts[label] for label in labels]
