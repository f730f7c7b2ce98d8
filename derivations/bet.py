"""Frank et al. (2009), eq. 12: a learner bets that a new word names the rarer feature."""

from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import exactrsa as rsa
from derivations.page import Page, run_derivation

COUNTS = range(1, 7)
CONDITIONS = list(combinations_with_replacement(COUNTS, 2))
HALF = Fraction(1, 2)
alpha, n1, n2 = map(rsa.positive, ["alpha", "n1", "n2"])


def draw_figure(figure: Any, bet: rsa.Quantity) -> None:
    records = rsa.sweep({"bet on red": bet}, [{n1: a, n2: b} for a, b in CONDITIONS])
    ax = rsa.plot.surface(records, n2, n1, "bet on red", ax=figure.subplots())
    ax.set(xlabel="circles, n₂", ylabel="red objects, n₁")
    ax.invert_yaxis()


def derive(page: Page) -> None:
    page.start_section(
        "The learner's bet",
        "Frank et al. (2009), eqs. 11 and 12: a speaker calls a red circle $o$ “lipfy”, where "
        "$n_1$ objects are red and $n_2$ are circles. The word means one feature, and another word "
        "means the other. A learner who takes her to be informative weighs the two lexicons by "
        "Bayes' rule, $P(lexicon | w, o) ∝ S_1(w | o, lexicon) P(lexicon)$, with a flat prior.",
    )
    bet, paper_bet = rsa.papers.bet(n1, n2, alpha).p("red"), rsa.papers.bet().p("red")
    page.add_proposition(
        [
            "For all $α > 0$ and all counts, the learner's bet that “lipfy” means red is",
            {"P(red)": bet},
            f"It is {bet.subs({n2: n1})} if the features are equally common, and {paper_bet} in "
            "the paper's example, where $n_1 = 1$, $n_2 = 2$ and $α = 1$.",
        ],
        bet == n1**-alpha / (n1**-alpha + n2**-alpha),
        bet.subs({n2: n1}) == HALF,
        paper_bet == Fraction(2, 3),
    )
    speaker = rsa.papers.size_principle({"red": n1, "circle": n2}, alpha).speaker(1)
    likelihoods = {
        f"S_1(“lipfy” | o, {feature})": speaker.p(feature, given="target")
        for feature in ("red", "circle")
    }
    page.add_proof(
        "By the size principle, the likelihoods of the two lexicons are",
        likelihoods,
        "They sum to 1, so the first is also the posterior. At $α = 1$ this is eq. 12.",
    )
    page.check_claims("The likelihoods sum to 1.", sum(likelihoods.values()) == 1)
    page.add_result("Learner's bet", f"P(red) = {bet.expr()}")

    page.add_text(
        "The learner favours the rarer feature, and more so if the speaker is more rational."
    )
    page.add_proved_claim("P(red) > 1/2", bet > HALF, {n1: (1, n2)})
    page.add_proved_claim("∂P(red)/∂α > 0", bet.diff(alpha) > 0, {n1: (1, n2)})
    # Ranges are open, so a feature that only the target has is a separate case.
    unique_feature_bet = bet.subs({n1: 1})
    page.add_text(
        "Both also hold for $1 = n_1 < n_2$.",
        unique_feature_bet > HALF,
        unique_feature_bet.diff(alpha) > 0,
    )

    luce_bet = bet.subs({alpha: 1})
    bets = {(a, b): luce_bet.subs({n1: a, n2: b}).expr() for a, b in CONDITIONS}
    page.check_claims(
        "Each of the 21 bets is $n_2/(n_1 + n_2)$.",
        all(value == Fraction(b, a + b) for (a, b), value in bets.items()),
    )
    page.add_table(
        "The bet on red in the 21 conditions of Experiment 1, at α = 1.",
        [{"n₁": a} | {f"n₂ = {b}": bets.get((a, b)) for b in COUNTS} for a in COUNTS],
    )
    page.add_figure(
        "bet",
        "The model's predictions for the grid of Frank et al.'s Figure 2.",
        lambda figure: draw_figure(figure, luce_bet),
    )


if __name__ == "__main__":
    run_derivation(derive)
