import pytest
from sympy import oo

import exactrsa as rsa

SCALE = {"some": ["few", "every"], "all": ["every"]}
COUNTS = {"some": {"few": 65, "every": 35}}


def test_limit_without_closed_form_is_recorded_as_constant():
    t, share = 2, rsa.rate("share")
    for _ in range(100):  # by hand, L(few | some) = 1 − 1/t, where t goes to t^α + 2
        t = t**0.37 + 2
    model = rsa.Model(SCALE, alpha=0.37)
    mixed = share * model.listener(oo) + (1 - share) * model.listener(0)
    result = rsa.fit(mixed.normalize("meaning"), COUNTS)
    assert result.values["share"] == pytest.approx(0.15 / (0.5 - 1 / t))


def test_limit_needs_parameter_values():
    with pytest.raises(rsa.UndecidedError, match="alpha"):
        rsa.fit(rsa.Model(SCALE, alpha=rsa.positive("alpha")).listener(oo), COUNTS)
