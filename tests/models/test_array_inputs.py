"""Floats, array scalars and pandas tables as a model's arguments."""

from fractions import Fraction
from math import nan

import numpy
import pandas
import pytest
import sympy
from sympy import Rational

import exactrsa as rsa

ALPHA = rsa.positive("alpha")
SOME = {"some": ["few", "every"], "all": ["every"]}


def read_value(value):
    return rsa.factor({"key": value}, "name").to_dict()["key"]


def compute_few(model, depth=1):
    return model.listener(depth).p("few", given="some")


def make_frame(rows, **options):
    return pandas.DataFrame(rows, index=["some", "all"], columns=["few", "every"], **options)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (numpy.float32(0.1), "1/10"),
        (numpy.float32(1 / 3), "1/3"),
        (numpy.float32(-2 / 7), "-2/7"),
        (numpy.float32(0.123456), "0.123456"),
        (numpy.float32(0.7310586), "0.7310586"),
        (numpy.float32(1234.567), "1234.567"),  # 119753/97 rounds to it by chance
        (numpy.float32(1000 / 3), "1000/3"),
        (numpy.float16(0.1), "1/10"),
        (numpy.array(0.1, "float32"), "1/10"),
        (numpy.array(1 / 3), "1/3"),
        (numpy.array(Fraction(1, 7)), "1/7"),
        (numpy.array(True), "1"),
        (numpy.longdouble("0.1"), "1/10"),
    ],
)
def test_scalar_is_read_at_its_own_precision(value, expected):
    assert read_value(value) == Rational(expected)


@pytest.mark.parametrize(
    "value", [numpy.ma.masked, numpy.float32("nan"), numpy.array(1j), numpy.ones(1, "float32")]
)
def test_array_without_one_real_value_is_rejected(value):
    with pytest.raises(rsa.ModelError, match="not a finite number"):
        read_value(value)


def test_zero_dimensional_arrays_as_depth_and_infinite_alpha():
    assert compute_few(rsa.Model(SOME), numpy.array(2)).expr() == Rational(5, 6)
    assert compute_few(rsa.Model(SOME, alpha=numpy.array(numpy.inf, "float32"))).expr() == 1


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float64"])
def test_series_keeps_its_precision(dtype):
    prior = pandas.Series({"few": 0.1, "every": 1 / 3}, dtype=dtype)
    assert rsa.factor(prior, "meaning").to_dict() == {
        "few": Rational(1, 10),
        "every": Rational(1, 3),
    }
    assert compute_few(rsa.Model(SOME, prior=prior), 0).expr() == Rational(3, 13)
    quantity = rsa.factor({"key": ALPHA}, "name").at(name="key")
    assert quantity.subs(pandas.Series({"alpha": 0.1}, dtype=dtype)).expr() == Rational(1, 10)
    assert rsa.sweep(quantity, {ALPHA: prior})[0]["value"] == 0.1


@pytest.mark.parametrize("is_stacked", [False, True])
@pytest.mark.parametrize(
    "frame",
    [
        make_frame([[1, 1], [0, 1]]),
        make_frame([[True, True], [False, True]]),
        make_frame([[1, 1], [nan, 1]]),
        make_frame([[True, True], [None, True]]),
        make_frame([[True, True], [None, True]], dtype="boolean"),
        make_frame([[1, 1], [None, 1]], dtype="Float32"),
    ],
)
def test_frame_is_a_lexicon(frame, is_stacked):
    model = rsa.Model(frame.stack() if is_stacked else frame)
    assert (model.utterances, model.meanings) == (("some", "all"), ("few", "every"))
    assert compute_few(model).expr() == Rational(3, 4)


