"""Prints a factored expression, and the reason for the sign of each factor."""

from collections.abc import Iterable, Sequence
from math import inf

from flint import fmpq, fmpq_mpoly, fmpz_mpoly

from exactrsa.algebra.coefficient_signs import find_sign_definite_images
from exactrsa.algebra.polynomial_ring import POLYNOMIAL, SYMBOL, GeneratorBase, RationalFunction
from exactrsa.algebra.power_products import PowerProductField
from exactrsa.algebra.rational_functions import RationalFunctionField, make_generator_power
from exactrsa.algebra.sign_factorization import find_sign_equivalent
from exactrsa.arithmetic.intervals import Interval, to_fmpq
from exactrsa.core import graph
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import ONE, Node
from exactrsa.printing.proofs.proof_text import MathFragment, ProofText, is_short_endpoint
from exactrsa.solver.signs.algebra_context import AlgebraContext

SIGN_RELATIONS = frozendict({1: "> 0", 0: "= 0", -1: "< 0"})
MAX_DEFINITION_COUNT = 24  # more definitions are summarised in one sentence
_MAX_PRINTED_TERM_COUNT = 24  # of one polynomial
_MAX_PRINTED_LEAF_COUNT = 80  # of one sum whose terms are positive
_MAX_INLINE_LEAF_COUNT = 14  # a longer formula is displayed
_MAX_UNNAMED_LEAF_COUNT = 16  # a longer sum is abbreviated


def define_atoms(
    text: ProofText, field: PowerProductField, nodes: Iterable[Node], max_unnamed_leaf_count: int
) -> None:
    """Abbreviate and define the atoms of `field` under `nodes` that exceed a leaf count."""
    large_atoms = {
        base.node
        for base in field.atom_terms
        if base.node and measure_expression(base.node).leaf_count > max_unnamed_leaf_count
    }
    descendants = {*graph.walk_nodes(node, text.abbreviated_nodes) for node in nodes}
    atoms = [atom for atom in descendants & large_atoms if atom not in text.abbreviated_nodes]
    atoms.sort(key=lambda atom: atom.serial)
    if len(atoms) > MAX_DEFINITION_COUNT:
        first, *_, last = map(text.abbreviate, atoms)
        text.append_text("Let ", first, " to ", last, " be the sums in the recursion, in order, ")
        text.append_text("each stripped of its common factor. They are too many to print. ")
    elif atoms:
        text.append_text("Write")
        for atom in atoms:
            text.append_definition(atom, "." if atom is atoms[-1] else ",")


