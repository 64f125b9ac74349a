"""Stowplan against what a snapshot itself records of the real components' verdicts."""
