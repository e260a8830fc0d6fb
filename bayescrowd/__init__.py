"""Turn noisy crowd labels into answers with honest uncertainty.

The names here are the public interface; the subpackages are free to change.
"""

from bayescrowd import datasets
from bayescrowd.analysis.scoring import score
from bayescrowd.api import aggregate
from bayescrowd.data.readers import read_votes
from bayescrowd.data.votes import Votes
from bayescrowd.errors import ConvergenceWarning, DataError, DataWarning
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.glad import GLAD
from bayescrowd.models.latent_trait import LatentTrait
from bayescrowd.models.majority_vote import MajorityVote
from bayescrowd.models.mmce import MMCE
from bayescrowd.results.label_fit import LabelFit
from bayescrowd.results.storage import load
from bayescrowd.version import __version__

__all__ = [
    "GLAD",
    "MMCE",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "DawidSkene",
    "LabelFit",
    "LatentTrait",
    "MajorityVote",
    "Votes",
    "__version__",
    "aggregate",
    "datasets",
    "load",
    "read_votes",
    "score",
]
