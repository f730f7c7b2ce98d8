"""The limit of the recursion at infinite depth. Bergen & Goodman (2015) show ten levels."""

from functools import partial
from typing import Any

import sympy
from sympy import oo

import exactrsa as rsa
from derivations import two_places
from derivations.page import Page, run_derivation
from derivations.stress import EXHAUSTIVITY, SCALAR, eps

CASES = (EXHAUSTIVITY, SCALAR)
RATE_EXPONENTS = (-2, -4, -6)
n = sympy.Symbol("n", integer=True)


def derive_limits(page: Page) -> None:
    limits = {case: list(case.compute_readings(case.build(), oo).values()) for case in CASES}
    page.add_proposition(
        "Let $α = 2$, $ε = 1/100$ and $k = 2$. In the exhaustivity and the scalar model, stress "
        "strengthens the reading at every depth: $G_n > 0$ for all $n ≥ 0$. Without stress the "
        "reading tends to exactly 0. With stress it tends to a number below 1.",
        *(case.compute_gap(case.build(), n) > 0 for case in CASES),
        *(plain.expr() == 0 and stressed.evalf(6) < 1 for stressed, plain in limits.values()),
    )
    page.add_proof(
        "The first depths are proved one by one. By then, ball arithmetic shows the levels to lie "
        "in a region that the step of the recursion maps into itself, and throughout which the gap "
        "is positive. In it the levels converge, with bounds that give",
        {
            f"R_∞(“{case.word.upper()}”) ≈": stressed.evalf(12)
            for case, (stressed, _) in limits.items()
        },
        "and the entries for the plain word shrink to 0.",
    )
    stressed, plain = limits[EXHAUSTIVITY]
    page.add_result("Infinite depth", f"L∞(only Bob) = {stressed:.6f} with stress, {plain} without")


def tabulate_by_rationality(page: Page, scalar: rsa.Model) -> None:
    samples = [
        ("exhaustivity", "2", EXHAUSTIVITY.compute_readings(EXHAUSTIVITY.build(), oo)),
        ("exhaustivity", "1", EXHAUSTIVITY.compute_readings(EXHAUSTIVITY.build(1), oo)),
        ("exhaustivity", "1/2", EXHAUSTIVITY.compute_readings(EXHAUSTIVITY.build("1/2"), oo)),
        ("scalar", "2", SCALAR.compute_readings(SCALAR.build(), oo)),
        ("scalar", "1", SCALAR.compute_readings(scalar, oo)),
        ("two places", "2", two_places.compute_readings(rsa.papers.two_places(), oo)),
    ]
    rows = []
    for name, rationality, limits in samples:
        digits = 3 if rationality == "1" else 6  # at α = 1, each digit takes many more levels
        stressed, plain, *_ = (limit.evalf(digits) or 0 for limit in limits.values())
        rows.append({"model": name, "α": rationality, "with stress": stressed, "without": plain})
    page.add_table(
        "The reading at infinite depth, at sample values of α, with ε = 1/100 and k = 2. Each "
        "digit is proved. With two places, the stress is on “Mary”.",
        rows,
    )


def derive_order_of_limits(page: Page) -> None:
    compute_reading, build = EXHAUSTIVITY.compute_reading, EXHAUSTIVITY.build
    noisy, noiseless = build(epsilon=eps), build(epsilon=0)
    noise_first = compute_reading(noiseless, oo).expr()
    depth_first = {
        exponent: compute_reading(build(epsilon=f"1e{exponent}"), oo).evalf(8)
        for exponent in RATE_EXPONENTS
    }
    page.add_proposition(
        [
            "The order of the limits matters. Let $α = k = 2$, and take the exhaustive reading of "
            "“BOB”. If the noise vanishes first, then",
            {"lim_{n → ∞} lim_{ε → 0} R_n": noise_first},
            "If the depth goes to infinity first, then at three sample rates",
            {f"R_∞(ε = 10^{{{exponent}}}) ≈": value for exponent, value in depth_first.items()},
        ],
        all(
            compute_reading(noisy, d).limit(eps, 0) == compute_reading(noiseless, d).expr()
            for d in (1, 2, 3)
        ),
        noise_first == sympy.S.Half,
        all(value > 0.99 for value in depth_first.values()),
    )
    page.add_proof(
        "At a fixed depth, a mishearing adds a term of order $ε log ε$ to a utility. So by "
        "induction $ε → 0$ gives the model without noise, which the package confirms at depths 1 "
        "to 3. That model's limit in $n$, and the three others, are proved by computer."
    )
    page.add_text(
        "So the two limits do not commute, if $R_∞$ goes on rising as $ε → 0$. The samples suggest "
        "that it tends to 1, but that is not proved."
    )
    smallest = f"{depth_first[RATE_EXPONENTS[-1]]} at ε = 1e{RATE_EXPONENTS[-1]}"
    page.add_result("  order of limits", f"L∞ = {noise_first} if ε → 0 first, but {smallest}")


def derive_late_reversal(page: Page, model: rsa.Model) -> None:
    levels = rsa.sweep(partial(SCALAR.compute_gap, model), depths=range(120))
    reversal_depth = next(int(level["depth"]) for level in levels if level["value"] <= 0)
    gaps = {
        depth: SCALAR.compute_gap(model, depth) for depth in (reversal_depth - 1, reversal_depth)
    }
    limit_gap = SCALAR.compute_gap(model, oo).evalf(3)
    page.add_proposition(
        "Let $α = 1$, $ε = 1/100$ and $k = 2$. In the scalar model, stress strengthens the reading "
        f"at each depth up to {reversal_depth - 1}, and weakens it at depth {reversal_depth} "
        "and in the limit.",
        gaps[reversal_depth] < 0,
        limit_gap < 0,
    )
    page.add_proof(
        "Each depth is computed with proved bounds on its error, and the limit with a bound on all "
        "that the later levels can still move:",
        {f"G_{{{depth}}} ≈": gap.evalf(3) for depth, gap in gaps.items()} | {"G_∞ ≈": limit_gap},
        "So even a hundred levels give the wrong sign for the limit.",
    )
    page.add_result(
        "  late reversal", f"at α = 1, stress weakens the scalar reading at depth {reversal_depth}"
    )


def draw_figure(figure: Any) -> None:
    panels = {2: range(21), 1: range(0, 241, 4)}
    for ax, (rationality, depths) in zip(figure.subplots(1, 2), panels.items()):
        records = rsa.sweep(
            partial(SCALAR.compute_readings, SCALAR.build(rationality)), depths=depths
        )
        rsa.plot.curves(records, "depth", ax=ax).set(ylabel="L(speaker knows only passed)")
        ax.set_title(f"α = {rationality}", size="medium")


def derive(page: Page) -> None:
    page.start_section(
        "Endless reasoning",
        "Bergen & Goodman (2015) find their effects at greater depths, and show ten. This section "
        "is new: it follows their models to every depth, and to the limit $R_∞$ of the reading. "
        "The propositions hold for all the depths that they name, at the stated values of $α$, "
        "$ε$ and $k$. Nothing here is proved for a range of those three.",
    )
    scalar = SCALAR.build(alpha=1)  # shared, since a model caches its limit
    derive_limits(page)
    tabulate_by_rationality(page, scalar)
    derive_order_of_limits(page)
    derive_late_reversal(page, scalar)
    page.add_figure(
        "endless_reasoning",
        "The scalar reading by depth, at ε = 1/100 and k = 2. At α = 1 the curves cross.",
        draw_figure,
    )


if __name__ == "__main__":
    run_derivation(derive)
