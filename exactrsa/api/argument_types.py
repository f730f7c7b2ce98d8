"""The types of the arguments that several public methods share.

A `Mapping` is invariant in its key type, so a key that can have several types is `Any`.
"""

from collections.abc import Mapping
from typing import Any, SupportsFloat

import sympy

from exactrsa.core.value_reader import ParsedExpression

# A number, a numeric string, a 0-d array, a sympy expression or a quantity. Naming `sympy.Expr`
# would admit a factor too, because mypy treats sympy's classes as `Any`.
type ScalarLike = SupportsFloat | str | ParsedExpression
type ParameterLike = sympy.Symbol | str
type Substitutions = Mapping[Any, ScalarLike] | ParameterLike  # or `subs(parameter, value)`
type RangesLike = Mapping[Any, Any]  # {parameter: (low, high)}
type LatexName = str | sympy.Expr
type LatexSymbols = Mapping[Any, str]  # {parameter: LaTeX}
