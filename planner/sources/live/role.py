"""The least access that a live import needs. deploy/clusterrole.yaml holds the same objects."""

from planner.kube.kinds import Obj
from planner.sources.command import plurals_by_group

NAME, NAMESPACE = "stowplan-reader", "stowplan"
_RBAC = "rbac.authorization.k8s.io"


def role_objects() -> list[Obj]:
    """The ClusterRole, and a service account that is bound to it."""
    rules = [
        {"apiGroups": [group], "resources": names, "verbs": ["list"]} for group, names in plurals_by_group().items()
    ]
    account = {"name": NAME, "namespace": NAMESPACE}
    return [
        {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": NAME}, "rules": rules},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account},
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": NAME},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME},
            "subjects": [{"kind": "ServiceAccount", **account}],
        },
    ]
