"""Bergen & Goodman (2015), Figure 2: stress on a name makes the answer exhaustive."""

from derivations.page import Page, run_derivation
from derivations.stress import EXHAUSTIVITY, derive_case


def derive(page: Page) -> None:
    page.start_section(
        "Exhaustive answers",
        "Bergen & Goodman (2015), Figure 2: at greater depths, “BOB went to the movies” is taken "
        "to mean that the speaker knows that Alice did not go. Stress has no meaning of its own "
        "and only lowers the noise, but a speaker who knows that only Bob went has more to lose "
        "from being misheard.",
    )
    description = (
        "A name is true if that person went, alone or not. The speaker knows that only Alice went, "
        "only Bob, or both, or just that at least Alice did, or at least Bob. Each wrong name is "
        "heard at rate $ε$, or $ε/k$ under stress. “Alice and Bob” costs $log 2$, and has half the "
        "prior of a name."
    )
    derive_case(page, EXHAUSTIVITY, description, figure_number=2)


if __name__ == "__main__":
    run_derivation(derive)
