"""The listener and the speaker at each depth, and the metadata of their tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

from exactrsa.api.factors import Factor, Table
from exactrsa.api.iteration import Levels
from exactrsa.core.cache import LRUCache
from exactrsa.core.labels import HEARD, MEANING, UTTERANCE, AxisLabels, LabelFilter, LabelTuple
from exactrsa.errors import ModelError
from exactrsa.factors.conditionals import AgentMetadata, format_label_selection
from exactrsa.factors.symbolic_depth import RecursionDepth, SymbolicDepth
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.models.level_factors import LevelFactorBuilder, LevelFactors
from exactrsa.models.mixture import Mixture
from exactrsa.models.model_factors import ModelFactors
from exactrsa.models.recursion import (
    compute_evidence,
    compute_listener,
    compute_literal_evidence,
    compute_speaker,
)
from exactrsa.recursion.depth_family import DepthFamily

_CACHED_TABLE_COUNT = 64  # enough for the depths in use at once, and bounded for a sweep over depth


class AgentHierarchy:
    """The agents of one mixture. Each range of depths with the same settings is one iteration.

    The recursion runs on `model.merged`. Only a listener that a user requests has a row for each
    heard string.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.start_depths = sorted({*spec.levels for spec in mixture.members})
        self._level_factors: dict[int, LevelFactors] = {}  # by start depth
        self._iterations: dict[int, Levels] = {}  # by start depth
        self._tables = LRUCache(_CACHED_TABLE_COUNT)

    def __reduce__(self) -> tuple[type[AgentHierarchy], tuple[Mixture]]:
        return AgentHierarchy, (self.mixture,)

    @cached_property
    def model(self) -> ModelFactors:
        self.mixture.require_known_topics()
        return ModelFactors(self.mixture)

    def get_level_factors(self, depth: RecursionDepth) -> LevelFactors:
        start = max(start for start in self.start_depths if depth >= start)
        if start not in self._level_factors:
            self._level_factors[start] = LevelFactorBuilder(self.model, start).build_factors()
        return self._level_factors[start]

    # The recursion.

    def get_speaker(self, depth: RecursionDepth) -> Table:
        model = self.model.merged

        def build_speaker() -> Table:
            level = self.get_level_factors(depth)
            return compute_speaker(model, level, self.get_addressee(depth - 1))

        return self._tables.get_or_compute(depth, build_speaker)

    def get_addressee(self, depth: RecursionDepth) -> Table:
        """Return the listener at `depth`, as the speaker at `depth` + 1 models it."""
        if depth == 0:
            return self._literal_addressee
        starts = set(self.start_depths)
        if self.model.latents:  # L0 knows them and L1 infers them, so L1 is outside the iteration
            if depth == 1:
                return self._first_listener
            starts = (starts | {2}) - {1}
        reached_starts = sorted(start for start in starts if depth >= start)
        for start in reached_starts:
            if start not in self._iterations:
                step = partial(self._compute_next_listener, start)
                self._iterations[start] = Levels(self.get_addressee(start - 1), step, is_pure=True)
        start = reached_starts[-1]
        return self._iterations[start]._get_level(depth - start + 1)

    @cached_property
    def _literal_addressee(self) -> Table:
        """The listener that S1 addresses, which knows the latents and does not infer them."""
        model = self.model.merged
        return compute_listener(model, compute_literal_evidence(model), model.world_variables)

    @cached_property
    def _first_listener(self) -> Table:
        model, level = self.model.merged, self.get_level_factors(1)
        return self._infer_posterior(compute_evidence(model, level, self.get_speaker(1)))

    def _compute_next_listener(self, depth: RecursionDepth, previous_listener: Table) -> Table:
        model, level = self.model.merged, self.get_level_factors(depth)
        speaker = compute_speaker(model, level, previous_listener)
        return self._infer_posterior(compute_evidence(model, level, speaker))

    def _infer_posterior(self, evidence: Factor) -> Table:
        model = self.model
        return compute_listener(model, evidence, model.world_variables + model.latents)

    # The tables that users see.

    def build_evidence(self, depth: RecursionDepth) -> Factor:
        """Return the listener at `depth` before normalization, with every heard string."""
        return compute_evidence(self.model, self.get_level_factors(depth), self.get_speaker(depth))

    def build_listener(self, depth: RecursionDepth) -> Table:
        """Return the listener at `depth`, which has every heard string and infers the latents."""
        model = self.model
        is_merged = model.merged is not model
        if depth == 0 and (is_merged or model.latents):
            return self._infer_posterior(model.latent_prior * compute_literal_evidence(model))
        if is_merged:
            return self._infer_posterior(self.build_evidence(depth))
        return self._first_listener if depth == 1 else self.get_addressee(depth)

    def rename_heard[F: Factor](self, factor: F) -> F:
        """Rename the variable HEARD to UTTERANCE, which is its public name."""
        return factor if self.model.noise is None else factor.rename(**{HEARD: UTTERANCE})

    def get_table(self, agent: _HierarchyAgent) -> Table:
        key = type(agent), agent.depth
        return self._tables.get_or_compute(key, agent.build_public_table)


