"""The channels of a mixture as one factor, in the representation that suits their kind."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any

from exactrsa.api.tensor_arithmetic import make_leaf_expression
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import HEARD, PROSODY, UTTERANCE, AxisLabels, Label, LabelSet, LabelTuple
from exactrsa.factors.lazy_axes import LazyAxis, LazyTensorLeaf, TensorBuilder
from exactrsa.factors.leaves import TensorLeaf, flatten_nested_entries
from exactrsa.factors.operations import LeafOp
from exactrsa.factors.sparse_tensor import SparseTensor, TensorProduct, make_scalar_tensor
from exactrsa.factors.sparsity import charge_entry_scan
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.factors.tensor_operations import FactoredTensor, add_tensors
from exactrsa.models.channels import (
    AppliedChannel,
    ChannelRows,
    CompactChannel,
    CompactConfusion,
    expand_channel,
)
from exactrsa.models.edit_channel import EditChannel, build_merged_rows
from exactrsa.models.spec import make_substituter, map_nodes
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.input_reader import Weights
from exactrsa.solver.queries.query import has_queries

type BySetting[T] = dict[LabelTuple, T]  # by the values of the latents, and then the prosody

_MAX_SHORT_ROW_LENGTH = 100  # targets; beyond this, explicit rows cost more than proofs gain
_COMPARISON_COST = 1
_DIAGONAL_SCAN_COUNT = 4  # passes over the utterances to split one confusion


class _HeardAxis(LazyAxis):
    """The union of some collections of labels. The first holds the utterances."""

    def __init__(self, label_sets: Sequence[Collection[Label]]) -> None:
        self._label_sets = label_sets
        # An unknown-label error lists these labels and this suffix, to avoid an enumeration.
        self.sample = label_sets[0], ", and what the noise can make of them"

    def __contains__(self, heard: object) -> bool:
        return any(heard in labels for labels in self._label_sets)

    def enumerate_labels(self) -> LabelSet:
        return dict.fromkeys(chain.from_iterable(self._label_sets))


def build_heard_axis(label_sets: Sequence[Collection[Label]]) -> Any:
    """Return the union of `label_sets`: a dict, or a LazyAxis if one is an EditChannel."""
    if any(isinstance(labels, EditChannel) for labels in label_sets):
        return _HeardAxis(_remove_duplicates(label_sets))
    return dict.fromkeys(chain.from_iterable(label_sets))


def _remove_duplicates[T](items: Iterable[T]) -> list[T]:
    """Return the distinct items, which need not be hashable."""
    distinct: list[T] = []
    for item in items:
        charge_work(_COMPARISON_COST * len(distinct))
        if item not in distinct:
            distinct.append(item)
    return distinct


class ChannelFactorBuilder:
    """`nested_channels` has one level of dicts for each axis before UTTERANCE and HEARD."""

    def __init__(self, nested_channels: Any, axes: AxisLabels, domain: Domain) -> None:
        self._axes = axes
        self._domain = domain
        self._channels: BySetting[Any] = {(): nested_channels}
        for _ in _select_setting_axes(axes):
            self._channels = {
                (*setting, label): inner
                for setting, level in self._channels.items()
                for label, inner in level.items()
            }

    def build_leaf(self) -> TensorExpression:
        channels, axes, domain = self._channels, self._axes, self._domain
        if isinstance(axes[HEARD], LazyAxis):
            return self._make_lazy_leaf(_OnDemandLikelihoods(channels, domain), axes)
        if any(isinstance(channel, CompactChannel) for channel in channels.values()):
            return self._make_lazy_leaf(_DiagonalPlusConstant(channels, domain), axes)
        return make_leaf_expression(_make_leaf(channels, axes, domain))

    def build_merged_leaf(self) -> TensorExpression:
        """Return the channel whose heard labels are classes of strings."""
        class_axis: Any = _EquivalenceClassAxis(self._channels, self._axes, self._domain)
        return self._make_lazy_leaf(class_axis, self._axes | {HEARD: class_axis})

    def _make_lazy_leaf(self, builder: TensorBuilder, axes: AxisLabels) -> TensorExpression:
        return TensorExpression(LeafOp(LazyTensorLeaf(builder, axes, self._domain)), (), axes)


def _select_setting_axes(axes: AxisLabels) -> AxisLabels:
    return {name: labels for name, labels in axes.items() if name not in (UTTERANCE, HEARD)}


def _make_leaf(tables: BySetting[Any], axes: AxisLabels, domain: Domain) -> TensorLeaf:
    """Return the nested dicts of all settings as one leaf."""
    entries: dict[Label, Any] = {}
    for setting, table in tables.items():
        level = entries
        for label in setting:
            level = level.setdefault(label, {})
        level.update(table)
    return TensorLeaf(*flatten_nested_entries(axes, entries), domain, is_known_positive=True)


def _build_substituted_tensor(leaf: TensorLeaf, bindings: Sequence[Binding]) -> FactoredTensor:
    for binding in bindings:
        leaf = leaf.substitute(binding)
    return leaf.build_tensor()


@dataclass(frozen=True, eq=False)
class _OnDemandLikelihoods:
    """Computes the likelihoods of only the heard strings that are requested."""

    channels: BySetting[AppliedChannel]
    domain: Domain

    def build_tensor(self, axes: AxisLabels, bindings: Sequence[Binding]) -> FactoredTensor:
        heard_labels = dict.fromkeys(axes[HEARD])
        tables = {
            setting: _select_columns(channel, heard_labels)
            for setting, channel in self.channels.items()
        }
        return _build_substituted_tensor(_make_leaf(tables, axes, self.domain), bindings)


def _select_columns(channel: AppliedChannel, heard_labels: LabelSet) -> ChannelRows:
    if not isinstance(channel, EditChannel):
        return {
            utterance: {heard: row[heard] for heard in row if heard in heard_labels}
            for utterance, row in expand_channel(channel).items()
        }
    rows: ChannelRows = {utterance: {} for utterance in channel.sentences}
    for heard, column in channel.compute_likelihoods(heard_labels).items():
        for utterance, probability in column.items():
            rows[utterance][heard] = probability
    return rows


class _EquivalenceClassAxis(LazyAxis):
    """One label for each class of heard strings. It also builds the channel onto those classes.

    The listener hears the prosody, so each prosody has its own classes. The listener does not know
    the latents, so the classes are common to all of their values.
    """

    def __init__(
        self, channels: BySetting[AppliedChannel], axes: AxisLabels, domain: Domain
    ) -> None:
        self._channels = channels
        self._axes = axes
        self._domain = domain

    def __reduce__(self) -> tuple[Any, ...]:  # omits the cached leaf
        return _EquivalenceClassAxis, (self._channels, self._axes, self._domain)

    def enumerate_labels(self) -> LabelSet:
        return self._leaf.pattern.axes[HEARD]

    def build_tensor(self, axes: AxisLabels, bindings: Sequence[Binding]) -> FactoredTensor:
        return _build_substituted_tensor(self._leaf, bindings)

    @cached_property
    def _leaf(self) -> TensorLeaf:
        channels_by_prosody: dict[Label, BySetting[AppliedChannel]] = {}
        for setting, channel in self._channels.items():
            prosody = setting[-1] if PROSODY in self._axes else None
            channels_by_prosody.setdefault(prosody, {})[setting] = channel
        tables: BySetting[ChannelRows] = {}
        for channels in channels_by_prosody.values():
            tables |= _merge_columns(channels)
        classes = {
            heard: None for rows in tables.values() for row in rows.values() for heard in row
        }
        return _make_leaf(tables, self._axes | {HEARD: classes}, self._domain)


def _merge_columns(channels: BySetting[AppliedChannel]) -> BySetting[ChannelRows]:
    """Return each channel's rows, over common classes if all are compatible EditChannels."""
    distinct = _remove_duplicates(channels.values())
    edit_channels = [channel for channel in distinct if isinstance(channel, EditChannel)]
    can_merge = len(edit_channels) == len(distinct) and all(
        channel.irregular_labels == edit_channels[0].irregular_labels for channel in edit_channels
    )
    tables = build_merged_rows(edit_channels) if can_merge else list(map(expand_channel, distinct))
    return {setting: tables[distinct.index(channel)] for setting, channel in channels.items()}


