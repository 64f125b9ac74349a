"""What may add nodes: Karpenter's pools, and the Cluster Autoscaler's node groups."""

from planner.kube.fields import AMOUNTS, BRIEF_CONDITIONS, LABELS, NODE_REQUIREMENTS, NODE_TAINTS, numbers, text
from planner.kube.record import Kind

_TEMPLATE = {
    "metadata": {"labels": LABELS},
    "spec": {
        "requirements": NODE_REQUIREMENTS,
        "taints": NODE_TAINTS,
        "startupTaints": NODE_TAINTS,
        "nodeClassRef": text("apiVersion group kind name"),
    },
}
_POOL = {
    "spec": {"template": _TEMPLATE, "limits": AMOUNTS} | numbers("weight replicas"),
    "status": {"resources": AMOUNTS, "conditions": BRIEF_CONDITIONS},
}
_GROUP = text("name health scaleUp") | numbers("target maxSize")

KINDS = [
    Kind("NodePool", "karpenter.sh", "nodepools", False, _POOL),
    # What an import keeps of the ConfigMap in which the Cluster Autoscaler reports.
    Kind("AutoscalerStatus", "stowplan", "", False, {"nodeGroups": [_GROUP]}),
]
