"""Workbooks and DataFrames. All data here are made up."""

import io
import random
from datetime import datetime
from fractions import Fraction

import numpy
import openpyxl
import pandas
import pytest

import exactrsa as rsa
from exactrsa import read_counts
from exactrsa.core.value_reader import read_value
from exactrsa.io.truth_tables import read_truth_table
from exactrsa.io.typed_cells import make_cell, may_be_simple_fraction

SCALE = {"some": ["few", "every"], "all": ["every"]}
SPEAKER = rsa.Model(SCALE).speaker(1)
HEADER = ["utterance", "few", "every"]
COUNT_HEADER = ["given", "response", "count"]
DATE = datetime(2027, 1, 3)


def make_workbook(rows, *merged_ranges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for name in merged_ranges:
        book.active.merge_cells(name)
    book.save(file := io.BytesIO())
    file.seek(0)
    return file


def read_lexicon(source):
    return read_truth_table(source)["lexicon"]


@pytest.mark.parametrize(
    ("rows", "merged_ranges"),
    [
        ([HEADER, ["some", 1], ["all", 0, 1]], ["B2:C2"]),
        ([HEADER, ["some", 1, 1], ["all", 0]], ["C2:C3"]),
        ([["Scale"], HEADER, ["some", 1], ["all", 0, 1]], ["A1:C1", "B3:C3"]),
        (
            [["word", "state"], [None, "few", "every"], ["some", 1, 1], ["all", 0, 1]],
            ["A1:A2", "B1:C1"],
        ),
        ([["word", "state"], ["some", "few"], [None, "every"], ["all", "every"]], ["A2:A3"]),
    ],
)
def test_merged_cells_share_their_value(rows, merged_ranges):
    assert read_lexicon(make_workbook(rows, *merged_ranges)) == SCALE


@pytest.mark.parametrize(
    ("rows", "merged_range"),
    [
        ([[*HEADER, None], ["some", 1, 1, 0], ["all", 0, 1, 1]], "C1:D1"),
        ([HEADER, ["some", 1, 1], [None, 0, 1]], "A2:A3"),
        ([HEADER, ["some", 1, 1], ["Strong terms"], ["all", 0, 1]], "A3:C3"),
    ],
)
def test_ambiguous_merged_range_is_named(rows, merged_range):
    with pytest.raises(rsa.ModelError, match=f"merged cells {merged_range}"):
        read_lexicon(make_workbook(rows, merged_range))


def test_merged_condition_applies_to_each_row():
    book = make_workbook([COUNT_HEADER, ["every", "all", 8], [None, "some", 2]], "A2:A3")
    assert read_counts(book, SPEAKER, drop=True) == {"every": {"all": 8, "some": 2}}


def test_merged_count_is_not_doubled():
    book = make_workbook([COUNT_HEADER, ["every", "all", 8], ["every", "some"]], "C2:C3")
    with pytest.raises(rsa.ModelError, match="merged cells C2:C3 hold one count"):
        read_counts(book, SPEAKER)


def test_fully_merged_trials_are_ambiguous():
    book = make_workbook([["given", "response"], ["every", "all"]], "A2:A3", "B2:B3")
    with pytest.raises(rsa.ModelError, match="merged cells A2:A3"):
        read_counts(book, SPEAKER, count=None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["utterance", DATE, "3/3"], ["some", 1, 1]], "cell B1 holds the date"),
        ([HEADER, [DATE.time(), 1, 1]], "cell A2 holds the date or time"),
        ([["word", "state"], ["some", DATE]], "cell B2 holds the date"),
        ([HEADER, ["#NAME?", 1, 1]], "cell A2 holds the formula error"),
    ],
)
def test_converted_label_is_named(rows, message):
    with pytest.raises(rsa.ModelError, match=message):
        read_lexicon(make_workbook(rows))


def test_date_heading_survives_pandas_as_error():
    frame = pandas.read_excel(make_workbook([["utterance", DATE, "3/3"], ["some", 1, 1]]))
    with pytest.raises(rsa.ModelError, match="holds the date"):
        read_lexicon(frame)


@pytest.mark.parametrize(
    "rows", [[COUNT_HEADER, ["some", DATE, 1]], [["given", DATE, "3/3"], ["some", 1, 2]]]
)
def test_date_in_counts_is_not_dropped(rows):
    listener = rsa.Model({"some": ["1/3", "3/3"]}).listener(0)
    with pytest.raises(rsa.ModelError, match="cell B[12] holds the date"):
        read_counts(make_workbook(rows), listener, drop=True)


