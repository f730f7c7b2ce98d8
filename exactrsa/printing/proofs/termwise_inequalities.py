"""Prints a termwise comparison as a chain of numbered inequalities."""

from exactrsa.algebra.log_derivatives import DERIVATIVE_SYMBOL_PREFIX
from exactrsa.algebra.polynomial_ring import RationalFunction
from exactrsa.algebra.power_products import PowerProductField
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.printing.proofs.factor_signs import FactorSignExplainer, define_atoms
from exactrsa.printing.proofs.proof_text import MathFragment, ProofText, join_with_and
from exactrsa.solver.signs.termwise import TermwiseStep
from exactrsa.solver.signs.termwise_rules import TermwiseRule

_MAX_PRINTED_STEP_COUNT = 40  # a longer chain is summarised in one sentence
_MAX_UNNAMED_LEAF_COUNT = 5  # a longer sum is abbreviated


def _is_trivial(step: TermwiseStep) -> bool:
    """Return whether `step` is evident from its terms, and so is not printed."""
    if step.rule is TermwiseRule.FACTORS:
        return not step.premises
    return step.rule in (TermwiseRule.IDENTITY, TermwiseRule.TERMS)


def _list_printed_steps(proof: TermwiseStep) -> list[TermwiseStep]:
    """Return the non-trivial steps of `proof`, each once and before its premises."""
    postorder: dict[int, TermwiseStep] = {}  # by id, because steps are not hashable

    def visit_step(step: TermwiseStep) -> None:
        if id(step) not in postorder and not _is_trivial(step):
            for premise in reversed(step.premises):
                visit_step(premise)
            postorder[id(step)] = step

    visit_step(proof)
    return list(reversed(postorder.values()))


def _get_derivative_name(atom: Node) -> str:
    """Return the name of the symbol for the logarithmic derivative of `atom`."""
    return f"{DERIVATIVE_SYMBOL_PREFIX}{atom.serial}"


