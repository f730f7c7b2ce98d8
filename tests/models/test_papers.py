"""The models of both papers. Digits come from an independent implementation in mpmath."""

from itertools import combinations_with_replacement

import pytest
from sympy import Rational, count_ops, exp, simplify

import exactrsa as rsa
from exactrsa import papers

alpha, c, n1, n2 = map(rsa.positive, ("alpha", "c", "n1", "n2"))
epsilon = rsa.rate("epsilon")


def assert_digits(quantity, printed):
    assert Rational(str(quantity.evalf(12))) == Rational(printed)


def test_size_principle():  # Frank et al. (2009), eq. 10
    sizes = {"red": n1, "circle": n2, "thing": 6}
    speaker = papers.size_principle(sizes, alpha).speaker(1)
    total = sum(size**-alpha for size in sizes.values())
    for word, size in sizes.items():
        assert simplify(speaker.p(word, given="target").expr() - size**-alpha / total) == 0


def test_size_principle_distinguishes_words_that_print_alike():
    speaker = papers.size_principle({1: 2, "1": 3}).speaker(1)
    assert speaker.p(1, given="target").expr() == Rational(3, 5)


def test_copies_of_an_object_are_one_meaning_with_their_weight():
    game = rsa.reference_game(["red circle", "blue circle", *["blue square"] * 4], alpha=alpha)
    assert game.speaker(1).p("square", given="blue square") == 5**alpha / (4**alpha + 5**alpha)


def test_uncertain_speaker_avoids_words_false_of_a_possible_meaning():  # Frank et al., eq. 7
    lexicon = {"red": [1], "circle": [1, 2], "thing": [1, 2, 3]}
    vague = rsa.Model(
        lexicon,
        alpha=alpha,
        beliefs={"vague": [1, 2], "sure": [3]},
        literal_prior={1: 1, 2: 1, 3: 1},
        goal=rsa.informative("meaning"),
    ).speaker(1)
    assert vague.p("red", given="vague").expr() == 0
    assert vague.p("circle", given="vague") == 3**alpha / (2**alpha + 3**alpha)


def test_bet_is_a_posterior_over_lexicons():  # Frank et al., eq. 12 and Figure 1
    assert papers.bet().p("red").expr() == Rational(2, 3)
    assert papers.bet(prior={"red": 3, "circle": 1}).p("red").expr() == Rational(6, 7)


def test_bet_has_closed_form_for_symbolic_sizes():
    assert papers.bet(n1, n2, alpha).p("red").expr() == n2**alpha / (n1**alpha + n2**alpha)
    assert papers.bet(n1, n1, alpha).p("red").expr() == Rational(1, 2)


def test_bets_of_experiment_1():
    general = papers.bet(n1, n2).p("red")
    for red, circles in combinations_with_replacement(range(1, 7), 2):
        expected = Rational(circles, red + circles)
        assert papers.bet(red, circles).p("red").expr() == expected
        assert general.subs({n1: red, n2: circles}).expr() == expected


def test_reference_game():
    first = papers.reference_game(alpha).listener(1).p("blue square", given="blue")
    assert first.expr() == (2**alpha + 1) / (2**alpha + 3)
    sixth = papers.reference_game().listener(6).p("blue square", given="blue")
    assert sixth.expr() == Rational(127, 191)


@pytest.mark.parametrize("depth", [0, 1])
def test_listeners_restore_a_fragment(depth):  # Bergen & Goodman (2015), Figure 1
    listener = papers.ellipsis(epsilon=epsilon).listener(depth)
    assert listener.p("Bob", given="Bob").expr() == 1
    for name in ("Alice", "Bob", "Nobody"):
        assert listener.p(name, given="went to the movies").expr() == Rational(1, 3)


def test_ellipsis_speaker_has_a_short_closed_form():
    q, r = exp(-alpha * c), 3 ** (-alpha * epsilon)
    derived = q * r / ((1 + q) ** 4 * (q * r + 3**-alpha))
    actual = papers.ellipsis(alpha, epsilon, c).speaker(1).p("Bob", given="Bob").expr()
    assert simplify(actual / derived) == 1
    assert count_ops(actual) <= count_ops(derived)


def test_ellipsis_speaker_by_default():
    model = papers.ellipsis()
    fragments = [utterance for utterance in model.utterances if len(utterance.split()) < 5]
    assert_digits(model.speaker(1).p("Bob", given="Bob"), "0.0561253152925")
    assert_digits(model.speaker(1).p(fragments, given="Bob"), "0.943874684707")


