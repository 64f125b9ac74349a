"""The fields of a pod that are kept. Env values, arguments, probes and hooks are not among them.

Whatever reads a field must find it named here, even if only to drop it: a dump's other fields are never decoded.
"""

from planner.kube.fields import (
    AMOUNTS,
    ANY,
    DIGESTED,
    LABELS,
    METADATA,
    NODE_SELECTOR,
    NODE_TERM,
    POD_TOLERATIONS,
    QUANTITY,
    RESOURCES,
    SELECTOR,
    TIME,
    Narrowed,
    OneOf,
    Shape,
    flags,
    numbers,
    text,
    whole,
)
from planner.kube.meta import Obj

# No scheduler reads these volumes, and their names differ from pod to pod.
_UNREAD_VOLUMES = ("projected", "secret", "configMap", "downwardAPI")


def _read_volumes(volumes: list[Obj]) -> list[Obj] | None:
    return list(filter(_is_read, volumes)) or None


def _is_read(volume: Obj) -> bool:
    return volume.keys().isdisjoint(_UNREAD_VOLUMES) or all(volume.get(source) is None for source in _UNREAD_VOLUMES)


def _mounts_with_options(mounts: list[Obj]) -> list[Obj] | None:
    """Mount options need a declared feature of the node."""
    return [mount for mount in mounts if "bindMountOptions" in mount] or None


_POD_TERM = {
    "labelSelector": SELECTOR,
    "namespaceSelector": SELECTOR,
    "topologyKey": str,
    **{name: [str] for name in ("namespaces", "matchLabelKeys", "mismatchLabelKeys")},
}
_HARD, _SOFT = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY = {_HARD: [_POD_TERM], _SOFT: [{"weight": int, "podAffinityTerm": _POD_TERM}]}
_NODE_AFFINITY = {_HARD: NODE_SELECTOR, _SOFT: [{"weight": int, "preference": NODE_TERM}]}
AFFINITY = whole({"nodeAffinity": _NODE_AFFINITY, "podAffinity": _POD_AFFINITY, "podAntiAffinity": _POD_AFFINITY})
_SPREAD = text("topologyKey whenUnsatisfiable nodeAffinityPolicy nodeTaintsPolicy") | {
    "maxSkew": int,
    "minDomains": int,
    "labelSelector": SELECTOR,
    "matchLabelKeys": [str],
}
CONTAINER = text("name image imagePullPolicy restartPolicy") | {
    "resources": RESOURCES,
    "ports": whole([text("hostIP protocol") | numbers("hostPort containerPort") | {"name": ANY}]),
    "restartPolicyRules": whole([{"action": str}]),
    "volumeMounts": Narrowed([text("name mountPath") | {"bindMountOptions": ANY}], _mounts_with_options),
}
VOLUME_CLAIM_SPEC = text("storageClassName volumeName volumeMode volumeAttributesClassName") | {
    "accessModes": [str],
    "resources": RESOURCES,
    "selector": SELECTOR,
}
VOLUME_CLAIM = {"metadata": METADATA, "spec": VOLUME_CLAIM_SPEC}
# What tells one disk from another. Of the other sources only the type is kept: a gitRepo's URL may hold a password.
DISKS: Shape = {
    "csi": text("driver volumeHandle"),
    "gcePersistentDisk": {"pdName": str, "readOnly": bool},
    "awsElasticBlockStore": {"volumeID": str, "readOnly": bool},
    "azureDisk": text("diskName"),
    "iscsi": {"iqn": str, "readOnly": bool},
    "rbd": text("pool image") | {"monitors": [str], "readOnly": bool},
    "cinder": text("volumeID"),
    "portworxVolume": text("volumeID"),
    "vsphereVolume": text("volumePath"),
    **{source: {} for source in ("hostPath", "local", "nfs", "azureFile", "cephfs", "fc", "flexVolume", "flocker")},
    **{source: {} for source in ("gitRepo", "glusterfs", "photonPersistentDisk", "quobyte", "scaleIO")},
    "storageos": {},
    "image": text("reference pullPolicy"),
}
VOLUME = DISKS | {
    "name": str,
    "persistentVolumeClaim": {"claimName": str, "readOnly": bool},
    "ephemeral": {"volumeClaimTemplate": VOLUME_CLAIM},
    "image": text("reference"),
    **{source: {} for source in _UNREAD_VOLUMES},
    "emptyDir": {"medium": str, "sizeLimit": QUANTITY},
}
_CLAIM_SOURCE = text("resourceClaimName resourceClaimTemplateName")
POD_SPEC: Shape = {
    **text("nodeName hostname schedulerName priorityClassName runtimeClassName preemptionPolicy restartPolicy"),
    **numbers("priority activeDeadlineSeconds terminationGracePeriodSeconds"),
    **flags("hostNetwork hostUsers"),
    "os": {"name": str},
    "containers": [CONTAINER],
    "initContainers": [CONTAINER],
    "resources": RESOURCES,
    "overhead": AMOUNTS,
    "nodeSelector": LABELS,
    "tolerations": POD_TOLERATIONS,
    "affinity": AFFINITY,
    "topologySpreadConstraints": whole([_SPREAD]),
    "schedulingGates": [{"name": str}],
    "schedulingGroup": text("podGroupName"),
    "workloadRef": text("name podGroup podGroupReplicaKey"),
    "resourceClaims": whole([{"name": str, "source": _CLAIM_SOURCE} | _CLAIM_SOURCE]),
    "volumes": Narrowed([VOLUME], _read_volumes),
}
_CONTAINER_STATUSES = [{"name": str, "resources": RESOURCES, "allocatedResources": AMOUNTS}]
_CLAIM_FOOTPRINT = {
    "resourceClaimName": ANY,
    "containers": [str],
    "resources": AMOUNTS,
    "mapping": [{"name": str, "quantity": QUANTITY}],
    "overhead": [{"name": str, "perPod": QUANTITY, "perContainer": QUANTITY}],
}
POD_STATUS = text("reason nominatedNodeName") | {
    "phase": OneOf(("", "Pending", "Running", "Succeeded", "Failed", "Unknown")),
    "startTime": TIME,
    "resize": ANY,
    "conditions": [text("type status reason message")],
    "containerStatuses": _CONTAINER_STATUSES,
    "initContainerStatuses": _CONTAINER_STATUSES,
    "resourceClaimStatuses": whole([text("name resourceClaimName")]),
    "nodeAllocatableResourceClaimStatuses": whole([_CLAIM_FOOTPRINT]),
    "extendedResourceClaimStatus": whole(
        {"resourceClaimName": str, "requestMappings": [text("containerName resourceName requestName")]}
    ),
}
TEMPLATE: Shape = {"metadata": METADATA, "spec": POD_SPEC, DIGESTED: ANY}
