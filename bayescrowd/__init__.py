"""Turn noisy crowd labels and pairwise comparisons into answers with honest uncertainty.

The names here are the public interface; the subpackages are free to change.
"""

from bayescrowd import datasets, plot
from bayescrowd.analysis.alpha import agreement
from bayescrowd.analysis.budget import plan_budget
from bayescrowd.analysis.checks import check
from bayescrowd.analysis.class_shares import prevalence
from bayescrowd.analysis.comparison import compare
from bayescrowd.analysis.drift import drift
from bayescrowd.analysis.review import review_queue
from bayescrowd.analysis.scoring import score
from bayescrowd.analysis.verdicts import verdicts
from bayescrowd.api import aggregate, rank
from bayescrowd.data.comparison_reader import read_comparisons
from bayescrowd.data.comparisons import Comparisons
from bayescrowd.data.readers import read_votes
from bayescrowd.data.votes import Votes
from bayescrowd.display.report import report
from bayescrowd.errors import ConvergenceWarning, DataError, DataWarning
from bayescrowd.models.auto import Auto
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.glad import GLAD
from bayescrowd.models.hierarchical import Hierarchical
from bayescrowd.models.latent_trait import LatentTrait
from bayescrowd.models.mace import MACE
from bayescrowd.models.majority_vote import MajorityVote
from bayescrowd.models.mmce import MMCE
from bayescrowd.models.one_coin import OneCoin
from bayescrowd.models.pairwise.bradley_terry import BradleyTerry
from bayescrowd.models.pairwise.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.results.label_fit import LabelFit
from bayescrowd.results.rank_fit import RankFit
from bayescrowd.results.storage import load
from bayescrowd.version import __version__

__all__ = [
    "GLAD",
    "MACE",
    "MMCE",
    "Auto",
    "BradleyTerry",
    "Comparisons",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "DawidSkene",
    "Hierarchical",
    "LabelFit",
    "LatentTrait",
    "MajorityVote",
    "NoisyBradleyTerry",
    "OneCoin",
    "RankFit",
    "Votes",
    "__version__",
    "aggregate",
    "agreement",
    "check",
    "compare",
    "datasets",
    "drift",
    "load",
    "plan_budget",
    "plot",
    "prevalence",
    "rank",
    "read_comparisons",
    "read_votes",
    "report",
    "review_queue",
    "score",
    "verdicts",
]
