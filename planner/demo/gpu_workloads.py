"""What runs on the made-up GPU cluster: controllers, their pods, and the claims that hold devices."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from planner.demo.gpu_hardware import (
    A100,
    CLIQUE,
    DRA,
    GENERAL,
    GPU,
    H100,
    L4,
    L40S,
    NIC,
    PCIE_ROOT,
    POOL,
    ZONE,
    mig_name,
    named,
    owner_reference,
    selectors,
    uid,
)
from planner.kube.kinds import Obj, name_of
from planner.kube.versions import show_time

_NAMESPACES = ("default", "kube-system", "gpu-operator", "research", "serving", "notebooks", "platform")
_PRIORITIES = {"system": 1_000_000, "serving": 1000, "training": 100, "batch": 10}


@dataclass(frozen=True)
class Seat:
    """Where one pod runs, and the device that each of its requests holds. No node means pending."""

    node: str = ""
    devices: Sequence[tuple[str, str]] = ()


def workloads(growth: float, faults: bool, now: datetime) -> list[Obj]:
    """`growth` runs from 0, the oldest snapshot, to 1. With `faults`, three training workers have nowhere to go."""

    def grown(first: int, last: int) -> int:
        return round(first + (last - first) * growth)

    made = _Builder(now)
    made.objects += [named("v1", "Namespace", name) for name in _NAMESPACES]
    made.objects += [named("scheduling.k8s.io/v1", "PriorityClass", name, value=v) for name, v in _PRIORITIES.items()]
    _daemons(made)
    _training(made, grown(2, 6), grown(6, 10), faults)

    seats = [Seat(L40S[number % 10]) for number in range(grown(14, 26))]
    made.deployment("serving", "chat-api", _spec(8, 64, "serving", "l40s-inference", gpus=1), seats, max_unavailable=2)
    seats = [Seat(node) for node in L40S[6 : grown(8, 9)]]
    made.deployment("serving", "speech", _spec(12, 96, "serving", "l40s-inference", gpus=2), seats, max_unavailable=1)
    seats = [Seat(L4[number % 2]) for number in range(grown(5, 7))]
    made.deployment("platform", "ci-gpu-runner", _spec(2, 8, "batch", "l4-shared", gpus=1), seats)

    # Small instances at positions 0, 1 and 5 leave no room for a 3g.40gb, though most of the GPU is free.
    small = [(node, slot, start) for slot in (0, 1) for node in A100 for start in (0, 1, 5)][: grown(18, 33)]
    seats = [Seat(node, [("mig", mig_name(slot, "1g.10gb", start))]) for node, slot, start in small]
    made.stateful_set("notebooks", "lab", _spec(2, 12, "batch", "a100-mig", claim="mig-1g"), seats)
    halves = [(node, start) for node in A100 for start in (0, 4)][: grown(8, 11)]
    seats = [Seat(node, [("mig", mig_name(2, "3g.40gb", start))]) for node, start in halves]
    made.deployment("serving", "embeddings", _spec(6, 48, "serving", "a100-mig", claim="mig-3g"), seats, 2)

    services = [("gateway", 2, 4, 6), ("feature-store", 6, 40, 9), ("etl", 8, 24, grown(6, 12)), ("metrics", 4, 32, 3)]
    for offset, (name, cpus, gibibytes, replicas) in enumerate(services):
        seats = [Seat(GENERAL[(offset * 3 + number) % 12]) for number in range(replicas)]
        spec = _spec(cpus, gibibytes, "batch" if name == "etl" else "serving", "general")
        spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
        spec["topologySpreadConstraints"] = [spread | {"labelSelector": {"matchLabels": {"app": name}}}]
        made.deployment("platform", name, spec, seats, max_unavailable=None if name == "etl" else 1)
    return made.objects


def _daemons(made: "_Builder") -> None:
    with_gpus = [*H100, *A100, *L40S, *L4]
    for namespace, name, selector, nodes in (
        ("kube-system", "kube-proxy", {}, [*with_gpus, *GENERAL]),
        ("kube-system", "log-shipper", {}, [*with_gpus, *GENERAL]),
        ("gpu-operator", "dcgm-exporter", {"nvidia.com/gpu.present": "true"}, with_gpus),
        ("kube-system", "dranet", {POOL: "h100-training"}, H100),
    ):
        spec = _spec(0.25, 0.5, "system", "") | {"nodeSelector": selector, "tolerations": [{"operator": "Exists"}]}
        owner = made.controller("DaemonSet", namespace, name, spec)
        for node in nodes:
            made.pod(owner, f"{name}-{uid(name, node)[:5]}", Seat(node))


def _training(made: "_Builder", vision_workers: int, fine_tunes: int, faults: bool) -> None:
    def aligned(root: int, suffix: object) -> list[tuple[str, str]]:
        return [(f"{kind}s{suffix}", f"{kind}-{root * 2 + slot}") for kind in ("gpu", "nic") for slot in (0, 1)]

    whole_node = [device for root in range(4) for device in aligned(root, f"-{root}")]
    worker = _spec(96, 1600, "training", "h100-training", claim="eight-gpus-with-nics")
    together = {"labelSelector": {"matchLabels": {"app": "llm-pretrain"}}, "topologyKey": CLIQUE}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [together]}}
    seats = [Seat(node, whole_node) for node in H100[:5]] + [Seat()] * (3 if faults else 0)
    made.job("research", "llm-pretrain", worker | {"affinity": affinity}, seats)
    made.job("research", "vision-pretrain", worker, [Seat(node, whole_node) for node in H100[8 : 8 + vision_workers]])

    places = [(node, root) for root in range(2) for node in H100[16:22]][:fine_tunes]
    spec = _spec(20, 320, "training", "h100-training", claim="two-gpus-with-nics")
    made.job("research", "finetune", spec, [Seat(node, aligned(root, "")) for node, root in places])
    spec = _spec(8, 64, "training", "h100-training", claim="one-gpu")
    made.stateful_set("notebooks", "profiler", spec, [Seat("h100-08", [("gpu", "gpu-0")])])


def _spec(cpus: float, gibibytes: float, priority: str, pool: str, gpus: int = 0, claim: str = "") -> Obj:
    plugin = {"nvidia.com/gpu": str(gpus)} if gpus else {}
    resources: Obj = {"requests": {"cpu": f"{cpus * 1000:.0f}m", "memory": f"{gibibytes * 1024:.0f}Mi"} | plugin}
    resources |= ({"limits": plugin} if gpus else {}) | ({"claims": [{"name": "devices"}]} if claim else {})
    spec = {
        "containers": [{"name": "main", "image": f"registry.example.com/{priority}:2.4", "resources": resources}],
        "priorityClassName": priority,
        "nodeSelector": {POOL: pool},
    }
    if pool != "general":
        spec["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]
    if claim:
        spec["resourceClaims"] = [{"name": "devices", "resourceClaimTemplateName": claim}]
    return spec


def _request(name: str, device_class: str, count: int = 1, profile: str = "") -> Obj:
    only = {"selectors": selectors(f'device.attributes["{GPU}"].profile == "{profile}"')} if profile else {}
    exactly = {"deviceClassName": device_class, "allocationMode": "ExactCount", "count": count}
    return {"name": name, "exactly": exactly | only}


def _aligned_pairs(suffixes: Sequence[str]) -> Obj:
    """For each suffix, two GPUs and two RDMA NICs on one PCIe root."""
    pairs = [(_request(f"gpus{end}", GPU, 2), _request(f"nics{end}", "rdma.dra.net", 2)) for end in suffixes]
    return {
        "requests": [request for pair in pairs for request in pair],
        "constraints": [{"requests": [r["name"] for r in pair], "matchAttribute": PCIE_ROOT} for pair in pairs],
    }


_TEMPLATES = {
    "eight-gpus-with-nics": _aligned_pairs(["-0", "-1", "-2", "-3"]),
    "two-gpus-with-nics": _aligned_pairs([""]),
    "one-gpu": {"requests": [_request("gpu", GPU)]},
    "mig-1g": {"requests": [_request("mig", "mig.nvidia.com", profile="1g.10gb")]},
    "mig-3g": {"requests": [_request("mig", "mig.nvidia.com", profile="3g.40gb")]},
}


def _owned(obj: Obj, owner: Obj) -> Obj:
    obj["metadata"]["ownerReferences"] = [owner_reference(owner)]
    return obj


class _Builder:
    """Makes the objects that a cluster's controllers and scheduler would have made."""

    def __init__(self, now: datetime) -> None:
        self.objects: list[Obj] = []
        self.now = now

    def controller(self, kind: str, namespace: str, name: str, pod_spec: Obj, app: str = "", **spec: object) -> Obj:
        labels = {"app": app or name}
        body = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec}}
        controller = named("batch/v1" if kind == "Job" else "apps/v1", kind, name, namespace, labels, spec=body | spec)
        self.objects.append(controller)
        if app:
            return controller
        for use in pod_spec.get("resourceClaims", ()):
            template = use["resourceClaimTemplateName"]
            claim_spec = {"spec": {"devices": _TEMPLATES[template]}}
            self.objects.append(named(DRA, "ResourceClaimTemplate", template, namespace, spec=claim_spec))
        return controller

    def job(self, namespace: str, name: str, spec: Obj, seats: list[Seat]) -> None:
        size = {"parallelism": len(seats), "completions": len(seats), "completionMode": "Indexed"}
        owner = self.controller("Job", namespace, name, spec | {"restartPolicy": "Never"}, "", **size)
        for number, seat in enumerate(seats):
            self.pod(owner, f"{name}-{number}-{uid(name, number)[:5]}", seat)

    def stateful_set(self, namespace: str, name: str, spec: Obj, seats: list[Seat]) -> None:
        owner = self.controller("StatefulSet", namespace, name, spec, replicas=len(seats), serviceName=name)
        for number, seat in enumerate(seats):
            self.pod(owner, f"{name}-{number}", seat)

    def deployment(
        self, namespace: str, name: str, spec: Obj, seats: list[Seat], max_unavailable: int | None = None
    ) -> None:
        count = len(seats)
        set_name = f"{name}-{uid(name)[:8]}"
        deployment = self.controller("Deployment", namespace, name, spec, replicas=count)
        owner = _owned(self.controller("ReplicaSet", namespace, set_name, spec, name, replicas=count), deployment)
        for number, seat in enumerate(seats):
            self.pod(owner, f"{set_name}-{uid(name, number)[:5]}", seat)
        if max_unavailable is not None:
            budget = {"maxUnavailable": max_unavailable, "selector": deployment["spec"]["selector"]}
            status = {"disruptionsAllowed": max_unavailable, "desiredHealthy": count - max_unavailable}
            status |= {"currentHealthy": count, "expectedPods": count}
            self.objects.append(named("policy/v1", "PodDisruptionBudget", name, namespace, spec=budget, status=status))

    def pod(self, owner: Obj, name: str, seat: Seat) -> None:
        template, namespace = owner["spec"]["template"], owner["metadata"]["namespace"]
        spec = template["spec"] | {"priority": _PRIORITIES[template["spec"]["priorityClassName"]]}
        created = show_time(self.now - (timedelta(days=2) if seat.node else timedelta(hours=3)))
        status: Obj = {"phase": "Running", "startTime": created}
        if seat.node:
            spec["nodeName"] = seat.node
        else:
            waiting = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
            status = {"phase": "Pending", "conditions": [waiting]}
        pod = _owned(
            named("v1", "Pod", name, namespace, template["metadata"]["labels"], spec=spec, status=status), owner
        )
        pod["metadata"]["creationTimestamp"] = created
        self.objects.append(pod)
        for use in spec.get("resourceClaims", ()):
            claim = self._claim(pod, use["resourceClaimTemplateName"], seat)
            status["resourceClaimStatuses"] = [{"name": use["name"], "resourceClaimName": name_of(claim)}]

    def _claim(self, pod: Obj, template: str, seat: Seat) -> Obj:
        meta = pod["metadata"]
        spec = {"devices": _TEMPLATES[template]}
        claim = _owned(named(DRA, "ResourceClaim", f"{meta['name']}-devices", meta["namespace"], spec=spec), pod)
        if seat.node:
            results = [
                {"request": request, "driver": NIC if "nic" in device else GPU, "pool": seat.node, "device": device}
                for request, device in seat.devices
            ]
            here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [seat.node]}]}
            claim["status"] = {
                "allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [here]}},
                "reservedFor": [{"resource": "pods", "name": meta["name"], "uid": meta["uid"]}],
            }
        self.objects.append(claim)
        return claim
