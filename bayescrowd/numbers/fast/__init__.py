"""Compiled routes, which give what the graphs do."""
