"""Record what a real kubelet admits on made-up NUMA machines, as conformance cases.

    micromamba create -y -p DIR -c conda-forge kubernetes-server=1.34.3 kubernetes-node=1.34.3 etcd
    pip install grpcio protobuf
    KUBE_BIN=DIR/bin python record.py --seed 1 --count 300 --out kubelet.jsonl.gz

A seed always gives the same cases, up to ids, times and the order of lists; compare.py checks that.
serve.py runs a command of yours next to such a kubelet.

Needs Linux 5.12 or later with user namespaces and cgroup v1 mounts, util-linux, iproute2 and openssl. No container
runs and the host is not changed (isolation.py). Started by root, it runs as nobody, who must be able to read this
directory, KUBE_BIN and the Python interpreter: a virtual environment made from /usr/bin/python3 will do.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count
from pathlib import Path

import focus
import hidden
import isolation
from cases import make_case, snapshot
from node import ControlPlane, Node

PODS_PER_NODE = 10
KEPT_PER_NODE = {"scheduled": 4, "rejected": 2}


def play(node, rng, pods, notes):
    """Fill and fragment a node, yielding a case for each pod. What had to be left out is counted in `notes`."""
    running, refusals = [], 0
    for number in range(pods):
        if running and rng.random() < 0.15 + 0.25 * refusals:
            node.delete(running.pop(rng.randrange(len(running))))
        before = snapshot(node)
        draft = focus.pod_for(rng, node, f"{node.name}-pod-{number:02}", empty=not running)
        settled = node.submit(draft)
        admitted, listed = settled["status"]["phase"] == "Running", node.listed(draft)
        refusals = 0 if admitted else refusals + 1
        doubts = hidden.Doubts(node.machine, node.config, before[-1]["podResources"], settled, node.best_hints(draft))
        if doubts.whole:
            notes[f"case dropped: {doubts.whole}"] += 1
        else:
            yield make_case(before, draft, settled, listed, doubts.devices)

        if drift := hidden.memory_drift(node, None if admitted else settled["metadata"]["uid"]):
            notes[f"node abandoned: {drift}"] += 1
            return
        # Later snapshots must tell the whole truth, and be the same on every run.
        unseen = admitted and ("arbitrary devices" if doubts.devices else hidden.held_unseen(node, settled, listed))
        if unseen:
            notes[f"pod deleted for holding {unseen}"] += 1
        if unseen or not admitted:
            node.delete(draft)
        else:
            running.append(draft)


def record_node(plane, seed, number):
    rng, notes = random.Random(f"{seed}/{number}"), Counter()
    with Node(plane, number, *focus.node_for(rng, number)) as node:
        cases = list(play(node, rng, PODS_PER_NODE, notes))
    ranked = sorted(cases, key=lambda case: rng.random() ** (1 / interest(case)), reverse=True)
    kept = [
        case
        for status, most in KEPT_PER_NODE.items()
        for case in [case for case in ranked if case["expect"]["pods"][0]["status"] == status][:most]
    ]
    return sorted(kept, key=cases.index), notes


def interest(case):
    """A weight that favours busy nodes, the managers' own refusals, and answers that name several NUMA nodes."""
    admission, cpus = case["expect"]["pods"][0]["admission"], case["snapshot"][-1]["cpus"]
    busy = min(len(case["snapshot"]), 5)
    if "reason" in admission:
        return busy * (1 if admission["reason"].startswith("OutOf") else 2)
    named = sum(
        len({cpus[cpu]["numa"] for cpu in container["cpus"]}) ** 2
        + len(container["devices"])
        + len(container["memory"].get("memory", [])) ** 2
        for container in admission["containers"].values()
    )
    return busy * (0.2 + named)


def record(plane, seed, first_node, wanted, jobs):
    """Yield cases in the order of their nodes, however many kubelets run at once."""
    numbers, made, notes, under_way = count(first_node), 0, Counter(), deque()
    with ThreadPoolExecutor(jobs) as pool:
        while made < wanted:
            while len(under_way) < min(2 * jobs, 1 + (wanted - made) // sum(KEPT_PER_NODE.values())):
                under_way.append(pool.submit(record_node, plane, seed, next(numbers)))
            cases, node_notes = under_way.popleft().result()
            yield from cases[: wanted - made]
            made, notes = min(made + len(cases), wanted), notes + node_notes
            print(f"{made} of {wanted} cases", file=sys.stderr)
    for note, times in sorted(notes.items()):
        print(f"{times:4} x {note}", file=sys.stderr)


def print_cases(seed, total, focused, jobs):
    with ControlPlane() as plane:
        cases = chain(record(plane, seed, 0, total - focused, jobs), record(plane, seed, focus.FIRST, focused, jobs))
        for number, case in enumerate(cases, 1):
            policy = case["snapshot"][-1]["kubeletConfig"]["topologyManagerPolicy"]
            print(json.dumps({"name": f"kubelet/{number:03}-{policy}", **case}, separators=(",", ":")), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30, help="cases to record")
    parser.add_argument("--focused", type=int, help="how many of them follow a theme of focus.py (default: a sixth)")
    parser.add_argument("--out", type=Path, required=True, help="gzipped JSON Lines file to write")
    parser.add_argument("--jobs", type=int, default=8, help="kubelets to run at once")
    args = parser.parse_args()
    if isolation.inside():
        isolation.furnish()
        print_cases(args.seed, args.count, args.count // 6 if args.focused is None else args.focused, args.jobs)
        return 0
    run = isolation.rerun_inside(stdout=subprocess.PIPE)
    if run.stdout:  # What was recorded before a failure is still good.
        args.out.write_bytes(gzip.compress(run.stdout, mtime=0))
    return run.returncode


if __name__ == "__main__":
    sys.exit(main())
