"""Run every derivation, and write the report."""

import argparse
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import exactrsa as rsa
from derivations.maths import SYMBOLS
from derivations.page import OUTPUT_DIRECTORY, exit_with_status
from derivations.sections import SECTION_NAMES, SLOWEST_FIRST, derive_section

TITLE = "Two papers on rational speech acts, derived exactly"
INTRODUCTION = """\
This appendix derives the results of Frank, Goodman, Lai & Tenenbaum (2009) and of Bergen & Goodman
(2015) from one general model. The package exactrsa computed the models' formulas and numbers, and
verified each proposition. A proposition holds for all the values that it names. Tables and curves
give values at sample points, correctly rounded, and say nothing of the points between.

Bergen & Goodman leave some parameters out, and those here follow the Church programs for their
paper in the forestdb collection. So the figures are counterparts of theirs, and have not been
compared with their plotted points."""
MAX_WORKERS = 4  # more would be idle while the two slowest sections run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m derivations", description=__doc__)
    parser.add_argument(
        "--folder",
        dest="output_directory",
        metavar="DIRECTORY",
        type=Path,
        default=OUTPUT_DIRECTORY,
        help="the output directory",
    )
    output_directory = parser.parse_args().output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    has_matplotlib = find_spec("matplotlib") is not None
    if has_matplotlib:
        import_module("matplotlib.backends.backend_pdf")  # so that forked workers inherit it
    with ProcessPoolExecutor(min(os.cpu_count() or 1, MAX_WORKERS)) as executor:
        results = executor.map(partial(derive_section, output_directory), SLOWEST_FIRST)
        pages_by_name = dict(zip(SLOWEST_FIRST, results))
    pages = [pages_by_name[name] for name in SECTION_NAMES]

    document = rsa.Document(TITLE, symbols=SYMBOLS).text(INTRODUCTION)
    for page in pages:
        for call in page.document_calls:
            call(document)
        for name, formula in page.results.items():
            print(f"{page.section_number:>2}  {name:<18}{formula}")
    print()
    if not has_matplotlib:
        print("Skipped each figure, which needs matplotlib.")
    source = document.write(output_directory / "report.tex")
    if shutil.which("pdflatex"):
        print(f"Wrote {document.write(output_directory / 'report.pdf')} and {source}.")
    else:
        print(f"Wrote {source}. Skipped the PDF, which needs pdflatex.")
    exit_with_status(*pages)


if __name__ == "__main__":
    main()
