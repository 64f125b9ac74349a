"""The indexed state of one cluster, with fork and undo."""
