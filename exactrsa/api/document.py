"""A report that combines results, text and figures in one LaTeX document."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from exactrsa.api.latex_export import LatexOptions, ResultName, latex, list_latex_options
from exactrsa.core.budget import scale_limit
from exactrsa.core.labels import format_value
from exactrsa.errors import Error, ModelError
from exactrsa.printing.latex_environments import format_environment, format_nonfloating_block
from exactrsa.printing.latex_escape import (
    Raw,
    encode_latex_character,
    escape_latex_text,
    format_label_command,
)
from exactrsa.printing.notation import SymbolOverrides

_TEXT_WIDTH_EM = 45  # 16 cm at 10 pt
_FIGURE_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg")
_FIGURE_SIZE = r"width=\linewidth,height=.4\textheight,keepaspectratio"
_UNSUPPORTED_PATH_TEXT = re.compile(r'[%#\\{}"\x00-\x1f]|\^\^')
_PDFLATEX_OPTIONS = ("-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode")
_PDFLATEX_TIMEOUT_SECONDS = 120  # per run
_MAX_PDFLATEX_RUNS = 3  # references and the column widths of long tables need further runs
_PDFLATEX_HINT = "Write a .tex file, and compile it to see the full log."
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{amsmath,amssymb,booktabs,longtable}
\setlength{\textwidth}{16cm}
\setlength{\oddsidemargin}{0cm}
\setlength{\textheight}{24cm}
\setlength{\topmargin}{-1.2cm}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex plus .5ex}
\setlength{\emergencystretch}{\textwidth}
\clubpenalty=10000
\widowpenalty=10000"""


class _Figure(NamedTuple):
    path: Path
    caption_command: str

    def format_latex(self, source_path: str) -> str:
        graphic = rf"\includegraphics[{_FIGURE_SIZE}]{{{source_path}}}"
        return format_nonfloating_block(f"{graphic}\n{self.caption_command}", "figure")


