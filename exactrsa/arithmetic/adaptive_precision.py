"""Ball evaluation with increasing precision, until the result is determined."""

from collections.abc import Callable
from math import ceil, inf
from typing import overload

from flint import arb, ctx, fmpq

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.core.budget import (
    BudgetExceeded,
    attempt_within,
    limit_work,
    make_budget_error,
    scale_limit,
)
from exactrsa.errors import ErrorHint, UndecidedError

_MAX_PRECISION_BITS = 1_500_000
_INITIAL_ATTEMPT_COUNT = 4  # precision doublings before the exact value is tried
_EXACT_VALUE_WORK_LIMIT = 3
_NEAR_TIE_WORK_LIMIT = 2  # once a ball is tight, more precision rarely helps
_NEAR_TIE_RADIUS = 1e-30  # a narrower undecided ball is reported as a tie, not as too large


def _round_up_precision(bits: float) -> int:
    """Round up to one of four values in each doubling, so that requests share cached results."""
    step = max(64, 1 << (int(bits).bit_length() - 3))
    return ceil(bits / step) * step


@overload
def retry_with_precision[R](read: Callable[[], R | None], bits: int) -> R: ...
@overload
def retry_with_precision[R](
    read: Callable[[], R | None], bits: int, max_attempts: int, growth_factor: int = 2
) -> R | None: ...
def retry_with_precision[R](
    read: Callable[[], R | None], bits: int, max_attempts: float = inf, growth_factor: int = 2
) -> R | None:
    """Call `read` with increasing precision from `bits`, until it returns a non-None value."""
    while max_attempts > 0:
        max_bits = scale_limit(_MAX_PRECISION_BITS)
        if bits > max_bits:
            raise make_budget_error(
                f"it needs over {max_bits:,.0f} bits, as each level loses a few"
            )
        with working_precision(bits):
            result = read()
        if result is not None:
            return result
        bits *= growth_factor
        max_attempts -= 1
    return None


def evaluate_adaptively[R](
    enclose: Callable[[BallInterpreter], arb],
    bits: int,
    read_ball: Callable[[arb], R | None],
    compute_exact: Callable[[], fmpq | None],
    read_exact: Callable[[fmpq], R],
) -> R:
    """Return `read_ball(enclose(...))` at the first precision at which it is not None.

    No ball distinguishes zero from a tiny number, or a rounding tie from a near tie. So if a tight
    ball is insufficient, this tries `read_exact(compute_exact())`, and then more precision.
    """
    ball, is_tight = arb("nan"), False
    next_bits = _round_up_precision(bits)

    def try_current_precision() -> R | None:
        nonlocal ball, next_bits, is_tight
        ball = enclose(BallInterpreter(ctx.prec))
        next_bits = 2 * ctx.prec
        if not ball.is_finite():
            is_tight = False
            return None
        result = read_ball(ball)
        is_tight = result is None and ball.rad() < arb(2) ** -(next_bits // 4)
        return result

    for _ in range(_INITIAL_ATTEMPT_COUNT):
        result = retry_with_precision(try_current_precision, next_bits, max_attempts=1)
        if result is not None:
            return result
        if is_tight:
            break
    with attempt_within(_EXACT_VALUE_WORK_LIMIT):
        exact_value = compute_exact()
        if exact_value is not None:
            return read_exact(exact_value)
    try:
        with limit_work(_NEAR_TIE_WORK_LIMIT if is_tight else inf):
            return retry_with_precision(try_current_precision, next_bits)
    except BudgetExceeded:
        if not ball.is_finite() or ball.rad() > _NEAR_TIE_RADIUS:
            raise
    raise UndecidedError(
        f"The value lies in {ball.str(20, more=True)}. That is too close to zero, or to a tie in "
        "rounding, to decide, and its exact form does not decide it either.",
        "Near a tie, ask for one more digit.",
        ErrorHint.RAISE_BUDGET,
    )
