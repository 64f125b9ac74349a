"""Small Kubernetes objects for tests."""

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
DRA, GPU = "resource.k8s.io/v1", "gpu.example.com"


def obj(api, kind, name, namespace=None, labels=None, **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def annotated(made, annotations):
    return made | {"metadata": made["metadata"] | {"annotations": annotations}}


def places(value):
    """Each container and key in an object, at any depth."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def node(name, cpu="8", memory="32Gi", labels=None, extra=None, version="v1.34.3", status=None, **spec):
    room = {"cpu": cpu, "memory": memory, "pods": "110"} | (extra or {})
    state = {"capacity": room, "allocatable": room, "nodeInfo": {"kubeletVersion": version}} | (status or {})
    return obj("v1", "Node", name, labels={HOST: name} | (labels or {}), spec=spec, status=state)


def pod_spec(cpu="1", memory="1Gi", extra=None, guaranteed=False, **spec):
    """`extra` holds further resources, such as {"nvidia.com/gpu": 1}."""
    wanted = {"cpu": cpu, "memory": memory}
    resources = {"requests": wanted | (extra or {}), "limits": (wanted if guaranteed else {}) | (extra or {})}
    return {"containers": [{"name": "app", "image": "example.com/app:1", "resources": resources}], **spec}


def pod(name, cpu="1", memory="1Gi", namespace="default", labels=None, **spec):
    return obj("v1", "Pod", name, namespace, labels, spec=pod_spec(cpu, memory, **spec))


def workload(name, replicas, kind="Deployment", namespace="default", **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(**spec)}
    body = {"selector": {"matchLabels": labels}, "template": template}
    return obj("apps/v1", kind, name, namespace, spec=body | ({} if replicas is None else {"replicas": replicas}))


def cel(expression):
    return [{"cel": {"expression": expression}}]


def device(name, **attributes):
    types = {bool: "bool", int: "int", str: "string"}
    return {"name": name, "attributes": {key: {types[type(value)]: value} for key, value in attributes.items()}}


def node_slice(node_name, devices, driver=GPU, **spec):
    pool = {"name": node_name, "generation": 1, "resourceSliceCount": 1}
    body = {"driver": driver, "nodeName": node_name, "pool": pool, "devices": devices} | spec
    return obj(DRA, "ResourceSlice", f"{node_name}-{driver}", spec=body)


def device_class(name=GPU, driver=None, **spec):
    return obj(DRA, "DeviceClass", name, spec={"selectors": cel(f'device.driver == "{driver or name}"'), **spec})


def request(name="gpu", device_class=GPU, **exactly):
    return {"name": name, "exactly": {"deviceClassName": device_class, **exactly}}


def claim(name, *requests, namespace="default", **devices):
    body = {"requests": list(requests) or [request()], **devices}
    return obj(DRA, "ResourceClaim", name, namespace, spec={"devices": body})


def claim_template(name, *requests, namespace="default", **devices):
    return obj(DRA, "ResourceClaimTemplate", name, namespace, spec={"spec": claim(name, *requests, **devices)["spec"]})


def changes(*steps):
    return {"apiVersion": "stowplan/v1", "kind": "Changes", "steps": list(steps)}
