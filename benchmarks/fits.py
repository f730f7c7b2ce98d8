"""python -m benchmarks.fits [KEYWORD ...] times fits against a user's own NumPy and SciPy.

The data are simulated, in the shapes of published experiments. Each side is timed from the data to
the estimates, in processor time. Set OPENBLAS_NUM_THREADS=1, or idle threads count against NumPy.
"""

import json
import subprocess
import sys
from functools import partial
from time import process_time

import numpy as np
import sympy
from scipy.optimize import minimize
from scipy.special import log_ndtr, logsumexp
from tabulate import tabulate

import exactrsa as rsa
from benchmarks.measuring import clear_caches, import_public_names, is_selected
from benchmarks.peers import MEMO_PYTHON, PEERS_DIRECTORY
from exactrsa.fitting import Ratings

ALPHA, BETA = rsa.positive("alpha"), rsa.positive("beta")
COSTS = rsa.real("c1"), rsa.real("c2")
POSITIVE, REAL, RATE = (1e-6, 50), (-10, 10), (1e-6, 1 - 1e-6)
LOG_LIKELIHOOD_TOLERANCE, GRID_MEAN_TOLERANCE = 1e-3, 1e-6  # absolute
GRID_TITLE = "lambdify on 10,000 points, against memo"
GAMES = np.array(  # game, utterance, meaning
    [
        [[1, 1, 0], [0, 1, 1], [0, 0, 1]],
        [[1, 1, 1], [0, 1, 1], [0, 0, 1]],
        [[1, 1, 0], [1, 0, 1], [0, 1, 0]],
        [[1, 0, 0], [1, 1, 0], [1, 1, 1]],
    ]
)


def maximize_with_scipy(compute_loss, bounds):
    """Return the best log-likelihood from eight starts."""
    random = np.random.default_rng(0)
    low, high = np.clip(bounds, -1, 5).T
    return -min(
        minimize(compute_loss, random.uniform(low, high), bounds=bounds).fun for _ in range(8)
    )


def maximize_with_exactrsa(*arguments, **options):
    result = rsa.fit(*arguments, **options)
    assert result.values
    return result.log_likelihood


def to_nested_dict(array):
    rows = array.tolist() if isinstance(array, np.ndarray) else array
    return {n: to_nested_dict(row) if isinstance(row, list) else row for n, row in enumerate(rows)}


def to_factor(array, *variables):
    return rsa.factor(to_nested_dict(array), *variables)


def normalize_array(array, axis):
    return array / array.sum(axis, keepdims=True)


def sample_counts(random, log_probabilities, size):
    return random.multinomial(size, normalize_array(np.exp(log_probabilities), -1))


def compute_log_speaker(log_truth, alpha, cost):
    """Return log S1(utterance | the first object), for each context."""
    utility = alpha * (log_truth[..., 0] - logsumexp(log_truth, -1) - cost)
    return utility - logsumexp(utility, -1, keepdims=True)


def build_speaker_likelihood(truth, cost, counts):
    literal = truth.normalize("meaning").at(meaning=0)
    speaker = (literal.log() - cost).softmax("utterance", alpha=ALPHA)
    counts = to_factor(counts, "context", "utterance")
    return (counts * speaker.log()).sum("context", "utterance")


