"""Check that two recordings of one seed agree on the pods they share: python compare.py A.jsonl.gz B.jsonl.gz"""

import gzip
import json
import sys

from cases import placement


def essence(case):
    """A case without what differs from run to run: uids, times, device ids and the order of lists."""
    node, *pods, topology = case["snapshot"]
    return {
        "draft": case["draft"],
        "expect": case["expect"],
        "allocatable": node["status"]["allocatable"],
        "pods": [pod["spec"] for pod in pods],
        "machine": [topology[key] for key in ("cpus", "numaNodes", "kubeletConfig")],
        "offered": placement({**topology["allocatable"], "memory": []}),
        "held": {
            (pod["name"], container["name"]): placement(container)
            for pod in topology["podResources"].get("podResources", [])
            for container in pod["containers"]
        },
    }


def load(path):
    with gzip.open(path, "rt") as lines:
        return {case["draft"][0]["metadata"]["name"]: essence(case) for case in map(json.loads, lines)}


def main(first, second):
    a, b = load(first), load(second)
    shared = sorted(a.keys() & b.keys())
    differing = [pod for pod in shared if a[pod] != b[pod]]
    for pod in differing:
        print(pod, "differs in", ", ".join(key for key in a[pod] if a[pod][key] != b[pod][key]))
    print(f"{len(shared) - len(differing)} of {len(shared)} shared cases agree; the files hold {len(a)} and {len(b)}")
    return bool(differing) or not shared


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