def test_ellipsis_takes_its_units_from_any_iterable():
    model = papers.ellipsis(units=iter(["went to the movies"]))
    kept = Rational(99, 100)
    assert model.listener(0).p("Bob", given="Bob").expr() == 1
    weight = 3 ** (-2 * (1 - kept))  # as in the closed form, with two units in place of five
    assert model.speaker(1).p("Bob", given="Bob") == weight / (2 * (weight + Rational(1, 9)))


def compute_observation_posterior(model, depth, state, word, prosody):
    return model.listener(depth).p(
        {"observation": state}, given={"utterance": word, "prosody": prosody}
    )


def compute_stress_probability(model, depth, state):
    return model.speaker(depth).p({"prosody": "stressed"}, given=state)


@pytest.mark.parametrize(
    ("depth", "stressed", "plain"),
    [
        (0, "0.283880171184", "0.282051282051"),
        (1, "0.425302798594", "0.413627565436"),
        (10, "0.991864828963", "0.000258539344367"),
    ],
)
def test_exhaustive_listener(depth, stressed, plain):  # Figure 2
    model = papers.exhaustivity()
    assert_digits(
        compute_observation_posterior(model, depth, "only Bob", "Bob", "stressed"), stressed
    )
    assert_digits(compute_observation_posterior(model, depth, "only Bob", "Bob", "plain"), plain)


@pytest.mark.parametrize(
    ("depth", "only", "at_least"),
    [(1, "0.512947462758", "0.504788526133"), (10, "0.999737619762", "0.000498086722711")],
)
def test_exhaustive_speaker(depth, only, at_least):
    assert_digits(compute_stress_probability(papers.exhaustivity(), depth, "only Bob"), only)
    assert_digits(
        compute_stress_probability(papers.exhaustivity(), depth, "at least Bob"), at_least
    )


@pytest.mark.parametrize(("noise", "depth"), [("1e-2", 9), ("1e-4", 15), ("1e-8", 27)])
def test_greater_depth_compensates_for_low_noise(noise, depth):
    model = papers.exhaustivity(epsilon=noise)
    readings = [
        float(compute_observation_posterior(model, n, "only Bob", "Bob", "stressed"))
        for n in range(depth + 1)
    ]
    assert max(readings[:-1]) < 0.9 < readings[-1]


@pytest.mark.parametrize(("depth", "reading"), [(10, "0.464"), (100, "0.290")])
def test_effect_of_stress_needs_rationality(depth, reading):
    actual = compute_observation_posterior(
        papers.exhaustivity(alpha=1), depth, "only Bob", "Bob", "stressed"
    )
    assert str(actual.evalf(3)) == reading


@pytest.mark.parametrize(
    ("depth", "readings"),
    [
        (1, ["0.536874824410", "0.526157503217", "0.529717329362"]),
        (10, ["0.981155831866", "0.614012081206", "0.409115235411"]),
    ],
)
def test_two_places_to_stress(depth, readings):  # Figure 3
    model, only_mary = papers.two_places(), [("Mary", "Bill"), ("Mary", "at least Bill")]
    for prosody, reading in zip(["X", "plain", "Y"], readings):
        assert_digits(
            compute_observation_posterior(model, depth, only_mary, ("Mary", "Bill"), prosody),
            reading,
        )


@pytest.mark.parametrize(
    ("depth", "values"),
    [
        (1, ["0.462009245962", "0.453953447313", "0.509240180824", "0.498048906237"]),
        (10, ["0.997295902508", "0.0000633787940250", "0.999936313949", "0.000106220827377"]),
    ],
)
def test_scalar_stress(depth, values):  # Figure 4
    k = rsa.positive("k")
    symbolic = papers.scalar_stress(alpha, epsilon, k).subs({alpha: 2, epsilon: 0.01, k: 2})
    for model in (papers.scalar_stress(), symbolic):
        assert_digits(
            compute_observation_posterior(model, depth, "only passed", "passed", "stressed"),
            values[0],
        )
        assert_digits(
            compute_observation_posterior(model, depth, "only passed", "passed", "plain"), values[1]
        )
        assert_digits(compute_stress_probability(model, depth, "only passed"), values[2])
        assert_digits(compute_stress_probability(model, depth, "at least passed"), values[3])


def test_second_listener_reverses_effect_of_stress_at_high_noise():
    model = papers.scalar_stress(epsilon=epsilon)
    stressed, plain = (
        compute_observation_posterior(model, 2, "only passed", "passed", s)
        for s in ("stressed", "plain")
    )
    difference = stressed - plain
    assert float(difference.subs({epsilon: "0.3400079801"})) > 0
    assert float(difference.subs({epsilon: "0.3400079803"})) < 0
