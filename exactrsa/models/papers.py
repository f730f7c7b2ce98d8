"""The models of Frank et al. (2009) and of Bergen & Goodman (2015).

Bergen & Goodman leave some parameters out. The defaults here follow the Church programs for
their paper in the forestdb collection, with the paper's noise rate.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import sympy

from exactrsa.api.factors import Table
from exactrsa.core import graph
from exactrsa.core.labels import Label, format_value, read_unique_labels
from exactrsa.core.mappings import read_mapping
from exactrsa.core.value_reader import ParsedExpression
from exactrsa.models.channels import StressableChannel, confusion, per_slot
from exactrsa.models.model import Model, learn
from exactrsa.models.model import reference_game as build_reference_game
from exactrsa.models.types import Costs, Distribution, ValueLike
from exactrsa.models.word_noise import fragments, word_noise
from exactrsa.solver.queries.input_reader import InputReader

DEFAULT_NOISE_RATE = Fraction(1, 100)
PLAIN, STRESSED = "plain", "stressed"
_CONJUNCTION_PENALTY = sympy.log(2)


def _multiply_cost(count: int, cost: ValueLike) -> ParsedExpression:
    """Return `count` times a user's value, which may be a string or a float."""
    reader = InputReader()
    total = graph.make_constant(count) * reader.read_value(cost, "cost")
    return ParsedExpression(total, reader.symbols)


def _count_distractors(size: ValueLike, context: str) -> ParsedExpression:
    """Return how many objects a word is true of, besides the target."""
    reader = InputReader()
    count = reader.read_value(size, context) - graph.ONE
    hint = "A size counts the target too, so make it at least 1."
    count = reader.require_nonnegative(count, f"{context}, less 1,", hint)
    return ParsedExpression(count, reader.symbols)


def reference_game(
    alpha: ValueLike = 1, prior: Distribution | None = None, cost: Costs | None = None
) -> Model:
    """Return the game with a blue square, a blue circle and a green square."""
    objects = ["blue square", "blue circle", "green square"]
    return build_reference_game(objects, alpha=alpha, prior=prior, cost=cost)


def size_principle(
    sizes: Mapping[Any, ValueLike] | None = None, alpha: ValueLike = 1, cost: Costs | None = None
) -> Model:
    """Return a context in which each word is true of "target", and of this many objects in all.

    Frank et al. (2009), eqs. 7 to 10. A word's other objects are one meaning, weighted by their
    number, so that sizes can be symbols.
    """
    if sizes is None:
        sizes = {"red": 1, "circle": 2}
    lexicon = {}
    prior: dict[Label, ValueLike] = {"target": 1}
    for word, size in read_mapping(sizes, "sizes", "{word: size}").items():
        distractor = f"other {word}" if isinstance(word, str) else ("other", word)
        lexicon[word] = ["target", distractor]
        prior[distractor] = _count_distractors(size, f"The size of {format_value(word)}")
    return Model(lexicon, prior=prior, alpha=alpha, cost=cost)


def bet(
    n1: ValueLike = 1,
    n2: ValueLike = 2,
    alpha: ValueLike = 1,
    prior: Mapping[str, ValueLike] | None = None,
) -> Table:
    """Return the learner's bet on whether a novel word for a red circle means "red" or "circle".

    Frank et al. (2009), eq. 12. `n1` objects are red and `n2` are circles.
    """
    extensions = {"red": ["target", "other red"], "circle": ["target", "other circle"]}
    counts: dict[str, ValueLike] = {
        "target": 1,
        "other red": _count_distractors(n1, "n1"),
        "other circle": _count_distractors(n2, "n2"),
    }
    hypotheses = {
        meant: Model(
            {"lipfy": extensions[meant], "feppy": extensions[other]}, prior=counts, alpha=alpha
        )
        for meant, other in (("red", "circle"), ("circle", "red"))
    }
    return learn(hypotheses, said=[("lipfy", "target")], prior=prior)


def ellipsis(
    alpha: ValueLike = 2,
    epsilon: ValueLike = DEFAULT_NOISE_RATE,
    cost: ValueLike = 0,
    *,
    insertion: ValueLike = 0,
    replacement: ValueLike = 0,
    vocabulary: Sequence[str] | None = None,
    units: Sequence[str] = (),
) -> Model:
    """Return the model of sentence fragments: Bergen & Goodman (2015), Figure 1.

    Each word is deleted at rate `epsilon` and costs `cost`. With units=["went to the movies"]
    each sentence is two phrases. For all three kinds of noise on five words, shorten the
    `vocabulary` of what can be put in, as to ["Alice", "Bob", "Nobody"].
    """
    lexicon = {f"{name} went to the movies": [name] for name in ("Alice", "Bob", "Nobody")}
    phrases = read_unique_labels(units, "units")
    fragment_list = fragments(lexicon, units=phrases)
    return Model(
        lexicon,
        alpha=alpha,
        fragments=fragment_list,
        cost={
            utterance: _multiply_cost(len(str(utterance).split()), cost)
            for utterance in [*lexicon, *fragment_list]
        },
        noise=word_noise(
            deletion=epsilon,
            insertion=insertion,
            replacement=replacement,
            vocabulary=vocabulary,
            units=phrases,
        ),
    )


