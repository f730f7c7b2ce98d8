"""The types of a model's arguments. `Any` stands for a label, so that dicts of str or int fit."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy

from exactrsa.api.quantity import Quantity
from exactrsa.core.value_reader import ParsedExpression

type ValueLike = int | float | str | Fraction | Decimal | sympy.Expr | Quantity | ParsedExpression
type Distribution = Mapping[Any, ValueLike] | Callable[[Any], ValueLike]  # covers every label
type Costs = Distribution  # but a mapping can omit labels
type States = Mapping[Any, Iterable[Hashable] | Mapping[Any, ValueLike]]
type LexiconLike = States | Callable[[Any, Any], ValueLike]
type QuestionLike = Mapping[Any, Hashable] | Callable[[Any], Hashable]
