"""Noise on long sentences and many words, against channels that are written out in full."""

import pickle
from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pytest
from sympy import Rational

import exactrsa as rsa

epsilon = rsa.rate("epsilon")
EDIT_KINDS = ("deletion", "insertion", "replacement")

GIBSON = {  # after Gibson, Bergen & Piantadosi (2013)
    "the mother gave the candle the daughter": ["odd"],
    "the mother gave the daughter to the candle": ["odd"],
    "the mother gave the candle to the daughter": ["plausible"],
    "the mother gave the daughter the candle": ["plausible"],
}


def make_competing_sentences(length):
    """Return three sentences that differ in their first word, which is their meaning."""
    rest = [f"w{index}" for index in range(1, length)]
    return {" ".join([name, *rest]): [name] for name in "ABC"}


def compute_correct_posterior(lexicon, depth, **noise):
    listener = rsa.Model(lexicon, alpha=2, noise=rsa.word_noise(**noise)).listener(depth)
    return listener.p("A", given=next(iter(lexicon)))


def test_implausible_sentence_is_repaired():  # the value is from an independent program
    model = rsa.Model(GIBSON, noise=rsa.word_noise(deletion="1/10", insertion="1/100"))
    repaired = model.listener(0).p("plausible", given=next(iter(GIBSON)))
    assert f"{repaired:.13f}" == "0.0901126618968"


def test_six_words_with_replacement():  # from listing all 8⁶ heard strings
    correct = compute_correct_posterior(make_competing_sentences(6), 1, replacement="1/100")
    assert str(correct.evalf()) == "0.997117486964581"


def test_thirty_words_with_replacement():
    # The other words are as likely from each sentence. Of 32 words, 31 can replace a name.
    correct = compute_correct_posterior(make_competing_sentences(30), 0, replacement=epsilon)
    assert correct == (1 - epsilon) / (1 - epsilon + 2 * epsilon / 31)


def test_thirty_words_with_three_symbolic_rates():
    rates = {kind: rsa.rate(kind) for kind in EDIT_KINDS}
    correct = compute_correct_posterior(make_competing_sentences(30), 0, **rates)
    assert correct.subs({"deletion": 0, "insertion": 0, "replacement": "1/2"}) == Rational(31, 33)
    # A competitor needs its name deleted, and "A" inserted before or after that position.
    without_replacement = correct.subs(
        {"replacement": 0, "deletion": epsilon, "insertion": epsilon}
    )
    assert ((1 - without_replacement) / epsilon**2).limit(epsilon, 0) == Rational(2 * 2, 32)


def test_ten_words_with_two_edits():
    rates = dict.fromkeys(EDIT_KINDS, epsilon)
    literal, pragmatic = (
        compute_correct_posterior(make_competing_sentences(10), n, **rates, max_edits=2)
        for n in (0, 1)
    )
    # To first order, each of two competitors has its name replaced by one of 11 other words.
    assert ((1 - literal) / epsilon).limit(epsilon, 0) == Rational(2, 11)
    assert pragmatic.limit(epsilon, 0) == 1


def test_five_word_ellipsis_with_all_noise_keeps_its_fragments():
    names = ["Alice", "Bob", "Nobody"]
    model = rsa.papers.ellipsis(
        2, epsilon, insertion=epsilon, replacement=epsilon, vocabulary=names
    )
    # In the limit each of 16 ways to keep words has weight 1 with the name, and 1/9 without.
    full_sentence = model.speaker(1).p("Bob went to the movies", given="Bob")
    assert full_sentence.limit(epsilon, 0) == 1 / (16 + Rational(16, 9))


