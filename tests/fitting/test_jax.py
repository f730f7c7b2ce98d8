"""JAX and NumPyro are not dependencies of the package. .ci/run installs them to run these."""

import re
from math import log
from pathlib import Path

import numpy
import pytest
import sympy
from pytest import approx

import exactrsa as rsa

jax = pytest.importorskip("jax", reason="JAX is optional: pip install numpyro")
jax.config.update("jax_enable_x64", True)

ALPHA = rsa.positive("alpha")
MODEL = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=ALPHA)


def test_function_supports_jit_vmap_and_grad():
    few = rsa.lambdify(ALPHA, MODEL.listener(1).p("few", given="some"), jax.numpy)
    assert numpy.array(jax.jit(jax.vmap(few))(jax.numpy.array([1, 3]))) == approx([0.75, 0.9])
    assert float(jax.jit(jax.grad(few))(1.0)) == approx(log(2) / 8)


def test_zero_entries_have_zero_gradient():
    jacobian = jax.jacrev(rsa.lambdify(ALPHA, MODEL.listener(1), jax.numpy))(1.0)
    assert numpy.array(jacobian) == approx(numpy.array([[1, -1], [0, 0]]) * log(2) / 8)


def test_special_functions():
    formula = sympy.erfc(ALPHA) + sympy.gamma(ALPHA)
    function = rsa.lambdify(ALPHA, formula, jax.numpy)
    assert float(jax.grad(function)(0.5)) == approx(float(formula.diff(ALPHA).subs(ALPHA, 0.5)))


def test_documented_posterior_agrees_with_quadrature():
    pytest.importorskip("numpyro", reason="NumPyro is optional: pip install numpyro")
    page = (Path(__file__).parents[2] / "docs/arrays.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], namespace)
    # By quadrature: S1(all | every) has the odds 2^α, and the prior is exponential with mean 2.
    alphas = numpy.linspace(0, 8, 8001)
    density = (1 + 2**-alphas) ** -80 * (1 + 2**alphas) ** -20 * numpy.exp(-alphas / 2)
    mean = numpy.average(alphas, weights=density)
    standard_deviation = numpy.average((alphas - mean) ** 2, weights=density) ** 0.5
    assert float(namespace["draws"].mean()) == approx(mean, abs=0.06)
    assert float(namespace["draws"].std()) == approx(standard_deviation, abs=0.06)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_scalar_is_read_at_its_own_precision(dtype):
    few = MODEL.listener(1).p("few", given="some")
    for number, expected in ((0.1, "1/10"), (1 / 3, "1/3"), (2, 2)):
        scalar = jax.numpy.array(number, dtype)
        assert few.subs({ALPHA: scalar}) == few.subs({ALPHA: expected})
        assert rsa.factor({"key": scalar}, "name").to_dict() == {"key": sympy.Rational(expected)}


def test_scalars_as_depth_operand_and_sweep_values():
    few = MODEL.listener(jax.numpy.array(1)).p("few", given="some")
    assert (jax.numpy.array(4.0) * few).subs(ALPHA, jax.numpy.array(1)).expr() == 3
    records = rsa.sweep(few, {ALPHA: jax.numpy.array([1, 3], "float32")})
    assert [record["value"] for record in records] == [0.75, 0.9]


def test_softmax_row_is_normalized():
    row = jax.nn.softmax(jax.numpy.array([0.3, 1.7, -0.9], "float32"))
    noise = {"yes": dict(zip(["yes", "mumble", "silence"], row))}
    assert rsa.Model({"yes": ["A"]}, noise=noise).listener(0).p("A", given="mumble") == 1


def test_tracer_is_rejected():
    with pytest.raises(rsa.ModelError, match="not a finite number"):
        jax.jit(lambda alpha: MODEL.subs({ALPHA: alpha}))(1.0)
