"""The default label model, and how the votes decide its settings."""
