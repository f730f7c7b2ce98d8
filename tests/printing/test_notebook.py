"""Results as a real Jupyter kernel displays them."""

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")
pytest.importorskip("ipykernel")

SETUP = """
import exactrsa as rsa
alpha, epsilon = rsa.positive("alpha"), rsa.rate("epsilon")
model = rsa.Model({"<b>$5_%": ["few", "every"], "all": ["every"]}, alpha=alpha)
p = model.listener(1).p("few", given="<b>$5_%")
deep = rsa.papers.exhaustivity(alpha, epsilon).listener(10**6)
"""
CELLS = {
    "model": "model",
    "table": "model.listener(1)",
    "quantity": "p",
    "digits": "p.subs({alpha: '1/3'}).log() * 10**70",
    "steps": "p.steps()",
    "many steps": "model.listener(30).p('few', given='<b>$5_%').steps()",
    "verdict": "rsa.prove(p > 0)",
    "deep table": "deep",
    "deep digits": "deep.subs({alpha: 2, epsilon: 0.01}).evalf()",
    "deep quantity": "deep.p('Bob', given={'utterance': 'Bob', 'prosody': 'plain'})",
    "large table": "rsa.Model({n: [n] for n in range(2000)}).listener(1)",
    "steps after init_printing": "import sympy; sympy.init_printing(); p.steps()",
}


@pytest.fixture(scope="module")
def displayed():
    """Each cell's output by MIME type. A cell that ran its full computation would time out."""
    cells = [nbformat.v4.new_code_cell(source) for source in (SETUP, *CELLS.values())]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.NotebookClient(notebook, timeout=120, kernel_name="python3").execute()
    outputs = [cell.outputs for cell in notebook.cells[1:]]
    assert all([part.output_type for part in parts] == ["execute_result"] for parts in outputs)
    return {name: parts[0].data for name, parts in zip(CELLS, outputs)}


def test_model_displays_its_equations(displayed):
    assert "2 utterances" in displayed["model"]["text/html"]
    assert r"\exp\left(\alpha" in displayed["model"]["text/html"]


def test_labels_are_escaped_in_html(displayed):
    html = displayed["table"]["text/html"]
    assert 'mathjax_ignore">&lt;b&gt;$5_%</th>' in html and "<b>" not in html
    assert r"\frac{2^{\alpha} + 1}{2^{\alpha} + 2}" in html


def test_labels_are_escaped_in_mathjax(displayed):
    assert r"{\lt}\text{b}{\gt}\$\text{5}\_\%" in displayed["steps"]["text/latex"]


def test_steps_display_is_independent_of_init_printing(displayed):
    assert displayed["steps after init_printing"]["text/latex"] == displayed["steps"]["text/latex"]


def test_quantities_and_verdicts_are_typeset(displayed):
    assert r"\frac{2^{\alpha} + 1}{2^{\alpha} + 2}" in displayed["quantity"]["text/latex"]
    assert r"\approx" in displayed["digits"]["text/latex"]
    assert r"$0 &lt; \alpha &lt; \infty$" in displayed["verdict"]["text/html"]


def test_long_results_are_truncated(displayed):
    assert "more steps" in displayed["many steps"]["text/latex"]
    assert "more steps" in displayed["many steps"]["text/plain"]
    assert "1,970 more rows" in displayed["large table"]["text/html"]


@pytest.mark.parametrize("name", ["deep table", "deep digits", "deep quantity"])
def test_display_skips_expensive_computation(displayed, name):
    assert "not computed" in displayed[name]["text/plain"]
