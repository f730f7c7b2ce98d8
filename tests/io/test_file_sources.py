import datetime
import io
from pathlib import Path

import pandas
import pytest

import exactrsa as rsa
from exactrsa.io.truth_tables import read_truth_table

SAMPLES = Path(__file__).parent.parent / "samples"
SCALE = {"lexicon": {"some": ["few", "every"], "all": ["every"]}, "meanings": ["few", "every"]}
CELLS = [["utterance", "few", "every"], ["some", 1.0, True], ["all", None, 1]]


@pytest.fixture
def save_workbook(tmp_path):
    def save(*sheets):
        book = pytest.importorskip("openpyxl").Workbook()
        for number, rows in enumerate(sheets, 1):
            sheet = book.create_sheet(f"Part {number}")
            for row in rows:
                sheet.append(row)
        book.save(path := tmp_path / "table.xlsx")
        return path

    return save


def test_workbook_skips_titles_and_note_sheets(save_workbook):
    path = save_workbook([["Read me"]], [["A scale"], [], *CELLS], [["Notes", "on another sheet"]])
    assert read_truth_table(path) == read_truth_table(io.BytesIO(path.read_bytes())) == SCALE


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([CELLS, CELLS], "'Part 1' and 'Part 2' have the same first row"),
        ([[*CELLS, ["none", "=1-B2", 0]]], "formula in B4 has no saved value"),
        ([[*CELLS, ["most", datetime.date(2020, 1, 3), 1]]], "line 4, column 'few': cell B4"),
        ([[["Notes", "by"], ["none", "me"]], CELLS], "sheet 'Part 1'"),
        ([], "is empty"),
    ],
)
def test_ambiguous_workbook_is_rejected(save_workbook, sheets, message):
    with pytest.raises(rsa.ModelError, match=f"table.xlsx.*{message}"):
        rsa.load(save_workbook(*sheets))


def test_damaged_workbook_is_rejected(save_workbook):
    with pytest.raises(rsa.ModelError, match="damaged"):
        rsa.load(io.BytesIO(save_workbook(CELLS).read_bytes()[:2000]))


def test_data_frame_with_or_without_index():
    frame = pandas.DataFrame(CELLS[1:], columns=CELLS[0])
    pairs = frame.melt("utterance", var_name="meaning", value_name="truth")
    for table in (frame, frame.set_index("utterance"), pairs):
        assert read_truth_table(table) == SCALE


@pytest.mark.parametrize("name", ["scalar.csv", "scalar.toml"])
def test_open_file_with_or_without_name(name):
    path = SAMPLES / name
    with path.open() as text, path.open("rb") as binary:
        for file in (text, binary, io.StringIO("\ufeff" + path.read_text())):
            assert rsa.load(file, alpha=2).listener(1).p("few", given="some") == "5/6"
    with pytest.raises(rsa.ModelError, match="closed"):
        rsa.load(text)


def test_meanings_named_like_pair_headings_are_kept():
    table = io.StringIO("word,object,value\nthis,1,0\nthat,1,1\n")
    assert read_truth_table(table)["meanings"] == ["object", "value"]


def test_empty_tag_separator_is_the_default():
    objects = io.StringIO("object,tags\nball,red round\n")
    descriptions = io.StringIO("object,description\nball,red\n")
    corpus = rsa.experiments.read_corpus(objects, descriptions, separator="")
    assert corpus.objects == {"ball": ["red", "round"]}
