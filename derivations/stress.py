"""The two cases, and the quantities, that the derivations about stress share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy

import exactrsa as rsa
from derivations.page import Page

DEPTHS = range(11)
SETTINGS = "α = 2, the noise rate ε is 1/100, and stress divides it by k = 2"
alpha, eps, k = rsa.positive("alpha"), rsa.rate("epsilon"), rsa.positive("k")
EFFECT_ORDER = -eps * sympy.log(eps)  # the order of the effects of stress, as ε → 0


class StressCase(NamedTuple):
    """A word that may be stressed, by a speaker who knows that nothing more holds or is unsure."""

    name: str
    build: Callable[..., rsa.Model]
    word: str

    def compute_reading(
        self, model: rsa.Model, depth: Any, prosody: str = "stressed"
    ) -> rsa.Quantity:
        """Return the listener's belief that the speaker knows that nothing more holds."""
        heard = {"utterance": self.word, "prosody": prosody}
        return model.listener(depth).p({"observation": f"only {self.word}"}, given=heard)

    def compute_gap(self, model: rsa.Model, depth: Any) -> rsa.Quantity:
        """Return the reading with stress minus the reading without."""
        return self.compute_reading(model, depth) - self.compute_reading(model, depth, "plain")

    def compute_stress_rate(self, model: rsa.Model, depth: int, knowledge: str) -> rsa.Quantity:
        """Return how often the speaker uses stress, if she knows "only" or "at least" the word."""
        return model.speaker(depth).p({"prosody": "stressed"}, given=f"{knowledge} {self.word}")

    def compute_stress_difference(self, model: rsa.Model, depth: int) -> rsa.Quantity:
        """Return how much more often the speaker who knows uses stress."""
        rate_if_knows = self.compute_stress_rate(model, depth, "only")
        rate_if_unsure = self.compute_stress_rate(model, depth, "at least")
        return rate_if_knows - rate_if_unsure

    def compute_stress_odds(self, model: rsa.Model, knowledge: str) -> rsa.Quantity:
        """Return the odds with which S1 stresses the word, given that she says it."""
        stressed, plain = (
            model.speaker(1).p(
                {"utterance": self.word, "prosody": prosody}, given=f"{knowledge} {self.word}"
            )
            for prosody in ("stressed", "plain")
        )
        return stressed / plain

    def compute_readings(self, model: rsa.Model, depth: int) -> dict[str, rsa.Quantity]:
        return {
            f"hears {self.word.upper()}": self.compute_reading(model, depth),
            f"hears {self.word}": self.compute_reading(model, depth, "plain"),
        }

    def compute_stress_rates(self, model: rsa.Model, depth: int) -> dict[str, rsa.Quantity]:
        return {
            f"knows {knowledge} {self.word}": self.compute_stress_rate(model, depth, knowledge)
            for knowledge in ("only", "at least")
        }


EXHAUSTIVITY = StressCase("exhaustivity", rsa.papers.exhaustivity, "Bob")
SCALAR = StressCase("scalar", rsa.papers.scalar_stress, "passed")


def plot_depth_curves(ax: Any, records: list[dict[str, float]], y_label: str, by: Any = ()) -> None:
    rsa.plot.curves(records, "depth", by=by, ax=ax).set(ylabel=y_label, ylim=(-0.03, 1.03))


def draw_case(figure: Any, case: StressCase) -> None:
    model = case.build()
    left, right = figure.subplots(1, 2)
    readings = rsa.sweep(lambda n: case.compute_readings(model, n), depths=DEPTHS)
    plot_depth_curves(left, readings, f"L(speaker knows only {case.word})")
    stress_rates = rsa.sweep(lambda n: case.compute_stress_rates(model, n), depths=DEPTHS[1:])
    plot_depth_curves(right, stress_rates, "S(stress)")


