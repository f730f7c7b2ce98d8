"""Each parameter's value, status and interval, from the profiles, with explanatory notes."""

from collections.abc import Mapping
from math import copysign, inf
from typing import NamedTuple

from exactrsa.fitting.coordinates import EDGE
from exactrsa.fitting.estimates import BOUNDARY, INTERIOR, UNIDENTIFIED, Estimate, EstimateStatus
from exactrsa.fitting.profiles import NEAR_END, ROOT_TOLERANCE, Profile
from exactrsa.fitting.search import SAME_OPTIMUM_DISTANCE, Candidate, Search, replace_coordinate
from exactrsa.solver.domain import Domain

_MIN_INWARD_STEP = 2  # in coordinates: a factor of 7, over which a ridge visibly moves the others
_DRIFT_LOSS = 1  # a smaller move than SAME_OPTIMUM_DISTANCE is drift if it costs this much loss


class Identification(NamedTuple):
    """Each parameter's value and status, with the notes that explain them."""

    values: frozendict[str, float | None]
    statuses: frozendict[str, EstimateStatus]
    notes: tuple[str, ...]


def _locate_optimum(profile: Profile) -> float | None:
    """Return the best coordinate, or None if there are several."""
    side = profile.boundary_side
    if side is not None:
        return side * EDGE
    return profile.best.point[profile.index] if profile.has_single_optimum else None


def _find_drifting_parameters(
    search: Search, best: Candidate, profiles: list[Profile]
) -> dict[str, str]:
    """Return {name: other} where a best value depends on how near `other` gets to its end.

    The search cuts off a ridge, and so gives the other parameters a peak that the model lacks.
    """
    names, drifting = search.surface.names, {}
    for profile in profiles:
        index, side = profile.index, profile.boundary_side
        distance = abs(best.point[index])
        stops_short = side is not None and side * EDGE not in profile.tied_coordinates
        if distance <= NEAR_END + _MIN_INWARD_STEP and not stops_short:
            continue
        inner_distance = min(max(distance / 2, NEAR_END), distance - _MIN_INWARD_STEP)
        inner = copysign(inner_distance, best.point[index])
        refit = search.descend_from(replace_coordinate(best.point, index, inner), index)
        for other, (before, after) in enumerate(zip(best.point, refit.point)):
            loss = search.compute_loss(replace_coordinate(best.point, other, after))
            has_moved = (
                abs(before - after) > SAME_OPTIMUM_DISTANCE or loss > best.loss + _DRIFT_LOSS
            )
            if other != index and has_moved:
                drifting[names[other]] = names[index]
    return drifting


def identify_parameters(
    search: Search,
    domain: Domain,
    best: Candidate,
    located: Mapping[int, float | None],
    profiles: list[Profile],
) -> Identification:
    """Classify each of the domain's parameters.

    `located` has the coordinates that are known to be unique optima, and None for a parameter
    that another is known to offset. `profiles` decide the rest.
    """
    surface = search.surface
    unlocated = {surface.names[each.index]: each for each in profiles if each.index not in located}
    coordinates = {name: _locate_optimum(profile) for name, profile in unlocated.items()}
    coordinates |= {surface.names[index]: z for index, z in located.items()}
    drifting = _find_drifting_parameters(search, best, list(unlocated.values()))
    drifting = {name: other for name, other in drifting.items() if name in unlocated}
    values: dict[str, float | None] = dict.fromkeys(domain.box)
    statuses: dict[str, EstimateStatus] = dict.fromkeys(domain.box, UNIDENTIFIED)
    notes, compensated = [], []
    for name in domain.box:
        coordinate = coordinates.get(name)
        if name not in surface.tape.used_parameters:
            notes.append(f"{name} is not identified: these predictions do not depend on it.")
        elif coordinate is None and (name not in unlocated or unlocated[name].is_compensated):
            compensated.append(name)
        elif coordinate is None:
            notes.append(f"{name} is not identified: other values of it fit equally well.")
        elif abs(coordinate) < EDGE and name in drifting:
            notes.append(
                f"{name} is not identified: its best value keeps changing as {drifting[name]} "
                "goes to an end of its range. Give one of them a value."
            )
        else:
            value = surface.coordinates.compute_value(surface.names.index(name), coordinate)
            values[name] = value
            statuses[name] = INTERIOR if abs(coordinate) < EDGE else BOUNDARY
            if statuses[name] == BOUNDARY:
                manner = "without bound" if abs(value) == inf else "to the end of its range"
                notes.append(
                    f"{name} is on a boundary: the fit is best as it goes {manner}, "
                    f"{name} → {value:g}."
                )
    coupled = {*drifting, *drifting.values()}
    at_ends = [name for name in statuses if name in coupled and statuses[name] == BOUNDARY]
    if len(at_ends) > 1:
        notes.append(
            f"{', '.join(at_ends)}: these go to their ends together, and only a combination of "
            "them is identified there."
        )
    if compensated:
        notes.append(
            f"{', '.join(compensated)}: only a combination is identified, since a change in one "
            "parameter can be offset by another. Give one a value, or add conditions."
        )
    for constraint in search.find_active_constraints(best.point):
        names = [name for name in constraint.symbols if statuses[name] == INTERIOR]
        statuses |= dict.fromkeys(names, BOUNDARY)
        if names:
            notes.append(f"The best fit is on the boundary {domain.format_node(constraint)} = 0.")
    if BOUNDARY in statuses.values():
        notes.append("The chi-squared level of the intervals is only a guide at a boundary.")
    return Identification(frozendict(values), frozendict(statuses), tuple(notes))


def _compute_end_value(search: Search, index: int, coordinate: float) -> float:
    """Return the value at an end of an interval, which is 0 if that is within its tolerance.

    On a ridge such as α × cost = 1, the cost ends at 0, but the search stops with α at EDGE.
    """
    coordinates = search.surface.coordinates
    zero = coordinates.axes[index].compute_coordinate(0)
    if abs(zero) < EDGE and abs(coordinate - zero) <= ROOT_TOLERANCE:
        return 0.0
    return coordinates.compute_value(index, coordinate)


def attach_intervals(
    search: Search, domain: Domain, identification: Identification, profiles: list[Profile]
) -> tuple[dict[str, Estimate], list[str]]:
    """Return the estimates, and the notes on their intervals."""
    profiles_by_name = dict(zip(search.surface.names, profiles))
    estimates, notes = {}, []
    for name, value in identification.values.items():
        ends: list[float | None] = list(map(float, domain.box[name]))
        profile = profiles_by_name.get(name)
        if profile is not None:
            for end_index, side, z in [(0, "lower", profile.low), (1, "upper", profile.high)]:
                if value == ends[end_index]:  # the interval contains an optimum at this end
                    continue
                if z is None:
                    ends[end_index] = None
                    notes.append(
                        f"The {side} end of the interval of {name} was not found: the other "
                        "parameters could not be refitted there. Give one a value or a range."
                    )
                else:
                    ends[end_index] = _compute_end_value(search, profile.index, z)
            if profile.has_gap:
                notes.append(f"The interval of {name} has a gap: there is more than one good fit.")
        estimates[name] = Estimate(value, ends[0], ends[1], identification.statuses[name])
    return estimates, notes
