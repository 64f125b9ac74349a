"""A second untidy cluster, with what the first lacks: DaemonSets, volumes, quotas, start times and many priorities.

    python benchmarks/lived_in.py NODES [SEED] > file.json

It has the pools of untidy.py, so that its drafts and questions apply.
"""

import json
import random
import sys

from untidy import HOST, ZONE, cluster, obj

DRIVER = "disk.example.com"
DAEMONS = ("logs", "metrics", "network", "storage")


def owned(child, owner):
    reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True}
    child["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return child


def controller(kind, name, namespace, spec, **more):
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    body = {"selector": {"matchLabels": {"app": name}}, "template": template, **more}
    return obj("apps/v1", kind, name, namespace, spec=body)


def container(name, milli):
    return {"name": "main", "image": f"example.com/{name}:1", "resources": {"requests": {"cpu": f"{milli}m"}}}


def daemon_sets(nodes):
    for name in DAEMONS:
        spec = {"containers": [container(name, 20)], "tolerations": [{"operator": "Exists"}], "priority": 2_000_000}
        yield (owner := controller("DaemonSet", name, "kube-system", spec))
        for node in (node["metadata"]["name"] for node in nodes):
            term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
            tied = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
            own, status = spec | {"affinity": tied, "nodeName": node}, {"phase": "Running"}
            yield owned(
                obj("v1", "Pod", f"{name}-{node}", "kube-system", {"app": name}, spec=own, status=status), owner
            )


def volume(name, namespace, zone):
    modes = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    claim = modes | {"volumeName": f"pv-{name}", "resources": {"requests": {"storage": "10Gi"}}}
    yield obj("v1", "PersistentVolumeClaim", name, namespace, spec=claim, status={"phase": "Bound"})
    where = {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]}
    spec = {"capacity": {"storage": "10Gi"}, "csi": {"driver": DRIVER, "volumeHandle": name}, **modes}
    spec |= {"nodeAffinity": {"required": where}, "claimRef": {"name": name, "namespace": namespace}}
    yield obj("v1", "PersistentVolume", f"pv-{name}", spec=spec, status={"phase": "Bound"})


def databases(nodes, spaces, chance):
    """StatefulSets of three, one pod to a node, each on a zonal disk. One in ten has a pod too large to place."""
    for number in range(len(nodes) // 2):
        name, namespace, waits = f"db-{number}", chance.choice(spaces), number % 10 == 0
        apart = [{"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": HOST}]
        spec = {"containers": [container(name, chance.randrange(5, 15) * 10)], "priority": 100}
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
        claims = [
            {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}}
        ]
        owner = controller("StatefulSet", name, namespace, spec, replicas=3, volumeClaimTemplates=claims)
        yield owner
        for ordinal, node in enumerate(chance.sample(nodes, 3)):
            pod, claim = f"{name}-{ordinal}", f"data-{name}-{ordinal}"
            yield from volume(claim, namespace, node["metadata"]["labels"][ZONE])
            own = spec | {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}
            pending = waits and ordinal == 2
            own |= {"containers": [container(name, 40_000)]} if pending else {"nodeName": node["metadata"]["name"]}
            status = {"phase": "Pending" if pending else "Running"}
            yield owned(obj("v1", "Pod", pod, namespace, {"app": name}, spec=own, status=status), owner)


def lived_in(size, seed):
    chance, objects = random.Random(seed), cluster(size, seed, fill=0.9, waiting=size)
    nodes = [each for each in objects if each["kind"] == "Node"]
    spaces = [f"tenant-{number}" for number in range(size)]
    objects += [obj("v1", "Namespace", name) for name in (*spaces, "kube-system")]
    for name in spaces:
        hard = {"requests.cpu": "100", "pods": "200"}
        objects.append(obj("v1", "ResourceQuota", "quota", name, spec={"hard": hard}))
    objects.append(obj("storage.k8s.io/v1", "StorageClass", "disk", provisioner=DRIVER))
    for name in (node["metadata"]["name"] for node in nodes):
        drivers = [{"name": DRIVER, "nodeID": name, "allocatable": {"count": 25}}]
        objects.append(obj("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers}))
    general = [node for node in nodes if node["metadata"]["labels"]["pool"] == "general"]
    objects += [*daemon_sets(nodes), *databases(general, spaces, chance)]
    ranks = {}
    for pod in (each for each in objects if each["kind"] == "Pod" and "nodeName" in each["spec"]):
        pod["status"]["startTime"] = f"2026-05-{chance.randrange(1, 29):02}T{chance.randrange(24):02}:00:00Z"
        if pod["spec"]["priority"] == 100:
            pod["spec"]["priority"] = ranks.setdefault(pod["metadata"]["labels"]["app"], chance.randrange(1, 9) * 100)
    return objects


if __name__ == "__main__":
    made = lived_in(int(sys.argv[1]), int((sys.argv[2:] or [7])[0]))
    sys.stdout.write(json.dumps({"apiVersion": "v1", "items": made, "kind": "List"}))
