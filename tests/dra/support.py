"""Builders for the device tests."""

from planner.engine.world import World
from planner.kube.objects import ObjectSet
from tests.support.build import GPU, claim, device, device_class, node, node_slice, pod
from tests.support.simulation import answer_for

NIC, PCIE = "nic.example.com", "resource.kubernetes.io/pcieRoot"


def cluster(*objects, nodes=("a",), version="1.34"):
    return [*(node(name, version=f"v{version}.0") for name in nodes), device_class(), device_class(NIC), *objects]


def world(snapshot):
    return World(ObjectSet(snapshot))


def gpus(count, **attributes):
    return [device(f"gpu-{index}", index=index, **attributes) for index in range(count)]


def user(name, *claims, template=None, **more):
    entries = [{"name": each, "resourceClaimName": each} for each in claims]
    if template:
        entries.append({"name": "dev", "resourceClaimTemplateName": template})
    return pod(name, "100m", "1Mi", resourceClaims=entries, **more)


def held(name, *names, on="a", by=None, **result):
    results = [{"request": "gpu", "driver": GPU, "pool": on, "device": each, **result} for each in names]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}
    status = {"allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}}
    return claim(name) | {"status": status | ({"reservedFor": [{"resource": "pods", "name": by}]} if by else {})}


def ask(snapshot, *requests, **devices):
    """The answer for one pod with one claim."""
    return answer_for(snapshot, [claim("c", *requests, **devices), user("p", "c")], claims=True)


def given(answer, index=0):
    return [each.device for each in answer.pods[index].devices]


def why(answer, index=0):
    return answer.explanations[answer.pods[index].explanation].claims


def sliced(start, size, card="card"):
    counters = {f"memory-slice-{index}": {"value": "1"} for index in range(start, start + size)}
    return {"consumesCounters": [{"counterSet": card, "counters": counters}]}


def partitioned(parts, slices=8, on="a"):
    """`parts` gives each device's profile, first memory slice and size."""
    devices = [device(name, profile=profile) | sliced(start, size) for name, (profile, start, size) in parts.items()]
    counters = sliced(0, slices)["consumesCounters"][0]["counters"]
    return node_slice(on, devices, sharedCounters=[{"name": "card", "counters": counters}])


def shareable(name, size="80Gi", **policy):
    capacity = {"value": size} | ({"requestPolicy": policy} if policy else {})
    return {"name": name, "allowMultipleAllocations": True, "capacity": {"memory": capacity}}


def attribute(name):
    return f'device.attributes["{GPU}"].{name}'
