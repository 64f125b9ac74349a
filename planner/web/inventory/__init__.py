"""Pages for clusters, snapshots and importing."""
