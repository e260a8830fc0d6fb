"""Sets of tags: each answer ticks any number of them, or none."""
