"""Time the real kube-scheduler on a workload. KWOK and kube-scheduler-simulator run this same set-up.

    KUBE_BIN=DIR/bin python peer.py trace-plugin [--pods 1000] [--record FILE]

The clock runs from the scheduler's start until every pod has a verdict; loading the API server is not
counted. The scheduler has its defaults (so it scores only a sample of the nodes) and no rate limit.
With --record it runs repeatably instead, and its placements are written to FILE.
"""

import argparse
import gzip
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workloads

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/conformance/record"))
from record_scheduling import listed
from scheduler import PodWatch, Scheduler, scheduled_condition
from scheduler import key as key_of

from tests.support.controlplane import ControlPlane

NEEDED_FIRST = ("Namespace", "PriorityClass")


def pods_of(deployment):
    """No controller runs, so that only the scheduler is timed."""
    template, meta = deployment["spec"]["template"], deployment["metadata"]
    for number in range(deployment["spec"]["replicas"]):
        names = {"name": f"{meta['name']}-{number}", "namespace": meta["namespace"]}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"] | names, "spec": template["spec"]}


def without_devices(snapshot):
    """The draft asks for none, and some need feature gates. Headless Services need no addresses."""
    kept = [o for o in snapshot if o["kind"] in (*NEEDED_FIRST, "Node", "Pod", "ReplicaSet", "Service")]
    kept = [o for o in kept if (o["kind"], o["metadata"]["name"]) != ("Namespace", "default")]
    return [o | {"spec": o["spec"] | {"clusterIP": "None"}} if o["kind"] == "Service" else o for o in kept]


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=["trace-plugin", "trace-dra", "trace-shared", "affinity"])
    parser.add_argument("--pods", type=int, help="only the first so many pods")
    parser.add_argument("--record")
    args = parser.parse_args()
    snapshot, draft = workloads.build(args.name)
    draft = [each for obj in draft for each in (pods_of(obj) if obj["kind"] == "Deployment" else [obj])]
    keys = [key_of(o) for o in draft if o["kind"] == "Pod"][: args.pods]
    if args.pods:
        draft = [o for o in draft if key_of(o) <= keys[-1]]
    if args.name == "affinity":
        snapshot = without_devices(snapshot)
    with ControlPlane(feature_gates="DRAConsumableCapacity=true" if args.name == "trace-shared" else "") as plane:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(plane.create, [o for o in snapshot if o["kind"] in NEEDED_FIRST]))
            list(pool.map(plane.create, [o for o in snapshot if o["kind"] not in NEEDED_FIRST] + draft))
        watch, scheduler = PodWatch(plane), Scheduler(plane)
        while not all(key in watch.pods for key in keys):
            time.sleep(0.2)
        started = time.monotonic()
        scheduler.start(repeatable=bool(args.record), log_scores=False)
        for key in keys:
            while not scheduled_condition(watch.pods[key]):
                time.sleep(0.1)
        wall, cpu = time.monotonic() - started, cpu_seconds(scheduler.process)
        scheduler.stop()
        nodes = {key.partition("/")[2]: watch.pods[key]["spec"].get("nodeName") for key in keys}
        print(
            json.dumps(
                {
                    "workload": args.name,
                    "pods": len(keys),
                    "scheduled": sum(map(bool, nodes.values())),
                    "wall_s": round(wall, 1),
                    "scheduler_cpu_s": cpu,
                }
            )
        )
        if args.record:
            held = {
                c["metadata"]["name"]: c["status"].get("allocation", {}).get("devices", {}).get("results", [])
                for c in listed(plane, workloads.DRA, "ResourceClaim")
            }
            pods = [
                {
                    "namespace": "default",
                    "name": name,
                    "node": node,
                    "devices": sorted([r["request"], r["driver"], r["pool"], r["device"]] for r in held.get(name, [])),
                }
                for name, node in nodes.items()
            ]
            case = {
                "name": f"trace/{args.name}",
                "recorded_with": "kube-scheduler " + plane.request("GET", "/version")["gitVersion"],
                "workload": args.name,
                "expect": {"pods": pods},
            }
            with gzip.open(args.record, "wt") as out:
                print(json.dumps(case), file=out)


if __name__ == "__main__":
    main()
