"""Put a node's state and a kubelet's answer into the form of a conformance case."""

from hidden import numa_of

MANAGER_KEYS = (
    "topologyManagerPolicy",
    "topologyManagerScope",
    "topologyManagerPolicyOptions",
    "cpuManagerPolicy",
    "cpuManagerPolicyOptions",
    "reservedSystemCPUs",
    "memoryManagerPolicy",
    "reservedMemory",
    "kubeReserved",
    "systemReserved",
    "evictionHard",
)
ABOUT_THE_RECORDING_HOST = ("machineID", "systemUUID", "bootID", "kernelVersion", "osImage")


def snapshot(node):
    """The Node, its pods and, last, its NodeTopology."""
    api_node, pods, config = node.plane.get(node.reference), node.pods(), node.effective_config
    api_node["status"].pop("images", None)
    api_node["status"]["nodeInfo"].update(dict.fromkeys(ABOUT_THE_RECORDING_HOST, ""))
    pods = [
        {"apiVersion": "v1", "kind": "Pod", **pod, "status": {key: pod["status"][key] for key in ("phase", "qosClass")}}
        for pod in pods
    ]
    for item in (api_node, *pods):
        item["metadata"].pop("managedFields", None)
    return [
        api_node,
        *pods,
        {
            "apiVersion": "stowplan/v1",
            "kind": "NodeTopology",
            "metadata": {"name": node.name},
            "cpus": node.machine.cpus,
            "numaNodes": [{"id": numa, "distances": row} for numa, row in enumerate(node.machine.distances)],
            "kubeletConfig": {key: config[key] for key in MANAGER_KEYS if key in config},
            "allocatable": node.allocatable(),
            "podResources": node.pod_resources(),
        },
    ]


def placement(container):
    """One container of a List reply, without the ids of its devices."""
    devices = {}
    for entry in container.get("devices", []):  # A device on two NUMA nodes has an entry for each.
        for device in entry["deviceIds"]:
            devices.setdefault(entry["resourceName"], {}).setdefault(device, []).extend(numa_of(entry))
    return {
        "cpus": sorted(map(int, container.get("cpuIds", []))),
        "memory": dict(sorted((block["memoryType"], numa_of(block)) for block in container.get("memory", []))),
        "devices": {resource: sorted(map(sorted, places.values())) for resource, places in sorted(devices.items())},
    }


def make_case(before, draft, settled, listed, leave_out):
    """`settled` is the pod once it ran or failed, `listed` its containers in List,
    and `leave_out` the (container, resource) keys not to expect."""
    if settled["status"]["phase"] == "Failed":
        outcome = {"status": "rejected", "admission": {"reason": settled["status"]["reason"]}}
    else:
        containers = {container["name"]: placement(container) for container in listed}
        for name, resource in leave_out:
            if name in containers:
                del containers[name]["devices"][resource]
        outcome = {"status": "scheduled", "admission": {"containers": containers}}
    return {
        "recorded_with": f"kubelet {before[0]['status']['nodeInfo']['kubeletVersion']}",
        "snapshot": before,
        "draft": [draft],
        "expect": {"pods": [{**draft["metadata"], **outcome}]},
    }
