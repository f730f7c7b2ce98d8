"""Each file is compared with the same model written in Python. The samples pin format 1."""

import inspect
import pickle
import re
from pathlib import Path

import pytest
from sympy import Rational

import exactrsa as rsa
from exactrsa.io.model_loader import load

SAMPLES = Path(__file__).parents[1] / "samples"
SCALAR = {"some": ["few", "every"], "all": ["every"]}
LEXICON = 'lexicon = {some = ["few", "every"], all = ["every"]}\n'


@pytest.fixture
def load_toml(tmp_path):
    def write_and_load(text):
        (tmp_path / "model.toml").write_text(text, encoding="utf-8")
        return load(tmp_path / "model.toml")

    return write_and_load


def evaluate_tables(model):
    return [table.evalf(20).to_dict() for table in (model.speaker(2), model.listener(2))]


def test_scalar_model_loads_from_toml_and_csv():
    for model in (
        load(SAMPLES / "scalar.toml").subs({"lambda": 2}),
        load(str(SAMPLES / "scalar.csv"), alpha=2),
    ):
        assert model.listener(1).p("few", given="some").expr() == Rational(5, 6)


def test_samples_match_paper_models():
    exhaustivity = pickle.loads(pickle.dumps(load(SAMPLES / "exhaustivity.toml")))
    assert evaluate_tables(exhaustivity.subs({"epsilon": "0.01"})) == evaluate_tables(
        rsa.papers.exhaustivity()
    )
    assert evaluate_tables(load(SAMPLES / "fragments.toml").subs({"ε": "0.01"})) == evaluate_tables(
        rsa.papers.ellipsis()
    )


NOISE_ROWS = {"some": {"some": "0.9", "all": "0.1"}, "all": {"all": 1}}
WORD_NOISE = rsa.word_noise(
    deletion="1/9", insertion="1/8", replacement="1/7", vocabulary=["all", "a"]
)
ARGUMENTS = {
    "alpha = 1.000_000_000_000_000_000_1": {"alpha": "1.0000000000000000001"},
    'meanings = ["every", "few", "none"]': {"meanings": ["every", "few", "none"]},
    'prior = {few = "1/3", every = 2}': {"prior": {"few": "1/3", "every": 2}},
    "literal_prior = {few = 1, every = 2}": {"literal_prior": {"few": 1, "every": 2}},
    "cost = {all = -0.5}": {"cost": {"all": "-1/2"}},
    "speaker_bias = {some = 1, all = 2}": {"speaker_bias": {"some": 1, "all": 2}},
    "noise = {some = {some = 0.9, all = 0.1}, all = {all = 1}}": {"noise": NOISE_ROWS},
    "noise.confusion = {rate = 0.1, heard_as = ['all']}": {"noise": NOISE_ROWS},
    "noise.confusion = {rate = 0.1, among = ['all']}": {},
    "utterance_prior = {some = 1, all = 3}\nnoise.confusion.rate = 0.1": {
        "utterance_prior": {"some": 1, "all": 3},
        "noise": rsa.confusion("0.1"),
    },
    "fragments = ['']\n[noise.word_noise]\ndeletion = '1/9'\ninsertion = '1/8'\n"
    "replacement = '1/7'\nvocabulary = ['all', 'a']\n"
    "stressed = [{words = ['some']}, {factor = 3}]": {
        "fragments": [""],
        "noise": WORD_NOISE.stressed("some").stressed(factor=3),
    },
    "prosody = {clear = {}, fast.confusion.rate = 0.1}\nprosody_cost.clear = 1": {
        "prosody": {"clear": None, "fast": rsa.confusion("0.1")},
        "prosody_cost": {"clear": 1},
    },
    "observations = {glance = {few = 1, every = 0.5}, look = {every = 0.5}}": {
        "observations": {"glance": {"few": 1, "every": "1/2"}, "look": {"every": "1/2"}}
    },
    "question = {few = true, every = true}": {"question": lambda meaning: True},
    "goal = [{informative = true, weight = 0.5}, {expected = {few = 1, every = -1}}]": {
        "goal": rsa.informative() * "1/2" + rsa.expected({"few": 1, "every": -1})
    },
    "goal.informative.meaning = {few = 1, every = 1}": {"goal": rsa.informative(lambda m: 1)},
    "beliefs = {a = ['few', 'every'], b = ['every']}\ngoal.informative = 'meaning'": {
        "beliefs": {"a": ["few", "every"], "b": ["every"]},
        "goal": rsa.informative("meaning"),
    },
    "cost.all = 1\n[levels.2]\nalpha = 3\ncost = false": {
        "cost": {"all": 1},
        "levels": {2: {"alpha": 3, "cost": None}},
    },
}


