# Add one node like gpu-2, then drain zone a.
apiVersion: stowplan/v1
kind: Changes
steps:
- addNodes: {like: gpu-2, count: 1, labels: {topology.kubernetes.io/zone: c}}
- drain: {selector: {topology.kubernetes.io/zone: a}}
