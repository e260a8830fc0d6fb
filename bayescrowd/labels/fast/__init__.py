"""Compiled routes to the answers that the label models' graphs define."""
