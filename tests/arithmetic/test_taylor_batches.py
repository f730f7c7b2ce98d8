"""Each vectorized Taylor model encloses its function across its box. mpmath is the reference."""

from fractions import Fraction
from itertools import product
from random import Random

import mpmath
import pytest
from flint import arb
from random_graphs import DIGITS, draw_cases, to_mpf

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import Interval
from exactrsa.arithmetic.log_taylor_models import LogTaylorInterpreter

numpy = pytest.importorskip("numpy")

from exactrsa.arithmetic.taylor_batches import BatchTaylorBackend, TaylorModelBatch  # noqa: E402

# The exponents of x and y in each row of `TaylorModelBatch.coefficients`.
EXPONENTS = [(degree - k, k) for degree in range(4) for k in range(degree + 1)]
OFFSETS = [-1, -0.5, 0, 0.25, 1]


@pytest.fixture(autouse=True)
def set_numeric_context():
    with numpy.errstate(all="ignore"), mpmath.workdps(DIGITS), working_precision(128):
        yield


def make_variables(x_centres, radius):
    centres = {"x": numpy.array(x_centres, float), "y": numpy.ones(len(x_centres))}
    backend = BatchTaylorBackend(centres, {"x": radius, "y": radius})
    return backend, backend.evaluate_symbol("x"), backend.evaluate_symbol("y")


def is_finite(model, column=0):
    return numpy.isfinite([*model.coefficients[:, column], model.remainder[column]]).all()


def assert_encloses(model, column, u, v, expected):
    assert is_finite(model, column)
    terms = zip(model.coefficients[:, column].tolist(), EXPONENTS, strict=True)
    polynomial = sum(to_mpf(c) * to_mpf(u) ** i * to_mpf(v) ** j for c, (i, j) in terms)
    assert abs(polynomial - expected) <= float(model.remainder[column])
    assert abs(float(model.coefficients[0, column]) - expected) <= float(model.radius[column])
    assert model.signs[column] in (0, mpmath.sign(expected))


OPERATIONS = {
    "sum": (lambda backend, x, y: x + y * 0.1, lambda x, y: x + y * 0.1),
    "difference": (lambda backend, x, y: x - y, lambda x, y: x - y),
    "truncated product": (
        lambda backend, x, y: backend.pow_int(backend.mul(x, y), 3),
        lambda x, y: (x * y) ** 3,
    ),
    "left remainder": (
        lambda backend, x, y: backend.mul(backend.call_function("atan", x), y),
        lambda x, y: mpmath.atan(x) * y,
    ),
    "right remainder": (
        lambda backend, x, y: backend.mul(y, backend.call_function("erf", x)),
        lambda x, y: mpmath.erf(x) * y,
    ),
    "exp": (lambda backend, x, y: backend.exp(x - y), lambda x, y: mpmath.exp(x - y)),
    "log": (lambda backend, x, y: backend.log(x), lambda x, y: mpmath.log(x)),
    "reciprocal": (lambda backend, x, y: backend.pow_int(x, -1), lambda x, y: 1 / x),
    "negative base": (lambda backend, x, y: backend.pow_int(x * -1.0, -3), lambda x, y: -(x**-3)),
    "Abs": (lambda backend, x, y: backend.call_function("Abs", x - y), lambda x, y: abs(x - y)),
    "sin": (lambda backend, x, y: backend.call_function("sin", x), lambda x, y: mpmath.sin(x)),
}


@pytest.mark.parametrize("radius", [0.5, 0.05, 1e-9])
@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_encloses_reference_value(name, radius):
    build_model, compute_expected = OPERATIONS[name]
    centres = [0.6, 1.0, 1.03, 7.3]
    model = build_model(*make_variables(centres, radius))
    for (column, centre), u, v in product(enumerate(centres), OFFSETS, OFFSETS):
        expected = compute_expected(centre + to_mpf(radius) * u, 1 + to_mpf(radius) * v)
        assert_encloses(model, column, u, v, expected)


