"""python -m benchmarks.oversized: each must get an answer or an error, within 2 GB and 30 s."""

import sys
import tempfile
from fractions import Fraction
from functools import partial
from math import prod
from pathlib import Path

import sympy
from tabulate import tabulate

import exactrsa as rsa
from benchmarks import games, ours
from benchmarks.measuring import MEMORY_LIMIT_BYTES, is_selected, measure_in_subprocess, time_once
from exactrsa import papers

alpha, epsilon = rsa.positive("alpha"), rsa.rate("epsilon")
any_depth = sympy.Symbol("n", integer=True)


def query_first_entry(model, depth):
    table = model.listener(depth)
    return table.p(model.meanings[0], given=table.conditions[0])


def query_reference_game(depth, **values):
    return query_first_entry(papers.reference_game(**values), depth)


def query_exhaustivity(depth, **values):
    return query_first_entry(papers.exhaustivity(**values), depth)


def query_square_model(size, depth=1, **options):
    return query_first_entry(rsa.Model(games.make_random_lexicon(size), **options), depth)


def query_with_symbolic_prior(size, depth):
    return query_square_model(
        size, depth, prior={f"m{j}": rsa.positive(f"p{j}") for j in range(size)}
    )


def query_noisy_sentence(length, **noise):
    text = " ".join(f"w{index}" for index in range(length))
    channel = rsa.word_noise(**noise)
    return query_first_entry(
        rsa.Model({text: ["m"]}, fragments=rsa.fragments([text]), noise=channel), 1
    )


def query_with_latents(count, size, meanings=2, depth=2):
    lexicon = games.make_scale(meanings)
    values = {f"x{n}": range(size) for n in range(count)}
    return query_first_entry(rsa.uncertain(lambda **_: rsa.Model(lexicon), **values), depth)


def query_truth_table_file(size):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        with path.open("w") as file:
            print("", *range(size), sep=",", file=file)
            file.writelines(f"u{row}{',1' * size}\n" for row in range(size))
        return query_first_entry(rsa.load(path), 1)


def query_iterated_factors(size, depth, rationality=2):
    lexicon = games.make_random_lexicon(size)
    return ours.iterate_listeners(lexicon, rationality)(depth).p("m0", given="u0")


def query_looped_factors(depth, rationality=2):
    """Like `query_iterated_factors`, but with a Python loop."""
    listener = rsa.factor(games.make_scale(3), "utterance", "meaning").normalize("meaning")
    for _ in range(depth):
        listener = listener.log().softmax("utterance", alpha=rationality).normalize("meaning")
    return listener.p("m0", given="u0")


def make_outer_product(count, size):
    weights = {label: 1 + label % 7 for label in range(size)}
    return prod(rsa.factor(weights, f"x{n}") for n in range(count))


def sum_entries(factor):
    return factor.sum(*factor.variables)


def plot_stress_region(depth):
    claim = query_exhaustivity(depth, alpha=alpha, epsilon=epsilon) > "1/4"
    return rsa.plot.region(claim, epsilon, alpha, {epsilon: (0, "1/2"), alpha: (0, 8)})


def evaluate_on_grid(depth, points):
    function = rsa.lambdify(epsilon, query_exhaustivity(depth, epsilon=epsilon))
    return function([(index + 1) / (4 * points) for index in range(points)])


def double_repeatedly(count):
    factor = make_outer_product(2, 2)
    for _ in range(count):
        factor += factor
    return factor


