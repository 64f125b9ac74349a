"""REST routes for clusters and snapshots."""
