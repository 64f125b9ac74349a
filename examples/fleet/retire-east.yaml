apiVersion: stowplan/v1
kind: Changes
steps:
- delete: {kind: ManagedCluster, name: east}
