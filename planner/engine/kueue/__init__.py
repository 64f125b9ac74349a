"""Kueue's admission: which queued jobs get quota, on which flavors and nodes, and whom they evict."""
