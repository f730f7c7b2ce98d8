"""The summary of the rows that a reader excluded from a fit's data."""

from collections import Counter
from collections.abc import Mapping

_MAX_REASON_COUNT = 5  # named in one summary, so that it stays readable


def format_dropped_rows(row_counts: Mapping[str, int]) -> str:
    """Return the commonest reasons in {reason: row count}, and the count of the other rows."""
    reasons = Counter(row_counts).most_common()
    parts = [f"{count:,} {reason}" for reason, count in reasons[:_MAX_REASON_COUNT]]
    other_count = sum(count for _, count in reasons[_MAX_REASON_COUNT:])
    if other_count:
        parts.append(f"and {other_count:,} more")
    return ", ".join(parts)
