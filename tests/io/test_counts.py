from fractions import Fraction

import pandas
import pytest

import exactrsa as rsa
from exactrsa import read_counts

LISTENER = rsa.Model({"some": [1, 2], "all": [2]}).listener(1)


@pytest.fixture
def read_text_counts(tmp_path):
    def write_and_read(text, table=LISTENER, **options):
        path = tmp_path / "counts.csv"
        path.write_text(text)
        return read_counts(path, table, **options)

    return write_and_read


def test_cells_match_labels_and_rows_are_summed(read_text_counts):
    counts = read_text_counts("given,response,count\nsome,1,3\nSome,1.0,4\nsome,2,0.5\n")
    assert counts == {"some": {1: 7, 2: Fraction(1, 2)}}


def test_trial_rows_in_named_columns(read_text_counts):
    text = "task;heard;chose\nlisten;some;1\nspeak;x;y\nlisten;some;1\n"
    counts = read_text_counts(
        text, given="heard", response="chose", count=None, only={"task": "listen"}
    )
    assert counts == {"some": {1: 2}}


def test_one_column_per_variable(read_text_counts):
    table = rsa.papers.scalar_stress().listener(1)
    counts = read_text_counts(
        "word,tone,response,count\npassed,plain,aced,2\n", table, given=["word", "tone"]
    )
    assert counts == {("passed", "plain"): {"aced": 2}}


def test_empty_label_matches_its_printed_form(read_text_counts):
    table = rsa.Model({"tall": [2], "": [1, 2]}).speaker(1)
    assert read_text_counts('given,response,count\n2,"""""",5\n', table) == {2: {"": 5}}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("sme,1,3", "line 3.*Did you mean 'some'"),
        ("some,NA,3", "line 3.*blank or NA"),
        ("some,1,NA", "line 3.*blank or NA"),
        ("some,1,-3", "line 3.*negative"),
    ],
)
def test_invalid_row_error_has_line_number(read_text_counts, row, message):
    with pytest.raises(rsa.ModelError, match=message):
        read_text_counts(f"given,response,count\nsome,1,3\n{row}\n")


def test_identically_printed_labels_are_rejected(read_text_counts):
    with pytest.raises(rsa.ModelError, match="could be any of 1, '1'"):
        read_text_counts("given,response,count\nw,1,3\n", rsa.Model({"w": [1, "1"]}).listener(0))


def test_empty_selection_is_error(read_text_counts):
    with pytest.raises(rsa.ModelError, match="no row has task = speak.*'listen'"):
        read_text_counts("task,given,response,count\nlisten,some,1,3\n", only={"task": "speak"})


def test_selection_rejects_trailing_punctuation(read_text_counts):
    with pytest.raises(rsa.ModelError, match="line 2.*almost 'listen'"):
        read_text_counts("task,given,response,count\nlisten.,some,1,3\n", only={"task": "listen"})


def test_labels_match_after_normalization(read_text_counts):
    table = rsa.Model({"big dog": [0.5, 1]}).listener(0)
    assert read_text_counts("given;response;count\nBig_dog;0,5;3\n", table) == {"big dog": {0.5: 3}}


SPEAKER = rsa.Model({"some": ["few", "every"], "all": ["every"]}).speaker(1)


@pytest.mark.parametrize(
    "text",
    [
        "given,some,all\nfew,5,\nevery,2,8\n",
        "Counts of some\n\n;All;Some\nfew;;5\nevery;8;2\n",
        "person,state,some,all\n1,few,5,\n1,every,1,3\n2,every,1,5\n",
        '"some" "all"\n"few" 5 ""\n"every" 2 8\n',
    ],
)
def test_wide_table_layouts(read_text_counts, text):
    assert read_text_counts(text, SPEAKER) == {"few": {"some": 5}, "every": {"some": 2, "all": 8}}


def test_misspelt_wide_heading_is_error(read_text_counts):
    with pytest.raises(rsa.ModelError, match="'al'.*Did you mean 'all'"):
        read_text_counts("given,some,al\nevery,2,8\n", SPEAKER)


def test_trial_data_frame_matches_crosstab():
    trials = pandas.DataFrame({"given": ["some"] * 3, "response": [1, 2, 1]})
    cross_table = pandas.crosstab(trials.given, trials.response)
    expected = {"some": {1: 2, 2: 1}}
    assert (
        read_counts(trials, LISTENER, count=None) == read_counts(cross_table, LISTENER) == expected
    )


