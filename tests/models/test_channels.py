"""Rule-based channels, against explicit rows and against brute-force enumeration."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pytest
from sympy import Rational

import exactrsa as rsa

epsilon, k = rsa.rate("epsilon"), rsa.positive("k")


def assert_rows(noise, rows):
    """Check P(heard | said) through the literal listener.

    Under one latent value each utterance names its own meaning and passes through `noise`. Under
    the other it passes through `rows`. Every joint posterior ties only if the channels are equal.
    """
    lexicon = {utterance: [utterance] for utterance in rows}
    mixture = rsa.uncertain(
        lambda use_builder: rsa.Model(lexicon, noise=noise if use_builder else rows),
        use_builder=[1, 0],
    )
    table = mixture.listener(0).to_dict()
    assert table.keys() == rows.keys() | {v for row in rows.values() for v in row if row[v]}
    for heard, posterior in table.items():
        for utterance in rows if posterior else ():
            assert posterior[utterance, 1] == posterior[utterance, 0], (utterance, heard)


def test_confusion_among_all_utterances():
    rows = {u: {v: 1 - 2 * epsilon if u == v else epsilon for v in "abc"} for u in "abc"}
    assert_rows(rsa.confusion(epsilon), rows)


def test_confusion_among_some_utterances():
    rows = {"a": {"a": 0.9, "b": 0.1}, "b": {"a": 0.1, "b": 0.9}, "c": {"c": 1}}
    assert_rows(rsa.confusion(0.1, ["a", "b"]), rows)
    rows["c"] = {"a": 0.1, "b": 0.1, "c": 0.8}
    assert_rows(rsa.confusion(0.1, heard_as=["a", "b"]), rows)


def test_stress_divides_the_noise_on_chosen_utterances():
    rows = {"a": {"a": 1 - epsilon / k, "b": epsilon / k}, "b": {"a": epsilon, "b": 1 - epsilon}}
    assert_rows(rsa.confusion(epsilon).stressed("a", k), rows)


def test_stresses_multiply():
    rows = {"a": {"a": 0.9, "b": 0.1}, "b": {"a": 0.3, "b": 0.7}}
    assert_rows(rsa.confusion(0.6).stressed().stressed(["a"], 3), rows)


def test_slots_are_independent():
    rows = {
        ("a", "x"): {("a", "x"): 0.45, ("b", "x"): 0.05, ("a", "y"): 0.45, ("b", "y"): 0.05},
        ("b", "y"): {("b", "y"): 0.9, ("a", "y"): 0.1},
    }
    assert_rows(rsa.per_slot(rsa.confusion(0.1), {"x": {"x": 0.5, "y": 0.5}, "y": {"y": 1}}), rows)


def enumerate_channel_row(words, vocabulary, deletion, insertion, replacement, factors):
    """List every combination of edits, and sum those that give the same string."""
    gap = [((), 1 - insertion), *(((new,), insertion / len(vocabulary)) for new in vocabulary)]
    slots = [gap]
    for word in words:
        deleted, replaced = (rate / factors.get(word, 1) for rate in (deletion, replacement))
        others = [other for other in vocabulary if other != word]
        outcomes = [((), deleted), ((word,), (1 - deleted) * (1 - replaced))]
        slots += [
            outcomes + [((new,), (1 - deleted) * replaced / len(others)) for new in others],
            gap,
        ]
    row = Counter()
    for edits in product(*([edit for edit in slot if edit[1]] for slot in slots)):
        row[sum((part for part, _ in edits), ())] += prod(probability for _, probability in edits)
    return row


@pytest.mark.parametrize("seed", range(20))
def test_word_noise_agrees_with_enumeration(seed):
    random = Random(seed)
    sentences = [("a", "b"), *random.sample([("a", "a"), ("b",), (), ("b", "a")], 2)]
    kinds = ("deletion", "insertion", "replacement")
    rates = {kind: Fraction(random.choice([0, 1, 2, 3, 7]), 7) for kind in kinds}
    vocabulary = random.choice([None, ["b", "c"]])
    factors = random.choice([{}, {"a": 3}])
    noise = rsa.word_noise(**rates, vocabulary=vocabulary).stressed(list(factors), 3)
    make_label = " ".join if seed % 2 else tuple
    rows = {}
    for words in sentences:
        row = enumerate_channel_row(words, vocabulary or ["a", "b"], **rates, factors=factors)
        rows[make_label(words)] = {
            make_label(heard): probability for heard, probability in row.items()
        }
    assert_rows(noise, rows)


def test_unit_is_deleted_as_one_word():
    kept = 1 - epsilon
    row = {
        "Bob went home": kept**2,
        "Bob": kept * epsilon,
        "went home": kept * epsilon,
        "": epsilon**2,
    }
    assert_rows(rsa.word_noise(deletion=epsilon, units=["went home"]), {"Bob went home": row})


def test_word_without_replacements_is_unchanged():
    assert_rows(rsa.word_noise(replacement=Rational(1, 2)), {"a": {"a": 1}})


def test_fragments_are_the_other_subsequences():
    assert set(rsa.fragments(["a b a", "a b"])) == {"a a", "b a", "a", "b", ""}
    assert set(rsa.fragments([("a", "b")])) == {("a",), ("b",), ()}


def test_longest_unit_takes_precedence():
    assert set(rsa.fragments(["a b c", "a b"], units=["a b", "a b c"])) == {""}


def test_max_edits_conditions_the_channel():
    # Deleting at 1/4, "a b" is unchanged, loses a and loses b in the ratio 9 : 3 : 3. The word
    # "a" stays with probability 3/4. So hearing "a", the two are as 3/15 to 3/4.
    noise = rsa.word_noise(deletion="1/4", max_edits=1)
    listener = rsa.Model({"a b": ["long"], "a": ["short"]}, noise=noise).listener(0)
    assert listener.p("long", given="a") == "4/19"
    assert listener.p("long", given="") == 0


def test_max_edits_that_cannot_be_reached_changes_nothing():
    rates = {"deletion": "1/5", "insertion": "1/7", "replacement": "1/3"}
    unlimited, limited = (
        rsa.Model(
            {"a b": [1], "b": [2]}, noise=rsa.word_noise(**rates, max_edits=max_edits)
        ).listener(0)
        for max_edits in (None, 5)
    )
    assert unlimited.to_dict() == limited.to_dict()
