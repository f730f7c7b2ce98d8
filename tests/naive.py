"""RSA as the papers print it, with logarithms and KL divergence. It shares no code with exactrsa.

A description is a dict of the arguments of `Model`, written out in full with `Fraction`s, except
that a goal is a list of terms: (weight, "informative", {variable: function}, or None for the
model's question) or (weight, "expected", {meaning: value}). A model without observations has one
for each meaning, and one without prosody has the single prosody None.
"""

from collections import defaultdict
from functools import cache
from itertools import product

from mpmath import MPContext

mp = MPContext()
mp.dps = 50


def to_mpf(value):
    return mp.mpf(value.numerator) / value.denominator


def normalize(weights):
    """Return the distribution over what has a positive weight. It is empty if nothing has."""
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items() if weight}


def sum_by_key(pairs):
    sums = defaultdict(int)
    for key, value in pairs:
        sums[key] += value
    return sums


def convert_row(row):
    return {key: to_mpf(value) for key, value in row.items()}


class Member:
    """One model, at one assignment of the latents."""

    def __init__(self, description, assignment):
        self.description, self.assignment = description, assignment
        self.meanings = description["meanings"]
        self.utterances = [*description["lexicon"], *description.get("fragments", ())]
        self.channels = description.get("prosody") or {None: description.get("noise")}
        self.uniform = dict.fromkeys(self.meanings, 1)
        self.prior = normalize(convert_row(description.get("prior", self.uniform)))
        if "beliefs" in description:
            joint = {
                (m, o): probability
                for o, row in description["beliefs"].items()
                for m, probability in normalize(convert_row(row)).items()
            }
            marginal = sum_by_key((m, probability) for (m, o), probability in joint.items())
            self.prior = normalize(marginal)
            self.likelihood = {
                (m, o): probability / marginal[m] for (m, o), probability in joint.items()
            }
        else:
            rows = description.get("observations", {m: {m: 1} for m in self.meanings})
            self.likelihood = {(m, o): to_mpf(p) for o, row in rows.items() for m, p in row.items()}
        self.has_observations = "beliefs" in description or "observations" in description
        self.states = list(dict.fromkeys(o for m, o in self.likelihood))

    def get_argument(self, depth, name, default=None):
        value = self.description.get(name, default)
        for start, changes in sorted(self.description.get("levels", {}).items()):
            if start <= depth:
                value = changes.get(name, value)
        return default if value is None else value

    def compute_world_prior(self, depth):
        """P(m) P(o | m)"""
        weights = self.get_argument(depth, "prior" if depth else "literal_prior")
        prior = self.prior if weights is None else normalize(convert_row(weights))
        return normalize({(m, o): prior.get(m, 0) * p for (m, o), p in self.likelihood.items()})

    def compute_belief(self, state):
        """P(m | o)"""
        if not self.has_observations:
            return {state: 1}
        return normalize({m: p * self.likelihood.get((m, state), 0) for m, p in self.prior.items()})

    def get_noise_row(self, said, prosody):
        channel = self.channels[prosody]
        return {said: 1} if channel is None else normalize(convert_row(channel[said]))

    def make_assignment(self, meaning, state):
        return {"meaning": meaning, "observation": state, **self.assignment}

    def compute_literal_joint(self, heard, prosody):
        """Bergen & Goodman (2015), eq. 9, before it is normalised."""
        lexicon = self.description["lexicon"]
        utterance_prior = normalize(
            convert_row(self.description.get("utterance_prior", dict.fromkeys(lexicon, 1)))
        )
        return {
            (self, m, o): prior
            * sum(
                weight * to_mpf(lexicon[u].get(m, 0)) * self.get_noise_row(u, prosody).get(heard, 0)
                for u, weight in utterance_prior.items()
            )
            for (m, o), prior in self.compute_world_prior(0).items()
        }

    def get_topic(self, depth):
        question = self.get_argument(depth, "question")
        if question:
            return {"meaning": question}
        return dict.fromkeys(["meaning", "observation"] if self.has_observations else ["meaning"])

    def compute_utility_term(self, depth, state, posterior, kind, subject):
        """One term of the utility, if the listener comes to believe `posterior`."""
        if kind == "expected":
            return sum(p * to_mpf(subject[m]) for (_, m, _), p in posterior.items())

        def get_cell(member, meaning, state):
            values = member.make_assignment(meaning, state)
            topic = subject or self.get_topic(depth)
            return tuple(f[values[name]] if f else values[name] for name, f in topic.items())

        speaker_belief = sum_by_key(
            (get_cell(self, m, state), p) for m, p in self.compute_belief(state).items()
        )
        listener_belief = sum_by_key((get_cell(*world), p) for world, p in posterior.items())
        if not all(listener_belief[answer] for answer in speaker_belief):
            return -mp.inf
        return -sum(p * mp.log(p / listener_belief[answer]) for answer, p in speaker_belief.items())

    def compute_speaker(self, depth, state, listener):
        """Eqs. 4 and 7, with the utility that is printed above eq. 9."""
        if not self.compute_belief(state):
            return {}
        goal = [
            term for term in self.get_argument(depth, "goal", [(1, "informative", None)]) if term[0]
        ]
        bias = self.get_argument(depth, "speaker_bias", dict.fromkeys(self.utterances, 1))
        weights = {}
        for said, prosody in product(self.utterances, self.channels):
            utility = -to_mpf(self.get_argument(depth, "cost", {}).get(said, 0))
            utility -= to_mpf(self.get_argument(depth, "prosody_cost", {}).get(prosody, 0))
            for heard, probability in self.get_noise_row(said, prosody).items():
                posterior = listener(heard, prosody)
                if posterior:
                    for weight, *term in goal:
                        utility += (
                            probability
                            * to_mpf(weight)
                            * self.compute_utility_term(depth, state, posterior, *term)
                        )
                else:
                    utility = -mp.inf
            alpha = to_mpf(self.get_argument(depth, "alpha", 1))
            weights[said, prosody] = to_mpf(bias[said]) * mp.exp(alpha * utility)
        return normalize(weights)


