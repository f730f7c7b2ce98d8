from fractions import Fraction

import pytest

import exactrsa as rsa
from exactrsa.io.file_reader import read_file
from exactrsa.io.records import read_records
from exactrsa.io.truth_tables import read_truth_table


@pytest.fixture
def save_table(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


RECORDS = {
    "clean": "word,bet\nred,0.5\nbig one,12\n",
    "excel": "\ufeffword;bet\r\nred;0,5\r\nbig one;12\r\n",
    "separator hint": "sep=;\nword;bet\nred;0,5\nbig one;12\n",
    "tabs": "word\tbet\nred\t0,5\nbig one\t12",
    "old mac": "word,bet\rred,0.5\rbig one,12\r",
    "title": '"Bets" by word, 2020;\n\nword,bet\nred,0.5\n,\n\nbig one,12\n,\n',
    "case and space": ' Word , BET\nred , 0.5\n "big one", 12\n',
    "margins": ",word,bet,,\n,red,0.5,,\n,big one,12,,\n",
    "trailing commas": "word,bet\nred,0.5,\nbig one,12,\n",
    "quoted commas": 'word,bet\nred,"0,5"\nbig one,"12,0"\n',
    "other columns": 'bet,note,word\n1/2,"one\ntwo",red\n1.2e+01,NA,big one\n',
    "write.csv": '"","word","bet"\n"1","red",0.5\n"2","big one",12\n',
    "write.table": '"word" "bet"\n"3" "red" 0.5\n"7" "big one" 12\n',
    "write.table, quote": '"word" "note" "bet"\n"1" "red" "a \\"b\\"" 0.5\n"2" "big one" "" 12',
    "backslash": 'word,note,bet\nred,"C:\\",0.5\nbig one,"a\\""b",12\n',
    "qualtrics": 'word,bet\nWhich word?,"Bet, please"\n"{""ImportId"":""QID1""}","{""ImportId"":'
    '""QID2""}"\nred,0.5\nbig one,12\n',
    "qualtrics, two rows": "StartDate,word,bet\nStart Date,Which?,Bet\n1,red,0.5\n2,big one,12\n",
    "code fence": "```csv\nword,bet\nred,0.5\nbig one,12\n```\n",
    "fullwidth digits": "word,bet\nred,０．５\nbig one,１２\n",
    "json strings": 'word,bet\nred,"""0.5"""\nbig one,"""12"""\n',
    "markdown": "# Bets\n\n| word | bet |\n|:--|--:|\n| **red** | `0.5` |\n| big one | 12 |\nEnd",
    "markdown in a cell": 'word,bet,note\nred,0.5,"a | b\n--|--\n1 | 2"\nbig one,12,\n',
    "numbered comments": "# 1. word.\n# 2. bet.\nword,bet\nred,0.5\nbig one,12\n",
    "pcibex": "# 1. Word.\n# 2. Bet.\nred,0.5\nbig one,12\n",
    "write.table unquoted": "word,bet\n1,red,0.5\n2,big one,12\n",
}


@pytest.mark.parametrize("variant", RECORDS)
def test_record_file_variants_give_same_rows(save_table, variant):
    rows = read_records(save_table(RECORDS[variant]), ["word", "bet"])
    actual = [(row.read_optional_text("word"), row.read_number("bet")) for row in rows]
    assert actual == [("red", Fraction(1, 2)), ("big one", 12)]


def test_row_has_line_number_and_named_cells(save_table):
    path = save_table('Title\n\nWord,Note,Keep\nred,"one\ntwo",TRUE\n\nblue,NA,0\n')
    first, second = read_records(path, ["word"])
    assert (first.sheet.name, first.line, second.line) == (str(path), 4, 7)
    assert first.sheet.column_names == ["Word", "Note", "Keep"]
    assert [first.read_optional_text("note"), second.read_optional_text("note")] == [
        "one\ntwo",
        None,
    ]
    assert [first.sheet.has_column("note"), first.sheet.has_column("age")] == [True, False]
    assert [first.read_bool("keep"), second.read_bool("keep")] == [True, False]
    with pytest.raises(rsa.ModelError, match="line 7, column 'note': it is blank"):
        second.read_required_text("note")
    with pytest.raises(rsa.ModelError, match="line 4, column 'word': 'red' is not 1, 0"):
        first.read_bool("word")


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("word,bet\na,1.250\n", "5/4"),
        ("word;bet\na;1,250\nb;0,5\n", "5/4"),
        ("word;bet\na;1.250\nb;0,5\n", "1250"),
        ('word,bet\na,"1,250"\nb,0.5\n', "1250"),
        ('word,bet\na,"1,250,000.5"\n', "1250000.5"),
        ("word;bet\na;1\xa0250,5\n", "1250.5"),
        ("word;bet\na;−0,125\n", "-1/8"),
    ],
)
def test_column_disambiguates_decimal_mark(save_table, content, value):
    assert read_records(save_table(content), ["bet"])[0].read_number("bet") == Fraction(value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n\n", "is empty"),
        ("word,bet\n", "line 1: there are no rows"),
        ("word,bets\na,1\n", "line 1: there is no column 'bet'. Is it 'bets'"),
        ("word,bet,Bet ,bet\na,1,2,3\n", "two columns are named 'bet'"),
        ("word,bet\na,1\n\nb\n", "line 4: the header on line 1 has 2 cells, and this row has 1"),
        ("word,bet\na,0,5\nb,1,5\n", "line 2: .* this row has 3"),
        ("word,bet\na,1\nword,bet\nb,2\n", "line 3: this row repeats the header"),
        ('word,bet\n"a,1\nb,2\n', "line 2: .* Check its quotes"),
        ("word,bet\na,1\nb,NA\n", "line 3, column 'bet': it is blank or NA"),
        ("word,bet\na,50%\n", "line 2, column 'bet': '50%' is not a number"),
        ("word,bet\na,1e999999999\n", "line 2, column 'bet'"),
        ('word,bet\na,"1,250"\n', "line 2, column 'bet': .* could group thousands"),
        ("word;bet\na;1.250\n", "line 2, column 'bet': .* could group thousands"),
        ("word\tbet\tage\na\t1.250\t2,5\n", "could group thousands"),
        (bytes(range(256)), "this is not text"),
    ],
)
def test_invalid_record_file_is_rejected(save_table, content, message):
    with pytest.raises(rsa.ModelError, match=f"table.csv.*{message}"):
        [row.read_number("bet") for row in read_records(save_table(content), ["word", "bet"])]


