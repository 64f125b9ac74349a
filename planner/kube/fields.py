"""The fields that the engine reads in each kind, and their types. `structure` checks objects against this table.

A dict is an object's fields, a list of one is a list, and a field that is not named here is not checked.
One entry serves every API version of its kind, unless FIELDS_IN_VERSION has another.
"""

from dataclasses import dataclass
from typing import Any

from planner.kube.kinds import KINDS
from planner.kube.selectors import OPERATORS

ANY, INT_OR_TEXT, QUANTITY, TIME = "any", "int or text", "quantity", "time"


@dataclass(frozen=True)
class MapOf:
    shape: Any


@dataclass(frozen=True)
class OneOf:
    words: tuple[str, ...]


@dataclass(frozen=True)
class Required:
    shape: Any


def _text(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), str)


_MAP = MapOf(ANY)
_LABELS = MapOf(str)
_AMOUNTS = MapOf(QUANTITY)
_RESOURCES = {"requests": _AMOUNTS, "limits": _AMOUNTS, "claims": [_text("name request")]}
_METADATA = _text("name generateName namespace uid") | {
    "labels": _LABELS,
    "annotations": _LABELS,
    "creationTimestamp": TIME,
    "deletionTimestamp": TIME,
    "ownerReferences": [_text("apiVersion kind name uid") | {"controller": bool}],
}
_CONDITIONS = [_text("type status reason message") | {"lastTransitionTime": TIME, "lastHeartbeatTime": TIME}]
_SELECTOR = {
    "matchLabels": _LABELS,
    "matchExpressions": [{"key": str, "operator": Required(OneOf(OPERATORS[:4])), "values": [str]}],
}
_NODE_REQUIREMENTS = [{"key": str, "operator": Required(OneOf(OPERATORS)), "values": [str]}]
_NODE_TERM = {"matchExpressions": _NODE_REQUIREMENTS, "matchFields": _NODE_REQUIREMENTS}
_NODE_SELECTOR = {"nodeSelectorTerms": [_NODE_TERM]}
_TAINT = _text("key value effect") | {"timeAdded": TIME}
_TOLERATIONS = [
    _text("key value effect") | {"operator": OneOf(("", "Equal", "Exists", "Gt", "Lt")), "tolerationSeconds": int}
]
# Device and cluster taints may have effects that are newer than we are. A misspelt one on a node would go unnoticed.
_EFFECT = {"effect": OneOf(("", "NoSchedule", "PreferNoSchedule", "NoExecute"))}
_POD_TOLERATIONS = [_TOLERATIONS[0] | _EFFECT]

# Pods and what makes them

_POD_TERM = {
    "labelSelector": _SELECTOR,
    "namespaceSelector": _SELECTOR,
    "topologyKey": str,
    **{name: [str] for name in ("namespaces", "matchLabelKeys", "mismatchLabelKeys")},
}
_HARD, _SOFT = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY = {_HARD: [_POD_TERM], _SOFT: [{"weight": int, "podAffinityTerm": _POD_TERM}]}
_NODE_AFFINITY = {_HARD: _NODE_SELECTOR, _SOFT: [{"weight": int, "preference": _NODE_TERM}]}
_SPREAD = _text("topologyKey whenUnsatisfiable nodeAffinityPolicy nodeTaintsPolicy") | {
    "maxSkew": int,
    "minDomains": int,
    "labelSelector": _SELECTOR,
    "matchLabelKeys": [str],
}
_CONTAINER = _text("name image restartPolicy") | {
    "resources": _RESOURCES,
    "ports": [_text("hostIP protocol") | {"hostPort": int, "containerPort": int}],
    "volumeMounts": [{"name": str}],
}
_PVC_SPEC = _text("storageClassName volumeName volumeMode") | {
    "accessModes": [str],
    "resources": _RESOURCES,
    "selector": _SELECTOR,
}
_PVC = {"metadata": _METADATA, "spec": _PVC_SPEC}
_CLAIM_SOURCE = _text("resourceClaimName resourceClaimTemplateName")
_POD_SPEC = _text("nodeName schedulerName priorityClassName runtimeClassName preemptionPolicy restartPolicy") | {
    "priority": int,
    "hostNetwork": bool,
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "resources": _RESOURCES,
    "overhead": _AMOUNTS,
    "nodeSelector": _LABELS,
    "tolerations": _POD_TOLERATIONS,
    "affinity": {"nodeAffinity": _NODE_AFFINITY, "podAffinity": _POD_AFFINITY, "podAntiAffinity": _POD_AFFINITY},
    "topologySpreadConstraints": [_SPREAD],
    "schedulingGates": [{"name": str}],
    "resourceClaims": [{"name": str, "source": _CLAIM_SOURCE} | _CLAIM_SOURCE],
    "volumes": [
        {
            "name": str,
            "persistentVolumeClaim": {"claimName": str},
            "ephemeral": {"volumeClaimTemplate": _PVC},
            "csi": {"driver": str},
        }
    ],
}
_CONTAINER_STATUSES = [{"name": str, "resources": _RESOURCES, "allocatedResources": _AMOUNTS}]
_POD_STATUS = _text("reason nominatedNodeName") | {
    "phase": OneOf(("", "Pending", "Running", "Succeeded", "Failed", "Unknown")),
    "startTime": TIME,
    "conditions": [_text("type status reason message")],
    "containerStatuses": _CONTAINER_STATUSES,
    "initContainerStatuses": _CONTAINER_STATUSES,
    "resourceClaimStatuses": [_text("name resourceClaimName")],
    "extendedResourceClaimStatus": {
        "resourceClaimName": str,
        "requestMappings": [_text("containerName resourceName requestName")],
    },
}
_TEMPLATE = {"metadata": _METADATA, "spec": _POD_SPEC}
_REPLICATED = {"replicas": int, "selector": _SELECTOR, "template": _TEMPLATE}
_JOB_SPEC = {"parallelism": int, "completions": int, "suspend": bool, "selector": _SELECTOR, "template": _TEMPLATE}
_ROLES = MapOf({"replicas": int, "template": _TEMPLATE})

