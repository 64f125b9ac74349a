"""A ResourceClaim is tried by itself through a pod that stands in for its user."""

from planner.kube.pods import Pod


def claim_pod(namespace: str, name: str, field: str = "resourceClaimName") -> Pod:
    """A pod that asks for nothing but a claim, and tolerates every taint. No real pod has a slash in its name."""
    spec = {
        "containers": [{"name": "claim"}],
        "tolerations": [{"operator": "Exists"}],
        "resourceClaims": [{"name": "claim", field: name}],
    }
    return Pod.from_object({"metadata": {"name": f"claim/{name}", "namespace": namespace}, "spec": spec})
