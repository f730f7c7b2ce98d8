"""Figures saved with matplotlib's pgf backend, which passes their text to TeX."""

import shutil
import subprocess

import pytest

import exactrsa as rsa

matplotlib = pytest.importorskip("matplotlib")
from matplotlib.figure import Figure  # noqa: E402

HAS_PGF = shutil.which("kpsewhich") and subprocess.getoutput("kpsewhich pgf.sty")
pytestmark = pytest.mark.skipif(not HAS_PGF, reason="needs pdflatex and pgf")

ALPHA, EPSILON = rsa.positive("alpha"), rsa.rate("epsilon")
LABELS = ["α", "50% & #1", "$5 {x", r"\undefined_a^b~", "∃¬∀ ◇ é ą", "[a]--<b>"]


@pytest.fixture(autouse=True)
def select_pdflatex():
    with matplotlib.rc_context({"pgf.texsystem": "pdflatex"}):
        yield


def test_every_plot_compiles(tmp_path):
    figure = Figure(figsize=(14, 8), layout="constrained")
    axes = figure.subplots(2, 3).flat
    table = rsa.Model({label: list(dict.fromkeys([label, "α"])) for label in LABELS}).listener(1)
    speaker = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=ALPHA).speaker(1)
    quantity = speaker.p("all", given="every") * EPSILON
    grid = {ALPHA: [1, 99], EPSILON: [0.5, 0.999]}
    records = rsa.sweep(dict.fromkeys(LABELS[:3], quantity), grid)
    rsa.plot.heatmap(table, ax=axes[0])
    rsa.plot.bars(table, ax=axes[1])
    rsa.plot.curves(records, ALPHA, by=EPSILON, ax=axes[2])
    rsa.plot.surface(records, ALPHA, EPSILON, LABELS[1], ax=axes[3])
    rsa.plot.region(quantity > 0, ALPHA, EPSILON, where={ALPHA: (1, 2)}, ax=axes[4])
    figure.savefig(tmp_path / "figure.pdf", backend="pgf")
    assert (tmp_path / "figure.pdf").stat().st_size > 0
    assert [text.get_text() for text in axes[0].get_yticklabels()] == LABELS


def test_labels_are_escaped_and_user_text_is_not(tmp_path):
    ax = rsa.plot.bars(rsa.Model({"α&": ["a"]}).listener(0), ax=Figure().subplots())
    ax.set_xlabel(r"$\beta_1$")
    ax.figure.savefig(tmp_path / "figure.pgf")
    source = (tmp_path / "figure.pgf").read_text("utf-8")
    assert r"\ensuremath{\alpha}" in source
    assert r"\&" in source
    assert r"$\beta_1$" in source


def test_unsupported_character_is_printed_as_code_point(tmp_path):
    ax = rsa.plot.bars(rsa.Model({"Ж": ["a"]}).listener(0), ax=Figure().subplots())
    with pytest.warns(UserWarning, match="pdflatex cannot typeset 'Ж'"):
        ax.figure.savefig(tmp_path / "figure.pgf")
    assert "[U+0416]" in (tmp_path / "figure.pgf").read_text("utf-8")
