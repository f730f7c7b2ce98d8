"""The models among which a listener is uncertain. A plain model is a mixture of one."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from math import prod
from operator import getitem
from typing import Any

from exactrsa.core.budget import charge_work, iterate_within_budget, make_budget_error, scale_limit
from exactrsa.core.graph import ZERO
from exactrsa.core.labels import (
    HEARD,
    MEANING,
    OBSERVATION,
    PROSODY,
    UTTERANCE,
    AxisLabels,
    Label,
    LabelSet,
    LabelTuple,
    format_value,
    freeze_label,
    make_unknown_label_error,
)
from exactrsa.errors import Error, ModelError
from exactrsa.models.channel_factors import build_heard_axis
from exactrsa.models.goals import ExpectedValueTerm, GoalTerm, InformativeTerm, partition_labels
from exactrsa.models.spec import ModelSpec, make_substituter, map_nodes
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.input_reader import InputReader, Weights

MAX_MODEL_COUNT = 100_000  # checked before any model is built, to bound the memory

_MODEL_VARIABLES = (MEANING, OBSERVATION, UTTERANCE, PROSODY)
_MODEL_COST = 200
_COMBINATION_COST = 2
_TRIAL_MODEL_COUNT = 20  # the total work is extrapolated from batches of this many models


@dataclass(frozen=True, eq=False)
class Mixture:
    members: tuple[ModelSpec, ...]  # in the order of `settings`
    latents: dict[str, Weights]  # values of weight ZERO are kept, since they still have speakers
    domain: Domain

    @staticmethod
    def from_spec(spec: ModelSpec) -> Mixture:
        return Mixture((spec,), {}, spec.domain)

    @cached_property
    def settings(self) -> list[LabelTuple]:
        """Each combination of the latents' values. The last latent varies fastest."""
        return list(product(*self.latents.values()))

    @cached_property
    def axes(self) -> AxisLabels:
        """For each variable, the union of the models' labels."""
        labels: AxisLabels = {name: {} for name in _MODEL_VARIABLES}
        for spec in self.members:
            labels[MEANING].update(spec.meanings)
            labels[OBSERVATION].update(dict.fromkeys(spec.observations or ()))
            labels[UTTERANCE].update(spec.utterances)
            labels[PROSODY].update(spec.prosodies or {})
        axes = {name: dict.fromkeys(axis) for name, axis in (labels | self.latents).items() if axis}
        return axes | {HEARD: build_heard_axis([*spec.heard_label_sets for spec in self.members])}

    def nest_by_latents(self, arguments: Sequence[object]) -> tuple[list[str], Any]:
        """Return the latents that change `arguments`, which has one item for each member.

        Also return the items as nested dicts, with one level for each of those latents.
        """
        strides = {}  # the distance between members that have adjacent values of a latent
        stride = len(arguments)
        for name, values in self.latents.items():
            stride //= len(values)
            if _varies_along_axis(arguments, stride, len(values)):
                strides[name] = stride

        def nest_from(index: int, names: list[str]) -> Any:
            if not names:
                return arguments[index]
            name, *inner_names = names
            return {
                value: nest_from(index + position * strides[name], inner_names)
                for position, value in enumerate(self.latents[name])
            }

        return list(strides), nest_from(0, list(strides))

    def list_label_combinations(self, names: Sequence[str]) -> list[LabelTuple] | None:
        """Return the labels that the inferred variables `names` take together in any model."""
        if UTTERANCE in names:
            return None
        combinations: set[LabelTuple] = set()
        for spec, setting in zip(self.members, self.settings):
            rows: Mapping[Any, Any] = spec.observations or {None: spec.meanings}
            if MEANING not in names:
                rows = dict.fromkeys(rows, [None])
            latents = dict(zip(self.latents, setting))
            charge_work(_COMBINATION_COST * sum(map(len, rows.values())))
            for observation, meanings in rows.items():
                for meaning in meanings:
                    world = latents | {MEANING: meaning, OBSERVATION: observation}
                    combinations.add(tuple(map(world.__getitem__, names)))
        indices = [{label: index for index, label in enumerate(self.axes[name])} for name in names]
        return sorted(combinations, key=lambda labels: list(map(getitem, indices, labels)))

    def require_known_topics(self) -> None:
        inferred = [name for name in self.axes if name not in (UTTERANCE, HEARD, PROSODY)]
        for spec in self.members:
            for term in _list_informative_terms(spec):
                for name in term.topic:
                    if name not in inferred:
                        raise make_unknown_label_error(name, "variable", inferred, "informative()")

    def substitute(self, binding: Binding) -> Mixture:
        domain = self.domain.substitute(binding)
        latents = map_nodes(self.latents, make_substituter(binding, domain))
        return Mixture(tuple(spec.substitute(binding) for spec in self.members), latents, domain)


def _varies_along_axis(items: Sequence[object], stride: int, length: int) -> bool:
    """Return whether a flattened array varies along the axis with this stride and length."""
    for index, item in enumerate(items):
        position = index // stride % length
        if item != items[index - position * stride]:
            return True
    return False


def _list_informative_terms(spec: ModelSpec) -> list[InformativeTerm]:
    return [term for term in spec.goal_terms if isinstance(term, InformativeTerm)]


