"""Bergen & Goodman (2015), Figure 3: the position of stress marks the exhaustive slot."""

from typing import Any

import exactrsa as rsa
from derivations.page import Page, run_derivation
from derivations.stress import DEPTHS, SETTINGS, alpha, eps, k, plot_depth_curves

PROSODIES = {"MARY to Bill": "X", "Mary to Bill": "plain", "Mary to BILL": "Y"}
ONLY_MARY = [("Mary", "Bill"), ("Mary", "at least Bill")]


def compute_readings(model: rsa.Model, depth: Any) -> dict[str, rsa.Quantity]:
    return {
        name: model.listener(depth).p(
            {"observation": ONLY_MARY}, given={"utterance": ("Mary", "Bill"), "prosody": prosody}
        )
        for name, prosody in PROSODIES.items()
    }


def derive(page: Page) -> None:
    page.start_section(
        "Two places to stress",
        "Bergen & Goodman (2015), Figure 3: “John introduced MARY to Bill” conveys that the "
        "speaker knows that only Mary was introduced to Bill, and stress on “Bill” does not.",
    )
    symbolic_model = rsa.papers.two_places(alpha, eps, k)
    page.add_model(
        "Each of the two slots has the words and the noise of the last section. Stress falls on "
        "one slot or on neither, and costs $log 2$. The speaker knows the facts, or is unsure "
        "whether a second person belongs in one slot.",
        symbolic_model,
        legend=False,
    )
    page.add_passage(
        "Let $R_n$ be the listener's belief that the speaker knows that only Mary was introduced "
        "to Bill. The literal listener's depends on stress only through the noise:",
        {
            f"R_0(“{name}”)": reading
            for name, reading in compute_readings(symbolic_model, 0).items()
        },
    )

    model = rsa.papers.two_places()
    levels = [list(compute_readings(model, n).values()) for n in DEPTHS[1:]]
    on_mary, plain, on_bill = levels[-1]
    page.add_proposition(
        "Let $α = 2$, $ε = 1/100$ and $k = 2$. At each depth from 1 to 10, stress on “Mary” gives "
        "the strongest reading. At depth 10 it is above 0.98, and stress on “Bill” gives a weaker "
        "one than no stress does.",
        all(first > max(others) for first, *others in levels),
        on_mary > 0.98,
        on_bill < plain,
    )
    page.add_proof(
        "The table has the values, which are computed with proved bounds on their errors."
    )
    page.add_result(
        "Two places",
        f"L10(only Mary) = {on_mary:.3f} on MARY, {plain:.3f} plain, {on_bill:.3f} on BILL",
    )
    page.add_table(
        "The listener's belief that the speaker knows that only Mary was introduced to Bill. "
        f"Here {SETTINGS}.",
        [{"depth": n} | compute_readings(model, n) for n in DEPTHS],
    )
    records = rsa.sweep(lambda n: compute_readings(model, n), depths=DEPTHS)
    page.add_figure(
        "two_places",
        "The counterpart of Bergen & Goodman's Figure 3, by depth.",
        lambda figure: plot_depth_curves(figure.subplots(), records, "L(speaker knows only Mary)"),
    )


if __name__ == "__main__":
    run_derivation(derive)
