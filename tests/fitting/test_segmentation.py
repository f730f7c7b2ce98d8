"""Descriptions in a script without spaces. All data here are made up."""

import pytest

import exactrsa as rsa
from exactrsa.experiments import analyse_production

OBJECTS = {"a": "红 球", "b": "蓝 球"}


def test_unsegmented_descriptions_are_rejected():
    with pytest.raises(rsa.ModelError, match="'红色的球' contains the tag '红'"):
        analyse_production(OBJECTS, [("a", "红"), ("a", "红色的球")])


def test_segmented_descriptions_may_contain_longer_words():
    production = analyse_production(OBJECTS, [("a", "红 球"), ("a", "粉红")])
    assert {point.tag: point.share for point in production.points} == {"红": 0.5, "球": 0.5}