@dataclass(frozen=True, eq=False)
class _DiagonalPlusConstant:
    """A confusion as two terms, so that one sum over the utterances serves every row.

    The constant term is the error rate, and the diagonal is the correct rate minus the error rate.
    If the diagonal may be negative, the rows are explicit instead, since proofs do better without
    a subtraction. Long rows are explicit only if the diagonal is proved negative.
    """

    channels: BySetting[AppliedChannel]
    domain: Domain

    def build_tensor(self, axes: AxisLabels, bindings: Sequence[Binding]) -> FactoredTensor:
        channels, domain = self.channels, self.domain
        for binding in bindings:
            domain = domain.substitute(binding)
            channels = map_nodes(channels, make_substituter(binding, domain))

        sparse_rows: BySetting[ChannelRows] = {}
        error_rates: BySetting[Weights] = {}
        targets: BySetting[Weights] = {}
        find_sign = cache(domain.find_sign)  # most rows have the same rates
        for setting, channel in channels.items():
            if isinstance(channel, CompactConfusion):
                diagonal = _compute_diagonal(channel, find_sign)
                if diagonal is not None:
                    sparse_rows[setting] = diagonal
                    error_rates[setting] = channel.error_rates
                    targets[setting] = dict.fromkeys(channel.targets, ONE)
                    continue
            sparse_rows[setting] = expand_channel(channel)

        def build_product(tables: BySetting[Any], *variables: str) -> TensorProduct:
            leaf_axes = _select_setting_axes(axes) | {name: axes[name] for name in variables}
            return _factor_out_constant(_make_leaf(tables, leaf_axes, domain))

        # Adding two TensorProducts concatenates their factors, which multiplies them.
        constant_term = build_product(error_rates, UTTERANCE) + build_product(targets, HEARD)
        sparse_term = build_product(sparse_rows, UTTERANCE, HEARD)
        return add_tensors(list(map(FactoredTensor.from_product, (sparse_term, constant_term))))


