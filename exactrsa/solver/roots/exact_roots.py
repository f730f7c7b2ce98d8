"""The roots of an irreducible factor in one parameter, by algebra."""

from contextlib import suppress
from functools import partial

import sympy
from flint import arb, ctx, fmpq, fmpz_poly

from exactrsa.algebra.coefficient_signs import list_used_variables
from exactrsa.algebra.polynomial_ring import (
    LOG,
    POLYNOMIAL,
    SYMBOL,
    GeneratorBase,
    RationalFunction,
    RingGenerator,
)
from exactrsa.algebra.quadratics import Quadratic
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.symbolic import substitute_symbols
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.errors import UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.roots.breakpoints import (
    Root,
    compare_breakpoints,
)
from exactrsa.solver.roots.polynomial_roots import isolate_real_roots
from exactrsa.solver.roots.symbolic_roots import find_symbolic_roots
from exactrsa.solver.signs.constants import require_constant_sign

_MAX_DEGREE = 1000
_MAX_CROOTOF_DEGREE = 24  # sympy is slow with higher degrees, so those roots are written in digits


def find_exact_roots(domain: Domain, base: GeneratorBase, name: str) -> list[Root] | None:
    """Return all the roots of a factor, perhaps with some outside the range, or else None."""
    roots = _solve_in_one_generator(domain.field, base, name)
    if roots is not None:
        return roots
    with suppress(UndecidedError):
        sign, offsets = find_symbolic_roots(domain.field.base_to_node(base), name, domain)
        if sign:
            return [Root.from_value(graph.make_symbol(name) - offset) for offset in offsets]
    return None


def _solve_in_one_generator(
    field: RationalFunctionField, base: GeneratorBase, name: str
) -> list[Root] | None:
    """Solve a polynomial in one invertible function of the parameter, such as 2^α."""
    if base.kind != POLYNOMIAL:
        return None
    generators = {
        index: field.ring.generators[index] for index in list_used_variables(base.content)
    }
    varying = [index for index in generators if field.generator_to_node(generators[index]).symbols]
    if len(varying) != 1:
        return None
    (index,) = varying
    generator, degree = generators[index], int(base.content.degrees()[index])
    inverse = _invert_generator(field, generator, name)
    has_integer_coefficients = len(generators) == 1
    if inverse is None or degree > (_MAX_DEGREE if has_integer_coefficients else 2):
        return None
    coefficients = _collect_coefficients(field, base, generator, degree)
    if has_integer_coefficients:
        charge_work(degree**2 * (1 + base.height_bits / 500))
        polynomial = fmpz_poly([terms[0].coefficient.p if terms else 0 for terms in coefficients])
        is_positive = field.intervals(field.generator_to_node(generator)).sign == 1
        values: list[Root] | None = _solve_integer_polynomial(polynomial, is_positive)
    else:
        values = _solve_low_degree([graph.make_sum(map(field.to_node, c)) for c in coefficients])
    if values is None:
        return None
    if generator.is_power:
        zero = Root.from_value(ZERO)
        values = [value for value in values if compare_breakpoints(value, zero) > 0]
    return [_apply_inverse(value, inverse, name) for value in values]


def _collect_coefficients(
    field: RationalFunctionField, base: GeneratorBase, generator: RingGenerator, degree: int
) -> list[list[RationalFunction]]:
    """Return the terms of the coefficient of each power of `generator`."""
    coefficients: list[list[RationalFunction]] = [[] for _ in range(degree + 1)]
    for term in field.ring.list_terms(base.content):
        other_powers = dict(term.powers)
        power = int(other_powers.pop(generator, fmpq()) * generator.root_degree)
        coefficients[power].append(RationalFunction(term.coefficient, other_powers))
    return coefficients


def _invert_generator(
    field: RationalFunctionField, generator: RingGenerator, name: str
) -> Node | None:
    """Return the parameter as a function of the generator's value, which takes over its name."""
    value = graph.make_symbol(name)
    if generator.is_base_of_kind(SYMBOL):
        return graph.make_power(value, graph.make_constant(generator.root_degree))
    # Otherwise, solve `linear` = `image` for the parameter.
    if generator.is_base_of_kind(LOG) and generator.root_degree == 1:
        linear, image = field.base_to_node(generator.base.content), graph.exp(value)
    elif generator.exponent is not None:
        logarithm = field.log(field(field.generator_to_node(generator)))
        linear, image = field.to_node(logarithm), graph.log(value)
    else:
        return None
    linear_root = find_linear_root(field, linear, name)
    if linear_root is None:
        return None
    root, _ = linear_root
    gradient = substitute_symbols(linear, {name: root + ONE})
    return root + image / gradient


def _apply_inverse(value: Root, inverse: Node, name: str) -> Root:
    if value.node is not None:
        return Root.from_value(substitute_symbols(inverse, {name: value.node}))

    def enclose() -> arb:
        balls = {graph.make_symbol(name): value.enclose()}
        return BallInterpreter(ctx.prec).evaluate_expression(inverse, balls)

    convert_value = value.to_sympy
    if convert_value is None:
        return Root(enclose)
    return Root(
        enclose,
        to_sympy=lambda: SympyInterpreter({name: convert_value()}).evaluate_expression(inverse, {}),
    )


def _solve_integer_polynomial(polynomial: fmpz_poly, may_omit_negative: bool) -> list[Root]:
    roots: list[Root] = []
    _, factors = polynomial.factor()
    for factor, _ in factors:
        degree, coefficients = factor.degree(), factor.coeffs()
        if degree <= 2:
            roots += _solve_low_degree([graph.make_constant(int(c)) for c in coefficients]) or []
        elif not any(coefficients[1:-1]):
            roots += _list_real_radicals(-fmpq(coefficients[0], coefficients[-1]), degree)
        elif degree <= _MAX_CROOTOF_DEGREE:  # CRootOf is indexed among all the real roots
            enclosures = isolate_real_roots(factor, -1) + isolate_real_roots(factor, 1)
            for index, enclose in enumerate(enclosures):
                roots.append(Root(enclose, to_sympy=partial(_make_crootof, factor, index)))
        else:
            signs = (1,) if may_omit_negative else (-1, 1)
            roots += [Root(each) for sign in signs for each in isolate_real_roots(factor, sign)]
    return roots


def _solve_low_degree(coefficients: list[Node]) -> list[Root] | None:
    """Solve a linear or quadratic polynomial, whose constant coefficient comes first."""
    if require_constant_sign(coefficients[-1]) == 0:
        return None
    if len(coefficients) == 2:
        return [Root.from_value(-coefficients[0] / coefficients[1])]
    quadratic = Quadratic(*reversed(coefficients))
    roots = quadratic.list_real_roots(require_constant_sign(quadratic.discriminant))
    return list(map(Root.from_value, roots))


def _list_real_radicals(value: fmpq, degree: int) -> list[Root]:
    """Return the real solutions of x^degree = value."""
    exponent = graph.make_constant(fmpq(1, degree))
    magnitude = graph.make_power(graph.make_constant(abs(value)), exponent)
    if degree % 2:
        return [Root.from_value(magnitude if value > 0 else -magnitude)]
    return [Root.from_value(-magnitude), Root.from_value(magnitude)] if value > 0 else []


def _make_crootof(polynomial: fmpz_poly, index: int) -> sympy.Expr:
    coefficients = [int(value) for value in reversed(polynomial.coeffs())]
    return sympy.CRootOf(sympy.Poly(coefficients, sympy.Symbol("x")), index)
