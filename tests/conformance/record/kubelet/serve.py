"""Run a command next to a real kubelet, on a made-up NUMA machine with some pods running.

    KUBE_BIN=DIR/bin python serve.py --seed 1 --node 3 -- COMMAND [ARGUMENT ...]

The command finds the kubelet's /var/lib/kubelet/pod-resources/kubelet.sock and the machine's /sys/devices/system
where a real node has them (lscpu works). Its environment has KUBECONFIG, NODE_NAME, and SNAPSHOT: a JSON file with
the Node, its pods and the NodeTopology, to compare a collector's output with. It runs in the kubelet's namespaces,
with no network and nowhere to write but a private $TMPDIR, so have it print its results.
See record.py for what must be installed.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections import Counter

import isolation
from cases import snapshot
from focus import node_for
from node import ControlPlane, Node
from record import play


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--node", type=int, default=0, help="the machine: 3 is node-003 of that seed's cases")
    parser.add_argument("--pods", type=int, default=5, help="pods to submit first; some are rejected or deleted")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    if not isolation.inside():
        return isolation.rerun_inside().returncode
    isolation.furnish()
    rng = random.Random(f"{args.seed}/{args.node}")
    with ControlPlane() as plane, Node(plane, args.node, *node_for(rng, args.node)) as node:
        list(play(node, rng, args.pods, Counter()))
        truth = node.root / "snapshot.json"
        truth.write_text(json.dumps(snapshot(node)))
        environment = {
            **os.environ,
            "KUBECONFIG": str(plane.kubeconfig),
            "NODE_NAME": node.name,
            "SNAPSHOT": str(truth),
        }
        return subprocess.run(node.with_view(args.command), env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
