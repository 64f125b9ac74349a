"""Saved drafts, their runs, and the watch that reruns them."""