def test_missing_and_oversized_files(save_table, tmp_path):
    with pytest.raises(rsa.ModelError, match="none.csv: cannot be read"):
        read_records(tmp_path / "none.csv", ["word"])
    with pytest.raises(rsa.TooLargeError, match="larger than 1 MB"):
        read_file(save_table("1" * (2**20 + 1)), 2**20)


def test_reads_published_counts(reference):
    rows = read_records(reference / "data/qing_franke_2015/counts.csv", ["task", "count"])
    assert [row.read_number("count") for row in rows[:3]] == [71, 139, 30]


TRUTH_TABLES = {
    "clean": ",few,every\nsome,1,1\nall,0,1\n",
    "named corner": "Quantifier,few,every\nsome,1,1\nall,0,1\n",
    "excel": "\ufeffScalars;;\r\n;;\r\n;few;every\r\nsome;1,0;WAHR\r\n;;\r\nall;;1,000\r\n",
    "words": "\tfew\tevery\nsome\tTRUE\tyes\nall\tFalse\tT\n",
    "crosses": ",few,every\nsome,x,X\nall,,x\n",
    "percentages": ",few,every\nsome,100%,100 %\nall,0%,100%\n",
    "short title": "Scalars, draft\nword,few,every\nsome,1,1\nall,0,1\n",
    "wide title": "Scalars, draft, March\n,few,every\nsome,1,1\nall,0,1\n",
    "wider title": "Scalars, draft, March, 2020\nform,few,every\nsome,1,1\nall,0,1\n",
    "utterances last": "few,every,utterance\n1,1,some\n0,1,all\n",
    "pairs": "utterance,meaning,truth\nsome,few,1\nsome,every,1\nall,few,0\nall,every,1\n",
    "true pairs": "word;state\nsome;few\nsome;every\nall;every\n",
    "pairs from R": '"truth" "meaning" "word"\n"1" T "few" "some"\n"2" T "every" "some"\n'
    '"3" T "every" "all"\n',
    "notes": ",few,Notes,every\nsome,1,weak,1\nall,0,,1\n",
    "markdown": "|  | few | every |\n|---|:-:|---|\n| some | 1 | 1 |\n| all | | 1 |\n",
    "markdown without borders": "word | few | every\n--- | --- | ---\nsome | 1 | 1\nall | 0 | 1",
    "margins": ",,,,\n,,few,every,\n,some,1,1,\n,all,0,1,\n",
    "write.table": '"few" "every"\n"some" TRUE TRUE\n"all" FALSE TRUE\n',
    "write.csv": '"","form","few","every"\n"1","some",1,1\n"2","all",0,1\n',
}


