"""`stowplan collect` against a gRPC server on a temporary socket, and a made-up sysfs."""

import json
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import pytest
import yaml
from click.testing import CliRunner
from google.protobuf import json_format

from planner.cli.collect import collect
from planner.kube.topology.model import Block, Holding, PluginDevice
from planner.kube.topology.replies import read_allocatable, read_list
from planner.sources.topology import wire
from planner.survey.node.view import pod_resources
from tests.support import build
from tests.topology.machines import GIB, on, world


class Host:
    """A node's files, and a kubelet that gives the replies it is told to."""

    def __init__(self, root):
        self.root, self.server = root, None
        files = {"cpu/online": "0-31", "../../../config": "kind: KubeletConfiguration\ncpuManagerPolicy: static"}
        for zone in range(2):
            files[f"node/node{zone}/cpulist"] = f"{zone * 16}-{zone * 16 + 15}"
            files[f"node/node{zone}/distance"] = "21 10" if zone else "10 21"
            files[f"node/node{zone}/meminfo"] = f"Node {zone} MemTotal: 8388608 kB"
            files[f"node/node{zone}/hugepages/hugepages-2048kB/nr_hugepages"] = "512"
        for cpu in range(32):
            files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu & ~1}-{cpu | 1}"
            files[f"cpu/cpu{cpu}/topology/physical_package_id"] = str(cpu // 16)
        for name, text in files.items():
            path = root / "sys/devices/system" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")

    def serve(self, listed, allocatable):
        def handler(kind, reply):
            data = json_format.ParseDict(reply, wire.message_class(kind)()).SerializeToString()
            self.largest = max(self.largest, len(data))
            return grpc.unary_unary_rpc_method_handler(lambda request, context: data)

        self.largest = 0
        methods = {"List": handler(wire.LIST, listed)}
        if allocatable is not None:
            methods["GetAllocatableResources"] = handler(wire.ALLOCATABLE, allocatable)
        self.server = grpc.server(ThreadPoolExecutor(1))
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("v1.PodResourcesLister", methods)])
        self.server.add_insecure_port(f"unix:{self.root}/socket")
        self.server.start()

    def run(self, *more):
        paths = [f"--socket={self.root}/socket", f"--sysfs={self.root}/sys", f"--root={self.root}"]
        paths += [f"--kubelet-config={self.root}/config"] * (not (self.root / "proc").exists())
        return CliRunner().invoke(collect, ["--node=n", "-o", "json", *paths, *more], env={"STOWPLAN_TOKEN": "t0ken"})

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def runs(self, *command, pids="812"):
        self.write(f"proc/{pids.split()[0]}/cmdline", "\0".join(command) + "\0")
        self.write(f"proc/{pids.split()[0]}/status", f"NSpid:\t{pids}\n")

    def collected(self, listed, allocatable):
        self.serve(listed, allocatable)
        result = self.run()
        assert result.exit_code == 0, result.exception
        return json.loads(result.stdout)


@pytest.fixture
def host():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths can be too long for a socket
        made = Host(Path(folder))
        yield made
        if made.server:
            made.server.stop(0).wait()


def one_pod(**container):
    return {"podResources": [{"name": "p", "namespace": "ns", "containers": [{"name": "c", **container}]}]}


def test_hardware_and_settings(host):
    found = host.collected({}, {})
    assert found["cpus"][19] == {"id": 19, "core": 9, "socket": 1, "numa": 1}
    assert found["numaNodes"][1] == {
        "id": 1,
        "distances": [21, 10],
        "memory": 8 * GIB,
        "hugepages": {"hugepages-2Mi": GIB},
    }
    assert found["kubeletConfig"] == {"cpuManagerPolicy": "static"}


def test_drop_ins_override_the_file_and_flags_override_both(host):
    def config(**settings):
        return json.dumps({"kind": "KubeletConfiguration", **settings})

    folder = "etc/kubernetes/kubelet"
    reserved = {"kubeReserved": {"cpu": "1", "memory": "1Gi"}, "systemReserved": {"cpu": "1", "memory": "2Gi"}}
    host.write(f"{folder}/config.json", config(reservedSystemCPUs="0", **reserved))
    host.write(f"{folder}/config.json.d/10.conf", config(topologyManagerPolicy="restricted", reservedSystemCPUs=None))
    host.write(f"{folder}/config.json.d/40.conf", config(topologyManagerPolicy="single-numa-node"))
    host.write(f"{folder}/config.json.d/50.conf", config(kubeReserved={"cpu": "2"}, topologyManagerScope="container"))
    host.write(f"{folder}/config.json.d/60.conf.bak", config(topologyManagerPolicy="none"))
    host.runs("kubelet", "--topology-manager-policy=none", pids="90 12")  # a kind cluster on the same machine
    host.runs(
        *("/usr/bin/kubelet", "--config", f"/{folder}/config.json", f"--config-dir=/{folder}/config.json.d"),
        *("--rotate-certificates", "--topology_manager_scope", "pod", "--system-reserved=cpu=500m"),
        *("--eviction-hard=memory.available<1Gi,nodefs.available<10%", "--reserved-memory=0:memory=1Gi;1:memory=2Gi"),
    )
    found = host.collected({}, {})
    assert "assumptions" not in found
    assert found["kubeletConfig"] == {
        "topologyManagerPolicy": "single-numa-node",
        "topologyManagerScope": "pod",
        "kubeReserved": {"cpu": "2", "memory": "1Gi"},
        "systemReserved": {"cpu": "500m"},
        "evictionHard": {"memory.available": "1Gi", "nodefs.available": "10%"},
        "reservedMemory": [{"numaNode": str(zone), "limits": {"memory": f"{zone + 1}Gi"}} for zone in (0, 1)],
    }


