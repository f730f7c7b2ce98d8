"""Hashable lexicons, which can be the values of a latent."""

from collections.abc import Iterable, Mapping
from itertools import combinations, product
from math import prod

from exactrsa.core.budget import scale_limit
from exactrsa.core.labels import (
    UTTERANCE,
    FrozenLexicon,
    Label,
    LabelTuple,
    format_value,
    read_unique_labels,
)
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ModelError, TooLargeError
from exactrsa.models.mixture import MAX_MODEL_COUNT
from exactrsa.models.types import States
from exactrsa.solver.queries.input_reader import format_subscript, require_all_known

_MAX_COUNTED_MEANINGS = 64  # one such extension exceeds any limit, so larger powers are not needed


def refinements(lexicon: States, *, fixed: Iterable[Label] = ()) -> list[FrozenLexicon]:
    """Return every lexicon in which each utterance keeps some, or all, of its meanings.

    Parameters
    ----------
    lexicon : {utterance: [meanings]}
    fixed : list, optional
        The utterances that keep all of their meanings.

    Examples
    --------
    >>> refinements({"some": ["few", "every"]})
    [{some: (few, every)}, {some: (few)}, {some: (every)}]
    """
    extensions = _read_extensions(lexicon)
    fixed_utterances = read_unique_labels(fixed, "fixed")
    require_all_known(fixed_utterances, UTTERANCE, extensions, "fixed")
    refinable = {
        utterance: extension
        for utterance, extension in extensions.items()
        if extension and utterance not in fixed_utterances
    }
    sizes = (min(len(extension), _MAX_COUNTED_MEANINGS) for extension in refinable.values())
    max_count = scale_limit(MAX_MODEL_COUNT)
    if prod(2**size - 1 for size in sizes) > max_count:
        raise TooLargeError(
            f"This lexicon has more than {max_count:,.0f} refinements. "
            "List some of its utterances in `fixed`."
        )
    meanings = tuple(dict.fromkeys([*extension for extension in extensions.values()]))
    return [
        FrozenLexicon(extensions | dict(zip(refinable, subsets)), meanings)
        for subsets in product(*map(_list_nonempty_subsets, refinable.values()))
    ]


def _read_extensions(lexicon: States) -> dict[Label, LabelTuple]:
    extensions = {}
    for utterance, meanings in read_mapping(lexicon, "lexicon", "{utterance: [meanings]}").items():
        if isinstance(meanings, Mapping):
            raise ModelError(
                f"{format_value(utterance)} has graded truth. To refine it, list its meanings."
            )
        context = format_subscript("lexicon", utterance)
        extensions[utterance] = tuple(read_unique_labels(meanings, context))
    return extensions


def _list_nonempty_subsets(labels: LabelTuple) -> list[LabelTuple]:
    """Return the subsets in order of decreasing size."""
    return [*combinations(labels, size) for size in range(len(labels), 0, -1)]
