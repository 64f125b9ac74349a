"""Two nodes. Each has a big GPU on root 0, a small one on root 1, and a NIC on root 0."""

from planner.sources.writing import dump_yaml_documents
from tests.support import build

NIC, ROOT = "nic.example.com", "resource.kubernetes.io/pcieRoot"


def cluster_objects(nodes=("a", "b")):
    objects = [build.device_class(), build.device_class(NIC)]
    for name in nodes:
        big = build.device("gpu-0", model="big", nvlink=True, **{ROOT: "pci0"})
        small = build.device("gpu-1", model="small", **{ROOT: "pci1"})
        big["capacity"], small["capacity"] = {"memory": {"value": "80Gi"}}, {"memory": {"value": "24Gi"}}
        nic = build.device("nic-0", **{ROOT: "pci0"})
        objects += [build.node(name), build.node_slice(name, [big, small]), build.node_slice(name, [nic], NIC)]
    return objects


def text(*objects):
    return dump_yaml_documents(objects)


def gpu_draft(replicas, aligned=False):
    requests = [build.request(), *([build.request("nic", NIC)] if aligned else [])]
    constraints = {"constraints": [{"matchAttribute": ROOT}]} if aligned else {}
    uses = [{"name": "devices", "resourceClaimTemplateName": "gpu"}]
    template = build.claim_template("gpu", *requests, **constraints)
    return text(template, build.workload("train", replicas, resourceClaims=uses))