class Naive:
    """`build` gives a description for each assignment of the latents, which are {value: weight}."""

    def __init__(self, build, **latents):
        self.members = {}
        for values in product(*latents.values()):
            assignment = dict(zip(latents, values))
            weight = mp.fprod(to_mpf(latents[name][value]) for name, value in assignment.items())
            self.members[Member(build(**assignment), assignment)] = weight
        self.compute_speaker = cache(self.compute_speaker)
        self.compute_joint = cache(self.compute_joint)

    def compute_speaker(self, depth, member, state):
        def compute_listener(*signal):
            is_first = depth == 1
            return normalize(
                member.compute_literal_joint(*signal)
                if is_first
                else self.compute_joint(depth - 1, *signal)
            )

        return member.compute_speaker(depth, state, cache(compute_listener))

    def compute_joint(self, depth, heard, prosody):
        """Eq. 10, before it is normalised."""
        joint = {}
        for member, weight in self.members.items():
            if depth == 0:
                for world, probability in member.compute_literal_joint(heard, prosody).items():
                    joint[world] = weight * probability
                continue
            for (m, o), prior in member.compute_world_prior(depth).items():
                joint[member, m, o] = (
                    weight
                    * prior
                    * self.compute_signal_probability(depth, member, o, heard, prosody)
                )
        return joint

    def compute_signal_probability(self, depth, member, state, heard, prosody):
        """Σ_u S(u, s | o) N(v | u, s)"""
        return sum(
            probability * member.get_noise_row(said, s).get(heard, 0)
            for (said, s), probability in self.compute_speaker(depth, member, state).items()
            if s == prosody
        )

    def query_listener(self, depth, outcome, given):
        """Return P(outcome | given), or None. Each side is {variable: [values]}."""
        events = [
            (member.make_assignment(m, o), probability)
            for heard in given["utterance"]
            for prosody in given.get("prosody", next(iter(self.members)).channels)
            for (member, m, o), probability in self.compute_joint(depth, heard, prosody).items()
        ]
        return compute_conditional(events, outcome, given)

    def query_speaker(self, depth, outcome, given):
        """The same for a speaker. Where `given` leaves several rows, priors weigh them."""
        states = [
            (member, o)
            for member in self.members
            for o in member.states
            if matches_filter(
                {"observation" if member.has_observations else "meaning": o, **member.assignment},
                given,
            )
        ]
        weights = dict.fromkeys(states, 1)
        if len(states) > 1 or (states and states[0][0].has_observations and "meaning" in given):
            weights = sum_by_key(
                ((member, o), weight * prior)
                for member, weight in self.members.items()
                for (m, o), prior in member.compute_world_prior(depth).items()
                if weight and matches_filter(member.make_assignment(m, o), given)
            )
        if not all(self.compute_speaker(depth, *state) for state in weights):
            return None
        events = [
            ({"utterance": said, "prosody": prosody}, weight * probability)
            for state, weight in weights.items()
            for (said, prosody), probability in self.compute_speaker(depth, *state).items()
        ]
        return compute_conditional(events, outcome, given)


def matches_filter(values, label_filter):
    return all(values[name] in label_filter[name] for name in values.keys() & label_filter.keys())


def compute_conditional(events, outcome, given):
    possible = [
        (values, probability) for values, probability in events if matches_filter(values, given)
    ]
    total = sum(probability for _, probability in possible)
    return (
        sum(p for values, p in possible if matches_filter(values, outcome)) / total
        if total
        else None
    )
