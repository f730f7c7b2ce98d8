"""The public model classes, and the functions that build them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import sympy

from exactrsa.api.factors import Table
from exactrsa.api.quantity import limit_substitution_work
from exactrsa.core.budget import EXACT_WORK_LIMIT, limit_public_call
from exactrsa.core.labels import MEANING, UTTERANCE, Label, format_value, read_unique_labels
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ModelError
from exactrsa.factors.symbolic_depth import parse_depth
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.models.agents import AgentHierarchy, Listener, Speaker
from exactrsa.models.arguments import read_spec
from exactrsa.models.channels import Noise
from exactrsa.models.goals import Goal
from exactrsa.models.learner import compute_posterior
from exactrsa.models.mixture import Mixture, read_mixture
from exactrsa.models.spec import ModelSpec
from exactrsa.models.types import (
    Costs,
    Distribution,
    LexiconLike,
    QuestionLike,
    States,
    ValueLike,
)
from exactrsa.printing.factor_equations import format_equations_html, format_equations_latex
from exactrsa.printing.html_output import format_text_html
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM
from exactrsa.solver.queries.input_reader import read_integer, unwrap_labelled_series

_MODEL_WORK_LIMIT = 2 * EXACT_WORK_LIMIT  # reading a large input takes longer than one query


def _limit_model_work() -> AbstractContextManager[None]:
    return limit_public_call(_MODEL_WORK_LIMIT, "The model", "Use fewer labels or latents.")


class ModelBase:
    """The listeners and speakers of a model, or of uncertainty among models."""

    __slots__ = ("_hierarchy",)
    _hierarchy: AgentHierarchy

    @classmethod
    def _from_mixture(cls, mixture: Mixture) -> Self:
        model = object.__new__(cls)
        model._hierarchy = AgentHierarchy(mixture)
        return model

    @property
    def _mixture(self) -> Mixture:
        return self._hierarchy.mixture

    @property
    def meanings(self) -> tuple[Label, ...]:
        """All the meanings, in order."""
        return tuple(self._mixture.axes[MEANING])

    @property
    def utterances(self) -> tuple[Label, ...]:
        """All that the speaker may say, fragments included."""
        return tuple(self._mixture.axes[UTTERANCE])

    @property
    def parameters(self) -> dict[str, sympy.Symbol]:
        """The free parameters, by name."""
        return dict(self._mixture.domain.symbols)

    def listener(self, depth: int | float | sympy.Expr) -> Table:
        """Return the table of P(meaning | heard); Bergen & Goodman (2015), eqs. 6 and 8 to 10.

        There is one row for each heard utterance, and it sums to 1.

        Parameters
        ----------
        depth : int, sympy.oo or integer symbol
            The recursion depth. 0 is the literal listener.

        Examples
        --------
        >>> model = Model({"some": ["few", "every"], "all": ["every"]})
        >>> model.listener(1).p("few", given="some").expr()
        3/4
        """
        depth_value = parse_depth(depth, Listener.min_depth, "A listener's depth")
        with _limit_model_work():
            return self._hierarchy.get_table(Listener(self._hierarchy, depth_value))

    def speaker(self, depth: int | float | sympy.Expr) -> Table:
        """Return the table of P(intended utterance | what the speaker knows).

        Bergen & Goodman (2015), eqs. 3, 4 and 7; Frank et al. (2009), eqs. 4 to 10.

        Parameters
        ----------
        depth : int, sympy.oo or integer symbol
            The recursion depth. 1 is the speaker who addresses the literal listener.

        Examples
        --------
        >>> model = Model({"some": ["few", "every"], "all": ["every"]})
        >>> model.speaker(1).p("all", given="every").expr()
        2/3
        """
        depth_value = parse_depth(depth, Speaker.min_depth, "A speaker's depth")
        with _limit_model_work():
            return self._hierarchy.get_table(Speaker(self._hierarchy, depth_value))

    def subs(
        self,
        values: Mapping[Any, ValueLike] | sympy.Symbol | str,
        value: ValueLike | None = None,
        /,
    ) -> Self:
        """Return the model that has these values for its parameters.

        Parameters
        ----------
        values : {parameter: value}, or one parameter
            A parameter is a symbol or its name.
        value : value, optional
            The value, if `values` is one parameter.
        """
        with limit_substitution_work():
            binding = self._mixture.domain.read_binding(values, value)
            return self._from_mixture(self._mixture.substitute(binding))

    def latex(
        self,
        *,
        label: str | None = None,
        legend: bool = True,
        symbols: Mapping[Any, str] | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> str:
        """Return the defining equations, with only the parts that this model uses.

        Parameters
        ----------
        label : str, optional
            A LaTeX label for the equations.
        legend : bool
            Whether to add a sentence that says what their letters stand for.
        symbols : {parameter or latent: str}, optional
            The LaTeX to print for each.
        width : float
            The line width, in em.
        """
        return format_equations_latex(
            self._build_definition(), label, legend, symbols, width, is_depth_unbounded=True
        )

    def _build_definition(self) -> TensorExpression:
        """Return a listener whose expression contains every distinct step of the recursion."""
        depth = max(*self._hierarchy.start_depths, 2)  # with latents, L1 differs from later steps
        with _limit_model_work():
            return self._hierarchy.get_addressee(depth)._view.expression

    def _format_summary(self) -> str:
        parts = [f"{len(self.utterances)} utterances", f"{len(self.meanings)} meanings"]
        if self._mixture.latents:
            parts.append(f"latents {', '.join(self._mixture.latents)}")
        if self.parameters:
            parts.append(f"parameters {', '.join(self.parameters)}")
        return f"{type(self).__name__}: {'; '.join(parts)}"

    def _repr_html_(self) -> str:
        summary = format_text_html(self._format_summary(), "p")
        return summary + format_equations_html(self._build_definition())

    def __repr__(self) -> str:
        return f"<{self._format_summary()}>"


class Model(ModelBase):
    """An RSA model. It is immutable, and computes nothing until a result is requested.

    Parameters
    ----------
    lexicon : {utterance: [meanings]}, {utterance: {meaning: weight}} or function
        What each utterance is true of, or how true. A function takes (utterance, meaning).
    meanings : list, optional
        All the meanings, in order. Needed if one is in no entry, or the lexicon is a function.
    utterances : list, optional
        The utterances of a lexicon that is a function.
    prior : {meaning: weight} or function, optional
        It need not be normalized. By default it is uniform.
    literal_prior : {meaning: weight}, optional
        The literal listener's prior, if it differs.
    alpha : value above 0, or sympy.oo
        The rationality, which scales costs too. `oo` is the best response.
    cost : {utterance: value} or function, optional
        Subtracted from the utility. It is 0 for an omitted utterance.
    utterance_prior : {utterance: weight}, optional
        What the literal listener expects to be said.
    fragments : list, optional
        More utterances, which have no literal meaning.
    noise : channel or {intended: {heard: probability}}, optional
        P(heard | intended).
    prosody : {name: channel}, optional
        Replaces `noise`. The speaker chooses a channel, and the listener hears which.
    prosody_cost : {name: value}, optional
        Like `cost`.
    observations : {observation: {meaning: probability}}, optional
        P(observation | meaning), which must sum to 1 for each meaning.
    beliefs : {observation: [meanings]} or {observation: {meaning: weight}}, optional
        Equally likely states of knowledge. Replaces `prior` and `observations`.
    question : {meaning: answer} or function, optional
        The only thing that the speaker wants to convey.
    goal : weighted sum of `informative` and `expected`, optional
        The speaker's utility before costs. By default it is `informative()`.
    speaker_bias : {utterance: weight}, optional
        Multiplies the speaker's weights. `alpha` does not scale it.
    levels : {depth: {argument: value}}, optional
        New values from that depth upwards, for alpha, cost, prosody_cost, speaker_bias, goal,
        question or prior.
    """

    __slots__ = ()

    def __init__(
        self,
        lexicon: LexiconLike,
        *,
        meanings: Iterable[Label] | None = None,
        utterances: Iterable[Label] | None = None,
        prior: Distribution | None = None,
        literal_prior: Distribution | None = None,
        alpha: ValueLike = 1,
        cost: Costs | None = None,
        utterance_prior: Distribution | None = None,
        fragments: Iterable[Label] | None = None,
        noise: Noise | None = None,
        prosody: Mapping[Any, Noise | None] | None = None,
        prosody_cost: Costs | None = None,
        observations: States | None = None,
        beliefs: States | None = None,
        question: QuestionLike | None = None,
        goal: Goal | None = None,
        speaker_bias: Distribution | None = None,
        levels: Mapping[int, Mapping[str, object]] | None = None,
    ) -> None:
        arguments = dict(locals())
        with _limit_model_work():
            self._hierarchy = AgentHierarchy(Mixture.from_spec(read_spec(arguments)))


class Uncertain(ModelBase):
    """A listener who does not know which model the speaker uses. Made by `uncertain`."""

    __slots__ = ()


def _require_model(model: object, context: str) -> Model:
    if not isinstance(model, Model):
        raise ModelError(f"{context} must be a Model, not {format_value(model)}.")
    return model


def uncertain(
    build: Callable[..., Model], /, **latents: Iterable[Any] | Mapping[Any, ValueLike]
) -> Uncertain:
    """Return the listeners and speakers for uncertainty about which model the speaker uses.

    Each model has its own L0 and S1. L1 infers the latents along with the meaning, and later
    speakers address that listener.

    Parameters
    ----------
    build : function
        Takes one value of each latent by name, and returns a Model.
    **latents : list or {value: weight}
        The values of each latent. A list has a uniform prior.

    Examples
    --------
    >>> def build(threshold):
    ...     return Model({"tall": [h for h in (1, 2, 3) if h >= threshold], "": [1, 2, 3]})
    >>> uncertain(build, threshold=[2, 3]).listener(1).p(3, given="tall").expr()
    9/13
    """
    if not callable(build):
        raise ModelError(
            f"build must be a function that returns a Model, not {format_value(build)}."
        )

    def build_spec(**setting: Label) -> ModelSpec:
        model = _require_model(build(**setting), "The return value of build")
        return model._mixture.members[0]

    with _limit_model_work():
        return Uncertain._from_mixture(read_mixture(build_spec, latents))


def learn(
    models: Mapping[Any, Model],
    said: Iterable[Sequence[Label]],
    prior: Mapping[Any, ValueLike] | None = None,
    *,
    depth: int = 1,
) -> Table:
    """Return P(model | what was said): Frank et al. (2009), eq. 11. Read it with `.p(name)`.

    Parameters
    ----------
    models : {name: Model}
        The hypotheses.
    said : list of (utterance, meaning)
        The evidence. The speaker produces each pair independently.
    prior : {name: weight}, optional
        By default it is uniform.
    depth : int
        The speaker's recursion depth.

    Examples
    --------
    >>> rare = Model({"dax": ["a"], "wug": ["a", "b"]})
    >>> common = Model({"dax": ["a", "b"], "wug": ["a"]})
    >>> learn({"rare": rare, "common": common}, said=[("dax", "a")]).p("rare").expr()
    2/3
    """
    hierarchies = {
        name: _require_model(model, f"The hypothesis {format_value(name)}")._hierarchy
        for name, model in read_mapping(models, "The models", "{name: model}").items()
    }
    if not hierarchies:
        raise ModelError("learn() needs at least one model, as {name: model}.")
    with _limit_model_work():
        return compute_posterior(hierarchies, said, prior, read_integer(depth, 1, "depth"))


def reference_game(
    objects: Mapping[Any, Iterable[Label]] | Iterable[Iterable[Label]], **options: Any
) -> Model:
    """Return the model in which each feature is a word that is true of the objects that have it.

    Parameters
    ----------
    objects : {name: features}, or list of features
        Each object's features are a string of words or a tuple. An object that is listed n times
        is one meaning of prior weight n, unless `prior` is given.
    **options
        The other arguments of `Model`.

    Examples
    --------
    >>> game = reference_game(["blue square", "blue circle", "green square"])
    >>> game.listener(1).p("blue square", given="blue").expr()
    3/5
    """
    features_by_object = unwrap_labelled_series(objects, "objects")
    if not isinstance(features_by_object, Mapping):
        counts = _count_objects(features_by_object)
        features_by_object = {features: features for features in counts}
        has_duplicates = counts.total() > len(counts)
        if has_duplicates and options.get("beliefs") is None:
            options.setdefault("prior", counts)
    lexicon = defaultdict(list)
    for name, features in features_by_object.items():
        words = features.split() if isinstance(features, str) else features
        for feature in read_unique_labels(words, f"The features of {format_value(name)}"):
            lexicon[feature].append(name)
    options.setdefault("meanings", list(features_by_object))
    return Model(lexicon, **options)


def _count_objects(objects: object) -> Counter[Label]:
    """Count the copies of each object, whose label is the string or the tuple of its features."""
    if isinstance(objects, str) or not isinstance(objects, Iterable):
        raise ModelError(f"objects must be a list or a dict, not {format_value(objects)}.")
    counts: Counter[Label] = Counter()
    for features in objects:
        if isinstance(features, str):
            counts[features] += 1
        else:
            counts[tuple(read_unique_labels(features, "An object's features"))] += 1
    return counts
