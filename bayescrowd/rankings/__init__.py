"""Answers that are preferences between two items: the comparisons, their models and their fits."""