def _make_stress_prosody(
    channel: StressableChannel, factor: ValueLike
) -> dict[str, StressableChannel]:
    return {PLAIN: channel, STRESSED: channel.stressed(factor=factor)}


def _make_name_lexicon(first: str, second: str) -> dict[str, list[str]]:
    """Return the lexicon in which a name is also true if both people are meant."""
    return {first: [first, "both"], second: [second, "both"], f"{first} and {second}": ["both"]}


def exhaustivity(
    alpha: ValueLike = 2, epsilon: ValueLike = DEFAULT_NOISE_RATE, k: ValueLike = 2
) -> Model:
    """Return the model of exhaustive answers: Bergen & Goodman (2015), Figure 2.

    A wrong name is heard at rate `epsilon`, which stress divides by `k`.
    """
    return Model(
        _make_name_lexicon("Alice", "Bob"),
        meanings=["Alice", "Bob", "both"],
        alpha=alpha,
        utterance_prior={"Alice": 2, "Bob": 2, "Alice and Bob": 1},
        cost={"Alice and Bob": _CONJUNCTION_PENALTY},
        prosody=_make_stress_prosody(confusion(epsilon, heard_as=["Alice", "Bob"]), k),
        beliefs={
            "only Alice": ["Alice"],
            "only Bob": ["Bob"],
            "both": ["both"],
            "at least Alice": ["Alice", "both"],
            "at least Bob": ["Bob", "both"],
        },
    )


def two_places(
    alpha: ValueLike = 2,
    epsilon: ValueLike = DEFAULT_NOISE_RATE,
    k: ValueLike = 2,
    stress_cost: ValueLike = _CONJUNCTION_PENALTY,
) -> Model:
    """Return the model of "John introduced X to Y": Bergen & Goodman (2015), Figure 3.

    Utterances, meanings and observations are pairs (X, Y). The prosody is "plain", "X" or "Y".
    """
    x_names, y_names = ("Mary", "Sue"), ("Bill", "Tom")
    x_lexicon, y_lexicon = _make_name_lexicon(*x_names), _make_name_lexicon(*y_names)
    meanings = list(product((*x_names, "both"), (*y_names, "both")))
    beliefs = {meaning: [meaning] for meaning in meanings}
    for x, y in product(x_names, y_names):
        beliefs[f"at least {x}", y] = [(x, y), ("both", y)]
        beliefs[x, f"at least {y}"] = [(x, y), (x, "both")]
    conjunction_counts = {
        (x, y): (x not in x_names) + (y not in y_names) for x, y in product(x_lexicon, y_lexicon)
    }
    x_noise, y_noise = confusion(epsilon, heard_as=x_names), confusion(epsilon, heard_as=y_names)
    return Model(
        {(x, y): list(product(x_lexicon[x], y_lexicon[y])) for x, y in conjunction_counts},
        meanings=meanings,
        alpha=alpha,
        utterance_prior={pair: 2 ** (2 - count) for pair, count in conjunction_counts.items()},
        cost={pair: count * _CONJUNCTION_PENALTY for pair, count in conjunction_counts.items()},
        prosody={
            PLAIN: per_slot(x_noise, y_noise),
            "X": per_slot(x_noise.stressed(factor=k), y_noise),
            "Y": per_slot(x_noise, y_noise.stressed(factor=k)),
        },
        prosody_cost={"X": stress_cost, "Y": stress_cost},
        beliefs=beliefs,
    )


def scalar_stress(
    alpha: ValueLike = 2, epsilon: ValueLike = DEFAULT_NOISE_RATE, k: ValueLike = 2
) -> Model:
    """Return the model of stress on a scalar term: Bergen & Goodman (2015), Figure 4."""
    return Model(
        {"passed": ["passed", "aced"], "aced": ["aced"]},
        alpha=alpha,
        prosody=_make_stress_prosody(confusion(epsilon), k),
        beliefs={
            "only passed": ["passed"],
            "aced": ["aced"],
            "at least passed": ["passed", "aced"],
        },
    )
