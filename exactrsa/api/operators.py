"""The arithmetic operators that `Quantity` and `Factor` share."""

from abc import abstractmethod
from enum import Enum, auto
from typing import NoReturn, Self

import sympy


class BinaryOperator(Enum):
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    POWER = auto()


class ArithmeticMixin[Operand, Result]:
    """Defines `+ - * / **` in terms of `_apply_operator`."""

    __array_ufunc__ = None  # makes NumPy defer to the reflected operators

    def _sympy_(self) -> NoReturn:
        """Refuse conversion, which makes sympy defer to the reflected operators."""
        raise sympy.SympifyError(
            f"sympy does not take a {type(self).__name__.lower()}. Use its own .log() and .exp(), "
            "or the .expr() of one entry."
        )

    @abstractmethod
    def _apply_operator(self, operator: BinaryOperator, left: object, right: object) -> Result:
        """Return the result or NotImplemented. One of `left` and `right` is `self`."""

    def __add__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.ADD, self, other)

    def __radd__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.ADD, other, self)

    def __sub__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.SUBTRACT, self, other)

    def __rsub__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.SUBTRACT, other, self)

    def __mul__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.MULTIPLY, self, other)

    def __rmul__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.MULTIPLY, other, self)

    def __truediv__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.DIVIDE, self, other)

    def __rtruediv__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.DIVIDE, other, self)

    def __pow__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.POWER, self, other)

    def __rpow__(self, other: Operand) -> Result:
        return self._apply_operator(BinaryOperator.POWER, other, self)

    def __pos__(self) -> Self:
        return self