def make_typicality_case(random, style):
    typical = random.uniform(size=(1000, 3, 3)).round(3)

    def predict(alpha, beta, c1, c2):
        return compute_log_speaker(beta * typical, alpha, np.array([0, c1, c2]))

    counts = sample_counts(random, predict(3, 2, 0.2, 0.4), 2)

    def build_truth():
        return (BETA * to_factor(typical, "context", "utterance", "meaning")).exp()

    def fit_factors():
        cost = rsa.factor({0: 0, 1: COSTS[0], 2: COSTS[1]}, "utterance")
        return maximize_with_exactrsa(build_speaker_likelihood(build_truth(), cost, counts))

    def fit_table():
        cost = rsa.factor({0: 0, 1: COSTS[0], 2: COSTS[1]}, "utterance")
        literal = build_truth().normalize("meaning").at(meaning=0)
        return maximize_with_exactrsa(
            (literal.log() - cost).softmax("utterance", alpha=ALPHA), to_nested_dict(counts)
        )

    def build_pairs():
        parts = []
        for context, row in zip(typical.tolist(), counts):
            lexicon = to_nested_dict([[sympy.exp(BETA * t) for t in word] for word in context])
            model = rsa.Model(lexicon, alpha=ALPHA, cost={1: COSTS[0], 2: COSTS[1]})
            parts.append((model.speaker(1), {0: to_nested_dict(row)}))
        return parts

    def fit_with_scipy():
        return maximize_with_scipy(
            lambda x: -(counts * predict(*x)).sum(), [POSITIVE, POSITIVE, REAL, REAL]
        )

    if style == "ready pairs":
        return fit_with_scipy, maximize_with_exactrsa, build_pairs
    tasks = {
        "factors": fit_factors,
        "table": fit_table,
        "pairs": lambda: maximize_with_exactrsa(build_pairs()),
    }
    return fit_with_scipy, tasks[style]


def make_graded_truth_case(random):
    """Size, colour and both, each as true as a parameter says. The target has both features."""
    has_feature = random.integers(0, 2, (2, 18, 4))
    has_feature[:, :, 0] = 1

    def predict(alpha, size, colour, c1, c2):
        one, other = (np.where(h, x, 1 - x) for h, x in zip(has_feature, (size, colour)))
        log_truth = np.log(np.stack([one, other, one * other], 1))
        return compute_log_speaker(log_truth, alpha, np.array([0, c1, c2]))

    counts = sample_counts(random, predict(5, 0.8, 0.95, 0.1, 0.2), 100)

    def fit_with_exactrsa():
        one, other = (
            to_factor([[x if h else 1 - x for h in row] for row in feature], "context", "meaning")
            for feature, x in zip(has_feature, (rsa.rate("size"), rsa.rate("colour")))
        )
        uses = [rsa.factor({0: a, 1: 1 - a, 2: 1}, "utterance") for a in (1, 0)]
        cost = rsa.factor({0: 0, 1: COSTS[0], 2: COSTS[1]}, "utterance")
        return maximize_with_exactrsa(
            build_speaker_likelihood(one ** uses[0] * other ** uses[1], cost, counts)
        )

    bounds = [POSITIVE, RATE, RATE, REAL, REAL]
    fit_with_scipy = partial(maximize_with_scipy, lambda x: -(counts * predict(*x)).sum(), bounds)
    return fit_with_scipy, fit_with_exactrsa


def compute_listener(truth, prior, alpha, cost, depth):
    listener = normalize_array(truth * prior, -1)
    for _ in range(depth):
        listener = normalize_array(
            normalize_array((listener * np.exp(-cost)) ** alpha, -2) * prior, -1
        )
    return listener


def iterate_listeners(truth, prior, alpha, cost):
    def step(previous):
        speaker = (previous.log() - cost).softmax("utterance", alpha=alpha)
        return (speaker * prior).normalize("meaning")

    return rsa.iterate((truth * prior).normalize("meaning"), step)


def make_priors_case(random):
    prior = random.dirichlet([2] * 3, 189).round(3) + 0.001

    def predict(alpha, beta, c1, c2):
        cost = np.array([[0], [c1], [c2]])
        return compute_listener(GAMES[1], prior[:, None] ** beta, alpha, cost, 1)[:, 0]

    counts = random.multinomial(20, predict(2, 0.8, 0.5, 1))

    def fit_with_exactrsa():
        cost = rsa.factor({0: 0, 1: COSTS[0], 2: COSTS[1]}, "utterance")
        truth = to_factor(GAMES[1], "utterance", "meaning")
        listener = iterate_listeners(
            truth, to_factor(prior, "trial", "meaning") ** BETA, ALPHA, cost
        )(1)
        choices = to_factor(counts, "trial", "meaning")
        return maximize_with_exactrsa(
            (choices * listener.at(utterance=0).log()).sum("trial", "meaning")
        )

    bounds = [(1e-6, 10), (1e-6, 3), (-2, 2), (-2, 2)]
    fit_with_scipy = partial(
        maximize_with_scipy, lambda x: -(counts * np.log(predict(*x))).sum(), bounds
    )
    return fit_with_scipy, fit_with_exactrsa


