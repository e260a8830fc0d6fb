"""Plots, the HTML report, and what notebooks show."""
