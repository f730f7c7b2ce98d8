"""Published kinds of agent, each in a few lines of factors.

The values come from analytic derivations, or from independent programs.
"""

from itertools import combinations, product

from sympy import Rational, binomial, log, oo

import exactrsa as rsa

SOME = {"some": ["few", "every"], "all": ["every"]}
OR = {"a": ["A", "AB"], "b": ["B", "AB"], "or": ["A", "B", "AB"]}
TRIO = {"A": ["a", "ab"], "AB": ["ab"], "AnB": ["a"]}
U, M = "utterance", "meaning"


def format_digits(quantity):
    return str(quantity.evalf(12))


def test_speaker_first_recursion():
    listener = rsa.factor(OR, U, M).normalize(U).normalize(M)
    assert listener.log().softmax(U, alpha=2).p("or", given="AB").expr() == Rational(25, 153)


def test_latent_parse():  # Cremers, Wilcox & Spector
    truth = rsa.factor({"plain": TRIO, "strong": TRIO | {"A": ["a"]}}, "parse", U, M)
    prior, cost = rsa.factor({"a": 1, "ab": 9}, M), rsa.factor({"A": 0, "AB": 0.5, "AnB": 1}, U)

    speaker = ((prior * truth).normalize(M).log() - cost).softmax(U, "parse", alpha=2)
    listener = (prior * speaker).sum("parse").normalize(M)
    second = (listener.log() - cost).softmax(U, alpha=2)
    assert format_digits(second.p("A", given="ab")) == "0.666132352758"


def test_iterated_best_response():  # Franke
    literal = rsa.factor(OR, U, M).normalize(M)

    def respond(listener):
        return listener.softmax(U, alpha=oo).log().softmax(M, alpha=oo, otherwise=literal)

    listener = rsa.iterate(literal, respond)
    assert [listener(n).p("AB", given="or").expr() for n in (1, 2)] == [Rational(1, 3), 1]


def test_incremental_speaker():  # Cohn-Gordon, Goodman & Potts
    objects = ["red dress", "blue dress", "red hat"]
    true_of = {"dress": objects[:2], "red dress": objects[:1], "red object": objects[::2]}
    words = {"": ["dress", "red"], "red": ["dress", "object"]}

    def compute_true_fraction(prefix, word, referent):
        completions = [u for u in true_of if u.startswith(f"{prefix} {word}".strip())]
        return word in words[prefix] and Rational(
            sum(referent in true_of[u] for u in completions), len(completions)
        )

    truth = rsa.factor(
        compute_true_fraction, prefix=words, word=["dress", "red", "object"], referent=objects
    )
    speaker = truth.normalize("referent", otherwise=0).normalize("word", otherwise=0)
    first, second = speaker.at(prefix=""), speaker.at(prefix="red")
    after_red = first.at(word="red") * second
    utterances = [first.at(word="dress"), after_red.at(word="dress"), after_red.at(word="object")]
    actual = [utterance.at(referent="red dress").expr() for utterance in utterances]
    assert actual == [Rational(3, 7), Rational(8, 21), Rational(4, 21)]
    assert utterances[1].at(referent="blue dress").expr() == 0
    assert first.normalize("referent").p("red hat", given="red").expr() == Rational(7, 11)


def build_hurford_listener(alpha, beta, c):  # Potts & Levy
    worlds = [frozenset(w) for size in (1, 2, 3) for w in combinations((1, 2, 3), size)]
    utterances = [" or ".join(u) for size in (1, 2, 3) for u in combinations("ABX", size)] + [""]
    readings = {"12": {1, 2}, "2": {2}, "1": {1}}

    def is_true(lexicon, utterance, meaning):
        parts = {"A": {1}, "B": {2}, "X": readings[lexicon], "": {1, 2, 3}}
        return meaning <= set().union(*(parts[word] for word in utterance.split(" or ")))

    truth = rsa.factor(is_true, lexicon=readings, utterance=utterances, meaning=worlds)
    cost = rsa.factor(lambda utterance: c if "or" in utterance else 0, utterance=utterances)

    first = (alpha * truth.normalize(M).log() - cost).softmax(U).normalize(M, "lexicon")
    utility = alpha * first.normalize(M, otherwise=0).log() + beta * first.sum(M).log() - cost
    return utility.softmax(U).normalize(M, "lexicon")