@pytest.mark.parametrize("variant", TRUTH_TABLES)
def test_truth_table_variants_give_same_lexicon(save_table, variant):
    assert read_truth_table(save_table(TRUTH_TABLES[variant])) == {
        "lexicon": {"some": ["few", "every"], "all": ["every"]},
        "meanings": ["few", "every"],
    }


def test_yes_and_no_after_row_numbers_are_utterances(save_table):
    table = save_table('"","answer","a","b"\n"1","yes",1,0\n"2","no",0,1\n')
    assert read_truth_table(table)["lexicon"] == {"yes": ["a"], "no": ["b"]}


@pytest.mark.parametrize("heading", ["bet.target", "Bet Target"])
def test_heading_matches_with_other_word_separator(save_table, heading):
    (row,) = read_records(save_table(f"word,{heading}\na,5\n"), ["word", "bet_target"])
    assert row.read_number("bet_target") == 5


def test_markdown_file_unescapes_labels(tmp_path):
    path = tmp_path / "table.md"
    path.write_text("| word | a\\|b | c\\_d |\n|---|---|---|\n| *some* | 1 | 1 |\n")
    assert read_truth_table(path)["lexicon"] == {"some": ["a|b", "c_d"]}


def test_graded_truth_is_exact(save_table):
    lexicon = read_truth_table(save_table(";a;b;c\ntall;0;0,1;1/3\n"))["lexicon"]
    assert lexicon == {"tall": {"b": Fraction(1, 10), "c": Fraction(1, 3)}}