def test_a_configuration_that_is_partly_out_of_reach_is_not_sent(host):
    host.runs("kubelet", "--config=/config", "--config-dir=/not/mounted")
    found = host.collected({}, {})
    assert "kubeletConfig" not in found and "not/mounted" in found["assumptions"][0]


def test_flags_that_were_not_seen_are_said_to_be_unknown(host):
    assert "flags make are not known" in host.collected({}, {})["assumptions"][0]


FULL = one_pod(
    devices=[{"resourceName": "x.io/vf", "deviceIds": ["a", "b"], "topology": on(1)}],
    cpuIds=[17, 22, 31],
    memory=[{"memoryType": kind, "size": GIB, "topology": on(1)} for kind in ("memory", "hugepages-1Gi")],
)
FULLY_HELD = Holding(
    "c",
    (17, 22, 31),
    (Block("hugepages-1Gi", GIB, (1,)), Block("memory", GIB, (1,))),
    (PluginDevice("x.io/vf", "a", (1,)), PluginDevice("x.io/vf", "b", (1,))),
)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [({}, {}), (one_pod(), {("ns", "p"): (Holding("c"),)}), (FULL, {("ns", "p"): (FULLY_HELD,)})],
    ids=["no pods", "a pod that holds nothing", "a pod with devices, CPUs and memory"],
)
def test_list_comes_back_out_of_the_model(host, reply, expected):
    listed, _ = pod_resources(world(build.node("n"), host.collected(reply, {})), "n")
    assert read_list(listed) == expected
    assert (listed == {}) == (not expected)


PLACES = {("x.io/a", "0"): (0,), ("x.io/a", "1"): (1,), ("x.io/b", "nowhere"): (), ("x.io/c", "both"): (0, 1)}
DEVICES = [{"resourceName": r, "deviceIds": [d]} | ({"topology": on(*z)} if z else {}) for (r, d), z in PLACES.items()]
BLOCKS = [Block(kind, size, (zone,)) for kind, size in (("hugepages-2Mi", GIB), ("memory", 5 * GIB)) for zone in (0, 1)]


@pytest.mark.parametrize("parts", ["", "cpus", "memory", "devices cpus", "devices"])
def test_allocatable_comes_back_out_of_the_model(host, parts):
    cpus, blocks = range(17) if "cpus" in parts else (), BLOCKS if "memory" in parts else []
    memory = [{"memoryType": block.kind, "size": block.size, "topology": on(*block.zones)} for block in blocks]
    reply = {"cpuIds": list(cpus), "memory": memory, "devices": DEVICES if "devices" in parts else []}
    _, allocatable = pod_resources(world(build.node("n"), host.collected({}, reply)), "n")
    found = read_allocatable(allocatable)
    assert (found.cpus, list(found.memory), len(allocatable)) == (set(cpus), blocks, len(parts.split()))
    assert {(d.resource, d.id): d.zones for d in found.devices} == (PLACES if "devices" in parts else {})


def test_a_reply_over_four_mebibytes(host):
    ids = [f"{number:01000}" for number in range(4500)]
    found = host.collected(one_pod(devices=[{"resourceName": "x.io/vf", "deviceIds": ids}]), {})
    assert host.largest > 4 * 2**20
    assert len(read_list(found["podResources"])["ns", "p"][0].devices) == 4500


def test_a_kubelet_without_get_allocatable_resources(host):
    assert "allocatable" not in host.collected({}, None)


def test_an_unreachable_socket(host):
    assert f"{host.root}/socket: cannot reach the kubelet" in str(host.run().exception)


@pytest.mark.parametrize("status", [202, 403, 307])
def test_pushing(host, status):
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append((self.path, self.headers["Authorization"], body["kind"]))
            self.send_response(status)
            if status == 307:
                self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b'{"detail": "another cluster"}')

    host.serve({}, {})
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        result = host.run(f"--server=http://127.0.0.1:{server.server_port}", "--cluster=edge")
        server.shutdown()
    assert seen == [("/api/v1/clusters/edge/topologies/", "Bearer t0ken", "NodeTopology")]
    assert {202: "None", 403: "403: another cluster", 307: "redirects"}[status] in str(result.exception)


def test_the_daemon_set_only_reads():
    _, daemons = yaml.safe_load_all((Path(__file__).parents[2] / "deploy/collector.yaml").read_text())
    spec = daemons["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    assert all(mount["readOnly"] for mount in container["volumeMounts"])
    assert spec["automountServiceAccountToken"] is False
    assert collect.make_context("collect", list(container["args"])).params["every"] == 300
