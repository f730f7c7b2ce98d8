"""Frank et al. (2009), eqs. 4 to 10: an informative speaker prefers words with small extensions."""

import sympy

import exactrsa as rsa
from derivations.page import Page, run_derivation

alpha, p = rsa.positive("alpha"), rsa.rate("p")
SIZES = {word: rsa.positive(word) for word in ("w1", "w2", "w3")}
NORMALIZER = sum(size**-alpha for size in SIZES.values())


def derive_single_object(page: Page) -> None:
    model = rsa.papers.size_principle(SIZES, alpha)
    page.add_model(
        "Their model is the first level, $n = 1$, of this recursion. Each object has the same "
        "prior. The second line is their eq. 6 without the other factors $F$, and the third is "
        "their eq. 5.",
        model,
    )

    literal = model.listener(0).p("target", given="w1")
    utility = sympy.expand_log(literal.log().expr())
    weight = sympy.exp(alpha * utility).simplify()
    speaker = model.speaker(1)
    is_true = sympy.Eq(sympy.Function("w")(sympy.Symbol("o")), 1)
    size_weight = weight.subs(SIZES["w1"], rsa.positive("size"))
    page.add_proposition(
        [
            "Let the word $w$ be true of $|w|$ objects, and write $w(o) = 1$ if it is true of $o$. "
            "For all $α > 0$, a speaker who means the object $o$ chooses her word by",
            {"S_1(w | o) ∝": sympy.Piecewise((size_weight, is_true), (0, True))},
        ],
        *(speaker.p(w, given="target") == size**-alpha / NORMALIZER for w, size in SIZES.items()),
        speaker.p("w2", given="other w1") == 0,
        weight == SIZES["w1"] ** -alpha,
    )
    page.add_proof(
        "Take three words that are true of $o$; any other number goes the same way. A word's "
        "meaning is uniform on its extension (eq. 4). The KL divergence from one object to that "
        "meaning is its surprisal (eqs. 6 and 8). The speaker weights the word by the exponential "
        "of its utility (eqs. 5 and 7), and divides by the sum of the weights (eq. 9):",
        {
            "L_0(o | w_1)": literal,
            "U_1(w_1; o) = log L_0(o | w_1)": utility,
            "exp(α U_1(w_1; o)) = L_0(o | w_1)^α": weight,
            "S_1(w_1 | o) = |w_1|^{−α} / Σ_i |w_i|^{−α}": speaker.p("w1", given="target"),
        },
        "A word that is false of $o$ has $L_0(o | w) = 0$, and so no weight. This is eq. 10.",
    )
    page.add_result("Size principle", f"S1(w | o) ∝ {size_weight}, for true words")


def derive_vague_meaning(page: Page) -> None:
    lexicon = {word: ["first", "second", f"other {word}"] for word in SIZES} | {"fourth": ["first"]}
    others = {f"other {word}": size - 2 for word, size in SIZES.items()}
    observations = {"vague": {"first": p, "second": 1 - p}}
    observations["else"] = {"first": 1 - p, "second": p, **dict.fromkeys(others, 1)}
    prior = {"first": 1, "second": 1, **others}
    speaker = rsa.Model(lexicon, prior=prior, observations=observations, alpha=alpha).speaker(1)
    page.add_text(
        "Eq. 7 also covers a vague meaning. Let the speaker mean one of two objects, the first "
        "with probability $p$. The three words are true of both, and a fourth only of the first."
    )
    page.add_proposition(
        "For all $α > 0$ and $0 < p < 1$, the size principle holds for the vague meaning too, and "
        "the fourth word is never used.",
        speaker.p("w1", given="vague") == SIZES["w1"] ** -alpha / NORMALIZER,
        speaker.p("fourth", given="vague") == 0,
    )
    page.add_proof(
        "A word that is true of both objects gives each the same probability, so $p$ adds the same "
        "amount to each such word's divergence, and cancels. The fourth word's is infinite. So",
        {
            "S_1(w_1 | vague)": speaker.p("w1", given="vague"),
            "S_1(w_4 | vague)": speaker.p("fourth", given="vague"),
        },
        "as for one object.",
    )


def derive(page: Page) -> None:
    page.start_section(
        "The size principle",
        "Frank et al. (2009), eqs. 4 to 10: a speaker who minimises the KL divergence from her "
        "meaning to the word's meaning prefers words that are true of few objects.",
    )
    derive_single_object(page)
    derive_vague_meaning(page)


if __name__ == "__main__":
    run_derivation(derive)
