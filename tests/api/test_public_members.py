"""The public members of each class in `exactrsa.__all__` are exactly the documented ones."""

import re
from pathlib import Path

import pytest

import exactrsa as rsa

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
PUBLIC_CLASSES = [name for name in rsa.__all__ if isinstance(getattr(rsa, name), type)]

MODEL_MEMBERS = "latex listener meanings parameters speaker subs utterances"
FACTOR_MEMBERS = """at equations evalf exp latex limit log named normalize p parameters records
    rename softmax subs sum to_dict variables"""
DOCUMENTED_MEMBERS = {
    "Claim": "latex",
    "Document": "add figure latex section text write",
    "Factor": FACTOR_MEMBERS,
    "Fit": """aic bic dropped estimates held_out level log_likelihood notes plot point predictions
        r_squared responses size values""",
    "Model": MODEL_MEMBERS,
    "Quantity": "bounds diff evalf exp expr float latex limit log parameters series steps subs",
    "Steps": "latex names",
    "Table": f"{FACTOR_MEMBERS} conditions given marginal outcomes",
    "Uncertain": MODEL_MEMBERS,
    "Verdict": "constraints counterexample holds latex method ranges sides",
}
# The package uses these to reword an error for the command line, or to add its location.
INTERNAL_ERROR_MEMBERS = {"cause", "hints", "prepend_context"}


def collect_public_members(public_class):
    """Return the methods, properties, fields and instance attributes that exactrsa defines."""
    names = set()
    for base in public_class.__mro__:
        if base.__module__.startswith("exactrsa"):
            names.update(vars(base), base.__static_attributes__, base.__annotations__)
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("class_name", PUBLIC_CLASSES)
def test_class_has_exactly_the_listed_members(class_name):
    public_class = getattr(rsa, class_name)
    members = collect_public_members(public_class)
    if issubclass(public_class, rsa.Error):
        members -= INTERNAL_ERROR_MEMBERS
    assert members == set(DOCUMENTED_MEMBERS.get(class_name, "").split())


@pytest.mark.parametrize("class_name", DOCUMENTED_MEMBERS)
def test_listed_members_appear_in_docs_or_class_docstring(class_name):
    pages = [path.read_text("utf-8") for path in DOCS_DIRECTORY.glob("*.md")]
    text = "\n".join([*pages, getattr(rsa, class_name).__doc__])
    for name in DOCUMENTED_MEMBERS[class_name].split():
        is_in_code = re.search(rf"[`.]{name}\b", text)
        is_numpydoc_entry = re.search(rf"^{name} : ", text, re.MULTILINE)
        assert is_in_code or is_numpydoc_entry, name
