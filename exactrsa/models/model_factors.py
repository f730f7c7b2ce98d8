"""The arguments that are the same at every depth, as factors."""

from copy import copy
from functools import cached_property
from operator import attrgetter

from exactrsa.api.constructors import factor
from exactrsa.api.factors import Factor, apply_operation, make_factor
from exactrsa.core.graph import ONE, ZERO
from exactrsa.core.labels import HEARD, MEANING, OBSERVATION, PROSODY, UTTERANCE
from exactrsa.factors.lazy_axes import LazyAxis
from exactrsa.factors.operations import BroadcastOp, TensorName
from exactrsa.factors.tensor_expression import NEXT_DEPTH_SUBSCRIPT, TensorExpression
from exactrsa.models.channel_factors import ChannelFactorBuilder
from exactrsa.models.channels import ChannelRows, make_identity_rows
from exactrsa.models.factor_builder import (
    MixtureFactorBuilder,
    SpecGetter,
    make_indicator,
    make_name,
    make_uniform_weights,
)
from exactrsa.models.mixture import Mixture
from exactrsa.models.spec import ModelSpec

_SUPPORT_NAME = TensorName("", description="1 for what is possible")  # equations omit it
_BELIEF_NAME = make_name("P", "the speaker's belief", [MEANING], [OBSERVATION])
_LIKELIHOOD_NAME = make_name("P", "the chance of an observation", [OBSERVATION], [MEANING])