def test_date_column_can_be_ignored_or_selected():
    rows = [
        ["day", *COUNT_HEADER],
        [DATE, "few", "some", 1],
        [datetime(2027, 1, 4), "few", "some", 2],
    ]
    assert read_counts(make_workbook(rows), SPEAKER) == {"few": {"some": 3}}
    assert read_counts(make_workbook(rows), SPEAKER, only={"day": DATE}) == {"few": {"some": 1}}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1 / 3, "1/3"),
        (1 / 7, "1/7"),
        (0.333333333333333, "1/3"),
        (1 - 0.7, "0.3"),
        (0.3333, "0.3333"),
    ],
)
def test_workbook_number_is_exact(value, expected):
    book = make_workbook([HEADER, ["some", value, 0]])
    assert read_lexicon(book) == {"some": {"few": Fraction(expected)}}


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (1 / 3, "float64", "1/3"),
        (1 / 3, "Float64", "1/3"),
        (0.1, "float32", "1/10"),
        (0.1, "Float32", "1/10"),
        (1 / 3, "float32", "1/3"),
        (0.3333, "float64", "0.3333"),
        (Fraction(1, 10_007), "object", "1/10007"),
    ],
)
def test_data_frame_number_is_read_as_scalar(value, dtype, expected):
    frame = pandas.DataFrame({"few": [value], "every": [None]}, index=["some"], dtype=dtype)
    assert read_lexicon(frame) == {"some": {"few": Fraction(expected)}}


@pytest.mark.parametrize("float_type", [float, numpy.float64, numpy.float32])
def test_float_fast_path_agrees_with_scalar_reader(float_type):
    rng = random.Random(0)
    values = [0.0, 5e-324, 1e-30, 1e22, 1 / 9_999, 1 / 10_001]
    for _ in range(500):
        scale = 10 ** rng.randrange(13)
        values.append(rng.uniform(-scale, scale))
        values.append(round(rng.uniform(0, scale), rng.randrange(10)))
        values.append(rng.randrange(-scale, scale) / rng.randrange(1, rng.choice([120, 12_000])))
    for value in map(float_type, values):
        expected = Fraction(str(read_value(value, "value", {}).value))
        cell = make_cell(value)
        assert cell.value == Fraction(cell) == expected, value


@pytest.mark.parametrize("exponent", range(-7, 1))
def test_float32_with_six_digits_is_its_decimal(exponent):
    for digits in [123_456, *random.Random(0).sample(range(10**5, 10**6), 100)]:
        text = f"{digits}e{exponent}"
        assert make_cell(numpy.float32(text)).value == Fraction(text)


def test_measured_floats_take_fast_path():
    rng = random.Random(0)
    values = [rng.uniform(0, 1000) for _ in range(1000)]
    assert sum(may_be_simple_fraction(value, 2.0**-52, 10_000) for value in values) < 5


def test_typed_number_has_no_ambiguous_mark():
    rows = [["every", "all", 1.125], ["every", "some", "0,5"], ["few", "some", 2]]
    expected = {"every": {"all": Fraction(9, 8), "some": Fraction(1, 2)}, "few": {"some": 2}}
    assert read_counts(pandas.DataFrame(rows, columns=COUNT_HEADER), SPEAKER) == expected
    assert read_counts(make_workbook([COUNT_HEADER, *rows]), SPEAKER) == expected


@pytest.mark.parametrize("label", [1 / 3, Fraction(1, 3), "1/3"])
def test_float_cell_matches_fractional_label(label):
    frame = pandas.DataFrame([["some", 1 / 3, 2]], columns=COUNT_HEADER)
    assert read_counts(frame, rsa.Model({"some": [label]}).listener(0)) == {"some": {label: 2}}


@pytest.mark.parametrize(
    "text",
    [
        "utterance,few,every\nsome,NA,1\nall,0,1\n",
        "utterance,few,every\nsome,NA,TRUE\nall,FALSE,TRUE\n",
        "utterance,meaning,truth\nsome,few,NA\nall,few,0\nall,every,1\n",
    ],
)
def test_nan_beside_zero_is_missing_data(text):
    with pytest.raises(rsa.ModelError, match="line 2, column .*NaN is missing data"):
        rsa.load(pandas.read_csv(io.StringIO(text)))


def test_nan_in_wide_counts_is_missing_only_beside_zero():
    frame = pandas.DataFrame({"some": [5, 2], "all": [None, 8]}, index=["few", "every"])
    assert read_counts(frame, SPEAKER) == {"few": {"some": 5}, "every": {"some": 2, "all": 8}}
    with pytest.raises(rsa.ModelError, match="column 'all': it is blank or NA"):
        read_counts(frame.replace(2, 0), SPEAKER)


def test_multi_index_is_read_as_columns():
    pairs = [["some", "few", 1], ["some", "every", 1], ["all", "every", 1]]
    frame = pandas.DataFrame(pairs, columns=["utterance", "meaning", "truth"])
    assert read_lexicon(frame.set_index(["utterance", "meaning"]).truth) == SCALE
    pivoted = frame.pivot(index="utterance", columns="meaning")
    assert read_lexicon(pivoted) == {"all": ["every"], "some": ["every", "few"]}


def test_labels_are_plain_strings():
    model = rsa.load(pandas.DataFrame({1: [1], 2: [1]}, index=pandas.Index([5], name="word")))
    assert set(map(type, [*model.meanings, *model.utterances])) == {str}
