"""Write a benchmark's snapshot.json and draft.json, in the form that `kubectl get -o json` gives.

    python workloads.py NAME FOLDER [--scale 0.1]

trace-plugin  Alibaba's production trace: 1,523 nodes, 6,212 GPUs, 8,152 pods asking for nvidia.com/gpu
trace-dra     the same through DRA claims, a third of them selecting a GPU model with CEL
trace-shared  the same with the trace's fractional GPUs, as consumable capacity
large         made up, at Kubernetes' limits: 5,000 nodes, 150,000 running pods, 32,000 GPUs and
              16,000 NICs; the draft is 10,000 pods with spreading, anti-affinity and aligned claims
affinity      untidy.py's draft of that name, on its roomy cluster of 1,000 nodes

The trace is not in this repository. Set ALIBABA_TRACE to the folder cluster-trace-gpu-v2023/csv of alibaba/clusterdata
(Weng et al., USENIX ATC 2023), which Alibaba offers for study and research.
"""

import argparse
import csv
import json
import os
import random
import sys
from pathlib import Path

import untidy

DRA, GPU, NIC = "resource.k8s.io/v1", "gpu.nvidia.com", "dra.net"
ZONE, HOST, PCIE = "topology.kubernetes.io/zone", "kubernetes.io/hostname", "resource.kubernetes.io/pcieRoot"
SECRET = "never-store-this-value"


def obj(api, kind, name, namespace=None, labels=None, **body):
    meta = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": api, "kind": kind, "metadata": meta, **body}


def cel(expression):
    return [{"cel": {"expression": expression}}]


def node(name, room, labels):
    return obj(
        "v1",
        "Node",
        name,
        labels={HOST: name} | labels,
        status={
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3"},
        },
    )


def node_slice(name, driver, devices):
    return obj(
        DRA,
        "ResourceSlice",
        f"{name}-{driver}",
        spec={
            "driver": driver,
            "nodeName": name,
            "pool": {"name": name, "generation": 1, "resourceSliceCount": 1},
            "devices": devices,
        },
    )


def device_class(driver):
    return obj(DRA, "DeviceClass", driver, spec={"selectors": cel(f'device.driver == "{driver}"')})


def rows(name):
    folder = os.environ.get("ALIBABA_TRACE") or sys.exit("set ALIBABA_TRACE to the folder of the trace's CSV files")
    with open(Path(folder) / name, newline="") as file:
        return list(csv.DictReader(file))


