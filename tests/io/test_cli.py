import csv
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from math import log2
from pathlib import Path

import pytest

from exactrsa import papers
from exactrsa.errors import Error, ErrorHint
from exactrsa.io.cli import commands
from exactrsa.io.cli.argument_parser import PAPER_NAMES, TABLE_FORMATS
from exactrsa.io.cli.error_hints import format_error
from exactrsa.io.cli.formats import TABLE_FORMATTERS
from exactrsa.io.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Run a command line in a directory that contains copies of the samples."""
    shutil.copytree(Path(__file__).parents[1] / "samples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_line(line, status=0):
        try:
            actual_status = main(shlex.split(line))
        except SystemExit as exit_error:
            actual_status = exit_error.code
        out, err = capsys.readouterr()
        assert actual_status == status, err
        if status:
            assert not out and err.count("\n") == 1
        return err if status else out

    return run_line


def parse_csv(text):
    return list(csv.reader(io.StringIO(text)))


# L1(few | some) is (2^α + 1)/(2^α + 2), by hand.
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("scalar.toml --set lambda=2", "5/6"),
        ("scalar.toml --set 'lambda=log(3)/log(2)'", "4/5"),
        ("scalar.toml", "(2**lambda + 1)/(2**lambda + 2)"),
        ("scalar.toml --set lambda=2 --digits 4", "0.8333"),
        ("scalar.toml --limit lambda=0", "2/3"),
        ("scalar.toml --limit lambda=oo", "1"),
        ("scalar.csv", "3/4"),
        ("scalar.csv --set alpha=2", "5/6"),
        ("scalar.csv --free alpha", "(2**alpha + 1)/(2**alpha + 2)"),
        ("scalar.csv --set alpha=S", "(2**S + 1)/(2**S + 2)"),
        ("scalar.csv --set alpha=S --limit S=0", "2/3"),
        ("scalar.csv --limit alpha=inf", "1"),
    ],
)
def test_set_free_and_limit_options(run_cli, options, expected):
    assert parse_csv(run_cli(f"show {options} --listener 1 --format csv"))[1][:2] == [
        "some",
        expected,
    ]


def find_code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "block", find_code_blocks("command-line.md", "console"), ids=lambda b: b[11:40]
)
def test_documented_command_prints_documented_output(run_cli, block):
    command, _, expected_output = block.removeprefix("$ exactrsa ").partition("\n")
    if command.startswith("fit"):
        pytest.importorskip("scipy")
    assert run_cli(command).split() == expected_output.split()


@pytest.mark.parametrize("block", find_code_blocks("files.md", "toml"), ids=len)
def test_documented_toml_file_loads(run_cli, block):
    Path("model.toml").write_text(block, "utf-8")
    assert run_cli("show model.toml --listener 0").startswith("L0(meaning")


def test_speaker_option(run_cli):
    assert parse_csv(run_cli("show scalar.csv --speaker 1 --format csv")) == [
        ["meaning", "some", "all"],
        ["few", "1", "0"],
        ["every", "1/3", "2/3"],
    ]


def test_limits_apply_in_order(run_cli):
    Path("order.toml").write_text(
        'lexicon.u = {x = "a", y = "b"}\nparameters = {a = "positive", b = "positive"}'
    )
    line = "show order.toml --listener 0 --format csv --limit {}=0 --limit {}=0"
    assert parse_csv(run_cli(line.format("a", "b")))[1] == ["u", "0", "1"]
    assert parse_csv(run_cli(line.format("b", "a")))[1] == ["u", "1", "0"]


@pytest.mark.parametrize("name", PAPER_NAMES)
def test_show_accepts_every_paper_model(run_cli, name):
    agent = "" if name == "bet" else "--listener 1"
    table = json.loads(run_cli(f"show {name.replace('_', '-')} {agent} --digits 12 --format json"))
    assert sum(map(float, table["values"][0])) == pytest.approx(1)


def test_show_bet_model(run_cli):  # Frank et al. (2009), eq. 12
    assert parse_csv(run_cli("show bet --set n2=3 --format csv")) == [
        ["red", "circle"],
        ["3/4", "1/4"],
    ]


def test_limit_differs_from_substitution(run_cli):  # Bergen & Goodman (2015), Figure 1
    line = "show ellipsis --listener 0 --given Bob --format csv"
    assert parse_csv(run_cli(f"{line} --limit epsilon=0"))[1:] == [["Bob", "0", "1", "0"]]
    assert parse_csv(run_cli(f"{line} --set epsilon=0"))[1:] == [["Bob", "NA", "NA", "NA"]]


def test_undefined_row_is_null_with_warning(run_cli, capsys):
    assert main(shlex.split("show ellipsis --listener 0 --set epsilon=0 --format json")) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["values"][2:4] == [["0", "0", "1"], None]
    assert "no probability mass" in err


def test_toml_file_matches_paper_model(run_cli):
    options = "--listener 2 --marginal meaning --set epsilon=1/20 --digits 8 --format csv"
    paper_output = run_cli(f"show exhaustivity {options}")
    assert parse_csv(paper_output)[0] == ["utterance", "prosody", "Alice", "Bob", "both"]
    assert run_cli(f"show exhaustivity.toml {options}") == paper_output


def test_json_format(run_cli):
    assert json.loads(run_cli("show scalar.csv --listener 0 --digits 2 --format json")) == {
        "table": "L0(meaning | utterance)",
        "digits": 2,
        "given": [{"utterance": "some"}, {"utterance": "all"}],
        "outcomes": [{"meaning": "few"}, {"meaning": "every"}],
        "values": [["0.50", "0.50"], ["0", "1.0"]],
    }


def test_formats_escape_labels(run_cli):
    Path("special.toml").write_text(r'lexicon."=1+1" = ["a|b\n*c*", "<b>", "-1", "@x", "50%"]')
    line = "show special.toml --listener 0 --format"
    header, row = parse_csv(run_cli(f"{line} csv"))
    assert [row[0], *header[1:]] == ["'=1+1", "a|b\n*c*", "<b>", "-1", "'@x", "50%"]
    assert r"| a\|b \*c\* " in run_cli(f"{line} markdown") and r"\<b\>" in run_cli(
        f"{line} markdown"
    )
    assert r"50\%" in run_cli(f"{line} latex")


@pytest.mark.parametrize("label", ["a\r=1+1", "a\n=1+1", 'a\r\n"b"'])
def test_csv_quotes_line_breaks(run_cli, label):
    Path("special.toml").write_text(f"lexicon.{json.dumps(label)} = [{json.dumps(label)}]")
    out = run_cli("show special.toml --listener 0 --format csv")
    assert list(csv.reader(io.StringIO(out, newline=""))) == [["utterance", label], [label, "1"]]


def test_output_is_utf_8_under_windows_code_page():
    command = [sys.executable, "-m", "exactrsa", "show", "bet", "--limit", "alpha=0"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = subprocess.run(command, capture_output=True, env=environment, timeout=60)
    assert "alpha → 0" in process.stdout.decode()


def test_only_text_format_truncates_columns(run_cli):
    Path("wide.csv").write_text("," + ",".join(f"m{n}" for n in range(50)) + "\nu" + ",1" * 50)
    assert re.search("10 more columns .* --format csv", run_cli("show wide.csv --listener 1"))
    for format_name in ("csv", "json", "markdown"):
        assert run_cli(f"show wide.csv --listener 1 --format {format_name}").count("1/50") == 50


def test_csv_does_not_round_exact_values(run_cli):  # the closed form at α = 300
    out = run_cli("show scalar.csv --listener 1 --set alpha=300 --format csv")
    assert parse_csv(out)[1][2] == f"1/{2**300 + 2}"


@pytest.mark.parametrize("format_name", ["csv", "json", "markdown", "latex"])
def test_table_over_budget_is_error(run_cli, format_name):
    line = (
        f"show scalar_stress --listener 9 --free alpha,epsilon --budget 0.02 --format {format_name}"
    )
    assert "--budget" in run_cli(line, status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("elipsis", "Did you mean 'ellipsis'?"),
        ("none.toml", "none.toml: cannot be read"),
        ("made_up_counts.csv", "made_up_counts.csv, line 3: the utterance 'every' is listed twice"),
        ("bet", "Leave out --listener"),
        ("scalar.toml --set lamda=2", "--set lamda: Unknown parameter 'lamda'. Did you mean"),
        ("scalar.toml --set alpha=2", "The known ones are 'lambda'"),
        ("scalar.toml --set lambda=9**9**9", "--set lambda: The formula '9**9**9'"),
        ("scalar.toml --set lambda=-1", "lambda cannot be -1"),
        ("scalar.toml --set lambda=inf", "Use --limit lambda=inf"),
        ("scalar.toml --set lambda=1 --set lambda=2", "two values"),
        ("scalar.toml --set lambda=1 --limit lambda=2", "--set gives it a value"),
        ("scalar.toml --limit lambda=1 --limit lambda=2", "two limits"),
        ("scalar.toml --digits 3", "Give values with --set"),
        ("exhaustivity --set k=alpha --set alpha=3", "--set gives it a value"),
        ("exhaustivity --set epsilon=2", "negative"),
        ("scalar.csv --marginal meanings", "in --marginal. Did you mean 'meaning'?"),
        ("scalar.csv --given sum", "Unknown utterance 'sum' in --given"),
        ("scalar.csv --output scalar.csv", "this is an input"),
        ("scalar.csv --output out.pdf", "show cannot write pdf"),
        ("scalar.csv --output none/out.csv", "out.csv: cannot be written"),
    ],
)
def test_error_prints_one_line(run_cli, line, message):
    assert message in run_cli(f"show {line} --listener 1", status=1)


@pytest.mark.parametrize(
    "line",
    ["", "show", "show bet --set x", "show bet --listener 1 --speaker 1", "show bet --digits 0"],
)
def test_usage_error_mentions_help(run_cli, line):
    assert "--help" in run_cli(line, status=2)


@pytest.mark.parametrize(
    "command",
    [
        "show scalar.csv --listener 1",
        "report scalar.csv",
        "fit scalar.csv made_up_counts.csv --speaker 1",
    ],
)
def test_dash_is_standard_output(run_cli, command):
    assert run_cli(f"{command} -o -") == run_cli(command) != ""
    assert not Path("-").exists()


def test_only_accepts_several_values_and_blanks(run_cli):
    rows = ["A,,every,all,80", "B,,every,some,20", "C,,every,some,1", "A,timeout,every,some,2"]
    Path("groups.csv").write_text("\n".join(["group,error,given,response,count", *rows]))
    options = "--speaker 1 --only group=A --only group=B --only error= --format json"
    (result,) = json.loads(run_cli(f"fit scalar.csv groups.csv {options}"))
    assert result["responses"] == 100
    assert result["estimates"]["alpha"]["value"] == pytest.approx(2)


def test_failed_run_keeps_existing_output(run_cli, tmp_path):
    out = Path("out.csv")
    out.write_text("old")
    out.chmod(0o600)
    mode, before = out.stat().st_mode, set(tmp_path.iterdir())
    run_cli("show scalar.toml --listener 1 --digits 3 -o out.csv", status=1)
    assert out.read_text() == "old"
    assert run_cli("show scalar.csv --listener 1 -o out.csv") == ""
    assert parse_csv(out.read_text())[1] == ["some", "3/4", "1/4"]
    assert (out.stat().st_mode, set(tmp_path.iterdir())) == (mode, before)


def test_interrupt_exits_with_130(run_cli, monkeypatch):
    def raise_interrupt(options):
        raise KeyboardInterrupt

    monkeypatch.setitem(commands.COMMANDS, "show", raise_interrupt)
    assert "interrupted" in run_cli("show bet", status=130)


@pytest.mark.parametrize("start", [["-m", "exactrsa"], ["exactrsa"]], ids=["module", "script"])
@pytest.mark.parametrize("module", ["argparse", "difflib", "sympy"])
def test_interrupt_during_import_is_quiet(tmp_path, start, module):
    script = "from exactrsa.io.cli.main import main\nraise SystemExit(main())"
    (tmp_path / "exactrsa").write_text(script)
    (tmp_path / f"{module}.py").write_text("raise KeyboardInterrupt")
    command = [sys.executable, *start, "show", "bet"]
    environment = os.environ | {"PYTHONPATH": str(DOCS.parent)}
    process = subprocess.run(
        command, capture_output=True, cwd=tmp_path, env=environment, timeout=60
    )
    assert (process.returncode, process.stderr.strip()) == (130, b"exactrsa: interrupted.")


@pytest.mark.parametrize("line", ["--help", "--version", "show --help", "fit --help"])
def test_help_does_not_import_sympy(tmp_path, line):
    for module in ("sympy", "flint"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('imported')")
    command = [sys.executable, "-m", "exactrsa", *line.split()]
    environment = os.environ | {"PYTHONPATH": str(DOCS.parent)}
    process = subprocess.run(
        command, capture_output=True, cwd=tmp_path, env=environment, timeout=60
    )
    assert (process.returncode, process.stderr) == (0, b"")
    assert b"exactrsa" in process.stdout


def test_parser_lists_every_paper_and_format():
    assert list(PAPER_NAMES) == papers.__all__
    assert list(TABLE_FORMATS) == list(TABLE_FORMATTERS)


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in another way")
def test_closed_pipe_exits_with_141():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "exactrsa", "show", "bet"]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_report_contains_tables_and_title(run_cli):
    source = run_cli("report scalar.toml --set lambda=2 --depth 2 --title '50% & more'")
    assert source.startswith(r"\documentclass") and source.count(r"\toprule") == 5
    assert r"\frac{5}{6}" in source and r"\frac{37}{38}" in source and r"50\% \& more" in source


def test_oversized_report_hint_omits_show_options(run_cli):
    lines = [",".join(["", *(f"m{n}" for n in range(500))])]
    Path("large.csv").write_text("\n".join(lines + [f"u{n}" + ",1" * 500 for n in range(500)]))
    message = run_cli("report large.csv", status=1)
    assert "exactrsa show" in message and "--given" not in message


@pytest.mark.parametrize("command", commands.COMMANDS)
def test_hints_name_only_supported_options(run_cli, command):
    hint = format_error(Error("The label 'x.subs()' is odd.", *ErrorHint), command)
    assert hint.startswith("The label 'x.subs()' is odd.") and hint.count("(") == 1
    assert set(re.findall("--[a-z-]+", hint)) <= set(
        re.findall("--[a-z-]+", run_cli(f"{command} -h"))
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_report_compiles_to_pdf(run_cli):
    run_cli("report exhaustivity --limit epsilon=0 -o report.pdf")
    assert Path("report.pdf").read_bytes().startswith(b"%PDF")


def run_fit(run_cli, line):
    pytest.importorskip("scipy")
    return json.loads(run_cli(f"fit {line} --format json"))


def test_fit_estimates_free_parameter(run_cli):  # S1(all | every) = 2^α/(2^α + 1) = 80/100
    for model, name in (("scalar.csv", "alpha"), ("scalar.toml", "lambda")):
        (result,) = run_fit(run_cli, f"{model} made_up_counts.csv --speaker 1")
        assert result["estimates"][name]["value"] == pytest.approx(2)
    assert "2.0000" in run_cli("fit scalar.csv made_up_counts.csv --speaker 1")


def test_fit_respects_range(run_cli):
    (result,) = run_fit(run_cli, "scalar.csv made_up_counts.csv --speaker 1 --range alpha=0,1")
    assert result["estimates"]["alpha"]["value"] == 1
    assert result["estimates"]["alpha"]["status"] == "boundary"


def test_fit_compares_depths_on_trials_with_other_columns(run_cli):  # L1(few | some) = 3/4
    Path("trials.csv").write_text(
        "Heard;Chose;Keep\n" + "some;few;1\n" * 3 + "some;every;1\nall;few;0"
    )
    line = "scalar.csv trials.csv --listener 0-2 --set alpha=1 --trials --only keep=1"
    result = run_fit(run_cli, f"{line} --given-column heard --response-column chose")
    assert [record["table"] for record in result] == ["L1", "L2", "L0"]


def test_fit_suggests_and_estimates_lapse_rate(run_cli):  # S1(all | few) = lapse/2 = 1/10
    pytest.importorskip("scipy")
    Path("lapses.csv").write_text("given,response,n\nfew,some,9\nfew,all,1\n")
    line = "scalar.csv lapses.csv --speaker 1 --set alpha=1 --count-column n"
    assert "--lapse 0.01" in run_cli(f"fit {line}", status=1)
    assert run_fit(run_cli, f"{line} --lapse")[0]["estimates"]["lapse"]["value"] == pytest.approx(
        0.2
    )
    assert not run_fit(run_cli, f"{line} --lapse 1/5")[0]["estimates"]


def test_fit_to_qing_and_frankes_speakers(run_cli, reference):
    counts = shlex.quote(str(reference / "data/qing_franke_2015/counts.csv"))
    (result,) = run_fit(run_cli, f"reference_game {counts} --speaker 1 --only task=speaker")
    assert result["estimates"]["alpha"]["value"] == pytest.approx(log2(254 / 34))


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        ("given,response\nevery,all", "--count-column. If each row is one response, add --trials"),
        ("task,given,response,count\nprior,,few,3", "with --only COLUMN=VALUE"),
    ],
)
def test_unexpected_counts_layout_suggests_option(run_cli, content, hint):
    Path("other.csv").write_text(content)
    assert hint in run_cli("fit scalar.csv other.csv --speaker 1", status=1)


def test_infinite_depth(run_cli):
    # The fixed point of t = √t + 2 is t = 4.
    assert "3/4" in run_cli("show scalar.csv --listener oo --set alpha=1/2")
    comparison = run_cli("fit scalar.csv made_up_counts.csv --speaker 1,∞ --set alpha=1/2")
    assert "Soo" in comparison and "S1" in comparison
