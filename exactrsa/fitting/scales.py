"""The magnitude of each parameter, by dimensional analysis of the likelihood's tape.

The terms of a sum have like magnitudes, and the argument of `exp` has magnitude 1. Each such
condition is a linear equation in the logarithms of the parameters' magnitudes, so a change of
unit changes the solution by exactly that factor.
"""

from typing import NamedTuple

import numpy

from exactrsa.fitting.arrays.operations import Array
from exactrsa.fitting.arrays.tape import Tape, TapeOperation

_RANK_TOLERANCE = 1e-6  # a smaller exponent of a parameter is the rounding error of 0
_OUTLIER_RESIDUAL = 5.0  # natural-log units: a term 150 times off does not set the scale
_REWEIGHTING_COUNT = 8  # iterations, enough to bring a least-squares solution near the median
_MAX_LOG_SCALE = 400.0  # so that a search around the scale stays within the range of floats
_MAX_ROOT_COUNT = 16  # per parameter, which keeps a scan of the roots as cheap as one of the grid


class Scales(NamedTuple):
    """For each parameter: its magnitude, and the values at which a term like θ − price is 0."""

    magnitudes: list[float]
    roots: list[list[float]]


def estimate_scales(tape: Tape, defaults: list[float]) -> Scales:
    """Return the scales. `defaults` are the magnitudes where the tape determines none.

    The earliest equations take precedence, since later ones compound the errors of the analysis.
    """
    analysis = _DimensionalAnalysis(tape, defaults)
    for operation in tape.varying_operations:
        if not analysis.null_space.size:
            break
        analysis.apply_operation(operation)
    log_scales = analysis.log_scales.clip(-_MAX_LOG_SCALE, _MAX_LOG_SCALE)
    return Scales(numpy.exp(log_scales).tolist(), list(map(_subsample_roots, analysis.roots)))


