"""A node's NUMA layout and its networks."""

from planner.kube.fields import ANY, MAP, NAMED_VALUES, QUANTITY, numbers, text, whole
from planner.kube.record import Kind

_ZONE = text("name type parent") | {
    "costs": [{"name": str, "value": int}],
    "attributes": NAMED_VALUES,
    "resources": [{"name": str} | dict.fromkeys(("capacity", "allocatable", "available"), QUANTITY)],
}
_REPORTED = {"topologyPolicies": [str], "attributes": NAMED_VALUES, "zones": [_ZONE]}
_COLLECTED = {
    "cpus": whole([numbers("id core socket numa l3")]),
    "numaNodes": whole([{"id": int, "distances": [int]}]),
    **dict.fromkeys(("kubeletConfig", "allocatable", "podResources"), MAP),
    **dict.fromkeys(("zoneTotals", "sources", "assumptions"), ANY),
}

KINDS = [
    Kind("NodeResourceTopology", "topology.node.k8s.io", "noderesourcetopologies", False, _REPORTED),
    Kind("NodeTopology", "stowplan", "", False, _COLLECTED),
    # Its CNI config may hold credentials, and we need only its annotations.
    Kind("NetworkAttachmentDefinition", "k8s.cni.cncf.io", "network-attachment-definitions", True),
]
