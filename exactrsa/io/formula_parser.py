"""The parser of formulas in files and options. Their text never reaches `eval` or sympy."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import sympy

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.core import graph
from exactrsa.core.graph import ConstantNode, ExpNode, Node, PowerNode
from exactrsa.core.labels import format_value, require_known_label
from exactrsa.core.number_reader import MAX_LITERAL_DIGITS, parse_number
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.value_reader import ParsedExpression
from exactrsa.errors import ModelError, TooLargeError, UndefinedError, prefix_errors

_MAX_LENGTH = 10_000  # characters
_MAX_NESTING_DEPTH = 50  # well within Python's recursion limit, at six calls per level
_MAX_BITS = MAX_LITERAL_DIGITS * 10 // 3
_ESTIMATE_PRECISION = 64  # bits; only the magnitude of an exponent is needed
_BITS_PER_NAT = 1.5  # an upper bound on log2(e)

IDENTIFIER = re.compile(r"[^\W\d]\w*")
_TOKEN_PATTERN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<name>{IDENTIFIER.pattern})|\*\*|\S|(?P<end>\Z)"
)
_OPERATOR_ALIASES = frozendict({"**": "^", "−": "-", "×": "*", "·": "*"})
_HALF = graph.ONE / graph.make_constant(2)
_FUNCTIONS = frozendict(exp=graph.exp, log=graph.log, sqrt=lambda x: graph.make_power(x, _HALF))


class _FormulaToken(NamedTuple):
    kind: str  # "number", "name", "end", or the operator or bracket itself
    text: str
    offset: int


def _tokenize(text: str) -> list[_FormulaToken]:
    tokens = []
    for match in _TOKEN_PATTERN.finditer(text):
        kind = match.lastgroup or _OPERATOR_ALIASES.get(match[0], match[0])
        tokens.append(_FormulaToken(kind, match[0], match.start()))
    return tokens


def _estimate_magnitude(exponent: Node) -> float:
    """Return max(1, |exponent|). One with parameters is checked when they get values."""
    if exponent.symbols:
        return 1
    with working_precision(_ESTIMATE_PRECISION):
        ball = BallInterpreter(_ESTIMATE_PRECISION).evaluate_expression(exponent, {})
    return max(1, float(ball.abs_upper())) if ball.is_finite() else 1


def _estimate_bits(node: Node) -> float:
    """Return the approximate size of `node` with its powers expanded."""
    match node:
        case ConstantNode(value):
            return value.height_bits()
        case PowerNode(base, exponent):
            return _estimate_bits(base) * _estimate_magnitude(exponent)
        case ExpNode(argument):
            return _BITS_PER_NAT * _estimate_magnitude(argument)
    return max(1, sum(map(_estimate_bits, node.args)))


def _check_size(node: Node) -> Node:
    if _estimate_bits(node) > _MAX_BITS:
        raise TooLargeError(
            f"It contains a power of more than {MAX_LITERAL_DIGITS:,} digits. "
            "Use a parameter for it and take a limit."
        )
    return node


class _FormulaParser:
    """A recursive-descent parser. Each method's `depth` is the current nesting depth."""

    def __init__(self, text: str, parameters: Mapping[str, sympy.Symbol]) -> None:
        self._parameters = parameters
        self._tokens = _tokenize(text)
        self._position = 0
        self.used_parameters: SymbolTable = {}

    def _accept(self, kind: str) -> bool:
        """Consume the next token if it is of this `kind`, and return whether it was."""
        if self._tokens[self._position].kind != kind:
            return False
        self._position += 1
        return True

    def _make_syntax_error(self, expected: str) -> ModelError:
        token = self._tokens[self._position]
        if token.kind == "end":
            return ModelError(f"It ends where {expected} should follow.")
        message = (
            f"At character {token.offset + 1} there is {format_value(token.text)} "
            f"where {expected} should be."
        )
        if token.kind == ",":
            message += " Write decimals with a point."
        elif token.kind in ("number", "name", "("):
            message += " Write a product with *."
        return ModelError(message)

    def parse_until(self, closing_kind: str, depth: int) -> Node:
        node = self._parse_sum(depth)
        if not self._accept(closing_kind):
            raise self._make_syntax_error("an operator or ')'" if depth else "an operator")
        return node

    def _parse_sum(self, depth: int) -> Node:
        terms = [self._parse_product(depth)]
        while True:
            if self._accept("+"):
                terms.append(self._parse_product(depth))
            elif self._accept("-"):
                terms.append(-self._parse_product(depth))
            else:
                return graph.make_sum(terms)

    def _parse_product(self, depth: int) -> Node:
        factors = [self._parse_factor(depth)]
        while True:
            if self._accept("*"):
                factors.append(self._parse_factor(depth))
            elif self._accept("/"):
                factors.append(graph.ONE / self._parse_factor(depth))
            else:
                return graph.make_product(factors)

    def _parse_factor(self, depth: int) -> Node:
        """Parse an atom, with optional signs before it and an optional exponent after it."""
        if depth > _MAX_NESTING_DEPTH:
            raise TooLargeError(f"It is nested more than {_MAX_NESTING_DEPTH} deep. Simplify it.")
        if self._accept("+"):
            return self._parse_factor(depth + 1)
        if self._accept("-"):
            return -self._parse_factor(depth + 1)
        base = self._parse_atom(depth)
        if self._accept("^"):
            return _check_size(graph.make_power(base, self._parse_factor(depth + 1)))
        return base

    def _parse_atom(self, depth: int) -> Node:
        text = self._tokens[self._position].text
        if self._accept("number"):
            number = parse_number(text)
            assert number is not None  # it matched the pattern of a number
            return number
        if self._accept("("):
            return self.parse_until(")", depth + 1)
        if not self._accept("name"):
            raise self._make_syntax_error("a number, a name or '('")
        may_be_function = text in _FUNCTIONS or text not in self._parameters
        if may_be_function and self._accept("("):
            require_known_label(text, "function", _FUNCTIONS)
            return _check_size(_FUNCTIONS[text](self.parse_until(")", depth + 1)))
        require_known_label(text, "parameter", self._parameters)
        self.used_parameters[text] = self._parameters[text]
        return graph.make_symbol(text)


def parse_formula(text: str, parameters: Mapping[str, sympy.Symbol]) -> ParsedExpression:
    """Return the exact expression for arithmetic on decimals and `parameters`.

    >>> from exactrsa import Model, positive
    >>> alpha = parse_formula("2 * lambda^2", {"lambda": positive("lambda")})
    >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=alpha)
    >>> model.subs({"lambda": 1}).listener(1).p("few", given="some").expr()
    5/6
    """
    with prefix_errors(f"The formula {format_value(text)} cannot be read"):
        number = parse_number(text)
        if number is not None:
            return ParsedExpression(number, {})
        if len(text) > _MAX_LENGTH:
            raise TooLargeError(f"It has more than {_MAX_LENGTH:,} characters. Shorten it.")
        parser = _FormulaParser(text, parameters)
        try:
            return ParsedExpression(parser.parse_until("end", depth=0), parser.used_parameters)
        except UndefinedError:
            raise ModelError(
                "It has no value, as it divides by zero or takes the logarithm of a number that "
                "is not positive."
            ) from None
