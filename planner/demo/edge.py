"""A made-up edge cluster of pinned SR-IOV workloads, where a node's totals say yes and its kubelet says no."""

from datetime import UTC, datetime, timedelta

from planner.demo import DemoCluster, DemoScenario, DemoShape, DemoSnapshot
from planner.demo.edge_nodes import FRONTHAUL, MIDHAUL, PAGES, SERVERS
from planner.demo.gpu_hardware import POOL, named, owner_reference
from planner.engine.kubelet.multus import inject
from planner.engine.world import World
from planner.kube.kinds import Obj
from planner.kube.objects import ObjectSet
from planner.kube.topology.read import PARTS
from planner.kube.topology.replies import list_reply
from planner.kube.versions import show_time

NAME = "edge-north"
_NETWORKS = "k8s.v1.cni.cncf.io/networks"

# Each Deployment: its namespace, CPUs, GiB of memory and of hugepages, its networks, and the nodes of its pods.
_RUNNING = {
    "du-macro": ("ran", 20, 24, 16, "fronthaul,fronthaul,midhaul", "du-01 du-01 du-02 du-02 du-03 du-03 du-04"),
    "du-small": ("ran", 16, 12, 8, "fronthaul,midhaul", "du-04"),
    "ptp-sync": ("ran", 2, 1, 0, "fronthaul", "du-01 du-02 du-03 du-04"),
    "cu-control": ("ran", 14, 8, 0, "", "cu-01 cu-02"),
    "cu-user": ("ran", 10, 16, 4, "midhaul,midhaul", "cu-01 cu-02"),
    "upf": ("core", 32, 40, 16, "midhaul,midhaul,midhaul,midhaul", "upf-01 upf-01 upf-01 upf-01"),
    "packet-inspector": ("core", 64, 100, 40, ",".join(["midhaul"] * 10), "upf-01"),
    "gateway": ("core", 8, 8, 4, "midhaul", "upf-01 upf-01"),
}

_CELL = """\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}, namespace: ran}}
spec:
  replicas: 1
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
      annotations:
        # Each attachment becomes a request for one VF.
        k8s.v1.cni.cncf.io/networks: fronthaul,midhaul
    spec:
      nodeSelector: {{pool: du}}
      containers:
      - name: main
        image: registry.example.com/du:5.2
        resources:
          limits: {{cpu: "{cpus}", memory: 12Gi, hugepages-1Gi: 8Gi}}
"""

_DRAIN = """\
apiVersion: stowplan/v1
kind: Changes
steps:
- drain: {nodes: [du-04]}
"""

_STRICTER = """\
apiVersion: stowplan/v1
kind: Changes
steps:
- kubeletConfig:
    selector: {pool: upf}
    set: {topologyManagerPolicy: single-numa-node}
"""

SHAPES = [
    DemoShape(f"{cpus}-CPU cell", "Pinned, with two VFs and 8 GiB of huge pages", _CELL.format(name="cell", cpus=cpus))
    for cpus in (8, 16)
]

SCENARIOS = [
    DemoScenario(
        "Is a 16-CPU cell admitted?",
        "Every DU node has enough CPUs free in total, so the scheduler places it. None has 16 in one NUMA node.",
        _CELL.format(name="du-stadium", cpus=16),
    ),
    DemoScenario(
        "An 8-CPU cell with two VFs",
        "See which cores, hugepages and VFs the kubelet gives it.",
        _CELL.format(name="du-village", cpus=8),
    ),
    DemoScenario(
        "Does the DU pool survive draining du-04?",
        "Which of its pinned pods start elsewhere, and which are refused or find no room.",
        _DRAIN,
    ),
    DemoScenario(
        "Switch the UPF pool to single-numa-node",
        "Which of today's pods the stricter policy would refuse.",
        _STRICTER,
    ),
]


def clusters() -> list[DemoCluster]:
    labels = {"region": "north", "purpose": "edge", "sriov": "true"}
    return [DemoCluster(NAME, [DemoSnapshot(_objects(datetime.now(UTC)))], labels, SCENARIOS, SHAPES)]


def _objects(now: datetime) -> list[Obj]:
    base = [named("v1", "Namespace", name) for name in ("ran", "core")]
    base += [_network("ran", "fronthaul", FRONTHAUL), _network("ran", "midhaul", MIDHAUL)]
    base += [_network("core", "midhaul", MIDHAUL), *(server.node(name) for name, server in SERVERS.items())]
    topologies = {name: server.topology(name) for name, server in SERVERS.items()}
    workloads = _workloads(ObjectSet(base), now - timedelta(days=9))
    # What each kubelet would list, had it admitted these pods in this order.
    world = World(ObjectSet([*base, *workloads, *topologies.values()]))
    collected = {"origin": "made up", "at": show_time(now - timedelta(minutes=2))}
    for name, topology in topologies.items():
        state = world.kubelets.state(world.cluster.nodes.row_of[name])
        topology["podResources"] = list_reply(state.holdings if state else {})
        topology["sources"] = {part: collected for part in PARTS if part in topology}
    return [*base, *workloads, *topologies.values()]


def _network(namespace: str, name: str, resource: str) -> Obj:
    network = named("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", name, namespace)
    network["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": resource}
    return network


def _workloads(networks: ObjectSet, start: datetime) -> list[Obj]:
    objects: list[Obj] = []
    for name, (namespace, cpus, memory, pages, attached, placed) in _RUNNING.items():
        nodes, labels = placed.split(), {"app": name}
        limits = {"cpu": str(cpus), "memory": f"{memory}Gi"} | ({PAGES: f"{pages}Gi"} if pages else {})
        resources = {"requests": limits, "limits": limits}
        container = {"name": "main", "image": f"registry.example.com/{name}:5.2", "resources": resources}
        metadata: Obj = {"labels": labels} | ({"annotations": {_NETWORKS: attached}} if attached else {})
        spec = {"nodeSelector": {POOL: SERVERS[nodes[0]].pool}, "containers": [container]}
        body = {
            "replicas": len(nodes),
            "selector": {"matchLabels": labels},
            "template": {"metadata": metadata, "spec": spec},
        }
        deployment = named("apps/v1", "Deployment", name, namespace, labels, spec=body)
        replica_set = named("apps/v1", "ReplicaSet", f"{name}-7c9d", namespace, labels, spec=body)
        replica_set["metadata"]["ownerReferences"] = [owner_reference(deployment)]
        objects += [deployment, replica_set]
        for index, node in enumerate(nodes):
            pod = named("v1", "Pod", f"{name}-7c9d-{index}", namespace, spec=spec | {"nodeName": node})
            created = show_time(start + timedelta(minutes=len(objects)))
            pod["metadata"] |= metadata | {
                "creationTimestamp": created,
                "ownerReferences": [owner_reference(replica_set)],
            }
            objects.append(inject(pod | {"status": {"phase": "Running"}}, networks))
    return objects
