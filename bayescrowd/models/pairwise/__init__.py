"""Models that rank items from comparisons."""
