"""Which pool a node belongs to, and how it was bought."""

from collections.abc import Mapping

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
    "nvidia.com/gpu.product",
)
_INSTANCE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_CAPACITY_LABELS = (
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
    "cloud.google.com/gke-provisioning",
    "kubernetes.azure.com/scalesetpriority",
    "kubernetes.azure.com/priority",
    "node.kubernetes.io/lifecycle",
)
_CAPACITY_FLAGS = {
    "cloud.google.com/gke-spot": "spot",
    "cloud.google.com/gke-preemptible": "preemptible",
    "machine.openshift.io/interruptible-instance": "spot",
}
_ROLE = "node-role.kubernetes.io/"


def node_pool(labels: Mapping[str, str]) -> str:
    for key in POOL_LABELS:
        if labels.get(key):
            return labels[key]
    roles = sorted(key.removeprefix(_ROLE) for key in labels if key.startswith(_ROLE))
    return "+".join(roles) or "default"


def instance_type(labels: Mapping[str, str]) -> str:
    return next((labels[key] for key in _INSTANCE_LABELS if labels.get(key)), "")


def capacity_type(labels: Mapping[str, str]) -> str:
    """Such as `on-demand`, `spot` or `reserved`, whatever the cloud calls it. Empty where no label says."""
    flagged = (name for key, name in _CAPACITY_FLAGS.items() if labels.get(key, "false") != "false")
    stated = (labels[key].lower().replace("_", "-") for key in _CAPACITY_LABELS if labels.get(key))
    found = next(flagged, "") or next(stated, "")
    return "on-demand" if found in ("standard", "regular", "normal") else found


def priced_as(labels: Mapping[str, str]) -> tuple[str, str, str]:
    return instance_type(labels), node_pool(labels), capacity_type(labels) or "on-demand"
