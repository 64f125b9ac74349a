"""The seeded scenarios are written for 1.34. This rewrites them for the release whose binaries are at hand."""

import copy
import os
import re
import subprocess
from pathlib import Path

GROUP = "resource.k8s.io"
_APIS = {30: None, 31: "v1alpha3", 32: "v1beta1", 33: "v1beta2"}  # 1.30's model is too different to rewrite for
_GATES = {
    30: ["MatchLabelKeysInPodAffinity"],
    31: ["DynamicResourceAllocation"],
    32: ["DynamicResourceAllocation", "DRAAdminAccess"],
    33: ["DynamicResourceAllocation", "DRAAdminAccess", "DRAPrioritizedList"],
}
_ADVANCED_GATES = {
    33: ["DRAPartitionableDevices", "DRADeviceTaints"],
    34: ["DRAPartitionableDevices", "DRADeviceTaints", "DRAConsumableCapacity"],
}


class Release:
    def __init__(self, suite):
        said = subprocess.check_output([Path(os.environ["KUBE_BIN"], "kube-apiserver"), "--version"], text=True)
        self.minor = int(re.search(r"v1\.(\d+)", said)[1])
        served, advanced = _APIS.get(self.minor, "v1"), suite == "dra-advanced"
        if (advanced and self.minor not in _ADVANCED_GATES) or (suite == "dra" and not served):
            raise SystemExit(f"{suite} cannot be recorded on 1.{self.minor}")
        self.api = served and f"{GROUP}/{served}"
        gates = _GATES.get(self.minor, []) + (_ADVANCED_GATES[self.minor] if advanced else [])
        self.gates = ",".join(f"{gate}=true" for gate in gates)
        switched_on = {self.api} - {None, f"{GROUP}/v1"} | ({f"{GROUP}/v1alpha3"} if advanced else set())
        switched_on |= {f"{GROUP}/v1beta1"} if self.minor == 33 else set()  # the one that its scheduler reads
        self.apiserver_args = [f"--runtime-config={api}=true" for api in sorted(switched_on)]

    def kinds(self, kinds):
        """Pairs of API version and kind."""
        served = ((self.api if api == f"{GROUP}/v1" else api, kind) for api, kind in kinds)
        return [(api, kind) for api, kind in served if api]

    def rewritten(self, items):
        if self.minor >= 34:
            return items
        items = [item for item in copy.deepcopy(items) if self.api or not item["apiVersion"].startswith(GROUP)]
        for item in items:
            spec = item.get("spec", {})
            if item["apiVersion"].startswith(GROUP):
                item["apiVersion"] = self.api
            if item["kind"] == "ResourceSlice":
                spec["devices"] = [self._device(device) for device in spec["devices"]]
            elif item["kind"] in ("ResourceClaim", "ResourceClaimTemplate"):
                self._claim(spec.get("spec", spec)["devices"])
            elif item["kind"] == "Namespace" and item["metadata"]["name"] == "team-a":
                item["metadata"]["labels"][f"{GROUP}/admin-access"] = "true"
            elif item["kind"] in ("Pod", "Deployment", "StatefulSet"):
                spec.get("template", item)["spec"].pop("resources", None)
        return items

    def _device(self, device):
        device.pop("allowMultipleAllocations", None)
        for name, capacity in device.get("capacity", {}).items():
            device["capacity"][name] = capacity["value"] if self.minor == 31 else {"value": capacity["value"]}
        return device if self.minor == 33 else {"name": device.pop("name"), "basic": device}

    def _claim(self, devices):
        devices["constraints"] = [each for each in devices.get("constraints", []) if "matchAttribute" in each]
        for request in devices["requests"]:
            options = request.get("firstAvailable") or [request["exactly"]]
            for option in options:
                option.pop("capacity", None)
            if self.minor < 33:
                request.pop("firstAvailable", None)
                request.pop("exactly", None)
                request.update(options[0] | {"name": request["name"]})
