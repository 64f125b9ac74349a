"""Small valid objects, and a way to compare what validation says of them."""

from planner.kube.validation import validate

DRIVER = "gpu.example.com"


def dra(kind, api="v1", **fields):
    return {"apiVersion": f"resource.k8s.io/{api}", "kind": kind, "metadata": {"name": "x"}, **fields}


def claim(**wanted):
    request = {"name": "gpu", "exactly": {"deviceClassName": DRIVER, **wanted}}
    return dra("ResourceClaim", spec={"devices": {"requests": [request]}})


def selecting(expression):
    return claim(selectors=[{"cel": {"expression": expression}}])


def pod_spec(resources=None, **fields):
    return {"containers": [{"name": "main", "image": "app", "resources": resources or {}}], **fields}


def pod(resources=None, name="p", **fields):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod_spec(resources, **fields)}


def merged(base, patch):
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    return base | {key: merged(base.get(key), value) for key, value in patch.items()}


def faults(obj, version=(1, 34), old=None, subresource=""):
    """Each error as "field Reason"."""
    errors = validate(obj, version, old, subresource)
    return sorted({f"{error.field} {error.reason.removeprefix('FieldValue')}" for error in errors})
