"""Seeded small games, and their deep levels in floats with enough digits to keep every tie."""

from fractions import Fraction
from random import Random

from flint import arb, ctx, fmpq

import exactrsa as rsa


class RandomGame:
    def __init__(self, seed):
        random = Random(seed)
        words, self.meanings = range(random.randint(2, 5)), range(random.randint(2, 5))
        self.lexicon = {u: [m for m in self.meanings if random.random() < 0.5] for u in words}
        for index in range(5):  # so that every row has mass
            u, m = index % len(words), index % len(self.meanings)
            self.lexicon[u] = sorted({*self.lexicon[u], m})
        self.alpha = random.choice([Fraction(1, 2), 1, 1, Fraction(3, 2), 2, 3])
        has_uniform_prior, has_zero_costs = random.random() < 0.5, random.random() < 0.5
        self.prior = {m: 1 if has_uniform_prior else random.randint(1, 4) for m in self.meanings}
        self.cost = {u: 0 if has_zero_costs else Fraction(random.randint(0, 3), 2) for u in words}
        self.rate = random.choice([0, 0, Fraction(1, 20)])

    def build_model(self):
        noise = rsa.confusion(self.rate) if self.rate else None
        options = {"alpha": self.alpha, "prior": self.prior, "cost": self.cost, "noise": noise}
        return rsa.Model(self.lexicon, meanings=self.meanings, **options)

    def compute_listener(self, depth):
        """Bergen & Goodman (2015), eqs. 4 and 6 to 8, as {(heard, meaning): float}."""
        words, meanings = list(self.lexicon), self.meanings
        with ctx.workprec(80 + (2 * depth if self.alpha > 1 else 0)):
            alpha, rate = (arb(fmpq(*x.as_integer_ratio())) for x in (self.alpha, self.rate))
            channel = {
                (u, v): rate if u != v else 1 - (len(words) - 1) * rate
                for u in words
                for v in words
            }
            heard = {u: [v for v in words if self.rate or u == v] for u in words}
            speaker = {(u, m): arb(int(m in self.lexicon[u])) for u in words for m in meanings}
            for _ in range(depth + 1):
                joint = {
                    (v, m): self.prior[m] * sum(speaker[u, m] * channel[u, v] for u in heard[v])
                    for v, m in speaker
                }
                totals = {v: sum(joint[v, m] for m in meanings) for v in words}
                listener = {(v, m): (p / totals[v]).mid() for (v, m), p in joint.items()}
                logs = {key: p.log() for key, p in listener.items() if not p.is_zero()}
                for u, m in speaker:
                    if all((v, m) in logs for v in heard[u]):
                        utility = sum(channel[u, v] * logs[v, m] for v in heard[u])
                        utility -= float(self.cost[u])
                        speaker[u, m] = (alpha * utility).mid().exp()
                totals = {m: sum(speaker[u, m] for u in words) for m in meanings}
                speaker = {(u, m): (weight / totals[m]).mid() for (u, m), weight in speaker.items()}
        return {key: float(p) for key, p in listener.items()}
