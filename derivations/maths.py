"""A notation for maths that converts to both plain text and LaTeX.

It is written as in "L_1(Bob | “Bob”) → 1 as ε → 0": Unicode signs, subscripts as in LaTeX, and
words, which are set as text.
"""

import re
from collections.abc import Mapping
from typing import Any

import exactrsa as rsa

SYMBOLS = {"epsilon": r"\varepsilon", "question": "q", "size": "|w|"}
SYMBOLS |= {f"w{index}": f"|w_{index}|" for index in (1, 2, 3)}
LATEX_OPTIONS: dict[str, Any] = {"symbols": SYMBOLS, "width": 45}

_LATEX_COMMANDS = {"α": "alpha", "ε": "varepsilon", "∞": "infty", "Σ": "sum", "∂": "partial"}
_LATEX_COMMANDS |= {"→": "to", "∝": "propto", "≈": "approx", "≤": "le", "≥": "ge"}
_LATEX_SYMBOLS = str.maketrans(
    {"−": "-"} | {sign: f"\\{name} " for sign, name in _LATEX_COMMANDS.items()}
)
_OPERATORS = ("log", "exp", "lim")
_WORDS = re.compile(r"“.*?”|[A-Za-z]{2,}(?: [A-Za-z]{2,})*")
_RELATION = re.compile(r"(?= [=∝≈→] (?![^{(]*[})]))")  # but not one inside brackets


def format_latex(maths: str) -> str:
    def format_words(match: re.Match[str]) -> str:
        if match[0] in _OPERATORS:
            return f"\\{match[0]} "
        return rf"\text{{{match[0]}}}".replace("“", "``").replace("”", "''")

    return _WORDS.sub(format_words, maths).replace(" | ", r" \mid ").translate(_LATEX_SYMBOLS)


def strip_delimiters(text: str) -> str:
    return re.sub(r"\$(.*?)\$", r"\1", text)


def split_text(text: str) -> list[str]:
    """Split text at its dollar signs, into the arguments of `Document.text`."""
    parts = re.split(r"\$(.*?)\$", text)
    return [
        rsa.Raw(f"${format_latex(part)}$") if index % 2 else part
        for index, part in enumerate(parts)
    ]


def format_plain_equations(equations: Mapping[str, Any]) -> str:
    return "\n".join(
        f"    {_append_relation(left)}{_get_expression(value)}" for left, value in equations.items()
    )


def format_latex_equations(equations: Mapping[str, Any]) -> rsa.Raw:
    """Align {left side: value}. A left side may end in its own relation, in place of "="."""
    rows = []
    for left, value in equations.items():
        name, remainder = _RELATION.split(_append_relation(left), maxsplit=1)
        formula = rsa.latex(
            _get_expression(value), display=False, symbols=SYMBOLS, width=1000
        ).strip("$")
        rows.append(f"{format_latex(name)} &{format_latex(remainder)}{formula}")
    return rsa.Raw("\n\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}\n")


def _append_relation(left: str) -> str:
    return f"{left} " if left[-1] in "∝≈→" else f"{left} = "


def _get_expression(value: Any) -> Any:
    return value.expr() if isinstance(value, rsa.Quantity) else value
