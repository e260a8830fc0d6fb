"""Votes, and the files they come from."""
