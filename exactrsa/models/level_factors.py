"""The arguments that `levels` can change, as factors for one depth."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from exactrsa.api.factors import Factor
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import MEANING, PROSODY, UTTERANCE, Label
from exactrsa.models.factor_builder import SpecGetter, make_name, make_uniform_weights
from exactrsa.models.goals import ExpectedValueTerm, GoalTerm, InformativeTerm, Partition
from exactrsa.models.model_factors import ModelFactors
from exactrsa.models.spec import ZERO_ALPHA_ERROR, ModelSpec

type _Topic = frozenset[str] | None  # the variables of an informative term; None for other terms
type _TermsByModel = dict[int, GoalTerm]  # by `id` of the ModelSpec, which is not hashable


class QuestionFactors(NamedTuple):
    """A function from `variable` to an answer. `guess` and `answer` name two more variables."""

    variable: str
    guess: str
    answer: str
    guessed_answer: Factor  # 1 where `answer` is the function's value at `guess`
    true_answer: Factor  # 1 where `answer` is the function's value at `variable`


class EpistemicUtility(NamedTuple):
    """A term of the goal that rewards a correct belief about the variables in `topic`."""

    weight: Factor
    topic: Collection[str]
    questions: list[QuestionFactors]


class SocialUtility(NamedTuple):
    """A term of the goal that rewards the expected `value` under the listener's belief."""

    weight: Factor
    value: Factor


class LevelFactors(NamedTuple):
    alpha: Factor | None  # None if it is infinite in every model
    is_best_response: Factor | None  # 1 for the models in which it is infinite; None if none
    goal: list[EpistemicUtility | SocialUtility]
    signed_goal: list[EpistemicUtility]  # the informative terms whose weights may be negative
    cost: Factor
    prosody_cost: Factor
    bias: Factor
    prior: Factor


