"""A cached failure must not make a larger budget useless."""

from exactrsa import budget
from exactrsa.core.budget import scale_limit
from exactrsa.core.cache import SearchCache


def test_only_a_larger_budget_repeats_a_failed_search():
    searched_factors = []

    def search():
        searched_factors.append(scale_limit(1))
        return "found" if scale_limit(1) >= 4 else None

    cache, results = SearchCache(search, str), []
    for factor in (1, 1, 2, 1, 4, 1, 8):
        with budget(factor):
            results.append(cache.get_result())
    assert results == [None] * 4 + ["found"] * 3
    assert searched_factors == [1, 2, 4]
