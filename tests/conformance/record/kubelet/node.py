"""One real kubelet on a made-up machine. Several can share a control plane."""

import contextlib
import http.client
import json
import shutil
import ssl
import subprocess
import time
from pathlib import Path

import isolation
import standins
import wire
from machine import MADE_UP_PATHS

from tests.support.controlplane import ApiError, ControlPlane  # noqa: F401

POD_RESOURCES_SOCKET = "/var/lib/kubelet/pod-resources/kubelet.sock"
HARMLESS = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "featureGates": {"KubeletInUserNamespace": True},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "localStorageCapacityIsolation": False,
    "address": "127.0.0.1",
    "healthzPort": 0,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "containerLogMonitorInterval": "1h",
    "logging": {"format": "json", "verbosity": 0},
}


class Node:
    """Context manager that owns a kubelet, its runtime and its device plugins."""

    def __init__(self, plane, number, machine, config):
        self.plane, self.number, self.machine, self.config = plane, number, machine, config
        self.name, self.port = f"node-{number:03}", 10250 + number
        self.root = Path("/run/nodes", self.name)
        self.state = self.root / "var/lib/kubelet"
        self.log = self.root / "kubelet.log"
        self.reference = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name}}

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._start(stack)
            self.cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def with_view(self, command):
        """A command line that runs `command` seeing this node's /sys, /proc and /var/lib/kubelet."""
        return isolation.with_view(self.root, (*MADE_UP_PATHS, "/var/lib/kubelet", "/var/log"), command)

    def _start(self, stack):
        self.state.mkdir(parents=True)
        stack.callback(shutil.rmtree, self.root, ignore_errors=True)
        (self.root / "var/log").mkdir()
        self.machine.write(self.root)
        stack.callback(standins.Runtime().serve(self.root / "cri.sock").stop, 0)
        certificate = self.plane.folder / "apiserver"
        (self.root / "config.json").write_text(
            json.dumps(
                {
                    **self.config,
                    **HARMLESS,
                    "port": self.port,
                    "containerRuntimeEndpoint": f"unix://{self.root}/cri.sock",
                    "tlsCertFile": f"{certificate}.crt",
                    "tlsPrivateKeyFile": f"{certificate}.key",
                }
            )
        )
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.with_view(
                    [
                        self.plane.bin / "kubelet",
                        f"--config={self.root}/config.json",
                        f"--kubeconfig={self.plane.kubeconfig}",
                        f"--hostname-override={self.name}",
                        f"--node-ip={isolation.NODE_IP}",
                    ]
                ),
                stdout=log,
                stderr=log,
                cwd=self.root,
            )
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        plugins = self.state / "device-plugins"
        self.wait("the device manager", (plugins / "kubelet.sock").exists)
        for resource, devices in self.machine.devices.items():
            stack.callback(standins.serve_device_plugin(plugins, resource, devices).stop, 0)
        self.wait("a Ready node with its devices", self._is_ready)
        self.channel = stack.enter_context(wire.connect(f"{self.root}{POD_RESOURCES_SOCKET}"))
        self.effective_config = self.wait("/configz", self._configz)

    def _is_ready(self):
        status = self.plane.get(self.reference)["status"]
        ready = any(c["type"] == "Ready" and c["status"] == "True" for c in status.get("conditions", []))
        return ready and self.machine.devices.keys() <= status["allocatable"].keys()

    def wait(self, what, probe, seconds=300):
        deadline = time.monotonic() + seconds
        pause = 0.1
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ApiError, ConnectionError):
                if result := probe():
                    return result
            time.sleep(pause := min(pause * 2, 1))
        raise RuntimeError(f"{self.name}: gave up waiting for {what}\n{self.log.read_text()[-6000:]}")

    def _ask(self, method, reply):
        return wire.call(self.channel, f"/v1.PodResourcesLister/{method}", reply=reply)

    def allocatable(self):
        return self._ask("GetAllocatableResources", "AllocatableResources")

    def pod_resources(self):
        return self._ask("List", "PodResourcesList")

    def listed(self, pod):
        """The containers that List shows for a pod, or None where it does not show the pod."""
        entries = self.pod_resources().get("podResources", [])
        return next((entry["containers"] for entry in entries if entry["name"] == pod["metadata"]["name"]), None)

    def _configz(self):
        context = ssl.create_default_context(cafile=self.plane.folder / "apiserver.crt")
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=context)) as connection:
            connection.request("GET", "/configz")
            return json.load(connection.getresponse())["kubeletconfig"]

    def pods(self):
        return self.plane.request("GET", f"/api/v1/pods?fieldSelector=spec.nodeName={self.name}")["items"]

    def submit(self, pod):
        """Create a pod, and return it once it runs or has been rejected."""

        def settled():
            seen = self.plane.get(pod)
            return seen["status"]["phase"] in ("Running", "Failed") and seen

        self.plane.create(pod)
        return self.wait(f"pod {pod['metadata']['name']}", settled)

    def delete(self, pod):
        self.plane.delete(pod)
        self.wait(f"pod {pod['metadata']['name']} to go", lambda: self.listed(pod) is None)

    def checkpoint(self, name):
        file = self.state / name
        return json.loads(file.read_text()) if file.exists() else {}

    def best_hints(self, pod):
        """The NUMA nodes the Topology Manager logged as best: {container, or "" for the pod: set of ids}."""
        hints = {}
        for line in self.log.read_text().splitlines():
            if '"Best TopologyHint"' in line and (entry := json.loads(line))["pod"]["name"] == pod["metadata"]["name"]:
                mask = entry["bestHint"]["NUMANodeAffinity"] or 0
                hints[entry.get("containerName", "")] = {bit for bit in range(mask.bit_length()) if mask >> bit & 1}
        return hints
