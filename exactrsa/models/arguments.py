"""Reads and validates the arguments of `Model`, and returns a `ModelSpec`."""

from annotationlib import Format
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from inspect import signature
from itertools import chain
from typing import Any

from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE
from exactrsa.core.labels import (
    MEANING,
    OBSERVATION,
    PROSODY,
    UTTERANCE,
    Label,
    LabelFilter,
    LabelSet,
    call_user_function,
    format_label_list,
    format_value,
    read_unique_labels,
)
from exactrsa.core.mappings import read_mapping, unwrap_pandas
from exactrsa.errors import ModelError
from exactrsa.models.channels import AppliedChannel, Channel, ChannelRows, read_channel
from exactrsa.models.edit_channel import EditChannel
from exactrsa.models.goals import read_goal
from exactrsa.models.pandas_input import convert_table
from exactrsa.models.spec import LevelSettings, ModelSpec
from exactrsa.solver.queries.input_reader import (
    InputReader,
    Weights,
    format_subscript,
    is_infinite,
    read_integer,
    require_all_known,
    unwrap_labelled_series,
)

type _Arguments = Mapping[str, Any]  # by parameter name; None if omitted

PER_LEVEL_ARGUMENTS = ("alpha", "cost", "prosody_cost", "speaker_bias", "goal", "question", "prior")
_TABLE_ARGUMENTS = ("lexicon", "noise", "observations", "beliefs")
_LIST_ARGUMENTS = ("meanings", "utterances", "fragments")
_ARGUMENTS_THAT_FIX_MEANINGS = ("meanings", "prior", "observations", "beliefs")
_EXCLUSIVE_PAIRS = (("noise", "prosody"), ("beliefs", "observations"), ("beliefs", "prior"))

_ROW_COST = 3
_LEXICON_CALL_COST = 2
_LEXICON_ENTRY_COST = 0.5
_OBSERVATION_ENTRY_COST = 2


def read_spec(arguments: _Arguments) -> ModelSpec:
    arguments = {name: _convert_pandas(name, value) for name, value in arguments.items()}
    for first, second in _EXCLUSIVE_PAIRS:
        if arguments[first] is not None and arguments[second] is not None:
            raise ModelError(f"{first} and {second} cannot both be given. Keep one of them.")
    reader = InputReader()
    lexicon, meanings, is_graded = _read_lexicon(reader, arguments)
    utterances = _read_utterances(lexicon, arguments["fragments"])

    prosodies: LabelSet | None = None
    channel: AppliedChannel | dict[Label, AppliedChannel] | None = None
    channels: list[AppliedChannel] = []
    if arguments["prosody"] is not None:
        channel = _read_prosody(reader, arguments["prosody"], utterances)
        prosodies, channels = dict.fromkeys(channel), list(channel.values())
    elif arguments["noise"] is not None:
        channel = _read_noise(reader, arguments["noise"], utterances, "noise")
        channels = [channel]

    observations = None
    if arguments["beliefs"] is not None:
        observations = _read_beliefs(reader, arguments["beliefs"], meanings)
    elif arguments["observations"] is not None:
        observations = _read_observations(reader, arguments["observations"], meanings)

    world_axes: LabelFilter = {MEANING: meanings}
    if observations is not None:
        world_axes = {MEANING: meanings, OBSERVATION: observations}
    levels = {}
    for start, settings in _resolve_levels(arguments).items():
        try:
            levels[start] = _read_level(reader, settings, world_axes, utterances, prosodies or {})
        except ModelError as error:
            if start == 1:
                raise
            raise error.prepend_context(f"In levels[{start}]") from error.__cause__

    spec = ModelSpec(
        meanings=meanings,
        has_implicit_meanings=all(arguments[name] is None for name in _ARGUMENTS_THAT_FIX_MEANINGS),
        lexicon=lexicon,
        is_graded=is_graded,
        utterances=utterances,
        heard_label_sets=_list_heard_label_sets(utterances, channels),
        prosodies=prosodies,
        channel=channel,
        prior=_read_distribution(reader, arguments, "prior", MEANING, meanings),
        literal_prior=_read_distribution(reader, arguments, "literal_prior", MEANING, meanings),
        utterance_prior=_read_distribution(
            reader, arguments, "utterance_prior", "grammatical utterance", lexicon
        ),
        observations=observations,
        has_beliefs=arguments["beliefs"] is not None,
        levels=levels,
        domain=reader.build_domain(),
    )
    spec.validate()
    return spec


def _convert_pandas(name: str, value: object) -> Any:
    """Return a pandas argument as dicts, unless the parameter `name` takes a list."""
    if name in _TABLE_ARGUMENTS:
        return convert_table(value, name)
    return value if name in _LIST_ARGUMENTS else unwrap_pandas(value, name)


# The lexicon.