@pytest.mark.parametrize("text", ARGUMENTS)
def test_toml_key_matches_model_argument(load_toml, text):
    assert evaluate_tables(load_toml(LEXICON + text)) == evaluate_tables(
        rsa.Model(SCALAR, **ARGUMENTS[text])
    )


@pytest.mark.parametrize(
    "name", sorted({*inspect.signature(rsa.Model).parameters} - {"lexicon", "utterances"})
)
def test_every_model_argument_has_key(load_toml, name):
    with pytest.raises(rsa.ModelError, match=f"model.toml: {name}: this must be"):
        load_toml(f"{LEXICON}{name} = 2020-01-01")


def test_numeric_list_items_equal_table_keys(load_toml):
    model = load_toml('lexicon = {tall = [1, 1.5]}\nprior = {1 = 1, "1.5" = 3}')
    assert model.listener(0).p("1.5", given="tall").expr() == Rational(3, 4)


@pytest.mark.parametrize(
    "line", ["alpha = inf", "alpha = +inf", 'alpha = "oo"', 'alpha = "∞"', "levels.1.alpha = inf"]
)
def test_alpha_may_be_infinite(load_toml, line):
    assert load_toml(LEXICON + line).listener(1).p("few", given="some").expr() == 1


@pytest.mark.parametrize("name", ["inf", "oo"])
def test_format_1_keeps_parameter_named_like_infinity(load_toml, name):
    model = load_toml(f'{LEXICON}alpha = "{name}"\nparameters.{name} = "positive"').subs({name: 2})
    assert model.listener(1).p("few", given="some").expr() == Rational(5, 6)


def test_graded_truth_and_booleans(load_toml):
    model = load_toml("lexicon.tall = {a = false, b = 0.25, c = true}")
    assert model.listener(0).p("b", given="tall").expr() == Rational(1, 5)


def test_lexicon_path_is_relative_to_model_file(load_toml, tmp_path):
    (tmp_path / "truth.csv").write_text(",few,every\nsome,1,1\nall,0,1\n")
    assert evaluate_tables(load_toml('lexicon = "truth.csv"\nalpha = 2')) == evaluate_tables(
        rsa.Model(SCALAR, alpha=2)
    )


def test_format_1_reads_prior_row_as_utterance(load_toml, tmp_path):
    (tmp_path / "truth.csv").write_text(",few,every\nsome,1,1\nprior,0.3,0.7\n")
    with pytest.warns(UserWarning, match="line 3: 'prior' looks like a prior"):
        assert load_toml('lexicon = "truth.csv"').utterances == ("some", "prior")


@pytest.mark.parametrize("key", ["noise", "prosody.plain"])
@pytest.mark.parametrize("heard", ["al", "All", "all "])
def test_format_1_reads_misspelt_heard_label_as_new_label(load_toml, key, heard):
    rows = f'{{some = {{some = 0.9, "{heard}" = 0.1}}, all = {{all = 1}}}}'
    with pytest.warns(UserWarning, match=f"{key}: 'some' is heard as '{heard}'.* to 'all'"):
        listener = load_toml(f"{LEXICON}{key} = {rows}").listener(0)
    assert listener.p("few", given=heard).expr() == Rational(1, 2)
    assert listener.p("few", given="all").expr() == 0


