"""Work budgets, which bound every computation without a clock.

FLINT cannot be interrupted, so each expensive step is charged before it runs. Work is counted and
not timed, so whether a call succeeds does not depend on the machine or its load.

There are two scales:

- A *limit* (`*_WORK_LIMIT`) is in work units. One unit is about a second's work on a laptop.
  `limit_work` and `attempt_within` take limits.
- A *cost* (`*_COST`) is in millionths of a unit, so 1 is about a microsecond's work.
  `charge_work` takes a cost, and `get_remaining_budget` returns one.

Limits nest: a block gets at most what its enclosing block has left, and its work is charged to
both. Outside every limit, work is free. The user's `budget(factor)` multiplies all limits.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf

from exactrsa.errors import ErrorHint, ModelError, TooLargeError

COST_PER_WORK_UNIT = 1_000_000
EXACT_WORK_LIMIT = 4  # for a public call that returns a closed form
NUMERIC_WORK_LIMIT = 12  # for a public call that returns digits, the fallback for closed forms

# Serializes computations, because FLINT's precision is process-wide and models cache their levels.
LOCK = threading.RLock()


@dataclass(slots=True)
class _WorkCounter:
    remaining_cost: float


_counter: ContextVar[_WorkCounter | None] = ContextVar("work_counter", default=None)
_budget_factor: ContextVar[float] = ContextVar("budget_factor", default=1)


class BudgetExceeded(TooLargeError):
    """An internal limit was reached. `limit_public_call` adds the task and the hints."""


def make_budget_error(cause: str = "it needs more work than the budget allows") -> BudgetExceeded:
    """Return the error for a limit. `cause` completes the sentence "... is too large: "."""
    return BudgetExceeded(cause)


def get_remaining_budget() -> float:
    """Return the cost that the innermost limit still allows, or infinity if there is none."""
    counter = _counter.get()
    return inf if counter is None else counter.remaining_cost


def charge_work(cost: float) -> None:
    """Deduct the cost of a step that is about to run, or raise BudgetExceeded."""
    counter = _counter.get()
    if counter is not None:
        if cost > counter.remaining_cost:
            raise make_budget_error()
        counter.remaining_cost -= cost


def iterate_within_budget(steps: range, task: str, batch_size: int = 3) -> Iterator[int]:
    """Yield `steps`, and raise BudgetExceeded as soon as the rest is projected not to fit.

    The projection extrapolates the cost of the latest `batch_size` steps. The first batch is
    exempt, because it includes one-time setup.
    """
    for start in range(0, len(steps), batch_size):
        budget_before = get_remaining_budget()
        yield from steps[start : start + batch_size]
        if start == 0 or budget_before == inf:
            continue
        budget_after = get_remaining_budget()
        cost_per_step = (budget_before - budget_after) / batch_size
        remaining_step_count = len(steps) - start - batch_size
        if cost_per_step * remaining_step_count > budget_after:
            raise make_budget_error(f"{task} needs more work than the budget allows")


def scale_limit(limit: float) -> float:
    """Return a limit on size or work, multiplied by the factor of the current `budget`."""
    return limit * _budget_factor.get()


@contextmanager
def limit_work(work_units: float) -> Iterator[None]:
    """Limit the block to `work_units`, or to what the enclosing block has left if that is less."""
    outer_counter = _counter.get()
    granted_cost = min(scale_limit(work_units * COST_PER_WORK_UNIT), get_remaining_budget())
    counter = _WorkCounter(granted_cost)
    with LOCK:
        token = _counter.set(counter)
        try:
            yield
        finally:
            _counter.reset(token)
            if outer_counter is not None:
                outer_counter.remaining_cost -= granted_cost - counter.remaining_cost


@contextmanager
def attempt_within(work_units: float, *failures: type[Exception]) -> Iterator[None]:
    """Run an optional block, and skip the rest of it if it exceeds a limit or raises `failures`."""
    with suppress(BudgetExceeded, *failures), limit_work(work_units):
        yield


@contextmanager
def limit_work_independently(work_units: float) -> Iterator[None]:
    """Limit the block to `work_units`, ignoring enclosing limits and charging nothing to them.

    Use it for a cached result, which must not depend on which call computes it first.
    """
    token = _counter.set(None)
    try:
        with limit_work(work_units):
            yield
    finally:
        _counter.reset(token)


@contextmanager
def limit_public_call(work_units: float, task: str, *hints: ErrorHint | str) -> Iterator[None]:
    """Limit a public call, and report an excess as a TooLargeError with `task` and `hints`."""
    try:
        with limit_work(work_units):
            yield
    except RecursionError:
        raise TooLargeError(f"{task} is nested too deeply.", *hints) from None
    except BudgetExceeded as error:
        raise TooLargeError(
            f"{task} is too large: {error}.", *hints, ErrorHint.RAISE_BUDGET
        ) from None


@contextmanager
def budget(factor: float) -> Iterator[None]:
    """Multiply the work and size limits of each call inside a `with` block.

    Parameters
    ----------
    factor : int or float
        A positive, finite multiplier. The factors of nested blocks multiply.

    Examples
    --------
    >>> from exactrsa import Model
    >>> model = Model({"some": ["few", "every"], "all": ["every"]})
    >>> with budget(10):
    ...     model.listener(1).p("few", given="some").expr()
    3/4
    """
    if isinstance(factor, bool) or not isinstance(factor, int | float) or not 0 < factor < inf:
        raise ModelError(f"A budget is a positive number, such as 10, not {factor!r}.")
    token = _budget_factor.set(_budget_factor.get() * factor)
    try:
        yield
    finally:
        _budget_factor.reset(token)