@pytest.mark.parametrize("is_stacked", [False, True])
def test_frame_with_numbered_meanings(is_stacked):
    frame = pandas.DataFrame([[1, 1], [0, 1]], index=["some", "all"])
    model = rsa.Model(frame.stack() if is_stacked else frame)
    assert model.listener(1).p(0, given="some").expr() == Rational(3, 4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_frame_cells_are_read_as_scalars(dtype):
    frame = make_frame([[1 / 3, 0.1], [0, 1]], dtype=dtype)
    assert compute_few(rsa.Model(frame), 0).expr() == Rational(10, 13)
    assert rsa.factor(frame, "utterance", "meaning").to_dict()["some"]["few"] == Rational(1, 3)


@pytest.mark.parametrize("is_stacked", [False, True])
@pytest.mark.parametrize("zero", [0, False, "0"])
def test_nan_in_frame_with_zeros_names_its_cell(zero, is_stacked):
    frame = make_frame([[1, nan], [zero, 1]])
    with pytest.raises(rsa.ModelError, match=r"lexicon\['some'\]\['every'\] is NaN"):
        rsa.Model(frame.stack() if is_stacked else frame)


def test_nan_in_a_factor_names_its_cell():
    with pytest.raises(rsa.ModelError, match=r"values\['all'\]\['few'\] is nan"):
        rsa.factor(make_frame([[1, 2], [nan, 1]]), "utterance", "meaning")


def test_frame_without_row_labels_is_rejected():
    frame = pandas.DataFrame({"utterance": [1, 2], "few": [1, 0], "every": [1, 1]})
    with pytest.raises(rsa.ModelError, match="set_index"):
        rsa.Model(frame)


def test_frame_is_a_channel():
    labels = ["some", "all"]
    noise = pandas.DataFrame([[0.9, 0.1], [nan, 1]], index=labels, columns=labels)
    # Hearing "all", few has weight 1/10, and every has 1/10 + 1.
    plain = rsa.Model(SOME, noise=noise).listener(0).p("few", given="all")
    stressed = rsa.Model(SOME, prosody={"loud": noise}).listener(0)
    assert plain.expr() == Rational(1, 12)
    assert stressed.p("few", given={"utterance": "all", "prosody": "loud"}) == plain


def test_float_channel_row_is_normalized():
    noise = {"some": {"some": 1 - 0.07, "all": 0.07}, "all": {"all": 1}}
    error_rate = Rational("0.07") / (Rational("0.9299999999999999") + Rational("0.07"))
    actual = rsa.Model(SOME, noise=noise).listener(0).p("few", given="all").expr()
    assert actual == error_rate / (2 * error_rate + 1)


def test_float_observations_are_normalized():
    observations = {"hint": {"few": 1 - 0.07, "every": 0.5}, "none": {"few": 0.07, "every": 0.5}}
    listener = rsa.Model(SOME, observations=observations).listener(0)
    assert listener.p("few", given="some").expr() == Rational(1, 2)


@pytest.mark.parametrize(
    ("dtype", "convert"),
    [("float16", list), ("float32", list), ("float32", numpy.ndarray.tolist), ("float64", list)],
)
def test_softmax_rows_are_normalized(dtype, convert):
    labels = list(range(8))
    weights = numpy.exp(numpy.random.default_rng(0).normal(0, 3, (8, 8)).astype(dtype))
    rows = weights / weights.sum(axis=1, keepdims=True)
    noise = {label: dict(zip(labels, convert(row))) for label, row in zip(labels, rows)}
    model = rsa.Model({label: [label] for label in labels}, noise=noise)
    expected = rows[0, 0] / rows[:, 0].astype(float).sum()
    actual = float(model.listener(0).p(0, given=0))
    assert actual == pytest.approx(expected, rel=20 * float(numpy.finfo(dtype).eps))


@pytest.mark.parametrize(
    "row",
    [
        (0.93, 0.06),
        (0.5, 0.4999999),
        (numpy.float32(0.666), numpy.float32(0.333)),
        ("0.9299999999999999", "0.07"),
        (1 - sympy.Rational(1, 10**30), 0),
        (0.5, 0.5 + rsa.rate("epsilon")),
    ],
)
def test_sum_that_rounding_does_not_explain_is_rejected(row):
    with pytest.raises(rsa.ModelError, match="not exactly 1"):
        rsa.Model(SOME, noise={"some": dict(zip(SOME, row)), "all": {"all": 1}})


def test_series_of_ranges_is_swept():
    few = compute_few(rsa.Model(SOME, alpha=ALPHA))
    records = rsa.sweep(few, pandas.Series({"alpha": [1, 3]}))
    assert [record["value"] for record in records] == [0.75, 0.9]


def test_array_scalars_in_records_are_rounded_like_floats():
    records = [{"x": numpy.float32(0.126), "y": numpy.array(0.126)}]
    assert "$0.13$ & $0.13$" in rsa.latex(records, digits=2)
