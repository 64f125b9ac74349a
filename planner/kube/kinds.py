"""The kinds of object that Stowplan reads, and how to name one."""

from typing import Any, NamedTuple

# A Kubernetes object, or a part of one, as decoded JSON. Objects are shared, so never change one in place.
Obj = dict[str, Any]

OWN_API = "stowplan/v1"
DRA = "resource.k8s.io"
OCM = "cluster.open-cluster-management.io"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


class Kind(NamedTuple):
    name: str
    group: str
    plural: str  # empty for a kind that no API server lists
    namespaced: bool


KINDS = {
    kind.name: kind
    for kind in (
        Kind("Node", "", "nodes", False),
        Kind("Pod", "", "pods", True),
        Kind("Namespace", "", "namespaces", False),
        Kind("Service", "", "services", True),
        Kind("ReplicationController", "", "replicationcontrollers", True),
        Kind("LimitRange", "", "limitranges", True),
        Kind("ResourceQuota", "", "resourcequotas", True),
        Kind("PersistentVolume", "", "persistentvolumes", False),
        Kind("PersistentVolumeClaim", "", "persistentvolumeclaims", True),
        Kind("Deployment", "apps", "deployments", True),
        Kind("ReplicaSet", "apps", "replicasets", True),
        Kind("StatefulSet", "apps", "statefulsets", True),
        Kind("DaemonSet", "apps", "daemonsets", True),
        Kind("Job", "batch", "jobs", True),
        Kind("CronJob", "batch", "cronjobs", True),
        Kind("PodDisruptionBudget", "policy", "poddisruptionbudgets", True),
        Kind("PriorityClass", "scheduling.k8s.io", "priorityclasses", False),
        Kind("PodGroup", "scheduling.k8s.io", "podgroups", True),
        Kind("Workload", "scheduling.k8s.io", "workloads", True),
        Kind("RuntimeClass", "node.k8s.io", "runtimeclasses", False),
        Kind("StorageClass", "storage.k8s.io", "storageclasses", False),
        Kind("CSINode", "storage.k8s.io", "csinodes", False),
        Kind("CSIDriver", "storage.k8s.io", "csidrivers", False),
        Kind("CSIStorageCapacity", "storage.k8s.io", "csistoragecapacities", True),
        Kind("ResourceSlice", DRA, "resourceslices", False),
        Kind("DeviceClass", DRA, "deviceclasses", False),
        Kind("DeviceTaintRule", DRA, "devicetaintrules", False),
        Kind("ResourceClaim", DRA, "resourceclaims", True),
        Kind("ResourceClaimTemplate", DRA, "resourceclaimtemplates", True),
        Kind("ResourceClass", DRA, "resourceclasses", False),
        Kind("ResourceClassParameters", DRA, "resourceclassparameters", True),
        Kind("ResourceClaimParameters", DRA, "resourceclaimparameters", True),
        Kind("NodeResourceTopology", "topology.node.k8s.io", "noderesourcetopologies", False),
        Kind("NetworkAttachmentDefinition", "k8s.cni.cncf.io", "network-attachment-definitions", True),
        Kind("JobSet", "jobset.x-k8s.io", "jobsets", True),
        Kind("LeaderWorkerSet", "leaderworkerset.x-k8s.io", "leaderworkersets", True),
        Kind("PyTorchJob", "kubeflow.org", "pytorchjobs", True),
        Kind("MPIJob", "kubeflow.org", "mpijobs", True),
        Kind("RayCluster", "ray.io", "rayclusters", True),
        Kind("ManagedCluster", OCM, "managedclusters", False),
        Kind("ManagedClusterSet", OCM, "managedclustersets", False),
        Kind("ManagedClusterSetBinding", OCM, "managedclustersetbindings", True),
        Kind("Placement", OCM, "placements", True),
        Kind("PlacementDecision", OCM, "placementdecisions", True),
        Kind("AddOnPlacementScore", OCM, "addonplacementscores", True),
        Kind("KubeSchedulerConfiguration", "kubescheduler.config.k8s.io", "", False),
        Kind("NodeTopology", "stowplan", "", False),
        Kind("SnapshotInfo", "stowplan", "", False),
        Kind("Changes", "stowplan", "", False),
    )
}

# Kinds that are written without metadata.
NAMELESS = frozenset({"KubeSchedulerConfiguration", "SnapshotInfo", "Changes"})


def known_kind(obj: Obj) -> Kind | None:
    """The object's kind if we read it. The group matters: Volcano has a Job and a PodGroup of its own."""
    kind = KINDS.get(obj["kind"]) if isinstance(obj.get("kind"), str) else None
    return kind if kind and str(obj.get("apiVersion", "")).rpartition("/")[0] == kind.group else None


def api_version(obj: Obj) -> str:
    """The version without its group, such as "v1beta1"."""
    return str(obj.get("apiVersion", "")).rpartition("/")[2]


def name_of(obj: Obj) -> str:
    meta = obj.get("metadata") or {}
    return meta.get("name") or (meta.get("generateName") or "").rstrip("-")


def namespace_of(obj: Obj) -> str:
    """Empty for a cluster-wide kind; "default" where a namespaced object names none."""
    kind = KINDS.get(obj.get("kind", ""))
    if kind and not kind.namespaced:
        return ""
    return (obj.get("metadata") or {}).get("namespace") or "default"


def labels_of(obj: Obj) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("labels") or {}


def describe(obj: Obj) -> str:
    """How messages name an object: "Pod default/train-0". Safe on malformed objects."""
    kind, meta = str(obj.get("kind") or "object"), obj.get("metadata")
    if not isinstance(meta, dict) or not (name := meta.get("name") or meta.get("generateName")):
        return kind
    return f"{kind} {meta['namespace']}/{name}" if meta.get("namespace") else f"{kind} {name}"


def dig(value: Any, *path: str) -> Any:
    """A nested field, or None if any step is missing or null."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
