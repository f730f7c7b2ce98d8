"""Efficient implementations without exactrsa. They skip zeros and compute each total once."""

from collections import defaultdict
from fractions import Fraction

import mpmath
import sympy
lazy import numpy

from benchmarks.games import choose_timed_entry, list_meanings


def _normalize_rows(rows, simplify):
    totals = {key: simplify(sum(row.values())) for key, row in rows.items()}
    return {
        key: {c: simplify(w / totals[key]) for c, w in row.items()} for key, row in rows.items()
    }


def compute_listener_entry(lexicon, prior, alpha, depth, simplify=lambda value: value):
    """Return the timed entry, in the number type of `prior`."""
    listener = _normalize_rows(
        {u: {m: prior[m] for m in row} for u, row in lexicon.items()}, simplify
    )
    utterance, meaning = choose_timed_entry(lexicon)
    for level in range(1, depth + 1):
        weights = defaultdict(dict)
        for u, row in listener.items():
            for m, probability in row.items():
                weights[m][u] = probability**alpha
        speaker = _normalize_rows(weights, simplify)
        utterances = [utterance] if level == depth else lexicon
        joint = {u: {m: prior[m] * speaker[m][u] for m in lexicon[u]} for u in utterances}
        listener = _normalize_rows(joint, simplify)
    return listener[utterance][meaning]


def compute_with_fractions(lexicon, weights, alpha, depth):
    return compute_listener_entry(
        lexicon, {m: Fraction(w) for m, w in weights.items()}, alpha, depth
    )


def compute_with_field(lexicon, weights, alpha, depth):
    symbols = [w for w in weights.values() if isinstance(w, sympy.Symbol)]
    field = sympy.field(symbols, sympy.QQ)[0]
    return compute_listener_entry(
        lexicon, {m: field(w) for m, w in weights.items()}, alpha, depth
    ).as_expr()


def compute_with_cancel(lexicon, weights, alpha, depth):
    prior = {m: sympy.sympify(w) for m, w in weights.items()}
    return compute_listener_entry(lexicon, prior, alpha, depth, sympy.cancel)


def _make_log_utilities(log, exp):
    return log, lambda pairs: sum(p * x for p, x in pairs), lambda x, alpha: exp(alpha * x)


# How a probability becomes a utility, how utilities are averaged, and how one becomes a weight.
LOGARITHMS = _make_log_utilities(sympy.log, sympy.exp)
POWERS = (lambda x: x), (lambda pairs: sympy.Mul(*(x**p for p, x in pairs))), pow


def compute_noisy_entry(model, alpha, depth, to_number, utilities):
    """Bergen & Goodman's eqs. 9 and 10, with each logarithm taken once."""
    log, mean, to_weight = utilities
    beliefs = {o: {m: 1 / to_number(len(ms)) for m in ms} for o, ms in model["beliefs"].items()}
    channel = {
        (u, s): {(v, s): to_number(p) for v, p in row.items()}
        for s, rows in model["channels"].items()
        for u, row in rows.items()
    }
    cost_weights = {
        intended: to_number(value) ** alpha for intended, value in model["cost_weight"].items()
    }
    joint = defaultdict(lambda: defaultdict(int))
    for (u, _), row in channel.items():
        for o, belief in beliefs.items():
            for m in belief.keys() & model["lexicon"][u]:
                weight = belief[m] * to_number(model["utterance_prior"][u])
                for heard, probability in row.items():
                    joint[heard][m, o] += weight * probability
    listener = _normalize_rows(joint, lambda value: value)
    for _ in range(depth):
        joint = defaultdict(dict)
        for o, belief in beliefs.items():
            utility = {
                heard: mean((p, log(row[m, o])) for m, p in belief.items())
                for heard, row in listener.items()
                if all((m, o) in row for m in belief)
            }
            weights = {
                intended: cost_weights[intended]
                * to_weight(mean((p, utility[v]) for v, p in row.items()), alpha)
                for intended, row in channel.items()
                if row.keys() <= utility.keys()
            }
            total, probabilities = sum(weights.values()), defaultdict(int)
            for intended, weight in weights.items():
                speaker_probability = weight / total
                for heard, p in channel[intended].items():
                    probabilities[heard] += speaker_probability * p
            for heard, probability in probabilities.items():
                joint[heard].update({(m, o): p * probability for m, p in belief.items()})
        listener = _normalize_rows(joint, lambda value: value)
    heard, observation = model["timed_entry"]
    return sum(p for (_, o), p in listener[heard].items() if o == observation)


def compute_with_mpmath(model, depth):
    def to_number(value):
        return mpmath.mpf(value.numerator) / value.denominator

    with mpmath.workdps(40 + depth):  # each level loses most of a digit
        utilities = _make_log_utilities(mpmath.log, mpmath.exp)
        return sympy.Float(compute_noisy_entry(model, 2, depth, to_number, utilities), 30)


def compute_with_sympy_limit(build, utilities):
    epsilon = sympy.Symbol("epsilon", positive=True)
    entry = compute_noisy_entry(build(epsilon), 2, 1, sympy.sympify, utilities)
    return sympy.limit(entry, epsilon, 0)


def compute_with_numpy(lexicon, alpha, depth):
    column = {m: index for index, m in enumerate(list_meanings(lexicon))}
    truth = numpy.zeros((len(lexicon), len(column)))
    for index, extension in enumerate(lexicon.values()):
        truth[index, [column[m] for m in extension]] = 1
    listener = truth / truth.sum(axis=1, keepdims=True)
    for _ in range(depth):
        speaker = listener ** float(alpha)
        speaker /= speaker.sum(axis=0, keepdims=True)
        listener = speaker / speaker.sum(axis=1, keepdims=True)
    utterance, meaning = choose_timed_entry(lexicon)
    return float(listener[list(lexicon).index(utterance), column[meaning]])
