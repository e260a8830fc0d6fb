"""Compiled routes for the models of tags."""
