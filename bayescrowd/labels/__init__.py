"""Answers that are classes: the votes, their models and their fits."""