# Devices

_CEL_SELECTORS = [{"cel": {"expression": str}}]
_COUNTERS = MapOf({"value": QUANTITY})
_NODE_SELECTION = {"nodeName": str, "nodeSelector": _NODE_SELECTOR, "allNodes": bool}
_POLICY = {
    "default": QUANTITY,
    "validValues": [QUANTITY],
    "validRange": dict.fromkeys(("min", "max", "step"), QUANTITY),
}
_ATTRIBUTE = {"int": int, "bool": bool, "string": str, "version": str}
_DEVICE = _NODE_SELECTION | {
    "attributes": MapOf(_ATTRIBUTE | {f"{name}s": [sort] for name, sort in _ATTRIBUTE.items()}),
    "capacity": MapOf({"value": QUANTITY, "requestPolicy": _POLICY}),
    "consumesCounters": [{"counterSet": str, "counters": _COUNTERS}],
    "taints": [_TAINT],
    "allowMultipleAllocations": bool,
    "bindsToNode": bool,
    "bindingConditions": [str],
}
_SLICE_SPEC = _NODE_SELECTION | {
    "driver": Required(str),
    "pool": {"name": str, "generation": int, "resourceSliceCount": int},
    "perDeviceNodeSelection": bool,
    "sharedCounters": [{"name": str, "counters": _COUNTERS}],
    "devices": [_DEVICE | {"name": Required(str), "basic": _DEVICE}],
}
_REQUEST = _text("name deviceClassName allocationMode") | {
    "count": int,
    "adminAccess": bool,
    "selectors": _CEL_SELECTORS,
    "tolerations": _TOLERATIONS,
    "capacity": {"requests": _AMOUNTS},
}
_CLAIM_SPEC = {
    "devices": {
        "requests": [_REQUEST | {"exactly": _REQUEST, "firstAvailable": [_REQUEST]}],
        "constraints": [{"requests": [str], "matchAttribute": str, "distinctAttribute": str}],
        "config": [_MAP],
    },
    "resourceClassName": str,
    "parametersRef": _text("apiGroup kind name"),
}
_RESULT = _text("request driver pool device") | {
    "adminAccess": bool,
    "consumedCapacity": _AMOUNTS,
    "tolerations": _TOLERATIONS,
}
_CLAIM_STATUS = {
    "reservedFor": [_text("resource name uid")],
    "allocation": {
        "devices": {"results": [_RESULT]},
        "nodeSelector": _NODE_SELECTOR,
        "availableOnNodes": _NODE_SELECTOR,
        "resourceHandles": [{"structuredData": {"nodeName": str, "results": [{"namedResources": {"name": str}}]}}],
    },
}
_NAMED_ATTRIBUTE = _ATTRIBUTE | {
    "name": str,
    "quantity": QUANTITY,
    "intSlice": {"ints": [int]},
    "stringSlice": {"strings": [str]},
}
_NAMED_FILTERS = [{"driverName": str, "namedResources": {"selector": str}}]

# Fleets