def trace(mode):
    snapshot, draft = [] if mode == "plugin" else [device_class(GPU)], []
    for row in rows("openb_node_list_all_node.csv"):
        room, gpus = {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi", "pods": "110"}, int(row["gpu"])
        if gpus and mode == "plugin":
            room["nvidia.com/gpu"] = str(gpus)
        elif gpus:
            shared = (
                {"allowMultipleAllocations": True, "capacity": {"share": {"value": "1000"}}} if mode == "shared" else {}
            )
            snapshot.append(
                node_slice(
                    row["sn"],
                    GPU,
                    [
                        {
                            "name": f"gpu-{i}",
                            "attributes": {
                                "productName": {"string": row["model"]},
                                "uuid": {"string": f"GPU-{row['sn']}-{i}"},
                            },
                        }
                        | shared
                        for i in range(gpus)
                    ],
                )
            )
        snapshot.append(node(row["sn"], room, {"nvidia.com/gpu.product": row["model"]} if gpus else {}))
    for row in rows("openb_pod_list_gpuspec33.csv" if mode == "dra" else "openb_pod_list_default.csv"):
        resources, gpus = (
            {"requests": {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi"}},
            int(row["num_gpu"]),
        )
        spec = {"containers": [{"name": "main", "image": "example.com/task:1", "resources": resources}]}
        if gpus and mode == "plugin":
            resources["limits"] = {"nvidia.com/gpu": str(gpus)}
        elif gpus:
            request = {"deviceClassName": GPU, "count": gpus}
            if row["gpu_spec"]:
                request["selectors"] = cel(
                    f'device.attributes["{GPU}"].productName in {json.dumps(row["gpu_spec"].split("|"))}'
                )
            if mode == "shared":
                request["capacity"] = {"requests": {"share": row["gpu_milli"]}}
            draft.append(
                obj(
                    DRA,
                    "ResourceClaim",
                    row["name"],
                    "default",
                    spec={"devices": {"requests": [{"name": "gpu", "exactly": request}]}},
                )
            )
            spec["resourceClaims"], resources["claims"] = (
                [{"name": "gpu", "resourceClaimName": row["name"]}],
                [{"name": "gpu"}],
            )
        draft.append(obj("v1", "Pod", row["name"], "default", spec=spec))
    return snapshot, draft


def running_pod(rng, number, host):
    app, name = f"app-{number % 1500}", f"app-{number % 1500}-{number:06}"
    wants = random.Random(app)
    pod = obj(
        "v1",
        "Pod",
        name,
        f"team-{number % 1500 % 40}",
        {"app": app, "pod-template-hash": "7d9c6b5f4"},
        spec={
            "nodeName": host,
            "priority": 0,
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "tolerations": [
                {
                    "key": f"node.kubernetes.io/{k}",
                    "operator": "Exists",
                    "effect": "NoExecute",
                    "tolerationSeconds": 300,
                }
                for k in ("not-ready", "unreachable")
            ],
            "volumes": [{"name": f"scratch-{number:06}", "emptyDir": {}}],
            "containers": [
                {
                    "name": "main",
                    "image": f"example.com/{app}:1",
                    "imagePullPolicy": "IfNotPresent",
                    "args": ["--listen=:8080", f"--token={SECRET}"],
                    "env": [{"name": "DATABASE_PASSWORD", "value": SECRET}]
                    + [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(8)],
                    "volumeMounts": [{"name": f"scratch-{number:06}", "mountPath": "/scratch"}],
                    "resources": {
                        "requests": {
                            "cpu": wants.choice(["100m", "500m", "1", "2"]),
                            "memory": wants.choice(["256Mi", "1Gi", "4Gi"]),
                        }
                    },
                }
            ],
        },
        status={
            "phase": "Running",
            "qosClass": "Burstable",
            "startTime": "2026-01-01T00:00:00Z",
            "conditions": [
                {"type": t, "status": "True", "lastProbeTime": None, "lastTransitionTime": "2026-01-01T00:00:00Z"}
                for t in ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
            ],
            "containerStatuses": [
                {
                    "name": "main",
                    "ready": True,
                    "restartCount": 0,
                    "image": f"example.com/{app}:1",
                    "imageID": f"example.com/{app}@sha256:{wants.getrandbits(256):064x}",
                    "containerID": f"containerd://{rng.getrandbits(256):064x}",
                    "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}},
                }
            ],
        },
    )
    pod["metadata"] |= {
        "uid": f"00000000-0000-4000-8000-{number:012}",
        "resourceVersion": str(rng.getrandbits(24)),
        "creationTimestamp": "2026-01-01T00:00:00Z",
    }
    if number % 1500 < 75:
        pod["spec"]["affinity"] = {
            "podAntiAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [
                    {
                        "weight": 50,
                        "podAffinityTerm": {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOST},
                    }
                ]
            }
        }
    return pod


def large(scale):
    rng = random.Random(1)
    snapshot = [device_class(GPU), device_class(NIC), *(obj("v1", "Namespace", f"team-{i}") for i in range(40))]
    for i in range(int(5000 * scale)):
        name, model = f"node-{i:05}", [None, "NVIDIA H100", "NVIDIA H100", "NVIDIA A100", "NVIDIA B200"][i % 5]
        snapshot.append(
            node(
                name,
                {"cpu": "127500m", "memory": "1000Gi", "pods": "110"},
                {ZONE: "abc"[i % 3], "pool": "gpu" if model else "general"},
            )
        )
        busy = rng.sample(range(8), rng.choice([0, 1, 2, 4, 6, 8])) if model else []
        if model:
            where = [
                {PCIE: {"string": f"pci0000:{k:02}"}, "resource.kubernetes.io/numaNode": {"int": k // 2}}
                for k in range(4)
            ]
            snapshot.append(
                node_slice(
                    name,
                    GPU,
                    [
                        {
                            "name": f"gpu-{k}",
                            "attributes": where[k // 2]
                            | {"productName": {"string": model}, "uuid": {"string": f"GPU-{i}-{k}"}},
                            "capacity": {"memory": {"value": "40Gi" if "A100" in model else "80Gi"}},
                        }
                        for k in range(8)
                    ],
                )
            )
            snapshot.append(
                node_slice(
                    name,
                    NIC,
                    [{"name": f"nic-{k}", "attributes": where[k] | {"rdma": {"bool": True}}} for k in range(4)],
                )
            )
        for k in range(30):
            pod = running_pod(rng, i * 30 + k, name)
            snapshot.append(pod)
            if k == 0 and busy:
                meta = pod["metadata"]
                pod["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": meta["name"]}]
                snapshot.append(
                    obj(
                        DRA,
                        "ResourceClaim",
                        meta["name"],
                        meta["namespace"],
                        spec={
                            "devices": {
                                "requests": [
                                    {
                                        "name": "gpu",
                                        "exactly": {
                                            "deviceClassName": GPU,
                                            "allocationMode": "ExactCount",
                                            "count": len(busy),
                                        },
                                    }
                                ]
                            }
                        },
                        status={
                            "reservedFor": [{"resource": "pods", "name": meta["name"], "uid": meta["uid"]}],
                            "allocation": {
                                "devices": {
                                    "results": [
                                        {"request": "gpu", "driver": GPU, "pool": name, "device": f"gpu-{d}"}
                                        for d in busy
                                    ]
                                },
                                "nodeSelector": {
                                    "nodeSelectorTerms": [
                                        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
                                    ]
                                },
                            },
                        },
                    )
                )
    draft = []
    for i in range(20):
        app = f"new-{i:02}"
        own = {"labelSelector": {"matchLabels": {"app": app}}}
        spec = {
            "containers": [
                {
                    "name": "main",
                    "image": "example.com/new:1",
                    "resources": {"requests": {"cpu": str(2 + i), "memory": f"{8 + i}Gi"}},
                }
            ]
        }
        if i % 2:
            spec["topologySpreadConstraints"] = [
                own | {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
            ]
        if i % 3 == 0:
            spec["affinity"] = {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": HOST}]}
            }
        if i % 4 < 2:
            requests = [
                {
                    "name": "gpu",
                    "exactly": {
                        "deviceClassName": GPU,
                        "count": 1 + i % 2,
                        "selectors": cel(
                            f'device.capacity["{GPU}"].memory.compareTo(quantity("{40 if i < 10 else 80}Gi")) >= 0'
                        ),
                    },
                },
                {"name": "nic", "exactly": {"deviceClassName": NIC}},
            ]
            draft.append(
                obj(
                    DRA,
                    "ResourceClaimTemplate",
                    app,
                    "default",
                    spec={"spec": {"devices": {"requests": requests, "constraints": [{"matchAttribute": PCIE}]}}},
                )
            )
            spec["resourceClaims"] = [{"name": "devices", "resourceClaimTemplateName": app}]
        draft.append(
            obj(
                "apps/v1",
                "Deployment",
                app,
                "default",
                spec={
                    "replicas": int(500 * scale),
                    "selector": own["labelSelector"],
                    "template": {"metadata": {"labels": {"app": app}}, "spec": spec},
                },
            )
        )
    return snapshot, draft


def build(name, scale=1.0):
    if name == "affinity":
        return untidy.roomy(1000, seed=1), untidy.affinity(1000, seed=1)
    return large(scale) if name == "large" else trace(name.removeprefix("trace-"))


def write(name, folder, scale=1.0):
    folder.mkdir(parents=True, exist_ok=True)
    for file, items in zip(("snapshot.json", "draft.json"), build(name, scale), strict=False):
        (folder / file).write_text(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=["trace-plugin", "trace-dra", "trace-shared", "large", "affinity"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0, help="for large only")
    args = parser.parse_args()
    write(args.name, args.folder, args.scale)
