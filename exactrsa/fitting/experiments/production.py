"""Frank et al. (2009), Experiment 2: which of an object's tags people use to describe it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from tabulate import tabulate
lazy from matplotlib.axes import Axes

from exactrsa.core import graph
from exactrsa.core.labels import (
    Label,
    format_label_list,
    format_value,
    normalize_text,
    require_known_label,
)
from exactrsa.core.mappings import read_mapping
from exactrsa.core.value_reader import ParsedExpression, read_value
from exactrsa.errors import ModelError
from exactrsa.fitting.experiments.figures import draw_production
from exactrsa.fitting.experiments.statistics import format_correlation, pearson
from exactrsa.fitting.experiments.words import Vocabulary
from exactrsa.models.model import reference_game
from exactrsa.models.types import ValueLike

ALL_TAGS, OTHER_TAGS = "all tags", "other tags"


class TagUse(NamedTuple):
    """Eq. 10's probability of a tag for an object, and the share of its descriptions with it."""

    object: Label
    tag: str
    prediction: float
    share: float


@dataclass(frozen=True, repr=False)
class Production:
    """The use of tags against eq. 10. Made by `analyse_production`.

    Attributes
    ----------
    points : a `TagUse` for each pair of an object and one of its tags.
    groups : {name: tags}, with the patterns expanded.
    objects, descriptions : the number of objects that were described, and of descriptions.
    unused : the number of pairs that are excluded because no description used the tag.
    """

    points: list[TagUse]
    groups: dict[str, frozenset[str]]
    objects: int
    descriptions: int
    unused: int

    def _partition_points(self) -> dict[str, list[TagUse]]:
        """Return the points of each group and of the other tags, or else all points."""
        if not self.groups:
            return {ALL_TAGS: self.points}
        parts = {
            name: [point for point in self.points if point.tag in tags]
            for name, tags in self.groups.items()
        }
        grouped_tags = frozenset().union(*self.groups.values())
        parts[OTHER_TAGS] = [point for point in self.points if point.tag not in grouped_tags]
        return parts

    @property
    def correlations(self) -> dict[str, float | None]:
        """Pearson's r for "all tags", and if there are groups for each and for "other tags"."""
        return {
            name: pearson((p.prediction for p in points), (p.share for p in points))
            for name, points in ({ALL_TAGS: self.points} | self._partition_points()).items()
        }

    @property
    def pearson(self) -> float | None:
        """Pearson's r for all tags, or None if it is undefined."""
        return self.correlations[ALL_TAGS]

    def records(self) -> list[dict[str, str | int]]:
        """Return a row for each correlation, as {heading: cell}."""
        parts = {ALL_TAGS: self.points} | self._partition_points()
        return [
            {"group": name, "points": len(parts[name]), "r": format_correlation(r)}
            for name, r in self.correlations.items()
        ]

    def summary(self) -> str:
        """Return the overall correlation and its sample size, as sentences."""
        return (
            f"Pearson r = {format_correlation(self.pearson)} over {len(self.points):,} pairs of an "
            f"object and its tag, from {self.descriptions:,} descriptions of {self.objects:,} "
            f"objects. Pairs left out because no one used the tag: {self.unused:,}."
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw shares against predictions, with each tag's mean as in the paper's Figure 4."""
        parts = {
            name: [(point.tag, point.prediction, point.share) for point in points]
            for name, points in self._partition_points().items()
            if points
        }
        return draw_production(parts, ax)

    def __repr__(self) -> str:
        return f"{tabulate(self.records(), 'keys', disable_numparse=True)}\n{self.summary()}"


def _read_tags(value: object, description: str) -> dict[str, None]:
    """Return a string or list of tags as an ordered set."""
    tags = value.split() if isinstance(value, str) else value
    if not isinstance(tags, Collection) or not all(isinstance(tag, str) for tag in tags):
        raise ModelError(
            f"{description} must be a string or a list of strings, not {format_value(value)}."
        )
    if isinstance(tags, set | frozenset):
        tags = sorted(tags)
    return dict.fromkeys(map(normalize_text, tags))


def _match_group(name: str, patterns: Any, tags: Collection[str]) -> frozenset[str]:
    if name in (ALL_TAGS, OTHER_TAGS):
        raise ModelError(f"The group name {format_value(name)} is reserved. Choose another.")
    pattern_set = _read_tags(patterns, f"The group {format_value(name)}")
    members = frozenset(
        tag
        for tag in tags
        if any(tag == pattern or fnmatchcase(tag, pattern) for pattern in pattern_set)
    )
    if not members:
        raise ModelError(
            f"No tag is in the group {format_value(name)}. The tags are {format_label_list(tags)}."
        )
    return members


def _read_costs(frequencies: Any, tags: Collection[str]) -> dict[str, ParsedExpression]:
    """Return −F for each tag, where F is the logarithm of its frequency."""
    frequencies = read_mapping(frequencies, "frequencies", "{tag: count}")
    counts = {normalize_text(str(tag)): count for tag, count in frequencies.items()}
    missing = [tag for tag in tags if tag not in counts]
    if missing:
        raise ModelError(
            f"There is no frequency for {format_label_list(missing)}. Give one for every tag."
        )
    costs = {}
    for tag in tags:
        count = read_value(counts[tag], f"The frequency of {format_value(tag)}", {})
        if count.symbols or not count.is_positive:
            raise ModelError(
                f"The frequency of {format_value(tag)} must be a positive number, "
                f"not {format_value(counts[tag])}."
            )
        costs[tag] = ParsedExpression(-graph.log(count), {})
    return costs


def _read_descriptions(
    descriptions: Iterable[Any], objects: Collection[Label]
) -> dict[Label, list[str]]:
    texts = defaultdict(list)
    for pair in descriptions:
        if not isinstance(pair, tuple | list) or len(pair) != 2 or not isinstance(pair[1], str):
            raise ModelError(f"A description is a pair (object, text), not {format_value(pair)}.")
        require_known_label(pair[0], "object", objects, "the descriptions")
        texts[pair[0]].append(pair[1])
    return texts


def _split_contexts[Tags](objects: Mapping[Label, Tags]) -> list[dict[Label, Tags]]:
    """Group the keys (context, name) by context. All other keys share one context."""
    contexts: dict[Label, dict[Label, Tags]] = defaultdict(dict)
    for key, tags in objects.items():
        context_name = key[0] if isinstance(key, tuple) and len(key) == 2 else None
        contexts[context_name][key] = tags
    return list(contexts.values())


def analyse_production(
    objects: Mapping[Any, str | Collection[str]],
    descriptions: Iterable[tuple[Any, str]],
    *,
    groups: Mapping[str, str | Collection[str]] | None = None,
    frequencies: Mapping[str, ValueLike] | None = None,
    alpha: ValueLike = 1,
    keep_unused: bool = False,
) -> Production:
    """Compare the tags in descriptions with the speaker of Frank et al. (2009), eq. 10.

    Parameters
    ----------
    objects : dict
        {name: tags}, or {(context, name): tags} if they were seen in separate contexts.
    descriptions : list of (object, text)
    groups : dict, optional
        {name: tags}, for a correlation of each group. In a tag, * matches anything.
    frequencies : dict, optional
        {tag: count}. Eq. 6's F is then the logarithm of a tag's count.
    alpha : number
        The speaker's rationality.
    keep_unused : bool
        Keep a tag that no description of an object uses. By default it is excluded after
        normalizing.

    Examples
    --------
    >>> balls = {"a": "red ball", "b": "blue ball"}
    >>> analyse_production(balls, [("a", "The red one."), ("a", "Red ball!")]).points[0]
    TagUse(object='a', tag='red', prediction=0.6666666666666666, share=1.0)
    """
    tags_by_object = {
        key: _read_tags(tags, f"The tags of {format_value(key)}")
        for key, tags in read_mapping(objects, "The objects", "{name: tags}").items()
    }
    all_tags = {tag: None for tags in tags_by_object.values() for tag in tags}
    patterns = read_mapping({} if groups is None else groups, "groups", "{name: tags}")
    members = {name: _match_group(name, patterns[name], all_tags) for name in patterns}
    costs = {} if frequencies is None else _read_costs(frequencies, all_tags)
    texts, vocabulary = _read_descriptions(descriptions, tags_by_object), Vocabulary(all_tags)
    vocabulary.require_segmented([*each for each in texts.values()])

    points, unused_count = [], 0
    for context in _split_contexts(tags_by_object):
        targets = [key for key, tags in context.items() if tags and key in texts]
        if not targets:
            continue
        cost = {tag: costs[tag] for tags in context.values() for tag in tags} if costs else None
        speaker = reference_game(context, alpha=alpha, cost=cost).speaker(1)
        for key in targets:
            tags = context[key]
            use_counts = Counter([*vocabulary.find_tags(text, tags) for text in texts[key]])
            for tag in tags:
                if keep_unused or use_counts[tag]:
                    prediction = float(speaker.p(tag, given=key))
                    points.append(TagUse(key, tag, prediction, use_counts[tag] / len(texts[key])))
                else:
                    unused_count += 1
    if not points:
        raise ModelError(
            "No description uses a tag of its object, so there is nothing to compare. "
            "Check that the descriptions spell the tags as the objects do: "
            f"{format_label_list(all_tags)}."
        )
    return Production(points, members, len(texts), sum(map(len, texts.values())), unused_count)
