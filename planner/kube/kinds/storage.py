"""Volumes, their claims and their drivers. Parameters and mount options may hold credentials, and are not kept."""

from planner.kube.fields import AMOUNTS, NODE_SELECTOR, QUANTITY, SELECTOR, flags, text
from planner.kube.meta import Obj, dig
from planner.kube.pod_fields import DISKS, VOLUME_CLAIM_SPEC
from planner.kube.record import Kind, fixed

_GROUP = "storage.k8s.io"
_VOLUME = {
    "spec": DISKS
    | text("storageClassName volumeMode volumeAttributesClassName persistentVolumeReclaimPolicy")
    | {
        "capacity": AMOUNTS,
        "accessModes": [str],
        "claimRef": text("namespace name uid"),
        "nodeAffinity": {"required": NODE_SELECTOR},
    },
    "status": {"phase": str},
}
_CLAIM = {"spec": VOLUME_CLAIM_SPEC, "status": {"phase": str, "accessModes": [str], "capacity": AMOUNTS}}
_CLASS = text("provisioner volumeBindingMode reclaimPolicy") | {
    "allowVolumeExpansion": bool,
    "allowedTopologies": [{"matchLabelExpressions": [{"key": str, "values": [str]}]}],
}
_NODE = {"spec": {"drivers": [text("name nodeID") | {"topologyKeys": [str], "allocatable": {"count": int}}]}}
_DRIVER = {"spec": flags("storageCapacity attachRequired preventPodSchedulingIfMissing")}
_ATTACHMENT = {"spec": text("attacher nodeName") | {"source": text("persistentVolumeName")}}
_CAPACITY = {"storageClassName": str, "nodeTopology": SELECTOR, "capacity": QUANTITY, "maximumVolumeSize": QUANTITY}


def _fixed_in_claim(old: Obj, new: Obj) -> list[str]:
    set_once = [field for field in ("volumeName", "storageClassName") if dig(old, "spec", field) is not None]
    return [f"spec.{field}" for field in ("accessModes", "selector", "volumeMode", *set_once)]


KINDS = [
    Kind("PersistentVolume", "", "persistentvolumes", False, _VOLUME, immutable=fixed("spec.csi spec.volumeMode")),
    Kind("PersistentVolumeClaim", "", "persistentvolumeclaims", True, _CLAIM, immutable=_fixed_in_claim),
    Kind(
        "StorageClass",
        _GROUP,
        "storageclasses",
        False,
        _CLASS,
        immutable=fixed("provisioner volumeBindingMode reclaimPolicy"),
    ),
    Kind("CSINode", _GROUP, "csinodes", False, _NODE),
    Kind("CSIDriver", _GROUP, "csidrivers", False, _DRIVER),
    Kind("CSIStorageCapacity", _GROUP, "csistoragecapacities", True, _CAPACITY),
    Kind("VolumeAttachment", _GROUP, "volumeattachments", False, _ATTACHMENT),
]
