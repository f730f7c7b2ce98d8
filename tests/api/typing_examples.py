"""Static types of the public API. `test_static_types.py` runs mypy on this file.

mypy treats the classes of sympy as `Any`. So it does not check the assertions on those, and it
gives the type `Any` to an operator with a sympy operand, such as `q * alpha`.
Each `type: ignore` marks a call that must be rejected, since an unused one is an error.
"""

from collections.abc import Hashable
from concurrent.futures import Executor
from decimal import Decimal
from fractions import Fraction
from typing import Any, assert_type

import sympy
from sympy import oo

import exactrsa as rsa
from exactrsa import Claim, Document, Factor, Fit, Model, Quantity, Raw, Steps, Table, Verdict
from exactrsa.api.factors import FactorOrQuantity
from exactrsa.fitting.predictions import PredictionRecord

alpha, c = rsa.positive("alpha"), rsa.positive("c")


def check_readme_example() -> None:
    truth = rsa.factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning")
    assert_type(truth, Factor)
    cost = assert_type(rsa.factor({"some": 0, "all": c}, "utterance"), Factor)

    def respond(listener: Table) -> Table:
        utility = assert_type(listener.log() - cost, Factor)
        speaker = assert_type(utility.softmax("utterance", alpha=alpha), Table)
        return assert_type(speaker.normalize("meaning"), Table)

    listener = rsa.iterate(truth.normalize("meaning"), respond)
    p = assert_type(listener(1).p("every", given="some"), Quantity)
    assert_type(p.expr(), sympy.Expr)
    rsa.when(assert_type(p < "1/3", Claim))
    assert_type(p.limit(alpha, oo), sympy.Expr)
    assert_type(listener(oo).p("every", given="some").subs({alpha: "1/2", c: 0}), Quantity)
    page = rsa.Document("Implicature").add(p, name="L1(every | some)").add(p < "1/3")
    assert_type(page, Document).write("implicature.pdf")


def check_iterate(table: Table, factor: Factor) -> None:
    def unannotated_step(listener):  # type: ignore[no-untyped-def]
        return listener

    assert_type(rsa.iterate(table, unannotated_step)(1), Table)
    assert_type(rsa.iterate(table, lambda level: level.normalize("x"))(oo), Table)
    assert_type(rsa.iterate(factor, lambda level: level * 2)(1), Factor)
    assert_type(rsa.iterate((table, table), lambda pair: pair[::-1])(1), tuple[Table, Table])
    assert_type(rsa.iterate(table, unannotated_step).latex(legend=False), str)


def check_quantity_operators(q: Quantity, factor: Factor) -> None:
    assert_type(q + q, Quantity)
    assert_type(q - 1, Quantity)
    assert_type(q * 0.5, Quantity)
    assert_type(q / "1/3", Quantity)
    assert_type(q ** Fraction(1, 2), Quantity)
    assert_type(1 + q, Quantity)
    assert_type(1 - q, Quantity)
    assert_type(0.5 * q, Quantity)
    assert_type(Decimal(1) / q, Quantity)
    assert_type(2**q, Quantity)
    assert_type(-q, Quantity)
    assert_type(+q, Quantity)
    assert_type(abs(q), Quantity)
    assert_type(q.log(), Quantity)
    assert_type(q.exp(), Quantity)
    assert_type(q < q, Claim)
    assert_type(q <= 1, Claim)
    assert_type(q > "1/2", Claim)
    assert_type(q >= 0.5, Claim)
    assert_type(q == 1, Claim)
    assert_type(q != q, Claim)
    assert_type(0 < q, Claim)  # noqa: SIM300
    assert_type(q * factor, Factor)
    assert_type(factor * q, Factor)
    q + [1]  # type: ignore[operator]


def check_quantity_methods(q: Quantity) -> None:
    assert_type(q.parameters, dict[str, sympy.Symbol])
    assert_type(q.evalf(30), sympy.Float)
    assert_type(q.bounds(), tuple[sympy.Number, sympy.Number])
    assert_type(q.float(), float)
    assert_type(float(q), float)
    assert_type(q.subs({"alpha": q}), Quantity)
    assert_type(q.subs(alpha, 1), Quantity)
    assert_type(q.diff("alpha"), Quantity)
    assert_type(q.series(alpha, 0, 2, where={c: (0, 1)}), sympy.Expr)
    assert_type(q.latex(digits=3, name="p", symbols={alpha: r"\lambda"}, width=30.5), str)
    steps = assert_type(q.steps({"x": 2**alpha}), Steps)
    assert_type(steps.latex(), str)
    assert_type(steps[-1].expr, sympy.Expr)
    q.evalf("30")  # type: ignore[arg-type]


