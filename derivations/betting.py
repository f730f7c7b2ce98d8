"""Frank et al. (2009), Experiment 1: people's bets on a novel word's meaning, against eq. 12."""

import argparse

import exactrsa as rsa
from derivations.page import Page, run_data_analysis

# Frank & Goodman (2014), Experiment 1: the mean bet on the feature that n1 objects have.
PUBLISHED_MEANS = {(1, 1): 50.2, (1, 2): 66.8, (1, 3): 70.3, (2, 3): 56.7}


def add_analysis(page: Page, bets: rsa.experiments.Bets, source: str) -> None:
    page.start_section(
        "Bets on a word's meaning",
        "Frank et al. (2009), Experiment 1: people split a stake between two features that a "
        "novel word may name, and eq. 12 predicts their mean bet. That paper's raw data are not "
        "public, so its r = .93 cannot be reproduced.",
    )
    page.add_text(source)
    page.add_table(
        "Bets on the feature that n₁ objects have, where n₂ objects have the other.", bets.records()
    )
    page.add_text(bets.summary())
    page.add_result("People's bets", f"r = {bets.pearson:.3f} with eq. 12, in a replication")
    page.add_figure(
        "betting",
        "Mean bets against eq. 12" + (", with bootstrap 95% intervals." if bets.intervals else "."),
        lambda figure: bets.plot(figure.subplots()),
    )


def derive(page: Page) -> None:
    add_analysis(
        page,
        rsa.experiments.analyse_bets(PUBLISHED_MEANS),
        "These are the four means published by Frank & Goodman (2014), “Inferring word meanings "
        "by assuming that speakers are informative”, Experiment 1, a smaller replication.",
    )


def _analyse_file(page: Page, args: argparse.Namespace) -> None:
    if args.file is None:
        derive(page)
        return
    columns = {name: vars(args)[name] for name in ("n1", "n2", "bet", "include")}
    trials = rsa.experiments.read_bets(args.file, stake=args.stake, **columns)
    bets = rsa.experiments.analyse_bets(trials.bets, stake=args.stake, seed=args.seed)
    add_analysis(page, bets, f"Trials that the file marks as excluded: {trials.excluded}.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m derivations.betting", description=__doc__)
    add = parser.add_argument
    add("file", nargs="?", help="one row for each trial; without it, four published means")
    add("--n1", default="n_target_feature", help="column: objects with the feature bet on")
    add("--n2", default="n_other_feature", help="column: objects with the other feature")
    add("--bet", default="bet_target", help="column: the bet")
    add("--include", default=True, help="column: 1 for a trial to keep (default: 'include')")
    add("--all", dest="include", action="store_false", help="keep every trial")
    add("--stake", type=float, default=100, help="what the two bets add up to (default: 100)")
    add("--seed", type=int, default=0, help="for the bootstrap")
    run_data_analysis(parser, _analyse_file)


if __name__ == "__main__":
    main()
