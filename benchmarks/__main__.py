"""Time whole processes on every benchmark, and print a Markdown table.

python -m benchmarks [--trace FOLDER] [--kube-bin FOLDER] [--only PART] [--quick]
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import front_ends, questions, server
from benchmarks.questions import HERE, STOWPLAN, used_by
from benchmarks.server import Row

PARTS = ["engine", "untidy", "server", "front-ends", "fleet", "queues", "replay"]
SPEED_UPS = {"trace-plugin": 80, "trace-dra": 350, "affinity": None}


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e9:.2f} GB"


def generated(name, scratch, scale=1.0, maker="workloads.py"):
    """Made in another process: a child's peak memory starts from its parent's."""
    folder = scratch / f"{name}-{scale}"
    subprocess.run([sys.executable, HERE / maker, name, folder, "--scale", str(scale)], check=True)
    return folder


def simulated(folder, repeats):
    return costs_of(["simulate", "-f", folder / "draft.json"], folder, repeats)


def costs_of(question, folder, repeats):
    """Runs of a command, each from its start to its exit, writing its answer to a file."""
    command = [STOWPLAN, *question, "-s", folder / "snapshot.json", "-o", "json"]
    costs = []
    for _ in range(repeats):
        with open(folder / "answer.json", "wb") as answer:
            seconds, (_, peak_bytes) = server.timed(partial(used_by, command, stdout=answer))
        costs.append(Cost(seconds, peak_bytes))
    return costs


def peer_rows(scratch, with_peer):
    for name, target in SPEED_UPS.items():
        if name.startswith("trace") and not os.environ.get("ALIBABA_TRACE"):
            print(f"{name} is left out: give the trace's folder with --trace.", file=sys.stderr)
            continue
        folder = generated(name, scratch)
        costs = simulated(folder, 5)
        wanted = f"{target} times faster" if target else ""
        if not with_peer:
            ours = statistics.median_low(costs).seconds
            yield Row(name, f"{ours:.2f} s; the real scheduler was not run", wanted, None)
            continue
        peer = subprocess.run([sys.executable, HERE / "peer.py", name], check=True, stdout=subprocess.PIPE)
        theirs = json.loads(peer.stdout)["wall_s"]
        # A shared machine's speed drifts over the minutes that the peer takes, so time ours on both sides of it.
        ours = statistics.median_low(costs + simulated(folder, 4)).seconds
        measured = f"{ours:.2f} s against {theirs:.0f} s: {theirs / ours:.0f} times faster"
        yield Row(name, measured, wanted, target and theirs / ours >= target)


def large_rows(full, tenth):
    big, small = (statistics.median_low(simulated(folder, 3)) for folder in (full, tenth))
    yield Row("large: its draft by `stowplan simulate`", str(big), "30 s, 2 GB", big.seconds <= 30 and big[1] <= 2e9)
    slower, bigger = big.seconds / small.seconds, big.peak_bytes / small.peak_bytes
    measured = f"{slower:.1f} times the time, {bigger:.1f} times the memory"
    yield Row("large against a tenth of it", measured, "15 and 12 times", slower <= 15 and bigger <= 12)


def queue_rows(scratch):
    for name, flags in (("queues", []), ("queues, with fair sharing", ["--fair"])):
        subprocess.run([sys.executable, HERE / "queues.py", scratch / "queues", *flags], check=True)
        cost = statistics.median_low(simulated(scratch / "queues", 3))
        yield Row(name, str(cost), "5 s", cost.seconds <= 5)


def replay_rows(scratch):
    def replayed(name, repeats, scale=1.0):
        folder = generated(name, scratch, scale, "traces.py")
        return statistics.median_low(costs_of(["replay", "--jobs", folder / "jobs.csv"], folder, repeats))

    for name, target in {"kueue": 7, **({"alibaba": 4} if os.environ.get("ALIBABA_TRACE") else {})}.items():
        cost = replayed(name, 3)
        yield Row(f"replay: {name}", str(cost), f"{target} s", cost.seconds <= target)
    big, small = replayed("quarter", 1), replayed("quarter", 3, 0.1)
    yield Row("replay: quarter", str(big), "90 s, 2 GB", big.seconds <= 90 and big.peak_bytes <= 2e9)
    slower, bigger = big.seconds / small.seconds, big.peak_bytes / small.peak_bytes
    measured = f"{slower:.1f} times the time, {bigger:.1f} times the memory"
    yield Row("replay: quarter against a tenth of it", measured, "15 times", max(slower, bigger) <= 15)


def fleet_row():
    from planner.library import World, read_draft, read_snapshot, simulate

    world = World(read_snapshot([HERE / "fleet/snapshot.json.gz"]))
    draft = [document.obj for document in read_draft([HERE / "fleet/draft.json.gz"])]
    seconds, answer = server.timed(simulate, world, draft)
    work = f"fleet: {len(answer.placements)} placements over 1,000 clusters, once loaded"
    return Row(work, f"{seconds:.2f} s", "1 s", seconds <= 1)


def rows(only, scratch, quick):
    if only in (None, "engine"):
        yield from peer_rows(scratch, with_peer=bool(os.environ.get("KUBE_BIN")))
    full = generated("large", scratch) if only in (None, "engine", "server") else None
    if only in (None, "engine"):
        yield from large_rows(full, generated("large", scratch, 0.1))
    if only in (None, "untidy"):
        yield from questions.rows(scratch, 1000, with_larger=not quick)
    if only in (None, "queues"):
        yield from queue_rows(scratch)
    if only in (None, "replay"):
        yield from replay_rows(scratch)
    if only in (None, "fleet"):
        yield fleet_row()
    if only in (None, "server"):
        yield from (row._replace(work=f"large: {row.work}") for row in server.measure(full))
        snapshot = questions.made("pending", 1000 if quick else 5000, scratch)
        yield from (row._replace(work=f"pending: {row.work}") for row in front_ends.backlog_rows(snapshot))
    if only in (None, "front-ends"):
        yield from front_ends.question_rows(scratch, 1000)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trace", help="the folder of Alibaba's CSV files; see workloads.py")
    parser.add_argument("--kube-bin", help="the folder of kube-scheduler, kube-apiserver and etcd, to time them too")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--quick", action="store_true", help="leave out the untidy clusters of 5,000 nodes")
    arguments = parser.parse_args()
    for name, value in (("ALIBABA_TRACE", arguments.trace), ("KUBE_BIN", arguments.kube_bin)):
        if value:
            os.environ[name] = value
    compileall.compile_dir(HERE.parent / "planner", quiet=1)  # as installing a wheel does
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows(arguments.only, Path(scratch), arguments.quick):
            verdict = {True: "met", False: "missed", None: ""}[row.met]
            print(f"| {row.work} | {row.measured} | {row.target} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
