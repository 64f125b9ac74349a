"""Objects that Stowplan writes itself."""

from planner.kube.meta import OWN_API, Obj


def changes_object(steps: list[Obj]) -> Obj:
    return {"apiVersion": OWN_API, "kind": "Changes", "steps": steps}


def claim_template(api: str, name: str, namespace: str, claim_spec: Obj) -> Obj:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api, "kind": "ResourceClaimTemplate", "metadata": metadata, "spec": {"spec": claim_spec}}


def node_topology(node: str, **parts: object) -> Obj:
    return {"apiVersion": OWN_API, "kind": "NodeTopology", "metadata": {"name": node}, **parts}
