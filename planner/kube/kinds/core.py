"""Nodes, pods, and the objects that limit them."""

from planner.kube.fields import (
    AMOUNTS,
    ANY,
    BRIEF_CONDITIONS,
    INT_OR_TEXT,
    LABELS,
    MAP,
    NODE_TAINTS,
    ROOM,
    SELECTOR,
    numbers,
    text,
    whole,
)
from planner.kube.pod_fields import POD_SPEC, POD_STATUS
from planner.kube.record import Kind

_NODE = {
    "spec": {"unschedulable": bool, "taints": NODE_TAINTS, "providerID": str},
    "status": ROOM
    | {
        "nodeInfo": whole({"kubeletVersion": str}),
        "images": [{"names": [str], "sizeBytes": int}],
        "declaredFeatures": [str],
        "features": ANY,
        "runtimeHandlers": ANY,
    },
}
_LIMIT = {"type": str} | dict.fromkeys(("min", "max", "default", "defaultRequest", "maxLimitRequestRatio"), AMOUNTS)
_QUOTA = {
    "spec": {
        "hard": AMOUNTS,
        "scopes": [str],
        "scopeSelector": {"matchExpressions": [text("scopeName operator") | {"values": [str]}]},
    },
    "status": {"hard": AMOUNTS, "used": AMOUNTS},
}
_BUDGET = {
    "spec": {
        "selector": SELECTOR,
        "minAvailable": INT_OR_TEXT,
        "maxUnavailable": INT_OR_TEXT,
        "unhealthyPodEvictionPolicy": str,
    },
    "status": numbers("disruptionsAllowed currentHealthy desiredHealthy expectedPods observedGeneration")
    | {"disruptedPods": MAP, "conditions": BRIEF_CONDITIONS},
}
_SERVICE = {
    "spec": {"selector": LABELS, "type": str, "ports": [{"nodePort": int}], "allocateLoadBalancerNodePorts": bool}
}
_AUTOSCALER = {
    "spec": {"scaleTargetRef": text("apiVersion kind name")} | numbers("minReplicas maxReplicas"),
    "status": numbers("currentReplicas desiredReplicas"),
}

KINDS = [
    Kind("Node", "", "nodes", False, _NODE),
    Kind("Pod", "", "pods", True, {"spec": POD_SPEC, "status": POD_STATUS}),
    Kind("Namespace", "", "namespaces", False, {"status": {"phase": str}}),
    Kind("Service", "", "services", True, _SERVICE),
    Kind("LimitRange", "", "limitranges", True, {"spec": {"limits": [_LIMIT]}}),
    Kind("ResourceQuota", "", "resourcequotas", True, _QUOTA),
    Kind("PodDisruptionBudget", "policy", "poddisruptionbudgets", True, _BUDGET),
    Kind("HorizontalPodAutoscaler", "autoscaling", "horizontalpodautoscalers", True, _AUTOSCALER),
]
