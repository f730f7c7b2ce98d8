"""An error for bad input names the label, the cause and the next step. Unusual input works."""

from decimal import Decimal
from fractions import Fraction
from itertools import count

import numpy
import pytest
import sympy
from sympy import Rational

import exactrsa as rsa
from exactrsa import confusion, expected, informative, papers, word_noise

alpha, epsilon, c = rsa.positive("alpha"), rsa.rate("epsilon"), rsa.real("c")
SCALE = {"some": ["few", "every"], "all": ["every"]}
NOISELESS_ROW = {"all": {"all": 1}}


def make_scale_model(**options):
    return rsa.Model(**{"lexicon": SCALE} | options)


def compute_implicature(depth=1, **options):
    return make_scale_model(**options).listener(depth).p("few", given="some")


class Column(list):
    """Like a pandas Series: it has keys, yet iterates over its values."""

    keys = None


BAD_ARGUMENTS = [
    ({"lexicon": ["some"]}, "lexicon must be a dict"),
    ({"lexicon": {}}, "empty. Give at least one"),
    ({"lexicon": {"some": "few"}}, r"lexicon\['some'\] must be a list.*brackets"),
    ({"lexicon": {"some": [["few"]]}}, r"lexicon\['some'\].*cannot be a label"),
    ({"lexicon": {"some": len}}, r"lexicon\['some'\].*Write it out"),
    ({"lexicon": {"some": Column([1, 0])}}, r"lexicon\['some'\] is a Column. Write it out"),
    ({"lexicon": {"some": {"few": -1}}}, r"\['some'\]\['few'\] is -1, which is negative"),
    ({"meanings": ["few", "every", "few"]}, "'few' is listed twice in meanings. Remove"),
    ({"meanings": ["few", "evry"]}, "'every'.*Did you mean 'evry'"),
    ({"prior": [1, 2]}, "prior must be a dict"),
    ({"prior": {"few": 1}}, "no weight for 'every'. Give every meaning"),
    ({"prior": {"few": 1, "evry": 1}}, "'evry' in prior. Did you mean 'every'"),
    ({"prior": {"few": 1, "every": 1, "zero": 1}}, "'zero'.*list every meaning"),
    ({"prior": {"few": 0, "every": 0}}, "Every weight in prior is zero"),
    ({"prior": {"few": -alpha, "every": 1}}, r"prior\['few'\] is -alpha, which is negative"),
    ({"prior": {"few": c - 1, "every": -c}}, "No value of c"),
    ({"alpha": 0}, r"limit\(alpha, 0\)"),
    ({"alpha": -1}, "alpha is -1.*Make it positive"),
    ({"cost": {"al": 1}}, "'al' in cost. Did you mean 'all'"),
    ({"prosody_cost": {"loud": 1}}, "prosody 'loud'"),
    ({"speaker_bias": {"some": 1}}, "speaker_bias has no weight for 'all'"),
    ({"fragments": ["some"]}, "'some' is in both"),
    ({"noise": 0.1}, r"confusion\(0.01\)"),
    ({"noise": NOISELESS_ROW}, "no row for 'some'. If it is always heard correctly"),
    ({"noise": NOISELESS_ROW | {"some": {"some": 0.9, "all": 0.2}}}, r"\['some'\] sum to 11/10"),
    ({"noise": NOISELESS_ROW | {"some": {"some": 1, "all": epsilon}}}, r"sum to epsilon \+ 1"),
    ({"noise": NOISELESS_ROW | {"some": {"some": 1.1, "all": -0.1}}}, r"\['all'\] is -1/10"),
    ({"noise": NOISELESS_ROW | {"some": {"somee": 1}}}, "Did you mean 'some'"),
    ({"noise": confusion(2)}, "'some' is heard correctly.*Lower the rate"),
    ({"noise": confusion(epsilon, ["al"])}, "Did you mean 'all'"),
    ({"noise": confusion(epsilon).stressed("al")}, "Did you mean 'all'"),
    ({"noise": confusion(epsilon).stressed(factor=0)}, "stress factor is 0"),
    ({"noise": rsa.per_slot(None, None)}, "tuple of 2 parts, and 'some' is not"),
    ({"noise": word_noise(deletion=2)}, "deletion rate.*at most 1"),
    ({"noise": word_noise(units=["some of"])}, "'some of' is in no sentence"),
    ({"noise": word_noise(insertion=epsilon, vocabulary=[""])}, "vocabulary contains ''"),
    ({"noise": confusion(0), "prosody": {"plain": None}}, "cannot both be given"),
    ({"prosody": {}}, "prosody is empty"),
    ({"prosody": {"loud": NOISELESS_ROW}}, r"prosody\['loud'\] has no row for 'some'"),
    ({"observations": {"o": ["few"]}}, "given the meaning 'every' sum to 0"),
    ({"observations": {"o": ["few", "evry"]}}, "Did you mean 'every'"),
    ({"beliefs": {}}, "beliefs is empty"),
    ({"beliefs": {"o": []}}, r"beliefs\['o'\] leaves no meaning"),
    ({"beliefs": {"o": ["few"]}, "prior": {"few": 1, "every": 1}}, "cannot both be given"),
    (
        {"beliefs": {"o": ["few"]}, "literal_prior": {"few": 1, "every": 1}},
        "'every', which no state",
    ),
    ({"question": "meaning"}, "question must be a function or a dict"),
    ({"question": {"few": 1}}, "no entry for 'every'"),
    ({"question": int}, "question failed on 'few'"),
    ({"question": list}, "for 'few', which cannot be a label"),
    ({"question": len, "goal": expected(len)}, "question would have no effect"),
    ({"goal": informative}, "goal must be a weighted sum"),
    ({"goal": expected(str)}, r"expected\(\)\['few'\]"),
    ({"levels": {0: {}}}, "from 1 up, not 0"),
    ({"levels": {2: {"alfa": 1}}}, "Did you mean 'alpha'"),
    ({"levels": {2: {"cost": {"al": 1}}}}, r"levels\[2\].*Did you mean 'all'"),
]


