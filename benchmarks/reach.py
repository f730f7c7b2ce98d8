"""python -m benchmarks.reach finds the maximum depth of each call at the default budget."""

from tabulate import tabulate

import exactrsa as rsa
from benchmarks.oversized import alpha, epsilon, query_first_entry

DEPTHS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
MODELS = {
    "reference_game": {"alpha": alpha},
    "scalar_stress": {"epsilon": epsilon},
    "exhaustivity": {"epsilon": epsilon},
    "two_places": {"epsilon": epsilon},
}
CALLS = {
    "expr": lambda p, name: p.expr(),
    "steps": lambda p, name: p.steps(),
    "limit": lambda p, name: p.limit(name, 0),
    "limit, digits": lambda p, name: p.limit(name, 0, digits=15),
    "evalf": lambda p, name: p.subs({name: 2 if name == "alpha" else "1/100"}).evalf(),
}


def find_max_depth(model, call):
    max_depth = None
    for depth in DEPTHS:
        try:
            call(
                query_first_entry(getattr(rsa.papers, model)(**MODELS[model]), depth),
                *MODELS[model],
            )
        except rsa.TooLargeError, rsa.UndecidedError:
            break
        max_depth = depth
    return max_depth


if __name__ == "__main__":
    rows = [[model, *(find_max_depth(model, call) for call in CALLS.values())] for model in MODELS]
    print(tabulate(rows, ["model", *CALLS]))