def add_lapses(listener):
    """Return the log-probabilities for the first word of each game, with a lapse of 1/10."""
    return np.log(0.9 * listener[:, 0] + 0.1 / 3)


def make_participants_case(random):
    alphas = random.lognormal(0.3, 0.5, 56)
    counts = [
        sample_counts(random, add_lapses(compute_listener(GAMES, 1, alpha, 0, 1)), 8)
        for alpha in alphas
    ]

    def compute_loss(person, x):
        return -(person * add_lapses(compute_listener(GAMES, 1, x[0], 0, 1))).sum()

    def fit_with_exactrsa():
        truth = to_factor(GAMES, "game", "utterance", "meaning")
        listener_table = (
            iterate_listeners(truth, 1, ALPHA, 0)(1).at(utterance=0).normalize("meaning")
        )
        return sum(
            maximize_with_exactrsa(listener_table, to_nested_dict(person), lapse=0.1)
            for person in counts
        )

    def fit_with_scipy():
        return sum(
            maximize_with_scipy(partial(compute_loss, person), [POSITIVE]) for person in counts
        )

    return fit_with_scipy, fit_with_exactrsa


def make_mixture_case(random, shares):
    depths = random.choice(3, 56, p=shares)
    counts = np.array(
        [sample_counts(random, add_lapses(compute_listener(GAMES, 1, 2, 0, d)), 8) for d in depths]
    )

    def compute_loss(x):
        log_likelihoods = [
            (counts * add_lapses(compute_listener(GAMES, 1, x[0], 0, d))).sum((1, 2))
            for d in range(3)
        ]
        weights = np.array([0, *x[1:]])
        return -logsumexp(np.transpose(log_likelihoods) + weights - logsumexp(weights), 1).sum()

    def fit_with_exactrsa():
        level = iterate_listeners(to_factor(GAMES, "game", "utterance", "meaning"), 1, ALPHA, 0)
        listener = sum(rsa.factor({d: 1}, "depth", depth=range(3)) * level(d) for d in range(3))
        choices = to_factor(counts, "person", "game", "meaning")
        probabilities = "0.9" * listener.at(utterance=0) + "1/30"
        p, q = rsa.rate("p"), rsa.rate("q")
        share = rsa.factor({0: p, 1: q, 2: 1 - p - q}, "depth").normalize("depth")
        likelihoods = (choices * probabilities.log()).sum("game", "meaning").exp()
        return maximize_with_exactrsa((share * likelihoods).sum("depth").log().sum("person"))

    fit_with_scipy = partial(maximize_with_scipy, compute_loss, [(1e-6, 10), (-30, 30), (-30, 30)])
    return fit_with_scipy, fit_with_exactrsa


def make_sliders_case(random, ends):
    def predict_ratings(alpha):
        return compute_listener(GAMES, 1, alpha, 0, 1)[:, 0, 0]

    games = random.integers(0, 4, 134)
    ratings = (predict_ratings(2)[games] + random.normal(0, 0.2, 134)).clip(0, 1).round(2)

    def compute_loss(x):
        z = (ratings - predict_ratings(x[0])[games]) / x[1]
        density = -(z**2) / 2 - np.log(x[1] * np.sqrt(2 * np.pi))
        if ends:
            density = np.select([ratings == 0, ratings == 1], [log_ndtr(z), log_ndtr(-z)], density)
        return -density.sum()

    def fit_with_exactrsa():
        truth = to_factor(GAMES, "game", "utterance", "meaning")
        listener_table = (
            iterate_listeners(truth, 1, ALPHA, 0)(1).at(utterance=0).normalize("meaning")
        )
        rated = {game: {0: ratings[games == game]} for game in range(4)}
        return maximize_with_exactrsa(listener_table, Ratings(rated, ends=ends))

    return partial(maximize_with_scipy, compute_loss, [POSITIVE, (0.01, 5)]), fit_with_exactrsa


