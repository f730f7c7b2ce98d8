"""The commands `show`, `report` and `fit`."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from math import inf
from pathlib import Path
from typing import Any

from exactrsa.api.factors import Table
from exactrsa.core.labels import format_label, require_known_label
from exactrsa.errors import ModelError, prefix_errors
from exactrsa.io.cli.argument_parser import FIT_FORMATS, TABLE_FORMATS
from exactrsa.io.cli.formats import TABLE_FORMATTERS
from exactrsa.io.cli.output import write_output
from exactrsa.io.cli.parameter_overrides import ParameterOverrides
from exactrsa.io.formula_parser import parse_formula
from exactrsa.models.model import Model
lazy from exactrsa.api.document import Document
lazy from exactrsa.fitting import Fit, compare, fit
lazy from exactrsa.io.counts import Counts, read_counts

_FORMATS_BY_SUFFIX = frozendict(
    {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".pdf": "pdf"}
)
_FIT_JSON_FIELDS = ("level", "log_likelihood", "aic", "bic", "responses", "dropped", "notes")


def _select_agent(model: Model | Table, options: Namespace) -> tuple[Callable[[Any], Table], Any]:
    """Return the function from a depth to a table, and the value of --listener or --speaker."""
    if isinstance(model, Table):
        if options.listener is not None or options.speaker is not None:
            raise ModelError(f"{options.model} is one table. Leave out --listener and --speaker.")
        return lambda depth: model, None
    if options.listener is not None:
        return model.listener, options.listener
    if options.speaker is not None:
        return model.speaker, options.speaker
    raise ModelError(f"{options.command} needs a depth, as in --listener 1 or --speaker 1.")


def _select_format(options: Namespace, supported: Sequence[str]) -> str:
    suffix = options.output.suffix.lower() if options.output else ""
    format_name = options.format or _FORMATS_BY_SUFFIX.get(suffix, "text")
    if format_name not in supported:
        raise ModelError(
            f"{options.output}: {options.command} cannot write {format_name}. "
            f"Give --output the suffix of one of its formats: {', '.join(supported)}."
        )
    return format_name


def _marginalize(table: Table, variables: list[str]) -> Table:
    for name in variables:
        require_known_label(name, "outcome variable", table._view.outcome_variables, "--marginal")
    return table.marginal(*variables)


def _select_conditions(table: Table, label_texts: list[str]) -> Table:
    """Keep the rows whose first given variable prints as one of `label_texts`."""
    variable = next(iter(table._view.given_variables), "condition")
    labels = {format_label(row[variable]): row[variable] for row in table.conditions if row}
    for text in label_texts:
        require_known_label(format_label(text), variable, labels, "--given")
    return table.given([labels[format_label(text)] for text in label_texts])


def run_show(options: Namespace) -> None:
    format_table = TABLE_FORMATTERS[_select_format(options, TABLE_FORMATS)]
    overrides = ParameterOverrides(options)
    build_table, depth = _select_agent(overrides.build_model(), options)
    table = overrides.apply_limits(build_table(depth))
    if options.marginal:
        table = _marginalize(table, options.marginal)
    if options.given:
        table = _select_conditions(table, options.given)
    if options.digits:
        table = table.evalf(options.digits)
    with prefix_errors(options.model):
        text = format_table(table)
    write_output(text, options.output)


def _build_report_tables(model: Model | Table, max_depth: int) -> dict[str, Table]:
    """Return the tables by section title."""
    if isinstance(model, Table):
        return {"Learner": model}
    tables = {"Literal listener": model.listener(0)}
    for depth in range(1, max_depth + 1):
        tables[f"Speaker at depth {depth}"] = model.speaker(depth)
        tables[f"Listener at depth {depth}"] = model.listener(depth)
    return tables


def run_report(options: Namespace) -> None:
    overrides = ParameterOverrides(options)
    model = overrides.build_model()
    document = Document(options.title or Path(options.model).stem)
    document.section("Model")
    if options.set:
        assignments = ", ".join(f"{name} = {value}" for name, value in options.set)
        document.text(f"With {assignments}.")
    if isinstance(model, Model):
        document.add(model)
    for title, table in _build_report_tables(model, options.depth).items():
        table = overrides.apply_limits(table)
        with prefix_errors(f"{options.model}: {title}"):
            document.section(title).add(table, digits=options.digits)
    if options.output and options.output.suffix.lower() == ".pdf":
        document.write(options.output)
    else:
        write_output(document.latex(), options.output)


def _parse_ranges(overrides: ParameterOverrides, options: Namespace) -> dict[str, Any]:
    ranges = {}
    for name, text in options.range:
        with prefix_errors(f"--range {name}"):
            if text.count(",") != 1:
                raise ModelError(f"expected LOW,HIGH, as in 0,10, not {text!r}.")
            is_fitted_lapse = name == "lapse" and options.lapse is True
            if not is_fitted_lapse:
                overrides.make_symbolic(name)
            ranges[name] = tuple(overrides.parse_endpoint(end.strip()) for end in text.split(","))
    return ranges


def _parse_lapse(option: str | bool) -> Any:
    """Return the fixed lapse rate, or True if it is to be fitted."""
    if isinstance(option, bool):
        return option
    with prefix_errors("--lapse"):
        return parse_formula(option, {})


def _read_counts_file(options: Namespace, table: Table) -> Counts:
    only: dict[str, list[str]] = {}
    for column, value in options.only:
        only.setdefault(column, []).append(value)
    return read_counts(
        options.counts,
        table,
        given=options.given_column or "given",
        response=options.response_column or "response",
        count=None if options.trials else options.count_column,
        only=only,
        drop=options.drop,
    )


def _encode_infinity(value: object) -> object:
    """Return an infinity as a string, since JSON has no number for it."""
    return str(value) if value in (inf, -inf) else value


def _serialize_fit(table_name: str, result: Fit) -> dict[str, Any]:
    estimates = {
        parameter: {field: _encode_infinity(value) for field, value in estimate._asdict().items()}
        for parameter, estimate in result.estimates.items()
    }
    statistics = {field: getattr(result, field) for field in _FIT_JSON_FIELDS}
    return {"table": table_name, "estimates": estimates, **statistics}


def run_fit(options: Namespace) -> None:
    format_name = _select_format(options, FIT_FORMATS)
    overrides = ParameterOverrides(options)
    ranges = _parse_ranges(overrides, options)
    lapse = _parse_lapse(options.lapse)
    build_table, depths = _select_agent(overrides.build_model(), options)
    distinct_depths = dict.fromkeys(depths or [None])
    tables = [overrides.apply_limits(build_table(depth)) for depth in distinct_depths]
    counts = _read_counts_file(options, tables[0])
    fits = {}
    for table in tables:
        agent_letter, depth, *_ = table._view.heading
        name = agent_letter if depth is None else f"{agent_letter}{depth}"
        with prefix_errors(f"{options.counts}, fitting {name}"):
            fits[name] = fit(table, counts, lapse=lapse, where=ranges, level=options.level)
            fits[name].estimates  # noqa: B018  (computed here, so that its errors get the prefix)
    comparison = compare(fits)
    if format_name == "json":
        records = [_serialize_fit(str(name), result) for name, result in comparison.fits.items()]
        text = json.dumps(records, indent=2)
    elif len(fits) > 1:
        text = str(comparison)
    else:
        text = str(comparison.fits[comparison.best])
    write_output(text, options.output)


COMMANDS = {"show": run_show, "report": run_report, "fit": run_fit}
