"""The figures that Zhou, Liu, Platt and Meek (2014) report."""

import pandas as pd

ERRORS = ["l0", "l1", "l2"]
MAJORITY, DAWID_SKENE, LATENT_TRAIT = "majority vote", "Dawid-Skene", "latent trait"
MULTICLASS, ORDINAL = "MMCE, multiclass", "MMCE, ordinal"
METHODS = [MAJORITY, DAWID_SKENE, LATENT_TRAIT, MULTICLASS, ORDINAL]
BINS = ["0 to 0.5", "0.5 to 0.6", "0.6 to 0.7", "0.7 to 0.8", "0.8 to 0.9", "0.9 to 1"]

TABLE_2 = pd.DataFrame(
    {
        "l0": [0.269, 0.170, 0.201, 0.111, 0.104],
        "l1": [0.428, 0.205, 0.211, 0.131, 0.118],
        "l2": [0.930, 0.539, 0.481, 0.419, 0.384],
    },
    index=METHODS,
)
TABLE_3 = pd.DataFrame(
    {
        "n_tasks": [173, 291, 292, 313, 406, 1178],
        "l0": [0.416, 0.381, 0.199, 0.080, 0.020, 0.001],
        "l1": [0.543, 0.395, 0.216, 0.093, 0.025, 0.001],
        "l2": [0.832, 0.423, 0.250, 0.118, 0.035, 0.001],
    },
    index=BINS,
)
TABLE_4 = pd.DataFrame(
    {
        "l0": [0.675, 0.650, 0.688, 0.675, 0.613],
        "l1": [1.125, 1.050, 1.063, 1.150, 0.975],
        "l2": [1.605, 1.517, 1.504, 1.643, 1.492],
    },
    index=METHODS,
)