def _subsample_roots(roots: set[float]) -> list[float]:
    stride = 1 + len(roots) // _MAX_ROOT_COUNT
    return sorted(roots)[stride // 2 :: stride]


class _DimensionalAnalysis:
    """Holds three affine forms for each row of a tape, as (constant, *coefficients).

    - `_magnitudes`: log |row|, in the logarithms of the parameters' magnitudes.
    - `_logarithms`: the row itself in those same variables, if it is a logarithm, and else 0.
    - `_linear`: the row itself in the parameters, if it is linear in them, and else NaN.
    """

    def __init__(self, tape: Tape, defaults: list[float]) -> None:
        size = len(defaults)
        self.log_scales, self.null_space = numpy.log(defaults), numpy.eye(size)
        self.roots: list[set[float]] = [set() for _ in defaults]
        constants = slice(size, tape.first_varying_row)
        values = tape.constant_floats[constants, 0]
        shape = (tape.row_count, 1 + size)
        self._magnitudes, self._logarithms, self._linear = numpy.zeros((3, *shape))
        self._magnitudes[:size, 1:] = self._linear[:size, 1:] = numpy.eye(size)
        self._magnitudes[constants, 0] = numpy.log(abs(values))
        self._logarithms[constants, 0] = self._linear[constants, 0] = values
        self._linear[constants.stop :] = numpy.nan
        self._is_constant, self._is_logarithm = numpy.zeros((2, tape.row_count), bool)
        self._is_constant[constants] = True

    def apply_operation(self, operation: TapeOperation) -> None:
        """Compute the forms of an operation's rows, and solve the equations that it implies."""
        name, arguments, rows = operation
        magnitudes = self._magnitudes[arguments]
        match name:
            case "sum":
                self._apply_sum(operation)
            case "product":
                self._apply_product(operation)
            case "inverse":
                self._magnitudes[rows] = -magnitudes[0]
            case "abs":
                self._magnitudes[rows] = magnitudes[0]
            case "log":
                self._logarithms[rows], self._is_logarithm[rows] = magnitudes[0], True
            case "exp":
                self._solve_equations(magnitudes)
                self._magnitudes[rows] = self._logarithms[arguments[0]]
            case "logsumexp":
                self._solve_equations(magnitudes)
                self._logarithms[rows] = self._balance_terms(self._logarithms[arguments])
                self._is_logarithm[rows] = True
            case _:
                self._solve_equations(magnitudes)

    def _apply_sum(self, operation: TapeOperation) -> None:
        _, arguments, rows = operation
        self._magnitudes[rows] = self._balance_terms(self._magnitudes[arguments])
        self._is_logarithm[rows] = is_logarithm = self._is_logarithm[arguments].any(0)
        self._logarithms[rows] = self._logarithms[arguments].sum(0) * is_logarithm[:, None]
        self._linear[rows] = linear = self._linear[arguments].sum(0)
        has_root = numpy.isfinite(linear[:, 0]) & (numpy.count_nonzero(linear[:, 1:], 1) == 1)
        if not has_root.any():
            return
        for index, roots in enumerate(self.roots, 1):
            forms = linear[has_root & (linear[:, index] != 0)]
            roots.update((-forms[:, 0] / forms[:, index]).tolist())

    def _apply_product(self, operation: TapeOperation) -> None:
        _, (left, right), rows = operation
        self._magnitudes[rows] = self._magnitudes[left] + self._magnitudes[right]
        factor = numpy.where(self._is_constant[left], left, right)
        other = numpy.where(self._is_constant[left], right, left)
        is_scaling = self._is_constant[factor]
        multipliers = numpy.where(is_scaling, self._linear[factor, 0], 0)[:, None]
        self._logarithms[rows] = multipliers * self._logarithms[other]
        self._is_logarithm[rows] = is_scaling & self._is_logarithm[other]
        self._linear[rows][is_scaling] = (multipliers * self._linear[other])[is_scaling]
        self._solve_equations(self._logarithms[operation.arguments[:, ~is_scaling]])

    def _balance_terms(self, terms: Array) -> Array:
        """Equate each term of a sum with its reference term, and return that term.

        The reference is the largest term that is free of parameters, or else the largest.
        """
        sizes = terms[..., 0] + terms[..., 1:] @ self.log_scales
        is_usable = numpy.isfinite(sizes)
        is_fixed = is_usable & ~terms[..., 1:].any(-1)
        is_candidate = numpy.where(is_fixed.any(0), is_fixed, is_usable)
        indices = numpy.where(is_candidate, sizes, -numpy.inf).argmax(0)
        references = terms[indices, numpy.arange(len(indices))]
        self._solve_equations(terms - references)
        return references

    def _solve_equations(self, forms: Array) -> None:
        """Bring the forms near 0, along the directions that no earlier equation has determined."""
        if not self.null_space.size or not forms[..., 1:].any():
            return
        forms = forms.reshape(-1, forms.shape[-1])
        matrix = forms[:, 1:] @ self.null_space
        targets = -forms[:, 0] - forms[:, 1:] @ self.log_scales
        is_informative = numpy.isfinite(targets) & (abs(matrix) > _RANK_TOLERANCE).any(1)
        if not is_informative.any():
            return
        matrix, targets = matrix[is_informative], targets[is_informative]
        eigenvalues, axes = numpy.linalg.eigh(matrix.T @ matrix)
        is_determined = eigenvalues > _RANK_TOLERANCE**2 * eigenvalues[-1]
        basis = axes[:, is_determined]
        self.log_scales += self.null_space @ basis @ _solve_robustly(matrix @ basis, targets)
        self.null_space = self.null_space @ axes[:, ~is_determined]


def _solve_robustly(matrix: Array, targets: Array) -> Array:
    """Return the least-squares solution, with less weight on outliers (Huber's loss)."""
    weights = numpy.ones_like(targets)
    for _ in range(_REWEIGHTING_COUNT):
        weighted = matrix.T * weights
        solution = numpy.linalg.solve(weighted @ matrix, weighted @ targets)
        residuals = abs(matrix @ solution - targets)
        if residuals.max() < _OUTLIER_RESIDUAL:
            break
        weights = 1 / numpy.maximum(residuals, 1)
    return solution
