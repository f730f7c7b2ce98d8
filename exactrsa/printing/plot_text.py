"""Plain text in matplotlib figures, which no backend may interpret as markup."""

import re
import warnings
from collections.abc import Iterable

import matplotlib
from matplotlib.text import Text

from exactrsa.core.labels import format_value
from exactrsa.printing.latex_escape import encode_latex_character, escape_latex_text

_CONTROL_WORD = re.compile(r"\\[a-zA-Z]+")
# Without amssymb, LaTeX defines these as errors. `\square` is defined only with that package.
_KERNEL_STUB = re.compile(r"\\(Box|Diamond|Join|mho|leadsto|sqsu[bp]set|(un)?[lr]hd)\b")


class PlainText(Text):
    """Escapes `source` when the figure is drawn by the pgf backend, which passes text to TeX.

    Text that the user sets later is left to matplotlib.
    """

    source = ""

    def get_text(self) -> str:
        text = super().get_text()
        figure = self.get_figure(root=True)
        if text != self.source or figure is None:
            return text
        is_pgf = type(figure.canvas).__module__ == "matplotlib.backends.backend_pgf"
        return "\n".join(map(_escape_line, text.split("\n"))) if is_pgf else text


def disable_text_markup(artists: Iterable[Text]) -> None:
    """Make each artist draw its current text literally: without mathtext, usetex or TeX syntax."""
    for artist in artists:
        source = get_plain_text(artist)
        # Axes create their own labels and offer no factory, so the class is changed in place.
        artist.__class__ = PlainText
        artist.set(parse_math=False, usetex=False)
        vars(artist)["source"] = source


def get_plain_text(artist: Text) -> str:
    """Return an artist's text without any escapes for the backend."""
    return Text.get_text(artist)


def _escape_line(line: str) -> str:
    return "".join(map(_escape_character, line))


def _escape_character(char: str) -> str:
    if char.isascii():
        # The braces break ligatures such as "--".
        return char if char.isalnum() or char == " " else f"{{{escape_latex_text(char)}}}"
    is_pdflatex = matplotlib.rcParams["pgf.texsystem"] == "pdflatex"
    fallback = f"[U+{ord(char):04X}]" if is_pdflatex else char
    latex = encode_latex_character(char)
    if latex is None:
        if is_pdflatex:
            warnings.warn(
                f"pdflatex cannot typeset {format_value(char)}, so the figure shows {fallback}. "
                "Set rcParams['pgf.texsystem'] to 'lualatex' or 'xelatex', and use a font that "
                "has the character.",
                stacklevel=2,
            )
        return fallback
    # Some commands come from amssymb, which the backend's preamble may not load.
    required_commands = _CONTROL_WORD.findall(_KERNEL_STUB.sub(r"\\square", latex))
    for command in dict.fromkeys(required_commands):
        latex = rf"\ifdefined{command}{{{latex}}}\else{{{fallback}}}\fi{{}}"
    return latex
