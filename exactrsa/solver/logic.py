"""Sign comparisons joined by "and" and "or".

A negation only complements the signs that each comparison allows. So a formula and its negation
have the same subjects, and neither holds where a subject is undefined.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from exactrsa.core.budget import charge_work

type SignSet = frozenset[int]
type Clause[S] = dict[S, SignSet]  # a disjunction: some subject has one of its signs

ANY_SIGN = frozenset({-1, 0, 1})
RELATIONS = frozendict(
    {
        "<": frozenset({-1}),
        "<=": frozenset({-1, 0}),
        "==": frozenset({0}),
        "!=": frozenset({-1, 1}),
        ">=": frozenset({0, 1}),
        ">": frozenset({1}),
    }
)
_LITERAL_COST = 5  # for merging one comparison into a clause


def get_relation(signs: SignSet) -> str:
    """Return the operator that compares a value with 0, such as ">=" for the signs 0 and 1."""
    return next(relation for relation, allowed in RELATIONS.items() if allowed == signs)


@dataclass(frozen=True)
class SignComparison[S]:
    """The statement that `subject`, a difference of two sides, has one of `signs`."""

    subject: S
    signs: SignSet

    @property
    def relation(self) -> str:
        return get_relation(self.signs)


@dataclass(frozen=True)
class Junction[S]:
    relation: str  # "&" or "|"
    parts: tuple[Formula[S], ...]


type Formula[S] = SignComparison[S] | Junction[S]


def join_formulas[S](relation: str, *formulas: Formula[S]) -> Formula[S]:
    """Return the junction of `formulas`, flattening those that have the same relation."""
    parts: list[Formula[S]] = []
    for formula in formulas:
        if isinstance(formula, Junction) and formula.relation == relation:
            parts += formula.parts
        else:
            parts.append(formula)
    return Junction(relation, tuple(parts))


def negate_formula[S](formula: Formula[S]) -> Formula[S]:
    if isinstance(formula, SignComparison):
        return SignComparison(formula.subject, ANY_SIGN - formula.signs)
    dual_relation = "|" if formula.relation == "&" else "&"
    return Junction(dual_relation, tuple(map(negate_formula, formula.parts)))


def map_comparisons[S, R](
    formula: Formula[S], rewrite: Callable[[SignComparison[S]], Formula[R]]
) -> Formula[R]:
    if isinstance(formula, SignComparison):
        return rewrite(formula)
    parts = tuple(map_comparisons(part, rewrite) for part in formula.parts)
    return Junction(formula.relation, parts)


def map_subjects[S, R](formula: Formula[S], rewrite: Callable[[S], R]) -> Formula[R]:
    return map_comparisons(formula, lambda old: SignComparison(rewrite(old.subject), old.signs))


def list_subjects[S](formula: Formula[S]) -> list[S]:
    if isinstance(formula, SignComparison):
        return [formula.subject]
    subjects = [*list_subjects(part) for part in formula.parts]
    return list(dict.fromkeys(subjects))


def evaluate_formula[S](formula: Formula[S], get_sign: Callable[[S], int]) -> bool:
    """Return the truth value. Nothing short-circuits, so an undefined subject always raises."""
    if isinstance(formula, SignComparison):
        return get_sign(formula.subject) in formula.signs
    truth_values = [evaluate_formula(part, get_sign) for part in formula.parts]
    return all(truth_values) if formula.relation == "&" else any(truth_values)


def iterate_clauses[S](formula: Formula[S]) -> Iterator[Clause[S]]:
    """Yield the clauses of the conjunctive normal form."""
    if isinstance(formula, SignComparison):
        yield {formula.subject: formula.signs}
    elif formula.relation == "&":
        for part in formula.parts:
            yield from iterate_clauses(part)
    else:
        for clauses in product(*(iterate_clauses(part) for part in formula.parts)):
            charge_work(_LITERAL_COST * len(clauses))
            merged: Clause[S] = {}
            for clause in clauses:
                for subject, signs in clause.items():
                    merged[subject] = signs | merged.get(subject, signs)
            yield merged
