"""Synthetic models as plain data, which are the input to both sides of a comparison."""

from fractions import Fraction
from math import exp
from random import Random

REFERENCE_GAME = {
    "blue": ["blue square", "blue circle"],
    "green": ["green square"],
    "square": ["blue square", "green square"],
    "circle": ["blue circle"],
}


def make_random_lexicon(size, density=0.4, seed=0):
    """Word i is true of meaning i, and of each other meaning with this probability."""
    random = Random(seed)
    meanings = [f"m{j}" for j in range(size)]
    return {
        f"u{i}": [m for j, m in enumerate(meanings) if i == j or random.random() < density]
        for i in range(size)
    }


def make_scale(size):
    """Word i is true of meaning i and all that are stronger."""
    return {f"u{i}": [f"m{j}" for j in range(i, size)] for i in range(size)}


def make_cyclic_noise(lexicon, rate=Fraction(1, 100)):
    """Each word is heard as the next at this rate."""
    words = list(lexicon)
    return {u: {u: 1 - rate, v: rate} for u, v in zip(words, words[1:] + words[:1])}


def list_meanings(lexicon):
    return list(dict.fromkeys(m for extension in lexicon.values() for m in extension))


def choose_timed_entry(lexicon):
    """Return the utterance and the meaning whose entry is timed."""
    utterance = max(lexicon, key=lambda u: len(lexicon[u]))
    return utterance, lexicon[utterance][0]


def _make_name_lexicon(first, second):
    return {first: [first, "both"], second: [second, "both"], "and": ["both"]}


def _make_confusion_rows(words, targets, rate):
    return {
        u: {u: 1 - rate * len(set(targets) - {u})} | {v: rate for v in targets if v != u}
        for u in words
    }


def make_scalar_stress(epsilon=Fraction(1, 100)):
    words = ["passed", "aced"]
    return {
        "lexicon": {"passed": words, "aced": ["aced"]},
        "utterance_prior": dict.fromkeys(words, 1),
        "cost_weight": {(u, s): 1 for u in words for s in ("plain", "stressed")},
        "channels": {
            "plain": _make_confusion_rows(words, words, epsilon),
            "stressed": _make_confusion_rows(words, words, epsilon / 2),
        },
        "beliefs": {"only passed": ["passed"], "aced": ["aced"], "at least passed": words},
        "timed_entry": (("passed", "stressed"), "only passed"),
    }


def make_exhaustivity(epsilon=Fraction(1, 100)):
    lexicon, names = _make_name_lexicon("Alice", "Bob"), ["Alice", "Bob"]
    weight = {"Alice": 1, "Bob": 1, "and": Fraction(1, 2)}
    return {
        "lexicon": lexicon,
        "utterance_prior": weight,
        "cost_weight": {(u, s): weight[u] for u in lexicon for s in ("plain", "stressed")},
        "channels": {
            "plain": _make_confusion_rows(lexicon, names, epsilon),
            "stressed": _make_confusion_rows(lexicon, names, epsilon / 2),
        },
        "beliefs": {f"only {m}": [m] for m in (*names, "both")}
        | {f"at least {m}": [m, "both"] for m in names},
        "timed_entry": (("Bob", "stressed"), "only Bob"),
    }


def make_two_places(epsilon=Fraction(1, 100)):
    xs, ys = ["Mary", "Sue"], ["Bill", "Tom"]
    first, second = _make_name_lexicon(*xs), _make_name_lexicon(*ys)
    lexicon = {(x, y): [(a, b) for a in first[x] for b in second[y]] for x in first for y in second}
    weight = {u: Fraction(1, 2 ** u.count("and")) for u in lexicon}

    def make_channel(x_rate, y_rate):
        on_x, on_y = (
            _make_confusion_rows(first, xs, x_rate),
            _make_confusion_rows(second, ys, y_rate),
        )
        return {
            (x, y): {(a, b): p * q for a, p in on_x[x].items() for b, q in on_y[y].items()}
            for x, y in lexicon
        }

    beliefs = {m: [m] for m in list_meanings(lexicon)}
    for x in xs:
        for y in ys:
            beliefs[f"at least {x}", y] = [(x, y), ("both", y)]
            beliefs[x, f"at least {y}"] = [(x, y), (x, "both")]
    channels = {
        "plain": make_channel(epsilon, epsilon),
        "X": make_channel(epsilon / 2, epsilon),
        "Y": make_channel(epsilon, epsilon / 2),
    }
    return {
        "lexicon": lexicon,
        "utterance_prior": weight,
        "cost_weight": {
            (u, s): weight[u] / (1 if s == "plain" else 2) for u in lexicon for s in channels
        },
        "channels": channels,
        "beliefs": beliefs,
        "timed_entry": ((("Mary", "Bill"), "X"), ("Mary", "Bill")),
    }


def make_hyperbole(size):
    """Prices, each with a round and a sharp neighbour; higher ones are rarer and more annoying."""
    prices = [50 * 2**step + sharp for step in range(size // 2) for sharp in (0, 1)]
    return {
        "prices": prices,
        "price_prior": [round(0.5 ** (index // 2), 6) for index in range(size)],
        "annoyed": [round(0.3 + 0.65 * index / size, 4) for index in range(size)],
        "costs": [price % 2 for price in prices],
    }


def make_threshold(size):
    return {
        "prices": list(range(size)),
        "prior": [round(0.001 + exp(-((6 * p / size - 2) ** 2)), 8) for p in range(size)],
    }