class ModelFactors:
    """The factors of one mixture. An argument that every model omits is the factor 1.

    The variables form these groups:
    - world: the meaning and any observation, which a listener infers
    - state: the observation (or else the meaning) and the latents, which a speaker knows
    - signal: the utterance and any prosody, which a speaker chooses
    - percept: the signal after noise, which a listener hears
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.axes = mixture.axes
        self.builder = MixtureFactorBuilder(mixture)
        self.one, self.zero = factor(1), factor(0)
        self.latents = tuple(mixture.latents)
        self._has_observations = OBSERVATION in self.axes
        self.world_variables = (MEANING, OBSERVATION) if self._has_observations else (MEANING,)
        self.state_variables = (OBSERVATION if self._has_observations else MEANING, *self.latents)
        self.prosody_variables = (PROSODY,) if PROSODY in self.axes else ()
        self.signal_variables = (UTTERANCE, *self.prosody_variables)
        self._channels = self._collect_channels()
        self.noise = self._name_noise(self._channels.build_leaf()) if self._channels else None
        self.percept_variables = (HEARD if self._channels else UTTERANCE, *self.prosody_variables)
        self.truth = self._build_truth()
        self.latent_prior = self._build_latent_prior()

    # The variables of each agent's table.

    def broadcast_for_listener(self, weights: Factor) -> Factor:
        names = (*self.percept_variables, *self.world_variables, *self.latents)
        return self._broadcast(weights, names)

    def broadcast_for_speaker(self, weights: Factor) -> Factor:
        return self._broadcast(weights, (*self.state_variables, *self.prosody_variables))

    def _broadcast(self, weights: Factor, names: tuple[str, ...]) -> Factor:
        """Put the variables in `names` first, and add those that `weights` does not depend on."""
        axes = {name: self.axes[name] for name in names} | weights._view.expression.axes
        return apply_operation(weights, BroadcastOp(), axes)

    def name_utility(self, utility: Factor) -> Factor:
        arguments = (self.signal_variables, self.state_variables)
        return utility.named(
            TensorName("U", arguments, separator="; ", subscript=NEXT_DEPTH_SUBSCRIPT)
        )

    # Noise.

    def _collect_channels(self) -> ChannelFactorBuilder | None:
        members = self.mixture.members
        if all(spec.channel is None for spec in members):
            return None
        channels = [
            make_identity_rows(spec.utterances) if spec.channel is None else spec.channel
            for spec in members
        ]
        latents, nested_channels = self.mixture.nest_by_latents(channels)
        axes = self.builder.select_axes((*latents, *self.prosody_variables, UTTERANCE, HEARD))
        return ChannelFactorBuilder(nested_channels, axes, self.mixture.domain)

    def _name_noise(self, leaf: TensorExpression) -> Factor:
        name = make_name("N", "the noisy channel", [HEARD], self.signal_variables)
        return make_factor(leaf).named(name)

    @cached_property
    def merged(self) -> ModelFactors:
        """This model with one label for each class of heard strings that give the same posterior.

        That changes no speaker, whose utility depends only on the listener's posterior.
        """
        if self._channels is None or not isinstance(self.axes[HEARD], LazyAxis):
            return self
        leaf = self._channels.build_merged_leaf()
        merged = copy(self)
        merged.noise = self._name_noise(leaf)
        merged.axes = self.axes | {HEARD: leaf.axes[HEARD]}
        return merged

    # Utterances and latents.

    def _build_truth(self) -> Factor:
        is_graded = self.builder.holds_for_any(attrgetter("is_graded"))
        truth = self.builder.stack_argument(
            attrgetter("lexicon"), UTTERANCE, MEANING, is_flat=not is_graded
        )
        description = f"the utterance's {'degree of truth' if is_graded else 'truth (1 or 0)'}"
        return truth.named(make_name(rf"[\![<{UTTERANCE}>]\!]", description, [MEANING]))

    def _build_latent_prior(self) -> Factor:
        joint_prior = self.one
        for name, weights in self.mixture.latents.items():
            is_uniform = len(set(weights.values())) == 1
            if not is_uniform:
                prior = self.builder.build_leaf({name: self.axes[name]}, weights)
                joint_prior *= prior.named(make_name("P", "the prior on a latent", [name]))
        return joint_prior

    @cached_property
    def utterance_prior(self) -> Factor:
        builder = self.builder
        is_given = builder.holds_for_any(attrgetter("utterance_prior"))
        if not is_given and not builder.is_varying(lambda spec: len(spec.lexicon)):
            return self.one
        weights = builder.stack_argument(
            lambda spec: spec.utterance_prior or make_uniform_weights(spec.lexicon), UTTERANCE
        )
        name = make_name("P", "the prior on utterances", [UTTERANCE])
        return builder.normalize_per_model(weights, name, UTTERANCE)

    @cached_property
    def support(self) -> Factor:
        """1 for the states and the signals that exist in each model, and 0 for the others."""
        label_getters = {UTTERANCE: attrgetter("utterances"), PROSODY: attrgetter("prosodies")}
        if not self._has_observations:
            label_getters[MEANING] = attrgetter("meanings")
        support = self.one
        for name, get_labels in label_getters.items():
            if self.builder.is_varying(get_labels):
                support *= self.builder.stack_argument(get_labels, name, is_flat=True)
        is_constant = not self.latents and not self.mixture.domain.symbols
        has_mass_in_every_state = is_constant and self.mixture.members[0].has_beliefs
        if self.belief is not None and not has_mass_in_every_state:
            support *= make_indicator(self.belief.sum(MEANING))
        return support if support is self.one else support.named(_SUPPORT_NAME)

    # Priors and beliefs.

    def _stack_observations(self, has_beliefs: bool) -> Factor | None:
        """Return the rows of the models that give `beliefs`, or else of the other models."""

        def get_rows(spec: ModelSpec) -> ChannelRows:
            if spec.observations is None or spec.has_beliefs != has_beliefs:
                return {}
            return spec.observations

        if not self.builder.holds_for_any(get_rows):
            return None
        return self.builder.stack_argument(get_rows, OBSERVATION, MEANING)

    @cached_property
    def _given_belief(self) -> Factor | None:
        """P(m | o) in the models that give `beliefs`, and 0 in the others."""
        weights = self._stack_observations(has_beliefs=True)
        return None if weights is None else _normalize(weights, MEANING, _BELIEF_NAME)

    @cached_property
    def _given_likelihood(self) -> Factor | None:
        """P(o | m) in the models that give `observations`, and 0 in the others."""
        likelihood = self._stack_observations(has_beliefs=False)
        return None if likelihood is None else likelihood.named(_LIKELIHOOD_NAME)

    @cached_property
    def _default_prior(self) -> Factor:
        """P(m) P(o | m) up to scale, for a listener without a prior of its own."""
        builder, belief, likelihood = self.builder, self._given_belief, self._given_likelihood
        if belief is not None and likelihood is None:
            return belief
        prior = self.one
        if builder.holds_for_any(attrgetter("prior")) or builder.is_varying(attrgetter("meanings")):
            prior = builder.stack_argument(
                lambda spec: spec.prior or make_uniform_weights(spec.meanings), MEANING
            )
            prior = prior.named(make_name("P", "the prior", [MEANING]))
        if likelihood is not None:
            prior *= likelihood
        return prior if belief is None else prior + belief

    @cached_property
    def belief(self) -> Factor | None:
        """P(m | o), or None if the speaker knows the meaning."""
        if self._given_likelihood is None:
            return self._given_belief
        return _normalize(self._default_prior, MEANING, _BELIEF_NAME)

    @cached_property
    def literal_prior(self) -> Factor:
        return self.build_world_prior(attrgetter("literal_prior"), subscript="0")

    def build_world_prior(self, get_override: SpecGetter, subscript: str) -> Factor:
        """Return P(m) P(o | m), where `get_override` gives a model's own P(m) or None."""
        if self.builder.holds_for_any(get_override):
            prior = self._override_prior(get_override, subscript)
        else:
            prior, subscript = self._default_prior, ""
        if not self.builder.has_latents(prior):
            return prior
        name = make_name("P", "the prior", self.world_variables, subscript=subscript)
        prior = self._broadcast(prior, self.world_variables)
        return self.builder.normalize_per_model(prior, name, *self.world_variables)

    def _override_prior(self, get_override: SpecGetter, subscript: str) -> Factor:
        builder, default_prior = self.builder, self._default_prior
        prior = builder.stack_argument(lambda spec: get_override(spec) or {}, MEANING)
        prior = prior.named(make_name("P", "the prior", [MEANING], subscript=subscript))
        likelihood = self._given_likelihood
        if self._given_belief is not None:
            implied = _normalize(self._given_belief, OBSERVATION, _LIKELIHOOD_NAME)
            likelihood = implied if likelihood is None else implied + likelihood
        uses_default = builder.stack_argument(lambda spec: ZERO if get_override(spec) else ONE)
        if likelihood is not None:
            prior *= likelihood
        return prior + uses_default * default_prior if builder.has_latents(uses_default) else prior


def _normalize(weights: Factor, outcome: str, name: TensorName) -> Factor:
    return weights.named(name).normalize(outcome, otherwise=0).named(name)
