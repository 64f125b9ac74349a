"""Record what kube-scheduler 1.34 does with the written scenarios of features.py, which no seed generates.

    KUBE_BIN=DIR/bin python record_features.py --out features.jsonl.gz [NAME ...]

Threads stand in for a CSI provisioner, and for a driver that meets binding conditions.
"""

import argparse
import contextlib
import gzip
import json
import sys
import threading
import time
from collections import defaultdict

from features import SCENARIOS
from older import Release
from record_scheduling import Recorder, listed
from scenarios import DRA, ZONE, Scenario, obj
from scheduler import SCORE_LINE, Scheduler, key

from tests.support.controlplane import ApiError, ControlPlane, path_of

# With DRAConsumableCapacity too, a request for more devices than one slice lists crashes the scheduler.
GATES = ["DRAPartitionableDevices", "DRADeviceTaints", "DRAExtendedResource", "DRADeviceBindingConditions"]
MORE_KINDS = [
    ("storage.k8s.io/v1", "StorageClass"),
    ("storage.k8s.io/v1", "CSIDriver"),
    ("storage.k8s.io/v1", "CSIStorageCapacity"),
    (DRA, "DeviceClass"),
    ("resource.k8s.io/v1alpha3", "DeviceTaintRule"),
]


class PlainScheduler(Scheduler):
    """Runs a profile that lists plugins as written. Nothing breaks ties then, so its scenario must have none."""

    def start(self, profile=None):
        self.as_written = "plugins" in (profile or {})
        super().start(profile, repeatable=not self.as_written)

    def scores(self):
        if not self.as_written:
            return super().scores()
        found = defaultdict(lambda: defaultdict(dict))
        for pod, plugin, node, score in SCORE_LINE.findall((self.plane.folder / "kube-scheduler.log").read_text()):
            found[pod][node][plugin] = int(score)
        return found


