"""The compiled route to the answers that the pairwise models' graphs define."""