def derive_literal_listener(page: Page, case: StressCase) -> None:
    model = case.build(alpha, eps, k)
    page.add_passage(
        "The paper says that $L_0$ learns nothing from stress. There is a small gap even so, "
        "because a stressed word is less likely to have been misheard:",
        {
            "R_0(stressed)": case.compute_reading(model, 0),
            "R_0(plain)": case.compute_reading(model, 0, "plain"),
        },
    )
    page.add_proved_claim(
        "G_0 > 0", case.compute_gap(model, 0) > 0, {eps: (0, "1/2"), k: (1, sympy.oo)}
    )


def derive_first_speaker(page: Page, case: StressCase) -> None:
    model = case.build(alpha, eps, k)
    log_odds = {
        knowledge: case.compute_stress_odds(model, knowledge).log()
        for knowledge in ("only", "at least")
    }
    only, at_least = ((value / EFFECT_ORDER).limit(eps, 0) for value in log_odds.values())
    page.add_proposition(
        "For all $α > 0$ and $k > 1$, as $ε → 0$ the log odds of stress are twice as large for "
        "the speaker who knows as for the one who is unsure, to leading order.",
        sympy.simplify(only / at_least) == 2,
    )
    page.add_proof(
        f"Let $D(o)$ be the log odds that $S_1$ stresses “{case.word}”, given that she says it. "
        "This is $α$ times what stress adds to her utility. She is misheard with probability "
        "$ε/k$ in place of $ε$. If that leaves her meaning with a probability of order $ε$, she "
        "loses about $log(1/ε)$. The speaker who knows is sure to suffer that loss when misheard. "
        "The unsure one suffers it half as often, since the other word may be true too. So",
        {
            f"D(only {case.word}) / (ε log(1/ε)) →": only,
            f"D(at least {case.word}) / (ε log(1/ε)) →": at_least,
        },
        "and the first is twice the second.",
    )


def derive_depths(page: Page, case: StressCase) -> None:
    model = case.build()
    stressed, plain = case.compute_readings(model, 10).values()
    page.add_proposition(
        "Let $α = 2$, $ε = 1/100$ and $k = 2$. At each depth from 1 to 10, the speaker who knows "
        "uses stress more than the one who is unsure, and $G_n > G_{n-1} > 0$. At depth 10 the "
        "reading is above 0.99 with stress, and below 0.01 without.",
        *(case.compute_stress_difference(model, n) > 0 for n in DEPTHS[1:]),
        case.compute_gap(model, 0) > 0,
        *(case.compute_gap(model, n) > case.compute_gap(model, n - 1) for n in DEPTHS[1:]),
        stressed > 0.99,
        plain < 0.01,
    )
    page.add_proof(
        "The table has the values, which are computed with proved bounds on their errors."
    )
    page.add_table(
        f"The listener's belief that the speaker knows only {case.word}, by what is heard; and the "
        f"chance that the speaker uses stress, by what she knows. Here {SETTINGS}.",
        [
            {"depth": n}
            | case.compute_readings(model, n)
            | (case.compute_stress_rates(model, n) if n else {})
            for n in DEPTHS
        ],
    )
    page.add_result(
        f"Stress on {case.word}",
        f"L10(only {case.word}) = {stressed:.5f} stressed, {plain:.5f} plain",
    )


def derive_case(page: Page, case: StressCase, description: str, figure_number: int) -> None:
    """Show, from the literal listener up, that stress comes to signal knowledge."""
    page.add_model(description, case.build(alpha, eps, k))
    page.add_text(
        f"The reading $R_n(s)$ is the belief of $L_n$ that the speaker knows only {case.word}, on "
        f"hearing “{case.word}” with prosody $s$. The gap is $G_n = R_n(stressed) − R_n(plain)$."
    )
    derive_literal_listener(page, case)
    derive_first_speaker(page, case)
    derive_depths(page, case)
    page.add_figure(
        case.name,
        f"The counterpart of Bergen & Goodman's Figure {figure_number}: the listener (left) and "
        "the speaker (right), by depth.",
        lambda figure: draw_case(figure, case),
    )