@pytest.mark.parametrize(("options", "message"), BAD_ARGUMENTS, ids=[m for _, m in BAD_ARGUMENTS])
def test_bad_argument_is_rejected_when_the_model_is_made(options, message):
    with pytest.raises(rsa.ModelError, match=message):
        make_scale_model(**options)


@pytest.mark.parametrize(
    "value",
    [
        float("nan"),
        float("inf"),
        sympy.nan,
        sympy.oo,
        sympy.I,
        1j,
        None,
        [1],
        "1/0",
        "alpha",
        "1+1",
    ],
)
def test_value_must_be_a_finite_real_number(value):
    with pytest.raises(rsa.ModelError, match=r"prior\['few'\]"):
        make_scale_model(prior={"few": value, "every": 1})


def test_string_is_never_executed(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for attempt in (
        lambda: make_scale_model(alpha=code),
        lambda: compute_implicature(alpha=alpha).subs({alpha: code}),
    ):
        with pytest.raises(rsa.ModelError):
            attempt()
    assert rsa.Model({code: [code]}).listener(1).p(code, given=code).steps()
    assert not list(tmp_path.iterdir())


def make_uncertain_model(**latents):
    return rsa.uncertain(lambda t: make_scale_model(), **latents)


BAD_CALLS = [
    (lambda: make_scale_model().listener(-1), "from 0 up, not -1"),
    (lambda: make_scale_model().listener(1.5), "must be an integer"),
    (lambda: make_scale_model().listener(True), "not True"),
    (lambda: make_scale_model().listener(numpy.array([1, 2])), "not array"),
    (lambda: make_scale_model().speaker(0), "from 1 up, not 0"),
    (lambda: make_scale_model().listener(1).p("few"), "Say which utterance is given"),
    (lambda: make_scale_model().listener(1).p("fev", given="some"), "Did you mean 'few'"),
    (
        lambda: make_scale_model().listener(1).p({"meening": "few"}, given="some"),
        "Did you mean 'meaning'",
    ),
    (lambda: make_scale_model().listener(1).marginal("prosody"), "variable 'prosody'"),
    (lambda: make_scale_model(goal=informative("lexicon")).speaker(1), "variable 'lexicon'"),
    (lambda: compute_implicature(alpha=alpha).subs({"alfa": 1}), "'alfa'. Did you mean 'alpha'"),
    (lambda: compute_implicature(alpha=alpha).subs({alpha: -1}), "alpha cannot be -1"),
    (lambda: compute_implicature(alpha=alpha).diff(epsilon), "parameter.*epsilon"),
    (lambda: compute_implicature(alpha=alpha).evalf(), r"depends on alpha.*\.subs"),
    (lambda: compute_implicature().evalf(0), "digits must be"),
    (lambda: informative() - 1, "Give costs as `cost`"),
    (lambda: informative() * informative(), "cannot be multiplied"),
    (lambda: informative() / 0, "divided by 0"),
    (lambda: word_noise(insertion=epsilon, vocabulary=[]), "vocabulary is empty"),
    (lambda: rsa.fragments("Bob went home"), "sentences must be a list"),
    (lambda: rsa.refinements(SCALE, fixed=["al"]), "Did you mean 'all'"),
    (lambda: make_uncertain_model(), "at least one latent"),
    (lambda: make_uncertain_model(t=[]), "t has no value"),
    (lambda: make_uncertain_model(t=[1, 1]), "1 is listed twice in t"),
    (lambda: make_uncertain_model(t={1: -1}), r"t\[1\] is -1"),
    (lambda: make_uncertain_model(t=[{"a": numpy.ones(2)}]), "cannot be a label"),
    (lambda: make_uncertain_model(s=[1]), "build failed on s=1.*each latent by name"),
    (lambda: make_uncertain_model(meaning=[1]), "Rename this latent"),
    (lambda: rsa.uncertain(lambda t: SCALE, t=[1]), "must be a Model"),
    (lambda: rsa.uncertain(lambda t: make_scale_model(alpha=t), t=[1, -1]), "for t=-1: alpha"),
    (
        lambda: rsa.uncertain(lambda p: make_scale_model(prosody=p), p=[None, {"s": None}]),
        "Only some",
    ),
    (lambda: rsa.learn({}, []), "at least one model"),
    (lambda: rsa.learn({"h": make_scale_model()}, ("some", "few")), "not an .utterance, meaning."),
    (lambda: rsa.learn({"h": make_scale_model()}, [("some", "fev")]), "Did you mean 'few'"),
    (lambda: papers.bet(0, 2), "n1.*at least 1"),
    (lambda: papers.size_principle([1, 2]), "sizes must be a dict"),
]


@pytest.mark.parametrize(("call", "message"), BAD_CALLS, ids=[m for _, m in BAD_CALLS])
def test_bad_call_is_rejected(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


def make_one_to_one_model(size, **options):
    return rsa.Model({i: [i] for i in range(size)}, **options)


OVERSIZED = {
    "depth": lambda: compute_implicature(10**9).evalf(),
    "exact digits": lambda: compute_implicature(60, alpha=3).expr(),
    "steps": lambda: compute_implicature(10**7).steps(),
    "exponent": lambda: compute_implicature(alpha=10**100).expr(),
    "decimal": lambda: make_scale_model(alpha="1e999999999"),
    "digits": lambda: compute_implicature(alpha=0.5).evalf(10**9),
    "channel": lambda: (
        make_one_to_one_model(10_000, noise=confusion(epsilon)).listener(0).p(0, given=0).expr()
    ),
    "prosodies": lambda: make_one_to_one_model(10_000, prosody=dict.fromkeys(range(10_000))),
    "latent values": lambda: make_uncertain_model(t=count()),
    "latent settings": lambda: make_uncertain_model(t=range(1000), s=range(1000)),
    "refinements": lambda: rsa.refinements({"a": range(40)}),
    "fragments": lambda: rsa.fragments([tuple(range(40))]),
    "word noise": lambda: (
        rsa.Model({tuple(range(12)): [1]}, noise=word_noise(insertion=epsilon))
        .listener(0)
        .conditions
    ),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_work_is_rejected(name):
    with pytest.raises(rsa.TooLargeError), rsa.budget(0.2):
        OVERSIZED[name]()


UNUSUAL_LABELS = [
    (None, 0, ""),
    ((), (0, 1), ((0,), 1)),
    (alpha, sympy.Symbol("x"), sympy.Integer(3)),
    (numpy.int64(1), numpy.float64(2.5), numpy.str_("x")),
    ("meaning", "utterance", "data"),
    (frozenset(), frozenset([1]), len),
    ("ñ", "多", "a\nb"),
]


@pytest.mark.parametrize("rotation", range(3))
@pytest.mark.parametrize("labels", UNUSUAL_LABELS, ids=str)
def test_any_hashable_is_a_label(labels, rotation):
    first, second, third = labels[rotation:] + labels[:rotation]

    def build(latent):
        return rsa.Model(
            {first: [first, second], second: [second]},
            alpha=alpha,
            prosody={third: None},
            beliefs={first: [first], third: [second]},
        )

    plain = rsa.Model({first: [first, second], second: [second]}, alpha=alpha)
    for agents in (plain, build(None), rsa.uncertain(build, latent=labels)):
        quantity = agents.listener(1).p(first, given=first)
        assert quantity.expr() == (2**alpha + 1) / (2**alpha + 2)
        assert quantity.steps() and str(agents.speaker(1))
    assert rsa.learn(dict.fromkeys(labels, plain), [(first, first)]).p(third) == Rational(1, 3)


def test_any_iterable_is_a_list():
    lexicon = {"some": (m for m in ("few", "every")), "all": numpy.array(["every"])}
    assert compute_implicature(lexicon=lexicon, meanings={"few", "every"}).expr() == Rational(3, 4)
    lexicons = rsa.uncertain(rsa.Model, lexicon=iter([SCALE]))
    assert lexicons.listener(numpy.int64(1)).p("few", given="some").expr() == Rational(3, 4)


@pytest.mark.parametrize(
    "tenth",
    [0.1, "0.1", "1/10", "1e-1", Fraction(1, 10), Decimal("0.1"), sympy.Float(0.1)]
    + [numpy.float64(0.1), numpy.float32(0.1), numpy.array(0.1)],
    ids=repr,
)
def test_any_kind_of_number_is_read_exactly(tenth):
    assert compute_implicature(0, prior={"few": tenth, "every": 1}).expr() == Rational(1, 11)


def test_label_of_wrong_variable_or_type_is_explained():
    listener = rsa.Model({"some": ["few", sympy.Rational(1, 4)]}).listener(0)
    with pytest.raises(rsa.ModelError, match="'some': it is a value of utterance"):
        listener.p("some", given="few")
    with pytest.raises(rsa.ModelError, match="type float, and the label 1/4 is of type Rational"):
        listener.p(0.25, given="some")
