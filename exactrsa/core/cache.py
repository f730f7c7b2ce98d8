"""Bounded caches, so that memory stays constant during a long sweep."""

from collections.abc import Callable, Hashable
from math import inf
from typing import Any

from exactrsa.core.budget import LOCK, scale_limit


class LRUCache(dict[Any, Any]):
    """Holds the `max_size` most recently used values, the least recent first."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size

    def __reduce__(self) -> tuple[type[LRUCache], tuple[int]]:
        # Process pools receive an empty cache: most FLINT values cannot be pickled.
        return LRUCache, (self.max_size,)

    def get_or_compute[V](self, key: Hashable, compute: Callable[[], V]) -> V:
        with LOCK:
            value = self.pop(key) if key in self else compute()
            self[key] = value
            if len(self) > self.max_size:
                del self[next(iter(self))]
        return value


class SearchCache[V]:
    """Holds a search's result. A failed search is repeated only under a larger budget."""

    def __init__(self, search: Callable[[], V], success_type: type) -> None:
        self._search, self._success_type = search, success_type
        self._budget_factor = 0.0  # of the last search, and infinite after a success

    def get_result(self) -> V:
        budget_factor = scale_limit(1)
        if budget_factor > self._budget_factor:
            self._result = self._search()
            is_success = isinstance(self._result, self._success_type)
            self._budget_factor = inf if is_success else budget_factor
        return self._result