class FactorSignExplainer:
    """Appends explanations to `text`. `undecided_factors` collects the factors without a sign."""

    def __init__(
        self,
        text: ProofText,
        field: RationalFunctionField,
        algebra: AlgebraContext | None,
        max_unnamed_leaf_count: int = _MAX_UNNAMED_LEAF_COUNT,
    ) -> None:
        self.field = field
        self.undecided_factors: list[Node] = []
        self._text = text
        self._algebra = algebra
        self._max_unnamed_leaf_count = max_unnamed_leaf_count
        self._negated_bases: set[GeneratorBase] = set()
        self._explained_bases: set[GeneratorBase] = set()

    def build_product(self, factored: RationalFunction) -> Node:
        """Return `factored` in the form that is printed, and abbreviate its long sums."""
        field, text = self.field, self._text
        self._absorb_leading_minus(factored)
        factors = []
        remaining_powers = dict(factored.powers)
        for generator, exponent in factored.powers.items():
            is_integer_power = generator.exponent is None and exponent.q == 1
            if not is_integer_power or not field.list_summands(generator.base):
                continue
            node, sign = self._orient_base(generator.base)
            if self._is_too_long(generator.base) and node not in text.abbreviated_nodes:
                text.abbreviate(node)
            factors.append(graph.make_power(node, graph.make_constant(exponent)))
            factors.append(graph.make_constant(sign if exponent.p % 2 else 1))
            del remaining_powers[generator]
        factors.append(field.to_node(RationalFunction(factored.coefficient, remaining_powers)))
        product = graph.make_product(factors)
        if isinstance(field, PowerProductField):
            define_atoms(text, field, [product], self._max_unnamed_leaf_count)
        return product

    def explain(self, factored: RationalFunction) -> None:
        """Explain the sign of each factor that has not been explained yet."""
        field, text = self.field, self._text
        bases = [generator.base for generator in factored.powers if generator.exponent is None]
        bases = [
            base
            for base in bases
            if base not in self._explained_bases and field.base_to_node(base).symbols
        ]
        self._explained_bases.update(bases)
        positive_sums = [base for base in bases if self._has_positive_terms(base)]
        if positive_sums:
            text.append_text("Every term of ")
            text.append_list([self._make_reference(base) for base in positive_sums])
            text.append_text(" is positive. ")
        symbols = [base for base in bases if base.kind == SYMBOL and field.find_base_sign(base)]
        if symbols:
            inequalities = [
                text.make_math(field.base_to_node(base), SIGN_RELATIONS[base.sign or 0])
                for base in symbols
            ]
            text.append_text("In the range, ")
            text.append_list(inequalities)
            text.append_text(". ")
        for base in bases:
            if base not in positive_sums and base not in symbols:
                self._explain_base(base)

    def _orient_base(self, base: GeneratorBase) -> tuple[Node, int]:
        """Return `base` as it is printed, such as 1 − p for p − 1, and their ratio, 1 or −1."""
        field = self.field
        is_negative_polynomial = base.kind == POLYNOMIAL and field.find_base_sign(base) == -1
        if is_negative_polynomial or base in self._negated_bases:
            return graph.make_sum(-field.to_node(term) for term in field.list_summands(base)), -1
        return field.base_to_node(base), 1

    def _absorb_leading_minus(self, factored: RationalFunction) -> None:
        """Negate one sum of unknown sign, if `factored` would otherwise start with a minus."""
        odd_bases = [
            generator.base
            for generator, exponent in factored.powers.items()
            if generator.exponent is None and exponent.p % 2
        ]
        minus_count = sum(self._orient_base(base)[1] == -1 for base in odd_bases)
        if factored.coefficient < 0:
            minus_count += 1
        unsigned_bases = [base for base in odd_bases if not self.field.find_base_sign(base)]
        if minus_count % 2 == 0 or self._algebra is None:
            return
        for base in unsigned_bases:
            is_printed = base in self._explained_bases or base in self._negated_bases
            if not is_printed and self.field.list_summands(base):
                self._negated_bases.add(base)
                return

    def _is_too_long(self, base: GeneratorBase) -> bool:
        """Return whether a sum is too long to print, and its sign is evident without its terms."""
        if base.kind == POLYNOMIAL:
            return len(base.content) > _MAX_PRINTED_TERM_COUNT
        leaf_count = measure_expression(self.field.base_to_node(base)).leaf_count
        is_long = leaf_count > _MAX_PRINTED_LEAF_COUNT
        return is_long and self._algebra is not None and self._has_positive_terms(base)

    def _has_positive_terms(self, base: GeneratorBase) -> bool:
        signs = {self.field.find_sign(term, 0) for term in self.field.list_summands(base)}
        return signs == {1}

    def _make_reference(self, base: GeneratorBase) -> MathFragment:
        node, _ = self._orient_base(base)
        if not self._is_too_long(base):
            return self._text.make_math(node)
        term_count = len(self.field.list_summands(base))
        remark = rf"\text{{ (a sum of {term_count:,} terms, not printed)}}"
        return self._text.make_math(node, remark)

    def _explain_base(self, base: GeneratorBase) -> None:
        field, text = self.field, self._text
        node, orientation = self._orient_base(base)
        sign = field.find_base_sign(base)
        if sign:
            if base.kind != POLYNOMIAL:
                inequality = text.make_math(node, SIGN_RELATIONS[sign])
                text.append_text("Bounding each of its parts shows that ", inequality, ". ")
            elif not self._explain_by_coefficients(base, orientation):
                text.append_text("The range requires that ", text.make_math(node, "> 0"), ". ")
            return

        simplified = field.try_simplify_base(base)
        if simplified:
            simplified = field.mul(simplified, field.from_rational(fmpq(orientation)))
            product = self.build_product(simplified)
            text.append_text("Writing out the sums in ", node, " and cancelling gives")
            text.append_display(node, "=", product, ".")
            self.explain(simplified)
            return

        equivalent = find_sign_equivalent(field, base)
        if equivalent:
            equivalent = field.mul(equivalent, field.from_rational(fmpq(orientation)))
            product = self.build_product(equivalent)
            text.append_text("As the logarithm is increasing, ", node, " has the sign of")
            self._end_sentence_with(product)
            self.explain(equivalent)
        elif not self._explain_by_constraint(node):
            self.undecided_factors.append(field.base_to_node(base))

    def _end_sentence_with(self, node: Node) -> None:
        leaf_count = measure_expression(self._text.apply_abbreviations(node)).leaf_count
        if leaf_count > _MAX_INLINE_LEAF_COUNT:
            self._text.append_display(node, ".")
        else:
            self._text.append_text(" ", node, ". ")

    def _explain_by_constraint(self, node: Node) -> bool:
        """Derive the sign of `node` from a constraint of the domain. Return whether that works."""
        field, text = self.field, self._text
        if self._algebra is None:
            return False
        combination = self._algebra.find_constraint_combination(node)
        if not combination:
            return False
        sign, ratio, constraint = combination
        text.append_text("Also ", text.make_math(node, SIGN_RELATIONS[sign]))
        if node is constraint:
            text.append_text(", as given. ")
            return True
        text.append_text(", since it is ", ratio, " times ", constraint, ", whose sign is given")
        remainder = field.to_node(field(node - ratio * constraint))
        if remainder is not graph.ZERO:
            text.append_text(", plus ", remainder)
        text.append_text(". ")
        return True

    def _explain_by_coefficients(self, base: GeneratorBase, orientation: int) -> bool:
        """Explain the coefficient test for a polynomial. Return whether it gives the sign."""
        field, text = self.field, self._text
        ranges = field.compute_generator_ranges(base)
        intervals = list(ranges.values())
        images = find_sign_definite_images(
            orientation * base.content, intervals, max(base.subdivisions_tried, 0)
        )
        if not images:
            return False
        variables = [
            field.to_node(make_generator_power(generator, fmpq(1, generator.root_degree)))
            for generator in ranges
        ]
        text.append_text("Since ")
        text.append_list(list(map(text.make_range, variables, intervals)))
        if base.content.total_degree() == 1:
            node, _ = self._orient_base(base)
            text.append_text(", we have ", text.make_math(node, "> 0"), ". ")
        elif all(is_short_endpoint(endpoint) for interval in intervals for endpoint in interval):
            new_variables = self._explain_orthant_map(variables, intervals)
            reference = self._make_reference(base)
            text.append_text(". With its denominators cleared, ", reference, " becomes")
            self._explain_images(images, new_variables)
        else:
            text.append_text(", we can map these ranges onto the positive numbers. ")
            text.append_text("Then every coefficient of ", self._make_reference(base))
            if len(images) > 1:
                text.append_text(f" is positive, on each of {len(images):,} parts. ")
            else:
                text.append_text(" is positive. ")
        return True

    def _explain_orthant_map(self, variables: list[Node], intervals: list[Interval]) -> list[Node]:
        """Express each of `variables` in a new, positive variable, and return the new ones."""
        text = self._text
        if len(variables) == 1:
            new_variables = [text.create_variable(None)]
        else:
            new_variables = [text.create_variable(index + 1) for index in range(len(variables))]
        equations = [
            text.make_math(variable, "=", _map_from_orthant(new_variable, interval))
            for variable, new_variable, interval in zip(variables, new_variables, intervals)
        ]
        text.append_text(", put ")
        text.append_list(equations)
        text.append_text(", with ")
        text.append_list([text.make_math(variable, "> 0") for variable in new_variables])
        if (-inf, inf) in intervals:
            text.append_text(" (or 0, or the opposite, for a variable that has no bound)")
        return new_variables

    def _explain_images(
        self, images: Sequence[fmpz_mpoly | fmpq_mpoly], variables: list[Node]
    ) -> None:
        """End the sentence with the transformed polynomials, one for each part of the range."""
        text = self._text
        if len(images) > 1:
            text.append_text(
                " a polynomial whose coefficients are all positive on each of "
                f"{len(images):,} parts, which come from cutting a variable's range at 1 and "
                "mapping each side onto the positive numbers again. "
            )
            return
        [image] = images
        if len(image) > _MAX_PRINTED_TERM_COUNT:
            text.append_text(f" a polynomial whose {len(image):,} coefficients are all positive. ")
        else:
            text.append_display(_convert_polynomial(image, variables), ",")
            text.append_text("in which every term is positive. ")


def _convert_polynomial(polynomial: fmpz_mpoly | fmpq_mpoly, variables: list[Node]) -> Node:
    terms = []
    for degrees, coefficient in polynomial.terms():
        factors = [graph.make_constant(fmpq(coefficient))]
        for variable, degree in zip(variables, degrees):
            factors.append(graph.make_power(variable, graph.make_constant(int(degree))))
        terms.append(graph.make_product(factors))
    return graph.make_sum(terms)


def _map_from_orthant(variable: Node, interval: Interval) -> Node:
    """Return the coefficient test's map from a positive `variable` onto `interval`."""
    low, high = (
        None if isinstance(endpoint, float) else graph.make_constant(to_fmpq(endpoint))
        for endpoint in interval
    )
    if low is None:
        return variable if high is None else high - variable
    if high is None:
        return low + variable
    return low + (high - low) / (ONE + variable)
