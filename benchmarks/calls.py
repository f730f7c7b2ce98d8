"""python -m benchmarks.calls times each public call at a usual size and at ten times that size."""

import subprocess
import sys
import tempfile
from fractions import Fraction
from functools import partial
from math import isqrt
from pathlib import Path

import sympy
from tabulate import tabulate

import exactrsa as rsa
from benchmarks import games, ours
from benchmarks.measuring import (
    MEMORY_LIMIT_BYTES,
    is_selected,
    measure_in_subprocess,
    time_fastest_run,
)
from benchmarks.oversized import (
    alpha,
    any_depth,
    epsilon,
    evaluate_on_grid,
    make_outer_product,
    plot_stress_region,
    query_exhaustivity,
    query_first_entry,
    query_iterated_factors,
    query_looped_factors,
    query_reference_game,
    sum_entries,
)


def make_square_model(entries, **options):
    return rsa.Model(games.make_random_lexicon(isqrt(entries)), **options)


def make_chain_model(words):
    """Each word is true of two neighbouring meanings."""
    return rsa.Model({word: [word, word + 1] for word in range(words)}, alpha="5/2")


def read_each_entry(entries, read, **options):
    table = make_square_model(entries, **options).listener(1)
    return [read(table.p(o, given=c)) for c in table.conditions for o in table.outcomes]


def query_stress_gap(depth):
    table = rsa.papers.scalar_stress(epsilon=epsilon).listener(depth)
    plain, stressed = (table.p(table.outcomes[0], given=row) for row in table.conditions[:2])
    return stressed - plain


def make_cost_claim(words):
    """Return the claim that the speaker prefers the strongest word of a scale to the weakest."""
    lexicon = games.make_scale(words)
    costs = {word: rsa.positive(f"c{index}") for index, word in enumerate(lexicon)}
    model = rsa.Model(lexicon, alpha=alpha, cost=costs)
    probabilities = [model.speaker(1).p(word, given=model.meanings[-1]) for word in lexicon]
    return probabilities[-1] > probabilities[0]


def fit_square_model(entries):
    lexicon = games.make_random_lexicon(isqrt(entries))
    counts = {
        u: {m: 1 + len(m + u) * index % 5 for index, m in enumerate(row)}
        for u, row in lexicon.items()
    }
    return rsa.fit(rsa.Model(lexicon, alpha=alpha).listener(1), counts)


def with_table_file(entries, callback):
    size = isqrt(entries)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        rows = [",".join([f"u{i}", *(str(int(i <= j)) for j in range(size))]) for i in range(size)]
        path.write_text("\n".join([",".join(["", *map(str, range(size))]), *rows]))
        return callback(path)


def run_python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def make_cli_call(name, *options):
    return lambda n: with_table_file(
        n, lambda path: run_python("-m", "exactrsa", name, path, *options)
    )


def evaluate_noisy_sentences(count):
    lexicon = {f"person{n} went to the movies": [n] for n in range(count)}
    noise = rsa.word_noise(deletion="1/100")
    return query_first_entry(
        rsa.Model(lexicon, fragments=rsa.fragments(lexicon), noise=noise), 2
    ).evalf()


def learn_lexicon(models):
    hypotheses = {n: rsa.Model(games.make_random_lexicon(5, seed=n)) for n in range(models)}
    return rsa.learn(hypotheses, said=[("u0", "m0"), ("u1", "m1")] * 10).evalf().to_dict()


