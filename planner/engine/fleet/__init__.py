"""Open Cluster Management's placement controller."""
