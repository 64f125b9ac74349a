"""Saved workload shapes, and how many more of each a snapshot has room for."""
