"""Bergen & Goodman (2015), Figure 1: any noise at all lets fragments carry whole meanings."""

from fractions import Fraction
from typing import Any

import sympy

import exactrsa as rsa
from derivations.page import Page, run_derivation

NAMES, PREDICATE = ["Alice", "Bob", "Nobody"], "went to the movies"
SENTENCES = [f"{name} {PREDICATE}" for name in NAMES]
DEPTHS = (0, 1, 2, 3, 10)
alpha, eps, c = rsa.positive("alpha"), rsa.rate("epsilon"), rsa.real("c")


def compute_bob_belief(model: rsa.Model, depth: int) -> rsa.Quantity:
    return model.listener(depth).p("Bob", given="Bob")


def compute_fragment_rate(model: rsa.Model, depth: int = 1) -> rsa.Quantity:
    fragments = [utterance for utterance in model.utterances if utterance not in SENTENCES]
    return model.speaker(depth).p(fragments, given="Bob")


def is_undefined(quantity: rsa.Quantity) -> bool:
    try:
        quantity.expr()
    except rsa.UndefinedError:
        return True
    return False


def derive_deletions(page: Page) -> None:
    model = rsa.papers.ellipsis(alpha, eps, c)
    page.add_model(
        "First let each word be deleted with probability $ε$, and cost $c$ to say. The speaker may "
        "say any part of a sentence, but only whole sentences have a literal meaning.",
        model,
    )
    without_name = model.listener(0).p("Bob", given=PREDICATE)
    page.add_proposition(
        "For all $α > 0$, $c$ and $0 < ε < 1$, the listeners $L_0$ and $L_1$ are certain that "
        "“Bob” means that Bob went. At $ε = 0$ it has no interpretation, and no fragment is used.",
        *(compute_bob_belief(model, depth) == 1 for depth in (0, 1)),
        without_name == Fraction(1, 3),
        is_undefined(compute_bob_belief(model, 0).subs({eps: 0})),
        compute_fragment_rate(model).subs({eps: 0}) == 0,
    )
    page.add_proof(
        "Deletions turn only one sentence into “Bob”, but each of the three into the predicate:",
        {
            "L_0(Bob | “Bob”)": compute_bob_belief(model, 0),
            f"L_0(Bob | “{PREDICATE}”)": without_name,
        },
        "So a speaker who means something else never says “Bob”, and $L_1$ agrees with $L_0$. "
        "Without noise no sentence gives “Bob”, and there is nothing to normalise.",
    )

    speaker, word_weight = model.speaker(1), sympy.exp(-alpha * c)
    sentence_rate = speaker.p(f"Bob {PREDICATE}", given="Bob").limit(eps, 0)
    fragment_rate = compute_fragment_rate(model).subs({alpha: 2, c: 0}).limit(eps, 0)
    expected = word_weight**5 / ((1 + word_weight) ** 4 * (word_weight + 3**-alpha))
    page.add_proposition(
        [
            "Fragments survive as the noise vanishes. For all $α > 0$ and $c$,",
            {"lim_{ε → 0} S_1(whole sentence | Bob)": sentence_rate},
            f"At $α = 2$ and $c = 0$, this leaves ${fragment_rate}$ for the fragments.",
        ],
        rsa.prove(sympy.Eq(sentence_rate, expected, evaluate=False)),
        fragment_rate == Fraction(151, 160),
    )
    name_rate = speaker.p("Bob", given="Bob")
    page.add_proof(
        "Only the name informs, so the speaker keeps or drops each word independently. Her odds "
        "of keeping a word of the predicate, and of keeping the name, are",
        {
            "S_1(“Bob went” | Bob) / S_1(“Bob” | Bob)": speaker.p("Bob went", given="Bob")
            / name_rate,
            "S_1(“Bob” | Bob) / S_1(silence | Bob)": name_rate / speaker.p("", given="Bob"),
        },
        "Multiplying the five words' chances gives the share of any utterance, such as",
        {"S_1(“Bob” | Bob)": name_rate},
        "For the whole sentence, the limit $ε → 0$ is the one stated.",
    )
    page.add_result(
        "Ellipsis", f"L1(Bob | “Bob”) = {compute_bob_belief(model, 1)} for any rate of deletions"
    )