def read_mixture(build: Callable[..., ModelSpec], arguments: Mapping[str, object]) -> Mixture:
    """Build a model for each setting of the latents, and check that the models are compatible."""
    if not arguments:
        raise ModelError("uncertain() needs at least one latent, such as threshold=[1, 2, 3].")
    for name in arguments:
        if name in _MODEL_VARIABLES:
            raise ModelError(f"{name!r} is already a variable of every model. Rename this latent.")
    reader = InputReader()
    latents = {name: _read_latent(reader, name, values) for name, values in arguments.items()}
    members = _build_members(build, latents)
    for field, argument in (("prosodies", "prosody"), ("observations", "observations or beliefs")):
        if len({getattr(spec, field) is None for spec in members}) > 1:
            raise ModelError(f"Only some of the models have {argument}. Give that to all, or none.")
    domain = Domain.intersect([reader.build_domain(), *(spec.domain for spec in members)])
    _require_shared_observations(members)
    meanings = dict.fromkeys([*spec.meanings for spec in members])
    members = [_partition_latents(_extend_meanings(spec, meanings), latents) for spec in members]
    mixture = Mixture(tuple(members), latents, domain)
    mixture.require_known_topics()
    return mixture


def _read_latent(reader: InputReader, name: str, values: object) -> Weights:
    is_mapping_or_set = isinstance(values, Set) or hasattr(values, "keys")
    if isinstance(values, Iterable) and not isinstance(values, str) and not is_mapping_or_set:
        max_count = scale_limit(MAX_MODEL_COUNT)
        values = [freeze_label(value) for value in islice(values, int(max_count) + 1)]
        if len(values) > max_count:
            raise make_budget_error(f"{name} has more than {max_count:,.0f} values")
    weights, labels = reader.read_row(values, name)
    if not weights:
        raise ModelError(f"{name} has no value with a positive weight. Give it at least one.")
    return {label: weights.get(label, ZERO) for label in labels}


def _build_members(
    build: Callable[..., ModelSpec], latents: Mapping[str, Weights]
) -> list[ModelSpec]:
    count, max_count = prod(map(len, latents.values())), scale_limit(MAX_MODEL_COUNT)
    if count > max_count:
        raise make_budget_error(f"its latents have more than {max_count:,.0f} combinations")
    members = []
    task = f"building its {count:,} models"
    steps = iterate_within_budget(range(count), task, _TRIAL_MODEL_COUNT)
    for _, values in zip(steps, product(*latents.values())):
        members.append(_build_member(build, dict(zip(latents, values))))
        charge_work(_MODEL_COST)
    return members


def _build_member(build: Callable[..., ModelSpec], setting: Mapping[str, Label]) -> ModelSpec:
    try:
        return build(**setting)
    except Exception as error:
        context = ", ".join(f"{name}={format_value(value)}" for name, value in setting.items())
        if isinstance(error, Error):
            raise error.prepend_context(f"In the model for {context}") from error.__cause__
        raise ModelError(
            f"build failed on {context} with {type(error).__name__} ({error}). "
            "Make it take each latent by name, and handle every value."
        ) from error


def _require_shared_observations(members: Sequence[ModelSpec]) -> None:
    """Reject a partition of the observations that does not cover those of other models."""
    observations = {*(spec.observations or ()) for spec in members}
    for spec in members:
        has_partition = any(term.topic.get(OBSERVATION) for term in _list_informative_terms(spec))
        if has_partition and len(spec.observations or ()) < len(observations):
            raise ModelError(
                "A goal is about a function of the observation, but the models have different "
                "observations. Give each of them the same ones."
            )


def _extend_meanings(spec: ModelSpec, meanings: LabelSet) -> ModelSpec:
    """Give a model with implicit meanings those that only other models' lexicons mention."""
    if len(spec.meanings) == len(meanings):
        return spec
    has_goal_on_meanings = any(
        isinstance(term, ExpectedValueTerm) or term.topic.get(MEANING) for term in spec.goal_terms
    )
    has_listener_prior = spec.literal_prior or any(level.prior for level in spec.levels.values())
    if has_goal_on_meanings or (spec.has_implicit_meanings and has_listener_prior):
        missing = next(meaning for meaning in meanings if meaning not in spec.meanings)
        raise ModelError(
            f"Only some of the models have the meaning {format_value(missing)}. "
            "Give each of them the same list as `meanings`."
        )
    return spec._replace(meanings=meanings) if spec.has_implicit_meanings else spec


def _partition_latents(spec: ModelSpec, latents: Mapping[str, Weights]) -> ModelSpec:
    """Apply the goal's functions of latents, whose values were unknown when `spec` was read."""
    if all(latents.keys().isdisjoint(term.topic) for term in _list_informative_terms(spec)):
        return spec

    def apply_functions(term: GoalTerm) -> GoalTerm:
        if isinstance(term, ExpectedValueTerm):
            return term
        partitions = {
            name: partition_labels(function, latents[name], f"informative() about {name}")
            for name, function in term.topic.items()
            if name in latents and function is not None
        }
        return InformativeTerm(term.weight, term.topic | partitions)

    levels = {
        start: settings._replace(goal=tuple(map(apply_functions, settings.goal)))
        for start, settings in spec.levels.items()
    }
    return spec._replace(levels=levels)
