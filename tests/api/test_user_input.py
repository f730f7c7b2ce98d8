"""Mappings, array scalars and look-alike labels in queries, and propositions on slides."""

import shutil
import subprocess
from types import MappingProxyType

import numpy
import pytest
from sympy import Piecewise, Rational

import exactrsa as rsa

ALPHA = rsa.positive("alpha")
MODEL = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=ALPHA)
FEW = MODEL.listener(1).p("few", given="some")


@pytest.mark.parametrize("make_mapping", [frozendict, MappingProxyType])
def test_outcome_and_condition_accept_any_mapping(make_mapping):
    listener, heard = MODEL.subs({ALPHA: 1}).listener(1), make_mapping({"utterance": "some"})
    assert listener.p(make_mapping({"meaning": ["few"]}), given=heard).expr() == Rational(3, 4)
    assert list(listener.given(heard).to_dict()) == ["some"]


def test_frozendict_label_is_not_read_as_assignment():
    red, blue = frozendict(color="red"), frozendict(color="blue")
    listener = rsa.Model({"thing": [red, blue]}).listener(0)
    assert listener.p(red, given="thing").expr() == Rational(1, 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_infinite_array_scalar_is_a_limit_target(dtype):
    assert FEW.limit(ALPHA, numpy.array(numpy.inf, dtype)) == 1


def test_number_and_string_labels_print_differently():
    model = rsa.Model({"u": [1, "1"], "v": ["1"], "w": [1, 2]}, alpha=ALPHA)
    assert "S_2(u | 1) = " in str(steps := model.listener(2).p(1, given="u").steps())
    assert "L_1('1' | u) = " in str(steps)
    listener = model.subs({ALPHA: 1}).listener(1)
    claim = listener.p(1, given="u") > listener.p("1", given="u")
    assert r"\text{1} \mid \text{u}) > L_{1}(\text{'1'} \mid" in claim.latex()


def test_proposition_states_a_piecewise():
    claim = Piecewise((1, ALPHA < 1), (0, True)) < FEW
    assert r"\begin{cases}" in claim.latex({ALPHA: (1, 2)}, proof=False)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_result_compiles_inside_a_beamer_frame(tmp_path):
    results = [FEW > "1/2", FEW > "5/6", rsa.prove(FEW > "5/6"), FEW, FEW.steps(), MODEL]
    parts = list(map(rsa.latex, [*results, MODEL.listener(1), [{"[x]": "[y]"}]]))
    assert not [part for part in parts if part.startswith(("{", "[", "<"))]
    frames = "".join(f"\\begin{{frame}}\n{part}\n\\end{{frame}}\n" for part in parts)
    preamble = r"\documentclass{beamer}\usepackage{amsmath,amssymb,booktabs,longtable}"
    source = rf"{preamble}\begin{{document}}{frames}\end{{document}}"
    (tmp_path / "slides.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-no-shell-escape", "-draftmode", "-interaction=nonstopmode", "slides"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert run.returncode == 0, run.stdout[-2000:]
