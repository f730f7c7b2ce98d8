"""Bergen & Goodman (2015), Figure 4: stress on a scalar term strengthens its implicature."""

from derivations.page import Page, run_derivation
from derivations.stress import SCALAR, derive_case


def derive(page: Page) -> None:
    page.start_section(
        "Stress on a scalar term",
        "Bergen & Goodman (2015), Figure 4: “I PASSED the test” conveys that the speaker knows "
        "that she did not ace it, while the same words without stress leave that open.",
    )
    description = (
        "“Passed” is also true of acing. The speaker knows that she only passed, that she aced the "
        "test, or just that she at least passed. The two words are swapped at rate $ε$, or $ε/k$ "
        "under stress, and nothing has a cost."
    )
    derive_case(page, SCALAR, description, figure_number=4)


if __name__ == "__main__":
    run_derivation(derive)
