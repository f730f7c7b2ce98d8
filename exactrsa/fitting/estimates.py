"""The estimate of one parameter."""

from typing import Final, Literal, NamedTuple

type EstimateStatus = Literal["interior", "boundary", "unidentified"]

INTERIOR: Final = "interior"
BOUNDARY: Final = "boundary"
UNIDENTIFIED: Final = "unidentified"


class Estimate(NamedTuple):
    """A maximum-likelihood value with its profile-likelihood interval.

    Attributes
    ----------
    value : float or None
        None if the parameter is not identified.
    low, high : float or None
        The ends of the interval. One is the end of the parameter's range if the profile stays
        within the threshold up to there, and None if the search did not find it.
    status : {"interior", "boundary", "unidentified"}
    """

    value: float | None
    low: float | None
    high: float | None
    status: EstimateStatus
