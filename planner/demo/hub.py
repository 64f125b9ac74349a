"""A made-up Open Cluster Management hub. It manages the other sample clusters, and a few of its own."""

from datetime import UTC, datetime, timedelta

from planner.demo import DemoCluster, DemoScenario, DemoSnapshot, edge, gpu
from planner.demo.gpu_hardware import VERSION, named
from planner.engine.fleet import manifests
from planner.engine.fleet.groups import placement_decisions
from planner.engine.fleet.schema import AVAILABLE, SET_LABEL, UNREACHABLE
from planner.engine.fleet.simulate import simulate_fleet
from planner.kube.kinds import Obj
from planner.kube.objects import ObjectSet, SnapshotInfo
from planner.kube.versions import show_time
from planner.sources.writing import dump_yaml

NAME = "fleet-hub"
_L4_NODE_CPUS, _L4_NODE_GIB, _L4_PER_NODE = 48, 192, 4
# The serving clusters that have snapshots: region, nodes, and how many of their GPUs are taken.
_SERVING = {"serving-east": ("east", 12, 45), "serving-west": ("west", 8, 20), "serving-europe": ("europe", 4, 4)}

_PLACEMENT = """\
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: transcribe, namespace: ml}
spec:
  numberOfClusters: 1
  predicates:
  - requiredClusterSelector:
      labelSelector:
        matchLabels: {gpu: l4}
  prioritizerPolicy:
    configurations:
    - scoreCoordinate: {builtIn: ResourceAllocatableCPU}
      weight: 3
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: transcribe, namespace: ml}
spec:
  replicas: 8
  selector:
    matchLabels: {app: transcribe}
  template:
    metadata:
      labels: {app: transcribe}
    spec:
      containers:
      - name: server
        image: registry.example.com/transcribe:1.2
        resources:
          requests: {cpu: "6", memory: 24Gi}
          limits: {nvidia.com/gpu: 1}
"""

SCENARIOS = [
    DemoScenario(
        "Which cluster gets the transcription service?",
        "OCM picks the largest L4 cluster. See whether the eight replicas fit there.",
        _PLACEMENT,
    ),
    DemoScenario(
        "Retire serving-east",
        "Which placements are re-queued, and where they move.",
        dump_yaml(manifests.deletion("ManagedCluster", "serving-east")),
    ),
]


def _managed(name: str, in_set: str, cpus: int, gibibytes: int, taints: list[Obj], **labels: str) -> Obj:
    labels |= {SET_LABEL: in_set}
    cluster = manifests.managed_cluster(manifests.Imported(name, labels, VERSION, cpus * 1000, gibibytes * 2**30))
    reachable = all(taint["key"] != UNREACHABLE for taint in taints)
    if taints:
        cluster["spec"]["taints"] = taints
    cluster["status"] |= {
        "clusterClaims": [
            {"name": "platform.open-cluster-management.io", "value": "AWS" if in_set == "serving" else "BareMetal"}
        ],
        "conditions": [{"type": AVAILABLE, "status": "True" if reachable else "Unknown", "reason": "Reported"}],
    }
    return cluster


def _clusters(now: datetime) -> list[Obj]:
    def taint(key: str, effect: str, hours: int) -> list[Obj]:
        return [{"key": key, "effect": effect, "timeAdded": show_time(now - timedelta(hours=hours))}]

    return [
        _managed(gpu.NAME, "training", 3930, 56124, [], region="east", gpu="h100"),
        _managed(
            "training-north", "training", 1500, 16000, taint("upgrade", "NoSelectIfNew", 30), region="north", gpu="h100"
        ),
        *(
            _managed(name, "serving", nodes * _L4_NODE_CPUS, nodes * _L4_NODE_GIB, [], region=region, gpu="l4")
            for name, (region, nodes, _) in _SERVING.items()
        ),
        _managed("serving-south", "serving", 288, 1152, taint(UNREACHABLE, "NoSelect", 5), region="south", gpu="l4"),
        _managed(edge.NAME, "edge", 676, 1220, [], region="north", sriov="true"),
        _managed("edge-harbour", "edge", 96, 384, [], region="south"),
    ]


