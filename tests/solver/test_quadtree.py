import random

import pytest
import sympy
from sympy import Rational as R

import exactrsa as rsa

pytest.importorskip("matplotlib")
from matplotlib.figure import Figure  # noqa: E402

alpha, k, c = map(rsa.positive, ["alpha", "k", "c"])
eps, p, q = map(rsa.rate, ["epsilon", "p", "q"])


def plot_region(claim, x, y, where=None):
    """Return the axes, and the corners of the tiles that are true and that are false."""
    ax = rsa.plot.region(claim, x, y, where, ax=Figure().subplots())
    return ax, *([path.vertices[:4] for path in c.get_paths()] for c in ax.collections[:2])


def compute_area(tiles):
    return sum((t[2][0] - t[0][0]) * (t[2][1] - t[0][1]) for t in tiles)


@pytest.mark.parametrize(("y", "y_range"), [(k, (1, 8)), (alpha, (0, 4))])
def test_tile_status_matches_exact_sign_at_corners(y, y_range):
    listener = rsa.papers.scalar_stress(epsilon=eps, **{y.name: y}).listener(2)
    stressed, plain = (
        listener.p(
            {"observation": "only passed"}, given={"utterance": "passed", "prosody": prosody}
        )
        for prosody in ("stressed", "plain")
    )
    ax, true, false = plot_region(stressed > plain, eps, y, {eps: (0, "1/2"), y: y_range})
    assert ax.undecided < 0.05 and "undecided (" in ax.get_legend().get_texts()[2].get_text()
    for sign, tiles in ((1, true), (-1, false)):
        for tile in random.Random(0).sample(tiles[len(tiles) // 2 :], 8):
            for x_value, y_value in tile:
                assert sign * float((stressed - plain).subs({eps: R(x_value), y: R(y_value)})) > 0


def test_areas_of_compound_claim_within_constraint():
    ax, true, false = plot_region((p > q) | (q > R(1, 2)), p, q, {p: (0, 1 - q)})
    tolerance = ax.undecided / 2 + 0.005  # the triangle has area 1/2, of which 1/8 is false
    assert (
        3 / 8 - tolerance < compute_area(true) <= 3 / 8
        and 1 / 8 - tolerance < compute_area(false) <= 1 / 8
    )


@pytest.mark.parametrize(
    "function",
    [
        (p - R(1, 3)) ** 2 + (q - R(1, 3)) ** 2 - R(1, 10**30),
        1 - 2 * sympy.exp(-(10**12) * ((p - R(1, 3)) ** 2 + (q - R(1, 3)) ** 2)),
        sympy.log(1 + abs(p - R(1, 3)) + abs(q - R(1, 3))) - R(1, 10**20),
    ],
)
def test_tile_containing_tiny_false_region_is_not_true(function):
    _, true, _ = plot_region(function > 0, p, q)
    assert compute_area(true) > 0.9
    assert not any(t[0][0] <= 1 / 3 <= t[2][0] and t[0][1] <= 1 / 3 <= t[2][1] for t in true)


def test_third_parameter_must_not_affect_claim():
    model = rsa.Model(
        {"some": [1, 2], "all": [2]}, alpha=alpha, prior={1: 1 - p, 2: p}, cost={"all": c}
    )
    probability = model.speaker(1).p("all", given=2)
    _, true, _ = plot_region(probability > "1/2", p, c, {c: (0, 1)})
    assert compute_area(true) == pytest.approx(0.632, abs=0.01)  # p < e^−c, so 1 − 1/e
    with pytest.raises(rsa.ModelError, match="also depends on alpha"):
        plot_region(probability > "2/3", p, c, {c: (0, 1)})
    with pytest.raises(rsa.ModelError, match="range of c has no end"):
        plot_region(probability > "1/2", p, c)
