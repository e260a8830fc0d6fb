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
from bayescrowd.models.majority_vote import MajorityVote
from bayescrowd.results.label_fit import LabelFit
from bayescrowd.results.storage import load
from bayescrowd.version import __version__

__all__ = [
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "DawidSkene",
    "LabelFit",
    "MajorityVote",
    "Votes",
    "__version__",
    "aggregate",
    "datasets",
    "load",
    "read_votes",
    "score",
]
