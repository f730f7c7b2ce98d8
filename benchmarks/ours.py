"""The same computations with exactrsa's public API, including the construction of the model."""

import exactrsa as rsa
from benchmarks.games import choose_timed_entry


def _query_entry(lexicon, depth, **options):
    utterance, meaning = choose_timed_entry(lexicon)
    return rsa.Model(lexicon, **options).listener(depth).p(meaning, given=utterance)


def compute_exact_entry(lexicon, weights, alpha, depth):
    return _query_entry(lexicon, depth, prior=weights, alpha=alpha).expr()


def compute_entry_digits(lexicon, alpha, depth, noise=None):
    return _query_entry(lexicon, depth, alpha=alpha, noise=noise).evalf(15)


def iterate_listeners(lexicon, alpha, noise=None):
    """Return the recursion of `Model`, as a user writes it with factors."""
    truth = rsa.factor(lexicon, "utterance", "meaning")
    if noise is None:
        return rsa.iterate(
            truth.normalize("meaning"),
            lambda previous: previous.log().softmax("utterance", alpha=alpha).normalize("meaning"),
        )
    channel = rsa.factor(noise, "utterance", "heard")

    def build_listener(speaker):
        return (speaker * channel).sum("utterance").normalize("meaning")

    def build_speaker(listener):
        return (channel * listener.log()).sum("heard").softmax("utterance", alpha=alpha)

    return rsa.iterate(
        build_listener(truth), lambda previous: build_listener(build_speaker(previous))
    )


def compute_with_factors(lexicon, alpha, depth, noise=None):
    utterance, meaning = choose_timed_entry(lexicon)
    return iterate_listeners(lexicon, alpha, noise)(depth).p(meaning, given=utterance).evalf(15)


def _query_stress_entry(name, timed_entry, depth, **values):
    (utterance, prosody), observation = timed_entry
    listener = getattr(rsa.papers, name)(**values).listener(depth)
    return listener.p(
        {"observation": observation}, given={"utterance": utterance, "prosody": prosody}
    )


def compute_stress_digits(name, timed_entry, depth):
    return _query_stress_entry(name, timed_entry, depth).evalf(30)


def compute_stress_limit(name, timed_entry):
    epsilon = rsa.rate("epsilon")
    return _query_stress_entry(name, timed_entry, 1, epsilon=epsilon).limit(epsilon, 0)


QUESTIONS = {
    "price": lambda meaning: meaning[0],
    "affect": lambda meaning: meaning[1],
    "both": lambda meaning: meaning,
    "roughly": lambda meaning: meaning[0] // 10,
    "roughly, and affect": lambda meaning: (meaning[0] // 10, meaning[1]),
}


def infer_hyperbole(inputs):
    prices = inputs["prices"]
    prior = {
        (price, affect): weight * (annoyed if affect else 1 - annoyed)
        for price, weight, annoyed in zip(prices, inputs["price_prior"], inputs["annoyed"])
        for affect in (0, 1)
    }
    lexicon = {price: [(price, 0), (price, 1)] for price in prices}
    cost = dict(zip(prices, inputs["costs"]))
    listener = rsa.uncertain(
        lambda question: rsa.Model(lexicon, prior=prior, cost=cost, question=QUESTIONS[question]),
        question=list(QUESTIONS),
    ).listener(1)
    return listener.p((prices[0], 1), given=prices[-2]).evalf(15)


def infer_threshold(inputs):
    prices, prior = inputs["prices"], dict(zip(inputs["prices"], inputs["prior"]))

    def build_model(cutoff):
        lexicon = {"expensive": prices[cutoff:], "": prices}
        return rsa.Model(lexicon, prior=prior, alpha=2, cost={"expensive": 1})

    listener = rsa.uncertain(build_model, cutoff=prices).listener(1)
    return listener.p(prices[len(prices) // 2], given="expensive").evalf(15)
