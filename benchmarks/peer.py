"""Time the real kube-scheduler on a trace workload. KWOK and kube-scheduler-simulator run this same set-up.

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

from tests.support.controlplane import ControlPlane


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=["trace-plugin", "trace-dra", "trace-shared"])
    parser.add_argument("--pods", type=int, help="only the first so many pods")
    parser.add_argument("--record")
    args = parser.parse_args()
    snapshot, draft = workloads.build(args.name)
    names = [o["metadata"]["name"] for o in draft if o["kind"] == "Pod"][: args.pods]
    draft = [o for o in draft if o["metadata"]["name"] <= names[-1]]
    with ControlPlane(feature_gates="DRAConsumableCapacity=true" if args.name == "trace-shared" else "") as plane:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(plane.create, snapshot + draft))
        watch, scheduler = PodWatch(plane), Scheduler(plane)
        while len(watch.pods) < len(names):
            time.sleep(0.2)
        started = time.monotonic()
        scheduler.start(repeatable=bool(args.record), log_scores=False)
        for name in names:
            while not scheduled_condition(watch.pods[f"default/{name}"]):
                time.sleep(0.1)
        wall, cpu = time.monotonic() - started, cpu_seconds(scheduler.process)
        scheduler.stop()
        nodes = {name: watch.pods[f"default/{name}"]["spec"].get("nodeName") for name in names}
        print(
            json.dumps(
                {
                    "workload": args.name,
                    "pods": len(names),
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