# The call, what its size counts, and the usual size.
CALLS = {
    # Imports are lazy, so the row loads every public name.
    "import": (lambda n: run_python("-c", "from exactrsa import *"), "", 1),
    "build": (make_square_model, "entries", 10_000),
    "sparse model, digits": (
        lambda n: query_first_entry(make_chain_model(n), 5).evalf(),
        "words",
        2000,
    ),
    "word noise, digits": (evaluate_noisy_sentences, "sentences", 3),
    "uncertain, digits": (
        lambda n: ours.infer_threshold(games.make_threshold(isqrt(n))),
        "entries",
        6400,
    ),
    "learn": (learn_lexicon, "models", 20),
    "factor, from a function": (
        lambda n: rsa.factor(lambda x, y: x <= y, x=range(isqrt(n)), y=range(isqrt(n))),
        "entries",
        10_000,
    ),
    "factor, product summed": (
        lambda n: sum_entries(make_outer_product(3, n)).expr(),
        "labels",
        1000,
    ),
    "factors, iterate": (lambda n: query_iterated_factors(5, n).evalf(), "depth", 10),
    "factors, loop": (lambda n: query_looped_factors(n).evalf(), "depth", 10),
    "best response": (
        lambda n: query_first_entry(make_square_model(n, alpha=sympy.oo), 3).expr(),
        "entries",
        400,
    ),
    "evalf": (lambda n: query_exhaustivity(n).evalf(), "depth", 10),
    "evalf, many digits": (lambda n: query_exhaustivity(10).evalf(n), "digits", 100),
    "subs, then evalf": (
        lambda n: query_exhaustivity(n, epsilon=epsilon).subs({epsilon: 0.01}).evalf(),
        "depth",
        10,
    ),
    "expr": (
        lambda n: query_first_entry(make_square_model(n, alpha=alpha), 1).expr(),
        "entries",
        16,
    ),
    "steps": (lambda n: query_exhaustivity(n, epsilon=epsilon).steps(), "depth", 3),
    "steps, printed": (lambda n: str(query_exhaustivity(n, epsilon=epsilon).steps()), "depth", 3),
    "steps, LaTeX": (lambda n: query_exhaustivity(n, epsilon=epsilon).steps().latex(), "depth", 2),
    "diff": (
        lambda n: query_reference_game(n, alpha=alpha).diff(alpha).subs({alpha: 1}).evalf(),
        "depth",
        10,
    ),
    "each entry, exact": (lambda n: read_each_entry(n, rsa.Quantity.expr), "entries", 400),
    "each entry, float": (lambda n: read_each_entry(n, float, alpha="5/2"), "entries", 400),
    "each entry, subs": (
        lambda n: read_each_entry(n, lambda p: float(p.subs({alpha: 3})), alpha=alpha),
        "entries",
        400,
    ),
    "table, printed": (lambda n: str(make_square_model(n).listener(1)), "entries", 100),
    "table, irrational": (
        lambda n: str(make_square_model(n, alpha="5/2").listener(2)),
        "entries",
        100,
    ),
    "table, symbolic": (
        lambda n: str(make_square_model(n, alpha=alpha).listener(1)),
        "entries",
        16,
    ),
    "table, digits": (
        lambda n: make_square_model(n).listener(3).evalf().to_dict(),
        "entries",
        10_000,
    ),
    "table, LaTeX": (lambda n: make_square_model(n).listener(1).latex(digits=4), "entries", 100),
    "table, notebook": (
        lambda n: make_square_model(n, alpha=2).listener(5)._repr_html_(),
        "entries",
        100,
    ),
    "table of limits": (
        lambda n: make_square_model(n, alpha=alpha).listener(2).limit(alpha, sympy.oo).to_dict(),
        "entries",
        100,
    ),
    "limit": (
        lambda n: query_exhaustivity(n, epsilon=epsilon).limit(epsilon, 0, digits=15),
        "depth",
        5,
    ),
    "series": (lambda n: query_stress_gap(n).series(epsilon, 0), "depth", 1),
    "prove": (
        lambda n: rsa.prove(query_stress_gap(n) > 0, {epsilon: ("1/100", "1/20")}),
        "depth",
        1,
    ),
    "solve": (lambda n: rsa.solve(query_reference_game(n, alpha=alpha) > "2/3", alpha), "depth", 1),
    "when": (lambda n: rsa.when(make_cost_claim(n)), "words", 3),
    "plot.region": (plot_stress_region, "depth", 1),
    "depth ∞, α = 2": (
        lambda n: query_first_entry(make_square_model(n, alpha=2), sympy.oo).evalf(),
        "entries",
        25,
    ),
    "depth ∞, α = 1": (
        lambda n: query_first_entry(make_square_model(n), sympy.oo).evalf(),
        "entries",
        25,
    ),
    "depth ∞, α = 1/2": (
        lambda n: query_first_entry(make_square_model(n, alpha="1/2"), sympy.oo).evalf(),
        "entries",
        25,
    ),
    "depth ∞, many digits": (lambda n: query_exhaustivity(sympy.oo).evalf(n), "digits", 15),
    "depth n, steps": (
        lambda n: query_first_entry(make_square_model(n, alpha=alpha), any_depth).steps(),
        "entries",
        25,
    ),
    "depth n, prove": (
        lambda n: rsa.prove(query_first_entry(make_square_model(n, alpha=2), any_depth) < 2).holds,
        "entries",
        25,
    ),
    "lambdify": (lambda n: evaluate_on_grid(10, n), "points", 10_000),
    "sweep": (
        lambda n: rsa.sweep(
            query_exhaustivity(10, epsilon=epsilon),
            {epsilon: [Fraction(k + 1, 4 * n) for k in range(n)]},
        ),
        "points",
        50,
    ),
    "fit": (fit_square_model, "entries", 25),
    "load": (lambda n: with_table_file(n, rsa.load), "entries", 10_000),
    "exactrsa show": (
        make_cli_call("show", "--listener=1", "--digits=6", "--format=csv"),
        "entries",
        10_000,
    ),
    "exactrsa report": (make_cli_call("report"), "entries", 25),
}


def _time_call(call, size):
    measurement = measure_in_subprocess(
        partial(time_fastest_run, lambda: bool([call(size)])), MEMORY_LIMIT_BYTES
    )
    return measurement.seconds if measurement.answer else float("nan")


def main(keywords):
    table_rows = []
    for name, (call, unit, size) in CALLS.items():
        if is_selected(name, keywords):
            usual, large = _time_call(call, size), _time_call(call, 10 * size)
            times = [f"{usual * 1000:,.1f}", f"{large * 1000:,.1f}", f"{large / usual:.1f}"]
            table_rows.append([name, f"{size:,} {unit}" if unit else "", *times])
    print(
        tabulate(
            table_rows, ["call", "usual size", "ms", "ms at 10×", "ratio"], disable_numparse=True
        )
    )


if __name__ == "__main__":
    main(sys.argv[1:])