@pytest.mark.parametrize("corner", ["", "Utterance"])
def test_labels_that_look_like_values_stay_labels(save_table, corner):
    lexicon = read_truth_table(save_table(f"{corner},0,1\n1,0,1\nno,1,0\nNA,1,1\n"))["lexicon"]
    assert lexicon == {"1": ["1"], "no": ["0"], "NA": ["0", "1"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("some\nall\n", "only one column"),
        ("some,1,1\nall,0,1\n", "line 1: this row holds truth values"),
        (",a,\nsome,1,1\nall,0,1\n", "line 2: .* this row has 3"),
        (",a,,b\nsome,1,1,1\n", "line 1: some values have no meaning"),
        ("word,state,truth\na,b,1\na,b,0\n", "line 3: the pair .* is listed twice"),
        ("word,state,truth\na,b,1\na,c,NA\n", "line 3, column 'truth': 'NA' is missing"),
        ("word,state\nsome,a\nSome,b\n", "line 3: 'Some' may or may not be the same"),
        (",a,a\nsome,1,1\n", "the meaning 'a' is listed twice"),
        (",a,b\nsome,1,ture\nall,0,1\n", "line 2, column 'b': 'ture' is not a truth value"),
        ("form,a,b\nsome,ja,ja\nall,0,1\n", "line 2, column 'a': 'ja' is not a truth value"),
        (",a,note\nsome,1,ture\nall,0,1\n", "line 2, column 'note'"),
        ("|w|a|\n|--|--|\n|x|1|\n\n|w|b|\n|--|--|\n|y|1|", "line 6 .* second Markdown table"),
        ("|w|a|\n|--|--|\n|x|1|\nNote\n|y|1|", "line 5 .* second Markdown table"),
        (",a,b\nsome,1,x\n", "line 2, column 'b'"),
        (",a,b\nsome,1,1\nall,NA,1\n", "line 3, column 'a': 'NA' is missing data"),
        (",a,b\nsome,1,1\nall,0,1\nTotal,1,2\n", "line 4, column 'b': '2' is not"),
        (",a,b\nx,1,0\ny,0,1\nTotal,1,1\n", "line 4: this row holds totals"),
        (",a,b,Sum\nx,1,0,1\ny,0,1,1\n", "column 'Sum': this column holds totals"),
        (",a,b\nsome,1,1\nall,1\nno,0,0\n", "line 3: .* this row has 2"),
        (",a,b\nsome,1,1\nsome,0,1\n", "line 3: the utterance 'some' is listed twice"),
        (",a,b\nsome,1,1\n,0,1\n", "line 3: some values have no utterance"),
    ],
)
def test_invalid_truth_table_is_rejected(save_table, content, message):
    with pytest.raises(rsa.ModelError, match=f"table.csv.*{message}"):
        read_truth_table(save_table(content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [";§;°\n†;1;0", "café,€5\r\nà,1\r\n", "# coding: cp1252\né,è"])
def test_text_in_each_encoding(save_table, text, encoding):
    assert read_file(save_table(text.encode(encoding))).text == text


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["très grand", "quelques élèves", "café"]),
        ("cp1252", ["größer", "Äpfel", "“einige”"]),
        ("cp1251", ["некоторые", "все", "несколько"]),
        ("cp1250", ["některé", "všechny", "několik"]),
        ("gbk", ["一些学生", "所有学生", "少数"]),
        ("shift_jis", ["いくつか", "すべて", "少数"]),
    ],
)
def test_legacy_code_page_keeps_labels(save_table, encoding, labels):
    some, every, few = labels
    content = f"utterance,{few},every\n{some},1,1\n{every},0,1\n".encode(encoding)
    assert read_truth_table(save_table(content))["lexicon"] == {
        some: [few, "every"],
        every: ["every"],
    }


def test_encoding_is_detected_after_long_ascii_prefix(save_table):
    text = "word,bet\n" + "red,1\n" * 50_000 + "très,1\n"
    assert read_file(save_table(text)).text == text


def test_unicode_forms_of_one_label_are_unified(save_table):
    lexicon = read_truth_table(save_table("word,state\ncaf\xe9,a\ncafe\u0301,b\n"))["lexicon"]
    assert lexicon == {"caf\xe9": ["a", "b"]}


@pytest.mark.parametrize("text", ["\t🔵\n✅\t1", ",¬∃,∃¬∀\nall,1,1\nε,1,1", ";red;□p\nλx;1;0"])
def test_symbols_are_detected_as_utf_8(save_table, text):
    assert read_file(save_table(text)).text == text


def test_truth_table_with_20_000_columns(save_table):
    meanings = [f"meaning{n}" for n in range(20_000)]
    table = save_table(f",{','.join(meanings)}\nall{',1' * len(meanings)}")
    assert read_truth_table(table)["lexicon"] == {"all": meanings}


PRIOR_AND_COST_LABELS = [
    "prior",
    "PRIORS",
    "prior_prob",
    "P(meaning)",
    "Salience",
    "cost",
    "Word costs (nats)",
]


@pytest.mark.parametrize("label", PRIOR_AND_COST_LABELS)
@pytest.mark.parametrize(
    "content", [",few,every\nsome,1,1\n{},0.3,0.7\n", ",few,{},every\nsome,1,0,1\nall,0,2,1\n"]
)
def test_prior_or_cost_label_is_rejected(save_table, content, label):
    with pytest.raises(rsa.ModelError, match="looks like a prior or a cost"):
        rsa.load(save_table(content.format(label)))


@pytest.mark.parametrize("label", ["costly", "low cost", "prior to noon", "probable", "P(a)"])
def test_label_that_only_resembles_prior_or_cost_is_accepted(save_table, label):
    assert read_truth_table(save_table(f",{label}\n{label},1\n"))["lexicon"] == {label: [label]}