def test_exp_has_taylor_coefficients_and_fourth_order_remainder():
    backend, x, _ = make_variables([0], 0.01)
    model = backend.exp(x)
    assert model.coefficients[[0, 1, 3, 6], 0] == pytest.approx(
        [1, 1e-2, 1e-4 / 2, 1e-6 / 6], rel=1e-12
    )
    assert 1e-8 / 24 < model.remainder[0] < 1.1e-8 / 24


@pytest.mark.parametrize(("centre", "scale"), [(-700, 1), (-744, 1), (-800, 1), (-760, 4000)])
def test_exp_encloses_values_that_underflow(centre, scale):
    backend, x, _ = make_variables([0], 0.1)
    model = backend.exp(x * scale + backend.make_constant(arb(centre)))
    for u in OFFSETS:
        assert_encloses(model, 0, u, 0, mpmath.exp(centre + to_mpf(0.1) * u * scale))


def test_sign_is_reported_only_for_boxes_without_a_zero():
    backend, x, y = make_variables([0.4, 0.5, 1, 1.5, 1.6], 0.25)
    assert (x - y).signs.tolist() == [-1, 0, 0, 0, 1]
    assert not backend.make_constant(arb(1, 2)).signs.any()


def test_singular_box_has_no_sign():
    backend, x, _ = make_variables([-0.25, 0, 0.1, 0.5], 0.5)
    for model in (backend.log(x), backend.pow_int(x, -1), backend.pow_int(x, -2)):
        assert not model.signs.any()
        assert not backend.exp(model).signs.any()
        assert not (model * 0.0 + backend.make_constant(arb(1))).signs.any()


def test_non_finite_model_has_no_sign():
    backend, x, _ = make_variables([1000], 0.5)
    assert not (backend.exp(x) - backend.exp(x * 2.0)).signs.any()
    assert not backend.make_constant(arb("nan")).signs.any()
    overflowed = numpy.zeros((len(EXPONENTS), 1))
    overflowed[0] = numpy.inf
    assert not TaylorModelBatch(overflowed, numpy.zeros(1)).signs.any()


def test_sorting_keeps_each_remainder_with_its_terms():
    backend, x, _ = make_variables([0, 2], 0.5)
    low, high = backend.sort_by_constant_term([x, backend.make_constant(arb(1, 0.25))])
    assert (low.coefficients[0].tolist(), high.coefficients[0].tolist()) == ([0, 1], [1, 2])
    assert [*low.remainder, *high.remainder] == pytest.approx([0, 0.25, 0.25, 0], abs=1e-6)


def make_dyadic_box(random):
    width = Fraction(1, random.choice([1, 4, 32, 1024]))
    starts = {name: Fraction(random.randint(-16, 32), 8) for name in "xy"}
    return {name: Interval(start, start + width) for name, start in starts.items()}


@pytest.mark.parametrize("seed", range(3))
def test_model_of_random_formula_encloses_reference_value(seed):
    finite_count = signed_count = 0
    for node, box, values in draw_cases(Random(seed), 80, make_dyadic_box):
        centres = {name: (low + high) / 2 for name, (low, high) in box.items()}
        radius = box["x"].high - centres["x"]
        columns = {name: numpy.array([float(centre)]) for name, centre in centres.items()}
        interpreter = LogTaylorInterpreter(
            BatchTaylorBackend(columns, dict.fromkeys(box, float(radius)))
        )
        model = interpreter.get_value_model(interpreter.evaluate_expression(node, {}))
        if not is_finite(model):
            assert not model.signs.any()
            continue
        finite_count += 1
        signed_count += bool(model.signs[0])
        for point, value in values:
            u, v = ((point[name] - centres[name]) / radius for name in "xy")
            assert_encloses(model, 0, u, v, value)
    assert finite_count >= 60 and signed_count >= 50


def test_polygamma_is_enclosed():
    # It occurs in the derivatives of gamma, and is not a method of `arb`.
    backend, x, _ = make_variables([2.0], 2.0**-6)
    model = backend.call_function("polygamma1", x)
    for u in OFFSETS:
        assert_encloses(model, 0, u, 0, mpmath.polygamma(1, 2 + to_mpf(u) / 64))
