"""Random models with every feature mixed, against the naive transcription and against laws."""

from contextlib import suppress
from fractions import Fraction
from functools import partial

import pytest
from naive import Naive, mp, normalize, to_mpf
from random_models import RandomModel, build_quantity, from_steps, to_model_arguments

import exactrsa as rsa


def assert_agrees(compute, expected):
    """`expected` is None where the naive model has no value."""
    if expected is None:
        with pytest.raises(rsa.UndefinedError):
            compute()
    else:
        assert abs(mp.mpf(str(compute())) - expected) <= expected * 1e-24


def evaluate_if_defined(quantity):
    with suppress(rsa.UndefinedError):
        return quantity.evalf(20)


@pytest.mark.parametrize("seed", range(60))
def test_digits_agree_with_the_naive_equations(seed):
    random = RandomModel(seed)
    numeric, (symbolic, values) = random.build_agents(), random.build_symbolic_agents()
    for _ in range(6):
        query = random.draw_query(numeric)
        for quantity in (
            build_quantity(numeric, *query),
            build_quantity(symbolic, *query).subs(values),
        ):
            assert_agrees(lambda q=quantity: q.evalf(26), random.compute_expected(*query))


@pytest.mark.parametrize("seed", range(500, 560))
def test_deep_digits_agree_with_the_naive_equations(seed):
    random = RandomModel(seed)
    agents = random.build_agents()
    for depth in (8, 5, 9):
        agent, _, *sides = random.draw_query(agents)
        quantity = build_quantity(agents, agent, depth, *sides)
        assert_agrees(lambda q=quantity: q.evalf(26), random.compute_expected(agent, depth, *sides))


@pytest.mark.parametrize("seed", range(100, 130))
def test_formulas_agree_with_the_naive_equations(seed):
    for attempt in range(100):
        random = RandomModel(f"{seed}, {attempt}")
        symbolic, values = random.build_symbolic_agents(at_zeros=False)
        query = random.draw_query(symbolic, max_depth=2)
        quantity, expected = build_quantity(symbolic, *query), random.compute_expected(*query)
        if attempt == 0:
            assert_agrees(lambda q=quantity, at=values: from_steps(q.steps(), at), expected)
        if expected is None or not quantity.parameters:
            continue
        with suppress(rsa.TooLargeError), rsa.budget(0.05):
            formula = quantity.expr()
            assert_agrees(partial(formula.evalf, 40, subs=values), expected)
            if formula.free_symbols:
                return
    pytest.fail("No formula had a symbol.")


@pytest.mark.parametrize("seed", [1175, 1200])
def test_question_can_depend_on_a_latent_that_it_asks_about(seed):
    random = RandomModel(seed)
    listener = random.build_agents().listener(3)
    given = {name: [label] for name, label in listener.conditions[0].items()}
    expected = random.compute_expected("listener", 3, {"meaning": ["m0"]}, given)
    assert_agrees(lambda: listener.p("m0", given=given).evalf(26), expected)


def test_rows_sum_to_exactly_one():
    row_count = 0
    for seed in range(200, 230):
        agents = RandomModel(seed).build_agents()
        for table in (agents.listener(0), agents.speaker(1), agents.listener(1)):
            for given in table.conditions:
                with suppress(rsa.UndefinedError):
                    total = sum(table.p(outcome, given=given) for outcome in table.outcomes)
                    assert total == 1, seed
                    row_count += 1
    assert row_count >= 250


def check_noiseless_channel(seed):
    """Compare a random model with and without a channel, and count the entries with a value."""
    random, rate = RandomModel(seed), rsa.rate("rate")
    random.prosodies = []
    random.descriptions = {setting: random.describe() for setting in random.descriptions}

    def build_with_noise(noise):
        for description in random.descriptions.values():
            description["noise"] = noise
        return random.build_agents()

    plain, noisy = build_with_noise(None), build_with_noise(rsa.confusion(rate)).subs({rate: 0})
    value_count = 0
    for query in (random.draw_query(plain) for _ in range(4)):
        expected = evaluate_if_defined(build_quantity(plain, *query))
        assert evaluate_if_defined(build_quantity(noisy, *query)) == expected, seed
        value_count += expected is not None
    return value_count


def test_noiseless_channel_gives_plain_rsa():
    assert sum(map(check_noiseless_channel, range(300, 320))) >= 45


def relabel(value):
    """Turn each label, such as "m1", into a tuple, and reverse the order of dicts and of labels."""
    if isinstance(value, dict):
        return {relabel(key): relabel(value[key]) for key in reversed(value)}
    if isinstance(value, list):
        return [relabel(item) for item in reversed(value)]
    if isinstance(value, tuple):
        return tuple(map(relabel, value))
    return (int(value[1]), value[0]) if isinstance(value, str) and len(value) == 2 else value


@pytest.mark.parametrize("seed", range(400, 420))
def test_relabelling_changes_nothing(seed):
    random = RandomModel(seed)
    agents = random.build_agents()
    latents = relabel(random.latents)
    descriptions = {frozenset(relabel(k)): relabel(v) for k, v in random.descriptions.items()}

    def build(**setting):
        return rsa.Model(**to_model_arguments(descriptions[frozenset(setting.values())]))

    renamed = rsa.uncertain(build, **latents) if latents else build()
    for query in (random.draw_query(agents) for _ in range(4)):
        actual = build_quantity(renamed, *relabel(query))
        assert evaluate_if_defined(actual) == evaluate_if_defined(build_quantity(agents, *query))


@pytest.mark.parametrize("seed", range(500, 530))
def test_learner_agrees_with_the_naive_equations(seed):  # Frank et al. (2009), eq. 11
    random = RandomModel(seed, may_have_latents=False)
    hypotheses = {name: random.describe() for name in ("first", "second", "third")}
    prior, depth = random.draw_weights(hypotheses), random.random.randint(1, 2)
    states = random.states if random.knowledge else random.meanings
    said = [(random.random.choice(random.words), random.random.choice(states))] * (1 + seed % 2)
    said += [(random.words[0], states[0])] * (seed % 3 == 0)

    def compute_likelihood(description):
        naive = Naive(lambda: description)
        (member,) = naive.members
        return mp.fprod(
            sum(
                naive.compute_signal_probability(depth, member, state, heard, s)
                for s in member.channels
            )
            for heard, state in said
        )

    posterior = normalize(
        {h: to_mpf(prior[h]) * compute_likelihood(d) for h, d in hypotheses.items()}
    )
    models = {name: rsa.Model(**to_model_arguments(given)) for name, given in hypotheses.items()}
    learner = rsa.learn(models, said, prior, depth=depth)
    for name in hypotheses:
        expected = posterior.get(name, 0) if posterior else None
        assert_agrees(lambda n=name: learner.p(n).evalf(26), expected)


def test_naive_equations_give_a_published_value():  # the reference game
    lexicon = {"blue": {1: 1, 2: 1}, "square": {1: 1, 3: 1}, "circle": {2: 1}, "green": {3: 1}}
    naive = Naive(lambda: {"lexicon": lexicon, "meanings": [1, 2, 3]})
    actual = naive.query_listener(1, {"meaning": [1]}, {"utterance": ["blue"]})
    assert mp.almosteq(actual, to_mpf(Fraction(3, 5)))
