"""A made-up backlog: 10,000 jobs wait in 100 queues, and the draft doubles every queue's quota.

python benchmarks/queues.py FOLDER [--fair]
"""

import argparse
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

API, GPU = "kueue.x-k8s.io/v1beta2", "nvidia.com/gpu"
QUEUES, COHORTS, WAITING, GPUS_EACH = 100, 10, 10_000, 32
FLAVORS = ("h100", "a100")
SIZES = [(1, 1), (1, 2), (1, 4), (1, 8), (2, 8), (4, 8)]  # pods, and the GPUs of each
START = datetime(2026, 1, 1, tzinfo=UTC)


def obj(api, kind, name, namespace=None, **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def queue(number, gpus):
    quotas = [{"name": name, "nominalQuota": size} for name, size in (("cpu", "9k"), ("memory", "90Ti"), (GPU, gpus))]
    flavors = [{"name": flavor, "resources": quotas} for flavor in FLAVORS]
    spec = {
        "cohortName": f"cohort-{number % COHORTS}",
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
        "resourceGroups": [{"coveredResources": ["cpu", "memory", GPU], "flavors": flavors}],
    }
    return obj(API, "ClusterQueue", f"team-{number}", spec=spec)


def job(rng, serial, team, size, flavor=None):
    """A suspended Job with its Workload, or with a flavor an admitted one."""
    pods, gpus = size
    requests = {"cpu": str(gpus * rng.choice([4, 8, 12])), "memory": f"{gpus * rng.choice([32, 64])}Gi", GPU: str(gpus)}
    resources = {"requests": requests, "limits": {GPU: str(gpus)}}
    containers = [{"name": "main", "image": f"example.com/train:{serial}", "resources": resources}]
    template = {"spec": {"restartPolicy": "Never", "containers": containers}}
    made = obj("batch/v1", "Job", f"job-{serial}", team, spec={"parallelism": pods, "template": template})
    made["spec"]["suspend"], made["metadata"]["labels"] = not flavor, {"kueue.x-k8s.io/queue-name": "main"}
    spec = {"queueName": "main", "priority": rng.choice([0, 0, 100, 1000]) if not flavor else 1000}
    spec["podSets"] = [{"name": "main", "count": pods, "template": template}]
    workload = obj(API, "Workload", f"job-job-{serial}", team, spec=spec)
    time = f"{START + timedelta(seconds=serial):%Y-%m-%dT%H:%M:%SZ}"
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": f"job-{serial}", "controller": True}
    workload["metadata"] |= {"creationTimestamp": time, "ownerReferences": [owner]}
    if flavor:
        given = {"name": "main", "count": pods, "flavors": dict.fromkeys(requests, flavor)}
        workload["status"] = {
            "admission": {"clusterQueue": team, "podSetAssignments": [given]},
            "conditions": [{"type": "QuotaReserved", "status": "True", "lastTransitionTime": time}],
        }
    else:
        workload["status"] = {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending"}]}
    return [made, workload]


def build(fair):
    rng, serials = random.Random(1), iter(range(10**9))
    snapshot = [{"apiVersion": f"config.{API}", "kind": "Configuration"} | ({"fairSharing": {}} if fair else {})]
    room = {"cpu": "128", "memory": "1Ti", "pods": "110", GPU: "8"}
    for flavor in FLAVORS:
        snapshot.append(obj(API, "ResourceFlavor", flavor, spec={"nodeLabels": {"model": flavor}}))
        for number in range(2 * QUEUES * GPUS_EACH // 8):
            node = obj(
                "v1",
                "Node",
                f"{flavor}-{number}",
                status={"allocatable": room, "nodeInfo": {"kubeletVersion": "v1.34.3"}},
            )
            node["metadata"]["labels"] = {"model": flavor}
            snapshot.append(node)
    for number in range(QUEUES):
        team = f"team-{number}"
        snapshot += [queue(number, GPUS_EACH), obj(API, "LocalQueue", "main", team, spec={"clusterQueue": team})]
        for flavor in FLAVORS * (GPUS_EACH // 8):
            snapshot += job(rng, next(serials), team, (1, 8), flavor)
    for _ in range(WAITING):
        snapshot += job(rng, next(serials), f"team-{rng.randrange(QUEUES)}", rng.choice(SIZES))
    return snapshot, [queue(number, 2 * GPUS_EACH) for number in range(QUEUES)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fair", action="store_true", help="with fair sharing")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for file, items in zip(("snapshot.json", "draft.json"), build(args.fair), strict=True):
        (args.folder / file).write_text(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}))
