"""Turning a capacity question about a stored snapshot into a draft and a run."""
