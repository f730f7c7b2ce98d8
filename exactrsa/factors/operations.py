"""The operations of a tensor expression. Each class holds its parameters, but not its operands."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from exactrsa.core.labels import Label
from exactrsa.factors.symbolic_depth import RecursionDepth, SymbolicDepth
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain

if TYPE_CHECKING:
    from exactrsa.factors.compiler import CompiledTensor
    from exactrsa.factors.iteration import Iteration
    from exactrsa.factors.lazy_axes import LazyTensorLeaf
    from exactrsa.factors.leaves import TensorLeaf
    from exactrsa.factors.tensor_expression import TensorExpression


class TensorName(NamedTuple):
    """How equations print a factor: `latex_symbol(arguments)`, with other variables as subscripts.

    A name with a `description` is explained in the legend, and any other gets its own equation.
    In `latex_symbol`, `<variable>` is a placeholder for that variable's symbol.
    """

    latex_symbol: str
    arguments: tuple[tuple[str, ...], ...] | None = None
    description: str = ""
    separator: str = r" \mid "
    subscript: str = ""


class TableFamily(Protocol):
    """One table for each value of a symbolic depth. `recursion.depth_family` implements it."""

    @property
    def depth(self) -> SymbolicDepth: ...

    @property
    def min_symbol_value(self) -> int: ...

    def find_onset(self, generic: TensorExpression) -> int: ...

    def restrict_domain(self, domain: Domain) -> Domain: ...

    def substitute(self, binding: Binding) -> TensorExpression: ...

    def verify_early_depths(self, generic: TensorExpression, compiled: CompiledTensor) -> None: ...


@dataclass(frozen=True)
class LeafOp:
    """Entries that are given explicitly. It has no operands."""

    leaf: TensorLeaf | LazyTensorLeaf


@dataclass(frozen=True)
class AddOp:
    """The sum of any number of operands."""


@dataclass(frozen=True)
class MultiplyOp:
    """The product of two operands, in which 0 times an infinite or undefined entry is 0."""


@dataclass(frozen=True)
class DivideOp:
    """A quotient, whose operands are the numerator and `IntegerPowerOp(-1)` of the denominator.

    Unlike their product, it is undefined wherever the second operand is, so 0/0 has no value.
    """


@dataclass(frozen=True)
class IntegerPowerOp:
    exponent: int


@dataclass(frozen=True)
class PowerOp:
    """The first operand, which must not be negative, to the power of the second."""


@dataclass(frozen=True)
class LogOp:
    pass


@dataclass(frozen=True)
class ExpOp:
    pass


@dataclass(frozen=True)
class SumOp:
    variables: tuple[str, ...]


@dataclass(frozen=True)
class SelectOp:
    """The slice at which each variable of `labels` has the label that it is paired with."""

    labels: tuple[tuple[str, Label], ...]


@dataclass(frozen=True)
class RenameOp:
    names: tuple[tuple[str, str], ...]  # pairs of an old and a new variable name


@dataclass(frozen=True)
class BroadcastOp:
    """The same values over more variables, or over the same variables in another order."""


@dataclass(frozen=True)
class IndicatorOp:
    """1 where the nonnegative operand is not 0."""


@dataclass(frozen=True)
class ArgmaxOp:
    """1 where the nonnegative operand attains its maximum over `variables`."""

    variables: tuple[str, ...]


@dataclass(frozen=True)
class NormalizeOp:
    """The operand divided by its sum over `variables`.

    A row without mass is 0, or is taken from the optional second operand.
    """

    variables: tuple[str, ...]


@dataclass(frozen=True)
class RequireMassOp:
    """The operand, but undefined in each row whose sum over `variables` is 0."""

    variables: tuple[str, ...]


@dataclass(frozen=True)
class NameOp:
    name: TensorName


@dataclass(frozen=True)
class LevelOp:
    """The result of applying the step of `iteration` `count` times. It has no operands."""

    iteration: Iteration
    count: RecursionDepth


@dataclass(frozen=True)
class PreviousLevelOp:
    """The placeholder for the previous level in the step of an iteration. It has no operands."""

    initial_level: TensorExpression


@dataclass(frozen=True)
class DepthFamilyOp:
    """A table at a symbolic depth. The operand is the generic member of `family`."""

    family: TableFamily


type TensorOperation = (
    LeafOp
    | AddOp
    | MultiplyOp
    | DivideOp
    | IntegerPowerOp
    | PowerOp
    | LogOp
    | ExpOp
    | SumOp
    | SelectOp
    | RenameOp
    | BroadcastOp
    | IndicatorOp
    | ArgmaxOp
    | NormalizeOp
    | RequireMassOp
    | NameOp
    | LevelOp
    | PreviousLevelOp
    | DepthFamilyOp
)
