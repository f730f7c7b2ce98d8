"""The models of Frank et al. (2009) and Bergen & Goodman (2015)."""

from exactrsa.models.papers import (
    bet,
    ellipsis,
    exhaustivity,
    reference_game,
    scalar_stress,
    size_principle,
    two_places,
)

__all__ = [
    "bet",
    "ellipsis",
    "exhaustivity",
    "reference_game",
    "scalar_stress",
    "size_principle",
    "two_places",
]
