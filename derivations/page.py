"""The output of a derivation: the terminal, or a section of the report."""

import argparse
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from operator import methodcaller
from pathlib import Path
from typing import Any, NoReturn

from tabulate import tabulate
lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

import exactrsa as rsa
from derivations import maths

OUTPUT_DIRECTORY = Path("report")
TABLE_DIGITS = 6
TERMINAL_WIDTH = 100  # characters
# Publishers reject matplotlib's default, Type 3 fonts.
FIGURE_STYLE: Any = {"pdf.fonttype": 42, "font.family": "DejaVu Serif", "font.size": 9}

type Equations = Mapping[str, Any]  # {left side: value}


class Page:
    """Collects a derivation's output, checks its claims, and records those that fail.

    Without a `section_number`, each item is also printed. In text, maths goes between dollar
    signs: see maths.py.
    """

    def __init__(
        self, output_directory: Path = OUTPUT_DIRECTORY, section_number: int | None = None
    ) -> None:
        self.output_directory, self.section_number = output_directory, section_number
        self.document_calls: list[Callable[[rsa.Document], object]] = []
        self.results: dict[str, str] = {}
        self.failures: list[str] = []
        self.plot_path: Path | None = None  # for a second copy of the figure
        self._proposition_count = 0

    def start_section(self, title: str, introduction: str) -> None:
        self._print(f"{title}\n{'=' * len(title)}")
        self._record_call("section", title)
        self.add_text(introduction)

    def add_text(self, text: str, *claims: Any) -> None:
        """Add a paragraph, and check the `claims` that it states."""
        self._print(_wrap_text(maths.strip_delimiters(text)))
        self._record_call("text", *maths.split_text(text))
        self.check_claims(text, *claims)

    def add_model(self, text: str, model: rsa.Model | rsa.Uncertain, legend: bool = True) -> None:
        """Describe a model. In the report its equations follow, all on one page."""
        self._print(_wrap_text(maths.strip_delimiters(text)))
        latex = model.latex(legend=legend, **maths.LATEX_OPTIONS)
        latex = latex.replace(r"\allowdisplaybreaks", "")
        self._record_call("text", *maths.split_text(text), rsa.Raw(latex))

    def add_proposition(self, statement: str | Sequence[str | Equations], *claims: Any) -> None:
        """State a numbered proposition, and check its `claims`."""
        parts = [statement] if isinstance(statement, str) else statement
        title = self._make_proposition_title()
        self._add_parts(parts, f"{title}.", rf"\medskip\textbf{{{title}.}} ")
        self.check_claims(f"{title}. {parts[0]}", *claims)

    def add_proof(self, *parts: str | Equations) -> None:
        """Add the proof of the last proposition."""
        self._add_parts(parts, "Proof.", r"\emph{Proof.} ", r"\nobreak\hfill$\square$\medskip")

    def add_passage(self, *parts: str | Equations) -> None:
        """Add a paragraph that contains displayed equations."""
        self._add_parts(parts)

    def add_proved_claim(self, name: str, claim: rsa.Claim, where: Any, setting: str = "") -> None:
        """State `claim` as a proposition, with the proof that the package generates."""
        verdict = rsa.prove(claim, where)
        title = self._make_proposition_title()
        if setting:
            title += f" ({setting})"
        self._print(_wrap_text(f"{title}. {name}. {verdict}"))
        latex = verdict.latex(
            name=f"${maths.format_latex(name)}$", title=title, **maths.LATEX_OPTIONS
        )
        self._record_call("text", rsa.Raw(rf"\medskip{latex}\medskip"))
        self.check_claims(f"{title}. {name}", verdict)

    def add_table(self, caption: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add rows of the form {heading: cell}. A quantity is shown as proved digits."""
        headings = list(dict.fromkeys([*row for row in rows]))
        rows = [{heading: _evaluate_cell(row.get(heading)) for heading in headings} for row in rows]
        texts = [["" if cell is None else str(cell) for cell in row.values()] for row in rows]
        body = tabulate(texts, headings, disable_numparse=True)
        self._print(f"{_wrap_text(caption)}\n\n{textwrap.indent(body, '    ')}")
        self._record_call("add", rows, caption=caption)

    def add_figure(self, name: str, caption: str, draw: Callable[[Any], object]) -> None:
        """Call `draw` on an empty matplotlib Figure, and save it as `name`.pdf."""
        if find_spec("matplotlib") is None:
            self.add_text(f"Skipped the figure “{name}”, which needs matplotlib.")
            return
        path = self.output_directory / f"{name}.pdf"
        self.output_directory.mkdir(parents=True, exist_ok=True)
        with rc_context(FIGURE_STYLE):
            figure = Figure(figsize=(7.5, 2.8))
            figure.set_layout_engine("constrained", wspace=0.06)
            draw(figure)
            figure.savefig(path)
            if self.plot_path:
                figure.savefig(self.plot_path, dpi=200)
        self._print(_wrap_text(f"Figure {path}: {caption}"))
        self._record_call("figure", path, caption)

    def add_result(self, name: str, formula: str) -> None:
        """Add a line to the summary that `python -m derivations` prints."""
        self.results[name] = formula

    def check_claims(self, statement: str, *claims: Any) -> None:
        """Record a failure unless each Claim, Verdict or bool holds. An undecided one fails."""
        failed, reasons = False, []
        for claim in claims:
            outcome = rsa.prove(claim) if isinstance(claim, rsa.Claim) else claim
            if not isinstance(outcome, rsa.Verdict):
                failed |= not outcome
            elif not outcome.holds:
                failed = True
                reasons.append(str(outcome))
        if failed:
            self.failures.append(maths.strip_delimiters(statement))
            self.add_text(" ".join(["FAILED:", statement, *reasons]))

    def _make_proposition_title(self) -> str:
        self._proposition_count += 1
        prefix = "" if self.section_number is None else f"{self.section_number}."
        return f"Proposition {prefix}{self._proposition_count}"

    def _add_parts(
        self,
        parts: Sequence[str | Equations],
        plain_prefix: str = "",
        latex_prefix: str = "",
        latex_suffix: str = "",
    ) -> None:
        fragments: list[str] = [rsa.Raw(latex_prefix)]
        for part in parts:
            if isinstance(part, str):
                self._print(_wrap_text(maths.strip_delimiters(f"{plain_prefix} {part}".strip())))
                fragments += maths.split_text(part)
            else:
                self._print(maths.format_plain_equations(part))
                fragments.append(maths.format_latex_equations(part))
            plain_prefix = ""
        self._record_call("text", *fragments, rsa.Raw(latex_suffix))

    def _print(self, text: str) -> None:
        if self.section_number is None:
            print(f"\n{text}")

    def _record_call(self, method: str, *arguments: Any, **options: Any) -> None:
        """Record a call of a method of `Document`, in a form that a worker process can return."""
        self.document_calls.append(methodcaller(method, *arguments, **options))


def _wrap_text(text: str) -> str:
    return textwrap.fill(text, TERMINAL_WIDTH)


def _evaluate_cell(value: Any) -> Any:
    return (value.evalf(TABLE_DIGITS) or 0) if isinstance(value, rsa.Quantity) else value


def exit_with_status(*pages: Page) -> NoReturn:
    """Exit with status 0, or print the failed checks and exit with status 1."""
    messages = [f"FAILED: {failure}" for page in pages for failure in page.failures]
    sys.exit("\n".join(messages) if messages else 0)


def run_derivation(derive: Callable[[Page], None]) -> NoReturn:
    """Run one derivation as a script."""
    page = Page()
    derive(page)
    exit_with_status(page)


def run_data_analysis(
    parser: argparse.ArgumentParser, analyse: Callable[[Page, argparse.Namespace], None]
) -> None:
    """Run an analysis of the user's files as a script, with a one-line message for any error."""
    parser.add_argument(
        "--plot", type=Path, metavar="PATH", help="also save the plot here, as .pdf, .png or .svg"
    )
    args = parser.parse_args()
    page = Page()
    page.plot_path = args.plot
    try:
        analyse(page, args)
    except (rsa.Error, OSError, ValueError) as error:  # ValueError is matplotlib's, for a suffix
        sys.exit(f"error: {error}")
