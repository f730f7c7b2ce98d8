"""`only={column: value}`. All data here are made up."""

import io

import numpy
import pytest

import exactrsa as rsa
from exactrsa.io.records import read_records

pytestmark = pytest.mark.filterwarnings("error")


def select_indices(cells, value):
    text = "index;item\n" + "".join(f"{index};{cell}\n" for index, cell in enumerate(cells))
    return [
        row.read_number("index")
        for row in read_records(io.StringIO(text), ["index"], {"item": value})
    ]


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["SOME", "some"], ["10", "010"], [10, "010"]])
def test_exact_match_excludes_loose_matches(cells):
    for index, value in enumerate(cells):
        with pytest.warns(UserWarning, match=f"rows with '{cells[1 - index]}' are not selected"):
            assert select_indices(cells, value) == [index]
    assert select_indices(cells, cells) == [0, 1]


def test_exact_match_is_found_before_other_filters():
    table = io.StringIO("list,item\nA,1.1\nB,1.10\n")
    with pytest.warns(UserWarning), pytest.raises(rsa.ModelError, match="no row has item = 1.1"):
        read_records(table, [], {"list": "B", "item": "1.1"})


@pytest.mark.parametrize(
    ("cells", "value", "expected"),
    [
        (["1.0", "TRUE", "FALSE"], "1", [0, 1]),
        (["0,5", "5"], 0.5, [0]),
        (["F", "N", "0"], "F", [0]),
        (["Listen", "speak"], "listen", [0]),
        (['"""A"""', "A", "B"], "A", [0, 1]),
        (["1", "yes", "FALSE"], True, [0, 1]),
        (["1", "yes", "FALSE"], numpy.False_, [2]),
        (["A", "B", "C"], ["A", "B"], [0, 1]),
        (["A", "B", "C"], {"A", "C"}, [0, 2]),
        (["1", "2", "3"], numpy.array([2, 3]), [1, 2]),
        (["", "timeout", "NA"], "", [0, 2]),
        (["", "timeout", "NA"], None, [0, 2]),
        (["", "timeout", "", "NA"], "timeout", [1]),
        (["0", "", "1"], [False, ""], [0, 1]),
    ],
)
def test_value_selects_rows(cells, value, expected):
    assert select_indices(cells, value) == expected


def test_listed_value_without_rows_warns():
    with pytest.warns(UserWarning, match="no row has 'Z'"):
        assert select_indices(["A", "B"], ["A", "Z"]) == [0]


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        (["A", "", "B", ""], "A", "line 3.*may or may not repeat the 'A'"),
        (["", "0", "1"], False, "line 2.*blank or NA"),
        (["A"], [], "is empty"),
        (["A"], "", "no row has item = blank"),
    ],
)
def test_ambiguous_selection_is_rejected(cells, value, message):
    with pytest.raises(rsa.ModelError, match=message):
        select_indices(cells, value)
