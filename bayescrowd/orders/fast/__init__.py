"""Compiled routes for the models of whole rankings."""
