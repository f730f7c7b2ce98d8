import ast
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import naive
import pytest

import exactrsa as rsa
from derivations import __main__ as report
from derivations import ellipsis, maths, size_principle
from derivations import question_under_discussion as qud
from derivations.page import Page, run_derivation
from derivations.sections import SECTION_NAMES

ROOT = Path(__file__).parent.parent
FILES = sorted(ROOT.glob("derivations/*.py"))


def run_python(*arguments, working_directory, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"} | variables
    command = [sys.executable, *arguments]
    result = subprocess.run(
        command, cwd=working_directory, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("derivations")


@pytest.fixture(scope="module")
def output(working_directory):
    return run_python(
        "-m", "derivations", working_directory=working_directory, PYTHONIOENCODING="cp1252"
    )  # as on Windows


@pytest.fixture(scope="module")
def source(output, working_directory):
    return (working_directory / "report/report.tex").read_text("utf-8")


@pytest.mark.parametrize(
    "value",  # from derivations by hand, and from an independent implementation in mpmath
    [
        r"\frac{n_{2}^{\alpha}}{n_{1}^{\alpha} + n_{2}^{\alpha}}",
        r"|w|^{- \alpha}",
        "151/160",
        "0.943875",
        "1 0.425303 0.413628 0.512947 0.504789",
        "10 0.991865 0.000258539 0.999738 0.000498087",
        "10 0.981156 0.614012 0.409115",
        r"10 0.997296 6.33788 \times 10^{-5} 0.999936 0.000106221",
        "{177}{418}",
        "{60026}{120053}",
        "depth 9 12 15 21 27",
        "0.340007980197",
        "0.992357726465",
        "0.997401346420",
        "exhaustivity 1 0.248 0.236",
        "exhaustivity 1/2 0.222655 0.222164",
        "scalar 2 0.997401 0 ",
        "scalar 1 0.319 0.348",
        "two places 2 0.981166 0.613956",
        r"R_n = \frac{1}{2}",
        "0.99992498",
        "0.99999925",
        "up to 114, and weakens it at depth 115",
    ],
)
def test_report_contains_expected_value(source, value):
    assert value in " ".join(re.sub("[$&]", "", source).split())


def test_summary_fits_80_by_24_terminal(output):
    lines = output.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert {int(line[:2]) for line in lines if line[:2].strip().isdigit()} == set(range(1, 13))
    for result in ["size**(-alpha)", "n2**alpha/(n1**alpha + n2**alpha)", "35/242", "depth 115"]:
        assert result in output
    assert str(Path("report/report.tex")) in lines[-1]


def test_report_has_numbered_propositions_with_proofs(source):
    numbers = re.findall(r"\\textbf\{Proposition (\d+\.\d+)", source)
    assert len(numbers) == len(set(numbers)) == source.count(r"\emph{Proof.}") > 15
    assert not re.search("Checked:|Proved:|FAILED", source)


def test_report_compiles_without_overfull_boxes(output, working_directory):
    if shutil.which("pdflatex") is None:
        pytest.skip("pdflatex is not installed")
    output_directory = working_directory / "report"
    assert (output_directory / "report.pdf").read_bytes().startswith(b"%PDF")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    result = subprocess.run(command, cwd=output_directory, capture_output=True, encoding="latin-1")
    assert result.returncode == 0, result.stdout
    log = (output_directory / "report.log").read_text("latin-1")
    assert re.findall("Overfull.*|Missing character.*", log) == []


def test_report_has_every_section_and_figure(source, working_directory):
    assert source.count(r"\section{") == len(SECTION_NAMES)
    figures = re.findall(r"\\includegraphics\[.*?\]\{(.*?)\}", source)
    assert set(figures) == {file.name for file in working_directory.glob("report/*.pdf")} - {
        "report.pdf"
    }
    assert len(figures) >= len(SECTION_NAMES) or find_spec("matplotlib") is None


def test_report_builds_without_optional_dependencies(tmp_path):
    sitecustomize = "import sys; sys.modules.update(matplotlib=None, scipy=None, numpy=None)"
    (tmp_path / "sitecustomize.py").write_text(
        sitecustomize
    )  # so that it applies in the workers too
    paths = os.pathsep.join(map(str, [ROOT, tmp_path]))
    output = run_python("-m", "derivations", working_directory=tmp_path, PATH="", PYTHONPATH=paths)
    assert "which needs matplotlib" in output and "Skipped the PDF" in output
    assert [file.name for file in (tmp_path / "report").iterdir()] == ["report.tex"]


def test_single_derivation_runs_as_script(tmp_path):
    output = run_python("-m", "derivations.size_principle", working_directory=tmp_path)
    assert "Proposition 1." in output and "L_0(o | w_1) = 1/w1" in output and "$" not in output


def test_document_concatenates_text_fragments():
    document = rsa.Document("T").text("5% of ", rsa.Raw("$x_1$"), ".\n\nNext")
    assert "5\\% of $x_1$.\n\nNext" in document.latex()


def test_maths_notation_converts_to_latex():
    latex = " ".join(maths.format_latex("L_1(only Bob | “Bob”) → log ε").split())
    assert latex == r"L_1(\text{only Bob} \mid \text{``Bob''}) \to \log \varepsilon"
    assert "R(x = 1) &" in maths.format_latex_equations({"R(x = 1) ≈": 2})


def test_every_script_is_listed():
    scripts = [file.stem for file in FILES if "def derive(" in file.read_text("utf-8")]
    assert scripts == sorted(SECTION_NAMES)


@pytest.mark.parametrize("signals", [False, True])
def test_question_model_matches_naive_implementation(signals):
    def build_channel(*rates):
        def compute_probability(intended, heard):
            x, y = (1 - rate if a == b else rate for a, b, rate in zip(intended, heard, rates))
            return x * y

        return {
            intended: {heard: compute_probability(intended, heard) for heard in qud.PAIRS}
            for intended in qud.PAIRS
        }

    def describe_model(question):
        stressed_rate, plain_rate = Fraction(1, 200), Fraction(1, 100)
        topic = {"meaning": {pair: pair[question == "to whom"] for pair in qud.PAIRS}}
        topic |= {"question": None} if signals else {}
        rates = {
            "plain": (plain_rate, plain_rate),
            "X": (stressed_rate, plain_rate),
            "Y": (plain_rate, stressed_rate),
        }
        return {
            "lexicon": {pair: {pair: 1} for pair in qud.PAIRS},
            "meanings": qud.PAIRS,
            "alpha": 2,
            "prosody": {name: build_channel(*pair) for name, pair in rates.items()},
            "goal": [(1, "informative", topic)],
        }

    heard = {"utterance": [("Mary", "Bill")], "prosody": ["X"]}
    expected = naive.Naive(describe_model, question={"who": 1, "to whom": 1})
    value = expected.query_listener(4, {"question": ["who"]}, heard)
    assert float(qud.compute_who_belief(qud.build_introduction_model(signals=signals), 4)) == float(
        value
    )


def test_incorrect_model_fails_derivation(monkeypatch):
    original = rsa.papers.size_principle
    monkeypatch.setattr(
        rsa.papers, "size_principle", lambda sizes, alpha: original(sizes, 2 * alpha)
    )
    with pytest.raises(SystemExit, match="FAILED: Proposition 1. Let the word"):
        run_derivation(size_principle.derive)


def test_worker_failure_fails_report(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "ProcessPoolExecutor", ThreadPoolExecutor)
    monkeypatch.setattr(report, "SECTION_NAMES", ["size_principle"])
    monkeypatch.setattr(report, "SLOWEST_FIRST", ["size_principle"])
    monkeypatch.setattr(size_principle, "NORMALIZER", 1)
    monkeypatch.setattr(sys, "argv", ["derivations", "--folder", str(tmp_path)])
    with pytest.raises(SystemExit, match="FAILED: Proposition 1.1"):
        report.main()
    assert "FAILED" in (tmp_path / "report.tex").read_text("utf-8")


def test_word_noise_matches_enumerated_edits():
    def compute_bob_likelihood(
        name, rate
    ):  # all words are deleted but one, or all and one is inserted
        kept = 1 - rate if name == "Bob" else rate / 2  # or replaced, by one of two other names
        one_word_left = rate**4 * (1 - rate) * (kept + 4 * rate / 3) * (1 - rate) ** 6
        return one_word_left + rate**5 * 6 * rate / 3 * (1 - rate) ** 5

    rate = Fraction(1, 100)
    model = rsa.papers.ellipsis(
        2, rate, insertion=rate, replacement=rate, vocabulary=ellipsis.NAMES
    )
    expected = compute_bob_likelihood("Bob", rate) / sum(
        compute_bob_likelihood(name, rate) for name in ellipsis.NAMES
    )
    assert ellipsis.compute_bob_belief(model, 0) == expected


def test_false_or_undecided_claim_is_failure():
    p = rsa.papers.bet().p("red")
    page = Page()
    page.check_claims("true", p > 0.5, True)
    page.check_claims("false", p > 0.5, p > 0.7)
    page.check_claims("undecided", rsa.prove(p > 0.5, budget=1e-9))
    assert page.failures == ["false", "undecided"]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_only_public_names_are_used(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("exactrsa"):
            assert {alias.name for alias in node.names} <= set(import_module(node.module).__all__)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "rsa":
            assert node.attr in rsa.__all__
