"""The capacity questions on stored snapshots, with saved workload shapes and their headroom."""
