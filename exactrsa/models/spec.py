"""One model's validated arguments. Every value is a graph, and an omitted entry is zero."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple

from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ZERO, Node
from exactrsa.core.labels import Label, LabelSet, format_label_list
from exactrsa.errors import ErrorHint, ModelError
from exactrsa.models.channels import AppliedChannel, ChannelRows, CompactChannel
from exactrsa.models.goals import GoalTerm
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import substitute_input
from exactrsa.solver.queries.input_reader import Weights
from exactrsa.solver.queries.query import has_queries

ZERO_ALPHA_ERROR = ModelError(
    "alpha is 0, where the model has no value: it leaves open whether false utterances are said.",
    ErrorHint.ZERO_ALPHA_LIMIT,
)

_ENTRY_COST = 0.5


class LevelSettings(NamedTuple):
    """The arguments that `levels` can change, as they apply from some depth upwards."""

    alpha: Node | None  # None is infinite
    cost: Weights
    prosody_cost: Weights
    speaker_bias: Weights | None
    goal: tuple[GoalTerm, ...]
    prior: Weights | None  # None keeps the model's own


class ModelSpec(NamedTuple):
    meanings: LabelSet
    has_implicit_meanings: bool  # only the lexicon mentions them, so a mixture may add more
    lexicon: ChannelRows
    is_graded: bool
    utterances: LabelSet  # the lexicon's, then the fragments
    heard_label_sets: Sequence[Collection[Label]]  # their union is all that can be heard
    prosodies: LabelSet | None
    channel: AppliedChannel | dict[Label, AppliedChannel] | None  # with prosody, one for each
    prior: Weights | None  # None is uniform
    literal_prior: Weights | None  # None is the same as `prior`
    utterance_prior: Weights | None  # None is uniform
    observations: ChannelRows | None
    has_beliefs: bool  # the rows of `observations` are weights for P(m | o), not P(o | m)
    levels: dict[int, LevelSettings]  # by the first depth at which each applies
    domain: Domain
    substituted_parameters: tuple[str, ...] = ()  # for error messages

    @property
    def goal_terms(self) -> list[GoalTerm]:
        return [*settings.goal for settings in self.levels.values()]

    def get_level_settings(self, depth: int) -> LevelSettings:
        if depth in self.levels:
            return self.levels[depth]
        return self.levels[max(start for start in self.levels if start < depth)]

    def validate(self) -> None:
        """Run the checks that a substitution can also make fail."""
        if any(settings.alpha is ZERO for settings in self.levels.values()):
            raise ModelError(ZERO_ALPHA_ERROR.cause, *ZERO_ALPHA_ERROR.hints)
        if not self.has_beliefs or self.observations is None:
            return
        allowed = {*row for row in self.observations.values()}
        priors = (self.literal_prior, *(settings.prior for settings in self.levels.values()))
        for prior in filter(None, priors):
            excluded = [meaning for meaning in prior if meaning not in allowed]
            if excluded:
                raise ModelError(
                    f"A listener's prior gives weight to {format_label_list(excluded)}, which no "
                    "state in beliefs allows. Add a state that does, or use prior and observations."
                )

    def substitute(self, binding: Binding) -> ModelSpec:
        names = [name for name in self.domain.symbols if name in binding.values]
        if not names:
            return self
        domain = self.domain.substitute(binding)
        # These fields can be large, and have no parameters.
        constant_fields: dict[str, Any] = {
            "meanings": self.meanings,
            "heard_label_sets": self.heard_label_sets,
        }
        if not self.is_graded:
            constant_fields["lexicon"] = self.lexicon
        placeholders: dict[str, Any] = dict.fromkeys(constant_fields)
        variable_part = self._replace(**placeholders)
        spec = map_nodes(variable_part, make_substituter(binding, domain))._replace(
            **constant_fields,
            domain=domain,
            substituted_parameters=(*self.substituted_parameters, *names),
        )
        spec.validate()
        return spec


def map_nodes(value: Any, transform: Callable[[Node], Node]) -> Any:
    """Return nested dicts, tuples and channels with `transform` applied to each node in them."""
    if isinstance(value, Node):
        return transform(value)
    if isinstance(value, dict):
        charge_work(_ENTRY_COST * len(value))
        return {key: map_nodes(item, transform) for key, item in value.items()}
    if isinstance(value, tuple):
        make_tuple = getattr(type(value), "_make", tuple)  # keeps the class of a NamedTuple
        return make_tuple(map_nodes(item, transform) for item in value)
    if isinstance(value, CompactChannel):
        attributes = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **map_nodes(attributes, transform))
    return value


def make_substituter(binding: Binding, domain: Domain) -> Callable[[Node], Node]:
    """Return a function that applies `binding`. A result that is 0 on `domain` becomes ZERO."""

    @cache
    def substitute_node(node: Node) -> Node:
        result = substitute_input(node, binding)
        if result is node or has_queries(result):
            return result
        return ZERO if domain.find_sign(result) == 0 else result

    return substitute_node