REQUESTS = {
    "depth 1000, digits": lambda: query_exhaustivity(1000).evalf(),
    "depth 1000, steps": lambda: query_reference_game(1000, alpha=alpha).steps(),
    "depth 1000, exact": lambda: query_reference_game(1000).expr(),
    "depth 1000, formula": lambda: query_reference_game(1000, alpha=alpha).expr(),
    "depth 1000, limit": lambda: query_exhaustivity(1000, epsilon=epsilon).limit(epsilon, 0),
    "depth 1000, slope": lambda: (
        query_reference_game(1000, alpha=alpha).diff(alpha).subs({alpha: 1}).evalf()
    ),
    "depth 1000, proof": lambda: rsa.prove(query_exhaustivity(1000, epsilon=epsilon) > "1/100"),
    "depth 10⁴, digits": lambda: query_exhaustivity(10**4).evalf(),
    "depth 10⁵, steps": lambda: query_reference_game(10**5, alpha=alpha).steps(),
    "depth 10⁹, exact": lambda: query_reference_game(10**9).expr(),
    "depth 10⁹, printed": lambda: str(papers.scalar_stress().listener(10**9)),
    "depth 30, α = 2, exact": lambda: query_reference_game(30, alpha=2).expr(),
    "depth 6, noisy formula": lambda: query_exhaustivity(6, alpha=alpha, epsilon=epsilon).expr(),
    "depth 3, noisy, exact": lambda: query_exhaustivity(3).expr(),
    "α = 10⁹, exact": lambda: query_reference_game(2, alpha=10**9).expr(),
    "α = 10⁹, digits": lambda: query_reference_game(10, alpha=10**9).evalf(),
    "α = 10¹⁰⁰⁰, digits": lambda: query_exhaustivity(10, alpha=10**1000).evalf(),
    "α = 1/(10⁹ + 7), exact": lambda: str(
        query_reference_game(2, alpha=Fraction(1, 10**9 + 7)).expr()
    ),
    "α a tower of powers": lambda: (
        query_reference_game(1, alpha=9**9**alpha).subs({alpha: 10**9}).evalf()
    ),
    "ε = 1/10007, exact": lambda: str(query_exhaustivity(1, epsilon=Fraction(1, 10007)).expr()),
    "ε = 10⁻⁹⁹⁹⁹⁹, digits": lambda: query_exhaustivity(10, epsilon="1e-99999").evalf(),
    "ε = 10⁻⁶, steps": lambda: str(query_exhaustivity(3, epsilon="1e-6").steps()),
    "cost = 10¹⁰⁰, exact": lambda: query_reference_game(2, cost={"blue": 10**100}).expr(),
    "10⁵ digits": lambda: query_exhaustivity(10).evalf(10**5),
    "10⁹ digits": lambda: query_reference_game(1).evalf(10**9),
    "series of 1000 terms": lambda: query_exhaustivity(2, epsilon=epsilon).series(epsilon, 0, 1000),
    "20th derivative": lambda: _differentiate_repeatedly(
        query_exhaustivity(2, epsilon=epsilon), 20
    ).evalf(),
    "sentence of 10 words": lambda: query_noisy_sentence(10, deletion="0.01").evalf(),
    "sentence of 14 words": lambda: query_noisy_sentence(14, deletion="0.01").evalf(),
    "sentence of 60 words": lambda: query_noisy_sentence(60, deletion="0.01").evalf(),
    "7 words with insertion": lambda: query_noisy_sentence(7, insertion="0.01").evalf(),
    "12 symbols, formula": lambda: query_with_symbolic_prior(12, 1).expr(),
    "6 symbols at depth 4": lambda: query_with_symbolic_prior(6, 4).expr(),
    "300 symbols, formula": lambda: query_with_symbolic_prior(300, 1).expr(),
    "30 symbols, proof": lambda: rsa.prove(
        query_with_symbolic_prior(30, 2) > query_with_symbolic_prior(30, 1) / 10**9
    ),
    "8 symbols, limit": lambda: _query_with_symbolic_costs(8).limit(alpha, sympy.oo),
    "10⁴ models": lambda: query_with_latents(2, 100).evalf(),
    "10⁵ models": lambda: query_with_latents(5, 10).evalf(),
    "10⁴ models of 100 × 100": lambda: query_with_latents(2, 100, 100).evalf(),
    "10¹² models": lambda: query_with_latents(4, 1000).evalf(),
    "refinements of 30 × 30": lambda: rsa.refinements(games.make_scale(30)),
    "1000 × 1000, exact": lambda: query_square_model(1000, 2).expr(),
    "1000 × 1000, steps": lambda: query_square_model(1000, 2).steps(),
    "1000 × 1000, depth 1000": lambda: query_square_model(1000, 1000).evalf(),
    "1000 × 1000, confused": lambda: query_square_model(
        1000, 2, noise=rsa.confusion("1e-6")
    ).evalf(),
    "1000 × 1000, printed": lambda: str(rsa.Model(games.make_random_lexicon(1000)).listener(2)),
    "4000 × 4000, digits": lambda: query_square_model(4000, 2).evalf(),
    "factor of 10⁹ calls": lambda: rsa.factor(lambda **_: 1, **dict.fromkeys("xyz", range(1000))),
    "factor of 10¹² entries, summed": lambda: sum_entries(make_outer_product(4, 1000)).expr(),
    "factor of 10¹² entries, exp": lambda: sum_entries(make_outer_product(4, 1000).exp()).evalf(),
    "factor of 10¹² entries, printed": lambda: str(make_outer_product(4, 1000)),
    "factor of 60 variables, log": lambda: sum_entries(
        (make_outer_product(60, 2) + 1).log()
    ).evalf(),
    "factor doubled 100 times": lambda: sum_entries(double_repeatedly(100)).expr(),
    "factors, depth 10⁹": lambda: query_iterated_factors(3, 10**9).evalf(),
    "factors, depth 10⁹, best response": lambda: query_iterated_factors(3, 10**9, sympy.oo).expr(),
    "factors, 1000 × 1000, depth 1000": lambda: query_iterated_factors(1000, 1000).evalf(),
    "factors, loop of 1000, steps": lambda: query_looped_factors(1000, alpha).steps(),
    "factors, loop of 10⁵, digits": lambda: query_looped_factors(10**5).evalf(),
    "depth ∞, 10⁴ digits": lambda: query_exhaustivity(sympy.oo).evalf(10**4),
    "depth ∞, α = 1, 100 digits": lambda: query_exhaustivity(sympy.oo, alpha=1).evalf(100),
    "depth ∞, α = 1 + 10⁻⁹": lambda: query_exhaustivity(sympy.oo, alpha="1.000000001").evalf(),
    "depth ∞, 30 × 30, α = 1/2": lambda: query_square_model(30, sympy.oo, alpha="1/2").evalf(),
    "depth ∞, 1000 × 1000": lambda: query_square_model(1000, sympy.oo, alpha=2).evalf(),
    "depth ∞, 1000 × 1000, α = 1": lambda: query_square_model(1000, sympy.oo).evalf(),
    "depth ∞, 10⁴ models": lambda: query_with_latents(2, 100, depth=sympy.oo).evalf(),
    "depth n, 100 × 100, formula": lambda: query_square_model(100, any_depth).expr(),
    "depth n, 1000 × 1000, steps": lambda: query_square_model(1000, any_depth, alpha=alpha).steps(),
    "depth n, noisy formula": lambda: query_exhaustivity(
        any_depth, alpha=alpha, epsilon=epsilon
    ).expr(),
    "depth n, proof": lambda: rsa.prove(
        query_exhaustivity(any_depth, alpha=alpha, epsilon=epsilon) > 0
    ),
    "depth n ≤ 10⁹, proof": lambda: rsa.prove(
        query_exhaustivity(any_depth) > 0, {any_depth: (0, 10**9)}
    ),
    "when, depth 1000": lambda: rsa.when(query_reference_game(1000, alpha=alpha) > "2/3"),
    "when, noisy, depth 10": lambda: rsa.when(
        query_exhaustivity(10, alpha=alpha, epsilon=epsilon) > "1/2"
    ),
    "when, 30 symbols": lambda: rsa.when(
        query_with_symbolic_prior(30, 2) > query_with_symbolic_prior(30, 1)
    ),
    "region, depth 100": lambda: plot_stress_region(100),
    "lambdify, depth 10⁵": lambda: evaluate_on_grid(10**5, 10),
    "lambdify, 10⁵ points": lambda: evaluate_on_grid(10, 10**5),
    "lambdify, 1000 × 1000": lambda: rsa.lambdify(alpha, query_square_model(1000, 5, alpha=alpha))(
        [1, 2]
    ),
    "file of 18 MB": lambda: query_truth_table_file(3000).evalf(),
    "file of 200 MB": lambda: query_truth_table_file(10_000).evalf(),
}


def _differentiate_repeatedly(quantity, count):
    for _ in range(count):
        quantity = quantity.diff(epsilon)
    return quantity.subs({epsilon: "1/100"})


def _query_with_symbolic_costs(size):
    return query_square_model(
        size, 2, alpha=alpha, cost={f"u{j}": rsa.positive(f"c{j}") for j in range(size)}
    )


def _run_request(request):
    try:
        result = request()
    except (rsa.TooLargeError, rsa.UndecidedError) as error:
        return type(error).__name__
    return "undecided" if getattr(result, "holds", True) is None else "answer"


def main(keywords):
    rows = []
    for name, request in REQUESTS.items():
        if is_selected(name, keywords):
            seconds, outcome, megabytes = measure_in_subprocess(
                partial(time_once, partial(_run_request, request)), MEMORY_LIMIT_BYTES
            )
            rows.append([name, outcome or "FAILED", f"{seconds:.1f}", f"{megabytes:.0f}"])
    print(tabulate(rows, ["request", "outcome", "seconds", "MB"], disable_numparse=True))
    return any(row[1] == "FAILED" for row in rows)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