def test_long_listener_can_be_used_without_listing_its_rows():
    lexicon = make_competing_sentences(30)
    sentence, other, _ = lexicon
    listener = rsa.Model(lexicon, noise=rsa.word_noise(replacement="1/2")).listener(0)
    assert pickle.loads(pickle.dumps(listener)).p("A", given=sentence) == Rational(31, 33)
    bias = rsa.factor({"A": 1, "B": 31, "C": 31}, "meaning")
    assert (listener * bias).normalize("meaning").p("A", given=sentence) == Rational(1, 3)
    assert listener.given(other).to_dict()[other]["A"] == Rational(1, 33)
    with pytest.raises(rsa.TooLargeError, match="max_edits"), rsa.budget(0.05):
        listener.to_dict()


def test_string_that_only_a_rate_of_zero_rules_out_has_no_row():
    model = rsa.Model({"a b": [1], "b": [2]}, noise=rsa.word_noise(deletion=epsilon))
    for listener in (model.subs(epsilon, 0).listener(1), model.listener(1).subs(epsilon, 0)):
        with pytest.raises(rsa.UndefinedError, match="no row"):
            listener.p(1, given="a").expr()
    with pytest.raises(rsa.ModelError, match="Unknown utterance 'b a'"):
        model.listener(0).p(1, given="b a")


def enumerate_channel_rows(sentences, vocabulary, rates, stressed, max_edits):
    """Enumerate every combination of edits to each sentence, which is a tuple of phrases."""
    rows = {}
    insertion = rates["insertion"]
    gap = [("", 1 - insertion, 0), *((new, insertion / len(vocabulary), 1) for new in vocabulary)]
    for words in sentences:
        slots = [gap]
        for word in words:
            deleted, replaced = (rates[kind] / (1 + (word == stressed)) for kind in EDIT_KINDS[::2])
            others = [other for other in vocabulary if other != word]
            outcomes = [("", deleted, 1), (word, (1 - deleted) * (1 - replaced), 0)]
            outcomes += [(new, (1 - deleted) * replaced / len(others), 1) for new in others]
            slots += [outcomes, gap]
        row = Counter(dict.fromkeys(map(" ".join, sentences), 0))
        for path in product(*([outcome for outcome in slot if outcome[1]] for slot in slots)):
            parts, probabilities, edits = zip(*path)
            if max_edits is None or sum(edits) <= max_edits:
                row[" ".join(filter(None, parts))] += prod(probabilities)
        total = row.total()
        rows[" ".join(words)] = {heard: probability / total for heard, probability in row.items()}
    return rows


def evaluate_table(table):
    return table.evalf(12).to_dict()


@pytest.mark.parametrize("seed", range(24))
def test_merged_strings_change_no_agent(seed):
    random = Random(seed)
    sentences = [("a", "c d"), *random.sample([("a", "a"), ("b", "c d"), ("b",), ("b", "a")], 2)]
    vocabulary = random.choice([["a", "b"], ["c d", "c", "d"], ["b", "x"]])
    max_edits = random.choice([None, None, 1, 2])
    rates = {kind: Fraction(random.choice([0, 1, 2]), 7) for kind in EDIT_KINDS}
    meanings = [random.sample(range(3), 2), [0, 1, 2], [random.randrange(3)]]
    lexicon = dict(zip(map(" ".join, sentences), meanings))
    is_symbolic, has_prosody, has_latent = (random.random() < 0.5 for _ in range(3))

    def build(use_builder, divisor=1):
        scaled_rates = {kind: rate / divisor for kind, rate in rates.items()}
        if use_builder:
            given = (
                {kind: rsa.rate(kind) / divisor for kind in EDIT_KINDS}
                if is_symbolic
                else scaled_rates
            )
            plain = rsa.word_noise(
                **given, vocabulary=vocabulary, units=["c d"], max_edits=max_edits
            )
            loud = plain.stressed("a")
        else:
            plain, loud = (
                enumerate_channel_rows(sentences, vocabulary, scaled_rates, w, max_edits)
                for w in (None, "a")
            )
        channels = {"plain": plain, "loud": loud, "clear": None}
        return rsa.Model(
            lexicon, alpha=2, **{"prosody": channels} if has_prosody else {"noise": plain}
        )

    built, explicit = (
        rsa.uncertain(
            lambda divisor, use_builder=use_builder: build(use_builder, divisor), divisor=[1, 2]
        )
        if has_latent
        else build(use_builder)
        for use_builder in (True, False)
    )
    for agent, depth in (("listener", 0), ("speaker", 1), ("listener", 1), ("listener", 3)):
        compact, reference = (getattr(model, agent)(depth) for model in (built, explicit))
        compact = compact.subs(rates) if is_symbolic else compact
        given, outcome = random.choice(reference.conditions), random.choice(reference.outcomes)
        expected = evaluate_table(reference)
        if evaluate_table(reference.given(given)).popitem()[1]:
            expected_entry = reference.p(outcome, given=given).evalf()
            assert compact.p(outcome, given=given).evalf() == expected_entry
        # With symbols, `compact` also has the rows that a rate of 0 leaves undefined.
        actual = evaluate_table(compact)
        assert actual == dict.fromkeys(actual) | expected


