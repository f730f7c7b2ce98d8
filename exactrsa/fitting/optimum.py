"""The maximum of a likelihood. It is final once constructed; only the intervals are deferred."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from math import inf, nextafter
from statistics import NormalDist
from typing import NamedTuple

import numpy
lazy import tqdm

from exactrsa.core import graph
from exactrsa.core.budget import budget, scale_limit
from exactrsa.errors import UndefinedError
from exactrsa.fitting.calibration import compute_amplification, find_calibrated_optima
from exactrsa.fitting.estimates import Estimate
from exactrsa.fitting.identification import attach_intervals, identify_parameters
from exactrsa.fitting.likelihood import limit_fit_work
from exactrsa.fitting.narrow_ranges import (
    find_narrow_parameters,
    find_saturated_end,
    solve_narrow_parameters,
)
from exactrsa.fitting.peaks import verify_peak
from exactrsa.fitting.profiles import SIGNIFICANT_LOSS, Profile, compute_profiles
from exactrsa.fitting.search import Candidate
from exactrsa.fitting.surface import Surface
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.extended_reals import InfiniteValueError
from exactrsa.solver.sampling import choose_midpoint


class IntervalReport(NamedTuple):
    estimates: frozendict[str, Estimate]
    notes: tuple[str, ...]


def format_point(point: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in point.items())


def _open_progress_bar() -> AbstractContextManager[tqdm.tqdm | None]:
    """Return a counter of evaluated points, shown after a second in a terminal or a notebook."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not is_terminal and "ipykernel" not in sys.modules:
        return nullcontext()
    return tqdm.tqdm(desc="fitting", unit=" points", delay=1, leave=False)


def _make_surface(likelihood: Computation, domain: Domain, amplification: int) -> Surface:
    """Return the surface of the loss, which is −amplification × `likelihood`."""
    loss = graph.make_node(
        graph.ProductNode, (graph.make_constant(-amplification), likelihood.node)
    )
    try:
        return Surface(Computation(loss, likelihood.domain), domain)
    except InfiniteValueError as error:
        reason = error.cause.partition(": ")[2]
        raise UndefinedError(
            f"This log-likelihood is infinite whatever the parameters are: {reason}",
            "If the model rules out what people did, mix a rate of guessing into it.",
        ) from None


class Optimum:
    """The best `values` and their `loss`, which is the negated log-likelihood."""

    def __init__(self, likelihood: Computation, domain: Domain, level: float) -> None:
        self._domain, self._budget = domain, scale_limit(1)
        surface = _make_surface(likelihood, domain, 1)
        self.parameter_count = len(surface.tape.used_parameters)
        with self._run_search(surface):
            search, optima, scales = find_calibrated_optima(surface)
            narrow = find_narrow_parameters(search, optima[0], scales.magnitudes)
            self._amplification = 1 if narrow else compute_amplification(search, optima[0])
        if self._amplification > 1:
            surface = _make_surface(likelihood, domain, self._amplification)
            with self._run_search(surface):
                search, optima, _ = find_calibrated_optima(surface)
        self._search, self._optima = search, optima
        half_chi_squared = NormalDist().inv_cdf((1 + level) / 2) ** 2 / 2
        self._rise = self._amplification * half_chi_squared
        with self._run_search(surface):
            self._best, located, self._profiles = self._locate_parameters(narrow)
            self._identification = identify_parameters(
                search, domain, self._best, located, self._profiles
            )
        self.loss = self._best.loss / self._amplification
        self.values = self._identification.values

    def _locate_parameters(
        self, narrow: dict[int, float]
    ) -> tuple[Candidate, Mapping[int, float | None], list[Profile]]:
        """Return the arguments of `identify_parameters`. A verified peak needs no profiles."""
        search, optima = self._search, self._optima
        peak = None if narrow else verify_peak(search, optima)
        if peak is not None:
            return optima[0], peak, []
        profiles = compute_profiles(search, optima, self._rise)
        best, located = solve_narrow_parameters(search, profiles[0].best, narrow)
        end = None if located else find_saturated_end(search, best)
        if end is not None:
            return end, dict(enumerate(end.point)), profiles
        return best, located, profiles

    @contextmanager
    def _run_search(self, surface: Surface) -> Iterator[None]:
        """Show progress, and give deferred work at least the budget that the fit was given."""
        with (
            budget(max(self._budget / scale_limit(1), 1)),
            limit_fit_work("The fit"),
            numpy.errstate(all="ignore"),
            _open_progress_bar() as bar,
        ):
            surface.on_batch = None if bar is None else bar.update
            try:
                yield
            finally:
                surface.on_batch = None

    @cached_property
    def point(self) -> frozendict[str, float]:
        """Values that reach the best fit, strictly inside the ranges."""
        point = {
            name: float(choose_midpoint(interval)) for name, interval in self._domain.box.items()
        }
        surface = self._search.surface
        values = surface.coordinates.compute_values(self._best.point)
        for name, value, (low, high) in zip(surface.names, values, surface.intervals):
            point[name] = max(nextafter(low, inf), min(value, nextafter(high, -inf)))
        return frozendict(point)

    @cached_property
    def report(self) -> IntervalReport:
        """The estimates with their intervals. An interrupted attempt leaves no state behind."""
        search, identification = self._search.fork(), self._identification
        with self._run_search(search.surface):
            profiles = self._profiles
            if not profiles:
                profiles = compute_profiles(search, self._optima, self._rise)
            estimates, notes = attach_intervals(search, self._domain, identification, profiles)
        if profiles and profiles[0].best.loss < self._best.loss - SIGNIFICANT_LOSS:
            estimates = {n: each._replace(low=None, high=None) for n, each in estimates.items()}
            notes = [self._describe_better_fit(profiles[0].best)]
        return IntervalReport(frozendict(estimates), (*identification.notes, *notes))

    def _describe_better_fit(self, better: Candidate) -> str:
        surface = self._search.surface
        values = zip(surface.names, surface.coordinates.compute_values(better.point))
        point = format_point(dict(values))
        return (
            "These estimates are only a local optimum, so they have no intervals. The "
            f"log-likelihood is {-better.loss / self._amplification:.6g} at {point}. "
            "Fit again with ranges around those values."
        )
