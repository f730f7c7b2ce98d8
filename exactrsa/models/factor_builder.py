"""Builds one factor from the same argument of every model in a mixture."""

from collections.abc import Callable, Iterable
from typing import Any

from exactrsa.api.factors import Factor, apply_operation, make_factor
from exactrsa.api.tensor_arithmetic import make_leaf_expression
from exactrsa.core.graph import ONE, Node
from exactrsa.core.labels import AxisLabels, Label
from exactrsa.core.number_reader import try_read_number
from exactrsa.errors import ModelError
from exactrsa.factors.leaves import TensorLeaf, flatten_nested_entries
from exactrsa.factors.operations import IndicatorOp, TensorName
from exactrsa.models.mixture import Mixture
from exactrsa.models.spec import ModelSpec

# Returns one argument of a model, as nested dicts of values or None if the model omits it.
type SpecGetter = Callable[[ModelSpec], Any]


def make_name(
    symbol: str, description: str, *arguments: Iterable[str], subscript: str = ""
) -> TensorName:
    """Return the name under which equations print a factor, as symbol(outcome | given)."""
    return TensorName(symbol, tuple(map(tuple, arguments)), description, subscript=subscript)


def make_uniform_weights(labels: Iterable[Label]) -> dict[Label, Node]:
    return dict.fromkeys(labels, ONE)


def make_indicator(factor: Factor) -> Factor:
    """Return 1 where a nonnegative factor is not 0."""
    return apply_operation(factor, IndicatorOp())


class MixtureFactorBuilder:
    """Each latent that changes an argument becomes one more variable of that argument's factor."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture

    def holds_for_any(self, predicate: SpecGetter) -> bool:
        return any(predicate(spec) for spec in self.mixture.members)

    def is_varying(self, get_argument: SpecGetter) -> bool:
        first, *others = self.mixture.members
        first_argument = get_argument(first)
        return any(get_argument(spec) != first_argument for spec in others)

    def has_latents(self, factor: Factor) -> bool:
        return not factor._view.expression.axes.keys().isdisjoint(self.mixture.latents)

    def select_axes(self, names: Iterable[str]) -> AxisLabels:
        return {name: self.mixture.axes[name] for name in names}

    def build_leaf(
        self,
        axes: AxisLabels,
        entries: Any,
        *,
        is_flat: bool = False,
        is_known_positive: bool = True,
        if_zero: ModelError | None = None,
    ) -> Factor:
        """Return nested dicts as a factor. If `is_flat`, the innermost level lists labels."""
        pattern, nodes = flatten_nested_entries(axes, entries, is_flat)
        leaf = TensorLeaf(pattern, nodes, self.mixture.domain, is_known_positive, if_zero)
        return make_factor(make_leaf_expression(leaf))

    def stack_argument(self, get_argument: SpecGetter, *variables: str, **options: Any) -> Factor:
        """Return an argument over the model's `variables`. `options` go to `build_leaf`."""
        return self.stack_on_axes(get_argument, self.select_axes(variables), **options)

    def stack_on_axes(self, get_argument: SpecGetter, axes: AxisLabels, **options: Any) -> Factor:
        arguments = [get_argument(spec) for spec in self.mixture.members]
        latents, entries = self.mixture.nest_by_latents(arguments)
        return self.build_leaf(self.select_axes(latents) | axes, entries, **options)

    def stack_scalar(self, get_argument: SpecGetter, name: TensorName, **options: Any) -> Factor:
        """Return a scalar argument. It is named only if it varies: after a latent, if it is one."""
        scalar = self.stack_argument(get_argument, **options)
        values = [get_argument(spec) for spec in self.mixture.members]
        for latent, labels in zip(self.mixture.latents, zip(*self.mixture.settings)):
            if latent in scalar.variables and list(map(try_read_number, labels)) == values:
                return scalar.named(TensorName(f"<{latent}>", (), "a latent"))
        return scalar.named(name) if self.has_latents(scalar) else scalar

    def normalize_per_model(self, weights: Factor, name: TensorName, *variables: str) -> Factor:
        """Normalize `weights` if they vary. Otherwise their scale cancels in Bayes' rule."""
        weights = weights.named(name)
        if not self.has_latents(weights):
            return weights
        return weights.normalize(*variables, otherwise=0).named(name)
