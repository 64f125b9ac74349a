"""The made-up GPU cluster's nodes, and the devices that their drivers publish."""

import uuid

from planner.kube.kinds import Obj

DRA, GPU, NIC = "resource.k8s.io/v1", "gpu.nvidia.com", "dra.net"
PCIE_ROOT, CLIQUE = "resource.kubernetes.io/pcieRoot", "nvidia.com/gpu.clique"
ZONE, RACK, POOL = "topology.kubernetes.io/zone", "example.com/rack", "pool"
VERSION = "v1.34.3"

H100 = [f"h100-{number:02}" for number in range(1, 25)]
A100 = [f"a100-{number:02}" for number in range(1, 7)]
L40S = [f"l40s-{number:02}" for number in range(1, 11)]
L4 = ["l4-01", "l4-02"]
GENERAL = [f"general-{number:02}" for number in range(1, 13)]
CORDONED = "h100-24"

_ROOTS = (0x17, 0x4A, 0x97, 0xC9)  # each has two GPUs and two NICs; the first two are on NUMA node 0
# Profile: memory slices, multiprocessors, and the slices at which an instance may start.
_MIG = {"1g.10gb": (1, 14, range(7)), "2g.20gb": (2, 28, (0, 2, 4)), "3g.40gb": (4, 42, (0, 4))}


def uid(*words: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, "/".join(map(str, words))))


