"""Turn noisy crowd labels and pairwise comparisons into answers with honest uncertainty.

The names here are the public interface; the subpackages are free to change.
"""

from bayescrowd.support import allocator as _allocator  # noqa: F401 (these must precede the slow imports)
from bayescrowd.support import interrupts as _interrupts  # noqa: F401

# isort: split
from bayescrowd import datasets, plot
from bayescrowd.analysis.alpha import agreement
from bayescrowd.analysis.audit import audit
from bayescrowd.analysis.budget import plan_budget
from bayescrowd.analysis.checks import check
from bayescrowd.analysis.class_shares import mean_scores, prevalence
from bayescrowd.analysis.comparison import compare
from bayescrowd.analysis.drift import drift
from bayescrowd.analysis.effective_votes import effective_votes
from bayescrowd.analysis.review import review_queue
from bayescrowd.analysis.scoring import score
from bayescrowd.analysis.verdicts import verdicts
from bayescrowd.api import aggregate, estimate, rank, tag
from bayescrowd.display.report import report
from bayescrowd.io.comparison_reader import read_comparisons
from bayescrowd.io.number_reader import read_numbers
from bayescrowd.io.ranking_reader import read_rankings
from bayescrowd.io.saved.storage import load
from bayescrowd.io.tag_reader import read_tags
from bayescrowd.io.vote_reader import read_votes
from bayescrowd.labels.auto.model import Auto
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.glad import GLAD
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.models.latent_trait import LatentTrait
from bayescrowd.labels.models.mace import MACE
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.labels.models.mmce import MMCE
from bayescrowd.labels.models.one_coin import OneCoin
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.numbers.model import NumberModel
from bayescrowd.numbers.models.baselines import Mean, Median
from bayescrowd.numbers.models.noisy_numbers import NoisyNumbers
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.fit import OrderFit
from bayescrowd.orders.model import OrderModel
from bayescrowd.orders.models.plackett_luce import NoisyPlackettLuce, PlackettLuce
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.support.errors import ConvergenceWarning, DataError, DataWarning
from bayescrowd.support.version import __version__
from bayescrowd.tags.data import Tags
from bayescrowd.tags.fit import TagFit
from bayescrowd.tags.model import TagModel
from bayescrowd.tags.models.per_tag import PerTag
from bayescrowd.tags.models.pooled_tags import PooledTags

__all__ = [
    "GLAD", "MACE", "MMCE", "Auto", "BradleyTerry", "Comparisons", "ConvergenceWarning", "DataError", "DataWarning",
    "DawidSkene", "Hierarchical", "LabelFit", "LabelModel", "LatentTrait", "MajorityVote", "Mean", "Median",
    "NoisyBradleyTerry", "NoisyNumbers", "NoisyPlackettLuce", "NumberFit", "NumberModel", "Numbers", "OneCoin",
    "OrderFit", "OrderModel", "PerTag", "PlackettLuce", "PooledTags", "RankFit", "RankModel", "Rankings", "TagFit",
    "TagModel", "Tags", "Votes", "__version__", "aggregate", "agreement", "audit", "check", "compare", "datasets",
    "drift", "effective_votes", "estimate", "load", "mean_scores", "plan_budget", "plot", "prevalence", "rank",
    "read_comparisons", "read_numbers", "read_rankings", "read_tags", "read_votes", "report", "review_queue", "score",
    "tag", "verdicts",
]  # fmt: skip
