"""The text of a proof, as words and formulas that are not yet typeset."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from exactrsa.arithmetic.intervals import Interval, to_fmpq
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.parameters import Endpoint
from exactrsa.printing.notation import Notation

_RESERVED_PREFIX = "\0"  # starts the name of each symbol that a proof adds, and of no parameter
_ABBREVIATION_LETTERS = "ZYWVUQ"
_VARIABLE_LETTERS = "tsuv"
_MAX_SHORT_ENDPOINT_BITS = 39  # a longer rational is a bound on an irrational number


class MathFragment(NamedTuple):
    """A formula. Each part is a `Node`, a string of LaTeX, or the two sides of a comparison."""

    parts: tuple[object, ...]
    is_displayed: bool = False


type SentencePart = str | MathFragment


class ProofText:
    """Accumulates the sentences of a proof, and the abbreviations that they use."""

    def __init__(self, parameters: Iterable[str]) -> None:
        self.parts: list[SentencePart] = []
        self._parameter_initials = {name[0] for name in parameters}
        self._latex_by_name: dict[str, str] = {}
        self._renamed_parameters: set[str] = set()
        self._abbreviations: dict[Node, Node] = {}
        self._numbered_abbreviation_count = 0

    def append_text(self, *parts: SentencePart | Node) -> None:
        self.parts += [self.make_math(part) if isinstance(part, Node) else part for part in parts]

    def append_display(self, *parts: object) -> None:
        self.parts.append(self.make_math(*parts)._replace(is_displayed=True))

    def append_list(self, items: Sequence[Node | MathFragment]) -> None:
        self.append_text(*join_with_and(items))

    def append_definition(self, node: Node, punctuation: str) -> None:
        """Abbreviate `node`, and display the equation that defines the abbreviation."""
        definition = self.apply_abbreviations(node)
        equation = self.abbreviate(node), "=", definition, punctuation
        self.parts.append(MathFragment(equation, is_displayed=True))

    def make_math(self, *parts: object) -> MathFragment:
        """Return an inline formula, with the current abbreviations applied to each `Node`."""
        abbreviated = (
            self.apply_abbreviations(part) if isinstance(part, Node) else part for part in parts
        )
        return MathFragment(tuple(abbreviated))

    def make_range(self, node: Node, interval: Interval) -> MathFragment:
        """Return the inequalities that place `node` inside the open `interval`."""
        low, high = interval
        if interval.is_bounded:
            return self.make_math(_format_endpoint(low), "<", node, "<", _format_endpoint(high))
        if not isinstance(low, float):
            return self.make_math(node, ">", _format_endpoint(low))
        if not isinstance(high, float):
            return self.make_math(node, "<", _format_endpoint(high))
        return self.make_math(node, r"\in \mathbb{R}")

    def create_variable(self, index: int | None) -> Node:
        """Return a symbol for a change of variables, with `index` as its subscript."""
        letter = self._find_unused_letter(_VARIABLE_LETTERS, r"\tau")
        return self._create_symbol(letter if index is None else f"{letter}_{{{index}}}")

    @property
    def abbreviated_nodes(self) -> Container[Node]:
        return self._abbreviations

    def abbreviate(self, node: Node, latex: str | None = None) -> Node:
        """Return the symbol that replaces `node` from now on: `latex`, or a numbered letter."""
        if latex is None:
            self._numbered_abbreviation_count += 1
            letter = self._find_unused_letter(_ABBREVIATION_LETTERS, r"\Xi")
            latex = f"{letter}_{{{self._numbered_abbreviation_count}}}"
        self._abbreviations[node] = self._create_symbol(latex)
        return self._abbreviations[node]

    def rename_parameter(self, name: str) -> None:
        """Print `name` with a tilde from now on, because it denotes a transformed variable."""
        self._renamed_parameters.add(name)
        self._abbreviations[graph.make_symbol(name)] = graph.make_symbol(_RESERVED_PREFIX + name)

    def apply_abbreviations(self, node: Node) -> Node:
        if not self._abbreviations:
            return node
        return SYMBOLIC_INTERPRETER.evaluate_expression(node, dict(self._abbreviations))

    def get_abbreviation_latex(self, node: Node) -> str:
        [name] = self._abbreviations[node].symbols
        return self._latex_by_name[name]

    def clear_abbreviations(self) -> None:
        self._abbreviations = {}

    def format_symbols(self, notation: Notation) -> dict[str, str]:
        """Return the LaTeX for each symbol that the proof adds, by its name."""
        renamed = {
            _RESERVED_PREFIX + name: rf"\tilde{{{notation.format_symbol(name)}}}"
            for name in self._renamed_parameters
        }
        return self._latex_by_name | renamed

    def _create_symbol(self, latex: str) -> Node:
        self._latex_by_name[_RESERVED_PREFIX + latex] = latex
        return graph.make_symbol(_RESERVED_PREFIX + latex)

    def _find_unused_letter(self, letters: str, default: str) -> str:
        unused_letters = (letter for letter in letters if letter not in self._parameter_initials)
        return next(unused_letters, default)


def join_with_and[Item](items: Sequence[Item]) -> list[Item | str]:
    """Insert separators between `items`, as in "a, b and c"."""
    parts: list[Item | str] = list(items[:1])
    for index, item in enumerate(items[1:], 1):
        parts += [" and " if index == len(items) - 1 else ", ", item]
    return parts


def is_short_endpoint(endpoint: Endpoint) -> bool:
    """Return whether `endpoint` is infinite, or a rational that is printed exactly."""
    if isinstance(endpoint, float):
        return True
    return to_fmpq(endpoint).height_bits() <= _MAX_SHORT_ENDPOINT_BITS


def _format_endpoint(endpoint: Endpoint) -> Node | str:
    if is_short_endpoint(endpoint):
        return graph.make_constant(to_fmpq(endpoint))
    mantissa, _, exponent = f"{float(endpoint):.6g}".partition("e")
    latex = mantissa + r"\ldots"
    return rf"{latex} \times 10^{{{int(exponent)}}}" if exponent else latex
