"""At a fixed depth the effect of stress vanishes with the noise, and returns at greater depths."""

from functools import partial
from typing import Any

import sympy

import exactrsa as rsa
from derivations.page import Page, run_derivation
from derivations.stress import EFFECT_ORDER, EXHAUSTIVITY, SCALAR, alpha, eps, plot_depth_curves

RATE_EXPONENTS = [-2, -3, -4, -6, -8]
RATES = [f"1e{exponent}" for exponent in RATE_EXPONENTS]
READING_THRESHOLD = 0.9


def derive_fixed_depth(page: Page) -> None:
    rows = []
    for case in (SCALAR, EXHAUSTIVITY):
        model = case.build(epsilon=eps)
        for depth in (1, 2, 3):
            reading = case.compute_reading(model, depth).limit(eps, 0)
            coefficient = (case.compute_gap(model, depth) / EFFECT_ORDER).limit(eps, 0, digits=6)
            rows.append(
                {"model": case.name, "depth": depth, "reading": reading, "slope": coefficient}
            )
    page.add_proposition(
        "Let $α = k = 2$. In the scalar and the exhaustivity model, at depths 1 to 3, the gap "
        "$G_n$ vanishes as $ε → 0$, like a positive constant times $ε log(1/ε)$.",
        all(0 < row["slope"] < sympy.oo for row in rows),
    )
    gap = SCALAR.compute_gap(SCALAR.build(epsilon=eps), 1)
    page.add_proof(
        "The log odds of stress are of that order at $S_1$, and each level passes them on. In the "
        "scalar model, the series of the first gap is",
        {"G_1": gap.series(eps, 0, 2)},
        "The table has the leading coefficient of each such series.",
    )
    page.add_result(
        "Vanishing noise", f"scalar gap at L1 ~ {(gap / EFFECT_ORDER).limit(eps, 0)} ε log(1/ε)"
    )
    page.add_table(
        "Limits as ε → 0. The reading has the same limit with stress and without. The slope is "
        "the gap divided by ε log(1/ε).",
        rows,
    )


def find_threshold_depth(model: rsa.Model) -> int | None:
    return next(
        (
            n
            for n in range(101)
            if float(EXHAUSTIVITY.compute_reading(model, n)) > READING_THRESHOLD
        ),
        None,
    )


def derive_greater_depths(page: Page) -> None:
    depths = [find_threshold_depth(EXHAUSTIVITY.build(epsilon=rate)) for rate in RATES]
    page.add_text(
        "At each of the sample rates below, the effect returns with depth, and later the smaller "
        "the rate.",
        all(early and late and early < late for early, late in zip(depths, depths[1:])),
    )
    page.add_table(
        "The first depth at which the exhaustive reading of “BOB” passes 0.9, at α = 2.",
        [
            {"log₁₀ ε": "depth"}
            | {f"−{-exponent}": depth for exponent, depth in zip(RATE_EXPONENTS, depths)}
        ],
    )
    models = {value: EXHAUSTIVITY.build(value) for value in ("1", "3/2", "2")}
    page.add_text(
        "It needs enough rationality too. At $α = 1$ and $ε = 1/100$ the reading stays below $1/2$ "
        "at every depth up to 100.",
        all(EXHAUSTIVITY.compute_reading(models["1"], n) < "1/2" for n in range(101)),
    )
    page.add_table(
        "The exhaustive reading of “BOB” at ε = 1/100.",
        [
            {"depth": n}
            | {f"α = {a}": EXHAUSTIVITY.compute_reading(m, n) for a, m in models.items()}
            for n in (1, 10, 30, 100)
        ],
    )


def draw_figure(figure: Any) -> None:
    panels = [
        (EXHAUSTIVITY.build(epsilon=eps), eps, RATES[::2]),
        (EXHAUSTIVITY.build(alpha), alpha, [1, 1.5, 2]),
    ]
    for ax, (model, symbol, values) in zip(figure.subplots(1, 2), panels):
        records = rsa.sweep(
            partial(EXHAUSTIVITY.compute_reading, model), {symbol: values}, depths=range(36)
        )
        plot_depth_curves(ax, records, "L(speaker knows only Bob | BOB)", by=symbol)


def derive(page: Page) -> None:
    page.start_section(
        "Stress as the noise vanishes",
        "Bergen & Goodman (2015) hold that nominal amounts of noise can be put to use. For "
        "fragments, any positive rate will do. For stress it is a matter of depth: at a fixed "
        "depth its effect vanishes with the noise, and more depth brings it back.",
    )
    derive_fixed_depth(page)
    derive_greater_depths(page)
    page.add_figure(
        "vanishing_noise",
        "The exhaustive reading by depth, at α = 2 (left) and at ε = 1/100 (right).",
        draw_figure,
    )


if __name__ == "__main__":
    run_derivation(derive)
