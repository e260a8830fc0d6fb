"""Whole rankings: each answer puts some items in order."""
