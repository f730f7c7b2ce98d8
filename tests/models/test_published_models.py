"""Seventeen published models, against the numbers that WebPPL, Church and pypragmods printed.

Each builder takes a case's inputs and uses public names only. A case names its variables in its
own way, so `compute_probability` translates each query.
"""

import json
from fractions import Fraction
from types import SimpleNamespace

import pytest
from sympy import Rational, exp, log

import exactrsa as rsa
from exactrsa import expected, informative


def zip_to_dict(labels, values):
    return dict(zip(labels, values, strict=True))


def make_table(labels, rows):
    return {key: zip_to_dict(labels, row) for key, row in rows.items()}


def build_base_model(case, truth, **options):
    """Build what most cases share: truth, priors, costs and rationality."""
    meanings = case.meanings
    shared = {"alpha": case.alpha, "meanings": meanings}
    for argument, name, labels in (
        ("prior", "prior", meanings),
        ("literal_prior", "prior_L0", meanings),
        ("cost", "cost", case.utterances),
    ):
        if hasattr(case, name):
            shared[argument] = zip_to_dict(labels, getattr(case, name))
    return rsa.Model(make_table(meanings, truth), **shared | options)


def build_plain_model(case):
    return build_base_model(case, case.truth)


def build_cost_outside_alpha_model(case):
    bias = {u: exp(-Rational(c)) for u, c in zip(case.utterances, case.cost)}
    return build_base_model(case, case.truth, cost=None, speaker_bias=bias)


def build_graded_model(case):
    truth = {u: [exp(Rational(v)) for v in row] for u, row in case.semantic_value.items()}
    return build_cost_outside_alpha_model(SimpleNamespace(**vars(case), truth=truth))


def build_generics_model(case):
    passed = [sum(Fraction(m) > Fraction(t) for t in case.thresholds) for m in case.meanings]
    return build_base_model(case, {"generic": passed, "silence": [1] * len(passed)})


def build_adjective_model(case):
    def build(threshold):
        expensive = [int(float(m) >= float(threshold)) for m in case.meanings]
        return build_base_model(case, {"expensive": expensive, "silence": [1] * len(expensive)})

    return rsa.uncertain(build, threshold=case.thresholds)


def build_lexical_uncertainty_model(case):
    return rsa.uncertain(
        lambda lexicon: build_base_model(case, case.truth[lexicon]), lexicon=list(case.truth)
    )


def build_question_model(case):
    def build(qud):
        return build_base_model(
            case, case.truth, question=zip_to_dict(case.meanings, case.qud[qud])
        )

    return rsa.uncertain(build, qud=zip_to_dict(case.qud, case.qud_prior))


def build_scope_model(case):
    def build(scope, qud):
        endorsing = {2: {"alpha": 1, "cost": None, "question": None}}
        question = zip_to_dict(case.meanings, case.qud[qud])
        return build_base_model(case, case.truth[scope], question=question, levels=endorsing)

    scopes = zip_to_dict(case.truth, case.scope_prior)
    return rsa.uncertain(build, scope=scopes, qud=zip_to_dict(case.qud, case.qud_prior))


def build_expertise_model(case):
    naive = case.w_state * informative()
    expert = naive + case.w_lexicon * informative("lexicon")

    def build(lexicon):
        return build_base_model(case, case.truth[lexicon], goal=naive, levels={2: {"goal": expert}})

    return rsa.uncertain(build, lexicon=list(case.truth))


def build_politeness_model(case):
    kind = expected(zip_to_dict(case.meanings, case.value))
    w_inf, w_soc, w_pres = map(rsa.positive, ("w_inf", "w_soc", "w_pres"))
    presenting = w_inf * informative() + w_soc * kind + w_pres * informative("phi")
    levels = {2: {"goal": presenting, "alpha": case.alpha2}}

    def build(phi):
        goal = Rational(phi) * informative() + (1 - Rational(phi)) * kind
        return build_base_model(case, case.truth, goal=goal, levels=levels)

    return rsa.uncertain(build, phi=case.phi)


def build_access_model(case):
    def build(access):
        observations = {
            key.split("|")[1]: zip_to_dict(case.meanings, row)
            for key, row in case.observation_likelihood.items()
            if key.split("|")[0] == access
        }
        bias = zip_to_dict(case.utterances, case.utterance_prior)
        goal = informative("meaning")
        return build_base_model(
            case, case.truth, observations=observations, speaker_bias=bias, goal=goal
        )

    return rsa.uncertain(build, access=zip_to_dict(case.access, case.access_prior))


