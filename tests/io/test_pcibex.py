"""PCIbex results. All data here are made up."""

import io

import pytest

import exactrsa as rsa
from exactrsa import read_counts
from exactrsa.io.records import read_records

RESULTS = """#
# Results on Monday, made up
# Columns below this comment are as follows:
# 1. Results reception time.
# 2. Parameter.
# 3. Value.
# 4. Comments.
1,_Trial_,Start,NULL
# 4. Sentence.
# 5. Comments.
1,Choice,few,well%2C some,NULL
1,Choice,every,all,NULL
1,_Trial_,End,all,NULL
# Columns below this comment are as follows:
# 1. Results reception time.
# 2. Sentence.
# 3. Parameter.
# 4. Value.
2,all,Choice,every
"""
GROUPS = """# The lines below this comment are in groups of 2.
#
# Line 1:
#     Col. 1: Item.
#     Col. 2: Sentence.
# Line 2:
#     Col. 1: Item.
#     Col. 2: Answer.
1,"some
1,few
2,all
2,every
"""


def test_columns_follow_each_block():
    listener = rsa.Model({"well, some": ["few", "every"], "all": ["every"]}).listener(1)
    options = {"given": "Sentence", "response": "Value", "only": {"Parameter": "Choice"}}
    counts = read_counts(io.StringIO(RESULTS), listener, count=None, **options)
    assert counts == {"well, some": {"few": 1}, "all": {"every": 2}}


def test_rows_cycle_through_grouped_layouts():
    rows = read_records(io.StringIO(GROUPS), ["Sentence", "Answer"])
    cells = [(row.read_optional_text("Sentence"), row.read_optional_text("Answer")) for row in rows]
    assert cells == [('"some', None), (None, "few"), ("all", None), (None, "every")]


def test_missing_column_lists_commented_names():
    with pytest.raises(rsa.ModelError, match="no column 'given'.*'Parameter', 'Value'"):
        read_records(io.StringIO(RESULTS), ["given"])


@pytest.mark.parametrize("row", ["2,well, some,Choice,few", "2,all,Choice"])
def test_misaligned_row_is_rejected(row):
    with pytest.raises(rsa.ModelError, match="line 20 has . cells.* name 4 columns"):
        read_records(io.StringIO(RESULTS + row), ["Value"])
