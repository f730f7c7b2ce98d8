"""Guesses from sample values which positive terms of a sum dominate which negative ones."""

from collections.abc import Container, Sequence
from math import exp, isfinite
from operator import sub
from typing import NamedTuple

from flint import arb, fmpq

from exactrsa.algebra.polynomial_ring import RationalFunction
from exactrsa.core.budget import charge_work

type TermPair = tuple[int, int]  # the indices of a positive term and a negative one
type TermMatching = dict[TermPair, tuple[fmpq, fmpq]]  # the fraction of each term in each pair

_RELATIVE_TOLERANCE = 1e-9  # for the rounding of a float ratio
_SIMPLE_INTEGERS = (1, 2, 3, 4, 8, 16)
_SIMPLE_RATIOS = sorted({fmpq(p, q) for p in _SIMPLE_INTEGERS for q in _SIMPLE_INTEGERS})
_MAX_LOG_RATIO = 20  # keeps `exp` from overflowing
_MAX_COEFFICIENT_BITS = 64
_MAX_COEFFICIENT_SLACK = 1.5  # how far below the observed ratio that of the coefficients may be
_VALUE_COST, _PAIR_COST = 2, 4


class _Candidate(NamedTuple):
    """A positive term that is at least `ratio` times a negative one. Similar terms sort first."""

    unshared_base_count: int
    log_ratio_spread: float
    positive_index: int
    ratio: fmpq


def match_terms(
    terms: Sequence[RationalFunction],
    values: Sequence[Sequence[arb]],
    excluded: Container[TermPair],
) -> TermMatching | None:
    """Split the terms into pairs that are nonnegative at every sample.

    `values` has a row for each term. The fractions of a term over all its pairs sum to 1.
    """
    charge_work(_VALUE_COST * sum(map(len, values)))
    logs = [[float(abs(value).log()) for value in row] for row in values]
    positives = [index for index, row in enumerate(values) if all(value > 0 for value in row)]
    negatives = [index for index, row in enumerate(values) if all(value < 0 for value in row)]
    are_finite = all(row and isfinite(sum(row)) for row in logs)
    if len(positives) + len(negatives) < len(terms) or not are_finite:
        return None
    candidates: dict[int, list[_Candidate]] = {}
    for negative in negatives:
        charge_work(_PAIR_COST * len(positives))
        candidates[negative] = []
        for positive in positives:
            log_ratios = list(map(sub, logs[positive], logs[negative]))
            coefficient_ratio = abs(terms[positive].coefficient / terms[negative].coefficient)
            ratio = _round_ratio_down(min(log_ratios), coefficient_ratio)
            if ratio is not None and (positive, negative) not in excluded:
                base_count = _count_unshared_bases(terms[positive], terms[negative])
                spread = max(log_ratios) - min(log_ratios)
                candidates[negative].append(_Candidate(base_count, spread, positive, ratio))
        if not candidates[negative]:
            return None
    return _allocate_greedily(positives, candidates)


def _allocate_greedily(
    positives: list[int], candidates: dict[int, list[_Candidate]]
) -> TermMatching | None:
    """Cover the negative terms in order of increasing choice."""
    unused = dict.fromkeys(positives, fmpq(1))
    matching: TermMatching = {}
    for negative in sorted(candidates, key=lambda index: len(candidates[index])):
        uncovered = fmpq(1)
        for _, _, positive, ratio in sorted(candidates[negative]):
            used = min(unused[positive], uncovered / ratio)
            if used:
                matching[positive, negative] = used, used * ratio
                unused[positive] -= used
                uncovered -= used * ratio
        if uncovered:
            return None
    # Each positive term's unused fraction is shared among its pairs.
    return {
        (positive, negative): (used / (1 - unused[positive]), covered)
        for (positive, negative), (used, covered) in matching.items()
    }


def _count_unshared_bases(first: RationalFunction, second: RationalFunction) -> int:
    """Return the number of bases that do not cancel in the ratio of two terms."""
    generators = {*first.powers, *second.powers}
    return len({g.base for g in generators if first.powers.get(g) != second.powers.get(g)})


def _round_ratio_down(log_ratio: float, coefficient_ratio: fmpq) -> fmpq | None:
    """Return `coefficient_ratio` if it is just below exp(log_ratio), or else a simple ratio."""
    bound = exp(min(log_ratio, _MAX_LOG_RATIO)) * (1 + _RELATIVE_TOLERANCE)
    is_short = coefficient_ratio.height_bits() < _MAX_COEFFICIENT_BITS
    if is_short and bound / _MAX_COEFFICIENT_SLACK < float(coefficient_ratio) <= bound:
        return coefficient_ratio
    return max((ratio for ratio in _SIMPLE_RATIOS if float(ratio) <= bound), default=None)
