"""Formats tensor expressions as LaTeX, and records the symbols that it introduces."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, count

from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core.budget import charge_work
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.core.labels import HEARD, MEANING, OBSERVATION, PROSODY, UTTERANCE
from exactrsa.factors.operations import (
    AddOp,
    ArgmaxOp,
    DivideOp,
    ExpOp,
    IndicatorOp,
    IntegerPowerOp,
    LeafOp,
    LogOp,
    MultiplyOp,
    NameOp,
    PowerOp,
    RenameOp,
    SelectOp,
    SumOp,
    TensorName,
)
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.printing.latex_environments import ParagraphPart
from exactrsa.printing.latex_fragment import (
    LatexFragment,
    Precedence,
    format_power_base,
    make_fraction,
    parenthesize,
    starts_with_number,
)
from exactrsa.printing.notation import Notation

# The symbol and the description of each variable that has a conventional one.
_STANDARD_VARIABLES = frozendict(
    {
        MEANING: ("m", "a meaning"),
        OBSERVATION: ("o", "what the speaker has observed"),
        UTTERANCE: ("u", "an utterance"),
        PROSODY: ("s", "its prosody"),
        HEARD: ("v", "what is heard"),
        "heard": ("v", "what is heard"),
        f"answer about {MEANING}": ("a", "an answer"),
    }
)
_VARIABLE_PLACEHOLDER = re.compile("<(.*)>", re.DOTALL)  # at most one per `TensorName`
_INPUT_LETTERS = "fghkqr"  # for leaves that the user did not name
_MAX_CONSTANT_NODE_COUNT = 40  # a larger constant is printed as a letter
_NODE_FORMAT_COST = 20
_ONE = LatexFragment("1", Precedence.ATOM)

type VariableScope = Mapping[str, str]  # the LaTeX for each variable that is in scope


class TensorFormatter:
    """Formats the subexpressions of `root`. A node in `names` is printed as its name."""

    def __init__(self, root: TensorExpression, notation: Notation) -> None:
        self.names: dict[TensorExpression, TensorName] = {}
        self._notation = notation
        self._used_symbols = set(map(notation.format_symbol, root.domain.symbols))
        self._symbols_by_variable: dict[str, str] = {}
        self._variable_descriptions: dict[str, str] = {}
        self._input_descriptions: dict[str, str] = {}

    def find_unused_symbol(self, symbol: str) -> str:
        """Add tildes to `symbol` until it differs from every parameter and variable."""
        while symbol in self._used_symbols:
            symbol = rf"\tilde{{{symbol}}}"
        return symbol

    def format_variable(self, variable: str) -> str:
        """Return the symbol of `variable`, which is chosen on first use."""
        if variable.endswith("'"):
            return self.format_variable(variable[:-1]) + "'"
        if variable not in self._symbols_by_variable:
            symbol, description = _STANDARD_VARIABLES.get(variable, ("", ""))
            if not symbol or variable in self._notation.overrides:
                symbol = self._notation.format_symbol(variable)
            symbol = self.find_unused_symbol(symbol)
            self._symbols_by_variable[variable] = symbol
            self._used_symbols.add(symbol)
            if description:
                self._variable_descriptions[symbol] = description
        return self._symbols_by_variable[variable]

    def build_legend(self) -> list[ParagraphPart]:
        """Return a sentence that describes each variable and input that has been formatted."""
        parts: list[ParagraphPart] = []
        for latex, description in (self._variable_descriptions | self._input_descriptions).items():
            parts += ["; " if parts else "Here ", (latex,), f" is {description}"]
        parts.append("." if parts else "")
        return parts

    def format_reference(
        self, name: TensorName, node: TensorExpression, scope: VariableScope
    ) -> str:
        """Return `name` applied to the variables of `node`, as in L_{n}(m | u)."""
        groups = (tuple(node.axes),) if name.arguments is None else name.arguments
        argument_lists = [
            ", ".join(scope.get(variable) or self.format_variable(variable) for variable in group)
            for group in groups
        ]
        arguments = name.separator.join(filter(None, argument_lists))
        printed_variables = {*chain(*groups), *_VARIABLE_PLACEHOLDER.findall(name.latex_symbol)}
        indices = [scope[variable] for variable in node.axes if variable not in printed_variables]
        subscript = ", ".join(filter(None, [name.subscript, *indices]))

        latex = _VARIABLE_PLACEHOLDER.sub(
            lambda match: scope.get(match[1], match[0]), name.latex_symbol
        )
        if subscript:
            base = f"{{{latex}}}" if "_" in latex else latex  # TeX rejects a double subscript
            latex = f"{base}_{{{subscript}}}"
        return f"{latex}({arguments})" if arguments else latex

    def format_node(self, node: TensorExpression, scope: VariableScope) -> LatexFragment:
        charge_work(_NODE_FORMAT_COST)
        name = self.names.get(node)
        match node.operation:
            case LeafOp() if name is not None:
                return self._format_input(name, node, scope)
            case _ if name is not None:
                return LatexFragment(self.format_reference(name, node, scope), Precedence.ATOM)
            case LeafOp(leaf):
                return self._format_unnamed_leaf(leaf.constant, node, scope)
            case NameOp(input_name):
                return self._format_input(input_name, node, scope)
        return self._format_operation(node, scope)

    def _format_operation(self, node: TensorExpression, scope: VariableScope) -> LatexFragment:
        def format_operand(operand: TensorExpression) -> LatexFragment:
            return self.format_node(operand, scope)

        first = node.operands[0]
        match node.operation:
            case AddOp():
                return _make_sum(list(map(format_operand, node.operands)))
            case MultiplyOp():
                coefficient_first = sorted(node.operands, key=lambda factor: not _is_scalar(factor))
                return _make_product(list(map(format_operand, coefficient_first)))
            case DivideOp():
                [denominator] = node.operands[1].operands
                return make_fraction(format_operand(first), format_operand(denominator))
            case IntegerPowerOp(exponent):
                return _make_power(format_operand(first), str(exponent))
            case PowerOp():
                base, power = map(format_operand, node.operands)
                return _make_power(base, power.signed_latex)
            case LogOp():
                return _make_logarithm(format_operand(first))
            case ExpOp():
                argument = parenthesize(format_operand(first).signed_latex)
                return LatexFragment(rf"\exp{argument}", Precedence.PRODUCT)
            case IndicatorOp():
                return _make_indicator(format_operand(first))
            case SumOp(variables):
                latex = self._format_reduction(r"\sum", variables, first, scope)
                return LatexFragment(latex, Precedence.PREFIX_OPERATOR)
            case ArgmaxOp(variables):
                return self._format_argmax(variables, first, scope)
            case RenameOp(names):
                return self.format_node(first, {**scope, **{old: scope[new] for old, new in names}})
            case SelectOp(labels):
                selected = {name: self._notation.format_labels([label]) for name, label in labels}
                return self.format_node(first, {**scope, **selected})
        return format_operand(first)  # the other operations do not change any value

    def _format_reduction(
        self, command: str, variables: Sequence[str], body: TensorExpression, scope: VariableScope
    ) -> str:
        """Return `command` over `variables`, with primes on those that are already in scope."""
        body_scope = dict(scope)
        for variable in variables:
            symbol = self.format_variable(variable)
            while symbol in scope.values():
                symbol += "'"
            body_scope[variable] = symbol
        indices = ", ".join(body_scope[variable] for variable in variables)
        body_latex = self.format_node(body, body_scope).format_operand(Precedence.PREFIX_OPERATOR)
        return f"{command}_{{{indices}}} {body_latex}"

    def _format_argmax(
        self, variables: Sequence[str], body: TensorExpression, scope: VariableScope
    ) -> LatexFragment:
        if isinstance(body.operation, ExpOp):  # exp is increasing, so it can be omitted
            body = body.operands[0]
        maximizers = self._format_reduction(r"\arg\max", variables, body, scope)
        point = ", ".join(scope[variable] for variable in variables)
        return LatexFragment(rf"\mathbf{{1}}\left[{point} \in {maximizers}\right]", Precedence.ATOM)

    def _format_input(
        self, name: TensorName, node: TensorExpression, scope: VariableScope
    ) -> LatexFragment:
        """Format a factor that has no equation, and add it to the legend."""
        if not name.latex_symbol:  # a factor that is omitted, such as a uniform prior
            return _ONE
        name = name._replace(latex_symbol=self.find_unused_symbol(name.latex_symbol))
        if not name.latex_symbol.startswith("<"):
            unprimed = {axis: self.format_variable(axis.rstrip("'")) for axis in node.axes}
            legend_latex = self.format_reference(name, node, unprimed)
            self._input_descriptions.setdefault(legend_latex, name.description or "given")
        return LatexFragment(self.format_reference(name, node, scope), Precedence.ATOM)

    def _format_unnamed_leaf(
        self, constant: Node | None, node: TensorExpression, scope: VariableScope
    ) -> LatexFragment:
        """Return the value of a leaf that is a short `constant`, and otherwise a new letter."""
        if constant is None or measure_expression(constant).node_count > _MAX_CONSTANT_NODE_COUNT:
            used = {name.latex_symbol for name in self.names.values()} | self._used_symbols
            candidates = chain(_INPUT_LETTERS, (f"f_{{{number}}}" for number in count(1)))
            self.names[node] = TensorName(next(latex for latex in candidates if latex not in used))
            return self.format_node(node, scope)
        value = SympyInterpreter(node.domain.symbols).evaluate_expression(constant, {})
        is_negative = not value.is_Add and value.could_extract_minus_sign()
        magnitude = -value if is_negative else value
        latex = self._notation.format_expression(magnitude)
        is_atomic_symbol = magnitude.is_Symbol and format_power_base(latex) == latex  # unlike 2p
        if magnitude.is_Add:
            precedence = Precedence.SUM
        elif is_atomic_symbol or magnitude.is_Integer:
            precedence = Precedence.ATOM
        else:
            precedence = Precedence.PRODUCT
        return LatexFragment(latex, precedence, is_negative)


def _is_scalar(node: TensorExpression) -> bool:
    return not node.axes and not node.operands


def _make_sum(terms: list[LatexFragment]) -> LatexFragment:
    sources = [terms[0].signed_latex]
    sources += [term.signed_latex if term.is_negative else f"+ {term.latex}" for term in terms[1:]]
    return LatexFragment(" ".join(sources), Precedence.SUM)


def _make_product(factors: list[LatexFragment]) -> LatexFragment:
    """Multiply two factors. A number goes first, and a prefix operator last."""
    is_negative = sum(factor.is_negative for factor in factors) % 2 == 1
    magnitudes = [factor.replace_sign(False) for factor in factors if factor.latex != _ONE.latex]
    if not magnitudes:
        return _ONE.replace_sign(is_negative)
    if len(magnitudes) == 1:
        return magnitudes[0].replace_sign(is_negative)

    def get_sort_key(factor: LatexFragment) -> tuple[bool, bool]:
        return factor.precedence is Precedence.PREFIX_OPERATOR, not factor.latex[0].isdigit()

    left, right = sorted(magnitudes, key=get_sort_key)
    right_latex = right.format_operand(Precedence.PREFIX_OPERATOR)
    separator = r" \cdot " if starts_with_number(right_latex) else r" \, "
    latex = left.format_operand(Precedence.PRODUCT) + separator + right_latex
    if right.precedence is Precedence.PREFIX_OPERATOR:
        return LatexFragment(latex, Precedence.PREFIX_OPERATOR, is_negative)
    return LatexFragment(latex, Precedence.PRODUCT, is_negative)


def _make_power(base: LatexFragment, exponent: str) -> LatexFragment:
    latex = f"{{{base.format_operand(Precedence.ATOM)}}}^{{{exponent}}}"
    return LatexFragment(latex, Precedence.PRODUCT)


def _make_logarithm(argument: LatexFragment) -> LatexFragment:
    is_operator = argument.precedence is Precedence.PREFIX_OPERATOR
    required = Precedence.PREFIX_OPERATOR if is_operator else Precedence.ATOM
    return LatexFragment(rf"\log {argument.format_operand(required)}", Precedence.PREFIX_OPERATOR)


def _make_indicator(argument: LatexFragment) -> LatexFragment:
    if argument.latex == _ONE.latex:
        return argument
    latex = rf"\mathbf{{1}}\left[{argument.signed_latex} > 0\right]"
    return LatexFragment(latex, Precedence.ATOM)