def check_factor(f: Factor, table: Table) -> None:
    assert_type(rsa.factor(lambda x: x > 1, x=range(3)), Factor)
    assert_type(f + f, Factor)
    assert_type(f - 1, Factor)
    assert_type(1 - f, Factor)
    assert_type(f * "1/2", Factor)
    assert_type(1 / f, Factor)
    assert_type(f**2, Factor)
    assert_type(2**f, Factor)
    assert_type(-f, Factor)
    assert_type(+f, Factor)
    assert_type(f.log(), Factor)
    assert_type(f.exp(), Factor)
    assert_type(f.rename(x="y"), Factor)
    assert_type(f.named("T"), Factor)
    assert_type(f.subs({alpha: 1}), Factor)
    assert_type(f.limit(alpha, oo), Factor)
    assert_type(f.evalf(), Factor)
    assert_type(f.normalize("x", otherwise=0), Table)
    assert_type(f.softmax("x", alpha=f), Table)
    assert_type(f.variables, dict[str, dict[Hashable, Any]])
    assert_type(f.to_dict(), dict[Any, Any])
    assert_type(f.records(), list[dict[str, Any]])
    assert_type(f.latex(decimals=2), str)
    assert_type(f.equations(), Raw)
    assert_type(table + table, Factor)
    f * {"x": 1}  # type: ignore[operator]


def check_sum_and_at(f: Factor) -> None:
    total = assert_type(f.sum("x"), FactorOrQuantity)
    entry = assert_type(f.at(x=1), FactorOrQuantity)
    assert_type(total.normalize("y"), Table)
    assert_type(entry.steps(), Steps)
    assert_type((1 - entry / total).log(), FactorOrQuantity)
    assert_type(entry > total, Claim)
    total.normalise("y")  # type: ignore[attr-defined]


def check_table(table: Table) -> None:
    assert_type(table.p({"meaning": ["few"]}, given={"utterance": "some"}), Quantity)
    assert_type(table.given("some"), Table)
    assert_type(table.marginal("x"), Table)
    assert_type(table.rename(x="y"), Table)
    assert_type(table.subs(alpha, 1), Table)
    assert_type(table.limit("alpha", oo), Table)
    assert_type(table.evalf(), Table)
    assert_type(table.conditions, list[dict[str, Hashable]])
    assert_type(table.outcomes, list[dict[str, Hashable]])


def check_sweep(q: Quantity, model: Model, executor: Executor) -> None:
    records = rsa.sweep(q, {alpha: range(1, 5)}, executor=executor)
    assert_type(records[0]["value"], float | Any)
    rsa.sweep({"p": q, "twice": 2 * q}, [{alpha: 1}, {alpha: "1/2"}])
    rsa.sweep(lambda n: model.listener(n).p("few", given="some"), depths=[0, 1, oo])
    rsa.sweep({"p": lambda n: model.listener(n).p("few", given="some")}, depths=range(3))
    rsa.sweep(model.listener(1))  # type: ignore[arg-type]


def check_model() -> None:
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=alpha)
    assert_type(model.listener(1), Table)
    assert_type(model.speaker(oo), Table)
    assert_type(model.subs({alpha: 1}), Model)
    assert_type(model.meanings, tuple[Hashable, ...])
    assert_type(model.utterances, tuple[Hashable, ...])
    assert_type(model.latex(), str)


def check_claim_and_verdict(claim: Claim) -> None:
    assert_type(claim & claim, Claim)
    assert_type(claim | claim, Claim)
    assert_type(~claim, Claim)
    assert_type(claim.latex(), str)
    verdict = assert_type(rsa.prove(claim, where={alpha: (0, 1)}), Verdict)
    assert_type(verdict.holds, bool | None)
    assert_type(verdict.method, str)
    assert_type(verdict.latex(), str)
    assert_type(verdict.counterexample, dict[sympy.Symbol, sympy.Rational] | None)


def check_fit(table: Table) -> None:
    result = assert_type(rsa.fit(table, {"some": {"few": 3, "every": 1}}), Fit)
    assert_type(result.values, dict[str, float | None])
    assert_type(result.log_likelihood, float)
    assert_type(result.aic, float)
    assert_type(result.predictions(), list[PredictionRecord])
    assert_type(table.subs(result.point), Table)
