"""The sections of the report. They are independent, so each can run in its own process."""

from importlib import import_module
from pathlib import Path

from derivations.page import Page

SECTION_NAMES = [
    "size_principle",
    "bet",
    "betting",
    "production",
    "ellipsis",
    "exhaustivity",
    "two_places",
    "scalar_stress",
    "vanishing_noise",
    "robustness",
    "endless_reasoning",
    "question_under_discussion",
]
SLOWEST_FIRST = sorted(
    SECTION_NAMES, key=lambda name: name not in ("robustness", "endless_reasoning")
)


def derive_section(output_directory: Path, name: str) -> Page:
    page = Page(output_directory, SECTION_NAMES.index(name) + 1)
    import_module(f"derivations.{name}").derive(page)
    return page
