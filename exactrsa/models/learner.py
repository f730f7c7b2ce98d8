"""The word learner of Frank et al. (2009), eq. 11: Bayes' rule over a set of models."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from exactrsa.api.constructors import factor
from exactrsa.api.factors import Factor, Table, make_factor, sum_over
from exactrsa.api.tensor_arithmetic import make_leaf_expression
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ZERO
from exactrsa.core.labels import UTTERANCE, Label, LabelFilter, format_value, require_known_label
from exactrsa.errors import ModelError
from exactrsa.factors.conditionals import AgentMetadata
from exactrsa.factors.lazy_axes import LazyAxis, restrict_lazy_axis
from exactrsa.factors.leaves import TensorLeaf, flatten_nested_entries
from exactrsa.factors.operations import AddOp
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.models.agents import AgentHierarchy
from exactrsa.models.channel_factors import build_heard_axis
from exactrsa.models.recursion import apply_noise
from exactrsa.solver.queries.input_reader import InputReader

HYPOTHESIS = "hypothesis"

type EvidenceCounts = Counter[tuple[Label, Label]]  # how often each (utterance, state) occurred

_LOOKUP_COST = 1


def compute_posterior(
    models: Mapping[Label, AgentHierarchy], said: object, prior: object, depth: int
) -> Table:
    """Return P(model | said), for speakers at `depth`."""
    counts = _count_evidence(models, said)
    if prior is None:
        prior = dict.fromkeys(models, 1)
    reader = InputReader()
    weights = reader.read_distribution(prior, "prior", HYPOTHESIS, models)
    domain = reader.build_domain()
    axes = {HYPOTHESIS: dict.fromkeys(models)}
    terms = []  # each is 0 except at one hypothesis
    for name, hierarchy in models.items():
        pattern, nodes = flatten_nested_entries(axes, {name: weights.get(name, ZERO)})
        leaf = TensorLeaf(pattern, nodes, domain, is_known_positive=True)
        weight = make_factor(make_leaf_expression(leaf))
        terms.append((weight * _compute_likelihood(hierarchy, depth, counts))._view.expression)
    table = make_factor(TensorExpression(AddOp(), terms, axes)).normalize(HYPOTHESIS)
    conditional = replace(table._view.conditional, agent=_Learner())
    return Table(replace(table._view, conditional=conditional))


def _compute_likelihood(hierarchy: AgentHierarchy, depth: int, counts: EvidenceCounts) -> Factor:
    """Return the product of P(what was heard | state) over the evidence."""
    model = hierarchy.model
    production = apply_noise(model, hierarchy.get_speaker(depth), UTTERANCE)
    production = sum_over(hierarchy.rename_heard(production), model.prosody_variables)
    heard_axis = production.variables[UTTERANCE]
    if isinstance(heard_axis, LazyAxis):
        observed = [utterance for utterance, _ in counts if utterance in heard_axis]
        labels = [*model.axes[UTTERANCE], *observed]
        restricted = restrict_lazy_axis(production._view.expression, UTTERANCE, labels)
        production = make_factor(restricted or production._view.expression)
    axes = {name: production.variables[name] for name in (UTTERANCE, *model.state_variables)}
    count_rows: dict[Label, dict[Label, int]] = {}
    for (utterance, state), count in counts.items():
        if utterance not in axes[UTTERANCE]:
            return factor(production.sum(*axes)) * 0  # zero, with this model's parameters
        count_rows.setdefault(utterance, {})[state] = count
    log_likelihood = (factor(count_rows, **axes) * production.log()).sum(*axes)
    return factor(log_likelihood).exp()


def _count_evidence(models: Mapping[Label, AgentHierarchy], said: object) -> EvidenceCounts:
    if isinstance(said, str | Mapping) or not isinstance(said, Iterable):
        raise ModelError(
            f"said must be a list of (utterance, meaning) pairs, not {format_value(said)}."
        )
    specs = [hierarchy.mixture.members[0] for hierarchy in models.values()]
    utterances = build_heard_axis([*spec.heard_label_sets for spec in specs])
    counts: EvidenceCounts = Counter()
    for pair in said:
        charge_work(_LOOKUP_COST * (1 + len(models)))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ModelError(
                f"said contains {format_value(pair)}, which is not an (utterance, meaning) pair."
            )
        utterance, state = pair
        require_known_label(utterance, UTTERANCE, utterances, "said")
        for name, hierarchy in models.items():
            (variable,) = hierarchy.model.state_variables
            context = f"said, for the model {format_value(name)}"
            require_known_label(state, variable, hierarchy.model.axes[variable], context)
        counts[utterance, state] += 1
    return counts


class _Learner(AgentMetadata):
    def explain_undefined_row(self, given: LabelFilter) -> str:
        return (
            "Every hypothesis with a positive prior rules out something that was said, so there "
            "is nothing to learn. Add a hypothesis that allows it all, or add noise."
        )
