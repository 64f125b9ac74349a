"""Which pool a node belongs to."""

from collections.abc import Mapping

from planner.kube.accelerators.vendors import MODEL_LABELS

# The first of these that a node has names its pool.
POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "hypershift.openshift.io/nodePool",
    "nodepool",
    "node-pool",
    "pool",
    "node.kubernetes.io/instance-type",
    *MODEL_LABELS,
)
_ROLE = "node-role.kubernetes.io/"


def node_pool(labels: Mapping[str, str]) -> str:
    for key in POOL_LABELS:
        if labels.get(key):
            return labels[key]
    roles = sorted(key.removeprefix(_ROLE) for key in labels if key.startswith(_ROLE))
    return "+".join(roles) or "default"
