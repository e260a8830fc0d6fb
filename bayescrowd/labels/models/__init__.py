"""One module for each label model."""