class LevelFactorBuilder:
    def __init__(self, model: ModelFactors, depth: int) -> None:
        self._model = model
        self._builder = model.builder
        self._depth = depth

    def build_factors(self) -> LevelFactors:
        bias = self._build_bias()
        alpha, is_best_response = self._build_rationality()
        goal, signed_goal = self._build_goal()
        return LevelFactors(
            alpha=alpha,
            is_best_response=is_best_response,
            goal=goal,
            signed_goal=signed_goal,
            cost=self._build_cost("cost", UTTERANCE, "the utterance's cost"),
            prosody_cost=self._build_cost("prosody_cost", PROSODY, "the prosody's cost"),
            bias=bias,
            prior=self._model.build_world_prior(*self._select_setting("prior")),
        )

    def _select_setting(self, field: str) -> tuple[SpecGetter, str]:
        """Return a getter for a field of LevelSettings, and its subscript in equations.

        The subscript is the depth if the field differs from that at depth 1, and otherwise empty.
        """

        def get_setting(spec: ModelSpec, depth: int = self._depth) -> object:
            return getattr(spec.get_level_settings(depth), field)

        is_changed = self._depth > 1 and self._builder.holds_for_any(
            lambda spec: get_setting(spec) != get_setting(spec, depth=1)
        )
        return get_setting, str(self._depth) if is_changed else ""

    def _build_cost(self, field: str, variable: str, description: str) -> Factor:
        get_costs, subscript = self._select_setting(field)
        if not self._builder.holds_for_any(lambda spec: set(get_costs(spec).values()) - {ZERO}):
            return self._model.zero
        costs = self._builder.stack_argument(get_costs, variable, is_known_positive=False)
        return costs.named(make_name("c", description, [variable], subscript=subscript))

    def _build_bias(self) -> Factor:
        get_bias, subscript = self._select_setting("speaker_bias")
        if not self._builder.holds_for_any(get_bias):
            return self._model.one
        bias = self._builder.stack_argument(
            lambda spec: get_bias(spec) or make_uniform_weights(spec.utterances), UTTERANCE
        )
        return bias.named(make_name("b", "the speaker's bias", [UTTERANCE], subscript=subscript))

    def _build_rationality(self) -> tuple[Factor | None, Factor | None]:
        """Return the fields `alpha` and `is_best_response`."""
        get_alpha, subscript = self._select_setting("alpha")
        alpha = is_best_response = None
        if self._builder.holds_for_any(lambda spec: get_alpha(spec) is not None):
            name = make_name(r"\alpha", "rationality", subscript=subscript)
            alpha = self._builder.stack_scalar(
                lambda spec: get_alpha(spec) or ONE, name, if_zero=ZERO_ALPHA_ERROR
            )
        if self._builder.holds_for_any(lambda spec: get_alpha(spec) is None):
            name = make_name("B", "1 for a speaker who best-responds", subscript=subscript)
            is_best_response = self._builder.stack_scalar(
                lambda spec: ONE if get_alpha(spec) is None else ZERO, name
            )
        return alpha, is_best_response

    # The goal.

    def _build_goal(self) -> tuple[list[EpistemicUtility | SocialUtility], list[EpistemicUtility]]:
        """Return the fields `goal` and `signed_goal`."""
        get_goal, depth_subscript = self._select_setting("goal")
        aligned_terms = self._align_terms(get_goal)
        goal: list[EpistemicUtility | SocialUtility] = []
        signed_goal: list[EpistemicUtility] = []
        for number, (topic, terms) in enumerate(aligned_terms, 1):
            term_subscript = str(number) if len(aligned_terms) > 1 else ""
            subscript = ", ".join(filter(None, [term_subscript, depth_subscript]))
            utility = self._build_utility(topic, terms, subscript)
            may_be_negative = utility.weight._view.expression.positivity_conditions != ()
            if isinstance(utility, EpistemicUtility) and may_be_negative:
                signed_goal.append(utility)
            else:
                goal.append(utility)
        if not any(self._is_always_informative(*aligned) for aligned in aligned_terms):
            # This term is 0 for an utterance that the listener can interpret, and otherwise −∞.
            goal.append(EpistemicUtility(self._model.one, topic=(), questions=[]))
        return goal, signed_goal

    def _align_terms(self, get_goal: SpecGetter) -> list[tuple[_Topic, _TermsByModel]]:
        """Group the terms of all models, by topic and by position among that topic's terms."""
        groups: dict[tuple[_Topic, int], _TermsByModel] = {}
        for spec in self._model.mixture.members:
            topic_counts: Counter[_Topic] = Counter()
            for term in get_goal(spec):
                topic = frozenset(term.topic) if isinstance(term, InformativeTerm) else None
                topic_counts[topic] += 1
                groups.setdefault((topic, topic_counts[topic]), {})[id(spec)] = term
        return [(topic, terms) for (topic, _), terms in groups.items()]

    def _is_always_informative(self, topic: _Topic, terms: _TermsByModel) -> bool:
        """Return whether every model has this term, about the world and with a positive weight."""
        if topic is None or topic.isdisjoint(self._model.world_variables):
            return False
        members = self._model.mixture.members
        return all(id(spec) in terms and terms[id(spec)].weight.is_positive for spec in members)

    def _build_utility(
        self, topic: _Topic, terms: _TermsByModel, subscript: str
    ) -> EpistemicUtility | SocialUtility:
        """Return one term for all models. Its weight is 0 in a model that lacks it."""

        def get_weight(spec: ModelSpec) -> Node:
            return terms[id(spec)].weight if id(spec) in terms else ZERO

        def get_values(spec: ModelSpec) -> dict[Label, Node]:
            term = terms.get(id(spec))
            return term.values if isinstance(term, ExpectedValueTerm) else {}

        name = make_name("w", "the weight of a goal", subscript=subscript)
        weight = self._builder.stack_scalar(get_weight, name, is_known_positive=False)
        if topic is not None:
            variables = [variable for variable in self._model.axes if variable in topic]
            questions = (self._build_question(variable, terms, subscript) for variable in variables)
            return EpistemicUtility(weight, topic, list(filter(None, questions)))
        value = self._builder.stack_argument(get_values, MEANING, is_known_positive=False)
        description = "what it is worth to the speaker that a meaning is believed"
        name = make_name("V", description, [MEANING], subscript=subscript)
        return SocialUtility(weight, value.named(name))

    def _build_question(
        self, variable: str, terms: _TermsByModel, subscript: str
    ) -> QuestionFactors | None:
        """Return None if every model's speaker wants to convey `variable` exactly."""
        partitions = {
            model_id: term.topic[variable]
            for model_id, term in terms.items()
            if isinstance(term, InformativeTerm) and term.topic[variable]
        }
        if not partitions:
            return None
        labels = self._model.axes[variable]
        finest_partition = {label: index for index, label in enumerate(labels)}

        def get_partition(spec: ModelSpec) -> Partition:
            return partitions.get(id(spec), finest_partition)

        guess, answer = f"{variable}'", f"answer about {variable}"
        last_cell = max(max(get_partition(spec).values()) for spec in self._model.mixture.members)
        guessed_answer = self._builder.stack_on_axes(
            lambda spec: {label: (cell,) for label, cell in get_partition(spec).items()},
            {guess: labels, answer: dict.fromkeys(range(last_cell + 1))},
            is_flat=True,
        )
        description = "1 if that is the answer to the speaker's question, and otherwise 0"
        name = make_name("Q", description, [answer], [guess], subscript=subscript)
        guessed_answer = guessed_answer.named(name)
        # A latent can change the question about itself, and is then a variable of this factor.
        if variable in guessed_answer._view.expression.axes:
            identity = self._builder.build_leaf(
                {guess: labels, variable: labels},
                {label: (label,) for label in labels},
                is_flat=True,
            )
            name = make_name(r"\delta", "1 if the two are equal", [guess, variable])
            true_answer: Factor = (identity.named(name) * guessed_answer).sum(guess)
        else:
            true_answer = guessed_answer.rename(**{guess: variable})
        return QuestionFactors(variable, guess, answer, guessed_answer, true_answer)
