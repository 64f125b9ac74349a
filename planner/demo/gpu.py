"""A made-up GPU cluster whose training job is pending while dozens of GPUs are free."""

from datetime import UTC, datetime, timedelta

from planner.demo import DemoCluster, DemoScenario, DemoSnapshot
from planner.demo.gpu_hardware import hardware
from planner.demo.gpu_workloads import workloads

NAME = "training-east"
_WEEKS = 5

_WORKERS = """\
apiVersion: batch/v1
kind: Job
metadata: {name: next-model, namespace: research}
spec:
  parallelism: 32
  completions: 32
  template:
    metadata:
      labels: {app: next-model}
    spec:
      restartPolicy: Never
      priorityClassName: training
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      resourceClaims:
      # The cluster's own template: two GPUs and two RDMA NICs on each of four PCIe roots.
      - {name: devices, resourceClaimTemplateName: eight-gpus-with-nics}
      containers:
      - name: worker
        image: registry.example.com/training:2.4
        resources:
          requests: {cpu: "96", memory: 1600Gi}
          claims: [{name: devices}]
"""

_NEW_NODES = """\
apiVersion: stowplan/v1
kind: Changes
steps:
- addNodes: {like: h100-16, count: 29}
---
"""

_ALIGNED_PAIR = """\
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu-with-nic, namespace: research}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          selectors:
          - cel:
              expression: device.attributes["gpu.nvidia.com"].architecture == "Hopper"
      - name: nic
        exactly: {deviceClassName: rdma.dra.net}
      constraints:
      - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: evaluate, namespace: research}
spec:
  replicas: 4
  selector:
    matchLabels: {app: evaluate}
  template:
    metadata:
      labels: {app: evaluate}
    spec:
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      resourceClaims:
      - {name: devices, resourceClaimTemplateName: gpu-with-nic}
      containers:
      - name: main
        image: registry.example.com/evaluate:1.0
        resources:
          requests: {cpu: "8", memory: 96Gi}
          claims: [{name: devices}]
"""

_DRAIN = """\
apiVersion: stowplan/v1
kind: Changes
steps:
- drain: {nodes: [l40s-01, l40s-03, l40s-05]}
"""

SCENARIOS = [
    DemoScenario(
        "Why is llm-pretrain pending?",
        "Three of its eight workers are waiting, although dozens of H100s are free.",
        "",
    ),
    DemoScenario(
        "Do 32 more 8-GPU workers fit?",
        "Each worker takes eight H100s, every pair with two RDMA NICs on its PCIe root.",
        _WORKERS,
    ),
    DemoScenario(
        "32 workers, after buying 29 nodes",
        "The same job, with more H100 nodes like the ones we have.",
        _NEW_NODES + _WORKERS,
    ),
    DemoScenario(
        "Four GPUs, each beside a NIC",
        "A small Deployment with a claim of its own. See which devices each pod gets.",
        _ALIGNED_PAIR,
    ),
    DemoScenario(
        "Drain three inference nodes",
        "Which pods move, which are stranded, and which disruption budget holds the drain up.",
        _DRAIN,
    ),
]


def clusters() -> list[DemoCluster]:
    now, snapshots = datetime.now(UTC), []
    for week in range(_WEEKS + 1):
        age, newest = timedelta(weeks=_WEEKS - week), week == _WEEKS
        snapshots.append(DemoSnapshot(hardware(newest) + workloads(week / _WEEKS, newest, now - age), age))
    labels = {"region": "east", "purpose": "training", "gpu": "h100"}
    return [DemoCluster(NAME, snapshots, labels, SCENARIOS)]
