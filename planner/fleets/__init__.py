"""Hubs among the imported clusters, and a drafted workload's fit on each cluster that a Placement could choose."""
