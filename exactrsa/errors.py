"""The public exceptions and their hints. This module must be importable without sympy."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Self


class ErrorHint(Enum):
    """A suggested next step. The value is the Python API's text, and the CLI has its own."""

    RAISE_BUDGET = "To allow more work, make the call inside `with exactrsa.budget(10):`."
    SUBSTITUTE = "Give the parameters values with .subs()."
    NARROW_RANGES = "Narrow the ranges with where={parameter: (low, high)}."
    LIMIT = "For the behaviour near that value, use .limit() in place of .subs()."
    ZERO_ALPHA_LIMIT = "Make alpha a symbol and use .limit(alpha, 0)."
    FORMULA = "Use .expr() for the formula, with any cases that it has."
    STEPS = "Use .steps() for the same form as named steps."
    RECURRENCE = "Use .steps() for the recurrence."
    DIGITS = "Use .evalf() for proved digits."
    FEWER_ROWS = "Use .given() for fewer rows."
    FEWER_COLUMNS = "Use .marginal() for fewer columns."
    ONE_ENTRY = "Use .p() for one entry."
    EXPORT = "Use .to_dict() for all of it."
    LAPSE = "Allow for random responses: lapse=True fits their rate, and lapse=0.01 fixes it."
    ROWS_ARE_TRIALS = "If each row is one response, pass count=None."
    COUNT_COLUMN = "Name the column of counts with count=..."
    DROP_ROWS = "To leave out such rows, and count them, pass drop=True."
    SELECT_ROWS = "Choose rows with only={column: value}."


class Error(Exception):
    """The base of every error that exactrsa raises: a `cause`, and `hints` for the next step.

    A hint that is the same for the Python API and the command line is a plain string.
    """

    def __init__(self, cause: str, *hints: ErrorHint | str) -> None:
        super().__init__(cause, *hints)
        self.cause, self.hints = cause, hints

    def __str__(self) -> str:
        hint_texts = (hint.value if isinstance(hint, ErrorHint) else hint for hint in self.hints)
        return " ".join([self.cause, *hint_texts])

    def prepend_context(self, context: str) -> Self:
        """Return a copy whose message starts with `context`, such as a file name."""
        return type(self)(f"{context}: {self.cause}", *self.hints)


class ModelError(Error, ValueError):
    """The input is invalid: a bad value, an unknown label or symbol, a malformed file."""


class UndefinedError(Error):
    """The requested value is undefined in the model, as for a row with no probability mass."""


class TooLargeError(Error):
    """The computation would exceed the budget. The message suggests alternatives."""


class UndecidedError(Error):
    """The question is well posed, but no available method could decide it."""


@contextmanager
def prefix_errors(context: object) -> Iterator[None]:
    """Prepend `context`, such as a file name, to the message of any Error in the block."""
    try:
        yield
    except Error as error:
        raise error.prepend_context(str(context)) from None