def test_rows_are_dropped_only_on_request_and_are_counted(read_text_counts):
    text = "given,response,count\nsome,1,3\nsome,NA,1\nsome,2,\nnone,1,4\n"
    with pytest.raises(rsa.ModelError, match="line 3.*drop=True"):
        read_text_counts(text)
    counts = read_text_counts(text, drop=True)
    assert counts == {"some": {1: 3}}
    assert counts.dropped == {"with a missing value": 2, "with the unknown utterance 'none'": 1}
    with pytest.raises(rsa.ModelError, match="every row was dropped: 1 with the unknown"):
        read_text_counts("given,response,count\nnone,1,4\n", drop=True)


def test_wide_table_ignores_unrelated_response_column(read_text_counts):
    # Synthetic data in jsPsych's layout.
    text = 'rt,response,given,some,all\n812,"{""Q0"":""ok""}",few,5,0\n640,null,every,2,8\n'
    assert read_text_counts(text, SPEAKER) == {
        "few": {"some": 5, "all": 0},
        "every": {"some": 2, "all": 8},
    }


def test_response_column_with_labels_is_not_ignored(read_text_counts):
    with pytest.raises(rsa.ModelError, match="no column 'count'.*rename the column 'response'"):
        read_text_counts("given,response,some,all\nevery,all,1,1\n", SPEAKER)


def test_json_quoted_cells_match_labels(read_text_counts):  # made up, in Mechanical Turk's layout
    table = rsa.Model({"some": ["few"], "SOME": ["few"]}).speaker(1)
    text = 'given,response,count\n"""few""","""some""","""3"""\n"""Few""","""SOME""",1\n'
    assert read_text_counts(text, table) == {"few": {"some": 3, "SOME": 1}}


PAIR, REVERSED_PAIR = ("Mary", "Bill"), ("Bill", "Mary")
PAIR_LEXICON = {PAIR: ["a"], REVERSED_PAIR: ["b"]}


@pytest.mark.parametrize("cell", ["(Mary, Bill)", "('Mary', 'Bill')", "Mary, Bill"])
def test_tuple_label_in_one_column(read_text_counts, cell):
    table = rsa.Model(PAIR_LEXICON).speaker(1)
    assert read_text_counts(f'given,response,count\na,"{cell}",2\n', table) == {"a": {PAIR: 2}}


@pytest.mark.parametrize("label", [PAIR, "Mary, Bill"])
def test_tuple_label_in_one_column_per_slot(read_text_counts, label):
    table = rsa.Model({label: ["a"], REVERSED_PAIR: ["b"]}).speaker(1)
    text = "given,subject,object,count\na,mary,Bill,2\na,Bill,Bill,1\n"
    with pytest.raises(rsa.ModelError, match=r"line 3: Unknown utterance \('Bill', 'Bill'\)"):
        read_text_counts(text, table, response=["subject", "object"])
    assert read_text_counts(text, table, response=["subject", "object"], drop=True) == {
        "a": {label: 2}
    }


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["subject", "object", "tone"], (PAIR, "plain")),
        (["both", "tone"], (PAIR, "plain")),
        (["subject", "object"], PAIR),
    ],
)
def test_slot_columns_combine_with_second_variable(read_text_counts, given, expected):
    table = rsa.Model(PAIR_LEXICON, prosody={"plain": None, "loud": None}).listener(1)
    text = 'subject,object,both,tone,response,count\nMary,Bill,"(Mary, Bill)",plain,a,2\n'
    assert read_text_counts(text, table, given=given) == {expected: {"a": 2}}


def test_point_beside_integer_counts_is_ambiguous(read_text_counts):
    with pytest.raises(rsa.ModelError, match="line 2.*Write 1250 for thousands"):
        read_text_counts("given\tresponse\tcount\nsome\t1\t1.250\nsome\t2\t80\n")


def test_row_numbers_are_not_read_as_conditions():
    table = rsa.Model({"some": [1, 2], "all": [2]}).speaker(1)
    frame = pandas.DataFrame({"state": [2, 1], "some": [2, 5], "all": [8, 0]}, index=[1, 2])
    assert read_counts(frame, table) == {2: {"some": 2, "all": 8}, 1: {"some": 5, "all": 0}}
    with pytest.raises(rsa.ModelError, match="any of the columns 'person', 'state'"):
        read_counts(frame.rename_axis("person"), table)