def named(api: str, kind: str, name: str, namespace: str = "", labels: Obj | None = None, **body: object) -> Obj:
    metadata: Obj = {"name": name, "uid": uid(kind, namespace, name)}
    metadata |= ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def owner_reference(obj: Obj) -> Obj:
    identity = {key: obj["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **identity, "controller": True}


def selectors(expression: str) -> list[Obj]:
    return [{"cel": {"expression": expression}}]


def hardware(faults: bool) -> list[Obj]:
    """With `faults`, one H100 has fallen off its bus, one NIC has lost its link and one node is cordoned."""
    objects = [
        _device_class(GPU, f'device.driver == "{GPU}" && device.attributes["{GPU}"].type == "gpu"'),
        _device_class("mig.nvidia.com", f'device.driver == "{GPU}" && device.attributes["{GPU}"].type == "mig"'),
        _device_class("rdma.dra.net", f'device.driver == "{NIC}" && device.attributes["{NIC}"].rdma'),
    ]
    for index, name in enumerate(H100):
        labels = {CLIQUE: f"nvl-{index // 8 + 1}", RACK: f"r{index // 4 + 1:02}"}
        objects.append(_node(name, "h100-training", "ab"[index // 16], 112, 2000, labels, faults and name == CORDONED))
        gpus = [_h100(name, slot) for slot in range(8)]
        nics = [_nic(slot) for slot in range(8)]
        if faults and name == "h100-06":
            gpus[5]["taints"] = [{"key": f"{GPU}/xid", "value": "79", "effect": "NoSchedule"}]
        if faults and name == "h100-07":
            del nics[3]
        objects += [_slice(name, GPU, gpus), _slice(name, NIC, nics)]
    for index, name in enumerate(A100):
        objects.append(_node(name, "a100-mig", "ab"[index % 2], 64, 500, {RACK: f"r{7 + index % 2:02}"}))
        objects += [_partitioned_a100(name, slot) for slot in range(4)]
    for index, name in enumerate(L40S):
        labels = _plugin_labels("NVIDIA-L40S", 46068, 4) | {RACK: f"r{9 + index % 2:02}"}
        objects.append(_node(name, "l40s-inference", "ab"[index % 2], 48, 376, labels, gpus=4))
    for name in L4:
        labels = _plugin_labels("NVIDIA-L4-SHARED", 23034, 2, replicas=4) | {RACK: "r11"}
        objects.append(_node(name, "l4-shared", "c", 24, 94, labels, gpus=8))
    for index, name in enumerate(GENERAL):
        objects.append(_node(name, "general", "abc"[index % 3], 32, 125, {RACK: f"r{12 + index % 3:02}"}))
    return objects


def _device_class(name: str, expression: str) -> Obj:
    return named(DRA, "DeviceClass", name, spec={"selectors": selectors(expression)})


def _plugin_labels(product: str, mebibytes: int, count: int, replicas: int = 1) -> dict[str, str]:
    facts = {"product": product, "memory": mebibytes, "count": count, "replicas": replicas}
    return {f"nvidia.com/gpu.{key}": str(value) for key, value in facts.items()}


def _node(
    name: str, pool: str, zone: str, cpus: int, gibibytes: int, labels: Obj, cordoned: bool = False, gpus: int = 0
) -> Obj:
    capacity = {"cpu": str(cpus), "memory": f"{gibibytes}Gi", "ephemeral-storage": "900Gi", "pods": "110"}
    if gpus:
        capacity["nvidia.com/gpu"] = str(gpus)
    labels = labels | {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", POOL: pool, ZONE: f"east-1{zone}"}
    taints = []
    if pool != "general":
        labels["nvidia.com/gpu.present"] = "true"
        taints.append({"key": "nvidia.com/gpu", "effect": "NoSchedule"})
    if cordoned:
        taints.append({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})
    status = {
        "capacity": capacity,
        "allocatable": capacity | {"cpu": str(cpus - 1), "memory": f"{gibibytes - 6}Gi"},
        "conditions": [{"type": "Ready", "status": "True"}],
        "nodeInfo": {"kubeletVersion": VERSION, "architecture": "amd64", "operatingSystem": "linux"},
    }
    spec = ({"taints": taints} if taints else {}) | ({"unschedulable": True} if cordoned else {})
    return named("v1", "Node", name, labels=labels, spec=spec, status=status)


def _slice(node: str, driver: str, devices: list[Obj], part: int = 0, parts: int = 1, **spec: object) -> Obj:
    pool = {"name": node, "generation": 1, "resourceSliceCount": parts}
    body = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices, **spec}
    return named(DRA, "ResourceSlice", f"{node}-{driver}-{part}", spec=body)


def _device(name: str, root: int, bus: int, attributes: Obj, memory: str = "") -> Obj:
    place = {
        PCIE_ROOT: f"pci0000:{_ROOTS[root]:02x}",
        "resource.kubernetes.io/pciBusID": f"0000:{_ROOTS[root] + bus:02x}:00.0",
        "resource.kubernetes.io/numaNode": root // 2,
    }
    types = {bool: "bool", int: "int", str: "string"}
    typed = {key: {types[type(value)]: value} for key, value in (attributes | place).items()}
    return {"name": name, "attributes": typed} | ({"capacity": {"memory": {"value": memory}}} if memory else {})


def _h100(node: str, slot: int) -> Obj:
    facts = {"type": "gpu", "productName": "NVIDIA H100 80GB HBM3", "architecture": "Hopper"}
    return _device(f"gpu-{slot}", slot // 2, 1 + slot % 2, facts | {"uuid": f"GPU-{uid(node, slot)}"}, "80Gi")


def _nic(slot: int) -> Obj:
    facts = {"ifName": f"ib{slot}", "pciDevice": "ConnectX-7", "pciVendor": "Mellanox Technologies", "rdma": True}
    return _device(f"nic-{slot}", slot // 2, 3 + slot % 2, {f"{NIC}/{key}": value for key, value in facts.items()})


def mig_name(slot: int, profile: str, start: int) -> str:
    return f"gpu-{slot}-mig-{profile.replace('.', '')}-{start}"


def _partitioned_a100(node: str, slot: int) -> Obj:
    """One slice for each GPU: the whole device and every MIG instance, all drawing on the same counters."""
    counter_set = f"gpu-{slot}-counter-set"
    gpu_uuid = f"GPU-{uid(node, slot)}"
    facts = {"productName": "NVIDIA A100-SXM4-80GB", "architecture": "Ampere"}

    def counters(start: int, slices: int, multiprocessors: int) -> Obj:
        taken = {f"memory-slice-{number}": 1 for number in range(start, start + slices)}
        return {name: {"value": str(count)} for name, count in (taken | {"multiprocessors": multiprocessors}).items()}

    def consuming(device: Obj, taken: Obj) -> Obj:
        return device | {"consumesCounters": [{"counterSet": counter_set, "counters": taken}]}

    whole = counters(0, 8, 98)
    devices = [consuming(_device(f"gpu-{slot}", slot, 1, facts | {"type": "gpu", "uuid": gpu_uuid}, "80Gi"), whole)]
    for profile, (slices, multiprocessors, starts) in _MIG.items():
        partition = facts | {"type": "mig", "profile": profile, "parentUUID": gpu_uuid}
        for start in starts:
            device = _device(mig_name(slot, profile, start), slot, 1, partition, f"{slices * 10}Gi")
            devices.append(consuming(device, counters(start, slices, multiprocessors)))
    return _slice(node, GPU, devices, slot, 4, sharedCounters=[{"name": counter_set, "counters": whole}])
