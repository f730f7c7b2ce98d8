"""python -m benchmarks.sentences times noise on long sentences and on many words.

One confusion is also timed with its rows written out, for comparison.
"""

from functools import partial

from tabulate import tabulate

import exactrsa as rsa
from benchmarks import games
from benchmarks.measuring import MEMORY_LIMIT_BYTES, measure_in_subprocess, time_fastest_run

EDIT_KINDS = ("deletion", "insertion", "replacement")
NAMES = ["Alice", "Bob", "Nobody"]
RATE = "1/100"
epsilon = rsa.rate("epsilon")


def query_sentence_belief(length, depth, **noise):
    """Return the belief in a sentence's own meaning, among three that differ in one word."""
    shared_words = [f"w{index}" for index in range(1, length)]
    lexicon = {" ".join([name, *shared_words]): [name] for name in NAMES}
    model = rsa.Model(lexicon, alpha=2, noise=rsa.word_noise(**noise))
    return model.listener(depth).p(NAMES[0], given=next(iter(lexicon)))


def evaluate_with_edits(length, depth, max_edits=None):
    return query_sentence_belief(
        length, depth, **dict.fromkeys(EDIT_KINDS, RATE), max_edits=max_edits
    ).evalf()


def evaluate_with_symbols(length):
    belief = query_sentence_belief(length, 0, **{kind: rsa.rate(kind) for kind in EDIT_KINDS})
    return belief.subs(dict.fromkeys(EDIT_KINDS, RATE)).evalf()


def query_ellipsis(rate):
    model = rsa.papers.ellipsis(2, rate, insertion=rate, replacement=rate, vocabulary=NAMES)
    return model.listener(1).p("Bob", given="Bob")


def evaluate_with_confusion(word_count, meaning_count, has_explicit_rows=False):
    lexicon = {
        word: sorted({word % meaning_count, 7 * word % meaning_count}) for word in range(word_count)
    }
    noise = rsa.confusion("1e-6")
    if has_explicit_rows:
        intact = f"{10**6 - word_count + 1}e-6"
        noise = {
            intended: dict.fromkeys(lexicon, "1e-6") | {intended: intact} for intended in lexicon
        }
    return rsa.Model(lexicon, alpha=2, noise=noise).listener(2).p(0, given=0).evalf()


def evaluate_dense_model(size):
    lexicon = games.make_random_lexicon(size)
    utterance, meaning = games.choose_timed_entry(lexicon)
    model = rsa.Model(lexicon, alpha=2, noise=rsa.confusion("1e-6"))
    return model.listener(2).p(meaning, given=utterance).evalf()


TASKS = {
    "30 words, three edits, L0": partial(evaluate_with_edits, 30, 0),
    "the same with three symbols, then subs": partial(evaluate_with_symbols, 30),
    "100 words, three edits, L0": partial(evaluate_with_edits, 100, 0),
    "6 words, replacement, L1": lambda: query_sentence_belief(6, 1, replacement=RATE).evalf(),
    "10 words, three edits, max_edits=2, L1": partial(evaluate_with_edits, 10, 1, 2),
    "20 words, three edits, max_edits=2, L1": partial(evaluate_with_edits, 20, 1, 2),
    "ellipsis, five words, three edits, L1": lambda: query_ellipsis(RATE).evalf(),
    "the same as the noise vanishes": lambda: query_ellipsis(epsilon).limit(epsilon, 0),
    "100 confusable words × 100 meanings, L2": partial(evaluate_with_confusion, 100, 100),
    "the same with its rows written out": partial(evaluate_with_confusion, 100, 100, True),
    "1000 confusable words × 100 meanings, L2": partial(evaluate_with_confusion, 1000, 100),
    "1000 confusable words × 1000 meanings, L2": partial(evaluate_dense_model, 1000),
}

if __name__ == "__main__":
    measurements = {
        name: measure_in_subprocess(partial(time_fastest_run, task), MEMORY_LIMIT_BYTES)
        for name, task in TASKS.items()
    }
    rows = [
        [
            name,
            f"{measurement.seconds * 1000:,.0f}",
            f"{measurement.megabytes:.0f}",
            measurement.answer,
        ]
        for name, measurement in measurements.items()
    ]
    print(tabulate(rows, ["work", "ms", "MB", "answer"], disable_numparse=True))
