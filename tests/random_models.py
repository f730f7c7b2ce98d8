"""Seeded random models that mix every feature, as descriptions for `naive` and as exactrsa's."""

from fractions import Fraction
from itertools import product
from random import Random

import sympy
from naive import Naive

import exactrsa as rsa


class RandomModel:
    """Each number is a `Fraction`. In the symbolic version, a few of them are symbols."""

    def __init__(self, seed, may_have_latents=True):
        self.random = random = Random(seed)
        self.meanings = [f"m{i}" for i in range(random.randint(2, 4))]
        self.words = [f"u{i}" for i in range(random.randint(2, 4))]
        self.fragments = ["f0"] if self.flip_coin(0.25) else []
        self.knowledge = random.choice([None, None, "beliefs", "observations"])
        self.states = ["o0", "o1", "o2"][: random.randint(2, 3)]
        self.prosodies = ["s0", "s1"] if self.flip_coin(0.25) else []
        self.latents = {}
        if may_have_latents and self.flip_coin(0.4):
            for name in ["a", "b"][: random.randint(1, 2)]:
                self.latents[name] = self.draw_weights([f"{name}0", f"{name}1"], zeros=0.1)
        self.descriptions = {values: self.describe() for values in product(*self.latents.values())}
        self.naive = Naive(self.get_description, **self.latents)

    def get_description(self, **assignment):
        return self.descriptions[tuple(assignment.values())]

    def flip_coin(self, probability):
        return self.random.random() < probability

    def draw_fraction(self, low=1):
        return Fraction(self.random.randint(low, 6), self.random.choice([1, 2, 3]))

    def draw_weights(self, labels, zeros=0.2):
        row = {
            label: Fraction(0) if self.flip_coin(zeros) else self.draw_fraction()
            for label in labels
        }
        return row if any(row.values()) else self.draw_weights(labels, zeros)

    def draw_distribution(self, labels, zeros):
        row = self.draw_weights(labels, zeros)
        return {label: weight / sum(row.values()) for label, weight in row.items()}

    def draw_channel(self, utterances):
        heard = [*utterances, "garble"] if self.flip_coin(0.3) else utterances
        return {said: self.draw_distribution(heard, zeros=0.4) for said in utterances}

    def draw_partition(self, labels):
        return {label: self.random.randint(0, 1) for label in labels}

    def draw_goal(self):
        variables = {"meaning": self.meanings, **self.latents}
        if self.knowledge:
            variables["observation"] = self.states
        terms = [(self.draw_fraction(0), "informative", None)]
        if self.flip_coin(0.5):
            names = self.random.sample(
                list(variables), self.random.randint(1, min(2, len(variables)))
            )
            topic = {
                name: self.draw_partition(variables[name]) if self.flip_coin(0.4) else None
                for name in names
            }
            terms.append((self.draw_fraction(0), "informative", topic))
        if self.flip_coin(0.5):
            terms.append(
                (
                    self.draw_fraction(-3) / 4,
                    "expected",
                    {m: self.draw_fraction(-2) for m in self.meanings},
                )
            )
        return terms

    def draw_optional(self, probability, **generators):
        return {name: make() for name, make in generators.items() if self.flip_coin(probability)}

    def draw_speaker_arguments(self, utterances):
        return self.draw_optional(
            0.3,
            alpha=lambda: self.draw_fraction() / 2,
            cost=lambda: {u: self.draw_fraction(-1) / 2 for u in utterances},
            prosody_cost=lambda: {s: self.draw_fraction(0) / 2 for s in self.prosodies},
            speaker_bias=lambda: self.draw_weights(utterances),
            goal=self.draw_goal,
            question=lambda: self.draw_partition(self.meanings),
        )

    def describe(self):
        meanings = self.meanings
        words = self.words[1:] if self.latents and self.flip_coin(0.2) else self.words
        utterances = words + self.fragments
        truth = self.draw_fraction if self.flip_coin(0.3) else lambda: Fraction(1)
        description = {
            "lexicon": {u: {m: truth() * self.flip_coin(0.65) for m in meanings} for u in words},
            "meanings": meanings,
            "fragments": self.fragments,
            **self.draw_speaker_arguments(utterances),
            **self.draw_optional(
                0.3,
                literal_prior=lambda: self.draw_weights(meanings),
                utterance_prior=lambda: self.draw_weights(words),
                levels=lambda: {self.random.randint(1, 3): self.draw_level(utterances)},
            ),
        }
        if self.knowledge == "beliefs":
            description["beliefs"] = {
                o: self.draw_weights(meanings, zeros=0.5) for o in self.states
            }
            # These arguments have priors that may give weight to any meaning.
            if "literal_prior" in description or "levels" in description:
                description["beliefs"]["o0"] = self.draw_weights(meanings, zeros=0)
        elif self.flip_coin(0.6):
            description["prior"] = self.draw_weights(meanings)
        if self.knowledge == "observations":
            columns = {m: self.draw_distribution(self.states, zeros=0.4) for m in meanings}
            description["observations"] = {
                o: {m: columns[m][o] for m in meanings} for o in self.states
            }
        if self.prosodies:
            description["prosody"] = {s: self.draw_channel(utterances) for s in self.prosodies}
        elif self.flip_coin(0.4):
            description["noise"] = self.draw_channel(utterances)
        return description

    def draw_level(self, utterances):
        return self.draw_speaker_arguments(utterances) | self.draw_optional(
            0.3, prior=lambda: self.draw_weights(self.meanings)
        )

    def build_agents(self, convert=lambda description: description):
        """Return exactrsa's model, after `convert` has rewritten each description."""

        def build(**assignment):
            return rsa.Model(**to_model_arguments(descriptions[tuple(assignment.values())]))

        latents = convert(self.latents)
        converted = map(convert, self.descriptions.values())
        descriptions = dict(zip(product(*latents.values()), converted))
        return rsa.uncertain(build, **latents) if latents else build()

    def build_symbolic_agents(self, at_zeros=True):
        """Return the model with symbols for up to four numbers, and their values."""
        values = {}

        def maybe_symbolize(value):
            if len(values) == 4 or not (value or at_zeros) or not self.flip_coin(0.15):
                return value
            parameter = make_parameter(f"x{len(values)}", value)
            values[parameter] = sympy.Rational(value)
            return parameter

        def symbolize_distribution(row):
            """Keep the sum at 1: what one entry gains, the largest loses."""
            largest = max(row, key=row.get)
            other = self.random.choice([label for label in row if label != largest])
            new = maybe_symbolize(row[other])
            return row | {other: new, largest: sympy.Rational(row[largest] + row[other]) - new}

        def convert(part, name=None):
            if name == "noise":
                return {
                    said: symbolize_distribution(row) if len(row) > 1 else row
                    for said, row in part.items()
                }
            if name == "prosody":
                return {s: convert(channel, "noise") for s, channel in part.items()}
            if name == "observations":
                columns = {
                    m: symbolize_distribution({o: part[o][m] for o in part}) for m in self.meanings
                }
                return {o: {m: columns[m][o] for m in columns} for o in part}
            if isinstance(part, dict):
                keys = self.random.sample(list(part), len(part))
                converted = {key: convert(part[key], key) for key in keys}
                return {key: converted[key] for key in part}
            if isinstance(part, list | tuple):
                return type(part)(map(convert, part))
            return maybe_symbolize(part) if isinstance(part, Fraction) else part

        agents = self.build_agents(
            convert
        )  # a level may override an argument, and its symbols with it
        return agents, {symbol: values[symbol] for symbol in agents.parameters.values()}

    def draw_query(self, agents, max_depth=3):
        """Return the name of an agent, a depth, an outcome and a condition."""
        worlds = {"meaning": self.meanings, **{n: list(row) for n, row in self.latents.items()}}
        if self.knowledge:
            worlds["observation"] = self.states
        signals = {"utterance": list(agents.utterances)}
        if self.prosodies:
            signals["prosody"] = self.prosodies

        def draw_filter(variables, probability, max_count=2):
            return {
                name: self.random.sample(
                    values, min(len(values), self.random.choice([1, 1, max_count]))
                )
                for name, values in variables.items()
                if self.flip_coin(probability)
            }

        def draw_nonempty_filter(variables, probability):
            while True:
                label_filter = draw_filter(variables, probability)
                if label_filter:
                    return label_filter

        depth = min(max_depth, self.random.choice([0, 1, 1, 2, 2, 3]))
        if depth and self.flip_coin(0.4):
            return (
                "speaker",
                depth,
                draw_nonempty_filter(signals, 0.7),
                draw_nonempty_filter(worlds, 0.8) | draw_filter(signals, 0.1),
            )
        heard = draw_filter(signals, 1, max_count=2 if depth else 1)
        if depth and self.flip_coin(0.2):
            heard.pop("prosody", None)
        return (
            "listener",
            depth,
            draw_nonempty_filter(worlds, 0.6),
            heard | draw_filter(worlds, 0.15),
        )

    def compute_expected(self, agent, *query):
        return (self.naive.query_listener if agent == "listener" else self.naive.query_speaker)(
            *query
        )


def make_parameter(name, value):
    """Return a parameter whose range contains `value`, or has it as an endpoint if it is 0."""
    if value < 0:
        return rsa.real(name)
    return rsa.rate(name) if value < 1 else rsa.positive(name)


def build_quantity(agents, agent, depth, outcome, given):
    return getattr(agents, agent)(depth).p(outcome, given=given)


def from_steps(steps, values):
    """Evaluate a list of steps as a reader would, one line after another."""
    known = dict(values)
    for symbol, formula in steps:
        known[symbol] = formula.xreplace(known).evalf(40)
    return known[symbol]


def to_model_arguments(description):
    """Turn the lists of terms in a description into exactrsa's goals."""
    given = dict(description)
    if "goal" in given:
        given["goal"] = sum(
            getattr(rsa, kind)(about) * weight for weight, kind, about in given["goal"]
        )
    if "levels" in given:
        given["levels"] = {
            depth: to_model_arguments(level) for depth, level in given["levels"].items()
        }
    return given
