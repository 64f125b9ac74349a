"""Clusters and their stored snapshots."""
