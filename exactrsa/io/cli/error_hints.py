"""Error hints in terms of command-line options. A hint that has no such option is omitted."""

from exactrsa.errors import Error, ErrorHint

_COMMON_HINTS = {
    ErrorHint.RAISE_BUDGET: "To allow more work, add --budget 10.",
    ErrorHint.SUBSTITUTE: "Give values with --set NAME=VALUE.",
    ErrorHint.ZERO_ALPHA_LIMIT: "Use --limit for it in place of --set.",
    ErrorHint.LIMIT: "For the behaviour near that value, use --limit in place of --set.",
}
_TABLE_HINTS = _COMMON_HINTS | {
    ErrorHint.FORMULA: "For the formula, leave out --digits.",
    ErrorHint.DIGITS: "For proved digits, add --digits 6.",
}
_SHOW_HINTS = _TABLE_HINTS | {
    ErrorHint.FEWER_ROWS: "Use --given for fewer rows.",
    ErrorHint.FEWER_COLUMNS: "Use --marginal for fewer columns.",
}
_REPORT_HINTS = _TABLE_HINTS | {
    ErrorHint.FEWER_ROWS: "Use `exactrsa show` for part of it, or for CSV."
}
_FIT_HINTS = _COMMON_HINTS | {
    ErrorHint.NARROW_RANGES: "Narrow the ranges with --range NAME=LOW,HIGH.",
    ErrorHint.LAPSE: "Allow for random responses: --lapse fits their rate; --lapse 0.01 fixes it.",
    ErrorHint.ROWS_ARE_TRIALS: "If each row is one response, add --trials.",
    ErrorHint.COUNT_COLUMN: "Name the column of counts with --count-column.",
    ErrorHint.DROP_ROWS: "To leave out such rows, and count them, add --drop.",
    ErrorHint.SELECT_ROWS: "Choose rows with --only COLUMN=VALUE.",
}
_HINTS_BY_COMMAND = frozendict(show=_SHOW_HINTS, report=_REPORT_HINTS, fit=_FIT_HINTS)


def format_error(error: Error, command: str = "show") -> str:
    hint_texts = _HINTS_BY_COMMAND[command]
    sentences = [error.cause]
    for hint in error.hints:
        text = hint_texts.get(hint) if isinstance(hint, ErrorHint) else hint
        if text:
            sentences.append(text)
    return " ".join(sentences)
