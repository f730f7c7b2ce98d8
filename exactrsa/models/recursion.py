"""The recursion of Bergen & Goodman (2015), written with the public factors.

With m the meaning, o the observation, u the utterance, s its prosody and v what is heard:

    L0(m,o | v,s)  ∝  P0(m) P(o|m) Σ_u N(v|u,s) P(u) truth(u,m)
    Un(u,s | o)    =  Σ_v N(v|u,s) Σ_m P(m|o) log L(n−1)(m,o | v,s) − c(u) − c(s)
    Sn(u,s | o)    ∝  b(u) exp(α Un(u,s | o))
    Ln(m,o | v,s)  ∝  P(m) P(o|m) Σ_u N(v|u,s) Sn(u,s | o)

Their eqs. 2 to 8, and eqs. 4 to 10 of Frank et al. (2009), are special cases. A row without mass
is 0 here, so that no speaker says an utterance which the listener cannot interpret.
"""

from functools import reduce
from operator import add

from exactrsa.api.factors import Factor, Table, apply_operation, sum_over
from exactrsa.core.labels import HEARD, MEANING, UTTERANCE
from exactrsa.factors.operations import ArgmaxOp
from exactrsa.models.factor_builder import make_indicator
from exactrsa.models.level_factors import EpistemicUtility, LevelFactors, SocialUtility
from exactrsa.models.model_factors import ModelFactors


def compute_literal_evidence(model: ModelFactors) -> Factor:
    """Eqs. 2, 6 and 9, before normalization."""
    return model.literal_prior * apply_noise(model, model.utterance_prior * model.truth, UTTERANCE)


def compute_evidence(model: ModelFactors, level: LevelFactors, speaker: Table) -> Factor:
    """Eqs. 5, 8 and 10, before normalization."""
    return model.latent_prior * level.prior * apply_noise(model, speaker, UTTERANCE)


def compute_listener(model: ModelFactors, evidence: Factor, inferred: tuple[str, ...]) -> Table:
    """Bayes' rule, over the variables in `inferred`."""
    return model.broadcast_for_listener(evidence).normalize(*inferred, otherwise=0)


def compute_speaker(model: ModelFactors, level: LevelFactors, listener: Table) -> Table:
    """Eqs. 3, 4 and 7."""
    utility = compute_goal_utility(model, level, listener) - level.cost - level.prosody_cost
    utility = model.name_utility(utility)
    weights = level.bias * model.support * compute_choice_weights(model, level, utility)
    return model.broadcast_for_speaker(weights).normalize(*model.signal_variables, otherwise=0)


def compute_choice_weights(model: ModelFactors, level: LevelFactors, utility: Factor) -> Factor:
    """Eq. 4, in which α may be infinite for all, some or none of the models."""
    if level.alpha is None:
        return compute_best_response(model, level, utility)
    softmax = (level.alpha * utility).exp()
    if level.is_best_response is None:
        return softmax
    best_response = compute_best_response(model, level, utility)
    return level.is_best_response * best_response + (1 - level.is_best_response) * softmax


def compute_best_response(model: ModelFactors, level: LevelFactors, utility: Factor) -> Factor:
    """Eq. 4 as α tends to ∞: 1 for the best available signals, and 0 for the others."""
    available = make_indicator(level.bias * model.support)
    return apply_operation(available * utility.exp(), ArgmaxOp(model.signal_variables))


def apply_noise(model: ModelFactors, factor: Factor, summed_variable: str) -> Factor:
    """Return Σ N(v|u,s) · factor, over u (UTTERANCE) or over v (HEARD)."""
    return factor if model.noise is None else (model.noise * factor).sum(summed_variable)


def compute_goal_utility(model: ModelFactors, level: LevelFactors, listener: Table) -> Factor:
    """Return the utility before costs, averaged over what may be heard."""

    def compute_term(term: EpistemicUtility | SocialUtility) -> Factor:
        if isinstance(term, EpistemicUtility):
            return apply_noise(model, compute_informativeness(model, term, listener), HEARD)
        return apply_noise(model, compute_expected_value(term, listener), HEARD)

    total = reduce(add, (term.weight * compute_term(term) for term in level.goal))
    for term in level.signed_goal:  # a negative weight cannot allow what other terms rule out
        total += term.weight * (make_indicator(total.exp()) * compute_term(term))
    return total


def compute_informativeness(model: ModelFactors, term: EpistemicUtility, listener: Table) -> Factor:
    """Return Σ_m P(m|o) log L(the speaker's answer | v,s).

    That is −KL(P(·|o) ‖ L) minus the entropy, which is the same for every utterance.
    """
    inferred = listener._view.outcome_variables
    topic = [name for name in inferred if name in term.topic]
    questions = [question for question in term.questions if question.variable in topic]
    belief = sum_over(listener, [name for name in inferred if name not in topic])
    if questions:  # all at once, since a question can depend on the true value of another latent
        belief = belief.rename(**{question.variable: question.guess for question in questions})
    for question in questions:
        belief = (question.guessed_answer * belief).sum(question.guess)
    score = (belief if topic else make_indicator(belief)).log()
    for question in questions:
        score = (question.true_answer * score).sum(question.answer)
    if model.belief is not None and MEANING in topic:
        return (model.belief * score).sum(MEANING)
    return score


def compute_expected_value(term: SocialUtility, listener: Table) -> Factor:
    """Return Σ_m L(m | v,s) value(m)."""
    inferred = listener._view.outcome_variables
    belief = sum_over(listener, [name for name in inferred if name != MEANING])
    return (belief * term.value).sum(MEANING)