def test_speaker_with_two_utility_weights():
    outcome = {M: frozenset({1, 2}), "lexicon": "2"}
    assert (
        format_digits(build_hurford_listener(2, 1, 1).p(outcome, given="A or X"))
        == "0.570896160951"
    )


def test_lexicon_weight_has_a_bounded_solution_interval():
    beta = rsa.positive("beta")
    listener = build_hurford_listener(5, beta, Rational(1, 100))
    one, two = (listener.p({"lexicon": x}, given="A or X") for x in "12")
    interval = rsa.solve(one > two, beta, digits=6)
    assert (str(interval.inf), str(interval.sup)) == ("0.0215535", "40.6640")


URN = {
    "certainly": [4],
    "probably": [3, 4],
    "possibly": [1, 2, 3, 4],
    "probably not": [0, 1],
    "silence": range(5),
}
LITERAL = rsa.factor(URN, U, M).normalize(M)
DRAWS = rsa.factor(
    lambda seen, meaning: binomial(meaning, seen) * binomial(4 - meaning, 2 - seen) / 6,
    seen=range(3),
    meaning=range(5),
)


def test_hellinger_utility():  # Herbstritt & Franke
    distance = (1 - ((DRAWS.normalize(M) * LITERAL) ** 0.5).sum(M)) ** 0.5
    assert format_digits((-distance).softmax(U, alpha=5).p("probably", given=2)) == "0.486862252228"


def test_speaker_with_sampled_belief():  # probLang
    speaker = (DRAWS.normalize(M) * LITERAL.normalize(U)).sum(M)
    listener = (DRAWS * speaker).sum("seen").normalize(M)
    assert listener.p(1, given="possibly").expr() == Rational(286, 1345)


def test_action_oriented_listener():  # Sumers et al.
    worlds = list(product((0, 1), repeat=2))
    words = {"roof": (0, 1), "no roof": (0, 0), "drought": (1, 1), "no drought": (1, 0)}
    truth = rsa.factor(
        {u: [w for w in worlds if w[index] == x] for u, (index, x) in words.items()}, U, M
    )
    payoff = rsa.factor({"replace": {w: 2 * w[0] - 1 for w in worlds}, "keep": {}}, "act", M)

    policy = (truth.normalize(M) * payoff).sum(M).softmax("act")
    speaker = (truth.log() + (policy * payoff).sum("act")).softmax(U, alpha=2)
    assert format_digits(speaker.p("roof", given=(1, 1))) == "0.613516304359"


def test_persuasive_speaker():  # Barnett et al.
    hands = list(combinations(range(1, 6), 3))
    holds = rsa.factor({hand: hand for hand in hands}, "hand", "stick")
    verdict = rsa.factor({hand: [sum(hand) > 9] for hand in hands}, "hand", "longer")

    literal = (holds * verdict).sum("hand").normalize("longer")
    speaker = (holds * literal.at(longer=True) ** 2).normalize("stick")
    listener = (speaker * verdict).sum("hand").normalize("longer")
    assert listener.p(True, given=4).expr() == Rational(3213, 9245)


def test_rate_distortion():  # Zaslavsky, Hu & Levy
    speaker = rsa.iterate(
        rsa.factor(OR, U, M).normalize(U), lambda s: (s.sum(M) * s.normalize(M) ** 2).normalize(U)
    )
    assert speaker(2).p("or", given="AB").expr() == Rational(17, 105)


def test_mutual_information():
    joint = rsa.Model(SOME).speaker(1) / 2
    information = (joint * (joint / (joint.sum(U) * joint.sum(M))).log()).sum(U, M)
    assert information == log(Rational(27, 4)) / 6