def derive_all_edits(page: Page, model: rsa.Model) -> None:
    page.add_text(
        "Now let the five words be deleted, inserted and replaced, each at rate $ε$, with $α = 2$ "
        "and no costs. There is no bound on the number of edits. The words that noise puts in are "
        "the three names, which are the words that can mislead."
    )
    fragment_rate = compute_fragment_rate(model).limit(eps, 0)
    page.add_proposition(
        "As $ε → 0$, $L_0$ and $L_1$ become certain of what “Bob” means, and the speaker's share "
        f"of fragments tends to ${fragment_rate}$, as with deletions alone.",
        all(compute_bob_belief(model, depth).limit(eps, 0) == 1 for depth in (0, 1)),
        fragment_rate == compute_fragment_rate(rsa.papers.ellipsis(2, eps)).limit(eps, 0),
    )
    full_vocabulary_model = rsa.papers.ellipsis(2, eps, insertion=eps, replacement=eps)
    page.add_proof(
        "Summing over all the edits that turn each sentence into “Bob” gives",
        {"L_0(Bob | “Bob”)": compute_bob_belief(model, 0)},
        "Any other sentence needs one edit more than Bob's does, so this tends to 1. The limits "
        "for $S_1$ and $L_1$ come from the leading terms of their series in $ε$, by computer.",
    )
    page.add_passage(
        "If noise may put in any of the seven words, the literal listener has the same limit:",
        {"L_0(Bob | “Bob”)": compute_bob_belief(full_vocabulary_model, 0)},
    )
    page.check_claims(
        "With any word put in, $L_0 → 1$.",
        compute_bob_belief(full_vocabulary_model, 0).limit(eps, 0) == 1,
    )
    page.add_result("  with all noise", f"S1(any fragment | Bob) → {fragment_rate} as ε → 0")


def compute_table_row(models: dict[str, rsa.Model], depth: int) -> dict[str, rsa.Quantity]:
    row = {f"L, {name}": compute_bob_belief(model, depth) for name, model in models.items()}
    if depth:
        row |= {f"S, {name}": compute_fragment_rate(model, depth) for name, model in models.items()}
    return {heading: quantity.subs({eps: "1/100"}) for heading, quantity in row.items()}


def draw_figure(figure: Any, models: dict[str, rsa.Model]) -> None:
    rates = {eps: [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2]}
    panels = {
        "L1(Bob | “Bob”)": {name: compute_bob_belief(model, 1) for name, model in models.items()},
        "S1(any fragment | Bob)": {
            name: compute_fragment_rate(model) for name, model in models.items()
        },
    }
    for ax, (label, quantities) in zip(figure.subplots(1, 2), panels.items()):
        rsa.plot.curves(rsa.sweep(quantities, rates), eps, ax=ax)
        ax.set(xscale="log", xlabel="noise rate ε", ylabel=label, ylim=(0, 1.03))


def derive(page: Page) -> None:
    page.start_section(
        "Ellipsis",
        "Bergen & Goodman (2015), Figure 1: the fragment “Bob” is understood as “Bob went to the "
        "movies”, and speakers use fragments, however small the noise rate is, so long as it is "
        "positive. The alternatives are that Alice went and that nobody did.",
    )
    models = {
        "deletions": rsa.papers.ellipsis(2, eps),
        "all noise": rsa.papers.ellipsis(2, eps, insertion=eps, replacement=eps, vocabulary=NAMES),
    }
    derive_deletions(page)
    derive_all_edits(page, models["all noise"])
    page.add_table(
        "The listener's belief in Bob on hearing “Bob” (L), and the chance that the speaker uses "
        "a fragment (S), at α = 2 and ε = 1/100 without costs.",
        [{"depth": depth} | compute_table_row(models, depth) for depth in DEPTHS],
    )
    page.add_figure(
        "ellipsis",
        "The counterpart of Bergen & Goodman's Figure 1.",
        lambda figure: draw_figure(figure, models),
    )


if __name__ == "__main__":
    run_derivation(derive)