# Each returns the baseline task, the task and, optionally, an untimed step that makes its argument.
CASES = {
    "1,000 contexts, as factors": partial(make_typicality_case, style="factors"),
    "1,000 contexts, as one table and its counts": partial(make_typicality_case, style="table"),
    "1,000 (table, counts) pairs": partial(make_typicality_case, style="ready pairs"),
    "1,000 pairs, and making their models": partial(make_typicality_case, style="pairs"),
    "18 contexts, graded truth": make_graded_truth_case,
    "189 trials, each with its prior": make_priors_case,
    "56 people, one by one": make_participants_case,
    "56 people, a mixture of depths": partial(make_mixture_case, shares=[0.3, 0.4, 0.3]),
    "the same mixture, with no one at depth 2": partial(make_mixture_case, shares=[0.5, 0.5, 0]),
    "134 sliders, least squares": partial(make_sliders_case, ends=None),
    "134 sliders, censored": partial(make_sliders_case, ends=(0, 1)),
}


def time_task(task, prepare=None):
    """Return the shortest of three cold runs, and the answer."""
    times = []
    for _ in range(3):
        clear_caches()
        arguments = [prepare()] if prepare else []
        start = process_time()
        answer = task(*arguments)
        times.append(process_time() - start)
    return min(times), answer


def evaluate_grid():
    """Return the mean of L10(only passed | passed, stressed) over 100 α by 100 ε.

    Beyond α = 2.6, memo's probabilities underflow, and it gives 0 for values near 1.
    """
    epsilon = rsa.rate("epsilon")
    listener = rsa.papers.scalar_stress(alpha=ALPHA, epsilon=epsilon).listener(10)
    heard = {"utterance": "passed", "prosody": "stressed"}
    probability = listener.p({"observation": "only passed"}, given=heard)
    function = rsa.lambdify([ALPHA, epsilon], probability)
    return function(np.linspace(0.5, 2.5, 100)[:, None], np.linspace(0.01, 0.2, 100)).mean()


def time_memo_grid():
    command = [MEMO_PYTHON, PEERS_DIRECTORY / "scalar_stress.memo", "grid"]
    runs = (subprocess.run(command, capture_output=True, check=True).stdout for _ in range(3))
    return min(map(json.loads, runs))


def make_row(title, seconds, baseline_seconds, verdict):
    speedup = baseline_seconds / seconds
    return [title, f"{seconds:.3f}", f"{baseline_seconds:.3f}", f"{speedup:.2f}", verdict]


def run_fit_case(title, make_case):
    baseline_task, *task_and_setup = make_case(np.random.default_rng(1))
    seconds, actual = time_task(*task_and_setup)
    baseline_seconds, expected = time_task(baseline_task)
    if abs(actual - expected) < LOG_LIKELIHOOD_TOLERANCE:
        verdict = "same"
    else:
        verdict = "better" if actual > expected else "WORSE"
    return make_row(title, seconds, baseline_seconds, verdict)


def run_grid_case():
    seconds, actual = time_task(evaluate_grid)
    baseline_seconds, expected = time_memo_grid()
    verdict = "same" if abs(actual - expected) < GRID_MEAN_TOLERANCE else "WORSE"
    return make_row(GRID_TITLE, seconds, baseline_seconds, verdict)


def main(keywords):
    import_public_names()
    rows = []
    for title, make_case in CASES.items():
        if is_selected(title, keywords):
            print(title, file=sys.stderr)
            rows.append(run_fit_case(title, make_case))
    if MEMO_PYTHON and is_selected(GRID_TITLE, keywords):
        print(GRID_TITLE, file=sys.stderr)
        rows.append(run_grid_case())
    headers = ["work", "ours, s", "theirs, s", "ratio", "answer"]
    print(tabulate(rows, headers, disable_numparse=True))
    return any(row[-1] == "WORSE" for row in rows)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
