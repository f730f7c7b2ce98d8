"""Reading the trials of a betting experiment."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError
from exactrsa.fitting.experiments.bets import Trials
from exactrsa.io.file_reader import FileSource
from exactrsa.io.records import read_records
from exactrsa.io.table_reader import SheetRow


def _read_bet(row: SheetRow, column: str, stake: float) -> float:
    amount = row.read_number(column)
    if not 0 <= amount <= stake:
        raise row.make_error(
            f"a bet must be from 0 to the stake, which is {stake:g}, not {row.get_cell(column)}.",
            column,
        )
    return float(amount)


def _read_object_count(row: SheetRow, column: str) -> int:
    count = row.read_number(column)
    if not count.is_integer() or count < 1:
        raise row.make_error(
            f"a number of objects must be a positive integer, not {row.get_cell(column)}.", column
        )
    return int(count)


def read_bets(
    path: FileSource,
    *,
    n1: str = "n_target_feature",
    n2: str = "n_other_feature",
    bet: str = "bet_target",
    include: str | bool = True,
    only: Mapping[str, Any] | None = None,
    stake: float = 100,
    drop: bool = False,
) -> Trials:
    """Return the bets in a table that has a row for each trial, and the number of excluded rows.

    Parameters
    ----------
    path : path, open file or DataFrame
    n1, n2 : str
        The columns of how many objects have the feature that is bet on, and the other feature.
    bet : str
        The column of bets.
    include : str or bool
        The column of flags for the trials to keep. True uses the column "include" if the table
        has it, and False keeps every trial.
    only : dict, optional
        {column: value or list of values}. Keeps the rows that match.
    stake : float
        The maximum bet.
    drop : bool
        Exclude rows with a missing value instead of raising ModelError.
    """
    flag_columns = [include] if isinstance(include, str) else []
    rows = read_records(path, [n1, n2, bet, *flag_columns], only)
    sheet = rows[0].sheet
    if include is True and sheet.has_column("include"):
        flag_columns = ["include"]
    complete_rows = rows
    if drop:
        columns = [n1, n2, bet, *flag_columns]
        complete_rows = [row for row in rows if not any(map(row.is_number_missing, columns))]
    if not complete_rows:
        raise ModelError(f"{sheet.name}: a value is missing from every trial.")
    included_rows = [row for row in complete_rows if all(map(row.read_bool, flag_columns))]
    if not included_rows:
        raise ModelError(
            f"{sheet.name}: the column {format_value(flag_columns[0])} excludes every trial."
        )
    bets = defaultdict(list)
    for row in included_rows:
        amount = _read_bet(row, bet, stake)
        bets[_read_object_count(row, n1), _read_object_count(row, n2)].append(amount)
    return Trials(dict(bets), len(rows) - len(included_rows))
