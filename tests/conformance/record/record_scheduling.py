"""Record what the real kube-scheduler does with seeded random scenarios.

    KUBE_BIN=DIR/bin python record_scheduling.py SUITE --seed 1 --count 50 --out SUITE.jsonl.gz

Pods are submitted one at a time and tried once. With --twice, each scenario runs again and is kept
only where both runs agree. The binaries may be of any release from 1.30 to 1.34.
"""

import argparse
import gzip
import json
import random
import sys
import time

from older import Release
from scenarios import DRA, FIXTURES, Generator, obj
from scheduler import PodWatch, Scheduler, key, scheduled_condition

from tests.support.controlplane import ApiError, ControlPlane, path_of

SUITES = ["resources", "affinity", "preemption", "volumes", "dra", "dra-advanced"]
PER_CASE = [
    ("v1", "Pod"),
    ("v1", "Node"),
    ("v1", "Service"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "PersistentVolume"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("storage.k8s.io/v1", "CSINode"),
    (DRA, "ResourceSlice"),
    (DRA, "ResourceClaimTemplate"),
    (DRA, "ResourceClaim"),
]
STATUS = {"Unschedulable": "unschedulable", "SchedulingGated": "gated", "SchedulerError": "error"}


def listed(plane, api, kind):
    items = plane.request("GET", path_of({"apiVersion": api, "kind": kind}, named=False))["items"]
    for item in items:
        item["metadata"].pop("managedFields", None)
    return [{"apiVersion": api, "kind": kind, **item} for item in items]


def first_sentence(message):
    """The filters' verdict, without what preemption and deallocation append."""
    for tail in (
        " no new claims to deallocate",
        " still not schedulable",
        " deallocation of ResourceClaim",
        " preemption:",
    ):
        message = message.split(tail)[0]
    return message.removesuffix(" not found") if ". not found" in message else message


class Recorder:
    def __init__(self, plane, release):
        self.api, self.kinds, fixtures = release.api, release.kinds(PER_CASE), release.rewritten(FIXTURES)
        self.plane, self.scheduler, self.watch = plane, Scheduler(plane), PodWatch(plane)
        plane.spawn(
            "kube-controller-manager",
            f"--kubeconfig={plane.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            "--pvclaimbinder-sync-period=1s",
            "--controllers=resourceclaim-controller,persistentvolume-binder-controller",
        )
        for fixture in fixtures:
            plane.create(fixture)
        time.sleep(3)  # admission plugins read the fixtures from caches
        kinds = dict.fromkeys((f["apiVersion"], f["kind"]) for f in fixtures)
        self.fixtures = [item for kind in kinds for item in listed(plane, *kind)]

    def pods_of(self, item):
        """Create a controller's object and return the pods that its controller would make."""
        if item["kind"] == "Pod":
            return [item]
        meta, spec = item["metadata"], item["spec"]
        owner = self.plane.create(item | {"kind": "ReplicaSet" if item["kind"] == "Deployment" else item["kind"]})
        time.sleep(0.3)  # the scheduler looks the owner up in its cache
        reference = {
            "apiVersion": "apps/v1",
            "kind": owner["kind"],
            "name": meta["name"],
            "uid": owner["metadata"]["uid"],
            "controller": True,
        }
        pods = [
            obj(
                "v1",
                "Pod",
                f"{meta['name']}-{i}",
                meta["namespace"],
                spec["template"]["metadata"]["labels"],
                spec=spec["template"]["spec"],
            )
            for i in range(spec["replicas"])
        ]
        for pod in pods:
            pod["metadata"]["ownerReferences"] = [reference]
        return pods

    def devices_of(self, pod):
        generated = {s["name"]: s["resourceClaimName"] for s in pod["status"].get("resourceClaimStatuses", [])}
        names = [
            use.get("resourceClaimName") or generated[use["name"]] for use in pod["spec"].get("resourceClaims", [])
        ]
        claims = [self.plane.get(obj(self.api, "ResourceClaim", name, pod["metadata"]["namespace"])) for name in names]
        return sorted(
            [r["request"], r["driver"], r["pool"], r["device"]]
            for claim in claims
            for r in claim["status"]["allocation"]["devices"].get("results", [])
        )

    def attempt(self, pod):
        before = set(self.watch.pods)
        done = self.watch.outcome(self.plane.create(pod))
        verdict = {
            "namespace": pod["metadata"]["namespace"],
            "name": pod["metadata"]["name"],
            "node": done["spec"].get("nodeName"),
        }
        if verdict["node"]:
            return verdict | {
                "status": "scheduled",
                "devices": self.devices_of(done),
                "preempted": sorted(before - set(self.watch.pods)),
            }
        self.plane.delete(pod)
        with self.watch.changed:
            self.watch.changed.wait_for(lambda: key(pod) not in self.watch.pods, 30)
        condition = scheduled_condition(done)
        verdict["status"] = STATUS[condition["reason"]]
        self.messages[key(pod)] = condition["message"]
        if verdict["status"] == "unschedulable":
            verdict["message"] = first_sentence(condition["message"])
        return verdict

    def submit(self, items):
        runnable = [item for item in items if item["kind"] in ("Pod", "Deployment", "StatefulSet")]
        others = [self.plane.create(item) for item in items if item not in runnable]
        time.sleep(0.4 if others else 0)  # let the scheduler's caches see them
        return [self.attempt(pod) for item in runnable for pod in self.pods_of(item)]

    def run(self, scenario):
        self.messages = {}
        for item in scenario.cluster:
            self.plane.create(item)
        while any(
            c["spec"].get("volumeName") and c["status"]["phase"] != "Bound"
            for c in listed(self.plane, "v1", "PersistentVolumeClaim")
        ):
            time.sleep(0.2)
        self.scheduler.start(scenario.profile)
        try:
            for minute, verdict in enumerate(self.submit(scenario.background)):
                if verdict["node"]:
                    status = {"phase": "Running", "startTime": f"2026-01-01T00:{minute * 7 % 60:02}:00Z"}
                    self.plane.patch(
                        obj("v1", "Pod", verdict["name"], verdict["namespace"]), {"status": status}, "/status"
                    )
            time.sleep(0.2)
            snapshot = self.fixtures + [item for kind in self.kinds for item in listed(self.plane, *kind)]
            self.messages = {}
            verdicts = self.submit(scenario.draft)
        finally:
            self.scheduler.stop()
        scores = self.scheduler.scores()
        by_plugin = {}
        for verdict in verdicts:
            name = f"{verdict['namespace']}/{verdict['name']}"
            if verdict["node"] and not verdict["preempted"]:
                verdict["fits"] = sorted(scores.get(name, [verdict["node"]]))
            if name in scores and not verdict["preempted"]:
                verdict["scores"] = {node: sum(parts.values()) for node, parts in sorted(scores[name].items())}
                by_plugin[name] = scores[name]
        if scenario.profile:
            snapshot.append(
                {
                    "apiVersion": "kubescheduler.config.k8s.io/v1",
                    "kind": "KubeSchedulerConfiguration",
                    "profiles": [scenario.profile],
                }
            )
        return {
            "snapshot": snapshot,
            "draft": scenario.draft,
            "expect": {"pods": verdicts},
            "plugin_scores": by_plugin,
            "messages": self.messages,
        }

    def clear(self):
        for kind in self.kinds:
            while items := [i for i in listed(self.plane, *kind) if i["metadata"]["name"] != "kubernetes"]:
                for item in items:
                    self.plane.delete(item)
        with self.watch.changed:
            self.watch.changed.wait_for(lambda: not self.watch.pods, 30)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--twice", action="store_true")
    parser.add_argument("--out", required=True)
    args = parser.parse_args()
    release = Release(args.suite)
    gates = release.gates
    with ControlPlane(*release.apiserver_args, feature_gates=gates) as plane, gzip.open(args.out, "wt") as out:
        recorder, kept = Recorder(plane, release), 0
        version = plane.request("GET", "/version")["gitVersion"]
        for number in range(args.count):
            name, runs = f"{args.suite}/{number:03}", []
            generator = Generator(random.Random(f"{args.seed}/{name}"))
            getattr(generator, args.suite.replace("-", "_"))()
            for part in ("cluster", "background", "draft"):
                setattr(generator.s, part, release.rewritten(getattr(generator.s, part)))
            for _ in range(2 if args.twice else 1):
                try:
                    runs.append(recorder.run(generator.s))
                except (ApiError, TimeoutError) as error:
                    print(f"{name}: dropped: {error!r}", file=sys.stderr)
                    runs = []
                    break
                finally:
                    recorder.clear()
            if runs and runs[0]["expect"] != runs[-1]["expect"]:
                differing = next(
                    pair
                    for pair in zip(runs[0]["expect"]["pods"], runs[-1]["expect"]["pods"], strict=False)
                    if pair[0] != pair[1]
                )
                print(f"{name}: dropped: two runs disagree: {differing}", file=sys.stderr)
            elif runs:
                kept += 1
                print(
                    json.dumps({"name": name, "recorded_with": f"kube-scheduler {version} {gates}".strip(), **runs[0]}),
                    file=out,
                )
        print(f"{args.suite}: kept {kept} of {args.count}")


if __name__ == "__main__":
    main()
