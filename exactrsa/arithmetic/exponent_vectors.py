"""An interpreter whose values are monomials, in which each distinct sum is a new variable.

Proportional sums share a variable, so this shows which ratios an iteration step preserves, without
expanding any product. Equal monomials are equal numbers; different monomials may be equal too.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx, fmpz

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.rationals import pow_rational
from exactrsa.core.budget import charge_work

type ExponentVector = dict[int, fmpq]  # a monomial: the nonzero exponent of each variable
type _ScaledMonomial = tuple[ExponentVector, fmpq]  # with its coefficient

_ZERO, _ONE = fmpq(), fmpq(1)
# Factoring is attempted only within these sizes, at which it is fast.
_MAX_FACTORED_BITS = 64
_MAX_FACTORED_TERMS = 36
_MAX_FACTORED_DEGREE = 4
_TERM_COST = 5  # for each term of a sum
_FACTORING_COST = 40  # for each term of a sum that is factored


def make_vector_key(monomial: ExponentVector) -> str:
    return str(sorted(monomial.items()))  # much faster than hashing the rationals


class ExponentSubspace(NamedTuple):
    """Linear relations among exponent vectors.

    The vectors at the indices `pivots` are a basis. `rows[i]` has the coordinates of vector i in
    that basis, so monomial i is the product of those powers of the pivot monomials.
    """

    pivots: list[int]
    rows: list[ExponentVector]

    @staticmethod
    def from_spanning_vectors(vectors: Sequence[ExponentVector]) -> ExponentSubspace:
        keys = list(map(make_vector_key, vectors))
        first_index_by_key: dict[str, int] = {}
        for index, key in enumerate(keys):
            first_index_by_key.setdefault(key, index)
        distinct_indices = list(first_index_by_key.values())
        variables = {*vector for vector in vectors}
        row_by_variable = {variable: row for row, variable in enumerate(variables)}
        row_count, column_count = len(variables), len(distinct_indices)
        charge_work(row_count * column_count * (0.3 + column_count / 200))

        matrix = fmpq_mat(row_count, column_count)
        for column, index in enumerate(distinct_indices):
            for variable, exponent in vectors[index].items():
                matrix[row_by_variable[variable], column] = exponent
        reduced, rank = matrix.rref()
        echelon_rows: list[list[fmpq]] = reduced.tolist()[:rank]
        coordinates_by_key = {
            key: {axis: row[column] for axis, row in enumerate(echelon_rows) if row[column]}
            for column, key in enumerate(first_index_by_key)
        }
        pivots = [
            next(index for index, entry in zip(distinct_indices, row) if entry)
            for row in echelon_rows
        ]
        return ExponentSubspace(pivots, [coordinates_by_key[key] for key in keys])


class ExponentVectorInterpreter(Interpreter[ExponentVector]):
    operation_cost = power_cost = 2

    def __init__(self) -> None:
        self._variable_by_key: dict[Hashable, int] = {}
        self._prime_by_variable: dict[int, fmpq] = {}  # −1 counts as a prime
        self._normalized_sums: dict[str, ExponentVector] = {}
        self._signed_variables: set[int] = set()  # those that may not be positive

    def make_variable(self, key: Hashable, is_positive: bool = True) -> ExponentVector:
        """Return the monomial of one variable, which is the same for equal keys."""
        variable = self._variable_by_key.setdefault(key, len(self._variable_by_key))
        if not is_positive:
            self._signed_variables.add(variable)
        return {variable: _ONE}

    def evaluate_symbol(self, name: str) -> ExponentVector:
        return self.make_variable(("symbol", name), is_positive=False)

    def from_rational(self, value: fmpq) -> ExponentVector:
        if not value or value.height_bits() > _MAX_FACTORED_BITS:
            return self.make_variable(("number", str(value)), value > 0)
        prime_powers = [(fmpz(-1), 1)] if value < 0 else []
        prime_powers += value.p.factor()
        prime_powers += [(prime, -multiplicity) for prime, multiplicity in value.q.factor()]
        monomial = {}
        for prime, multiplicity in prime_powers:
            (variable,) = self.make_variable(("prime", int(prime)), prime > 0)
            self._prime_by_variable[variable] = fmpq(prime)
            monomial[variable] = fmpq(multiplicity)
        return monomial

    def _split_coefficient(self, monomial: ExponentVector) -> tuple[fmpq, ExponentVector]:
        """Return the product of a monomial's primes as a rational, and its other variables."""
        coefficient, rest = _ONE, dict(monomial)
        for variable in self._prime_by_variable.keys() & monomial.keys():
            coefficient *= pow_rational(self._prime_by_variable[variable], int(rest.pop(variable)))
        return coefficient, rest

    def mul(self, left: ExponentVector, right: ExponentVector) -> ExponentVector:
        product = left | right
        charge_work(len(product) / 20)
        for variable in left.keys() & right.keys():
            product[variable] += left[variable]
            if not product[variable]:
                del product[variable]
        return product

    def divide(self, dividend: ExponentVector, divisor: ExponentVector) -> ExponentVector:
        return self.mul(dividend, self.inverse(divisor))

    def pow_int(self, base: ExponentVector, exponent: int | fmpq) -> ExponentVector:
        if not exponent:
            return {}
        return {variable: degree * exponent for variable, degree in base.items()}

    def power(self, base: ExponentVector, exponent: ExponentVector) -> ExponentVector:
        if not self._signed_variables.isdisjoint(base):  # only the product is known to be positive
            base = self.make_variable(("base", make_vector_key(base)))
        coefficient, symbolic_part = self._split_coefficient(exponent)
        if not symbolic_part and coefficient.q == 1:
            return self.pow_int(base, coefficient)
        # A symbolic power of a variable is a new variable. So is a root of a prime, because a
        # prime's exponent must stay an integer for `_split_coefficient`.
        exponent_key = make_vector_key(symbolic_part)
        powers: list[ExponentVector] = [{}]
        for variable, degree in base.items():
            if symbolic_part or variable in self._prime_by_variable:
                factor = self.make_variable((variable, exponent_key))
            else:
                factor = {variable: _ONE}
            powers.append(self.pow_int(factor, degree))
        return self.pow_int(self.product(powers), coefficient)

    def sum(self, terms: Iterable[ExponentVector]) -> ExponentVector:
        """Return the leading term times a monomial that represents the sum divided by it."""
        coefficients: dict[str, fmpq] = defaultdict(fmpq)
        monomials: dict[str, ExponentVector] = {}
        is_positive = True
        for term in terms:
            charge_work(_TERM_COST + len(term))
            coefficient, monomial = self._split_coefficient(term)
            key = make_vector_key(monomial)
            coefficients[key] += coefficient
            monomials[key] = monomial
            is_positive = is_positive and self._signed_variables.isdisjoint(term)

        # Lexicographic order is invariant under multiplying every term by one monomial.
        variables = sorted({*monomial for monomial in monomials.values()})
        charge_work(len(monomials) * len(variables) / 5)
        leading_key = min(
            monomials,
            key=lambda key: [monomials[key].get(variable, _ZERO) for variable in variables],
        )
        has_cancelled = coefficients[leading_key] == 0
        scale = _ONE if has_cancelled else coefficients[leading_key]
        leading_term = self.mul(self.from_rational(scale), monomials[leading_key])
        if len(monomials) == 1 and not has_cancelled:
            return leading_term
        ratios = [
            (self.divide(monomial, monomials[leading_key]), coefficients[key] / scale)
            for key, monomial in monomials.items()
        ]
        return self.mul(leading_term, self._intern_sum(ratios, is_positive))

    def _intern_sum(self, terms: list[_ScaledMonomial], is_positive: bool) -> ExponentVector:
        """Return the monomial for a normalized sum: its factors, or else a new variable."""
        key = str(
            sorted((make_vector_key(monomial), coefficient) for monomial, coefficient in terms)
        )
        if key not in self._normalized_sums:
            factors = self._factor_sum(terms) if is_positive else []
            if factors:
                self._normalized_sums[key] = self.product(factors)
            else:
                self._normalized_sums[key] = self.make_variable(key, is_positive)
        return self._normalized_sums[key]

    def _factor_sum(self, terms: list[_ScaledMonomial]) -> list[ExponentVector]:
        """Return the factors of a sum, or [] unless it splits into ones with positive coefficients.

        A sum over two independent choices is such a product.
        """
        if not 2 < len(terms) <= _MAX_FACTORED_TERMS:
            return []
        terms = sorted(terms, key=lambda term: sum(map(abs, term[0].values()), _ZERO))
        monomials = [monomial for monomial, _ in terms]
        pivots, rows = ExponentSubspace.from_spanning_vectors(monomials)
        if len(pivots) + 1 == len(terms):  # a linear polynomial is irreducible
            return []
        coordinates = [[row.get(axis, _ZERO) for axis in range(len(pivots))] for row in rows]
        entries = (*row for row in coordinates)
        if any(entry.q != 1 or abs(entry) > _MAX_FACTORED_DEGREE for entry in entries):
            return []

        # Write the sum as a polynomial in the pivot monomials, shifted to nonnegative degrees.
        charge_work(_FACTORING_COST * len(terms))
        min_degrees = [int(min(column)) for column in zip(*coordinates)]
        coefficient_by_degrees = {
            tuple(int(degree) - shift for degree, shift in zip(row, min_degrees)): coefficient
            for row, (_, coefficient) in zip(coordinates, terms)
        }
        context = fmpq_mpoly_ctx.get(("x", len(pivots)), "lex")
        content, factors = context.from_dict(coefficient_by_degrees).factor()
        if sum(multiplicity for _, multiplicity in factors) < 2:
            return []
        if any(min(factor.coeffs()) < 0 for factor, _ in factors):
            return []

        def make_term(degrees: Iterable[int], coefficient: fmpq) -> ExponentVector:
            powers = (
                self.pow_int(monomials[pivot], int(degree))
                for pivot, degree in zip(pivots, degrees)
            )
            return self.product([self.from_rational(coefficient), *powers])

        result = [make_term(min_degrees, content)]
        for factor, multiplicity in factors:
            total = self.sum(make_term(*term) for term in factor.terms())
            result.append(self.pow_int(total, multiplicity))
        return result

    def exp(self, argument: ExponentVector) -> ExponentVector:
        return self.power(self.make_variable("e"), argument)

    def log(self, argument: ExponentVector) -> ExponentVector:
        return self.call_function("log", argument)

    def call_function(self, function: str, argument: ExponentVector) -> ExponentVector:
        return self.make_variable((function, make_vector_key(argument)), is_positive=False)
