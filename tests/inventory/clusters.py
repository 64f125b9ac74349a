"""Small clusters for the inventory's tests."""

import json

from tests.support.build import GPU, claim, device, device_class, node, node_slice, pod

PLUGIN = "nvidia.com/gpu"


def gpu_node(name, gpus=2, pool="train", **node_fields):
    devices = [device(f"gpu-{number}", productName="H100", type="gpu") for number in range(gpus)]
    return [node(name, labels={"pool": pool}, **node_fields), node_slice(name, devices)]


def holder(name, node_name, *devices):
    """A running pod, and the claim with which it holds these devices."""
    results = [{"request": "gpu", "driver": GPU, "pool": node_name, "device": held} for held in devices]
    status = {"allocation": {"devices": {"results": results}}, "reservedFor": [{"resource": "pods", "name": name}]}
    uses = [{"name": "gpu", "resourceClaimName": name}]
    return [pod(name, nodeName=node_name, resourceClaims=uses), claim(name) | {"status": status}]


def small_cluster():
    """Eight GPUs: four by DRA with one held, and four by a device plugin with three held. One pod is pending."""
    return [
        device_class(),
        *gpu_node("dra-1"),
        *gpu_node("dra-2"),
        node("plugin-1", labels={"pool": "serve", f"{PLUGIN}.product": "NVIDIA-L40S"}, extra={PLUGIN: "4"}),
        node("plain-1", labels={"pool": "general"}),
        *holder("trainer", "dra-1", "gpu-0"),
        pod("server", cpu="2", nodeName="plugin-1", extra={PLUGIN: "3"}),
        pod("waiting", cpu="64"),
    ]


def as_json(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()
