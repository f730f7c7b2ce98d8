"""Parameters, step names and expressions as LaTeX math, with the user's choice of symbols."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from exactrsa.core.labels import Label, format_label, format_value
from exactrsa.core.mappings import read_mapping
from exactrsa.core.step_names import StepName
from exactrsa.errors import ModelError
from exactrsa.printing.latex_escape import (
    Raw,
    escape_math_text,
    escape_mathjax_text,
    read_latex_math,
)
from exactrsa.printing.latex_fragment import LatexFragment, Precedence
from exactrsa.printing.latex_printer import format_sympy_latex
from exactrsa.printing.table_data import TableHeading

# The `symbols` option. Keys are names or sympy symbols, and Mapping is invariant in its key type.
type SymbolOverrides = Mapping[Any, str]


def _build_greek_commands() -> frozendict[str, str]:
    """Return the command for each Greek letter, keyed by both its character and its name."""
    commands = {}
    for char in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ":
        name = unicodedata.name(char).split()[-1].lower().replace("lamda", "lambda")
        if char.isupper():
            name = name.title()
        commands[char] = commands[name] = "\\" + name
    variants = {"ε": r"\varepsilon", "ϵ": r"\epsilon", "φ": r"\varphi", "ϕ": r"\phi"}
    return frozendict(commands | variants)


_GREEK_COMMANDS = _build_greek_commands()
_LETTER_NAME = re.compile(rf"(?:[a-zA-Z]|{'|'.join(_GREEK_COMMANDS)})(?:_[^\W_]+|[0-9]+)?")
_SUBSCRIPTED_NAME = re.compile(r"(?P<stem>[^\W\d_]+)(?:_(?P<word>[^\W_]+)|(?P<digits>[0-9]+))")
_LATEX_SYNTAX = re.compile(r"[\\^{]|^\$")
_PARENTHESIZED_PROSE = re.compile(r"\w \(|\) \w")
_PUNCTUATION = frozendict({"(": "(", ")": ")", "|": r" \mid ", ",": ", "})


class Notation:
    """Formats LaTeX math. `symbols` overrides the LaTeX for some parameters and variables."""

    def __init__(self, symbols: SymbolOverrides | None = None, mathjax: bool = False) -> None:
        self.format_text = escape_mathjax_text if mathjax else escape_math_text
        self.overrides: dict[str, str] = {}
        if symbols is None:
            return
        for name, source in read_mapping(symbols, "symbols", r"{parameter: r'\lambda'}").items():
            symbol = LatexFragment(read_latex_math(source, f"The symbol for {format_value(name)}"))
            # A symbol such as 1-p needs parentheses to have one meaning in every context.
            self.overrides[str(name)] = symbol.format_operand(Precedence.PRODUCT)

    def format_symbol(self, name: str) -> str:
        """Return a parameter's symbol: `alpha` is α, and `p_local` and `n1` have subscripts."""
        if name in self.overrides:
            return self.overrides[name]
        match = _SUBSCRIPTED_NAME.fullmatch(name)
        if match is None:
            return self._format_word(name, r"\mathit")
        stem = self._format_word(match["stem"], r"\mathit")
        subscript = self._format_word(match["word"] or match["digits"], r"\mathrm")
        return f"{stem}_{{{subscript}}}"

    def _format_word(self, word: str, font_command: str) -> str:
        if word in _GREEK_COMMANDS:
            return _GREEK_COMMANDS[word]
        if re.fullmatch("[a-zA-Z]|[0-9]+", word):
            return word
        if re.fullmatch("[a-zA-Z0-9]{1,20}", word):
            return f"{font_command}{{{word}}}"
        return self.format_text(word)

    def format_name(self, name: object) -> str | None:
        """Format the `name` option: LaTeX, sympy, or plain text such as "L1(few | some)"."""
        if name is None:
            return None
        if isinstance(name, sympy.Basic):
            return self.format_expression(name)
        if not isinstance(name, str) or isinstance(name, Raw) or _LATEX_SYNTAX.search(name):
            return read_latex_math(name, "name")
        if _PARENTHESIZED_PROSE.search(name):
            return self.format_text(name)
        sources = []
        for token in map(str.strip, re.split(r"([()|,])", name)):
            if self._is_symbol(token):
                sources.append(self.format_symbol(token))
            elif token in _PUNCTUATION:
                sources.append(_PUNCTUATION[token])
            elif token:
                sources.append(self.format_text(token))
        return "".join(sources) or None

    def _is_symbol(self, text: str) -> bool:
        return text in self.overrides or _LETTER_NAME.fullmatch(text) is not None

    def format_column_header(self, key: Label) -> str:
        """Return a column header as plain text, or as `Raw` math if it is a symbol's name."""
        text = key if isinstance(key, Raw) else format_label(key)
        return Raw(f"${self.format_symbol(text)}$") if self._is_symbol(text) else text

    def format_labels(self, labels: Iterable[Label]) -> str:
        return ", ".join(self.format_text(format_label(label)) for label in labels)

    def format_agent(self, letter: str, depth: int | sympy.Expr | None) -> str:
        if depth is None:
            return letter
        subscript = self.format_expression(depth) if isinstance(depth, sympy.Basic) else depth
        return f"{letter}_{{{subscript}}}"

    def format_step_name(self, name: StepName) -> str:
        agent = self.format_agent(name.agent, name.depth)
        given = self.format_labels(name.given)
        if name.outcome is not None:
            latex = format_conditional_latex(agent, self.format_labels(name.outcome), given)
        elif given:
            latex = f"Z_{{{agent}}}({given})"
        else:
            latex = f"Z_{{{agent}}}"
        if not name.derivatives:
            return latex
        order = len(name.derivatives)
        operator = r"\partial" if order == 1 else rf"\partial^{{{order}}}"
        denominator = r"\,".join(
            rf"\partial {self.format_symbol(parameter)}" for parameter in name.derivatives
        )
        return rf"\frac{{{operator} {latex}}}{{{denominator}}}"

    def format_heading(self, heading: TableHeading) -> str:
        agent = self.format_agent(heading.agent, heading.depth)
        latex = format_conditional_latex(agent, *map(self.format_labels, heading.argument_groups))
        for index, (symbol, target) in enumerate(heading.limits):
            latex += r"\text{, then }" if index else r"\text{ as }"
            latex += rf"{self.format_expression(symbol)} \to {self.format_expression(target)}"
        return latex

    def format_expression(
        self, expr: sympy.Basic, latex_by_symbol: Mapping[sympy.Symbol, str] = frozendict()
    ) -> str:
        """Format `expr`. `latex_by_symbol` covers its symbols that are not parameters."""
        symbol_names = {
            symbol: latex_by_symbol.get(symbol) or self.format_symbol(symbol.name)
            for symbol in expr.atoms(sympy.Symbol)
        }
        _require_distinct_symbols(symbol_names)
        return format_sympy_latex(expr, symbol_names)


def _require_distinct_symbols(latex_by_symbol: Mapping[sympy.Symbol, str]) -> None:
    if len(set(latex_by_symbol.values())) == len(latex_by_symbol):
        return
    [(duplicate, _)] = Counter(latex_by_symbol.values()).most_common(1)
    names = sorted(symbol.name for symbol, latex in latex_by_symbol.items() if latex == duplicate)
    raise ModelError(
        f"{' and '.join(names)} would both print as {duplicate}. "
        "Give one of them another symbol with symbols={parameter: latex}."
    )


def format_conditional_latex(agent: str, outcome: str, given: str) -> str:
    return rf"{agent}({outcome} \mid {given})" if given else f"{agent}({outcome})"
