"""Clusters that the server reads by itself: their sources, schedules and retention."""
