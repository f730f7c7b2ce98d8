"""Guards, which list where a tensor is finite, since a logarithm is −∞ almost everywhere."""

from collections.abc import Callable, Iterable, Mapping
from itertools import compress, count
from math import prod
from operator import eq
from typing import NamedTuple

from exactrsa.core.budget import charge_work
from exactrsa.core.labels import Label, format_assignment
from exactrsa.factors.contraction import choose_elimination, plan_contraction
from exactrsa.factors.sparsity import (
    EMPTY_PATTERN,
    SparsityPattern,
    Variables,
    collect_axes,
    compute_union,
    join_patterns,
)

_GUARD_COST = 5
_IMPLICATION_COST = 50
_MAX_DISTINCT_GUARDS = 8  # more are merged, or each product of infinities would square the count


class GuardFailure(NamedTuple):
    """The message for a guard that fails.

    `{coordinate}` in `template` stands for the first coordinate in `pattern`, or for the first one
    outside it if `is_complement`.
    """

    template: str
    pattern: SparsityPattern
    is_complement: bool

    def __str__(self) -> str:
        examples = self.pattern.compute_complement() if self.is_complement else self.pattern
        labels = format_assignment({name: examples.columns[name][0] for name in examples.axes})
        return self.template.replace("{coordinate}", f" for {labels}" if labels else "")


class Guard(NamedTuple):
    """An implication, which holds at a coordinate in `conclusion` or outside one of `premises`.

    A product adds premises, since an exact 0 times anything is 0.
    """

    premises: tuple[SparsityPattern, ...]
    conclusion: SparsityPattern
    failure: GuardFailure

    @staticmethod
    def from_required(pattern: SparsityPattern, template: str) -> Guard:
        """Return the guard that fails outside `pattern`."""
        return Guard((), pattern, GuardFailure(template, pattern, is_complement=True))

    @staticmethod
    def from_forbidden(pattern: SparsityPattern, template: str) -> Guard:
        """Return the guard that fails inside `pattern`."""
        failure = GuardFailure(template, pattern, is_complement=False)
        return Guard((pattern,), EMPTY_PATTERN, failure)

    def holds_at(self, coordinate: Mapping[str, Label]) -> bool:
        if self.conclusion.find_matching_indices(coordinate):
            return True
        return not all(premise.find_matching_indices(coordinate) for premise in self.premises)

    def map_patterns(self, transform: Callable[[SparsityPattern], SparsityPattern]) -> Guard:
        return Guard(tuple(map(transform, self.premises)), transform(self.conclusion), self.failure)


type Guards = tuple[Guard, ...]


def prune_guards(guards: Iterable[Guard]) -> Guards:
    """Drop duplicates, and the guards that trivially hold everywhere."""
    distinct = {
        (frozenset(guard.premises), guard.conclusion): guard
        for guard in guards
        if not guard.conclusion.is_full and all(premise.size for premise in guard.premises)
    }
    return tuple(distinct.values())


def drop_tautologies(guards: Guards) -> Guards:
    """Return the guards that fail at some coordinate."""

    def can_fail(guard: Guard) -> bool:
        if not guard.premises:
            return True
        return bool(quantify_guards((guard,), collect_axes([*guard.premises, guard.conclusion])))

    return tuple(filter(can_fail, guards))


def add_premises(guards: Guards, cases: Iterable[Iterable[SparsityPattern]]) -> list[Guard]:
    """Return guards that apply only in `cases`, each of which is a conjunction of patterns."""
    cases = [[pattern for pattern in case if not pattern.is_full] for case in cases]
    charge_work(_GUARD_COST * len(guards) * len(cases))
    return [
        Guard(tuple(dict.fromkeys((*premises, *case))), conclusion, failure)
        for premises, conclusion, failure in guards
        for case in cases
    ]


def quantify_guards(guards: Guards, names: Iterable[str]) -> Guards:
    """Return guards that hold where `guards` do for all labels of the variables `names`."""
    return prune_guards([_quantify_guard(guard, list(names)) for guard in guards])


def _quantify_guard(guard: Guard, names: list[str]) -> Guard:
    premises, conclusion, failure = guard
    charge_work(_GUARD_COST * (len(names) + len(premises)))
    while names and not conclusion.is_full:
        name, quantified = choose_elimination([*premises, conclusion], names)
        names = [other for other in names if other not in quantified]
        bucket = join_patterns([premise for premise in premises if name in premise.variables])
        premises = tuple(premise for premise in premises if name not in premise.variables)
        if name in conclusion.variables:
            conclusion = conclusion.call_cached(_solve_implication, bucket, conclusion, quantified)
        else:
            premises += (bucket.project_onto(bucket.variables - quantified),)
    return Guard(premises, conclusion, failure)


def eliminate_premises(guards: Guards) -> Guards:
    """Return equivalent guards without premises, so each conclusion lists where it holds."""
    explicit = prune_guards(map(_fold_premises, guards))
    if len(explicit) <= _MAX_DISTINCT_GUARDS:
        return explicit
    merged: dict[Variables, Guard] = {}
    for guard in explicit:
        variables = guard.conclusion.variables
        first = merged.get(variables, guard)
        merged[variables] = first._replace(conclusion=first.conclusion.filter_by(guard.conclusion))
    return tuple(merged.values())


def _fold_premises(guard: Guard) -> Guard:
    if not guard.premises:
        return guard
    conclusion = _solve_implication(join_patterns(guard.premises), guard.conclusion, frozenset())
    return Guard((), conclusion, guard.failure)


def are_guards_equivalent(left: Guards, right: Guards) -> bool:
    """Return whether both hold at the same coordinates. Different variables count as unequal."""
    left_region, right_region = (
        join_patterns([guard.conclusion for guard in eliminate_premises(guards)])
        for guards in (left, right)
    )
    return left_region.has_same_coordinates(right_region)


def _solve_implication(
    premise: SparsityPattern, conclusion: SparsityPattern, quantified: Variables
) -> SparsityPattern:
    """Return where `premise` implies `conclusion` for all labels of the `quantified` variables.

    That is where as many coordinates satisfy both as satisfy the premise.
    """
    charge_work(_IMPLICATION_COST)
    free_variables = (premise.variables | conclusion.variables) - quantified
    both = plan_contraction([conclusion, premise], free_variables)
    premise_only = plan_contraction([premise], premise.variables - quantified)
    multiplicity = prod(len(conclusion.axes[name]) for name in quantified - premise.variables)
    expected_counts = (
        premise_only.term_counts[index] * multiplicity
        for index in both.pattern.find_indices_in(premise_only.pattern)
    )
    indices = list(compress(count(), map(eq, both.term_counts, expected_counts)))
    satisfied = both.pattern
    if len(indices) < satisfied.size:
        satisfied = satisfied.take_entries(indices)
    if premise_only.pattern.is_full:
        return satisfied
    vacuous = premise_only.pattern.compute_complement().broadcast_to(satisfied.axes)
    return compute_union([satisfied, vacuous])
