"""Workloads with their running pods, as the API server and the controllers leave them."""

from copy import deepcopy

from tests.support.build import obj, pod_spec, workload


def changed(made, **spec):
    return made | {"spec": made["spec"] | spec}


def rolling(surge, unavailable):
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def version(made, number):
    """The workload with another image."""
    made = deepcopy(made)
    made["spec"]["template"]["spec"]["containers"][0]["image"] = f"example.com/app:{number}"
    return made


def owned_by(made, owner):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    made["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return made


def pod_of(owner, name, node, ready=True, labels=None):
    """With no node it is pending."""
    template = deepcopy(owner["spec"]["template"])
    labels = template.get("metadata", {}).get("labels", {}) | (labels or {})
    status = {"phase": "Running" if node else "Pending", "conditions": [{"type": "Ready", "status": str(ready)}]}
    spec = template["spec"] | ({"nodeName": node} if node else {})
    return owned_by(obj("v1", "Pod", name, "default", labels, spec=spec, status=status), owner)


def replica_set(deployment, revision, nodes):
    """One of a Deployment's, and its pods, which are named after their places in `nodes`."""
    name = f"{deployment['metadata']['name']}-{revision}"
    spec = deepcopy({key: deployment["spec"][key] for key in ("selector", "template")}) | {"replicas": len(nodes)}
    spec["template"]["metadata"]["labels"]["pod-template-hash"] = revision
    made = owned_by(obj("apps/v1", "ReplicaSet", name, "default", spec=spec), deployment)
    return [made, *(pod_of(made, f"{name}-{place}", node) for place, node in enumerate(nodes))]


def live(made, nodes):
    """The workload, with a pod on each of these nodes."""
    if made["kind"] == "Deployment":
        return [made, *replica_set(made, "v1", nodes)]
    name = made["metadata"]["name"]
    return [made, *(pod_of(made, f"{name}-{place}", node) for place, node in enumerate(nodes))]


def stateful_set(name, replicas, cpu="1", **spec):
    return changed(workload(name, replicas, "StatefulSet", cpu=cpu), serviceName=name, **spec)


def daemon_set(name, **pod):
    return workload(name, None, "DaemonSet", **pod)


def job(name, cpu="1", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(cpu, restartPolicy="Never")}
    return obj("batch/v1", "Job", name, "default", spec={"template": template} | spec)


def quota(hard, used=None, **spec):
    status = {"status": {"used": used}} if used else {}
    return obj("v1", "ResourceQuota", "team", "default", spec={"hard": hard} | spec, **status)
