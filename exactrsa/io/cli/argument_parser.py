"""The command-line arguments. Building the parser must not import sympy."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from functools import partial
from importlib.metadata import distributions
from math import inf
from pathlib import Path
from typing import Any, NoReturn

from exactrsa.core.labels import format_value
lazy from exactrsa.solver.queries.input_reader import is_infinite

PAPER_NAMES = (
    "bet",
    "ellipsis",
    "exhaustivity",
    "reference_game",
    "scalar_stress",
    "size_principle",
    "two_places",
)
TABLE_FORMATS = ("text", "markdown", "latex", "csv", "json")
FIT_FORMATS = ("text", "json")

_MAX_DEPTH_COUNT = 100  # in one report or comparison
_EXIT_USAGE_ERROR = 2


class _CliArgumentParser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # so that new options break no script

    def error(self, message: str) -> NoReturn:
        self.exit(_EXIT_USAGE_ERROR, f"exactrsa: {message}. See '{self.prog} --help'.\n")


def _parse_assignment(text: str) -> tuple[str, str]:
    name, equals_sign, value = text.partition("=")
    if not equals_sign or not name.strip():
        raise ArgumentTypeError(f"{format_value(text)} is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def _parse_integer(text: str, minimum: int = 0, maximum: int = 10**9) -> int:
    if not re.fullmatch("[0-9]{1,10}", text) or not minimum <= int(text) <= maximum:
        raise ArgumentTypeError(
            f"{format_value(text)} is not an integer from {minimum} to {maximum:,}"
        )
    return int(text)


def _parse_depth(text: str) -> float:
    return inf if is_infinite(text) else _parse_integer(text)


def _parse_depths(text: str) -> list[float]:
    """Parse a comma-separated list of depths and inclusive ranges, such as "0-3,oo"."""
    depths: list[float] = []
    for part in text.split(","):
        if is_infinite(part):
            depths.append(inf)
            continue
        bounds = [_parse_integer(bound.strip()) for bound in part.split("-", 1)]
        depth_range = range(bounds[0], bounds[-1] + 1)
        if not depth_range or len(depths) + len(depth_range) > _MAX_DEPTH_COUNT:
            raise ArgumentTypeError(
                f"{format_value(text)} must list 1 to {_MAX_DEPTH_COUNT} depths, "
                "as in 1 or 1,3 or 0-3"
            )
        depths += depth_range
    return depths


def _parse_output_path(text: str) -> Path | None:
    """Return None for "-", which is standard output."""
    return None if text == "-" else Path(text)


def _parse_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _add_assignment_option(parser: ArgumentParser, flag: str, metavar: str, help: str) -> None:
    parser.add_argument(
        flag, type=_parse_assignment, action="append", default=[], metavar=metavar, help=help
    )


def _add_name_list_option(parser: ArgumentParser, flag: str, metavar: str, help: str) -> None:
    parser.add_argument(
        flag, type=_parse_names, action="extend", default=[], metavar=metavar, help=help
    )


def _add_common_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"a .toml file, a .csv, .md or .xlsx truth table, or one of {', '.join(PAPER_NAMES)}",
    )
    _add_assignment_option(
        parser, "--set", "NAME=VALUE", "give a parameter a value, such as 1/100 or log(2)"
    )
    _add_name_list_option(
        parser, "--free", "NAME", "leave a parameter that has a default as a symbol"
    )
    _add_assignment_option(
        parser, "--limit", "NAME=VALUE", "take a limit, to a value or to oo; applied in order"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=_parse_output_path,
        metavar="FILE",
        help="write to a file; - is standard output",
    )
    parser.add_argument(
        "--budget", type=float, default=1, metavar="N", help="multiply the work limit by N"
    )


def _add_agent_options(
    parser: ArgumentParser, parse_depth: Callable[[str], object], metavar: str
) -> None:
    add = partial(
        parser.add_mutually_exclusive_group().add_argument, type=parse_depth, metavar=metavar
    )
    add("--listener", help="the listener's depth, from 0 (literal) to oo")
    add("--speaker", help="the speaker's depth, from 1 to oo")


def _add_digits_option(parser: ArgumentParser) -> None:
    parse_digits = partial(_parse_integer, minimum=1)
    parser.add_argument("--digits", type=parse_digits, metavar="N", help="round to N proved digits")


def _add_show_options(parser: ArgumentParser) -> None:
    _add_agent_options(parser, _parse_depth, "N")
    _add_digits_option(parser)
    _add_name_list_option(
        parser,
        "--marginal",
        "VARIABLE",
        "keep these outcome variables, such as meaning, and sum over the others",
    )
    parser.add_argument(
        "--given",
        action="append",
        default=[],
        metavar="LABEL",
        help="keep the rows for this utterance or meaning; may be repeated",
    )
    parser.add_argument(
        "--format", choices=TABLE_FORMATS, help="by default from the output's suffix, or else text"
    )


def _add_report_options(parser: ArgumentParser) -> None:
    parse_depth = partial(_parse_integer, maximum=_MAX_DEPTH_COUNT)
    parser.add_argument(
        "--depth", type=parse_depth, default=1, metavar="N", help="the maximum depth (1)"
    )
    _add_digits_option(parser)
    parser.add_argument("--title", help="the document's title")


def _add_fit_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("counts", metavar="COUNTS", help="a table with the columns given, response and count")
    _add_agent_options(parser, _parse_depths, "DEPTHS")
    parser.epilog = "Several depths, such as 0-3 or 1,2,oo, are compared by AIC."
    for flag, content in (("--given-column", "condition"), ("--response-column", "response")):
        help_text = f"the column of the {content}; repeat it for a second variable or slot"
        add(flag, action="append", metavar="NAME", help=help_text)
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    add_exclusive("--count-column", default="count", metavar="NAME", help="the column of counts")
    add_exclusive("--trials", action="store_true", help="each row is one response, with no count")
    _add_assignment_option(
        parser,
        "--only",
        "COLUMN=VALUE",
        "use only the rows with this value, which may be empty; repeat it to allow several",
    )
    add(
        "--drop",
        action="store_true",
        help="drop rows with a missing value or an unknown label, and report how many",
    )
    add(
        "--lapse",
        nargs="?",
        const=True,
        default="0",
        metavar="RATE",
        help="allow for random responses at RATE or, without RATE, fit the rate",
    )
    _add_assignment_option(
        parser, "--range", "NAME=LOW,HIGH", "search for a parameter only in this range"
    )
    add("--level", type=float, default=0.95, help="the confidence level of the intervals (0.95)")
    add("--format", choices=FIT_FORMATS, help="by default text, or json for a .json output")


def _get_version() -> str:
    return next((package.version for package in distributions(name="exactrsa")), "(not installed)")


def build_parser() -> ArgumentParser:
    parser = _CliArgumentParser(
        prog="exactrsa", description="Exact analysis of Rational Speech Act models."
    )
    parser.add_argument("--version", action="version", version=f"exactrsa {_get_version()}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in (
        ("show", "print the table of a listener or a speaker", _add_show_options),
        ("report", "write a model's equations and tables as .tex or .pdf", _add_report_options),
        ("fit", "fit a model's free parameters to counts of responses", _add_fit_options),
    ):
        subparser = subparsers.add_parser(
            name, help=summary, description=f"{summary.capitalize()}."
        )
        _add_common_options(subparser)
        add_options(subparser)
    return parser