def _read_lexicon(reader: InputReader, arguments: _Arguments) -> tuple[ChannelRows, LabelSet, bool]:
    """Return the lexicon's rows, the meanings, and whether any truth value is not 0 or 1."""
    entries = arguments["lexicon"]
    if callable(entries):
        entries = _tabulate_lexicon(entries, arguments["utterances"], arguments["meanings"])
    elif arguments["utterances"] is not None:
        raise ModelError("utterances is for a lexicon that is a function. Leave it out.")
    has_meaning_list = arguments["meanings"] is not None
    meanings: dict[Label, Any]
    if has_meaning_list:
        meanings = read_unique_labels(arguments["meanings"], "meanings")
    else:  # a FrozenLexicon records the meanings of the lexicon that it refines
        meanings = dict.fromkeys(getattr(entries, "meanings", ()))
    rows = reader.read_rows(read_mapping(entries, "lexicon", "{utterance: [meanings]}"), "lexicon")
    lexicon = {}
    is_graded = False
    for utterance, (weights, labels) in rows.items():
        charge_work(_ROW_COST + _LEXICON_ENTRY_COST * len(weights))
        if has_meaning_list:
            require_all_known(labels, MEANING, meanings, format_subscript("lexicon", utterance))
        else:
            meanings.update(labels)
        is_list = weights is labels
        if not is_list and any(weight is not ONE for weight in weights.values()):
            is_graded = True
        lexicon[utterance] = weights
    if not lexicon or not meanings:
        raise ModelError("The lexicon is empty. Give at least one utterance and one meaning.")
    if not has_meaning_list:
        _reject_extra_prior_labels(arguments["prior"], meanings)
    return lexicon, dict.fromkeys(meanings), is_graded


def _tabulate_lexicon(
    function: Callable[..., object], utterance_list: object, meaning_list: object
) -> dict[Label, dict[Label, object]]:
    if utterance_list is None or meaning_list is None:
        raise ModelError("The lexicon is a function, so list the `utterances` and the `meanings`.")
    utterances = read_unique_labels(utterance_list, "utterances")
    meanings = read_unique_labels(meaning_list, "meanings")
    charge_work(_LEXICON_CALL_COST * len(utterances) * len(meanings))
    takes_meaning_first = _list_parameter_names(function)[:2] == [MEANING, UTTERANCE]

    def compute_truth(utterance: Label, meaning: Label) -> object:
        labels = (meaning, utterance) if takes_meaning_first else (utterance, meaning)
        return call_user_function(function, "lexicon", *labels)

    return {
        utterance: {meaning: compute_truth(utterance, meaning) for meaning in meanings}
        for utterance in utterances
    }


def _list_parameter_names(function: Callable[..., object]) -> list[str]:
    try:
        # Annotations stay unevaluated, since they may use names that exist only for type checkers.
        return list(signature(function, annotation_format=Format.STRING).parameters)
    except ValueError:  # some built-in functions have no signature
        return []


def _reject_extra_prior_labels(prior: object, meanings: LabelSet) -> None:
    if isinstance(prior, Mapping) and meanings.keys() < prior.keys():
        extra_labels = [meaning for meaning in prior if meaning not in meanings]
        raise ModelError(
            f"prior has a weight for {format_label_list(extra_labels)}, which the lexicon does "
            "not mention. If that is intended, list every meaning as `meanings`."
        )


def _read_utterances(lexicon: ChannelRows, fragment_list: object) -> LabelSet:
    fragments = {} if fragment_list is None else read_unique_labels(fragment_list, "fragments")
    for fragment in fragments:
        if fragment in lexicon:
            raise ModelError(
                f"{format_value(fragment)} is in both lexicon and fragments. A fragment has no "
                "literal meaning, so keep it in one of them."
            )
    return dict.fromkeys(lexicon) | fragments


# Channels.


def _read_noise(
    reader: InputReader, noise: object, utterances: LabelSet, context: str
) -> AppliedChannel:
    if isinstance(noise, Channel):
        return noise._apply_to_utterances(reader, utterances)
    return read_channel(reader, noise, utterances, context)


def _read_prosody(
    reader: InputReader, prosody: object, utterances: LabelSet
) -> dict[Label, AppliedChannel]:
    channels = read_mapping(prosody, "prosody", "{name: channel}")
    if not channels:
        raise ModelError("prosody is empty. Give at least one {name: channel}, or leave it out.")
    charge_work(_ROW_COST * len(channels) * len(utterances))
    return {
        name: _read_noise(reader, noise, utterances, format_subscript("prosody", name))
        for name, noise in channels.items()
    }


