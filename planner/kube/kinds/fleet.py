"""Open Cluster Management's hub."""

import re

from planner.kube.fields import (
    ANY,
    CONDITIONS,
    INT_OR_TEXT,
    LABELS,
    MAP,
    METADATA,
    NAMED_VALUES,
    ROOM,
    TAINT,
    TIME,
    TOLERATION,
    Narrowed,
    text,
    whole,
)
from planner.kube.meta import OCM
from planner.kube.record import Kind

# A hub stores any operator, and its controller reports a bad one, as the fleet engine does.
_SELECTOR = {"matchLabels": LABELS, "matchExpressions": [{"key": str, "operator": str, "values": [str]}]}
_CLUSTER_SELECTOR = {"labelSelector": _SELECTOR, "claimSelector": _SELECTOR, "celSelector": {"celExpressions": [str]}}
_COORDINATE = text("type builtIn") | {"addOn": text("resourceName scoreName")}
_PLACEMENT_SPEC = {
    "clusterSets": [str],
    "numberOfClusters": int,
    "predicates": [{"requiredClusterSelector": _CLUSTER_SELECTOR}],
    "prioritizerPolicy": {"mode": str, "configurations": [{"scoreCoordinate": _COORDINATE, "weight": int}]},
    "tolerations": [TOLERATION | {"operator": str}],
    "spreadPolicy": {"spreadConstraints": [MAP]},
    "decisionStrategy": {
        "groupStrategy": {
            "clustersPerDecisionGroup": INT_OR_TEXT,
            "decisionGroups": [{"groupName": str, "groupClusterSelector": _CLUSTER_SELECTOR}],
        }
    },
}
_PLACEMENT = {"spec": whole(_PLACEMENT_SPEC), "status": whole({"conditions": CONDITIONS})}
WITHHELD = "(withheld)"
_SHORT_WORD = re.compile(r"[-\w.]{0,19}")
_CREDENTIAL = re.compile(r"token|secret|key|pass|credential|auth", re.IGNORECASE)


def _selectable(annotations: dict[str, str]) -> dict[str, str]:
    """A Placement's CEL may read any annotation of a cluster. A value that could be a credential is withheld."""
    return {
        key: value if _SHORT_WORD.fullmatch(str(value)) and not _CREDENTIAL.search(key) else WITHHELD
        for key, value in annotations.items()
    }


_CLUSTER = {
    "metadata": METADATA | {"annotations": Narrowed(LABELS, _selectable)},
    "spec": {"taints": [TAINT], "hubAcceptsClient": bool, "leaseDurationSeconds": int},
    "status": ROOM | {"clusterClaims": NAMED_VALUES, "version": ANY},
}
_SET = {"spec": {"clusterSelector": {"selectorType": str, "labelSelector": _SELECTOR}}}
_BINDING = {"spec": {"clusterSet": str}, "status": {"conditions": CONDITIONS}}
_DECISION = {"status": {"decisions": whole([text("clusterName reason")])}}
_SCORE = {"status": {"scores": [{"name": str, "value": int}], "validUntil": TIME}}

KINDS = [
    Kind("ManagedCluster", OCM, "managedclusters", False, _CLUSTER),
    Kind("ManagedClusterSet", OCM, "managedclustersets", False, _SET),
    Kind("ManagedClusterSetBinding", OCM, "managedclustersetbindings", True, _BINDING),
    Kind("Placement", OCM, "placements", True, _PLACEMENT),
    Kind("PlacementDecision", OCM, "placementdecisions", True, _DECISION),
    Kind("AddOnPlacementScore", OCM, "addonplacementscores", True, _SCORE),
]
