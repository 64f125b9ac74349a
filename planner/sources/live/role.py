"""The least access that a live import needs. deploy/render.py writes it into the manifests."""

from planner.kube.kinds import Obj
from planner.sources.command import plurals_by_group
from planner.sources.kueue_config import CONFIG_MAP

NAME, NAMESPACE = "stowplan-reader", "stowplan"
INSTALLATION = "stowplan"  # the service account of the server's own pods, where it runs in the cluster
_RBAC = "rbac.authorization.k8s.io"


def rules() -> list[Obj]:
    kinds = [{"apiGroups": [group], "resources": names} for group, names in plurals_by_group().items()]
    settings = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [CONFIG_MAP]}
    return [rule | {"verbs": ["list"]} for rule in (*kinds, settings)]


def role_objects() -> list[Obj]:
    """The ClusterRole, and a service account that is bound to it.

    An installation owns none of them, so applying or deleting them leaves it as it is.
    """
    return [
        {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": NAME}, "rules": rules()},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": NAME, "namespace": NAMESPACE}},
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": NAME},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME},
            "subjects": [
                {"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE} for name in (NAME, INSTALLATION)
            ],
        },
    ]
