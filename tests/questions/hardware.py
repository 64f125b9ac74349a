"""Small GPU clusters whose answers can be worked out by hand."""

from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from tests.support.build import claim_template, device, device_class, node, node_slice, request

NVIDIA, NICS, ROOT = "gpu.nvidia.com", "dra.net", "resource.kubernetes.io/pcieRoot"
PLUGIN_GPU = "nvidia.com/gpu"
CLASSES = [device_class(NVIDIA), device_class(NICS)]
PAIR = claim_template("pair", request("gpu", NVIDIA), request("nic", NICS), constraints=[{"matchAttribute": ROOT}])
USES_PAIR = [{"name": "pair", "resourceClaimTemplateName": "pair"}]


def asked(question, snapshot, draft=(), options=None, **params):
    return ask(question, World(ObjectSet(snapshot)), list(draft), params, Options(**(options or {})))


def plugin_node(name, gpus, **more):
    return node(name, extra={PLUGIN_GPU: str(gpus)}, **more)


def dra_node(name, gpu_roots, nic_roots, **more):
    """One device for each letter, on the PCIe root of that name."""

    def devices(prefix, roots):
        return [device(f"{prefix}-{i}", **{ROOT: root}) for i, root in enumerate(roots)]

    return [
        node(name, **more),
        node_slice(name, devices("gpu", gpu_roots), NVIDIA),
        node_slice(name, devices("nic", nic_roots), NICS),
    ]


def numa_node(name, gpus=0):
    """Two zones of four CPUs, with CPU 0 reserved and the GPUs split evenly."""
    devices = [
        {"resourceName": PLUGIN_GPU, "deviceIds": [f"gpu-{i}"], "topology": {"nodes": [{"ID": i * 2 // gpus}]}}
        for i in range(gpus)
    ]
    policy = {"topologyManagerPolicy": "single-numa-node", "cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
    topology = {
        "apiVersion": "stowplan/v1",
        "kind": "NodeTopology",
        "metadata": {"name": name},
        "cpus": [{"id": i, "core": i, "socket": i // 4, "numa": i // 4} for i in range(8)],
        "numaNodes": [{"id": 0}, {"id": 1}],
        "kubeletConfig": policy,
        "allocatable": {"cpuIds": list(range(1, 8)), "devices": devices},
        "podResources": {},
    }
    return [plugin_node(name, gpus, cpu="7"), topology]
