"""The least access that a live import needs. deploy/render.py writes it into the manifests."""

from planner.kube.kinds import Obj
from planner.sources import autoscaler_status, kueue_config
from planner.sources.command import plurals_by_group

NAME, NAMESPACE = "stowplan-reader", "stowplan"
INSTALLATION = "stowplan"  # the service account of the server's own pods, where it runs in the cluster
_RBAC = "rbac.authorization.k8s.io"


def rules() -> list[Obj]:
    kinds = [{"apiGroups": [group], "resources": names} for group, names in plurals_by_group().items()]
    names = [kueue_config.CONFIG_MAP, autoscaler_status.CONFIG_MAP]
    settings = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": names}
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
