"""The interface through which a series gets the signs of its exponents and coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError

OPTIONAL_SIGN_WORK_LIMIT = 1  # for a sign that the caller can do without


class SignOracle(ABC):
    """Decides the signs of expressions on some set of parameter values."""

    @property
    def parent(self) -> SignOracle | None:
        """The oracle for a superset, whose results also hold here."""
        return None

    @abstractmethod
    def require_sign(self, node: Node) -> int:
        """Return the sign of `node` throughout the set, or raise CaseSplitRequired."""

    def find_sign(self, node: Node) -> int | None:
        """Return the sign of `node` throughout the set, or None if it is not found quickly."""
        with attempt_within(OPTIONAL_SIGN_WORK_LIMIT, UndecidedError):
            return self.require_sign(node)
        return None

    def list_sample_signs(self) -> list[Callable[[Node], int | None]]:
        """Return a sign function for each of a few sample points, as a heuristic only."""
        return []

    def is_zero_at_samples(self, node: Node) -> bool:
        """Return whether sample values suggest that `is_zero(node)` is worth trying."""
        return False

    def is_zero(self, node: Node) -> bool:
        """Return whether `node` is proved to be 0 throughout the set."""
        return self.find_sign(node) == 0
