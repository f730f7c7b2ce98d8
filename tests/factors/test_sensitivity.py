"""The analysis of which closed ends can change a table's structure."""

from sympy import Symbol

import exactrsa as rsa


def test_closed_end_is_checked_in_model_with_lazy_axis():
    weight = Symbol("weight", nonnegative=True)
    model = rsa.Model(
        {"a b": ["x"], "a": ["x", "y"]},
        prior={"x": weight, "y": 1},
        noise=rsa.word_noise(deletion="1/10"),
    )
    listener = model.listener(0)
    assert listener._view.conditional.sensitive_symbols == {"weight"}
    assert rsa.prove(listener.p("x", given="a") > 0).counterexample == {weight: 0}