class TermwiseExplainer:
    """Appends explanations to `text`. Any derivatives are with respect to `parameter`."""

    def __init__(self, text: ProofText, field: PowerProductField, parameter: Node | None) -> None:
        self._text = text
        self._field = field
        self._parameter = parameter
        self._factor_explainer = FactorSignExplainer(text, field, None, _MAX_UNNAMED_LEAF_COUNT)

    def explain(
        self, value: Node, subject: tuple[object, ...], sign: int, proof: TermwiseStep
    ) -> None:
        """Explain `proof`, which shows that `sign` times `subject` is positive or non-negative.

        `subject` is the printed form of `value`, or of its derivative if there is a parameter.
        """
        text = self._text
        steps = _list_printed_steps(proof)
        only_drops_factors = proof.rule is TermwiseRule.FACTORS and len(proof.premises) == 1
        if self._parameter is None and only_drops_factors:
            steps = steps[1:]
        product = self._factor_explainer.build_product(self._field(value))
        follows_definitions = any(
            node in text.abbreviated_nodes for node in graph.walk_nodes(product)
        )
        text.append_text("Then" if follows_definitions else "We have")
        operator = (r"\frac{\partial}{\partial", self._parameter, "}") if self._parameter else ()
        text.append_display(*subject, "=", *operator, product, ".")
        if not steps:
            text.append_text("Every term of it has the same sign. ")
            return
        text.append_text("With positive factors dropped, the claim follows from ")
        if len(steps) > _MAX_PRINTED_STEP_COUNT:
            text.append_text(
                f"a chain of {len(steps):,} inequalities, too many to print. Each follows "
                "from later ones by writing out a sum, by comparing terms in pairs, by "
                "taking logarithms, by bounding an average by its terms, or, in one "
                "parameter, by root isolation with proved bounds. "
            )
        else:
            self._explain_chain(steps)

    def _explain_chain(self, steps: list[TermwiseStep]) -> None:
        text = self._text
        has_several = len(steps) > 1
        text.append_text(
            "the first of these inequalities. " if has_several else "this inequality. "
        )
        inequalities = [self._split_terms_by_sign(step) for step in steps]
        self._define_derivatives([*sides for sides in inequalities])
        numbers = {id(step): number for number, step in enumerate(steps, 1)}
        for step, (left, right) in zip(steps, inequalities):
            relation = ">" if step.is_strict else r"\ge"
            text.append_display(rf"\text{{({numbers[id(step)]})}}\quad", left, relation, right, ".")
            cited = [numbers[id(premise)] for premise in step.premises if id(premise) in numbers]
            self._explain_rule(step, list(dict.fromkeys(cited)))

    def _split_terms_by_sign(self, step: TermwiseStep) -> tuple[Node, Node]:
        """Return the sum of the positive terms of `step`, and the negated sum of the others."""
        left_terms, right_terms = [], []
        for term in step.terms:
            negative_factor_count = sum(
                self._field.find_base_sign(generator.base) == -1
                for generator, exponent in term.powers.items()
                if exponent.p % 2 and not generator.exponent
            )
            if (term.coefficient > 0) == (negative_factor_count % 2 == 0):
                left_terms.append(self._factor_explainer.build_product(term))
            else:
                negated = RationalFunction(-term.coefficient, term.powers)
                right_terms.append(self._factor_explainer.build_product(negated))
        return graph.make_sum(left_terms), graph.make_sum(right_terms)

    def _define_derivatives(self, nodes: list[Node]) -> None:
        """Introduce a notation for the logarithmic derivatives that occur in `nodes`."""
        text = self._text
        used_names = {*node.symbols for node in nodes}
        atoms = [
            base.node
            for base in self._field.atom_terms
            if base.node and _get_derivative_name(base.node) in used_names
        ]
        if not atoms:
            return
        define_atoms(text, self._field, atoms, max_unnamed_leaf_count=0)
        for atom in atoms:
            latex = rf"\dot{{\ell}}({text.get_abbreviation_latex(atom)})"
            text.abbreviate(graph.make_symbol(_get_derivative_name(atom)), latex)
        definition = r"\dot{\ell}(x) = \partial \log x / \partial", self._parameter
        text.append_text("In them, ", MathFragment(definition), ". ")

    def _explain_rule(self, step: TermwiseStep, premise_numbers: list[int]) -> None:
        """State how `step` follows from its premises, of which `premise_numbers` are printed."""
        append_text = self._text.append_text
        operand = step.operand or graph.ONE
        citations = "".join(join_with_and([f"({number})" for number in premise_numbers]))
        if not premise_numbers:
            premises = "only positive terms"
        elif len(premise_numbers) < len(step.premises):
            premises = f"{citations} and sums of positive terms"
        else:
            premises = citations
        match step.rule:
            case TermwiseRule.INTERVALS:
                append_text("This follows from the range of each of its parts. ")
            case TermwiseRule.SIGN_CHART:
                append_text(
                    "This has one parameter. Root isolation with proved bounds, carried out by "
                    "computer, shows that the two sides never meet in its range. "
                )
            case TermwiseRule.FACTORS:
                append_text(
                    f"The difference is a product, whose other factors {citations} give signs to. "
                )
            case TermwiseRule.LOGARITHM:
                append_text(f"Taking logarithms leaves {premises}. ")
            case TermwiseRule.EXPONENTIAL:
                append_text(f"Taking exponentials leaves {premises}. ")
            case TermwiseRule.DEFINITION:
                append_text("Writing out ", operand, f" and cancelling leaves {premises}. ")
            case TermwiseRule.DERIVATIVE:
                append_text("Writing out the slope of ", operand, f" leaves {premises}. ")
            case TermwiseRule.PARTS:
                append_text(f"This is a sum of positive multiples of {premises}. ")
            case TermwiseRule.COEFFICIENTS:
                append_text("Take this as a polynomial in the factors ", operand)
                append_text(
                    ", with all else fixed. With that range mapped onto the positive numbers, "
                    f"its coefficients give {premises}. "
                )
            case TermwiseRule.AVERAGE:
                append_text("The slope of the logarithm of ", operand, " is an average of those ")
                append_text(f"of its terms. Putting each of them in its place gives {premises}. ")