@dataclass(frozen=True)
class _HierarchyAgent(AgentMetadata, ABC):
    hierarchy: AgentHierarchy
    depth: RecursionDepth
    min_depth: ClassVar[int]

    @abstractmethod
    def build_distribution(self) -> Table:
        """Return the table in which a row without mass is 0."""

    @abstractmethod
    def build_weighted_rows(self) -> TensorExpression:
        """Return `build_joint()` for a depth that is not symbolic."""

    def build_table(self) -> Table:
        """Return the table in which a row without mass is undefined."""
        distribution = self.build_distribution()
        return distribution.normalize(*distribution._view.outcome_variables)

    def build_expression(self) -> TensorExpression:
        return self.build_table()._view.expression

    def build_public_table(self) -> Table:
        """Return the table with this agent as its metadata."""
        table = self.build_table()
        expression = table._view.expression
        if isinstance(self.depth, SymbolicDepth):
            expression = self._build_for_all_depths(_HierarchyAgent.build_expression)
        conditional = replace(table._view.conditional, expression=expression, agent=self)
        return Table(replace(table._view, conditional=conditional))

    def _build_for_all_depths(self, build: Callable[[Self], TensorExpression]) -> TensorExpression:
        if not isinstance(self.depth, SymbolicDepth):
            return build(self)
        build_member = partial(_build_at_depth, self, build)  # a closure could not be pickled
        return DepthFamily(build_member, self.depth, self.min_depth).build_expression()

    # The interface of AgentMetadata.

    def build_joint(self) -> TensorExpression:
        return self._build_for_all_depths(type(self).build_weighted_rows)

    @property
    def model(self) -> AgentHierarchy:
        return self.hierarchy

    @property
    def extra_given_axes(self) -> AxisLabels:
        return {MEANING: self.hierarchy.mixture.axes[MEANING]}

    @property
    def substituted_parameters(self) -> Sequence[str]:
        return [*spec.substituted_parameters for spec in self.hierarchy.mixture.members]

    def list_label_combinations(self, names: Sequence[str]) -> list[LabelTuple] | None:
        return self.hierarchy.mixture.list_label_combinations(names)


def _build_at_depth[Agent: _HierarchyAgent](
    agent: Agent, build: Callable[[Agent], TensorExpression], depth: RecursionDepth
) -> TensorExpression:
    return build(replace(agent, depth=depth))


class Listener(_HierarchyAgent):
    min_depth = 0

    def build_distribution(self) -> Table:
        return self.hierarchy.rename_heard(self.hierarchy.build_listener(self.depth))

    def build_weighted_rows(self) -> TensorExpression:
        if self.depth == 0:
            raise ModelError(
                "The literal listener has no distribution over what is said, so give it "
                f"exactly one {' and one '.join(self.hierarchy.model.signal_variables)}."
            )
        evidence = self.hierarchy.build_evidence(self.depth)
        return self.hierarchy.rename_heard(evidence)._view.expression

    def explain_undefined_row(self, given: LabelFilter) -> str:
        signal_variables = self.hierarchy.model.signal_variables
        percept = {name: given[name] for name in signal_variables if name in given}
        extensions = [
            spec.lexicon.get(utterance)
            for spec in self.hierarchy.mixture.members
            for utterance in percept.get(UTTERANCE, ())
        ]
        if all(extension is None for extension in extensions):
            cause = (
                "it has no literal meaning, and nothing that can be said is ever heard that way. "
                "Give the model noise that can produce it"
            )
        elif not any(extensions):
            cause = "it is true of no meaning. Give it one in the lexicon"
        elif self.depth == 0:
            cause = (
                "it is never heard when a meaning with a positive prior holds. "
                "Check the priors and the noise"
            )
        else:
            cause = (
                "no speaker with a positive prior says anything that is heard that way. "
                "Check the priors, the beliefs and the noise"
            )
        return f"L{self.depth} has no row for {format_label_selection(percept)}: {cause}."


class Speaker(_HierarchyAgent):
    min_depth = 1

    def build_distribution(self) -> Table:
        return self.hierarchy.get_speaker(self.depth)

    def build_weighted_rows(self) -> TensorExpression:
        level = self.hierarchy.get_level_factors(self.depth)
        prior = self.hierarchy.model.latent_prior * level.prior
        return (prior * self.build_table())._view.expression

    def explain_undefined_row(self, given: LabelFilter) -> str:
        signal_variables = self.hierarchy.model.signal_variables
        state = {name: given[name] for name in given if name not in signal_variables}
        return (
            f"S{self.depth} has no row for {format_label_selection(state)}: for every utterance, "
            "the listener may rule out the intended meaning, or have no interpretation. "
            "Add an utterance that is true there, or give the meaning a positive prior."
        )