@pytest.mark.parametrize("seed", range(12))
def test_large_confusion_is_the_same_as_its_rows(seed):
    random = Random(seed)
    words = list(range(22))
    lexicon = {word: random.sample(range(4), random.choice([1, 2])) for word in words}
    among, targets = (random.choice([words, sorted(random.sample(words, 19))]) for _ in "ab")
    rate = Fraction(1, random.choice([1000, len(targets), len(targets) + 1]))
    if {*among} <= {*targets}:  # so high that a word can be the least likely thing heard
        rate = random.choice([rate, Fraction(1, len(targets) - 1)])

    def build_rows(stressed):
        error_rates = {u: rate / (1 + (u in stressed)) for u in among}
        wrong = {
            u: {v: error_rates[u] for v in targets if v != u} if u in among else {} for u in words
        }
        return {u: row | {u: 1 - sum(row.values())} for u, row in wrong.items()}

    built = rsa.confusion(epsilon, among, heard_as=targets)
    options = {"alpha": 2, "prior": {m: m for m in range(4)} if seed % 3 else None}
    compact, reference = (
        rsa.Model(
            lexicon, **options, **{"prosody": prosody} if seed % 2 else {"noise": prosody["plain"]}
        )
        for prosody in (
            {"plain": built, "loud": built.stressed([0, 1]), "clear": None},
            {"plain": build_rows([]), "loud": build_rows([0, 1]), "clear": None},
        )
    )
    for agent, depth in (("listener", 0), ("speaker", 1), ("listener", 3)):
        table = getattr(compact, agent)(depth).subs(epsilon, rate)
        assert evaluate_table(table) == evaluate_table(getattr(reference, agent)(depth))


def test_thousand_confusable_words():
    # Each of ten meanings has 100 synonyms, so every agent treats those alike, and the speaker's
    # P(true word) is a function of the listener's posterior for the true meaning.
    error_rate = 1e-6
    heard_true = 1 - 900 * error_rate  # if a true word is said; 100·error_rate if a false one is
    correct = heard_true
    for _ in range(2):
        wrong = (1 - correct) / 9
        true, false = ((correct**n * wrong ** (1 - n)) ** 2 for n in (heard_true, 100 * error_rate))
        said_true = true / (true + 9 * false)
        correct = said_true * heard_true + (1 - said_true) * 100 * error_rate
    model = rsa.Model({u: [u % 10] for u in range(1000)}, alpha=2, noise=rsa.confusion(error_rate))
    assert float(model.listener(2).p(0, given=0)) == pytest.approx(correct, rel=1e-12)


def test_many_words_at_a_symbolic_rate():
    # A word is wrongly understood if one of the 60 with the other meaning was heard as it.
    model = rsa.Model({u: [u % 2] for u in range(120)}, noise=rsa.confusion(epsilon))
    correct = model.listener(0).p(0, given=0)
    assert correct == 1 - 60 * epsilon
    assert correct.subs(epsilon, "1/119") == Rational(59, 119)
    assert model.listener(2).p(0, given=0).limit(epsilon, 0) == 1
