"""Kueue's kinds. One shape holds the fields of v1beta1 and of v1beta2."""

import msgspec

from planner.kube.fields import (
    AMOUNTS,
    ANY,
    LABELS,
    MAP,
    NODE_TAINTS,
    POD_TOLERATIONS,
    QUANTITY,
    SELECTOR,
    TIME,
    MapOf,
    OneOf,
    numbers,
    text,
)
from planner.kube.meta import Obj, dig
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import Kind, fixed

KUEUE = "kueue.x-k8s.io"
WORKLOAD = f"Workload.{KUEUE}"
QUEUE_LABEL = f"{KUEUE}/queue-name"
PRIORITY_LABEL = f"{KUEUE}/priority-class"


class Layer(msgspec.Struct):
    """An entry of the annotation that asks for slices within slices."""

    topology: str
    size: int


def _one_of(words: str) -> OneOf:
    return OneOf(("", *words.split()))


_CONDITIONS = [text("type status reason") | {"lastTransitionTime": TIME}]
_QUOTA = {"name": str} | dict.fromkeys(("nominalQuota", "borrowingLimit", "lendingLimit"), QUANTITY)
_SHARED = {
    "resourceGroups": [{"coveredResources": [str], "flavors": [{"name": str, "resources": [_QUOTA]}]}],
    "fairSharing": {"weight": QUANTITY},
}
_STOP = _one_of("None Hold HoldAndDrain")
_CLUSTER_QUEUE = {
    "spec": _SHARED
    | text("cohortName cohort")
    | {
        "queueingStrategy": _one_of("StrictFIFO BestEffortFIFO"),
        "namespaceSelector": SELECTOR,
        "stopPolicy": _STOP,
        "flavorFungibility": {
            "whenCanBorrow": _one_of("MayStopSearch TryNextFlavor Borrow"),
            "whenCanPreempt": _one_of("MayStopSearch TryNextFlavor Preempt"),
            "preference": _one_of("BorrowingOverPreemption PreemptionOverBorrowing"),
        },
        "preemption": {
            "withinClusterQueue": _one_of("Never LowerPriority LowerOrNewerEqualPriority"),
            "reclaimWithinCohort": _one_of("Never LowerPriority Any"),
            "borrowWithinCohort": {"policy": _one_of("Never LowerPriority"), "maxPriorityThreshold": int},
        },
        "admissionChecks": [str],
        "admissionChecksStrategy": {"admissionChecks": [{"name": str, "onFlavors": [str]}]},
        "admissionScope": text("admissionMode"),
        "concurrentAdmissionPolicy": MAP,
    },
    "status": numbers("pendingWorkloads reservingWorkloads") | {"fairSharing": numbers("weightedShare")},
}
_LOCAL_QUEUE = {"spec": {"clusterQueue": str, "stopPolicy": _STOP, "fairSharing": {"weight": QUANTITY}}}
_COHORT = {"spec": _SHARED | text("parentName parent")}
_FLAVOR = {
    "spec": {"nodeLabels": LABELS, "nodeTaints": NODE_TAINTS, "tolerations": POD_TOLERATIONS, "topologyName": str}
}
_TOPOLOGY = {"spec": {"levels": [text("nodeLabel")]}}
_CHECK = {
    "spec": {"controllerName": str, "parameters": text("apiGroup kind name"), "retryDelayMinutes": int},
    "status": {"conditions": _CONDITIONS},
}

_TOPOLOGY_REQUEST = {
    **text("required preferred podSetGroupName podSetSliceRequiredTopology"),
    **text("podIndexLabel subGroupIndexLabel"),
    **numbers("podSetSliceSize subGroupCount"),
    "unconstrained": bool,
    "podsetSliceRequiredTopologyConstraints": [{"topology": str, "size": int}],
}
_PACKED_VALUES = {"universal": str, "individual": text("prefix suffix") | {"roots": [str]}}
_PACKED = {"domainCount": int, "valuesPerLevel": [_PACKED_VALUES], "podCounts": {"universal": int, "individual": [int]}}
_ASSIGNMENT = {
    "name": str,
    "count": int,
    "flavors": LABELS,
    "resourceUsage": AMOUNTS,
    "topologyAssignment": {"levels": [str], "domains": [{"values": [str], "count": int}], "slices": [_PACKED]},
}
_WORKLOAD = {
    "spec": {
        **text("queueName priorityClassName priorityClassSource"),
        **numbers("priority maximumExecutionTimeSeconds"),
        "priorityClassRef": text("group kind name"),
        "active": bool,
        "podSets": [
            {"name": str, "count": int, "minCount": int, "template": TEMPLATE, "topologyRequest": _TOPOLOGY_REQUEST}
        ],
    },
    "status": {
        "conditions": _CONDITIONS,
        "admission": {"clusterQueue": str, "podSetAssignments": [_ASSIGNMENT]},
        "admissionChecks": [text("name state")],
        "reclaimablePods": [{"name": str, "count": int}],
        "requeueState": {"requeueAt": TIME},
    },
}
_CONFIGURATION = {
    "namespace": str,
    "manageJobsWithoutQueueName": bool,
    "managedJobsNamespaceSelector": SELECTOR,
    "integrations": {"frameworks": [str]},
    "fairSharing": {
        "enable": bool,
        "preemptionStrategies": [_one_of("LessThanOrEqualToFinalShare LessThanInitialShare")],
    },
    "admissionFairSharing": {},
    "waitForPodsReady": {"enable": bool, "blockAdmission": bool, "requeuingStrategy": text("timestamp")},
    "featureGates": MapOf(bool),
    "resources": {
        "quotaCheckStrategy": str,
        "excludeResourcePrefixes": [str],
        "transformations": [text("input strategy multiplyBy") | {"outputs": AMOUNTS}],
        "deviceClassMappings": [{"name": str, "deviceClassNames": [str], "sources": ANY}],
    },
}


def _fixed_by_topology(old: Obj, new: Obj) -> list[str]:
    return ["spec.nodeLabels", "spec.tolerations", "spec.topologyName"] if dig(old, "spec", "topologyName") else []


KINDS = [
    Kind("ClusterQueue", KUEUE, "clusterqueues", False, _CLUSTER_QUEUE),
    Kind("LocalQueue", KUEUE, "localqueues", True, _LOCAL_QUEUE, immutable=fixed("spec.clusterQueue")),
    Kind("Cohort", KUEUE, "cohorts", False, _COHORT),
    Kind("ResourceFlavor", KUEUE, "resourceflavors", False, _FLAVOR, immutable=_fixed_by_topology),
    Kind("Topology", KUEUE, "topologies", False, _TOPOLOGY, immutable=fixed("spec.levels")),
    Kind("Workload", KUEUE, "workloads", True, _WORKLOAD, namesake=True),
    Kind("WorkloadPriorityClass", KUEUE, "workloadpriorityclasses", False, {"value": int}),
    Kind("AdmissionCheck", KUEUE, "admissionchecks", False, _CHECK, immutable=fixed("spec.controllerName")),
    Kind("Configuration", f"config.{KUEUE}", "", False, _CONFIGURATION, nameless=True),
]
