"""Does stress signal the question under discussion? Bergen & Goodman (2015) leave this open."""

from fractions import Fraction
from itertools import product
from typing import Any

import exactrsa as rsa
from derivations.page import Page, run_derivation
from derivations.stress import DEPTHS, SETTINGS, eps, k, plot_depth_curves

PAIRS = list(product(["Mary", "Sue"], ["Bill", "Tom"]))
QUESTIONS = {"who": lambda pair: pair[0], "to whom": lambda pair: pair[1]}
HALF = Fraction(1, 2)


def build_introduction_model(
    epsilon: Any = "1/100", k: Any = 2, signals: bool = False
) -> rsa.Uncertain:
    """Return a listener who does not know which name the speaker cares about.

    A speaker who `signals` also wants the listener to recognise her question.
    """
    plain = rsa.confusion(epsilon)
    stressed = plain.stressed(factor=k)
    prosody = {
        "plain": rsa.per_slot(plain, plain),
        "X": rsa.per_slot(stressed, plain),
        "Y": rsa.per_slot(plain, stressed),
    }

    def build(question: str) -> rsa.Model:
        topics = {"meaning": QUESTIONS[question]} | ({"question": None} if signals else {})
        lexicon = {pair: [pair] for pair in PAIRS}
        return rsa.Model(lexicon, alpha=2, prosody=prosody, goal=rsa.informative(topics))

    return rsa.uncertain(build, question=list(QUESTIONS))


def compute_belief(
    model: rsa.Uncertain, depth: int, outcome: Any, prosody: str = "X"
) -> rsa.Quantity:
    heard = {"utterance": ("Mary", "Bill"), "prosody": prosody}
    return model.listener(depth).p(outcome, given=heard)


def compute_who_belief(model: rsa.Uncertain, depth: int, prosody: str = "X") -> rsa.Quantity:
    return compute_belief(model, depth, {"question": "who"}, prosody)


def compute_bill_belief(model: rsa.Uncertain, depth: int) -> rsa.Quantity:
    return compute_belief(model, depth, [pair for pair in PAIRS if pair[1] == "Bill"])


def derive_first_listener(page: Page) -> None:
    page.add_model("With an answering speaker, the model is", build_introduction_model(eps, k))
    belief = compute_who_belief(build_introduction_model(eps), 1)
    page.add_passage(
        "Let $W_n$ be the listener's belief that the question is who, on hearing “John introduced "
        "MARY to Bill”. For $k = 2$ and small $ε$,",
        {"W_1": belief.series(eps, 0, 2)},
        "So stress on “Mary” favours that question, if the noise is light.",
    )
    page.add_proved_claim(
        "W_1 > 1/2",
        compute_who_belief(build_introduction_model(k=k), 1) > HALF,
        {k: (1, float("inf"))},
        "at ε = 1/100",
    )
    rates = rsa.solve(belief > HALF, eps, {eps: (0, HALF)}, digits=6)
    page.add_text(
        "Without stress, $L_1$ learns nothing of the question. At $k = 2$ and below $ε = 1/2$, "
        f"stress favours it only for $ε < {rates.sup}$.",
        compute_who_belief(build_introduction_model(), 1, "plain") == HALF,
        rates.sup < HALF,
    )


def derive(page: Page) -> None:
    page.start_section(
        "Stress and the question under discussion",
        "Bergen & Goodman (2015) leave open whether their account can explain how stress marks "
        "the question under discussion. The model here is an extension, not theirs. John "
        "introduced Mary or Sue to Bill or Tom. The speaker knows the facts, names one pair, and "
        "may stress either name at no cost. She cares either about who was introduced or about to "
        "whom, and the listener gives each question a prior of 1/2. An answering speaker only "
        "wants her answer understood; a signalling speaker also wants her question recognised.",
    )
    derive_first_listener(page)
    answering, signalling = build_introduction_model(), build_introduction_model(signals=True)
    models = {"answering": answering, "signalling": signalling}
    page.add_proposition(
        "Let $ε = 1/100$ and $k = 2$. With an answering speaker the effect stays small: $W_1$ is "
        "below 0.52, and $W_n$ falls with each depth up to 10. With a signalling speaker it grows "
        "with each, to above 0.99. Either way, by depth 10 the listener's belief in the unstressed "
        "name is below 0.6.",
        compute_who_belief(answering, 1) < 0.52,
        *(
            compute_who_belief(answering, n) < compute_who_belief(answering, n - 1)
            for n in DEPTHS[2:]
        ),
        compute_who_belief(signalling, 10) > 0.99,
        *(
            compute_who_belief(signalling, n) > compute_who_belief(signalling, n - 1)
            for n in DEPTHS[1:]
        ),
        *(compute_bill_belief(model, 10) < 0.6 for model in models.values()),
    )
    page.add_proof(
        "The table has the values, which are computed with proved bounds on their errors."
    )
    page.add_result(
        "Question",
        f"L10(who | MARY) = {compute_who_belief(answering, 10):.6f}; "
        f"signalling, {compute_who_belief(signalling, 10):.6f}",
    )
    page.add_table(
        "On hearing “John introduced MARY to Bill”, the listener's belief that the question is "
        f"who was introduced, and that the introduction was to Bill. Here {SETTINGS}.",
        [
            {"depth": n}
            | {f"who, {name}": compute_who_belief(model, n) for name, model in models.items()}
            | {f"Bill, {name}": compute_bill_belief(model, n) for name, model in models.items()}
            for n in DEPTHS
        ],
    )
    page.add_text(
        "So here noise alone ties stress to the question only faintly, and a firm tie takes a "
        "speaker who wants her question known. The last result counts against this model: a "
        "speaker who cares about one name has no reason to get the other right, so the listener "
        "discounts it, whereas in English the unstressed part is taken for granted."
    )
    page.add_figure(
        "question_under_discussion",
        "The belief that the question is who was introduced, on hearing stress on “Mary”.",
        lambda figure: plot_depth_curves(
            figure.subplots(),
            rsa.sweep(
                lambda n: {f"{s} speaker": compute_who_belief(m, n) for s, m in models.items()},
                depths=DEPTHS,
            ),
            "L(who | MARY to Bill)",
        ),
    )


if __name__ == "__main__":
    run_derivation(derive)
