apiVersion: v2
name: stowplan
description: A dashboard and what-if planner for Kubernetes clusters with GPUs, NICs and NUMA-pinned workloads
type: application
version: 0.1.0
appVersion: 0.1.0