# A hub stores any operator, and its controller reports a bad one, as the fleet engine does.
_HUB_SELECTOR = _SELECTOR | {"matchExpressions": [{"key": str, "operator": str, "values": [str]}]}
_CLUSTER_SELECTOR = {
    "labelSelector": _HUB_SELECTOR,
    "claimSelector": _HUB_SELECTOR,
    "celSelector": {"celExpressions": [str]},
}
_COORDINATE = _text("type builtIn") | {"addOn": _text("resourceName scoreName")}
_PLACEMENT_SPEC = {
    "clusterSets": [str],
    "numberOfClusters": int,
    "predicates": [{"requiredClusterSelector": _CLUSTER_SELECTOR}],
    "prioritizerPolicy": {"mode": str, "configurations": [{"scoreCoordinate": _COORDINATE, "weight": int}]},
    "tolerations": [_TOLERATIONS[0] | {"operator": str}],
    "spreadPolicy": {"spreadConstraints": [_MAP]},
    "decisionStrategy": {
        "groupStrategy": {
            "clustersPerDecisionGroup": INT_OR_TEXT,
            "decisionGroups": [{"groupName": str, "groupClusterSelector": _CLUSTER_SELECTOR}],
        }
    },
}

_ROOM = {"capacity": _AMOUNTS, "allocatable": _AMOUNTS, "conditions": _CONDITIONS}
_NAMED_VALUES = [_text("name value")]
_ZONE = _text("name type parent") | {
    "costs": [{"name": str, "value": int}],
    "attributes": _NAMED_VALUES,
    "resources": [{"name": str} | dict.fromkeys(("capacity", "allocatable", "available"), QUANTITY)],
}
_LIMIT = {"type": str} | dict.fromkeys(("min", "max", "default", "defaultRequest", "maxLimitRequestRatio"), _AMOUNTS)
_PLUGINS = [{"name": str, "weight": int}]

