import operator
import random
from fractions import Fraction

import mpmath
import pytest
from sympy import Rational

import exactrsa as rsa
from exactrsa.api.quantity import Quantity
from exactrsa.io.formula_parser import parse_formula
from exactrsa.solver.queries.computation import Computation

POINT = {"lambda": 2, "gamma": 3, "S": 5, "E": Fraction(1, 2), "ε": Fraction(1, 7), "log": 11}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
PARAMETERS = {name: rsa.positive(name) for name in POINT}


def evaluate_formula(text):
    value = Quantity(Computation.read(parse_formula(text, PARAMETERS), "The formula"))
    return value.subs({name: POINT[name] for name in value.parameters})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1 + 0.2", "3/10"),
        ("1e-30 * 1E+29", "1/10"),
        (".5 + 5.", "11/2"),
        ("1 - 2 - 3", "-4"),
        ("12 / 3 / 2", "2"),
        ("1 - lambda^2/3", "-1/3"),
        ("-lambda^2", "-4"),
        ("2^3^2", "512"),
        ("2 ** -lambda * 3", "3/4"),
        ("2 ^ -1 ^ 2", "1/2"),
        ("lambda*gamma*S*E*ε", "15/7"),
        ("2*E-1", "0"),
        ("2E-1", "1/5"),
        ("1 − 2 × 3", "-5"),
        ("sqrt(9/4)", "3/2"),
        ("exp(log(log))", "11"),
        ("log(8) / log(2)", "3"),
    ],
)
def test_formula_has_exact_value(text, value):
    assert evaluate_formula(text).expr() == Rational(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "ends where a number"),
        ("1 +", "ends where a number"),
        ("(1 + 2", r"ends where an operator or '\)'"),
        ("1 + 2)", "character 6"),
        ("2 lambda", "product with"),
        ("lambda(2)", "product with"),
        ("0,5", "decimals with a point"),
        ("1.2.3", "character 4"),
        ("1 # two", "'#'"),
        ("lamda", "Did you mean 'lambda'"),
        ("pi", "Unknown parameter 'pi'"),
        ("sqr(2)", "Did you mean 'sqrt'"),
        ("S.real", "character 2"),
        ("print('hello')", "Unknown function 'print'"),
        ("1/0", "no value"),
        ("1/(S - S)", "no value"),
        ("log(0)", "no value"),
        ("sqrt(-1)", "negative"),
    ],
)
def test_invalid_formula_error_names_cause(text, cause):
    with pytest.raises(rsa.ModelError, match=cause):
        evaluate_formula(text)


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9",
        "9^-9^9",
        "3999999**3999999",
        "((9^999)^999)^999",
        "(1 + S)^(10^9)",
        "exp(exp(exp(9)))",
        "exp(10^9 * log(9))",
        "2^(sqrt(2) * 10^400)",
        "1e999999999",
        "(" * 1000 + "1" + ")" * 1000,
        "-" * 1000 + "1",
        "1^" * 1000 + "1",
        "1+" * 10_000 + "1",
    ],
    ids=lambda text: text[:20],
)
def test_oversized_formula_is_rejected(text):
    with pytest.raises(rsa.TooLargeError):
        parse_formula(text, PARAMETERS)


def test_long_formula_within_limits_is_parsed():
    assert evaluate_formula("1+" * 4000 + "1").expr() == 4001
    assert evaluate_formula("(" * 40 + "10^1000" + ")" * 40).expr() == 10**1000


def generate_formula(rng, depth):
    """Return a formula with minimal brackets, its precedence, and its value."""

    def generate_operand(precedence):
        text, operand_precedence, value = generate_formula(rng, depth - 1)
        return (text if operand_precedence >= precedence else f"({text})"), value

    kind = rng.choice("+-*/^~" if depth else "nv")
    if kind == "n":
        text = rng.choice([str(rng.randrange(20)), f"{rng.random():.3f}", f"{rng.randrange(9)}e-2"])
        return text, 4, Fraction(text)
    if kind == "v":
        name = rng.choice(list(POINT))
        return name, 4, Fraction(POINT[name])
    if kind == "~":
        text, value = generate_operand(2)
        return f"-{text}", 2, -value
    if kind == "^":
        (text, value), exponent = generate_operand(4), rng.choice([-2, -1, 1, 2, 3])
        return f"{text}{rng.choice(['^', '**'])}{exponent}", 3, value**exponent
    precedence = int(kind in "*/")
    (left, a), (right, b) = generate_operand(precedence), generate_operand(precedence + 1)
    value = OPERATORS[kind](a, b)
    return rng.choice(["", " "]).join([left, kind, right]), precedence, value


def test_generated_arithmetic_agrees_with_fractions():
    rng, compared_count = random.Random(1), 0
    for _ in range(400):
        try:
            text, _, value = generate_formula(rng, rng.randrange(5))
        except ZeroDivisionError:
            continue
        assert evaluate_formula(text).expr() == Rational(value), text
        compared_count += 1
    assert compared_count > 300


def test_generated_functions_agree_with_mpmath():
    rng = random.Random(2)
    for _ in range(60):
        numerator = rng.randrange(1, 30)
        with mpmath.workdps(60):
            text, value = f"{numerator}/7", mpmath.mpf(numerator) / 7
            for name in rng.choices(["log", "exp", "sqrt"], k=2):
                text, value = f"{name}(1 + {text}/gamma)", getattr(mpmath, name)(1 + value / 3)
            assert abs(mpmath.mpf(evaluate_formula(text).evalf(30)) / value - 1) < 1e-28, text


def test_random_tokens_parse_or_raise_package_error():
    rng, outcomes = random.Random(3), set()
    tokens = [*"()+-*/^.,eE09 ²٣'_\n\0", *POINT, "**", "exp(", "log(", "sqrt(", "99"]
    for _ in range(5000):
        try:
            parse_formula("".join(rng.choices(tokens, k=rng.randrange(1, 9))), PARAMETERS)
            outcomes.add("parsed")
        except rsa.Error:
            outcomes.add("rejected")
    assert outcomes == {"parsed", "rejected"}
