"""Reading tagged objects, descriptions of them, and the frequencies of tags."""

import re
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from exactrsa.core.labels import Label, format_label_list, format_value, normalize_text
from exactrsa.fitting.experiments.words import TAG_SEPARATORS
from exactrsa.io.cell_parsing import strip_quotes
from exactrsa.io.file_reader import FileSource
from exactrsa.io.label_columns import LabelColumn
from exactrsa.io.records import read_records
from exactrsa.io.table_reader import DataSheet, SheetRow

_DEFAULT_TEXT_COLUMNS = ("description", "tags_mentioned")
_TAG_SEPARATOR = re.compile(f"[{TAG_SEPARATORS}]")
# The end of a list as pandas or R writes it, or of a sentence.
_TRAILING_PUNCTUATION = re.compile(r"""(["'],?[\])}]|(?<![.\w])\w+\.)$""")
_UNIT_OR_PLACEHOLDER = re.compile(r"[-–—]*|[(\[].*[)\]]|units?|n/?a", re.IGNORECASE)


class Corpus(NamedTuple):
    """An object is a name, or (context, name) if there are contexts."""

    objects: dict[Label, list[str]]
    descriptions: list[tuple[Label, str]]


def _read_tags(
    row: SheetRow, column: str, separator: str | None, has_separators: bool
) -> list[str]:
    """`has_separators` is whether any cell of `column` contains one of TAG_SEPARATORS."""
    text = strip_quotes(row.read_optional_text(column) or "")
    if _TRAILING_PUNCTUATION.search(text):
        raise row.make_error(
            f"the marks in {format_value(text)} would become part of its tags. List the tags "
            "without brackets, quotes or a full stop.",
            column,
        )
    if separator and separator != " ":
        return [tag.strip() for tag in text.split(separator) if tag.strip()]
    if not separator and has_separators:
        for part in _TAG_SEPARATOR.split(text):
            if len(part.split()) > 1:
                raise row.make_error(
                    f"{format_value(part.strip())} could be one tag or several, because this "
                    "column has both spaces and other separators. Set the separator, to ',' "
                    "or ' '.",
                    column,
                )
    return _TAG_SEPARATOR.sub(" ", text).split()


def _find_text_column(sheet: DataSheet) -> str:
    columns = list(filter(sheet.has_column, _DEFAULT_TEXT_COLUMNS))
    if len(columns) != 1:
        raise sheet.header.make_error(
            "name the column of descriptions, or have just one of "
            f"{format_label_list(_DEFAULT_TEXT_COLUMNS)}."
        )
    return columns[0]


def _read_context(row: SheetRow, column: str, spellings: dict[str, str]) -> str:
    """Return the row's context. `spellings` records the first spelling of each, by its key."""
    context = str(row.read_required_text(column))
    first_spelling = spellings.setdefault(normalize_text(context), context)
    if first_spelling != context:  # "A" beside "a" could be one context or two
        raise row.make_error(
            f"{format_value(context)} may or may not be the same context as "
            f"{format_value(first_spelling)}. Spell them identically, or rename one.",
            column,
        )
    return context


def _read_objects(
    rows: list[SheetRow],
    name_column: str,
    tags_column: str,
    context_column: str | None,
    separator: str | None,
) -> dict[tuple[str, str], list[str]]:
    """Return the tags of each (context, name). Without `context_column`, the context is ""."""
    first_cells = (
        rows[0].read_optional_text(column) or "" for column in (name_column, tags_column)
    )
    if all(map(_UNIT_OR_PLACEHOLDER.fullmatch, first_cells)):
        raise rows[0].make_error("this row holds units or notes, and not an object. Remove it.")
    has_separators = any(
        _TAG_SEPARATOR.search(row.read_optional_text(tags_column) or "") for row in rows
    )
    tags: dict[tuple[str, str], list[str]] = {}
    context_spellings: dict[str, str] = {}
    for row in rows:
        context = _read_context(row, context_column, context_spellings) if context_column else ""
        name = str(row.read_required_text(name_column))
        if (context, name) in tags:
            label = _make_object_label(context, name)
            raise row.make_error(
                f"the object {format_value(label)} is listed twice. Give it one row.", name_column
            )
        tags[context, name] = _read_tags(row, tags_column, separator, has_separators)
    return tags


def _make_object_label(context: Label, name: Label) -> Label:
    return (context, name) if context else name


def read_corpus(
    objects: FileSource,
    descriptions: FileSource,
    *,
    name: str = "object",
    tags: str = "tags",
    text: str | None = None,
    context: str | None = None,
    separator: str | None = None,
) -> Corpus:
    """Return the tagged objects in one table, and the descriptions of them in another.

    Parameters
    ----------
    objects, descriptions : path, open file or DataFrame
        Tables with a row for each object, and for each description.
    name : str
        The column of object names, in both tables.
    tags : str
        The column of an object's tags.
    text : str, optional
        The column of descriptions. By default "description" or "tags_mentioned".
    context : str, optional
        The column of contexts, in both tables. By default "context" if they have it; otherwise
        all objects are in one context.
    separator : str, optional
        The string between tags. It is needed if a tag has several words.
    """
    object_rows = read_records(objects, filter(None, (name, tags, context)))
    description_rows = read_records(descriptions, filter(None, (name, text, context)))
    sheets = object_rows[0].sheet, description_rows[0].sheet
    if text is None:
        text = _find_text_column(sheets[1])
    if context is None and any(sheet.has_column("context") for sheet in sheets):
        context = "context"
    tags_by_object = _read_objects(object_rows, name, tags, context, separator)

    names_by_context: dict[Label, list[str]] = defaultdict(list)
    for context_name, object_name in tags_by_object:
        names_by_context[context_name].append(object_name)
    context_column = LabelColumn(context, "context", names_by_context) if context else None
    name_columns = {
        key: LabelColumn(name, "object", names) for key, names in names_by_context.items()
    }
    labelled_texts = []
    for row in description_rows:
        row_context = context_column.read_label(row) if context_column else ""
        target = _make_object_label(row_context, name_columns[row_context].read_label(row))
        labelled_texts.append((target, str(row.read_required_text(text))))
    labelled_tags = {_make_object_label(*key): value for key, value in tags_by_object.items()}
    return Corpus(labelled_tags, labelled_texts)


def read_frequencies(
    path: FileSource, *, tag: str = "tag", frequency: str = "frequency"
) -> dict[str, Fraction]:
    """Return {tag: frequency}.

    Parameters
    ----------
    path : path, open file or DataFrame
    tag, frequency : str
        The names of the two columns. Each frequency must be positive.
    """
    frequencies = {}
    for row in read_records(path, [tag, frequency]):
        word = normalize_text(strip_quotes(row.read_required_text(tag)))
        if word in frequencies:
            raise row.make_error(f"{format_value(word)} is listed twice. Give it one row.", tag)
        frequencies[word] = row.read_number(frequency, is_count=True)
        if frequencies[word] <= 0:
            raise row.make_error("a frequency must be positive. Add 1 to every count.", frequency)
    return frequencies