class FeatureRecorder(Recorder):
    def __init__(self, plane, release):
        super().__init__(plane, release)
        self.scheduler, self.acting = PlainScheduler(plane), threading.Lock()
        self.provisioned = set()
        self.kinds += MORE_KINDS
        self.fixtures = [item for item in self.fixtures if (item["apiVersion"], item["kind"]) not in MORE_KINDS]
        plane.spawn(
            "kube-controller-manager",
            f"--kubeconfig={plane.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--controllers=ephemeral-volume-controller",
        )
        self.clear()
        threading.Thread(target=self._act_as_drivers, daemon=True).start()

    def _act_as_drivers(self):
        while True:
            with self.acting, contextlib.suppress(ApiError, OSError):
                for claim in listed(self.plane, "v1", "PersistentVolumeClaim"):
                    self._provision(claim)
                for claim in listed(self.plane, DRA, "ResourceClaim"):
                    self._meet_conditions(claim)
            time.sleep(0.5)

    def _provision(self, claim):
        meta, spec = claim["metadata"], claim["spec"]
        node = meta.get("annotations", {}).get("volume.kubernetes.io/selected-node")
        if not node or spec.get("volumeName") or not self.watch.pods:  # a snapshot's claim stays half made
            return
        if meta["uid"] in self.provisioned:
            return
        zone = self.plane.get(obj("v1", "Node", node))["metadata"]["labels"][ZONE]
        driver = self.plane.get(obj("storage.k8s.io/v1", "StorageClass", spec["storageClassName"]))["provisioner"]
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        made = {
            "storageClassName": spec["storageClassName"],
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "claimRef": {field: meta[field] for field in ("namespace", "name", "uid")},
            "csi": {"driver": driver, "volumeHandle": meta["name"]},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        self._report_space(spec, zone)
        self.plane.create(obj("v1", "PersistentVolume", f"made-{meta['name']}", spec=made))
        self.provisioned.add(meta["uid"])

    def _report_space(self, claim_spec, zone):
        """As a real provisioner does. The scenarios' sizes are all in Gi."""
        size = int(claim_spec["resources"]["requests"]["storage"].removesuffix("Gi"))
        for each in listed(self.plane, "storage.k8s.io/v1", "CSIStorageCapacity"):
            here = each.get("nodeTopology", {}).get("matchLabels") == {ZONE: zone}
            if here and each["storageClassName"] == claim_spec["storageClassName"]:
                self.plane.patch(each, {"capacity": f"{int(each['capacity'].removesuffix('Gi')) - size}Gi"})

    def _meet_conditions(self, claim):
        status = claim.get("status", {})
        met = {"status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
        devices = [
            {field: result[field] for field in ("driver", "pool", "device")}
            | {"conditions": [met | {"type": name} for name in result["bindingConditions"]]}
            for result in status.get("allocation", {}).get("devices", {}).get("results", [])
            if result.get("bindingConditions")
        ]
        if devices and not status.get("devices"):
            self.plane.patch(claim, {"status": {"devices": devices}}, "/status")

    def devices_of(self, pod):
        if made := pod["status"].get("extendedResourceClaimStatus"):
            uses = [*pod["spec"].get("resourceClaims", []), {"resourceClaimName": made["resourceClaimName"]}]
            pod = pod | {"spec": {"resourceClaims": uses}}
        return super().devices_of(pod)

    def attempt(self, pod):
        """A pod whose claim a controller makes fails once before that, so it waits behind a gate."""
        if not any("ephemeral" in volume for volume in pod["spec"].get("volumes", [])):
            return super().attempt(pod)
        create = self.plane.create

        def gated(item):
            if item is not pod:
                return create(item)
            made = create(pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": "example.com/wait"}]}})
            time.sleep(2)
            self.plane.patch(pod, {"status": {"conditions": None}}, "/status")
            time.sleep(0.5)
            self.plane.patch(pod, {"spec": {"schedulingGates": None}})
            return made

        self.plane.create = gated
        try:
            return super().attempt(pod)
        finally:
            del self.plane.create

    def record(self, scenario):
        leaving = [item for item in scenario.cluster if "deletionTimestamp" in item["metadata"]]
        waiting = [item for item in scenario.cluster if item["kind"] == "Pod" and "nodeName" not in item["spec"]]
        for item in scenario.cluster:
            made = self.plane.create(item)
            if item in leaving:  # with no kubelet, it stays terminating
                self.plane.request("DELETE", path_of(made), {"gracePeriodSeconds": 600})
        if waiting:
            return self._settle(waiting, leaving)
        time.sleep(1.5 if any(item["kind"] == "PersistentVolume" for item in scenario.cluster) else 0)
        case = self.run(Scenario([], scenario.background, scenario.draft, scenario.profile))
        drafted = {item["metadata"]["name"] for item in scenario.draft if item["kind"] == "ResourceClaim"}
        claims = [claim for claim in listed(self.plane, DRA, "ResourceClaim") if claim["metadata"]["name"] in drafted]
        allocations = {claim["metadata"]["name"]: claim["status"].get("allocation") for claim in claims}
        for allocation in filter(None, allocations.values()):
            allocation.pop("allocationTimestamp", None)
        return case | {"allocations": allocations}

    def _settle(self, waiting, leaving):
        """Start the scheduler on a snapshot's pending pods, then let the terminating ones end."""
        snapshot = self.fixtures + [item for kind in self.kinds for item in listed(self.plane, *kind)]
        self.scheduler.start()
        try:
            with self.watch.changed:
                tried = [key(pod) for pod in waiting]
                self.watch.changed.wait_for(
                    lambda: all(self.watch.pods.get(name, {}).get("status", {}).get("conditions") for name in tried), 60
                )
            for pod in leaving:
                self.plane.delete(pod)
            time.sleep(12)  # longer than any backoff
        finally:
            self.scheduler.stop()
        verdicts = []
        for pod in waiting:
            node = self.watch.pods[key(pod)]["spec"].get("nodeName")
            status = "scheduled" if node else "unschedulable"
            verdicts.append({"namespace": "default", "name": pod["metadata"]["name"], "node": node, "status": status})
        gone = sorted({key(item) for item in snapshot if item["kind"] == "Pod"} - set(self.watch.pods))
        if len(placed := [verdict for verdict in verdicts if verdict["node"]]) == 1:
            placed[0]["preempted"] = gone
        # A case needs a draft, and this one changes nothing.
        return {"snapshot": snapshot, "draft": [obj("v1", "Namespace", "unused")], "expect": {"pods": verdicts}}

    def clear(self):
        with self.acting:
            super().clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--out", required=True)
    args = parser.parse_args()
    release = Release("dra-advanced")
    gates = ",".join(f"{gate}=true" for gate in GATES)
    with ControlPlane(*release.apiserver_args, feature_gates=gates) as plane, gzip.open(args.out, "wt") as out:
        recorder, version = FeatureRecorder(plane, release), plane.request("GET", "/version")["gitVersion"]
        for name in args.names or SCENARIOS:
            try:
                case = recorder.record(SCENARIOS[name]())
            except (ApiError, TimeoutError) as error:
                print(f"{name}: dropped: {error!r}", file=sys.stderr)
            else:
                about = {"name": f"features/{name}", "recorded_with": f"kube-scheduler {version} {gates}"}
                print(json.dumps(about | case), file=out, flush=True)
            finally:
                recorder.clear()


if __name__ == "__main__":
    main()