_BODIES: dict[str, dict[str, Any]] = {
    "Node": {
        "spec": {"unschedulable": bool, "taints": [_TAINT | _EFFECT]},
        "status": _ROOM
        | {
            "nodeInfo": {"kubeletVersion": str},
            "images": [{"names": [str], "sizeBytes": int}],
            "declaredFeatures": [str],
        },
    },
    "Pod": {"spec": _POD_SPEC, "status": _POD_STATUS},
    "Service": {"spec": {"selector": _LABELS}},
    "ReplicationController": {"spec": _REPLICATED | {"selector": _LABELS}},
    "Deployment": {"spec": _REPLICATED},
    "ReplicaSet": {"spec": _REPLICATED},
    "DaemonSet": {"spec": _REPLICATED},
    "StatefulSet": {"spec": _REPLICATED | {"volumeClaimTemplates": [_PVC]}},
    "Job": {"spec": _JOB_SPEC},
    "CronJob": {"spec": {"jobTemplate": {"metadata": _METADATA, "spec": _JOB_SPEC}}},
    "JobSet": {"spec": {"replicatedJobs": [{"name": str, "replicas": int, "template": {"spec": _JOB_SPEC}}]}},
    "LeaderWorkerSet": {
        "spec": {
            "replicas": int,
            "leaderWorkerTemplate": {"size": int, "leaderTemplate": _TEMPLATE, "workerTemplate": _TEMPLATE},
        }
    },
    "PyTorchJob": {"spec": {"pytorchReplicaSpecs": _ROLES}},
    "MPIJob": {"spec": {"mpiReplicaSpecs": _ROLES}},
    "RayCluster": {
        "spec": {
            "headGroupSpec": {"template": _TEMPLATE},
            "workerGroupSpecs": [{"groupName": str, "replicas": int, "template": _TEMPLATE}],
        }
    },
    "LimitRange": {"spec": {"limits": [_LIMIT]}},
    "ResourceQuota": {
        "spec": {
            "hard": _AMOUNTS,
            "scopes": [str],
            "scopeSelector": {"matchExpressions": [_text("scopeName operator") | {"values": [str]}]},
        },
        "status": {"hard": _AMOUNTS, "used": _AMOUNTS},
    },
    "PodDisruptionBudget": {
        "spec": {"selector": _SELECTOR, "minAvailable": INT_OR_TEXT, "maxUnavailable": INT_OR_TEXT},
        "status": {"disruptionsAllowed": int, "disruptedPods": _MAP},
    },
    "PriorityClass": {"value": int, "globalDefault": bool, "preemptionPolicy": str},
    "RuntimeClass": {
        "overhead": {"podFixed": _AMOUNTS},
        "scheduling": {"nodeSelector": _LABELS, "tolerations": _POD_TOLERATIONS},
    },
    "PersistentVolume": {
        "spec": _text("storageClassName volumeMode")
        | {
            "capacity": _AMOUNTS,
            "accessModes": [str],
            "claimRef": _text("namespace name uid"),
            "nodeAffinity": {"required": _NODE_SELECTOR},
            "csi": _text("driver volumeHandle"),
        },
        "status": {"phase": str},
    },
    "PersistentVolumeClaim": {"spec": _PVC_SPEC, "status": {"phase": str}},
    "StorageClass": _text("provisioner volumeBindingMode")
    | {"allowedTopologies": [{"matchLabelExpressions": [{"key": str, "values": [str]}]}]},
    "CSINode": {"spec": {"drivers": [{"name": str, "topologyKeys": [str], "allocatable": {"count": int}}]}},
    "CSIDriver": {"spec": {"storageCapacity": bool}},
    "CSIStorageCapacity": {
        "storageClassName": str,
        "nodeTopology": _SELECTOR,
        "capacity": QUANTITY,
        "maximumVolumeSize": QUANTITY,
    },
    "PodGroup": {"spec": _MAP},
    "Workload": {"spec": _MAP},
    "ResourceSlice": {
        "spec": _SLICE_SPEC,
        **_text("nodeName driverName"),
        "namedResources": {"instances": [{"name": Required(str), "attributes": [_NAMED_ATTRIBUTE]}]},
    },
    "DeviceClass": {
        "spec": {
            "selectors": _CEL_SELECTORS,
            "extendedResourceName": str,
            "suitableNodes": _NODE_SELECTOR,
            "config": [_MAP],
        }
    },
    "DeviceTaintRule": {
        "spec": {
            "deviceSelector": _text("driver pool device deviceClassName") | {"selectors": _CEL_SELECTORS},
            "taint": _TAINT,
        }
    },
    "ResourceClaim": {"spec": _CLAIM_SPEC, "status": _CLAIM_STATUS},
    "ResourceClaimTemplate": {"spec": {"metadata": _METADATA, "spec": _CLAIM_SPEC}},
    "ResourceClass": {
        "driverName": str,
        "structuredParameters": bool,
        "suitableNodes": _NODE_SELECTOR,
        "parametersRef": _text("apiGroup kind name namespace"),
    },
    "ResourceClassParameters": {"filters": _NAMED_FILTERS, "generatedFrom": _text("apiGroup kind name namespace")},
    "ResourceClaimParameters": {
        "shareable": bool,
        "driverRequests": [{"driverName": str, "requests": _NAMED_FILTERS}],
        "generatedFrom": _text("apiGroup kind name"),
    },
    "NodeResourceTopology": {"topologyPolicies": [str], "attributes": _NAMED_VALUES, "zones": [_ZONE]},
    "NodeTopology": {
        "cpus": [dict.fromkeys(("id", "core", "socket", "numa", "l3"), int)],
        "numaNodes": [{"id": int, "distances": [int]}],
        **dict.fromkeys(("kubeletConfig", "allocatable", "podResources"), _MAP),
    },
    "KubeSchedulerConfiguration": {
        "extenders": [_MAP],
        "profiles": [
            {
                "schedulerName": str,
                "plugins": MapOf({"enabled": _PLUGINS, "disabled": _PLUGINS}),
                "pluginConfig": [{"name": str, "args": _MAP}],
            }
        ],
    },
    "ManagedCluster": {"spec": {"taints": [_TAINT]}, "status": _ROOM | {"clusterClaims": _NAMED_VALUES}},
    "ManagedClusterSet": {"spec": {"clusterSelector": {"selectorType": str, "labelSelector": _HUB_SELECTOR}}},
    "ManagedClusterSetBinding": {"spec": {"clusterSet": str}, "status": {"conditions": _CONDITIONS}},
    "Placement": {"spec": _PLACEMENT_SPEC, "status": {"conditions": _CONDITIONS}},
    "PlacementDecision": {"status": {"decisions": [_text("clusterName reason")]}},
    "AddOnPlacementScore": {"status": {"scores": [{"name": str, "value": int}], "validUntil": TIME}},
    "SnapshotInfo": {"serverVersion": str, "takenAt": TIME},
}

FIELDS = {kind: {"metadata": _METADATA} | _BODIES.get(kind, {}) for kind in KINDS}

# In v1alpha3 a device's capacity is a bare quantity, not a map with a `value`.
_OLD_DEVICE = _DEVICE | {"capacity": _AMOUNTS}
FIELDS_IN_VERSION = {
    ("ResourceSlice", "resource.k8s.io/v1alpha3"): FIELDS["ResourceSlice"]
    | {"spec": _SLICE_SPEC | {"devices": [{"name": Required(str), "basic": _OLD_DEVICE}]}}
}