def test_format_1_accepts_heard_label_similar_to_two_utterances(load_toml):
    text = "lexicon = {no = [0], ball = [1], tall = [2]}\n[noise]\nball.ball = 1\ntall.tall = 1\n"
    with pytest.warns(UserWarning, match="'no' is heard as 'all'"):
        listener = load_toml(text + "no = {no = 0.5, all = 0.5}").listener(0)
    assert listener.p("0", given="all").expr() == 1


def test_fragments_do_not_split_units(load_toml):
    model = load_toml('lexicon = {"Bob went home" = ["b"]}\nfragments.units = ["went home"]')
    assert model.utterances == ("Bob went home", "Bob", "went home", "")


def test_slots_are_separated_by_commas(load_toml):
    model = load_toml(
        'lexicon = {"a, x" = [1], "b,x" = [2], "a, y" = [3]}\n'
        "noise.per_slot = [{confusion.rate = 0.1}, {}]"
    )
    listener = model.listener(0)
    assert listener.p("1", given="b,x").expr() == Rational(1, 10)
    assert listener.p("3", given="b, y").expr() == 1


def test_utterance_may_be_named_like_channel_builder(load_toml):
    model = load_toml(
        "lexicon = {confusion = [1], calm = [2]}\n"
        "noise = {confusion = {confusion = 0.5, calm = 0.5}, calm = {calm = 1}}"
    )
    assert model.listener(0).p("1", given="calm").expr() == Rational(1, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alpah = 2", "Unknown key 'alpah' in the file. Did you mean 'alpha'?"),
        ("version = 2\nnew = 1", "version: this release reads format 1, not 2"),
        ("alpha = lambda", "line 2, column 9"),
        ("alpha = 'lambda'", "alpha: The formula 'lambda' cannot be read: Unknown parameter"),
        ("alpha = true", "alpha: this must be a number, or a formula in quotes, not true"),
        ("alpha = -inf", "alpha: -inf is not a finite number"),
        ("cost.all = inf", "cost.all: inf is not a finite number, and only alpha may be"),
        ("alpha =\xa02", "non-breaking spaces"),
        ("alpha = -1", "alpha is -1, which is negative"),
        ("cost.'al l' = '1 +'", 'cost."al l": The formula'),
        ("cost.al = 1", "Unknown utterance 'al' in cost. Did you mean 'all'?"),
        ("prior = {0.5 = 1}", "Quote any key that contains a point"),
        ("meanings = ['few', ['every']]", "meanings[2]: this must be a label"),
        ("parameters.a = 'positive'", "parameters.a: no formula uses this parameter"),
        ("parameters.a = 'postive'", "parameters.a: Unknown range 'postive'. Did you mean"),
        ("parameters.'a b' = 'real'", "a parameter's name is"),
        ("[parameters]\na = 'real'\nalpha = 'a'", "move this line to the top"),
        ("noise.confusoin.rate = 0.1", "in noise. Did you mean 'confusion'?"),
        ("noise.confusion.rat = 0.1", "in noise.confusion. Did you mean 'rate'?"),
        ("noise.confusion = {}", "'rate' is missing from noise.confusion"),
        ("noise = {confusion.rate = 0.1, stressed = {}}", "confusion must be the only key"),
        ("noise = {some.som = 1, all.all = 1}", "Unknown utterance 'som' in noise"),
        ("goal = [{weight = 2}]", "goal[1]: a term of the goal has either"),
        ("levels.0.alpha = 2", "levels.0: a depth must be a positive integer"),
        ("levels.2.noise = {}", "Unknown key 'noise' in levels.2"),
    ],
)
def test_error_names_file_and_key(load_toml, text, message):
    with pytest.raises(rsa.ModelError, match=f"model.toml: .*{re.escape(message)}"):
        load_toml(LEXICON + text)


@pytest.mark.parametrize("value", ["'9**9**9'", "1e999999999", "9" * 5000, "[" * 5000], ids=len)
def test_oversized_value_is_rejected(load_toml, value):
    with pytest.raises(rsa.TooLargeError, match="model.toml"):
        load_toml(f"{LEXICON}alpha = {value}")


def test_unknown_suffix_is_rejected():
    with pytest.raises(rsa.ModelError, match="model.ods: .* save it as one of those"):
        load("model.ods")
