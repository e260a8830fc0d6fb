"""The models of tags."""
