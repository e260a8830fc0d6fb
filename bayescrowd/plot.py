"""Plots. Each draws on ``ax``, or else on a new figure, and returns the axes."""

from bayescrowd.display.answer_plots import tags, values
from bayescrowd.display.effect_plots import effects
from bayescrowd.display.model_plots import calibration, check, comparison
from bayescrowd.display.rank_plots import bias, categories, ranking, systems
from bayescrowd.display.task_plots import budget, prevalence, tasks
from bayescrowd.display.worker_plots import confusion, drift, workers

__all__ = [
    "bias", "budget", "calibration", "categories", "check", "comparison", "confusion", "drift", "effects", "prevalence",
    "ranking", "systems", "tags", "tasks", "values", "workers",
]  # fmt: skip
