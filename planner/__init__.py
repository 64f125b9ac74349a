"""Stowplan: a dashboard and what-if planner for Kubernetes clusters with devices."""

__version__ = "0.1.0"
