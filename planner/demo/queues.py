"""A made-up batch cluster that four teams share through Kueue. One has borrowed what another now waits for."""

import random
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from planner.demo import DemoCluster, DemoScenario, DemoSnapshot
from planner.demo.gpu_hardware import POOL, RACK, VERSION, named, owner_reference
from planner.kube.kinds import HOSTNAME, Obj
from planner.kube.kinds.kueue import KUEUE, PRIORITY_LABEL, QUEUE_LABEL
from planner.kube.versions import show_time
from planner.render.spreadsheet import csv_text

NAME = "batch-shared"
_API, _GPU = f"{KUEUE}/v1beta2", "nvidia.com/gpu"
_PER_GPU = {"cpu": 10, "memory": 100, _GPU: 1}
_PRIORITIES = {"scavenger": 10, "routine": 100, "deadline": 1000}
_NODES = {"h100": (16, 8), "l40s": (8, 4)}  # how many, and the GPUs of each
_REQUIRED = f"{KUEUE}/podset-required-topology"


class _Job(NamedTuple):
    team: str
    name: str
    pods: int
    gpus: int
    flavor: str
    priority: str
    hours: float  # since it was submitted
    nodes: tuple[int, ...] = ()  # of each pod; none while it waits
    rack: bool = False


_JOBS = [
    _Job("research", "pretrain-7b", 3, 8, "h100", "routine", 52, (1, 2, 3), rack=True),
    _Job("vision", "segment-v4", 2, 8, "h100", "routine", 30, (5, 6), rack=True),
    _Job("speech", "asr-large", 3, 8, "h100", "routine", 26, (9, 10, 11), rack=True),
    _Job("speech", "tts-sweep", 2, 8, "h100", "scavenger", 9, (7, 8)),
    _Job("speech", "diarize", 1, 8, "h100", "scavenger", 7, (12,)),
    _Job("vision", "caption-eval", 2, 4, "l40s", "routine", 6, (1, 2)),
    _Job("analytics", "embed-corpus", 3, 4, "l40s", "routine", 11, (3, 4, 5)),
    _Job("research", "ablation-moe", 2, 8, "h100", "routine", 5),
    _Job("research", "pretrain-30b", 4, 8, "h100", "routine", 3.5, rack=True),
    _Job("vision", "video-tune", 3, 8, "h100", "routine", 2.2),
    _Job("analytics", "rerank-all", 3, 4, "l40s", "routine", 1.5),
    _Job("analytics", "nightly-report", 1, 2, "l40s", "routine", 0.4),
]

_URGENT = f"""\
apiVersion: batch/v1
kind: Job
metadata:
  name: release-eval
  namespace: vision
  labels: {{{QUEUE_LABEL}: main, {PRIORITY_LABEL}: deadline}}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations: {{{_REQUIRED}: {RACK}}}
    spec:
      restartPolicy: Never
      nodeSelector: {{{POOL}: h100}}
      containers:
      - name: main
        image: registry.example.com/evaluate:1.0
        resources:
          requests: {{cpu: "80", memory: 800Gi}}
          limits: {{{_GPU}: "8"}}
"""


def _amounts(gpus: int) -> dict[str, str]:
    return {name: f"{each * gpus}{'Gi' if name == 'memory' else ''}" for name, each in _PER_GPU.items()}


def _week_of_jobs() -> str:
    rng = random.Random(1)
    rows = []
    for number in range(600):
        team = rng.choices(["research", "vision", "speech", "analytics"], [3, 3, 3, 2])[0]
        pods, gpus = rng.choices([(1, 1), (1, 2), (1, 4), (1, 8), (2, 8), (4, 8)], [30, 20, 20, 18, 9, 3])[0]
        pods, gpus = (1, min(gpus, 4)) if team == "analytics" else (pods, gpus)
        submit = rng.randrange(7) * 86_400 + int(rng.triangular(6, 22) * 3_600)
        priority = rng.choices(list(_PRIORITIES.values()), [3, 6, 1])[0]
        minutes = 10 + int(min(rng.lognormvariate(5.3, 0.9), 1_800))
        rows.append([f"{team}-{number}", team, "main", priority, submit, f"{minutes}m", pods, *_amounts(gpus).values()])
    header = "name", "namespace", "queue", "priority", "submit", "duration", "pods", "cpu", "memory", "gpus"
    return csv_text(header, rows)


SCENARIOS = [
    DemoScenario(
        "Whom does an urgent job evict?",
        "Kueue takes back the quota that another team has borrowed, and finds the job one rack.",
        _URGENT,
    ),
    DemoScenario(
        "How long would a week of jobs wait?",
        "600 made-up jobs go through the four queues. Change the question to see what more nodes or quota would do.",
        "",
        "replay",
        {"jobs": _week_of_jobs(), "empty": True},
    ),
    DemoScenario(
        "When will the waiting jobs start?",
        "Supposing that every job takes 60 hours.",
        "",
        "replay",
        {"duration": "60h"},
    ),
]


def clusters() -> list[DemoCluster]:
    now = datetime.now(UTC)
    objects = [*_nodes(), *_queues(), *(obj for job in _JOBS for obj in _job(job, now))]
    return [DemoCluster(NAME, [DemoSnapshot(objects)], {"region": "east", "purpose": "batch"}, SCENARIOS)]


