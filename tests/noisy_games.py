"""Small random models with noise, for the tests of limits and proofs."""

from fractions import Fraction

import exactrsa as rsa


def draw_noisy_game(random, alpha, epsilon):
    meanings = list("abc")[: random.randint(2, 3)]
    lexicon = {
        f"is {m}": [m, *(o for o in meanings if o != m and random.random() < 0.4)] for m in meanings
    }
    lexicon["any"] = meanings
    channel = rsa.confusion(
        epsilon / 4, heard_as=random.sample(list(lexicon), random.randint(1, 3))
    )
    options = {"noise": channel}
    if random.random() < 0.4:
        options = {"prosody": {"plain": channel, "loud": channel.stressed(factor=3)}}
    if random.random() < 0.4:
        options["beliefs"] = {m: [m] for m in meanings} | {"unsure": meanings[:2]}
    else:
        options["prior"] = {m: random.randint(1, 4) for m in meanings}
    if random.random() < 0.5:
        options["cost"] = {u: Fraction(random.randint(0, 2), 2) for u in lexicon}
    return rsa.Model(lexicon, alpha=alpha, **options)


def draw_entry(random, model, max_depth=2):
    table = random.choice([model.listener, model.speaker])(random.randint(1, max_depth))
    return table.p(random.choice(table.outcomes), given=random.choice(table.conditions))


def build_implicature(depth=1, **options):
    """Return P(few | some). At depth 1 it is (2^α + 1)/(2^α + 2), which rises from 2/3 to 1."""
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, **options)
    return model.listener(depth).p("few", given="some")