def _placement(namespace: str, name: str, in_set: str, count: int | None, *rank: Obj, **spec: object) -> Obj:
    spec = {"clusterSets": [in_set]} | ({"numberOfClusters": count} if count else {}) | spec
    if rank:
        spec["prioritizerPolicy"] = {"configurations": [{"scoreCoordinate": each, "weight": 2} for each in rank]}
    return manifests.manifest("Placement", name, namespace, spec=spec)


def _hub(now: datetime) -> list[Obj]:
    bound = {"ml": ("training", "serving"), "network": ("edge",), "platform": ("global",)}
    prices = {"serving-east": 40, "serving-west": 10, "serving-europe": -30, "serving-south": 60}
    objects = [
        SnapshotInfo(VERSION, show_time(now)).to_object(),
        *_clusters(now),
        manifests.cluster_set("global", {}),
        *map(manifests.cluster_set, ("training", "serving", "edge")),
        *(manifests.binding(namespace, name) for namespace, names in bound.items() for name in names),
        *(
            # The unreachable cluster has stopped renewing its score.
            manifests.score(name, "cost", {"price": value}, show_time(now + timedelta(hours=-4 if value == 60 else 1)))
            for name, value in prices.items()
        ),
    ]
    cheap = {"type": "AddOn", "addOn": {"resourceName": "cost", "scoreName": "price"}}
    large = {"type": "BuiltIn", "builtIn": "ResourceAllocatableCPU"}
    placements = [
        _placement("platform", "monitoring", "global", None, tolerations=[{"operator": "Exists"}]),
        _placement("ml", "pretraining", "training", 1, large),
        _placement("ml", "chat", "serving", 2, cheap),
        _placement("ml", "embeddings", "serving", 3),
        _placement("network", "packet-core", "edge", None),
    ]
    results = simulate_fleet(ObjectSet(objects), placements, now).placements
    for result, placement in zip(results, placements, strict=True):
        conditions = [{"type": kind, "status": c.status, "reason": c.reason} for kind, c in result.conditions.items()]
        objects += [placement | {"status": {"conditions": conditions}}, *placement_decisions(result)]
    return objects


def _serving(name: str, now: datetime) -> list[Obj]:
    """Nodes whose L4 GPUs come from the device plugin, filled in order."""
    _, nodes, taken = _SERVING[name]
    room = {
        "cpu": str(_L4_NODE_CPUS),
        "memory": f"{_L4_NODE_GIB}Gi",
        "pods": "110",
        "nvidia.com/gpu": str(_L4_PER_NODE),
    }
    names = [f"l4-{number:02}" for number in range(1, nodes + 1)]
    status = {
        "capacity": room,
        "allocatable": room,
        "conditions": [{"type": "Ready", "status": "True"}],
        "nodeInfo": {"kubeletVersion": VERSION},
    }
    objects = [SnapshotInfo(VERSION, show_time(now)).to_object()]
    for node in names:
        labels = {"kubernetes.io/hostname": node, "nvidia.com/gpu.product": "NVIDIA-L4"}
        labels["node.kubernetes.io/instance-type"] = "g6.12xlarge"
        objects.append(named("v1", "Node", node, labels=labels, status=status))
    wanted = {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "1"}
    container = {
        "name": "server",
        "image": "registry.example.com/chat:3.1",
        "resources": {"requests": wanted, "limits": wanted},
    }
    for number in range(taken):
        spec = {"nodeName": names[number // _L4_PER_NODE], "containers": [container]}
        objects.append(
            named("v1", "Pod", f"chat-{number}", "ml", {"app": "chat"}, spec=spec, status={"phase": "Running"})
        )
    return objects


def clusters() -> list[DemoCluster]:
    """The hub comes last, so that its scenarios find the members' snapshots."""
    now = datetime.now(UTC)
    members = [
        DemoCluster(name, [DemoSnapshot(_serving(name, now))], {"region": region, "gpu": "l4"})
        for name, (region, _, _) in _SERVING.items()
    ]
    return [*members, DemoCluster(NAME, [DemoSnapshot(_hub(now))], {"purpose": "hub"}, SCENARIOS)]
