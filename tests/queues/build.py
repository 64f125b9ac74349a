"""Kueue's objects, for tests."""

from tests.support.build import node, obj, pod_spec

API, KEY, GPU = "kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/", "nvidia.com/gpu"
RACK, HOST = "example.com/rack", "kubernetes.io/hostname"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def gpu_node(name, gpus=8, **labels):
    return node(
        name, "96", "512Gi", {RACK if k == "rack" else k: v for k, v in labels.items()}, {GPU: str(gpus)}, status=READY
    )


def flavor(name="h100", **spec):
    return obj(API, "ResourceFlavor", name, spec=spec)


def quotas(gpus, flavors=("h100",), resource=GPU, **limits):
    entries = [{"name": "cpu", "nominalQuota": "1k"}, {"name": "memory", "nominalQuota": "10Ti"}]
    entries.append({"name": resource, "nominalQuota": gpus, **limits})
    return [
        {
            "coveredResources": ["cpu", "memory", resource],
            "flavors": [{"name": f, "resources": entries} for f in flavors],
        }
    ]


def cluster_queue(name, gpus, **spec):
    groups = gpus if isinstance(gpus, list) else quotas(gpus)
    return obj(API, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": groups} | spec)


def team(name, gpus, **spec):
    """A ClusterQueue, and the LocalQueue `main` in the namespace of the same name."""
    return [cluster_queue(name, gpus, **spec), obj(API, "LocalQueue", "main", name, spec={"clusterQueue": name})]


def configuration(**fields):
    return {"apiVersion": f"config.{API}", "kind": "Configuration"} | fields


def priority(name, value):
    return obj(API, "WorkloadPriorityClass", name, value=value)


def job(name, namespace, pods=1, gpus=8, rank=None, notes=None, **spec):
    labels = {KEY + "queue-name": "main"} | ({KEY + "priority-class": rank} if rank else {})
    template = {"spec": pod_spec(extra={GPU: str(gpus)} if gpus else None, restartPolicy="Never", **spec)}
    template |= {"metadata": {"annotations": {KEY + key: value for key, value in notes.items()}}} if notes else {}
    return obj("batch/v1", "Job", name, namespace, labels, spec={"parallelism": pods, "template": template})


def stored(made, nodes=(), flavor="h100", value=0, minute=0, by_host=False):
    """A Job as a snapshot holds it, with its Workload. With a node for each pod it is admitted, and has its pods."""
    name, namespace, template = made["metadata"]["name"], made["metadata"]["namespace"], made["spec"]["template"]
    count, time = made["spec"]["parallelism"], f"2026-01-01T00:{minute:02}:00Z"
    owned = {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": True}]}
    pod_set = {"name": "main", "count": count, "template": template}
    notes = template.get("metadata", {}).get("annotations", {})
    if level := notes.get(KEY + "podset-required-topology"):
        pod_set["topologyRequest"] = {"required": level}
    workload = obj(
        API, "Workload", f"job-{name}", namespace, spec={"queueName": "main", "priority": value, "podSets": [pod_set]}
    )
    workload["metadata"] |= owned | {"creationTimestamp": time}
    pods = []
    for index, host in enumerate(nodes):
        spec = template["spec"] | {"nodeName": host} | ({"nodeSelector": {HOST: host}} if by_host else {})
        pods.append(
            obj("v1", "Pod", f"{name}-{index}", namespace, {"job-name": name}, spec=spec, status={"phase": "Running"})
        )
        pods[-1]["metadata"] |= owned | {"annotations": notes}
    if nodes:
        requests = template["spec"]["containers"][0]["resources"]["requests"]
        given = {"name": "main", "count": count, "flavors": dict.fromkeys(requests, flavor)}
        if by_host:
            domains = [{"values": [host], "count": list(nodes).count(host)} for host in dict.fromkeys(nodes)]
            given["topologyAssignment"] = {"levels": [HOST], "domains": domains}
        workload["status"] = {
            "admission": {"clusterQueue": namespace, "podSetAssignments": [given]},
            "conditions": [
                {"type": t, "status": "True", "lastTransitionTime": time} for t in ("QuotaReserved", "Admitted")
            ],
        }
    return [made | {"spec": made["spec"] | {"suspend": not nodes}}, workload, *pods]


def lent_out():
    """Research owns 16 GPUs and waits for them, while speech has borrowed 8."""
    return [
        *(gpu_node(f"n{number}", pool="h100") for number in range(1, 5)),
        configuration(),
        flavor(nodeLabels={"pool": "h100"}),
        priority("urgent", 1000),
        *team("research", 16, cohortName="all"),
        *team("speech", 8, cohortName="all"),
        *stored(job("asr", "speech"), ["n1"], minute=1),
        *stored(job("sweep", "speech"), ["n2"], minute=2),
        *stored(job("train", "research", pods=2), minute=3),
    ]