def _list_heard_label_sets(
    utterances: LabelSet, channels: list[AppliedChannel]
) -> list[Collection[Label]]:
    """Return collections whose union is all that can be heard. A confusion adds no label."""
    label_sets: list[Collection[Label]] = [utterances]
    for channel in channels:
        if isinstance(channel, EditChannel):
            label_sets.append(channel)
        elif isinstance(channel, dict):
            label_sets.append(dict.fromkeys(chain.from_iterable(channel.values())))
    return label_sets


# Observations and beliefs.


def _read_state_rows(
    reader: InputReader, states: Any, name: str, meanings: LabelSet
) -> ChannelRows:
    """Read the argument `name`, which is "observations" or "beliefs"."""
    if not read_mapping(states, name, "{observation: {meaning: weight}}"):
        raise ModelError(f"{name} is empty. Give at least one observation, or leave it out.")
    rows = {}
    for observation, (weights, labels) in reader.read_rows(states, name).items():
        charge_work(_ROW_COST + _OBSERVATION_ENTRY_COST * len(weights))
        require_all_known(labels, MEANING, meanings, format_subscript(name, observation))
        rows[observation] = weights
    return rows


def _read_observations(reader: InputReader, observations: Any, meanings: LabelSet) -> ChannelRows:
    """Return P(observation | meaning), which must sum to 1 for each meaning."""
    rows = _read_state_rows(reader, observations, "observations", meanings)
    columns: dict[Label, Weights] = defaultdict(dict)
    input_columns = defaultdict(list)  # the values as given, whose types set the tolerance
    for observation, row in rows.items():
        input_row = unwrap_labelled_series(observations[observation], "observations")
        for meaning, probability in row.items():
            columns[meaning][observation] = probability
            if isinstance(input_row, Mapping):
                input_columns[meaning].append(input_row[meaning])
    for meaning in meanings:
        context = f"In observations, the probabilities given the meaning {format_value(meaning)}"
        column = reader.require_unit_sum(columns[meaning], input_columns[meaning], context)
        for observation, probability in column.items():
            rows[observation][meaning] = probability
    return rows


def _read_beliefs(reader: InputReader, beliefs: object, meanings: LabelSet) -> ChannelRows:
    rows = _read_state_rows(reader, beliefs, "beliefs", meanings)
    for state, row in rows.items():
        if not row:
            raise ModelError(
                f"beliefs[{format_value(state)}] leaves no meaning possible. Give it at least one."
            )
    return rows


# The arguments that `levels` can change.


def _resolve_levels(arguments: _Arguments) -> dict[int, _Arguments]:
    """Return the arguments that apply from depth 1, and from each depth in `levels`."""
    settings = {name: arguments[name] for name in PER_LEVEL_ARGUMENTS} | {"prior": None}
    settings_by_start: dict[int, _Arguments] = {1: settings}
    if arguments["levels"] is None:
        return settings_by_start
    levels = read_mapping(arguments["levels"], "levels", "{depth: {argument: value}}")
    for start in sorted(levels, key=lambda depth: read_integer(depth, 1, "A depth in levels")):
        changes = read_mapping(levels[start], f"levels[{start}]", "{argument: value}")
        require_all_known(changes, "argument", PER_LEVEL_ARGUMENTS, f"levels[{start}]")
        settings = settings | dict(changes)
        settings_by_start[int(start)] = settings
    return settings_by_start


def _read_level(
    reader: InputReader,
    settings: _Arguments,
    world_axes: LabelFilter,
    utterances: LabelSet,
    prosodies: LabelSet,
) -> LevelSettings:
    alpha = settings["alpha"]
    return LevelSettings(
        alpha=None if is_infinite(alpha) else reader.read_positive(alpha, "alpha"),
        cost=_read_costs(reader, settings, "cost", UTTERANCE, utterances),
        prosody_cost=_read_costs(reader, settings, "prosody_cost", PROSODY, prosodies),
        speaker_bias=_read_distribution(reader, settings, "speaker_bias", UTTERANCE, utterances),
        goal=read_goal(reader, settings["goal"], settings["question"], world_axes),
        prior=_read_distribution(reader, settings, "prior", MEANING, world_axes[MEANING]),
    )


def _read_distribution(
    reader: InputReader,
    arguments: _Arguments,
    name: str,
    label_kind: str,
    labels: Collection[Label],
) -> Weights | None:
    values = _tabulate_argument(arguments, name, labels)
    return None if values is None else reader.read_distribution(values, name, label_kind, labels)


def _read_costs(
    reader: InputReader, arguments: _Arguments, name: str, label_kind: str, labels: LabelSet
) -> Weights:
    values = _tabulate_argument(arguments, name, labels)
    return {} if values is None else reader.read_values(values, name, label_kind, labels)


def _tabulate_argument(arguments: _Arguments, name: str, labels: Collection[Label]) -> object:
    """Return the argument `name`, as a dict over `labels` if it is a function."""
    argument = arguments[name]
    if callable(argument):
        return {label: call_user_function(argument, name, label) for label in labels}
    return argument