def build_disjunction_model(case):
    states = {name: name.split("+") for name in case.belief_states}
    state_prior = dict.fromkeys(states, 0)
    for level in map(int, case.knowledge_levels):
        weights = {name: exp(-level * len(worlds)) for name, worlds in states.items()}
        for name in states:
            state_prior[name] += weights[name] / sum(weights.values())

    def build(lexicon, belief_state):
        return rsa.Model(
            make_table(case.worlds, case.truth[lexicon]),
            alpha=case.alpha,
            cost=zip_to_dict(case.utterances, case.cost),
            prior={world: int(world in states[belief_state]) for world in case.worlds},
            observations={"nothing more": case.worlds},
            literal_prior=dict.fromkeys(case.worlds, 1),
            goal=informative("meaning"),
        )

    return rsa.uncertain(build, lexicon=list(case.truth), belief_state=state_prior)


def build_noisy_model(case):
    def compute_costs(labels, prior):
        return {label: -log(Rational(weight)) for label, weight in zip(labels, prior)}

    return rsa.Model(
        make_table(case.meanings, case.truth),
        alpha=case.alpha,
        utterance_prior=zip_to_dict(case.utterances, case.literal_prior),
        cost=compute_costs(case.utterances, case.utterance_prior),
        prosody={name: make_table(case.utterances, rows) for name, rows in case.channel.items()},
        prosody_cost=compute_costs(case.prosodies, case.prosody_prior),
        beliefs={name: name.split("+") for name in case.knowledge_states},
    )


BUILDERS = {
    "adjective_threshold_sweater": build_adjective_model,
    "bergen_ellipsis_paper_equations": build_noisy_model,
    "bergen_exhaustivity_paper_equations": build_noisy_model,
    "disjunction_lexical_uncertainty": build_disjunction_model,
    "generics_endorsement": build_generics_model,
    "graded_overinformative": build_graded_model,
    "hurford_expertise": build_expertise_model,
    "m_implicature_lexical_uncertainty": build_lexical_uncertainty_model,
    "politeness_self_presentation": build_politeness_model,
    "qud_hyperbole": build_question_model,
    "qud_metaphor": build_question_model,
    "refgame_cost_inside_alpha": build_plain_model,
    "refgame_cost_outside_alpha": build_cost_outside_alpha_model,
    "refgame_vanilla": build_plain_model,
    "scalar_access_expected_log": build_access_model,
    "scalar_some_all": build_plain_model,
    "scope_every_not": build_scope_model,
}
VARIABLE_NAMES = {"knowledge": "observation", "observed": "observation"}


def compute_probability(case, agents, agent, outcome, given):
    outcome, given = (
        {VARIABLE_NAMES.get(n, n): v for n, v in side.items()} for side in (outcome, given)
    )
    kind = agent.rstrip("0123456789")
    result = (agents.listener if kind == "L" else agents.speaker)(int(agent[len(kind) :]))
    if kind == "Heard":  # the distribution of the speaker's choice after the noise
        channel = make_table(case.utterances, case.channel[outcome["prosody"]])
        return sum(
            result.p(outcome | {"utterance": utterance}, given=given)
            * Rational(row[outcome["utterance"]])
            for utterance, row in channel.items()
        )
    weights = {name: given.pop(name, 1) for name in result.parameters}
    return result.p(outcome, given=given).subs(weights)


def test_every_case_has_a_builder(reference):
    assert {path.stem for path in (reference / "cases").glob("*.json")} == set(BUILDERS)


@pytest.mark.parametrize("name", BUILDERS)
def test_published_case(reference, name):
    published = json.loads((reference / "cases" / f"{name}.json").read_text())
    case = SimpleNamespace(**published["inputs"])
    agents = BUILDERS[name](case)
    for row in published["expected"]:
        actual = {}
        for key in row["dist"]:
            outcome = zip_to_dict(row["over"], key.split("|", len(row["over"]) - 1))
            actual[key] = float(
                compute_probability(case, agents, row["agent"], outcome, row["given"])
            )
        assert actual == pytest.approx(row["dist"], rel=1e-9, abs=0), (row["agent"], row["given"])
        assert sum(actual.values()) == pytest.approx(1, abs=1e-12)  # so what is omitted is 0