def _nodes() -> list[Obj]:
    nodes = []
    for pool, (count, gpus) in _NODES.items():
        room = _amounts(gpus) | {"cpu": str(12 * gpus), "pods": "110"}
        status: Obj = {"capacity": room, "allocatable": room, "nodeInfo": {"kubeletVersion": VERSION}}
        status["conditions"] = [{"type": "Ready", "status": "True"}]
        for index in range(count):
            name = f"{pool}-{index + 1:02}"
            labels = {HOSTNAME: name, POOL: pool, RACK: f"{pool}-r{index // 4 + 1}"}
            labels["nvidia.com/gpu.product"] = {"h100": "NVIDIA-H100-80GB-HBM3", "l40s": "NVIDIA-L40S"}[pool]
            nodes.append(named("v1", "Node", name, labels=labels, status=status))
    return nodes


def _queues() -> list[Obj]:
    levels = [{"nodeLabel": RACK}, {"nodeLabel": HOSTNAME}]
    objects = [
        {"apiVersion": f"config.{_API}", "kind": "Configuration"},
        named(_API, "Topology", "racks", spec={"levels": levels}),
        named(_API, "Cohort", "company"),
        named(_API, "Cohort", "products", spec={"parentName": "company"}),
        *(named(_API, "WorkloadPriorityClass", name, value=value) for name, value in _PRIORITIES.items()),
    ]
    for pool in _NODES:
        objects.append(named(_API, "ResourceFlavor", pool, spec={"nodeLabels": {POOL: pool}, "topologyName": "racks"}))
    reclaims = {"preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "LowerPriority"}}
    for team, cohort, quotas, policy in (
        ("research", "company", {"h100": 48}, {}),
        ("vision", "products", {"h100": 32, "l40s": 12}, reclaims),
        ("speech", "products", {"h100": 16}, reclaims),
        ("analytics", "company", {"l40s": 12}, {"queueingStrategy": "StrictFIFO"}),
    ):
        flavors = [
            {"name": flavor, "resources": [{"name": name, "nominalQuota": n} for name, n in _plenty(gpus).items()]}
            for flavor, gpus in quotas.items()
        ]
        spec: Obj = {"cohortName": cohort, "namespaceSelector": {}} | policy
        spec["resourceGroups"] = [{"coveredResources": list(_PER_GPU), "flavors": flavors}]
        objects += [
            named("v1", "Namespace", team),
            named(_API, "ClusterQueue", team, spec=spec),
            named(_API, "LocalQueue", "main", team, spec={"clusterQueue": team}),
        ]
    return objects


def _plenty(gpus: int) -> dict[str, str]:
    """Only the GPUs are scarce."""
    return _amounts(100) | {_GPU: str(gpus)}


def _job(job: _Job, now: datetime) -> list[Obj]:
    created = show_time(now - timedelta(hours=job.hours))
    resources = {"requests": _amounts(job.gpus), "limits": {_GPU: str(job.gpus)}}
    containers = [{"name": "main", "image": "registry.example.com/training:2.4", "resources": resources}]
    pod_spec = {"restartPolicy": "Never", "nodeSelector": {POOL: job.flavor}, "containers": containers}
    notes = {_REQUIRED: RACK} if job.rack else {f"{KUEUE}/podset-unconstrained-topology": "true"}
    template = {"metadata": {"annotations": notes}, "spec": pod_spec}
    spec = {"parallelism": job.pods, "completions": job.pods, "suspend": not job.nodes, "template": template}
    made = named("batch/v1", "Job", job.name, job.team, {QUEUE_LABEL: "main", PRIORITY_LABEL: job.priority}, spec=spec)

    request = {"required": RACK} if job.rack else {"unconstrained": True}
    pod_set = {"name": "main", "count": job.pods, "template": template, "topologyRequest": request}
    spec = {"queueName": "main", "priority": _PRIORITIES[job.priority], "podSets": [pod_set]}
    workload = named(_API, "Workload", f"job-{job.name}", job.team, spec=spec)
    nodes = [f"{job.flavor}-{number:02}" for number in job.nodes]
    workload["status"] = _admitted(job, nodes, created) if nodes else {}
    pods = [
        named("v1", "Pod", f"{job.name}-{index}", job.team, {"job-name": job.name}, spec=pod_spec | {"nodeName": node})
        for index, node in enumerate(nodes)
    ]
    for pod in pods:
        pod["status"], pod["metadata"]["annotations"] = {"phase": "Running", "startTime": created}, notes
    for obj in (workload, *pods):
        obj["metadata"] |= {"creationTimestamp": created, "ownerReferences": [owner_reference(made)]}
    return [made, workload, *pods]


def _admitted(job: _Job, nodes: list[str], since: str) -> Obj:
    roots = [{"individual": {"roots": nodes}}]
    packed = {"domainCount": len(nodes), "valuesPerLevel": roots, "podCounts": {"universal": 1}}
    given = {"name": "main", "count": job.pods, "flavors": dict.fromkeys(_PER_GPU, job.flavor)}
    given["resourceUsage"] = _amounts(job.pods * job.gpus)
    given["topologyAssignment"] = {"levels": [HOSTNAME], "slices": [packed]}
    conditions = [
        {"type": name, "status": "True", "lastTransitionTime": since} for name in ("QuotaReserved", "Admitted")
    ]
    return {"admission": {"clusterQueue": job.team, "podSetAssignments": [given]}, "conditions": conditions}
