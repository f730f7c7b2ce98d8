"""The analyses of Frank et al. (2009): bets on a word's meaning, and words in descriptions."""

from exactrsa.fitting.experiments.bets import Bets, analyse_bets
from exactrsa.fitting.experiments.production import Production, analyse_production
from exactrsa.fitting.experiments.statistics import pearson, spearman
from exactrsa.io.bets import read_bets
from exactrsa.io.corpus import read_corpus, read_frequencies

__all__ = [
    "Bets",
    "Production",
    "analyse_bets",
    "analyse_production",
    "pearson",
    "read_bets",
    "read_corpus",
    "read_frequencies",
    "spearman",
]