class Document:
    r"""A LaTeX report. The methods that add content return the document, so calls can be chained.

    Titles, text and captions are plain text, unless they are `Raw`.

    Parameters
    ----------
    title : str
        The title of the report.
    symbols : dict, optional
        The LaTeX for some parameters, as {parameter: r"\lambda"}. It applies to every result.

    Examples
    --------
    >>> from exactrsa import papers
    >>> report = Document("Blue & green").add(papers.reference_game().listener(1), digits=3)
    >>> r"\title{Blue \& green}" in report.latex()
    True
    """

    def __init__(self, title: str, *, symbols: SymbolOverrides | None = None) -> None:
        self._title = escape_latex_text(title)
        self._symbols = symbols
        self._blocks: list[str | _Figure] = []

    def section(self, title: str) -> Self:
        """Start a numbered section with the heading `title`."""
        self._blocks.append(rf"\section{{{escape_latex_text(title)}}}")
        return self

    def text(self, plain_text: str, *continuation: str) -> Self:
        """Add paragraphs of text.

        Parameters
        ----------
        plain_text, *continuation : str or Raw
            Strings that are concatenated, so that plain text can surround `Raw` math.
            A blank line starts a new paragraph.
        """
        self._blocks.append("".join(map(_escape_paragraphs, [plain_text, *continuation])))
        return self

    def add(
        self,
        thing: object,
        *,
        name: ResultName | None = None,
        caption: str | None = None,
        label: str | None = None,
        digits: int | None = None,
        decimals: int | None = None,
    ) -> Self:
        r"""Add a model or a result.

        Parameters
        ----------
        thing : object
            Anything that `exactrsa.latex` accepts. `Raw` LaTeX is added unchanged.
        name : str, sympy object or Claim, optional
            The left side of an equation, the title of a table, or the statement of a claim.
        caption : str, optional
            The caption of a table. For any other result, it is printed as text before it.
        label : str, optional
            The key for \ref.
        digits, decimals : int, optional
            Round to this many significant digits, or to this many decimals.
        """
        options = LatexOptions(symbols=self._symbols, width=_TEXT_WIDTH_EM)
        if name is not None:
            options["name"] = name
        if label is not None:
            options["label"] = label
        if digits is not None:
            options["digits"] = digits
        if decimals is not None:
            options["decimals"] = decimals
        supported_options = list_latex_options(thing)
        if "display" in supported_options:
            options["display"] = True
        if "floating" in supported_options:
            options["floating"] = False
        introduction = ""
        if "caption" in supported_options:
            options["caption"] = caption
        elif caption is not None:
            introduction = escape_latex_text(caption) + "\n"
        self._blocks.append(introduction + latex(thing, **options))
        return self

    def figure(
        self, path: str | os.PathLike[str], caption: str, *, label: str | None = None
    ) -> Self:
        r"""Add a figure.

        Parameters
        ----------
        path : str or path-like
            An existing PDF, PNG or JPEG file.
        caption : str
            The caption below the figure.
        label : str, optional
            The key for \ref.
        """
        file = Path(path if isinstance(path, os.PathLike) else str(path)).absolute()
        if file.suffix.lower() not in _FIGURE_SUFFIXES or not file.is_file():
            raise ModelError(
                f"Document.figure() found no PDF, PNG or JPEG file at {path}. "
                "Save the figure first."
            )
        caption_command = rf"\caption{{{escape_latex_text(caption)}}}{format_label_command(label)}"
        self._blocks.append(_Figure(file, caption_command))
        return self

    def latex(self) -> str:
        """Return the LaTeX source. The paths of figures are relative to the working directory."""
        return self._build_source(lambda figure: _format_relative_path(figure, Path.cwd()))

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write the document, and return its path. On failure, an existing file is unchanged.

        Parameters
        ----------
        path : str or path-like
            A .tex file for the source, or a .pdf file, which requires pdflatex.
        """
        target = Path(path)
        suffix = target.suffix.lower()
        if suffix not in (".tex", ".pdf") or not target.parent.is_dir():
            raise ModelError(
                f"Document.write() cannot write {path}. "
                "Pass the path of a .tex or .pdf file in an existing directory."
            )
        with TemporaryDirectory(dir=target.resolve().parent) as build_directory:
            output = Path(build_directory, "report.tex")
            if suffix == ".tex":
                source = self._build_source(lambda file: _format_relative_path(file, target.parent))
                output.write_text(source, "utf-8")
            else:
                source = self._build_source(lambda file: _copy_figure(file, Path(build_directory)))
                output.write_text(source, "utf-8")
                output = _compile_pdf(output)
            output.replace(target.resolve())
        return target

    def _build_source(self, locate_figure: Callable[[Path], str]) -> str:
        """Return the source. `locate_figure` gives the path by which it includes a figure."""
        blocks = [
            block if isinstance(block, str) else block.format_latex(locate_figure(block.path))
            for block in self._blocks
        ]
        body = format_environment("document", "\n\n".join([r"\maketitle", *blocks]))
        lines = [_PREAMBLE]
        if any(isinstance(block, _Figure) for block in self._blocks):
            lines.append(r"\usepackage{graphicx}")
        for char in sorted({*self._title, *body}):
            if encode_latex_character(char) is None:
                lines.append(_declare_fallback_glyph(char))
        return "\n".join([*lines, rf"\title{{{self._title}}}\author{{}}\date{{}}", body, ""])


def _escape_paragraphs(text: str) -> str:
    if not isinstance(text, str) or isinstance(text, Raw):
        return escape_latex_text(text)  # which rejects the first, and keeps the second
    return "\n\n".join(map(escape_latex_text, re.split(r"\n\s*\n", text)))


def _declare_fallback_glyph(char: str) -> str:
    """Return a declaration that makes pdflatex print the code point of `char` in a box."""
    code = f"{ord(char):04X}"
    rows = rf"\hbox{{{code[:-2]}}}\hbox{{{code[-2:]}}}"
    stack = rf"\vbox{{\offinterlineskip\lineskip=.5pt{rows}}}"
    box = rf"\mbox{{\tiny\ttfamily\fboxsep=.4pt\fbox{{{stack}}}}}"
    return rf"\ifdefined\DeclareUnicodeCharacter\DeclareUnicodeCharacter{{{code}}}{{{box}}}\fi"


def _format_relative_path(file: Path, directory: Path) -> str:
    path = Path(os.path.relpath(file.resolve(), directory.resolve())).as_posix()
    unsupported = _UNSUPPORTED_PATH_TEXT.search(path)
    if unsupported:
        raise ModelError(
            f"LaTeX cannot read a path that contains {format_value(unsupported[0])}. Rename {file}."
        )
    return path


def _copy_figure(file: Path, directory: Path) -> str:
    """Copy `file` into `directory` under a name that LaTeX can read, and return that name."""
    name = f"figure{len(os.listdir(directory))}{file.suffix.lower()}"
    shutil.copyfile(file, directory / name)
    return name


def _compile_pdf(source_path: Path) -> Path:
    if shutil.which("pdflatex") is None:
        raise Error("A PDF needs pdflatex, which is not installed. Write a .tex file instead.")
    for _ in range(_MAX_PDFLATEX_RUNS):
        log = _run_pdflatex(source_path)
        if not re.search(r"Rerun|have changed", log):
            break
    return source_path.with_suffix(".pdf")


def _run_pdflatex(source_path: Path) -> str:
    """Run pdflatex once, and return its standard output."""
    try:
        process = subprocess.run(
            ["pdflatex", *_PDFLATEX_OPTIONS, source_path.name],
            cwd=source_path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=scale_limit(_PDFLATEX_TIMEOUT_SECONDS),
        )
    except subprocess.TimeoutExpired as error:
        raise Error(
            f"pdflatex did not finish in {error.timeout:g} seconds. {_PDFLATEX_HINT}"
        ) from None
    if process.returncode:
        tex_error = re.search(r"^! ?(.*)", process.stdout, re.MULTILINE)
        cause = tex_error[1] if tex_error else process.stderr.strip()
        raise Error(f"pdflatex failed: {cause} {_PDFLATEX_HINT}")
    return process.stdout
