"""Over which noise rates, reduction factors and rationalities does stress strengthen a reading?"""

from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import sympy

import exactrsa as rsa
from derivations.page import Page, run_derivation
from derivations.stress import EXHAUSTIVITY, SCALAR, StressCase, alpha, eps, k

CASES = (EXHAUSTIVITY, SCALAR)
RATE_RANGE = {eps: (0, Fraction(1, 2))}
AXIS_RANGES = {k: (1, 8), alpha: (0, 8)}
MAX_UNDECIDED_FRACTION = 0.05
RATES, FACTORS = [Fraction(n, 100) for n in (1, 4, 7, 10)], [1.1, 1.25, 1.5, 2, 3, 4, 6, 8]


def derive_ranges(page: Page) -> None:
    page.add_text("The noise rate and the rationality can vary together.")
    scalar = SCALAR.compute_gap(SCALAR.build(alpha, eps), 1) > 0
    page.add_proved_claim(
        "G_1 > 0", scalar, {eps: ("1/200", "1/20"), alpha: (1, 4)}, "scalar model, k = 2"
    )

    page.add_result("Robustness", "scalar gap at L1 > 0 for 1/200 < ε < 1/20 and 1 < α < 4")

    verdicts = []
    for case in CASES:
        model = case.build(epsilon=eps)
        verdicts += [
            rsa.prove(case.compute_gap(model, 1) > 0, RATE_RANGE),
            rsa.prove(
                case.compute_gap(case.build(2, eps, k), 1) > 0,
                {eps: ("1/200", "1/20"), k: ("3/2", 4)},
            ),
            rsa.prove(case.compute_gap(model, 10) > 0, {eps: ("1/200", "1/50")}),
        ]
    page.add_proposition(
        "Let $α = 2$. In both models, $G_1 > 0$ for all $0 < ε < 1/2$ at $k = 2$, and for all "
        "$1/200 < ε < 1/20$ and $3/2 < k < 4$. Also $G_{10} > 0$ for all $1/200 < ε < 1/50$ at "
        "$k = 2$.",
        *verdicts,
    )
    page.add_proof(
        "By subdivision, as above. Next to $ε = 0$, where the gap vanishes, the first term of its "
        "series is shown to outweigh the rest."
    )


def derive_boundaries(page: Page) -> None:
    differences = {
        case.name: case.compute_stress_difference(case.build(epsilon=eps), 1) for case in CASES
    }
    rates = {name: solve_for_rates(difference > 0) for name, difference in differences.items()}
    depth_2_rates = solve_for_rates(SCALAR.compute_gap(SCALAR.build(epsilon=eps), 2) > 0)
    page.add_proposition(
        "Let $α = k = 2$ and $ε < 1/2$. In the scalar model, $G_2 > 0$ if and only if "
        f"{format_rate_interval(depth_2_rates)}. The $S_1$ who knows uses stress more than the "
        "one who is unsure if "
        f"and only if {format_rate_interval(rates['exhaustivity'])} in the exhaustivity model, and "
        f"{format_rate_interval(rates['scalar'])} in the scalar model.",
        depth_2_rates.sup < sympy.S.Half,
        *(difference.subs({eps: "1/100"}) > 0 for difference in differences.values()),
    )
    page.add_proof(
        "Subdivision isolates each change of sign, and shows that there is no other. An end that "
        "is written as a decimal is correctly rounded."
    )
    page.add_result(
        "  its end", f"scalar gap at L2 > 0 iff {format_rate_interval(depth_2_rates).strip('$')}"
    )


def solve_for_rates(claim: rsa.Claim) -> sympy.Set:
    return rsa.solve(claim, eps, RATE_RANGE, digits=12)


def format_rate_interval(rates: sympy.Set) -> str:
    is_open = isinstance(rates, sympy.Interval) and rates.is_open
    return f"${rates.start} < ε < {rates.end}$" if is_open else f"$ε$ is in {rates}"


def draw_figure(page: Page, symbol: sympy.Symbol, figure: Any) -> None:
    panels = figure.subplots(1, 4, sharex=True, sharey=True)
    for ax, (case, depth) in zip(panels, product(CASES, (1, 2))):
        model = case.build(epsilon=eps, **{symbol.name: symbol})
        where = RATE_RANGE | {symbol: AXIS_RANGES[symbol]}
        rsa.plot.region(case.compute_gap(model, depth) > 0, eps, symbol, where, budget=0.3, ax=ax)
        page.check_claims(
            "At most 5% of each map is undecided.", ax.undecided <= MAX_UNDECIDED_FRACTION
        )
        ax.get_legend().remove()
        ax.set_title(f"{case.name}, L{depth}\n{ax.undecided:.1%} undecided", size="medium")
        ax.set(xlabel="noise rate ε", xticks=[0, 0.2, 0.4])
        ax.label_outer()
    figure.legend(handles=ax.collections, loc="outside lower center", ncols=3, frameon=False)


def sample_gaps(case: StressCase) -> list[dict[str, float]]:
    gap = partial(case.compute_gap, case.build(2, eps, k))
    return rsa.sweep(gap, {eps: RATES, k: FACTORS}, depths=[10])


def derive(page: Page) -> None:
    page.start_section(
        "How robust are the predictions?",
        "Bergen & Goodman (2015) remark that their predictions are invariant to a range of noise "
        "rates $ε$ and reduction factors $k$. So they are, around their values, but that range "
        "ends where the noise is heavy. As before, $G_n$ is what stress adds to the reading at "
        "depth $n$, in the exhaustivity or the scalar model.",
    )
    derive_ranges(page)
    derive_boundaries(page)
    page.add_text(
        "The maps are proofs too: the sign of the gap is bounded on each tile as a whole, and the "
        "grey tiles, at most 5% of a map, are those on which no sign was proved. At depth 10 there "
        f"are only samples: the gap is positive at each of {len(RATES) * len(FACTORS)} points with "
        "$ε ≤ 1/10$ and $1 < k ≤ 8$, in both models.",
        all(record["value"] > 0 for case in CASES for record in sample_gaps(case)),
    )
    caption = "Where stress is proved to strengthen the reading (true), and not to (false), at "
    page.add_figure("robustness", caption + "α = 2.", partial(draw_figure, page, k))
    page.add_figure("robustness_alpha", caption + "k = 2.", partial(draw_figure, page, alpha))


if __name__ == "__main__":
    run_derivation(derive)
