"""A made-up GPU cluster whose training job is pending while dozens of GPUs are free."""

from datetime import UTC, datetime, timedelta

from planner.demo import DemoCluster, DemoScenario, DemoShape, DemoSnapshot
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

_ROLLOUT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: speech, namespace: serving}
spec:
  replicas: 4
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: speech}
  template:
    metadata:
      labels: {app: speech}
    spec:
      priorityClassName: serving
      nodeSelector: {pool: l40s-inference}
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
      - name: main
        image: registry.example.com/serving:2.5
        resources:
          requests: {cpu: "12", memory: 96Gi}
          limits: {nvidia.com/gpu: "2"}
"""

_PEAK = """\
apiVersion: stowplan/v1
kind: Changes
steps:
- scale: {kind: Deployment, namespace: serving, name: chat-api, replicas: 33}
"""

_POD = """\
apiVersion: v1
kind: Pod
metadata: {{name: {name}, namespace: {namespace}}}
spec:
  nodeSelector: {{pool: {pool}}}
  tolerations:
  - {{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}}
  containers:
  - name: main
    image: registry.example.com/{name}:1.0
    resources:
      requests: {{cpu: "{cpus}", memory: {memory}}}
"""


def _pod(name: str, namespace: str, pool: str, cpus: int, memory: str, template: str = "") -> str:
    """With a claim from one of the cluster's templates, or else with one GPU of the device plugin."""
    pod = _POD.format(name=name, namespace=namespace, pool=pool, cpus=cpus, memory=memory)
    if not template:
        return pod + '      limits: {nvidia.com/gpu: "1"}\n'
    use = f"{{name: devices, resourceClaimTemplateName: {template}}}"
    return f"{pod}      claims: [{{name: devices}}]\n  resourceClaims: [{use}]\n"


SHAPES = [
    DemoShape(
        "8-GPU worker",
        "Eight H100s, each pair with its two RDMA NICs",
        _pod("worker", "research", "h100-training", 96, "1600Gi", "eight-gpus-with-nics"),
    ),
    DemoShape(
        "Fine-tune",
        "Two H100s and two NICs on one PCIe root",
        _pod("tune", "research", "h100-training", 20, "320Gi", "two-gpus-with-nics"),
    ),
    DemoShape("Inference replica", "One L40S", _pod("inference", "serving", "l40s-inference", 8, "64Gi")),
    DemoShape("Notebook", "A 1g.10gb slice of an A100", _pod("notebook", "notebooks", "a100-mig", 2, "12Gi", "mig-1g")),
]

_PRICES = {"h100-16": 290_000, "a100-01": 75_000, "l40s-01": 48_000, "l4-01": 12_000, "general-01": 9_000}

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
        "What should we buy for 32 more workers?",
        "More of the H100 nodes, or of the cheaper A100 ones.",
        _WORKERS,
        "size",
        {"candidates": [{"like": node, "price": _PRICES[node]} for node in ("h100-16", "a100-01")]},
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
    DemoScenario(
        "Roll out a new speech model",
        "Every pod fits in the end, but the rollout has no room for its extra one on the way.",
        _ROLLOUT,
    ),
    DemoScenario(
        "Upgrade the inference nodes at peak load",
        "With chat-api scaled up, its disruption budget blocks the upgrade. See how many spare nodes it needs.",
        _PEAK,
        "upgrade",
        {"pool": "l40s-inference"},
    ),
    DemoScenario(
        "Upgrade the training nodes, with two spare",
        "Nothing blocks it, but see which jobs each wave interrupts.",
        "",
        "upgrade",
        {"pool": "h100-training", "max_surge": 2},
    ),
    DemoScenario(
        "What would let llm-pretrain start?",
        "That job alone, and whether moving pods helps.",
        "",
        "why",
        {"name": "research/llm-pretrain"},
    ),
    DemoScenario(
        "What do we buy next year?",
        "All but llm-pretrain grows 20% a quarter, and nodes take 60 days to arrive. The prices are made up.",
        "",
        "forecast",
        {
            "growth": [{"percent": 20}, {"group": "research/Job/llm-pretrain", "percent": 0}],
            "by": "workload",
            "candidates": [{"like": node, "price": price} for node, price in _PRICES.items()],
            "lead_time": 60,
            "rounding": "even",
        },
    ),
    DemoScenario(
        "Do we survive losing any one node?",
        "Each node is lost in turn, and its pods look for another.",
        "",
        "sweep",
        {"label": "", "mode": "remove"},
    ),
    DemoScenario("Who uses the GPUs?", "What each namespace holds, and what it waits for.", "", "usage"),
]


def clusters() -> list[DemoCluster]:
    now = datetime.now(UTC)
    snapshots = []
    for week in range(_WEEKS + 1):
        age = timedelta(weeks=_WEEKS - week)
        newest = week == _WEEKS
        snapshots.append(DemoSnapshot(hardware(newest) + workloads(week / _WEEKS, newest, now - age), age))
    labels = {"region": "east", "purpose": "training", "gpu": "h100"}
    return [DemoCluster(NAME, snapshots, labels, SCENARIOS, SHAPES)]