def _compute_diagonal(
    channel: CompactConfusion, find_sign: Callable[[Node], int | None]
) -> ChannelRows | None:
    """Return the diagonal term, or None if the rows must be explicit."""
    charge_entry_scan(len(channel.correct_rates), _DIAGONAL_SCAN_COUNT)
    has_long_rows = len(channel.targets) > _MAX_SHORT_ROW_LENGTH

    @cache
    def subtract_rates(correct_rate: Node, error_rate: Node) -> Node | None:
        difference = correct_rate - error_rate
        if has_queries(difference):
            return None
        sign = find_sign(difference)
        if sign == -1 or (sign is None and not has_long_rows):
            return None
        return ZERO if sign == 0 else difference

    diagonal = dict(channel.correct_rates)
    for utterance, error_rate in channel.error_rates.items():
        if utterance in channel.targets:
            difference = subtract_rates(diagonal[utterance], error_rate)
            if difference is None:
                return None
            diagonal[utterance] = difference
    return {utterance: {utterance: value} for utterance, value in diagonal.items()}


def _factor_out_constant(leaf: TensorLeaf) -> TensorProduct:
    """Split a leaf with equal entries into a pattern and a scalar, which often cancels later."""
    value, *other_values = set(leaf.nodes or [ZERO])
    if other_values or value is ZERO or has_queries(value):
        return leaf.build_tensor().to_product()
    return SparseTensor(leaf.pattern), make_scalar_tensor(value)
