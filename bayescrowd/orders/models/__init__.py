"""The models of whole rankings."""
