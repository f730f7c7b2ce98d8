"""Frank et al. (2009), Experiment 2: the tags that people use in descriptions, against eq. 10."""

import argparse
from pathlib import Path

import exactrsa as rsa
from derivations.page import Page, run_data_analysis

SAMPLE_DIRECTORY = Path(__file__).parent
SAMPLE_FILES = (
    SAMPLE_DIRECTORY / "made_up_objects.csv",
    SAMPLE_DIRECTORY / "made_up_descriptions.csv",
)
SAMPLE_DISCLAIMER = (
    "This small sample is made up, to show the analysis. It is no evidence about people."
)
COLOUR_GROUPS = {"colours": "red blue green yellow"}


def add_analysis(page: Page, production: rsa.experiments.Production, is_sample: bool) -> None:
    page.start_section(
        "Words in descriptions",
        "Frank et al. (2009), Experiment 2: people describe one object among many, and eq. 10 "
        "predicts that they use its rarer tags more often. That paper's raw data are not public, "
        "so its r = .19, and r = .51 without colour words, cannot be reproduced.",
    )
    if is_sample:
        page.add_text(SAMPLE_DISCLAIMER)
    page.add_table(
        "The correlation of eq. 10 with the share of an object's descriptions that use a tag.",
        production.records(),
    )
    page.add_text(production.summary())
    page.add_result("Descriptions", "eq. 10 against the use of tags, on a made-up sample")
    title = "Made-up data" if is_sample else ""
    caption = (
        "Shares against eq. 10, with lines of best fit. A pale dot is one object and tag, and a "
        "solid mark is a tag's mean over objects."
    )
    page.add_figure(
        "production",
        f"{title}. {caption}" if title else caption,
        lambda figure: production.plot(figure.subplots()).set_title(title),
    )


def derive(page: Page) -> None:
    corpus = rsa.experiments.read_corpus(*SAMPLE_FILES)
    add_analysis(
        page, rsa.experiments.analyse_production(*corpus, groups=COLOUR_GROUPS), is_sample=True
    )


def _analyse_files(page: Page, args: argparse.Namespace) -> None:
    is_sample = args.objects is None
    if not is_sample and args.descriptions is None:
        raise rsa.ModelError("Give both files, the objects and then the descriptions.")
    objects, descriptions = SAMPLE_FILES if is_sample else (args.objects, args.descriptions)
    layout = {name: vars(args)[name] for name in ("name", "context", "tags", "text", "separator")}
    groups = {name: tags.split(",") if "," in tags else tags for name, tags in args.group}
    default_groups = COLOUR_GROUPS if is_sample else None
    frequencies = rsa.experiments.read_frequencies(args.frequencies) if args.frequencies else None
    production = rsa.experiments.analyse_production(
        *rsa.experiments.read_corpus(objects, descriptions, **layout),
        groups=groups or default_groups,
        frequencies=frequencies,
        alpha=args.alpha,
        keep_unused=args.keep_unused,
    )
    add_analysis(page, production, is_sample)


def main() -> None:
    parser = argparse.ArgumentParser("python -m derivations.production", description=__doc__)
    add = parser.add_argument
    add("objects", nargs="?", help="one row for each object; without files, a made-up sample")
    add("descriptions", nargs="?", help="one row for each description")
    add("--name", default="object", help="column of both files: the object")
    add("--context", help="column of both files: the context (default: 'context', if present)")
    add("--tags", default="tags", help="column: an object's tags")
    add("--text", help="column: the description (default: 'description' or 'tags_mentioned')")
    add("--separator", help="the string between tags, if a tag may have several words")
    add(
        "--group",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "TAGS"),
        help="a group with its own correlation, as in: --group colours 'red,blue,hair=*'",
    )
    add("--frequencies", metavar="FILE", help="columns 'tag' and 'frequency', for the term F")
    add("--alpha", default="1", help="the speaker's rationality (default: 1)")
    add("--keep-unused", action="store_true", help="keep the tags that no one used for an object")
    run_data_analysis(parser, _analyse_files)


if __name__ == "__main__":
    main()
